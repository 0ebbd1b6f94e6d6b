"""The dynamics of one state, in the actuated coordinates, as arrays that checks can read."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pinocchio as pin
from numpy.typing import NDArray

from gems_control.dynamics.coupling import Coupling, expand_rates
from gems_control.dynamics.kinematics import Frames, Kinematics, frame_pose, point_jacobian
from gems_control.dynamics.robot import FRICTION_SPEED, GRAVITY, Robot
from gems_control.kernels.compiled import bind, kernel
from gems_control.kernels.small_matrices import add, invert_positive, rotate, store, triple
from gems_description.model import Array, Vector


class Terms(NamedTuple):
    """The dynamics of one state, for the joints that take a command.

    Newton's law is ``inertia a + base_inertia a_base + bias + friction = tau + J^T f`` for all forces
    f from outside. While the robot's support holds, ``a = inverse (tau - friction - equilibrium)``.
    With the root held still, `inverse` is that of `inertia`, and `equilibrium` is `bias`.
    """

    q: Array
    v: Array
    inertia: Array
    inverse: Array
    bias: Array  # Coriolis, centrifugal and gravity torque
    equilibrium: Array  # the torque that gives no acceleration
    weight: Array  # the torque that holds this pose at rest
    friction: Array
    base_velocity: Array  # the root's twist, in its own axes
    base_inertia: Array  # torque at each joint per unit of that twist's rate
    grounded: NDArray[np.bool_]  # joints between the root and a foot that is on the ground
    positions: Array  # of each point, in the root's frame
    jacobians: Array  # its velocity relative to the root, in the root's axes

    @classmethod
    def zeros(cls, size: int, points: int) -> "Terms":
        return cls(
            q=np.zeros(size),
            v=np.zeros(size),
            inertia=np.zeros((size, size)),
            inverse=np.zeros((size, size)),
            bias=np.zeros(size),
            equilibrium=np.zeros(size),
            weight=np.zeros(size),
            friction=np.zeros(size),
            base_velocity=np.zeros(6),
            base_inertia=np.zeros((size, 6)),
            grounded=np.zeros(size, dtype=bool),
            positions=np.zeros((points, 3)),
            jacobians=np.zeros((points, 3, size)),
        )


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
    invert: bool,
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
            i = source[a, k]
            share = gain[a, k]
            terms.bias[i] += share * full.bias[a]
            terms.weight[i] += share * weight * full.centre_jacobian[a, 2]
            terms.friction[i] += share * friction
            for b in range(source.shape[0]):
                entry = full.inertia[min(a, b), max(a, b)]
                for m in range(source.shape[1] if entry != 0.0 else 0):
                    terms.inertia[i, source[b, m]] += share * entry * gain[b, m]
    if invert:
        invert_positive(terms.inertia, terms.inverse)
    for index in range(offsets.shape[0]):
        frame_pose(frames, index, pose)
        point = add(rotate(pose, triple(offsets[index], 0)), triple(pose, 9))
        store(terms.positions[index], 0, point)
        point_jacobian(frames, coupling, index, point, terms.jacobians[index])


class Snapshot:
    """Computes the `terms` of a robot that touches nothing. A floating base counts as six joints.

    Args:
        robot: With a fixed or a floating base.
        points: Each as a link and an offset [m] in it.
        invert: Whether the inertia's `inverse` is needed. If not, it stays zero.
    """

    def __init__(
        self, robot: Robot, points: Sequence[tuple[str, Vector]], invert: bool = True
    ) -> None:
        self.kinematics = kinematics = Kinematics(robot)
        data = kinematics.data
        terms = Terms.zeros(robot.nv, len(points))
        self.terms = terms._replace(q=kinematics.q, v=kinematics.v, equilibrium=terms.bias)
        self.v_full = v_full = np.zeros(robot.tree.nv)
        """The rates of all of Pinocchio's joints."""
        coulomb, viscous = robot.friction_coefficients
        full = _Full(
            inertia=data.M.reshape(len(v_full), -1),
            bias=data.nle,
            centre_jacobian=data.Jcom.reshape(3, -1).T,
            v=v_full,
            coulomb=coulomb,
            viscous=viscous,
        )
        frames = kinematics.frames([link for link, _ in points], [False] * len(points))
        offsets = np.array([offset for _, offset in points], dtype=float).reshape(-1, 3)
        weight = GRAVITY * (robot.mass - robot.tree.inertias[0].mass)
        coupling = kinematics.coupling
        pose = np.zeros(12)
        self._steps = (
            kinematics.expand,
            bind(_expand, coupling, kinematics.v, v_full),
            functools.partial(pin.crba, robot.tree, data, kinematics.q_full),
            functools.partial(pin.nonLinearEffects, robot.tree, data, kinematics.q_full, v_full),
            kinematics.update,
            bind(_reduce, self.terms, full, coupling, frames, offsets, pose, weight, invert),
        )
        self.compute()

    def update(self, q: Array, v: Array) -> None:
        """Compute every term for a state, which must be finite."""
        self.terms.q[:] = q
        self.terms.v[:] = v
        self.compute()

    def compute(self) -> None:
        """Compute every term for the state that is in `terms`."""
        for step in self._steps:
            step()
