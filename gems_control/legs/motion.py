"""Where a biped's body and soles are and how they move, in the world: what a gait goes by.

The capture point counts the angular momentum L about the centre of mass c, at height h:

    xi = c + (dc/dt + (Ly, -Lx) / (m h)) / omega,    omega = sqrt(g / h)
"""

import math
from typing import NamedTuple

import numpy as np

from gems_control.dynamics.coupling import Coupling
from gems_control.dynamics.kinematics import Frames, frame_pose, twist
from gems_control.dynamics.robot import GRAVITY, Robot
from gems_control.dynamics.snapshot import Snapshot, Terms
from gems_control.kernels.compiled import Record, Records, bind, helper, kernel, record, records
from gems_control.kernels.small_matrices import (
    ZERO,
    add,
    combine,
    cross,
    rotate,
    scale,
    store,
    subtract,
    triple,
)
from gems_control.legs.build import Build
from gems_description.model import Array


class _Tables(NamedTuple):
    body: Record
    feet: Records
    jacobians: Array
    v_full: Array
    centre: Array
    carried: Array
    momentum: Array


@helper
def _measure_foot(t: _Tables, index: int, frames: Frames, coupling: Coupling) -> None:
    foot = t.feet[index]
    jacobian = t.jacobians[index]
    frame_pose(frames, index, foot.pose)
    sole = add(rotate(foot.pose, triple(foot.centre, 0)), triple(foot.pose, 9))
    for axis in range(6):
        for column in range(jacobian.shape[1]):
            jacobian[axis, column] = 0.0
    linear = angular = linear_drift = angular_drift = ZERO
    for rate in frames.chain[index]:
        if rate < 0:
            break
        unit_linear, unit_angular = twist(frames, index, rate)
        at_sole = add(unit_linear, cross(unit_angular, sole))
        for k in range(coupling.source.shape[1]):
            for axis, value in enumerate(at_sole + unit_angular):
                jacobian[axis, coupling.source[rate, k]] += coupling.gain[rate, k] * value
        added_linear = scale(t.v_full[rate], at_sole)
        added_angular = scale(t.v_full[rate], unit_angular)
        if rate >= 6:  # A joint's axis is carried along by the links above it.
            carried = add(cross(angular, added_linear), cross(linear, added_angular))
            linear_drift = add(linear_drift, carried)
            angular_drift = add(angular_drift, cross(angular, added_angular))
        linear = add(linear, added_linear)
        angular = add(angular, added_angular)
    store(foot.position, 0, sole)
    store(foot.velocity, 0, linear)
    store(foot.velocity, 3, angular)
    store(foot.drift, 0, add(linear_drift, cross(angular, linear)))
    store(foot.drift, 3, angular_drift)
    foot.heading = math.atan2(-foot.pose[3], foot.pose[4])
    foot.pitch = -math.asin(min(max(foot.pose[2], -1.0), 1.0))


