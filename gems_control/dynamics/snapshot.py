"""The dynamics of one state, in the actuated coordinates, as arrays that checks can read."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from gems_control.dynamics.coupling import Coupling, expand_rates
from gems_control.dynamics.kinematics import Frames, Kinematics, frame_pose, point_jacobian
from gems_control.dynamics.robot import FRICTION_SPEED, GRAVITY, Robot
from gems_control.kernels.compiled import bind, kernel
from gems_control.kernels.small_matrices import combine, invert_positive, rotate, triple
from gems_description.model import Array, Vector


class Terms(NamedTuple):
    """M a + bias + friction = tau + the sum of J^T f at the points."""

    q: Array
    v: Array
    inertia: Array
    inverse: Array
    bias: Array  # Coriolis, centrifugal and gravity torque
    weight: Array  # gravity torque alone
    friction: Array
    positions: Array  # of each point
    jacobians: Array


class _Full(NamedTuple):
    """Pinocchio's results and the friction coefficients, for all moving joints."""

    inertia: Array
    bias: Array
    centre_jacobian: Array
    v: Array
    coulomb: Array
    viscous: Array


@kernel
def _expand(coupling: Coupling, v: Array, v_full: Array) -> None:
    expand_rates(coupling, v, v_full)


@kernel
def _reduce(
    terms: Terms,
    full: _Full,
    coupling: Coupling,
    frames: Frames,
    offsets: Array,
    pose: Array,
    weight: float,
) -> None:
    source, gain, _ = coupling
    for i in range(terms.v.size):
        terms.bias[i] = terms.weight[i] = terms.friction[i] = 0.0
        for j in range(terms.v.size):
            terms.inertia[i, j] = 0.0
    for a in range(source.shape[0]):
        rate = full.v[a]
        friction = (
            full.coulomb[a] * rate / math.sqrt(rate**2 + FRICTION_SPEED**2) + full.viscous[a] * rate
        )
        for k in range(source.shape[1]):
            i, share = source[a, k], gain[a, k]
            terms.bias[i] += share * full.bias[a]
            terms.weight[i] += share * weight * full.centre_jacobian[a, 2]
            terms.friction[i] += share * friction
            for b in range(source.shape[0]):
                entry = full.inertia[min(a, b), max(a, b)]
                for m in range(source.shape[1] if entry != 0.0 else 0):
                    terms.inertia[i, source[b, m]] += share * entry * gain[b, m]
    invert_positive(terms.inertia, terms.inverse)
    for index in range(offsets.shape[0]):
        frame_pose(frames, index, pose)
        point = combine(1.0, rotate(pose, triple(offsets[index], 0)), 1.0, triple(pose, 9))
        terms.positions[index, 0], terms.positions[index, 1], terms.positions[index, 2] = point
        point_jacobian(frames, coupling, index, point, terms.jacobians[index])


class Snapshot:
    """Computes `terms` for a state, and for points given as (link, offset)."""

    def __init__(self, robot: Robot, points: Sequence[tuple[str, Vector]]) -> None:
        self._kinematics = kinematics = Kinematics(robot)
        n, count, data = robot.nv, len(points), kinematics.data
        self.terms = Terms(
            kinematics.q,
            kinematics.v,
            np.zeros((n, n)),
            np.zeros((n, n)),
            np.zeros(n),
            np.zeros(n),
            np.zeros(n),
            np.zeros((count, 3)),
            np.zeros((count, 3, n)),
        )
        v_full = np.zeros(robot.tree.nv)
        full = _Full(
            data.M.reshape(len(v_full), -1),
            data.nle,
            data.Jcom.reshape(3, -1).T,
            v_full,
            *robot.friction_coefficients,
        )
        frames = kinematics.frames([link for link, _ in points], [True] * count)
        offsets = np.array([offset for _, offset in points], dtype=float).reshape(-1, 3)
        weight = GRAVITY * (robot.mass - robot.tree.inertias[0].mass)
        self.steps: list[Callable[[], object]] = [
            kinematics.expand,
            bind(_expand, kinematics.coupling, kinematics.v, v_full),
            functools.partial(pin.crba, robot.tree, data, kinematics.q_full),
            functools.partial(pin.nonLinearEffects, robot.tree, data, kinematics.q_full, v_full),
            kinematics.update,
            bind(
                _reduce,
                self.terms,
                full,
                kinematics.coupling,
                frames,
                offsets,
                np.zeros(12),
                weight,
            ),
        ]
        self.update(robot.ready_pose, np.zeros(n))

    def update(self, q: Array, v: Array) -> None:
        """Compute every term. `q` and `v` must be finite."""
        self._kinematics.q[:], self._kinematics.v[:], self._behind = q, v, True
        self.catch_up()

    def advance(self, q: Array, v: Array) -> None:
        """Take a state, but leave the other terms at the one before, a step away.

        They can then be computed by `catch_up` while nobody waits, instead of here.
        """
        self.catch_up()
        self._kinematics.q[:], self._kinematics.v[:], self._behind = q, v, True

    def catch_up(self) -> None:
        if self._behind:
            self._behind = False
            for step in self.steps:
                step()
