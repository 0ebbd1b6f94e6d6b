"""The dynamics of a floating robot whose feet are on the ground, seen from its joints.

With J the soles' Jacobian, M a + h = tau + J^T f and J a = 0. Of all the ground's wrenches f that
balance the root, the reference is the least, with moments counted dear: so the weight is shared
by where the centre of mass is. A change of torque then gives

    a = (M^-1 - K^T S^-1 K) d_tau,    d_f = -S^-1 K d_tau,    where K = J M^-1 and S = K J^T.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gems_control.dynamics.bodies import Bodies
from gems_control.dynamics.coupling import Coupling
from gems_control.dynamics.kinematics import Frames, frame_pose, twist
from gems_control.dynamics.robot import Robot
from gems_control.dynamics.snapshot import Snapshot, Terms
from gems_control.kernels.compiled import bind, helper, kernel
from gems_control.kernels.small_matrices import (
    add,
    cross,
    invert_positive,
    rotate,
    triple,
    unrotate,
)
from gems_description.feet import feet_of
from gems_description.model import Array, Model

_LEVER = 0.02  # m; a moment costs as much as the force that gives it at this distance
_COMPLIANCE = 1e-3  # 1/kg of the ground, which keeps the legs' squeeze on it determined
_BASE = 6


class _Tables(NamedTuple):
    centres: Array  # of each sole, in its link
    on_ground: NDArray[np.bool_]
    pose: Array
    jacobian: Array  # J: for each foot, the sole's velocity then its turn, in its own axes
    costs: Array  # inverse cost of each entry of f
    base_normal: Array
    base_inverse: Array
    base_force: Array
    mobility: Array  # K
    normal: Array  # S
    normal_inverse: Array
    wrenches: Array
    response: Array
    root_rates: Array
    planted: NDArray[np.bool_]


@helper
def _find_jacobian(t: _Tables, frames: Frames, coupling: Coupling, terms: Terms) -> None:
    for row in range(t.jacobian.shape[0]):
        for column in range(t.jacobian.shape[1]):
            t.jacobian[row, column] = 0.0
    for j in range(terms.v.size):
        terms.grounded[j] = False
    for foot in range(t.on_ground.size):
        frame_pose(frames, foot, t.pose)
        sole = add(rotate(t.pose, triple(t.centres[foot], 0)), triple(t.pose, 9))
        for rate in frames.chain[foot]:
            if rate < 0 or not t.on_ground[foot]:
                break
            linear, angular = twist(frames, foot, rate)
            motion = unrotate(t.pose, add(linear, cross(angular, sole))) + unrotate(t.pose, angular)
            for k in range(coupling.source.shape[1]):
                column = coupling.source[rate, k]
                gain = coupling.gain[rate, k]
                for axis, value in enumerate(motion):
                    t.jacobian[6 * foot + axis, column] += gain * value
                if column >= _BASE and gain != 0.0:
                    terms.grounded[column - _BASE] = True


@helper
def _balance(t: _Tables, force: Array, torque: Array) -> None:
    """The joints' `torque` that, with the reference `wrenches`, balances a generalised `force`."""
    for a in range(_BASE):
        t.base_force[a] = 0.0
        for b in range(_BASE):
            t.base_force[a] += t.base_inverse[a, b] * force[b]
    for j in range(torque.size):
        torque[j] = force[_BASE + j]
    for row in range(t.wrenches.size):
        t.wrenches[row] = 0.0
        for a in range(_BASE):
            t.wrenches[row] += t.costs[row] * t.jacobian[row, a] * t.base_force[a]
        for j in range(torque.size):
            torque[j] -= t.jacobian[row, _BASE + j] * t.wrenches[row]


@helper
def _find_response(t: _Tables, free: Terms, terms: Terms) -> None:
    rows, rates = t.jacobian.shape
    size = terms.v.size
    for row in range(rows):
        for column in range(rates):
            t.mobility[row, column] = 0.0
        for k in range(rates):
            entry = t.jacobian[row, k]
            for column in range(rates if entry != 0.0 else 0):
                t.mobility[row, column] += entry * free.inverse[k, column]
        for other in range(rows):
            total = _COMPLIANCE * (row == other)
            for k in range(rates):
                total += t.mobility[row, k] * t.jacobian[other, k]
            t.normal[row, other] = total
    invert_positive(t.normal, t.normal_inverse)
    for row in range(rows):
        for j in range(size):
            t.response[row, j] = 0.0
        for other in range(rows):
            entry = t.normal_inverse[row, other]
            for j in range(size):
                t.response[row, j] -= entry * t.mobility[other, _BASE + j]
    for i in range(size):
        for j in range(size):
            terms.inverse[i, j] = free.inverse[_BASE + i, _BASE + j]
        for row in range(rows):
            entry = t.mobility[row, _BASE + i]
            for j in range(size):
                terms.inverse[i, j] += entry * t.response[row, j]


