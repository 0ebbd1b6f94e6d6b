"""A standing robot's IMU and foot sensors, with their flaws."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from gems_control.dynamics.kinematics import joint_poses
from gems_control.dynamics.robot import GRAVITY, Robot
from gems_control.estimation.base_estimate import Readings
from gems_control.kernels.compiled import bind, helper, kernel
from gems_control.kernels.small_matrices import (
    add,
    cross,
    logarithm,
    norm,
    rotate,
    scale,
    store,
    subtract,
    triple,
    turn,
    unrotate,
)
from gems_control.simulation.flaws import stream
from gems_control.simulation.plant import Plant
from gems_control.simulation.scene import Scene
from gems_description.feet import feet_of, imu_of
from gems_description.model import Array, Model

# Standard deviations at `imu_noise` 1, for a tactical-grade MEMS unit; all assumed.
_NOISE = np.repeat([5e-4, 2e-3, 0.03], 3)  # rad, rad/s, m/s^2
_BIAS = np.repeat([2e-3, 1e-3, 0.02], 3)
_LOAD_NOISE = 3.0  # N
_TOUCHING = 0.002  # m


class _Imu(NamedTuple):
    carrier: Array  # the pose of its joint
    twist: Array  # of that joint, in its own axes
    placement: Array  # its pose in that joint
    axes: Array  # room for its own, in the world
    velocity: Array  # in the world, at the last reading
    bias: Array
    noise: Array


@helper
def _store_quaternion(out: Array, axes: Array) -> None:
    turned = logarithm(triple(axes, 0), triple(axes, 3), triple(axes, 6))
    angle = norm(turned)
    store(out, 0, scale(math.sin(angle / 2) / angle if angle else 0.5, turned))
    out[3] = math.cos(angle / 2)


@kernel
def _read_imu(imu: _Imu, draws: Array, out: Array, rate: float) -> None:
    """The `rate` [1/s] of readings is 0 for the first."""
    spin = triple(imu.twist, 3)
    velocity = rotate(imu.carrier, add(triple(imu.twist, 0), cross(spin, triple(imu.placement, 9))))
    force = add(scale(rate, subtract(velocity, triple(imu.velocity, 0))), (0.0, 0.0, GRAVITY))
    store(imu.velocity, 0, velocity)
    for axis in range(0, 9, 3):
        store(imu.axes, axis, rotate(imu.carrier, triple(imu.placement, axis)))
    store(out, 4, unrotate(imu.placement, spin))
    store(out, 7, unrotate(imu.axes, force))
    for k in range(9):
        draws[k] = imu.bias[k] + imu.noise[k] * draws[k]
    for k in range(3, 9):
        out[k + 1] += draws[k]
    error = rotate(imu.axes, triple(draws, 0))
    for axis in range(0, 9, 3):
        store(imu.axes, axis, turn(error, triple(imu.axes, axis)))
    _store_quaternion(out, imu.axes)


class BodySensors:
    """They lag the joints' sensors by `imu_delay`."""

    def __init__(self, model: Model, scene: Scene, random: np.random.Generator) -> None:
        self._robot = robot = Robot(model, floating=True)
        self._scene = scene
        self._random = random
        self._period = model.plant.period
        self._data = data = robot.tree.createData()
        self._feet = feet_of(model)
        self._frame = robot.frame_id(imu_of(model).link)
        self._rates = np.array([robot.row_of(joint.name) for joint in model.moving])
        self._positions = self._rates + 1
        self._q = np.zeros(robot.tree.nq)
        self._v = np.zeros(robot.tree.nv)
        bias = scene.imu_noise * _BIAS * random.standard_normal(9)
        signs = stream(scene, "feet").choice([-1.0, 1.0], (2, len(self._feet)))
        self._load_bias = (scene.foot_bias * signs[0]).tolist()
        self._load_gain = (1 + scene.foot_gain_error * signs[1]).tolist()
        frame = robot.tree.frames[self._frame]
        self._placement = frame.placement.homogeneous[:3].T.flatten()
        joint = frame.parentJoint
        carrier = (joint_poses(data)[joint], data.v[joint].vector, self._placement)
        imu = _Imu(*carrier, np.zeros(9), np.zeros(3), bias, scene.imu_noise * _NOISE)
        self._draws = np.zeros(9 + len(self._feet))
        self._imu = np.zeros(10)
        self._read_imu = bind(_read_imu, imu, self._draws, self._imu, floats=1)
        self._queue: deque[tuple[Array, list[float]]] = deque(
            maxlen=round(scene.imu_delay / self._period) + 1
        )
        self.readings = Readings.unknown(len(self._feet))

    def read(self, plant: Plant) -> None:
        """Fill `readings`. Call once after each step."""
        self._q[:7], self._v[:6] = plant.base()
        self._q[self._positions] = plant.q
        self._v[self._rates] = plant.v
        pin.forwardKinematics(self._robot.tree, self._data, self._q, self._v)
        if self._scene.imu_tilt and not self._queue:
            self._tilt()
        if self._scene.imu_noise:
            self._random.standard_normal(out=self._draws)
        self._read_imu(1 / self._period if self._queue else 0.0)
        true = self._switches() if (loads := plant.foot_loads()) is None else loads
        noise = self._scene.imu_noise * _LOAD_NOISE
        feet = zip(true.tolist(), self._load_gain, self._load_bias, self._draws[9:], strict=True)
        read = [gain * load + bias + noise * draw for load, gain, bias, draw in feet]
        self._queue.append((self._imu.copy(), read))
        self.readings.imu[:], self.readings.loads[:] = self._queue[0]

    def _tilt(self) -> None:
        """Turn the IMU in its link, about a line that is level now."""
        heading = stream(self._scene, "imu").uniform(0, math.tau)
        rotation = pin.updateFramePlacement(self._robot.tree, self._data, self._frame).rotation
        axis = np.array([math.cos(heading), math.sin(heading), 0.0]) @ rotation
        axes = self._placement[:9].reshape(3, 3)
        axes[:] = pin.exp3(self._scene.imu_tilt * axis).T @ axes

    def _switches(self) -> Array:
        """For an engine that gives no contact force: an even share of the weight while a sole touches."""
        poses = (
            pin.updateFramePlacement(self._robot.tree, self._data, self._robot.frame_id(f.link))
            for f in self._feet
        )
        lowest = [
            (foot.corners() @ pose.rotation[2]).min() + pose.translation[2]
            for foot, pose in zip(self._feet, poses, strict=True)
        ]
        touching = np.less(lowest, _TOUCHING)
        return touching * GRAVITY * self._robot.mass / max(touching.sum(), 1)
