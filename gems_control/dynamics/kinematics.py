"""Pinocchio's kinematics as plain arrays, so that one compiled pass can read them all."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pinocchio as pin

from gems_control.dynamics.coupling import Coupling, Indices, expand_positions
from gems_control.dynamics.robot import Robot
from gems_control.kernels.compiled import bind, helper
from gems_control.kernels.small_matrices import Triple, combine, cross, rotate, triple, unrotate
from gems_description.errors import GemsError, InputError
from gems_description.model import Array, Mimic


class Frames(NamedTuple):
    """Chosen frames, and views of Pinocchio's data. A pose is 12 numbers: x, y, z axes, origin."""

    joint_poses: Array  # per Pinocchio joint, in the world
    twists: Array  # per full rate: linear (at the world's origin), then angular velocity
    carrier: Indices  # per frame, the joint that it is fixed to
    placement: Array  # per frame, its pose in that joint
    chain: Indices  # per frame, the full rates that move it; -1 ends the list
    in_base: Indices  # per frame, 1 if it is seen from a floating base rather than the world


class Kinematics:
    """Holds one state of a robot, and Pinocchio's results for it. Nothing here allocates."""

    def __init__(self, robot: Robot) -> None:
        self.robot = robot
        self.data = robot.tree.createData()
        self.coupling = robot.coupling
        self.q = robot.ready_pose
        self.v = np.zeros(robot.nv)
        self.q_full = robot.full_positions(self.q)
        self.expand = bind(expand_positions, self.coupling, self.q, self.v, self.q_full)
        """Fill `q_full` from `q`, and say whether the state is finite."""
        self.update = functools.partial(
            pin.jacobianCenterOfMass, robot.tree, self.data, self.q_full, False
        )
        """Compute joint poses, their Jacobians, and the centre of mass with its Jacobian."""
        self.update()
        leaders = [joint.name for joint in robot.model.passive]
        carried = [joint for joint in robot.model.moving if joint.passive]
        mimics = [joint.mimic or Mimic(joint.name) for joint in carried]
        self._passive_count = len(leaders)
        self._passive = [
            (robot.row_of(joint.name), leaders.index(mimic.leader), mimic)
            for joint, mimic in zip(carried, mimics, strict=True)
        ]

    def place_passive(self, positions: Sequence[float] | Array) -> None:
        """Move the passive joints, and their followers, from the next `expand` on.

        Args:
            positions: One per joint of ``Model.passive`` [rad or m]. A joint whose position is
                not finite stays where it was.
        """
        if len(positions) != self._passive_count:
            raise InputError(
                f"expected {self._passive_count} passive positions, got {len(positions)}"
            )
        for row, leader, mimic in self._passive:
            if math.isfinite(position := positions[leader]):
                self.coupling.offset[row] = mimic.multiplier * position + mimic.offset

    def frames(self, links: Sequence[str], in_world: Sequence[bool]) -> Frames:
        """The tables that `frame_pose` and `point_jacobian` read, for these links."""
        tree = self.robot.tree
        frames = [tree.frames[self.robot.frame_id(link)] for link in links]
        in_base = np.array([self.robot.floating and not w for w in in_world], dtype=np.int64)
        chain = np.full((len(frames), tree.nv + 1), -1, dtype=np.int64)
        for row, frame in enumerate(frames):
            joints = [tree.joints[j] for j in list(tree.supports[frame.parentJoint])[1:]]
            rates = [j.idx_v + k for j in joints[in_base[row] :] for k in range(j.nv)]
            chain[row, : len(rates)] = rates
        placement = np.array([f.placement.homogeneous[:3].T for f in frames]).reshape(-1, 12)
        return Frames(
            joint_poses(self.data),
            self.data.J.reshape(6, -1).T,
            np.array([frame.parentJoint for frame in frames], dtype=np.int64),
            placement,
            chain,
            in_base,
        )


def joint_poses(data: Any) -> Array:
    """All of ``data.oMi`` as one view. Reading the poses one by one costs 1 µs each."""
    first = data.oMi[0].rotation
    for index in range(len(data.oMi)):
        pose = data.oMi[index]
        start = first.ctypes.data + 96 * index
        if (pose.rotation.ctypes.data, pose.translation.ctypes.data) != (start, start + 72):
            raise GemsError(f"Pinocchio {pin.__version__} is not supported: it copies joint poses")
    return np.lib.stride_tricks.as_strided(first, (len(data.oMi), 12), (96, 8))


@helper
def frame_pose(frames: Frames, index: int, pose: Array) -> None:
    """Write the pose of frame `index`."""
    joint = frames.joint_poses[frames.carrier[index]]
    local = frames.placement[index]
    for start in range(0, 12, 3):
        column = rotate(joint, triple(local, start))
        if start == 9:
            column = combine(1.0, column, 1.0, triple(joint, 9))
        if frames.in_base[index]:
            base = frames.joint_poses[1]
            column = unrotate(base, combine(1.0, column, -1.0 * (start == 9), triple(base, 9)))
        pose[start], pose[start + 1], pose[start + 2] = column


@helper
def twist(frames: Frames, index: int, rate: int) -> tuple[Triple, Triple]:
    """Linear (at the origin) and angular velocity per unit of a full rate, as frame `index` is seen."""
    row = frames.twists[rate]
    linear = triple(row, 0)
    angular = triple(row, 3)
    if frames.in_base[index]:
        base = frames.joint_poses[1]
        linear = combine(1.0, linear, 1.0, cross(angular, triple(base, 9)))
        return unrotate(base, linear), unrotate(base, angular)
    return linear, angular


@helper
def point_jacobian(
    frames: Frames, coupling: Coupling, index: int, point: Triple, out: Array
) -> None:
    """Write the 3 by nv Jacobian of `point`, which is fixed to frame `index`."""
    for axis in range(3):
        for column in range(out.shape[1]):
            out[axis, column] = 0.0
    for rate in frames.chain[index]:
        if rate < 0:
            break
        linear, angular = twist(frames, index, rate)
        velocity = combine(1.0, linear, 1.0, cross(angular, point))
        for k in range(coupling.source.shape[1]):
            for axis in range(3):
                out[axis, coupling.source[rate, k]] += coupling.gain[rate, k] * velocity[axis]
