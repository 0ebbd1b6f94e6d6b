"""Velocities and destinations that are sent to a mechanism with a gait, from beside its cycle."""

import math
from collections.abc import Sequence

import numpy as np
import pinocchio as pin

from gems_control.legs.walking import WalkingController
from gems_control.runtime.control import ControlCycle
from gems_control.runtime.goals import transform
from gems_control.runtime.values import ESTIMATED_WORLD
from gems_description.errors import InputError

GAIT = "gait"
"""The name under which the fate of a destination is told, as that of a coordinate's goal is."""


def _walking(cycle: ControlCycle) -> WalkingController:
    if not cycle.walking:
        raise InputError("the mechanism has no gait section; load one that has, such as walk")
    return cycle.walking


def send_velocity(cycle: ControlCycle, forward: float, left: float, turn_rate: float) -> None:
    """Walk at m/s along the robot's own x and y, and rad/s about z, until the gait's ``timeout``.

    Raises:
        InputError: If the mechanism has no gait, or a number is not finite. The robot then stands.
    """
    cycle.commands.call(lambda: _walking(cycle).command.set_velocity(forward, left, turn_rate))


def send_destination(
    cycle: ControlCycle, frame: str, position: Sequence[float], orientation: Sequence[float]
) -> None:
    """Walk until the point between the soles is over `position` [m], with that heading.

    Args:
        cycle: vmc's.
        frame: ``odom``, which is the default, or a link where it is now.
        position: Its height is not used.
        orientation: An x-y-z-w quaternion. The robot will face along its x axis.

    Raises:
        InputError: If the pose cannot be used, or the robot may not step.
    """
    if not abs(math.hypot(*orientation) - 1) < 0.05:
        raise InputError(f"the orientation {list(orientation)} is not a unit quaternion")
    walking = _walking(cycle)
    q = cycle.commands.call(walking.estimator.q.copy)
    to_world = transform(walking.controller.robot, q, frame or ESTIMATED_WORLD, ESTIMATED_WORLD)
    x, y, _, _ = to_world @ [*position, 1.0]
    ahead = to_world[:3, :3] @ pin.Quaternion(np.array(orientation)).normalized().matrix()[:, 0]

    def send() -> None:
        walking = _walking(cycle)
        if walking.permitted_speed is None:
            raise InputError("the gate holds the robot, or its stepping.permitted is false")
        walking.command.set_destination(complex(x, y), math.atan2(ahead[1], ahead[0]))

    cycle.commands.call(send)
