"""Which solids of a robot must stay apart, and the gaps between them in any pose."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gems_control.dynamics.coupling import Indices
from gems_control.dynamics.kinematics import Kinematics
from gems_control.dynamics.robot import Robot
from gems_control.geometry.distances import Obstacle, Shapes, capsule_gap, pack, placed, separation
from gems_control.geometry.solids import Solid
from gems_control.kernels.compiled import bind, kernel
from gems_control.kernels.small_matrices import norm, scale, store, subtract, triple
from gems_description.model import Array

_POSES = 30
_MOSTLY = 0.8  # share of all poses in which two solids touch, if they are to count as always


@kernel
def _measure(
    shapes: Shapes, poses: Array, pairs: Indices, gaps: Array, normals: Array, reach: float
) -> None:
    for index in range(pairs.shape[0]):
        a = pairs[index, 0]
        b = pairs[index, 1]
        pose_a = poses[shapes.solids[a].carrier]
        pose_b = poses[shapes.solids[b].carrier]
        apart = subtract(
            placed(pose_a, triple(shapes.solids[a].start, 0)),
            placed(pose_b, triple(shapes.solids[b].start, 0)),
        )
        normal = scale(1.0 / norm(apart), apart) if norm(apart) > 0.0 else (0.0, 0.0, 1.0)
        gaps[index] = capsule_gap(shapes, a, pose_a, b, pose_b)
        if gaps[index] <= reach:
            gaps[index], normal, _ = separation(shapes, a, pose_a, b, pose_b, normal, reach)
        store(normals[index], 0, normal)


class Gaps:
    """Measures pairs of solids. An index past the robot's `solids` is one of the `obstacles`.

    Attributes:
        normals: For each pair at the last pose, the direction in which its first solid moves away.
    """

    def __init__(
        self,
        robot: Robot,
        solids: Sequence[Solid],
        pairs: Sequence[tuple[int, int]],
        obstacles: Sequence[Obstacle] = (),
    ) -> None:
        self._kinematics = Kinematics(robot)
        self._gaps = np.zeros(len(pairs))
        self.normals = np.zeros((len(pairs), 3))
        self._measure = bind(
            _measure,
            pack(robot, solids, obstacles),
            self._kinematics.frames([], []).joint_poses,
            np.array(pairs, dtype=np.int64).reshape(-1, 2),
            self._gaps,
            self.normals,
            floats=1,
        )

    def at(self, q: Array, reach: float = math.inf) -> Array:
        """Each pair's gap [m] at positions `q`; 0 or less if it touches. Past `reach`, a lower bound."""
        self._kinematics.q[:] = q
        self._kinematics.expand()
        self._kinematics.update()
        self._measure(reach)
        return self._gaps.copy()


def moved_by(robot: Robot, solids: Sequence[Solid]) -> NDArray[np.bool_]:
    """For each solid, which of Pinocchio's rates move it."""
    tree = robot.tree
    moved = np.zeros((len(solids), tree.nv), dtype=bool)
    for row, solid in zip(moved, solids, strict=True):
        for index in list(tree.supports[tree.frames[robot.frame_id(solid.link)].parentJoint])[1:]:
            joint = tree.joints[index]
            row[joint.idx_v : joint.idx_v + joint.nv] = True
    return moved


def joints_between(
    robot: Robot, solids: Sequence[Solid], pairs: Sequence[tuple[int, int]]
) -> NDArray[np.bool_]:
    """For each pair, the actuated joints that move one solid against the other, or an obstacle."""
    moved = np.vstack([moved_by(robot, solids), np.zeros(robot.tree.nv, dtype=bool)])
    first, second = np.array(pairs, dtype=int).reshape(-1, 2).clip(max=len(solids)).T
    return np.asarray((moved[first] != moved[second]) @ (robot.coupling_matrix != 0))


def guarded_pairs(robot: Robot, solids: Sequence[Solid], start: Array) -> list[tuple[int, int]]:
    """The pairs of solids that should never touch, for a robot whose root is fixed.

    Left to the joint limits are neighbours, pairs that a single joint moves (a gripper's fingers),
    and links that touch at the positions `start`, or in most poses.
    """
    tree = robot.tree
    carriers = [tree.frames[robot.frame_id(solid.link)].parentJoint for solid in solids]
    parents = [
        max((j for j in tree.supports[carrier] if j in carriers and j != carrier), default=-1)
        for carrier in carriers
    ]
    pairs = [
        (a, b)
        for a, b in itertools.combinations(range(len(solids)), 2)
        if carriers[a] != parents[b] and carriers[b] != parents[a]
    ]
    pairs = list(itertools.compress(pairs, joints_between(robot, solids, pairs).sum(axis=1) > 1))
    gaps = Gaps(robot, solids, pairs)
    lower, upper = np.clip([joint.soft for joint in robot.model.actuated], -math.pi, math.pi).T
    poses = np.random.default_rng(0).uniform(lower, upper, (_POSES, robot.nv))
    touching = np.mean([gaps.at(q, reach=0.0) <= 0 for q in poses], axis=0) >= _MOSTLY
    touching |= gaps.at(start, reach=0.0) <= 0
    exempt = {(carriers[a], carriers[b]) for a, b in itertools.compress(pairs, touching)}
    return [(a, b) for a, b in pairs if (carriers[a], carriers[b]) not in exempt]
