"""Where a standing robot's root is, from its IMU, its joints and the load on each foot."""

import math
from typing import NamedTuple

import numpy as np

from gems_control.dynamics.coupling import Coupling, expand_rates
from gems_control.dynamics.kinematics import Frames, Kinematics, frame_pose, twist
from gems_control.dynamics.robot import GRAVITY, Robot
from gems_control.kernels.compiled import bind, kernel
from gems_control.kernels.small_matrices import (
    Triple,
    combine,
    cross,
    dot,
    logarithm,
    rotate,
    triple,
    turn,
    unrotate,
)
from gems_description.errors import InputError
from gems_description.feet import feet_of, imu_of
from gems_description.model import Array

LOADED = 0.03
"""Share of the robot's weight from which a foot is taken to be planted."""
_TRUST = 40.0  # 1/s. Faster changes of velocity come from the accelerometer, slower from the legs.


class Readings(NamedTuple):
    """What the sensors last said."""

    imu: Array  # x-y-z-w orientation, angular velocity, specific force; the last two in its axes
    loads: Array  # N on each sole

    @classmethod
    def unknown(cls, feet: int) -> "Readings":
        return cls(np.full(10, np.nan), np.full(feet, np.nan))


class _State(NamedTuple):
    soles: Array  # centre of each, in its link
    anchors: Array  # where each was planted, in the world
    positions: Array  # where each is, in the world
    memory: Array  # the heading to take off, the IMU's velocity, and whether it has started
    pose: Array
    rotation: Array  # of the root, column by column
    v_full: Array
    q: Array
    v: Array


@kernel
def _point_motion(
    frames: Frames, index: int, point: Triple, v_full: Array
) -> tuple[Triple, Triple]:
    linear = angular = (0.0, 0.0, 0.0)
    for rate in frames.chain[index]:
        if rate < 0:
            break
        unit_linear, unit_angular = twist(frames, index, rate)
        linear, angular = (
            combine(1.0, linear, v_full[rate], unit_linear),
            combine(1.0, angular, v_full[rate], unit_angular),
        )
    return combine(1.0, linear, 1.0, cross(angular, point)), angular


@kernel
def _estimate(
    s: _State,
    r: Readings,
    frames: Frames,
    coupling: Coupling,
    q: Array,
    v: Array,
    planted: float,
    dt: float,
) -> None:
    """Frames are the feet, then the IMU, all seen from the root."""
    feet, first = s.soles.shape[0], s.memory[4] == 0.0
    expand_rates(coupling, v, s.v_full)
    frame_pose(frames, feet, s.pose)
    size = math.sqrt(dot(triple(r.imu, 0), triple(r.imu, 0)))
    sensed = combine(
        2.0 * math.atan2(size, r.imu[3]) / max(size, 1e-300),
        triple(r.imu, 0),
        0.0,
        triple(r.imu, 0),
    )
    if first:
        ahead = turn(sensed, unrotate(s.pose, (1.0, 0.0, 0.0)))
        s.memory[0] = math.atan2(ahead[1], ahead[0])
    for i in range(3):
        column = turn(
            (0.0, 0.0, -s.memory[0]),
            turn(sensed, unrotate(s.pose, (1.0 * (i == 0), 1.0 * (i == 1), 1.0 * (i == 2)))),
        )
        s.rotation[3 * i], s.rotation[3 * i + 1], s.rotation[3 * i + 2] = column
    at_imu = triple(s.pose, 9)
    imu_linear, imu_angular = _point_motion(frames, feet, at_imu, s.v_full)
    angular = combine(1.0, rotate(s.pose, triple(r.imu, 4)), -1.0, imu_angular)
    imu_relative = combine(1.0, imu_linear, 1.0, cross(angular, at_imu))
    acceleration = combine(
        1.0, rotate(s.rotation, rotate(s.pose, triple(r.imu, 7))), -GRAVITY, (0.0, 0.0, 1.0)
    )

    position = by_legs = (0.0, 0.0, 0.0)
    total = 0.0
    for f in range(feet):
        frame_pose(frames, f, s.pose)
        sole = combine(1.0, rotate(s.pose, triple(s.soles[f], 0)), 1.0, triple(s.pose, 9))
        s.positions[f, 0], s.positions[f, 1], s.positions[f, 2] = rotate(s.rotation, sole)
        trust = 1.0 if first else max(r.loads[f] - planted, 0.0)
        moving = combine(
            1.0, _point_motion(frames, f, sole, s.v_full)[0], 1.0, cross(angular, sole)
        )
        by_legs = combine(
            1.0, by_legs, trust, rotate(s.rotation, combine(1.0, imu_relative, -1.0, moving))
        )
        position = combine(
            1.0,
            position,
            trust,
            combine(1.0, triple(s.anchors[f], 0), -1.0, triple(s.positions[f], 0)),
        )
        total += trust
    velocity = combine(1.0, triple(s.memory, 1), dt, acceleration)
    # With no foot planted there is nothing to correct by, so the velocity is only let fade.
    share = 1.0 if first else min((_TRUST if total > 0.0 else 2.0) * dt, 1.0)
    velocity = combine(1.0 - share, velocity, share / max(total, 1e-300), by_legs)
    s.memory[1], s.memory[2], s.memory[3], s.memory[4] = velocity[0], velocity[1], velocity[2], 1.0
    linear = combine(1.0, unrotate(s.rotation, velocity), -1.0, imu_relative)
    for i in range(3):
        s.q[i] = position[i] / total if total > 0.0 else s.q[i] + dt * rotate(s.rotation, linear)[i]
        s.v[i], s.v[3 + i] = linear[i], angular[i]
        for f in range(feet):
            s.positions[f, i] += s.q[i]
            if first or r.loads[f] <= planted:
                s.anchors[f, i] = s.positions[f, i]
    turned = logarithm(triple(s.rotation, 0), triple(s.rotation, 3), triple(s.rotation, 6))
    angle = math.sqrt(dot(turned, turned))
    s.q[3], s.q[4], s.q[5] = combine(
        math.sin(0.5 * angle) / max(angle, 1e-300), turned, 0.0, turned
    )
    s.q[6] = math.cos(0.5 * angle)
    for j in range(v.size):
        s.q[7 + j], s.v[6 + j] = q[j], v[j]


