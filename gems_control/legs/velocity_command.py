"""What a walking robot is told to do, and how much of it the gait is given."""

import cmath
import math

from gems_control.estimation.base_estimate import FloorPose
from gems_control.kernels.compiled import Record
from gems_description.errors import InputError

_DEAD_BAND = 0.005  # m/s or rad/s
_COMBINED = 1.5  # most that the shares of the three limits may add up to
_ARRIVED = 0.06  # m, and rad, from a destination at which a robot may come to stand
_APPROACH = 0.7  # 1/s; slow, as a command takes effect up to two steps later
_NEAR = 0.5  # m from a destination, within which it no longer turns toward it


class VelocityCommand:
    """A velocity in the robot's own axes, or a destination. Velocities are ahead + i to the left.

    Args:
        settings: Of the gait.

    Attributes:
        destination: Until the robot stands there.
        arrived: Whether the last command was a destination, and the robot has come to stand there.
        cut: How the command is being cut down, or empty.
    """

    def __init__(self, settings: Record) -> None:
        self._settings = settings
        self._velocity = 0j
        self._turn_rate = 0.0
        self._age = 0.0
        self._stopping = False
        self._asked: tuple[object, ...] = ()  # what `_given` was last worked out for
        self._given = (0j, 0.0)
        self.destination: FloorPose | None = None
        self.arrived = False
        self.cut = ""

    def set_velocity(self, forward: float, left: float, turn_rate: float) -> None:
        """In m/s and rad/s. It holds for the gait's ``timeout``, and replaces a destination.

        Raises:
            InputError: If it is not finite. The robot then stops.
        """
        self.cancel()
        if not math.isfinite(math.hypot(forward, left, turn_rate)):
            raise InputError(f"a velocity must be finite, got {forward}, {left} and {turn_rate}")
        if math.hypot(forward, left, turn_rate) > _DEAD_BAND:
            self._velocity = complex(forward, left)
            self._turn_rate = turn_rate
        self._age = 0.0

    def set_destination(self, place: complex, heading: float) -> None:
        """Walk straight to a `FloorPose`. Raises as `set_velocity` does."""
        self.cancel()
        if not math.isfinite(math.hypot(place.real, place.imag, heading)):
            raise InputError("a destination must be finite")
        self.destination = FloorPose(place, heading)

    def cancel(self) -> None:
        """Stand."""
        self._velocity = 0j
        self._turn_rate = 0.0
        self._stopping = False
        self.destination = None
        self.arrived = False

    def steer(self, pose: FloorPose, stepping: bool) -> None:
        """Choose the velocity that leads from `pose` to the `destination`."""
        assert self.destination
        way = (self.destination.place - pose.place) / cmath.rect(1.0, pose.heading)
        turn = math.remainder(self.destination.heading - pose.heading, math.tau)
        miss = max(abs(way), abs(turn))
        if miss < _ARRIVED and not stepping:
            self.cancel()
            self.arrived = True
            return
        # The last steps add a little, so it aims nearer, and then lets them end before it judges.
        self._stopping = stepping and (self._stopping or miss < _ARRIVED / 2)
        if abs(way) > _NEAR:
            turn = cmath.phase(way)
            way = complex(abs(way) * max(math.cos(turn), 0.0) ** 4)
        gain = 0.0 if self._stopping else _APPROACH
        self._velocity = gain * way
        self._turn_rate = 1.5 * gain * turn
        self._age = 0.0

    def advance(self, permitted: float | None, dt: float) -> tuple[complex, float]:
        """The velocity and turn rate for a robot that may go `permitted` m/s, or with None not step."""
        self._age += dt
        if self._age > self._settings["timeout"] or not (self._velocity or self._turn_rate):
            self.cut = ""
            return 0j, 0.0
        if not permitted:
            self.cut = "not begun, as the gate holds the robot or permits no walking; its diagnostics say why"
            return 0j, 0.0
        asked = (self._velocity, self._turn_rate, permitted, self._settings.tobytes(), self.cut)
        if asked != self._asked:
            self._given = self._within_limits(permitted)
            self._asked = (*asked[:-1], self.cut)
        return self._given

    def _within_limits(self, permitted: float) -> tuple[complex, float]:
        settings = self._settings
        asked = (self._velocity.real, self._velocity.imag, self._turn_rate)
        lengthwise = settings["forward_speed" if self._velocity.real > 0 else "backward_speed"]
        # The gate slows all three alike, since any of them heats the legs.
        pace = min(permitted / max(float(settings["forward_speed"]), 1e-9), 1.0)
        limits = (lengthwise, settings["sideways_speed"], settings["turn_rate"])
        given = []
        shares = 0.0
        for value, limit in zip(asked, limits, strict=True):
            most = pace * float(limit)
            given.append(min(max(value, -most), most))
            shares += abs(given[-1]) / most if most else 0.0
        excess = math.hypot(given[0], given[1]) / permitted
        forward, left, turning = (value / max(shares / _COMBINED, excess, 1.0) for value in given)
        self.cut = ""
        if math.dist(asked, (forward, left, turning)) > _DEAD_BAND and not self.destination:
            self.cut = (
                f"cut down to {forward:.2f} m/s ahead, {left:.2f} m/s to the left and "
                f"{turning:.2f} rad/s, by {'the gate' if pace < 1 or excess > 1 else 'the limits of the gait'}"
            )
        return complex(forward, left), turning
