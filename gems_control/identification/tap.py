"""What is overheard between a robot and its gate."""

from dataclasses import dataclass, field

from gems_description.model import Array


@dataclass
class Tap:
    """Messages as they come. Stamps are in ns, and a command has that of the state that it answers.

    Attributes:
        states: Rows of position, velocity and effort, as the robot reports them.
        commands: Torques as the gate sends them.
        margins: The tripwire's, each the lowest since the one before. At 0 it stops.
    """

    states: list[tuple[int, Array]] = field(default_factory=list)
    commands: list[tuple[int, Array]] = field(default_factory=list)
    margins: list[float] = field(default_factory=list)
