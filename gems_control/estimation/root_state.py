"""The kernels of `BaseEstimator`: the root's rotation, its position, and its velocity."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gems_control.dynamics.coupling import Coupling, expand_rates
from gems_control.dynamics.kinematics import Frames, frame_pose, twist
from gems_control.dynamics.robot import GRAVITY
from gems_control.estimation.foot_contacts import FIRM
from gems_control.estimation.imu import ImuState
from gems_control.estimation.observer import median_of_three
from gems_control.kernels.compiled import Record, Records, helper, kernel
from gems_control.kernels.small_matrices import (
    ZERO,
    Triple,
    add,
    combine,
    cross,
    logarithm,
    norm,
    rotate,
    scale,
    store,
    subtract,
    triple,
    turn,
    unit,
    unrotate,
)
from gems_control.sensing.smoothing import smooth, start_at
from gems_description.model import Array

# Faster changes of velocity come from the accelerometer, since feet roll and gears twist.
_LEGS_BANDWIDTH = 4.0  # 1/s
_RIGID_BANDWIDTH = 10.0  # 1/s, likewise, for rigid legs while landings jolt the accelerometer
_BIAS_BANDWIDTH = 1.2  # 1/s at which the accelerometer's bias is learned
_RIGID_BIAS_BANDWIDTH = 5.0
_LARGEST_BIAS = 1.0  # m/s^2; more is a fault
_LARGEST_INNOVATION = 0.25  # m/s between the accelerometer's velocity and the legs', likewise
_ATTITUDE_MEMORY = 0.5  # s over which a planted foot's orientation is averaged
_FLAT = 0.01  # rad by which a foot may have turned and still count as lying as it lay
_TIPPED = 0.03  # rad, likewise, which is more than its gears give


class State(NamedTuple):
    memory: Record
    feet: Records
    contacts: Records
    innovations: Records  # per axis, the last two
    smoothed: Records
    corners: Array  # of each sole, in its link
    soles: Array  # centre of each, in the world
    rotation: Array  # root to world, column by column
    by_imu: Array  # the same, as the IMU alone has it
    pose: Array  # room for one frame's
    v_full: Array
    q: Array
    v: Array


@helper
def _point_motion(
    frames: Frames, index: int, point: Triple, v_full: Array
) -> tuple[Triple, Triple]:
    """Velocity of a point on a frame, and the frame's angular velocity, relative to the root."""
    linear = angular = ZERO
    for rate in frames.chain[index]:
        if rate < 0:
            break
        unit_linear, unit_angular = twist(frames, index, rate)
        linear = add(linear, scale(v_full[rate], unit_linear))
        angular = add(angular, scale(v_full[rate], unit_angular))
    return add(linear, cross(angular, point)), angular


@helper
def _angle_between(first: Array, second: Array) -> float:
    return norm(
        logarithm(
            unrotate(first, triple(second, 0)),
            unrotate(first, triple(second, 3)),
            unrotate(first, triple(second, 6)),
        )
    )


