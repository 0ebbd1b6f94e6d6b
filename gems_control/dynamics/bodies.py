"""How every rigid body of a robot moves in the world, under what supports the robot.

A body is one of Pinocchio's joints, and body 0 is the world. A twist is the velocity of the body's
point that is at the world's origin, then its angular velocity, both in the world's axes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gems_control.dynamics.coupling import Indices
from gems_control.dynamics.snapshot import Snapshot
from gems_control.kernels.compiled import helper, kernel
from gems_control.kernels.small_matrices import Triple, add, cross, dot, store, triple, unit
from gems_description.model import Array


class Bodies(NamedTuple):
    """Rates and accelerations are those of the actuated joints, unless they are the root's."""

    parents: Indices
    poses: Array  # three axes, then the origin
    axes: Array  # the twist per unit of each of Pinocchio's rates; a floating root's are the first
    sources: Indices  # per body, the actuated joint that turns it on its parent
    gains: Array  # and its own rate per unit of that joint's
    root_rates: Array  # a floating root's rates per unit of each joint's, while its feet stay put
    planted: NDArray[np.bool_]  # per body, whether it is a foot on the ground
    jacobians: Array  # per body, its twist per unit of each rate
    responses: Array  # its acceleration per unit of each torque
    twists: Array
    drifts: Array  # the rate of its twist, while no joint accelerates
    accelerations: Array  # the same, with the joints' accelerations

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Bodies":
        """For the robot of a snapshot, whose joints each follow one coordinate."""
        kinematics = snapshot.kinematics
        robot = kinematics.robot
        frames = kinematics.frames([], [])
        count = robot.tree.njoints
        size = len(robot.joint_names)
        jointed = slice(1 + robot.floating, None)
        sources = np.zeros(count, dtype=np.int64)
        gains = np.zeros(count)
        gains[jointed] = kinematics.coupling.gain[robot.base_size :, 0]
        sources[jointed] = kinematics.coupling.source[robot.base_size :, 0] - robot.base_size
        return cls(
            parents=np.array(robot.tree.parents.tolist(), dtype=np.int64),
            poses=frames.joint_poses,
            axes=frames.twists,
            sources=sources.clip(min=0),
            gains=gains,
            root_rates=np.zeros((robot.base_size, size)),
            planted=np.zeros(count, dtype=bool),
            jacobians=np.zeros((count, 6, size)),
            responses=np.zeros((count, 6, size)),
            twists=np.zeros((count, 6)),
            drifts=np.zeros((count, 6)),
            accelerations=np.zeros((count, 6)),
        )


@helper
def first_jointed(bodies: Bodies) -> int:
    """The first body that hangs on a joint. Those before it are the world and a floating root."""
    return 2 if bodies.root_rates.shape[0] else 1


@helper
def rate_of(bodies: Bodies, body: int) -> int:
    """The row of `axes` for a body's motion on its parent."""
    return body - first_jointed(bodies) + int(bodies.root_rates.shape[0])


@helper
def velocity_at(twist: Array, point: Triple) -> Triple:
    return add(triple(twist, 0), cross(triple(twist, 3), point))


@helper
def acceleration_at(twist: Array, twist_rate: Array, point: Triple) -> Triple:
    return add(velocity_at(twist_rate, point), cross(triple(twist, 3), velocity_at(twist, point)))


@helper
def add_row(row: Array, jacobian: Array, point: Triple, direction: Triple) -> None:
    """Add a point's speed along a direction, per unit of each rate, to `row`."""
    x, y, z = direction
    u, v, w = cross(point, direction)
    for j in range(row.size):
        row[j] += x * jacobian[0, j] + y * jacobian[1, j] + z * jacobian[2, j]
        row[j] += u * jacobian[3, j] + v * jacobian[4, j] + w * jacobian[5, j]


@helper
def symmetric_product(left: Array, right: Array, out: Array) -> None:
    """``left @ right.T``, where that is known to be symmetric."""
    for a in range(out.shape[0]):
        for b in range(a + 1):
            total = 0.0
            for j in range(left.shape[1]):
                total += left[a, j] * right[b, j]
            out[a, b] = total
            out[b, a] = total


