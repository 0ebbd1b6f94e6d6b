"""What a check is, and what it is given to work with."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from gems_control.dynamics.observer import MomentumObserver
from gems_control.geometry.sites import Sites
from gems_control.safety.command import Command, Constraints
from gems_control.safety.parameters import Limit
from gems_control.safety.support import Support
from gems_control.sensing.joints import JointSensors
from gems_description.model import Array

if TYPE_CHECKING:
    from gems_control.safety.limits import Limits


@dataclass(slots=True)
class Step:
    """The gate's situation at the present state. Times are in seconds.

    Attributes:
        dt: Since the last state, bounded so that ramps and timers can count it.
        continues: Whether this state continues the last one, with no gap.
        latency: From a sensor's reading to the torque that answers it.
        velocity_ripple: Per joint, what one encoder count adds to its estimated velocity [rad/s].
        running: Whether requests are being followed.
        run_time: For how long they have been, since the gate started.
        commanding: Whether the gate's torques are what drives the robot, as far as it knows.
        lowering: Whether the robot is falling, so that the hold should let it down.
        stepping: Whether it is taking steps, from the first shift of weight until it stands still.
        sensors: The stream of joint states, once one has come.
    """

    dt: float
    latency: float
    velocity_ripple: Array
    continues: bool = False
    running: bool = False
    run_time: float = 0.0
    commanding: bool = True
    lowering: bool = False
    stepping: bool = False
    sensors: JointSensors | None = None


@dataclass(frozen=True)
class Context:
    """What all checks share. Only the support writes the dynamics, and only `derate` the command."""

    limits: "Limits"
    support: Support
    observer: MomentumObserver
    command: Command
    step: Step
    sites: list[Sites]


class Check:
    """One concern of the gate. It overrides the methods that it needs, and joins `CHECKS`.

    A monitor gives causes for a stop, from `monitor`, `screen` or `review`. A limiter changes the
    command, by `constrain` or `derate`. A check may be both.

    Attributes:
        name: In diagnostics, and as an attribute of `Checks`.
        limits: Its keys of the safety file, by path.
        recorded: Names of its `values`, for the black box.
        constraints: A limiter's rows of the problem that the gate solves.
        handover: Set it to a cause if the gate's own torque makes things worse. The drives then
            take over, and until they have, the gate sends `harmless_torque`.
    """

    name: ClassVar[str]
    limits: ClassVar[dict[str, Limit]] = {}
    recorded: ClassVar[tuple[str, ...]] = ()
    constraints: Constraints | None = None
    handover: str | None = None

    def __init__(self, context: Context) -> None:
        self.step = context.step

    @classmethod
    def applies(cls, context: Context) -> bool:
        """Whether this robot, mount and safety file have any use for it."""
        return True

    def prepare(self) -> None:
        """The dynamics have been computed anew, after a command was sent. Slow work goes here."""

    def monitor(self) -> str | None:
        """Take a new state, and give the cause for a stop."""

    def screen(self, request: Array) -> str | None:
        """Say why a requested torque must not be used. If that lasts, the gate stops."""

    def amend(self, wanted: Array) -> None:
        """Change the wanted torque in place, before any limit and in every mode."""

    def derate(self) -> bool:
        """Scale back the command's torque that drives motion, and say whether that cut any."""
        return False

    def constrain(self, attempt: int) -> bool:
        """Write `constraints` for the command as it stands.

        Args:
            attempt: How often the problem has been solved for this command.

        Returns:
            Whether the command breaks a row that it has not been solved for.
        """
        return False

    def limiting(self) -> str:
        """What this limiter last did, in words."""
        return self.name

    def review(self, elapsed: float) -> str | None:
        """The cause for a stop that the final command gives, `elapsed` seconds after the last."""

    def harmless_torque(self, weight: Array) -> Array:
        """What to command during a handover, given the torque that carries the weight."""
        return weight

    def figures(self) -> dict[str, float]:
        """For diagnostics. A ``margin`` is 1 when the check is idle, and 0 where it stops."""
        return {}

    def warning(self) -> str | None:
        """Something to report that is no cause for a stop."""

    def values(self) -> tuple[float, ...]:
        """The present figures that `recorded` names."""
        return ()

    def restart(self) -> None:
        """The gate was reset."""

    def take_over(self, old: Any) -> None:
        """Carry on from the check of the same type that had other limits."""
