"""What commissioning has found so far."""

from dataclasses import dataclass, field

from gems_control.dynamics import Robot
from gems_control.identification.drives import Drives
from gems_control.identification.gears import Gear
from gems_control.identification.wiring import Echo, Gains
from gems_control.procedures.stand import Nudge
from gems_control.safety import Limits


@dataclass
class Findings:
    """Each stage adds its own, so a run that ends early keeps the rest.

    Attributes:
        limits: The gate's, with the robot as it was declared.
        faults: What is wired or declared wrongly, each with its remedy.
        cut_short: Why the run ended early, if not for a fault.
        seconds: Of the robot's time that it took.
        carried: The share of the weight that holding the robot takes.
        robot: As it was measured.
    """

    limits: Limits
    faults: list[str] = field(default_factory=list)
    cut_short: str = ""
    seconds: float = 0.0
    nudges: dict[str, Nudge] = field(default_factory=dict)
    carried: float = float("nan")
    gains: Gains | None = None
    echo: Echo | None = None
    drives: Drives | None = None
    gears: dict[str, Gear] = field(default_factory=dict)
    robot: Robot | None = None

    @property
    def doubts(self) -> list[str]:
        """Every reason not to use the measurement."""
        doubts = [*self.faults, *filter(None, [self.cut_short])]
        if self.drives:
            doubts += self.drives.fit.doubts
        return doubts
