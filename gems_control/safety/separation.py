"""How far people must be from a robot that steps: the separation distance of ISO/TS 15066.

It is a person's way while the robot notices and comes to stand, plus the robot's own way, the reach
of both, and the doubt about where they are.
"""

from typing import NamedTuple

from gems_control.safety.hazards.people import People
from gems_control.safety.limits import Limits
from gems_control.safety.profile import STOPPING_WAY, Stature, tolerated_speed
from gems_control.vmc.gait_parameters import BRAKING, GAIT

_HOLD = {parameter.name: float(parameter.default) for parameter in GAIT}
_STEP = _HOLD["swing_time"] + _HOLD["transfer_time"]
_LAST_STEPS = 2.5  # that a gait takes once its speed is zero: it is late, and then closes its feet
_SETTLING = 2.0  # time constants of its pendulum, from the last landing until it counts as standing
_SLOWEST = 0.1  # m/s; a walk is not permitted for less


class Separation(NamedTuple):
    """In metres and seconds.

    Attributes:
        approach: A person's speed.
        timeout: The oldest that a tracker's report may be.
        time_constant: Of the robot's pendulum.
        robot_reach: From its root to the end of a stepping foot or an arm.
        person_reach: From a person's position to the end of an arm.
        uncertainty: Of both positions.
        fastest: The safety file's walking speed.
    """

    approach: float
    timeout: float
    time_constant: float
    robot_reach: float
    person_reach: float
    uncertainty: float
    fastest: float

    @classmethod
    def of(cls, limits: Limits, stature: Stature) -> "Separation":
        return cls(
            approach=limits["people.speed"],
            timeout=limits["people.timeout"],
            time_constant=stature.time_constant,
            robot_reach=stature.root_height,
            person_reach=limits["people.reach"],
            uncertainty=limits["people.uncertainty"],
            fastest=limits["stepping.speed"],
        )

    def stopping_time(self, speed: float) -> float:
        """Until the hold has the robot standing, with its contact limits back in force."""
        braking = speed / (BRAKING * _HOLD["acceleration"])
        return braking + _LAST_STEPS * _STEP + _SETTLING * self.time_constant

    def robots_way(self, speed: float) -> float:
        return speed * (self.timeout + STOPPING_WAY * self.time_constant)

    @property
    def to_settle(self) -> float:
        """The least distance while both feet are down, and the robot has yet to count as standing."""
        way = self.approach * (self.timeout + _SETTLING * self.time_constant)
        return way + self._reaches

    def to_lift(self, speed: float) -> float:
        """The least distance at which a foot may be lifted, at a measured speed."""
        way = self.approach * (self.timeout + self.stopping_time(speed))
        return way + self.robots_way(speed) + self._reaches

    @property
    def lead(self) -> float:
        """A person's way during the controller's own last steps, for which it is slowed earlier."""
        return self.approach * _LAST_STEPS * _STEP

    def to_walk(self, speed: float) -> float:
        """The distance from which a controller is permitted that speed."""
        return self.to_lift(tolerated_speed(speed)) + self.lead

    @property
    def _reaches(self) -> float:
        return self.robot_reach + self.person_reach + self.uncertainty

    def distance(self, people: People, here: complex) -> float:
        """To the nearest person. While the area is unknown, somebody is taken to be coming."""
        nearest = people.nearest(here)
        seen = float("inf") if nearest is None else abs(nearest - here)
        if people.known:
            return seen
        return min(seen, self.to_walk(self.fastest)) - self.approach * people.unknown_for

    def speed(self, people: People, here: complex) -> float:
        """The fastest walk that may be permitted."""
        nearest = self.to_walk(0.0)
        speed = (self.distance(people, here) - nearest) / (self.to_walk(1.0) - nearest)
        return min(speed, self.fastest) if people.known and speed >= _SLOWEST else 0.0

    @property
    def to_start(self) -> float:
        """The distance under which no walk is permitted."""
        return self.to_walk(_SLOWEST)
