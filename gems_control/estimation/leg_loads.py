"""Each foot's load, from the torque in its leg that the leg's own motion does not explain."""

import math

import numpy as np

from gems_control.dynamics.robot import GRAVITY, Robot
from gems_control.sensing.joints import JointSensors
from gems_description.errors import InputError
from gems_description.feet import feet_of, imu_of, joints_above
from gems_description.model import Array, Model

_GAIN = 200.0  # 1/s, of each of two filters; the accelerations are differences of velocities
_REGULAR = 1e-4  # m^2. A straight leg feels no load, and must not make noise an endless one.


class LegLoads:
    """The root moves as the IMU says, so no estimate of its place is needed.

    Attributes:
        loads: Along each sole's normal [N].
    """

    def __init__(self, model: Model) -> None:
        self._robot = Robot(model, floating=True)
        self._feet = feet_of(model)
        self._legs = [np.flatnonzero(joints_above(model, [foot.link])) for foot in self._feet]
        if model.plant.effort == "none" or min(map(len, self._legs)) < 6:
            raise InputError(
                "feet: an estimated load needs an effort state, and six joints in a leg"
            )
        self._at_the_motor = model.plant.effort != "link"
        self._imu = imu_of(model).link
        self._q = np.array([0, 0, 0, 0, 0, 0, 1.0, *np.zeros(len(model.actuated))])
        self._v = np.zeros(self._robot.nv)
        self._stages = np.full((2, len(self._feet)), math.nan)
        self.loads = self._stages[1]

    def update(self, states: JointSensors, imu: Array, dt: float) -> None:
        """Take the joints' state and the IMU's numbers, `dt` seconds after the last."""
        if states.stamp is None or not np.isfinite([*imu[4:], *states.q, *states.effort]).all():
            self._stages[:] = math.nan
            return
        robot, q = self._robot, self._q
        starting = math.isnan(self.loads[0])
        q[7:] = states.q
        to_root = robot.frame_pose(q, self._imu)[:3, :3]
        v = np.concatenate([np.zeros(3), to_root @ imu[4:7], states.v])
        a = np.zeros_like(v) if starting or not dt else (v - self._v) / dt
        a[:3] = to_root @ imu[7:] - (0.0, 0.0, GRAVITY)  # The model's root stands upright.
        self._v = v
        outside = robot.inverse_dynamics(q, v, a, friction=self._at_the_motor)[6:] - states.effort
        loads = []
        for foot, leg in zip(self._feet, self._legs, strict=True):
            jacobian = robot.frame_jacobian(q, foot.link, foot.centre)[:, 6 + leg]
            normal = jacobian @ jacobian.T + _REGULAR * np.eye(6)
            wrench = np.linalg.solve(normal, jacobian @ outside[leg])
            loads.append(wrench[:3] @ robot.frame_pose(q, foot.link)[:3, 2])
        if starting:
            self._stages[:] = loads
        share = -math.expm1(-_GAIN * dt)
        self._stages[0] += share * (loads - self._stages[0])
        self._stages[1] += share * (self._stages[0] - self._stages[1])
