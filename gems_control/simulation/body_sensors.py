"""A standing robot's IMU and foot sensors, with their flaws."""

import math
from collections import deque

import numpy as np
import pinocchio as pin

from gems_control.dynamics.robot import GRAVITY, Robot
from gems_control.dynamics.rotations import quaternion_of
from gems_control.estimation.base_estimate import Readings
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


class BodySensors:
    """They lag the joints' sensors by `imu_delay`."""

    def __init__(self, model: Model, scene: Scene, random: np.random.Generator) -> None:
        self._robot = Robot(model, floating=True)
        self._scene = scene
        self._random = random
        self._period = model.plant.period
        self._data = self._robot.tree.createData()
        self._feet = feet_of(model)
        self._imu = self._robot.frame_id(imu_of(model).link)
        self._rows = np.array([self._robot.row_of(joint.name) for joint in model.moving])
        self._bias = _BIAS * random.standard_normal(9)
        signs = stream(scene, "feet").choice([-1.0, 1.0], (2, len(self._feet)))
        self._load_bias = scene.foot_bias * signs[0]
        self._load_gain = 1 + scene.foot_gain_error * signs[1]
        self._mounting: Array | None = None
        self._velocity: Array | None = None
        self._queue: deque[tuple[Array, Array]] = deque(
            maxlen=round(scene.imu_delay / self._period) + 1
        )
        self.readings = Readings.unknown(len(self._feet))

    def read(self, plant: Plant) -> None:
        """Fill `readings`. Call once after each step."""
        tree = self._robot.tree
        data = self._data
        q = np.zeros(tree.nq)
        v = np.zeros(tree.nv)
        q[:7], v[:6] = plant.base()
        q[self._rows + 1] = plant.q
        v[self._rows] = plant.v
        pin.forwardKinematics(tree, data, q, v)
        rotation = pin.updateFramePlacement(tree, data, self._imu).rotation
        motion = pin.getFrameVelocity(tree, data, self._imu, pin.LOCAL)
        velocity = rotation @ motion.linear
        acceleration = (
            velocity - (velocity if self._velocity is None else self._velocity)
        ) / self._period
        acceleration[2] += GRAVITY
        self._velocity = velocity
        loads = plant.foot_loads()
        loads = self._switches() if loads is None else loads
        turning = motion.angular
        force = acceleration @ rotation
        if self._scene.foot_bias or self._scene.foot_gain_error:
            loads = self._load_gain * loads + self._load_bias
        if self._scene.imu_tilt:
            if self._mounting is None:
                self._mounting = self._tilted(rotation)
            rotation = rotation @ self._mounting
            turning = turning @ self._mounting
            force = force @ self._mounting
        if flaws := self._scene.imu_noise:
            error = flaws * (self._bias + _NOISE * self._random.standard_normal(9))
            rotation = rotation @ pin.exp3(error[:3])
            turning = turning + error[3:6]
            force = force + error[6:]
            loads = loads + flaws * _LOAD_NOISE * self._random.standard_normal(len(loads))
        self._queue.append((np.concatenate([quaternion_of(rotation), turning, force]), loads))
        self.readings.imu[:], self.readings.loads[:] = self._queue[0]

    def _tilted(self, rotation: Array) -> Array:
        """The IMU's axes in its link's, tilted about a line that is level at this `rotation`."""
        heading = stream(self._scene, "imu").uniform(0, math.tau)
        axis = np.array([math.cos(heading), math.sin(heading), 0.0]) @ rotation
        return np.array(pin.exp3(self._scene.imu_tilt * axis))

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
