"""Stops a controller that steps on, though somebody could reach the robot before it stands."""

from dataclasses import dataclass

from gems_control.safety.check import Context, Monitor
from gems_control.safety.core.faults import Fault
from gems_control.safety.core.modes import Mode
from gems_control.safety.separation import Separation


@dataclass(slots=True)
class _State:
    both_down: bool = True


class SeparationMonitor(Monitor):
    name = "people"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._feet = context.feet
        self._people = context.hazards.people
        self._separation = Separation.of(context.limits, context.profile.stature)
        self._state = context.memory.keep(self.name, _State)
        self._needed = 0.0

    @classmethod
    def applies(cls, context: Context) -> bool:
        return bool(context.limits["stepping.permitted"])

    def enter(self, before: Mode) -> None:
        self._state.both_down = True

    @property
    def _distance(self) -> float:
        return self._separation.distance(self._people, self._feet.place)

    def judge(self) -> Fault | None:
        both_down = all(self._feet.estimator.contacts.on_ground.tolist())
        self._needed = self._separation.to_settle
        if self._state.both_down and not both_down:
            self._needed = self._separation.to_lift(abs(self._feet.trend.velocity))
        self._state.both_down = both_down
        return Fault.PERSON_NEAR if self._distance < self._needed else None

    def describe(self) -> str:
        if not self._people.known:
            return f"people: the controller steps, and {self._why_unknown}"
        return (
            f"people: the controller steps with somebody {self._distance:.1f} m away, "
            f"and the robot needs {self._needed:.1f} m to stand"
        )

    @property
    def _why_unknown(self) -> str:
        if self._people.barred:
            return "the area was declared not to be clear"
        return "the area is not known to be clear; publish safety/people, or call safety/area_clear"

    def figures(self) -> dict[str, float]:
        return {
            "nearest [m]": max(self._distance, 0.0),
            "needed for a walk [m]": self._separation.to_start,
            "permitted speed [m/s]": self._separation.speed(self._people, self._feet.place),
        }

    def warning(self) -> str | None:
        if not self._people.known:
            return f"no walk is permitted: {self._why_unknown}"
        speed = self._separation.speed(self._people, self._feet.place)
        if speed == self._separation.fastest:
            return None
        somebody = f"somebody is {self._distance:.1f} m away"
        if speed:
            return f"{somebody}, so a walk is slowed to {speed:.2f} m/s"
        return f"{somebody}, and a walk needs {self._separation.to_start:.1f} m"
