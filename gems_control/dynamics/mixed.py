"""Dynamics where some joints follow a given motion, and the others a given torque."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from gems_control.dynamics.robot import Robot, checked
from gems_description.model import Array


def mixed_dynamics(
    robot: Robot,
    q: ArrayLike,
    v: ArrayLike,
    tau: ArrayLike,
    prescribed: Mapping[str, float],
    *,
    friction: bool = False,
    external: Mapping[str, ArrayLike] | None = None,
) -> tuple[Array, Array]:
    """Every acceleration and every torque, given the accelerations of the `prescribed` joints.

    The entries of `tau` for those joints are not used.
    """
    given = [robot.base_size + robot.joint_index(name) for name in prescribed]
    free = np.setdiff1d(np.arange(robot.nv), given)
    a = np.zeros(robot.nv)
    a[given] = checked("prescribed", list(prescribed.values()), len(given))
    spare = checked("tau", tau, robot.nv) - robot.inverse_dynamics(q, v, a, external=external)
    if friction:
        spare -= robot.friction_torque(v, tau)
    a[free] = np.linalg.solve(robot.mass_matrix(q)[np.ix_(free, free)], spare[free])
    return a, robot.inverse_dynamics(q, v, a, friction=friction, external=external)
