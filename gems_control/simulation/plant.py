"""What a physics engine must offer."""

import math
from collections.abc import Callable, Sequence
from typing import Protocol, runtime_checkable

from gems_control.simulation.scene import Obstacle
from gems_description.model import Array, Model

PERIOD = 0.001
"""The longest physics step [s]. A plant that takes another says so by a ``period`` of its own."""


def physics_period(model: Model) -> float:
    """The longest step [s], of at most `PERIOD`, that divides the time between two states."""
    return model.plant.period / math.ceil(model.plant.period / PERIOD - 1e-9)


@runtime_checkable
class Plant(Protocol):
    """A robot's joints under torque. Arrays follow the model's moving joints, followers included."""

    q: Array
    v: Array
    contact_force: float
    """The largest force [N] that an obstacle exerted in the last step."""

    def step(self, torque: Array) -> None:
        """Advance by one physics step, with a torque for each moving joint."""

    def push(self, link: str, wrench: Array) -> None:
        """Apply a force and torque, in world axes, at a link's origin until it is set to zero."""

    def base(self) -> tuple[Array, Array]:
        """The root's position and x-y-z-w quaternion in the world, and its twist in its own axes."""

    def foot_loads(self) -> Array | None:
        """The force [N] on each sole of a standing robot, if the engine can tell."""

    def close(self) -> None: ...


@runtime_checkable
class GearedPlant(Plant, Protocol):
    """A plant whose motors may move apart from its links, which `q` and `v` describe."""

    motor_q: Array
    motor_v: Array

    def wind_up(self, load: Array) -> None:
        """Twist each gear so that it carries a `load` [N m], without moving its link."""


Engine = Callable[[Model, Sequence[Obstacle], float | None], Plant]
"""Makes a plant from the true model, the obstacles, and the floor's slope if the robot stands."""
