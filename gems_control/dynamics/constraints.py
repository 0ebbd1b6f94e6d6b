"""Contacts and closed loops: the motion and forces that they allow, and the jump at an impact."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from gems_control.dynamics.robot import Robot, checked
from gems_description.errors import InputError
from gems_description.model import Array

_REDUNDANT = 1e-10  # A planar linkage's constraints repeat each other, up to rounding.


@dataclass(frozen=True)
class Constraint:
    """The point at `offset` [m] in the link `frame` stays where it is in the link `to`.

    Without `to`, it stays in the world. If `rigid`, the two links cannot turn against each other
    either. With a `normal`, in the axes of `to`, the point may slide across that direction.
    """

    frame: str
    offset: Sequence[float] = (0.0, 0.0, 0.0)
    to: str | None = None
    rigid: bool = False
    normal: Sequence[float] | None = None


def _motion_at(robot: Robot, data: Any, link: str | None, point: Array) -> tuple[Any, ...]:
    """A link's axes, and of its point that is at `point`: Jacobian, twist, and acceleration at a = 0."""
    if link is None:
        return np.eye(3), np.zeros((6, robot.nv)), np.zeros(6), np.zeros(6)
    tree = robot.tree
    index = robot.frame_id(link)
    axes = pin.LOCAL_WORLD_ALIGNED
    joint = tree.frames[index].parentJoint
    placement = pin.SE3(np.eye(3), data.oMi[joint].actInv(point))
    jacobian = np.zeros((6, tree.nv))
    if joint:
        jacobian = pin.getFrameJacobian(tree, data, joint, placement, axes).reshape(6, -1)
    return (
        data.oMf[index].rotation,
        jacobian @ robot.coupling_matrix,
        pin.getFrameVelocity(tree, data, joint, placement, axes).vector,
        pin.getFrameClassicalAcceleration(tree, data, joint, placement, axes).vector,
    )


def _linearised(
    robot: Robot, q: ArrayLike, v: ArrayLike, constraints: Sequence[Constraint]
) -> tuple[Array, Array, list[Array]]:
    """J and c of ``J a + c = 0``, and each constraint's directions among a wrench's six."""
    if isinstance(constraints, Constraint) or not constraints:
        raise InputError("constraints must be a list of one Constraint or more")
    tree = robot.tree
    data = robot.tree.createData()
    rates = robot.coupling_matrix @ checked("v", v, robot.nv)
    pin.forwardKinematics(tree, data, robot.full_positions(q), rates, np.zeros(tree.nv))
    pin.computeJointJacobians(tree, data)
    pin.updateFramePlacements(tree, data)
    rows = []
    drifts = []
    directions = []
    for constraint in constraints:
        point = robot.frame_position(q, constraint.frame, constraint.offset)
        _, *own = _motion_at(robot, data, constraint.frame, point)
        axes, *other = _motion_at(robot, data, constraint.to, point)
        jacobian, slip, drift = (a - b for a, b in zip(own, other, strict=True))
        turning = other[1][3:]
        drift -= np.concatenate([2 * np.cross(turning, slip[:3]), np.cross(turning, slip[3:])])
        held = np.eye(6)[: 6 if constraint.rigid else 3]
        if constraint.normal is not None:
            normal = axes @ checked("normal", constraint.normal, 3)
            if not normal.any():
                raise InputError("normal must not be zero")
            held = np.vstack([[*normal / np.linalg.norm(normal), 0, 0, 0], held[3:]])
        rows.append(held @ jacobian)
        drifts.append(held @ drift)
        directions.append(held)
    return np.vstack(rows), np.concatenate(drifts), directions


def _respond(
    inertia: Array, jacobian: Array, wanted: Array, directions: list[Array]
) -> tuple[Array, Array]:
    """The least wrenches that change ``J x`` by `wanted`, and the change of x."""
    response = np.linalg.solve(inertia, jacobian.T)
    sizes = np.linalg.lstsq(jacobian @ response, wanted, rcond=_REDUNDANT)[0]
    each = np.split(sizes, np.cumsum([len(held) for held in directions])[:-1])
    return response @ sizes, np.array([s @ held for s, held in zip(each, directions, strict=True)])


def constrained_dynamics(
    robot: Robot,
    q: ArrayLike,
    v: ArrayLike,
    tau: ArrayLike,
    constraints: Sequence[Constraint],
    *,
    friction: bool = False,
    external: Mapping[str, ArrayLike] | None = None,
) -> tuple[Array, Array]:
    """The acceleration, and per constraint the force and torque on its `frame`, at its point.

    Wrenches are in world axes. A constraint pulls as readily as it pushes, so check a contact's sign.
    """
    jacobian, drift, directions = _linearised(robot, q, v, constraints)
    free = robot.forward_dynamics(q, v, tau, friction=friction, external=external)
    change, wrenches = _respond(
        robot.mass_matrix(q), jacobian, -drift - jacobian @ free, directions
    )
    return free + change, wrenches


def impact(
    robot: Robot,
    q: ArrayLike,
    v: ArrayLike,
    constraints: Sequence[Constraint],
    restitution: float = 0.0,
) -> tuple[Array, Array]:
    """The velocity just after the constraints close, and each one's impulse [N s, N m s].

    What they forbid is reversed and scaled by `restitution`: 0 sticks, and 1 loses no energy.
    """
    if not 0 <= restitution <= 1:
        raise InputError(f"restitution must be from 0 to 1, got {restitution}")
    jacobian, _, directions = _linearised(robot, q, v, constraints)
    before = np.asarray(v, dtype=float)
    change, impulses = _respond(
        robot.mass_matrix(q), jacobian, -(1 + restitution) * jacobian @ before, directions
    )
    return before + change, impulses
