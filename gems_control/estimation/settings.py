"""What the estimator is told about the robot, its sensors, and the forces that it looks for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gems_control.dynamics.robot import Robot
from gems_control.estimation.touches import Touchable
from gems_control.geometry.sites import Sites
from gems_description.model import Array, Vector


class Settings(NamedTuple):
    """In SI units.

    Attributes:
        robot: With a fixed root, and with its payloads.
        points: Each watched point, as a link and an offset in it.
        payloads: The mass at each of them.
        moved_by: For each of them, the joints that move it.
        sites: Where a force is sought on each link.
        level: The force that counts as a collision.
        point_levels: The same for each point. A higher one means that contact is intended there.
        joint_levels: The same for a torque at each joint that no point explains.
        model_error: The share by which masses may be off.
        friction: Per joint, the modelled dry friction by which its residual may be wrong.
        unknown_friction: The dry friction that it may hold besides.
        unknown_inertia: Likewise, of its rotor.
        velocity_noise: The standard deviation of measured speeds.
        observer_gain: The momentum observer's bandwidth.
        measured_torque: Whether the effort state is used. If not, the command stands in.
        plant_delay: Outside the nodes, from a sensor to the torque.
        surfaces: What links may touch.
    """

    robot: Robot
    points: Sequence[tuple[str, Vector]]
    payloads: Sequence[float]
    moved_by: NDArray[np.bool_]
    sites: Sequence[Sites]
    level: float
    point_levels: Array
    joint_levels: Array
    model_error: float
    friction: Array
    unknown_friction: Array
    unknown_inertia: Array
    velocity_noise: float
    observer_gain: float
    measured_torque: bool
    plant_delay: float
    surfaces: Sequence[Touchable] = ()

    def same_dynamics(self, other: "Settings") -> bool:
        """Whether both have the same masses and points."""
        return (self.points, self.payloads) == (other.points, other.payloads)
