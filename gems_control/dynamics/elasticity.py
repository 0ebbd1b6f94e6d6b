"""What the gears' declared stiffness does to a robot with a fixed root."""

import math

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_description.model import Array


def compliances(robot: Robot) -> Array:
    """Of each actuated joint's gear [rad/(N m)]; 0 for a rigid one."""
    return np.array([1 / (j.drive.stiffness or math.inf) for j in robot.model.actuated])


def felt_inertia(robot: Robot, inertia: Array, lag: float) -> Array:
    """What is left of mass matrices for a loop with this `lag` [s] to act on.

    Too much damping rings at w = pi / (2 lag). There a gear of stiffness k passes on no more than
    an inertia of k / w^2, in series with the links'. Behind a soft gear only the rotor is left.
    """
    give = compliances(robot) * (math.pi / (2 * lag)) ** 2
    if robot.floating or not give.any():
        return inertia
    rotors = np.diag([joint.drive.reflected_inertia for joint in robot.model.actuated])
    links = inertia - rotors
    felt = rotors + np.linalg.solve(np.eye(robot.nv) + links * give, links)
    return np.asarray(0.5 * (felt + np.swapaxes(felt, -1, -2)))