@helper
def at_point(matrix: Array, point: Triple, out: Array) -> None:
    """From a symmetric matrix that turns wrenches into twists, that for forces at `point`."""
    for a in range(3):
        moment = cross(point, unit(a))
        linear = (
            matrix[0, a] + dot(triple(matrix[0], 3), moment),
            matrix[1, a] + dot(triple(matrix[1], 3), moment),
            matrix[2, a] + dot(triple(matrix[2], 3), moment),
        )
        angular = (
            matrix[3, a] + dot(triple(matrix[3], 3), moment),
            matrix[4, a] + dot(triple(matrix[4], 3), moment),
            matrix[5, a] + dot(triple(matrix[5], 3), moment),
        )
        store(out[a], 0, add(linear, cross(angular, point)))


@helper
def find_twists(bodies: Bodies, v: Array, root_velocity: Array) -> None:
    """Fill `twists` and `drifts`. A floating root's velocity is in its own axes."""
    twists = bodies.twists
    for k in range(6 if bodies.root_rates.shape[0] else 0):
        twists[1, k] = 0.0
        for rate in range(6):
            twists[1, k] += bodies.axes[rate, k] * root_velocity[rate]
    for body in range(first_jointed(bodies), twists.shape[0]):
        parent = bodies.parents[body]
        axis = bodies.axes[rate_of(bodies, body)]
        speed = bodies.gains[body] * v[bodies.sources[body]]
        spin = triple(twists[parent], 3)
        # The parent's motion carries the axis along.
        linear = add(
            cross(spin, triple(axis, 0)), cross(triple(twists[parent], 0), triple(axis, 3))
        )
        for k, change in enumerate(linear + cross(spin, triple(axis, 3))):
            twists[body, k] = twists[parent, k] + speed * axis[k]
            bodies.drifts[body, k] = bodies.drifts[parent, k] + speed * change


@helper
def find_accelerations(bodies: Bodies, acceleration: Array) -> None:
    """Fill `accelerations`, after `find_twists`."""
    out = bodies.accelerations
    for k in range(6 if bodies.root_rates.shape[0] else 0):
        total = 0.0
        for j in range(acceleration.size):
            total += bodies.jacobians[1, k, j] * acceleration[j]
        out[1, k] = total
    for body in range(first_jointed(bodies), out.shape[0]):
        parent = bodies.parents[body]
        axis = bodies.axes[rate_of(bodies, body)]
        rate = bodies.gains[body] * acceleration[bodies.sources[body]]
        for k in range(6):
            own_drift = bodies.drifts[body, k] - bodies.drifts[parent, k]
            out[body, k] = out[parent, k] + rate * axis[k] + own_drift


@kernel
def update_bodies(bodies: Bodies, inverse: Array, v: Array, root_velocity: Array) -> None:
    """Fill all but `accelerations`, given the joints' acceleration per unit of torque."""
    jacobians = bodies.jacobians
    responses = bodies.responses
    size = v.size
    for k in range(6 if bodies.root_rates.shape[0] else 0):
        for j in range(size):
            responses[1, k, j] = 0.0
        for i in range(size):
            entry = 0.0
            for rate in range(6):
                entry += bodies.axes[rate, k] * bodies.root_rates[rate, i]
            jacobians[1, k, i] = entry
            for j in range(size if entry != 0.0 else 0):
                responses[1, k, j] += entry * inverse[i, j]
    for body in range(first_jointed(bodies), jacobians.shape[0]):
        parent = bodies.parents[body]
        source = bodies.sources[body]
        axis = bodies.axes[rate_of(bodies, body)]
        for k in range(6):
            entry = bodies.gains[body] * axis[k]
            for j in range(size):
                jacobians[body, k, j] = jacobians[parent, k, j]
            for j in range(size):
                responses[body, k, j] = responses[parent, k, j] + entry * inverse[source, j]
            jacobians[body, k, source] += entry
    find_twists(bodies, v, root_velocity)
