"""What a load does to the structure: forces in the bearings, and the give of elastic joints."""

from collections.abc import Mapping

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from gems_control.dynamics.robot import Robot, checked
from gems_description.errors import InputError
from gems_description.model import Array


def joint_reactions(
    robot: Robot,
    q: ArrayLike,
    v: ArrayLike,
    a: ArrayLike,
    external: Mapping[str, ArrayLike] | None = None,
) -> dict[str, Array]:
    """Per moving joint, the force then torque on its child link: at that link's origin, in its axes.

    The drive's torque is part of it, but not what the rotor and friction take.
    """
    tree = robot.tree
    data = robot.tree.createData()
    positions = robot.full_positions(q)
    pin.framesForwardKinematics(tree, data, positions)
    applied = [pin.Force.Zero() for _ in range(tree.njoints)]
    for link, wrench in (external or {}).items():
        index = robot.frame_id(link)
        joint = tree.frames[index].parentJoint
        origin = data.oMf[index].translation
        in_world = pin.SE3(np.eye(3), origin).act(
            pin.Force(checked(f"external[{link!r}]", wrench, 6))
        )
        applied[joint] += data.oMi[joint].actInv(in_world)
    rates = [robot.coupling_matrix @ checked(n, x, robot.nv) for n, x in (("v", v), ("a", a))]
    pin.rnea(tree, data, positions, *rates, applied)
    return {j.name: data.f[tree.getJointId(j.name)].vector.copy() for j in robot.model.moving}


def tool_deflection(
    robot: Robot,
    q: ArrayLike,
    frame: str,
    wrench: ArrayLike,
    stiffness: ArrayLike,
    *,
    offset: ArrayLike = (0, 0, 0),
    own_weight: bool = False,
) -> Array:
    """How far the point at `offset` in `frame` moves [m] and turns [rad] under `wrench`, to first order.

    Both are in world axes, with the root held. `stiffness` [N m/rad] is one number, or one per joint.
    """
    count = len(robot.joint_names)
    springs = checked(
        "stiffness", np.full(count, stiffness) if np.isscalar(stiffness) else stiffness, count
    )
    if springs.min() <= 0:
        name = robot.joint_names[int(springs.argmin())]
        raise InputError(f"the stiffness of '{name}' must be above 0, got {springs.min():g}")
    jacobian = robot.frame_jacobian(q, frame, offset)[:, -count:]
    torque = jacobian.T @ checked("wrench", wrench, 6)
    if own_weight:
        torque -= robot.gravity_torque(q)[-count:]
    return jacobian @ (torque / springs)
