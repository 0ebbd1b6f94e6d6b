"""What streams and paths have in common: each leads a goal's setpoint along a line that it was sent."""

import abc

from gems_control.vmc.spaces import Positions
from gems_description.model import Array


class Guide(abc.ABC):
    """Writes one goal's setpoint, and the rates that dampers see. A step is `carry`, then `advance`.

    Args:
        space: Of the goal.
        numbers: The setpoint, within the running program's numbers.
        rates: Likewise.
        speed: That the setpoint may have [m/s or rad/s].
        blend_time: In which a setpoint that keeps no time of its own reaches that speed [s].
        feeds_forward: Whether dampers may see the setpoint's velocity.
    """

    def __init__(
        self,
        space: Positions,
        numbers: Array,
        rates: Array,
        speed: float,
        blend_time: float,
        feeds_forward: bool,
    ) -> None:
        self.speed = speed
        self._space = space
        self._numbers = numbers
        self._rates = rates
        self._blend_time = blend_time
        self._feeds_forward = feeds_forward

    @property
    @abc.abstractmethod
    def ended(self) -> bool:
        """Whether the setpoint is at rest at the end of its line."""

    @abc.abstractmethod
    def velocity(self) -> Array:
        """Of the setpoint's numbers."""

    @abc.abstractmethod
    def carry(self, dt: float) -> bool:
        """Make the part of a step that keeps the sender's time, and say whether there was one."""

    @abc.abstractmethod
    def advance(self, dt: float) -> None:
        """Make the rest of the step, which the torque rate or the tank may `shorten`."""

    @abc.abstractmethod
    def shorten(self, share: float) -> None:
        """Keep only `share` of the last `advance`."""

    @abc.abstractmethod
    def stopping_point(self) -> Array:
        """The place on its line at which the setpoint would come to rest if it braked now."""