@kernel
def orient(
    s: State, sensed: ImuState, frames: Frames, coupling: Coupling, v: Array, use_imu: float
) -> float:
    """Find the root's rotation and angular velocity, then the feet as seen from it in world axes.

    Frames are the feet, then the IMU. Returns the angle [rad] between that rotation and the IMU's.
    """
    memory = s.memory
    expand_rates(coupling, v, s.v_full)
    frame_pose(frames, s.feet.size, s.pose)
    if not memory.started:
        ahead = rotate(sensed.rotation, unrotate(s.pose, unit(0)))
        memory.heading = math.atan2(ahead[1], ahead[0])
    for axis in range(3):
        column = rotate(sensed.rotation, unrotate(s.pose, unit(axis)))
        store(s.by_imu, 3 * axis, turn((0.0, 0.0, -memory.heading), column))
    if use_imu:
        for axis in range(3):
            store(s.rotation, 3 * axis, triple(s.by_imu, 3 * axis))
        relative = _point_motion(frames, s.feet.size, ZERO, s.v_full)[1]
        angular = subtract(rotate(s.pose, triple(sensed.angular_velocity, 0)), relative)
    else:  # A planted foot lies as it lay.
        frame_pose(frames, memory.firmest_foot, s.pose)
        attitude = s.feet[memory.firmest_foot].attitude
        for axis in range(3):
            store(s.rotation, 3 * axis, rotate(attitude, unrotate(s.pose, unit(axis))))
        angular = scale(-1.0, _point_motion(frames, memory.firmest_foot, ZERO, s.v_full)[1])
    store(s.v, 3, angular)
    for f in range(s.feet.size):
        foot = s.feet[f]
        frame_pose(frames, f, s.pose)
        sole = add(rotate(s.pose, triple(foot.centre, 0)), triple(s.pose, 9))
        store(foot.offset, 0, rotate(s.rotation, sole))
        for axis in range(3):
            store(foot.rotation, 3 * axis, rotate(s.rotation, triple(s.pose, 3 * axis)))
        lowest = math.inf
        for corner in range(s.corners.shape[1]):
            lever = subtract(triple(s.corners[f, corner], 0), triple(foot.centre, 0))
            lowest = min(lowest, rotate(foot.rotation, lever)[2])
        if memory.stepping and s.contacts[f].trust > 0.0:  # The lowest corner stays on the ground.
            foot.anchor[2] += foot.lowest_corner - lowest
        foot.lowest_corner = lowest
        pivot = sole
        if memory.stepping:  # A pitched foot turns about its toes or its heel.
            toward_toes = min(max(-foot.rotation[2] / _FLAT, -1.0), 1.0)
            half_length = s.corners[f, -1, 0] - foot.centre[0]
            pivot = add(sole, scale(toward_toes * half_length, triple(s.pose, 0)))
        moving = add(_point_motion(frames, f, pivot, s.v_full)[0], cross(angular, pivot))
        store(foot.velocity, 0, rotate(s.rotation, moving))
    return _angle_between(s.rotation, s.by_imu)


@kernel
def locate(s: State, q: Array) -> None:
    """Find the root's position from the trusted feet's anchors, then each foot's from the root."""
    position = ZERO
    total = 0.0
    for f in range(s.feet.size):
        foot = s.feet[f]
        trust = s.contacts[f].trust
        from_foot = subtract(triple(foot.anchor, 0), triple(foot.offset, 0))
        position = add(position, scale(trust, from_foot))
        total += trust
    position = scale(1.0 / total, position)
    for f in range(s.feet.size):
        foot = s.feet[f]
        store(s.soles[f], 0, add(position, triple(foot.offset, 0)))
        s.contacts[f].height = s.soles[f, 2] + foot.lowest_corner
        if s.contacts[f].trust == 0.0:
            store(foot.anchor, 0, triple(s.soles[f], 0))
    turned = logarithm(triple(s.rotation, 0), triple(s.rotation, 3), triple(s.rotation, 6))
    angle = norm(turned)
    store(s.q, 0, position)
    store(s.q, 3, scale(math.sin(0.5 * angle) / max(angle, 1e-300), turned))
    s.q[6] = math.cos(0.5 * angle)
    for j in range(q.size):
        s.q[7 + j] = q[j]


@helper
def _remember_attitudes(s: State, dt: float) -> bool:
    """Average each planted foot's orientation, and say whether the firmest one lies as it lay."""
    firmest = 0
    for f in range(s.feet.size):
        foot = s.feet[f]
        share = dt / _ATTITUDE_MEMORY if s.contacts[f].trust > 0.0 and s.memory.started else 1.0
        for i in range(9):
            foot.attitude[i] += share * (foot.rotation[i] - foot.attitude[i])
        if s.contacts[f].trust > s.contacts[firmest].trust:
            firmest = f
    s.memory.firmest_foot = firmest
    return _angle_between(s.feet[firmest].attitude, s.feet[firmest].rotation) < _FLAT


@helper
def _pass_on_attitude(s: State) -> None:
    """Without the IMU, a foot that takes the load is taken to lie on the other's floor."""
    old = s.feet[s.memory.firmest_foot]
    for f in range(s.feet.size):
        if s.contacts[f].trust > s.contacts[s.memory.firmest_foot].trust:
            new = s.feet[f]
            heading = math.atan2(new.rotation[1], new.rotation[0])
            turned = (0.0, 0.0, heading - math.atan2(old.attitude[1], old.attitude[0]))
            for axis in range(0, 9, 3):
                store(new.attitude, axis, turn(turned, triple(old.attitude, axis)))
            s.memory.firmest_foot = f