@helper
def _find_root_rates(t: _Tables) -> None:
    """The root's motion that keeps the soles stillest: the transpose of what `_balance` does."""
    size = t.root_rates.shape[1]
    for a in range(_BASE):
        for j in range(size):
            t.root_rates[a, j] = 0.0
        for row in range(t.wrenches.size):
            share = 0.0
            for b in range(_BASE):
                share += t.base_inverse[a, b] * t.costs[row] * t.jacobian[row, b]
            for j in range(size):
                t.root_rates[a, j] -= share * t.jacobian[row, _BASE + j]


@kernel
def _update(t: _Tables, frames: Frames, coupling: Coupling, free: Terms, terms: Terms) -> None:
    _find_jacobian(t, frames, coupling, terms)
    for a in range(_BASE):
        for b in range(_BASE):
            t.base_normal[a, b] = 0.0
            for row in range(t.wrenches.size):
                t.base_normal[a, b] += t.costs[row] * t.jacobian[row, a] * t.jacobian[row, b]
    invert_positive(t.base_normal, t.base_inverse)
    _balance(t, free.weight, terms.weight)
    _balance(t, free.bias, terms.equilibrium)
    _find_response(t, free, terms)
    _find_root_rates(t)
    for foot in range(t.on_ground.size):
        t.planted[frames.carrier[foot]] = t.on_ground[foot]
    for i in range(terms.v.size):
        terms.bias[i] = free.bias[_BASE + i]
        terms.friction[i] = free.friction[_BASE + i]
        for a in range(_BASE):
            terms.base_inertia[i, a] = free.inertia[_BASE + i, a]
        for j in range(terms.v.size):
            terms.inertia[i, j] = free.inertia[_BASE + i, _BASE + j]
    for point in range(terms.positions.shape[0]):
        for axis in range(3):
            terms.positions[point, axis] = free.positions[point, axis]
            for j in range(terms.v.size):
                terms.jacobians[point, axis, j] = free.jacobians[point, axis, _BASE + j]


class ContactDynamics:
    """Turns a floating robot's terms into those of its joints, with some feet on the ground.

    Args:
        free: Of the floating robot. Compute it before each `update`.
        on_ground: Per foot; at least one must be.
        terms: Where `update` writes.
        bodies: If given, it also writes their `root_rates` and `planted`.

    Attributes:
        wrenches: For each foot in turn, the force [N] then moment [N m] on it at the torque
            ``terms.equilibrium``: at the sole's centre, in the foot's axes.
        response: Their change per N m at each joint.
    """

    def __init__(
        self,
        free: Snapshot,
        on_ground: NDArray[np.bool_],
        terms: Terms,
        bodies: Bodies | None = None,
    ) -> None:
        kinematics = free.kinematics
        bodies = bodies or Bodies.of(free)
        feet = feet_of(kinematics.robot.model)
        rows = 6 * len(feet)
        rates = kinematics.robot.nv
        self.wrenches = np.zeros(rows)
        self.response = np.zeros((rows, terms.v.size))
        tables = _Tables(
            centres=np.array([foot.centre for foot in feet]),
            on_ground=on_ground,
            pose=np.zeros(12),
            jacobian=np.zeros((rows, rates)),
            costs=np.tile(np.repeat([1.0, _LEVER**2], 3), len(feet)),
            base_normal=np.zeros((_BASE, _BASE)),
            base_inverse=np.zeros((_BASE, _BASE)),
            base_force=np.zeros(_BASE),
            mobility=np.zeros((rows, rates)),
            normal=np.zeros((rows, rows)),
            normal_inverse=np.zeros((rows, rows)),
            wrenches=self.wrenches,
            response=self.response,
            root_rates=bodies.root_rates,
            planted=bodies.planted,
        )
        frames = kinematics.frames([foot.link for foot in feet], [True] * len(feet))
        self.update = bind(_update, tables, frames, kinematics.coupling, free.terms, terms)


def standing_torque(model: Model, q: Array) -> Array:
    """The joint torques [N m] that hold positions `q` at rest on all feet, with the root upright."""
    robot = Robot(model, floating=True)
    free = Snapshot(robot, [])
    free.update(np.concatenate([robot.ready_pose[:7], q]), np.zeros(robot.nv))
    terms = Terms.zeros(len(q), 0)
    ContactDynamics(free, np.ones(len(feet_of(model)), dtype=bool), terms).update()
    return terms.weight