class BaseEstimator:
    """Orientation comes from the IMU, and position from the planted feet, which must not slip.

    The world starts between the soles, with x along the root's heading and z against gravity.
    """

    def __init__(self, robot: Robot, readings: Readings | None = None) -> None:
        feet, fixed = feet_of(robot.model), Robot(robot.model)
        self.readings = readings or Readings.unknown(len(feet))
        self._kinematics = kinematics = Kinematics(fixed)
        links = [*(foot.link for foot in feet), imu_of(robot.model).link]
        size = len(robot.joint_names)
        self._state = state = _State(
            np.array([foot.centre for foot in feet]),
            np.zeros((len(feet), 3)),
            np.zeros((len(feet), 3)),
            np.zeros(5),
            np.zeros(12),
            np.zeros(9),
            np.zeros(fixed.tree.nv),
            np.array([0, 0, 0, 0, 0, 0, 1.0, *fixed.ready_pose]),
            np.zeros(6 + size),
        )
        self.q, self.v, self.soles = state.q, state.v, state.positions
        """The floating robot's state, and each sole's centre in the world."""
        frames = kinematics.frames(links, [True] * len(links))
        self.planted_load = LOADED * GRAVITY * robot.mass
        self._estimate = bind(
            _estimate,
            state,
            self.readings,
            frames,
            kinematics.coupling,
            kinematics.q,
            kinematics.v,
            self.planted_load,
            floats=1,
        )

    def fault(self) -> str | None:
        """Why the readings cannot be used, if so."""
        imu = self.readings.imu.tolist()
        if not (abs(math.hypot(*imu[:4]) - 1) < 0.05 and math.hypot(*imu[4:]) < 1e4):
            return "the IMU has given no usable reading"
        return (
            None
            if math.hypot(*self.readings.loads.tolist()) < 1e6
            else "a foot sensor has given no usable reading"
        )

    def update(self, q: Array, v: Array, dt: float) -> None:
        """Take the joints' state, with the present `readings`."""
        kinematics = self._kinematics
        kinematics.q[:], kinematics.v[:] = q, v
        if fault := self.fault() or (
            None if kinematics.expand() else "a joint's state is not finite"
        ):
            raise InputError(fault)
        kinematics.update()
        self._estimate(dt)