@helper
def _innovation(s: State, sample: Triple, dt: float) -> Triple:
    """Without a single bad rate, which would look like a blow, and without the gears' ringing."""
    for axis in range(3):
        median = median_of_three(s.innovations, axis, sample[axis])
        if s.memory.stepping and s.memory.rigid:
            start_at(s.smoothed[axis], median)
        smooth(s.smoothed[axis], median, 0.0, s.memory.band, dt)
    return s.smoothed[0].value, s.smoothed[1].value, s.smoothed[2].value


@kernel
def fuse_velocity(
    s: State, sensed: ImuState, frames: Frames, v: Array, use_imu: float, firm: float, dt: float
) -> bool:
    """Blend the legs' velocity with the accelerometer's. Returns whether the two are at odds."""
    memory = s.memory
    frame_pose(frames, s.feet.size, s.pose)
    at_imu = triple(s.pose, 9)
    angular = triple(s.v, 3)
    relative = add(_point_motion(frames, s.feet.size, at_imu, s.v_full)[0], cross(angular, at_imu))
    by_legs = ZERO
    total = 0.0
    for f in range(s.feet.size):
        by_legs = subtract(by_legs, scale(s.contacts[f].trust, triple(s.feet[f].velocity, 0)))
        total += s.contacts[f].trust
    by_legs = add(scale(1.0 / total, by_legs), rotate(s.rotation, relative))
    velocity = by_legs
    at_odds = False
    flat = _remember_attitudes(s, dt) if use_imu else False
    if memory.stepping and not use_imu:
        _pass_on_attitude(s)
    if use_imu and memory.started:
        force = rotate(s.rotation, rotate(s.pose, triple(sensed.specific_force, 0)))
        bias = triple(memory.bias, 0)
        acceleration = subtract(force, add(bias, (0.0, 0.0, GRAVITY)))
        velocity = add(triple(memory.velocity, 0), scale(dt, acceleration))
        innovation = _innovation(s, subtract(by_legs, velocity), dt)
        quick = memory.stepping and memory.rigid
        share = (_RIGID_BANDWIDTH if quick else _LEGS_BANDWIDTH) * dt / memory.coarseness
        learning = _RIGID_BIAS_BANDWIDTH if quick else _BIAS_BANDWIDTH
        velocity = by_legs if memory.legs_alone else add(velocity, scale(share, innovation))
        if not memory.legs_alone:
            correction = unrotate(s.rotation, innovation)
            store(memory.corrected, 0, combine(1.0, triple(memory.corrected, 0), share, correction))
        # A foot that tips or slides says nothing about the accelerometer.
        if flat and firm and not memory.legs_alone:
            store(memory.bias, 0, combine(1.0, bias, -share * learning, innovation))
            sudden = norm(innovation) > _LARGEST_INNOVATION * memory.coarseness
            at_odds = norm(bias) > _LARGEST_BIAS * memory.coarseness
            at_odds |= sudden and not memory.stepping
        elif (
            memory.legs_alone and not memory.stepping
        ):  # It is not trusted again while it is wrong.
            at_odds = norm(innovation) > _LARGEST_BIAS * memory.coarseness * dt
    if at_odds or not use_imu:
        store(memory.bias, 0, ZERO)
    memory.started = True
    store(memory.velocity, 0, velocity)
    store(s.v, 0, subtract(unrotate(s.rotation, velocity), relative))
    for j in range(v.size):
        s.v[6 + j] = v[j]
    return at_odds


@kernel
def find_still_feet(
    s: State, on_ground: NDArray[np.bool_], still: NDArray[np.bool_], weight: float, firm: float
) -> None:
    """In a step feet roll and slide, so the filter would only delay a rigid leg's state."""
    for f in range(still.size):
        contact = s.contacts[f]
        if s.memory.stepping:
            still[f] = contact.planted and not s.memory.rigid
        elif firm and not s.memory.rigid:
            still[f] = on_ground[f]
        else:  # A foot that bears little, or has tipped, may be moving too.
            still[f] = contact.planted and contact.load > FIRM * weight
            for i in range(9):
                still[f] &= abs(s.feet[f].rotation[i] - s.feet[f].attitude[i]) < _TIPPED
