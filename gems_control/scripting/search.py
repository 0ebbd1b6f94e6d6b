"""The force that a point feels without contact, while it searches for one."""

import math
from collections.abc import Sequence

import numpy as np

from gems_control.dynamics import Robot
from gems_control.vmc.components.corrections import breakaway_torque
from gems_description.model import Array, Model

_GOING = 0.002  # m from which the joints have broken away
_ZEROING_TIME = 0.3  # s


def friction_force(model: Model, q: Sequence[float], link: str, along: Array) -> float:
    """The force [N] that does as much work as the drives' friction may, as a link moves `along`."""
    if model.plant.effort == "link":  # The sensors sit behind it.
        return 0.0
    rates = np.linalg.pinv(Robot(model).frame_jacobian(q, link), rcond=1e-2)[:, :3] @ along
    return float(abs(rates) @ [breakaway_torque(joint, model.plant) for joint in model.actuated])


class SearchZero:
    """At rest, friction may hold any force up to its own. So the zero is taken in motion.

    Args:
        at_rest: What was felt before the start [N].
        friction: The most that friction may feel like [N].

    Attributes:
        value: The zero [N]. Until it has been found, it is the most that friction can make it.
    """

    def __init__(self, at_rest: float, friction: float) -> None:
        self.value = at_rest + friction
        self._range = (at_rest - 2 * friction, self.value)
        self._since = math.inf
        self._felt: list[float] = []

    def take(self, felt: float, travelled: float, time: float) -> None:
        """Take the force [N] against the motion, and how far [m] the point has really come."""
        if travelled > _GOING:
            self._since = min(self._since, time)
        if self._since <= time <= self._since + _ZEROING_TIME:
            self._felt.append(felt)
        elif self._felt:
            self.value = float(np.clip(np.median(self._felt), *self._range))
            self._felt = []