@kernel
def _measure(t: _Tables, terms: Terms, frames: Frames, coupling: Coupling, mass: float) -> None:
    body = t.body
    for i in range(12):
        body.pose[i] = frames.joint_poses[1, i]
    root = triple(body.pose, 9)
    store(body.velocity, 0, rotate(body.pose, triple(terms.v, 0)))
    store(body.velocity, 3, rotate(body.pose, triple(terms.v, 3)))
    ground = math.inf
    for index in range(t.feet.size):
        _measure_foot(t, index, frames, coupling)
        foot = t.feet[index]
        store(foot.hip, 0, add(root, rotate(body.pose, triple(foot.hip_in_root, 0))))
        foot.ankle_room = foot.ankle_sign * terms.q[7 + foot.ankle] - foot.ankle_limit
        foot.ankle_rate = foot.ankle_sign * terms.v[6 + foot.ankle]
        ground = min(ground, foot.position[2])
    for axis in range(6):
        t.momentum[axis] = 0.0
        for j in range(terms.v.size):
            t.momentum[axis] += terms.inertia[axis, j] * terms.v[j]
    centre = triple(t.centre, 0)
    linear = rotate(body.pose, triple(t.momentum, 0))
    angular = add(rotate(body.pose, triple(t.momentum, 3)), cross(subtract(root, centre), linear))
    # What is carried moves the point over which the robot balances.
    force = rotate(body.pose, triple(t.carried, 0))
    moment = add(rotate(body.pose, triple(t.carried, 3)), cross(subtract(root, centre), force))
    weight = max(mass * GRAVITY + force[2], 0.5 * mass * GRAVITY)
    centre = add(centre, (-moment[1] / weight, moment[0] / weight, 0.0))
    height = max(centre[2] - ground, 0.2 * t.feet[0].length)
    body.frequency = math.sqrt(GRAVITY / height)
    velocity = combine(1.0 / mass, linear, 1.0 / (mass * height), (angular[1], -angular[0], 0.0))
    store(body.centre, 0, centre)
    store(body.centre_velocity, 0, scale(1.0 / mass, linear))
    store(body.capture_point, 0, combine(1.0, centre, 1.0 / body.frequency, velocity))


class Motion:
    """Lengths are in metres and angles in radians. Twists are linear, then angular.

    Attributes:
        terms: Of the floating robot.
        body: The root's `pose` and `velocity`, the `centre` of mass, the `capture_point`, and the
            pendulum's `frequency` [1/s].
        feet: For each, its build and its sole's state.
        jacobians: For each sole, its twist per unit of the robot's rates.
        carried: Fill it with the wrench on the root that bears what the model does not know of.
    """

    def __init__(self, robot: Robot, build: Build) -> None:
        self._snapshot = snapshot = Snapshot(robot, [], invert=False)
        self.kinematics = kinematics = snapshot.kinematics
        self.terms = snapshot.terms
        self.body = record(
            pose=(float, 12),
            velocity=(float, 6),
            centre=(float, 3),
            centre_velocity=(float, 3),
            capture_point=(float, 3),
            frequency=float,
        )
        self.feet = feet = records(
            len(build.legs),
            centre=(float, 3),  # of the sole, in its link
            half_length=float,
            half_width=float,
            side=float,
            hip_in_root=(float, 3),
            length=float,
            ankle=int,
            ankle_sign=float,
            ankle_limit=float,
            pose=(float, 12),  # of the link
            position=(float, 3),  # of the sole's centre
            velocity=(float, 6),
            drift=(float, 6),  # its acceleration while the robot's rates stay as they are
            heading=float,
            pitch=float,  # positive with the toes down
            hip=(float, 3),
            ankle_room=float,  # by which the toes could rise further
            ankle_rate=float,
            rear=float,  # from its centre, the ends of the part of the sole that is known to bear
            front=float,
        )
        for foot, leg in zip(feet, build.legs, strict=True):
            foot["centre"] = leg.foot.centre
            foot["half_length"] = leg.foot.half_sizes[0]
            foot["rear"], foot["front"] = -math.inf, math.inf
            foot["half_width"] = leg.foot.half_sizes[1]
            foot["hip_in_root"] = leg.hip
            for name in ("side", "length", "ankle", "ankle_sign", "ankle_limit"):
                foot[name] = getattr(leg, name)
        self.jacobians = np.zeros((len(feet), 6, robot.nv))
        self.carried = np.zeros(6)
        tables = _Tables(
            body=self.body,
            feet=feet,
            jacobians=self.jacobians,
            v_full=snapshot.v_full,
            centre=kinematics.data.com[0],
            carried=self.carried,
            momentum=np.zeros(6),
        )
        frames = kinematics.frames([leg.foot.link for leg in build.legs], [True] * len(feet))
        self.load = snapshot.update
        """``load(q, v)`` computes the `terms` for a state of the floating robot."""
        self.measure = bind(_measure, tables, self.terms, frames, kinematics.coupling, robot.mass)
        """Computes all else, for the loaded state."""
