"""What a monitor and a limiter are, and what they are given to read."""

from dataclasses import dataclass
from enum import Enum, IntEnum
from typing import ClassVar

from gems_control.estimation.estimate import Estimate
from gems_control.estimation.feet import Feet
from gems_control.estimation.memory import Memory
from gems_control.safety.command import Command, Constraints
from gems_control.safety.core.faults import Fault
from gems_control.safety.core.modes import Authority, Mode
from gems_control.safety.hazards.hazards import Hazards
from gems_control.safety.limits import Limits
from gems_control.safety.profile import Profile
from gems_description.model import Array


@dataclass(slots=True)
class Situation:
    """Where the gate stands.

    Attributes:
        mode: As the table of modes has it.
        run_time: For how long requests have been followed, since the gate started [s].
        commanding: Whether its torques are what drives the robot.
        heeded: False from when the robot has ignored those, until a reset.
        step_granted: Whether the controller may lift a foot.
    """

    mode: Mode
    run_time: float = 0.0
    commanding: bool = True
    heeded: bool = True
    step_granted: bool = False

    @property
    def following(self) -> bool:
        return self.mode.authority is Authority.FOLLOWING


@dataclass(frozen=True)
class Context:
    """A check writes none of this, but for the state that it keeps in `memory` under its own name.

    Attributes:
        request: The torque that is being screened [N m].
        command: The torque that is being limited or, afterwards, that was sent.
    """

    limits: Limits
    profile: Profile
    estimate: Estimate
    hazards: Hazards
    situation: Situation
    request: Array
    command: Command
    memory: Memory

    @property
    def feet(self) -> Feet:
        """For a check that is only in modes on the feet."""
        assert self.estimate.feet
        return self.estimate.feet


class Check:
    """One concern of the gate. The table of modes says when it is at work, by its `name`."""

    name: ClassVar[str]

    def __init__(self, context: Context) -> None:
        self.context = context
        self.estimate = context.estimate

    @classmethod
    def applies(cls, context: Context) -> bool:
        """Whether the safety file gives it anything to do."""
        return True

    def enter(self, before: Mode) -> None:
        """The mode has changed."""

    def describe(self) -> str:
        """What it last found or did, in words."""
        raise NotImplementedError


class Stage(Enum):
    """What a monitor judges."""

    STATE = "each state"
    REQUEST = "each request, which is not used if it is unfit"
    COMMAND = "each command, once it is sent"


class Monitor(Check):
    """Turns the estimate into evidence of a fault. The table of faults says what follows.

    Attributes:
        heading: Under which diagnostics show it, if not under its name.
        slow: Whether its evidence takes so long to change that 200 looks a second are enough.
    """

    heading: ClassVar[str] = ""
    stage: ClassVar[Stage] = Stage.STATE
    slow: ClassVar[bool] = False

    def judge(self) -> Fault | None:
        raise NotImplementedError

    def margin(self) -> float | None:
        """1 while it is idle, and 0 where it stops, if it has such a measure."""

    def figures(self) -> dict[str, float]:
        """For diagnostics."""
        return {}

    def warning(self) -> str | None:
        """Something to report that is no cause for a stop."""

    def harmless_share(self) -> Array | float:
        """After a fault that lasts: the share of its weight that each joint is to be commanded."""
        return 1.0


class Priority(IntEnum):
    """Where one step of the torque cannot meet every limiter, the highest has the last word."""

    SURROUNDINGS = 1
    JOINTS = 2


class Limiter(Check):
    """Gives the solver `constraints` on the joints' acceleration."""

    priority: ClassVar[Priority]
    constraints: Constraints

    def prepare(self) -> None:
        """Once for each command, when that holds the wanted torque."""

    def constrain(self, attempt: int) -> bool:
        """Write `constraints` for the command as it stands, after so many solves.

        Returns:
            Whether the command breaks a row that it has not been solved for.
        """
        raise NotImplementedError


class Derater(Check):
    """Scales back the `torque` that drives motion, before the solver. So braking overrules it."""

    def __init__(self, context: Context, torque: Array) -> None:
        super().__init__(context)

    def derate(self) -> bool:
        """Says whether that cut any."""
        raise NotImplementedError
