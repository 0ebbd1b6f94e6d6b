"""The wiring probe: each joint in turn gets a growing torque, and must move the way that it points."""

import math

import numpy as np

from gems_control.hold.joints import Hold
from gems_control.safety.limits import Limits
from gems_description.model import Array

_TRAVEL = 0.01  # rad or m that a joint is moved; far more than backlash, or a gear's twist
_RAMP_TIME = 1.0  # s in which the torque grows to the hold's strength
_REST = 0.15  # s before each joint's turn


class SignProbe:
    """A controller for a robot with a fixed root. Send its torques through the gate until it is `done`.

    It ends at the first reversed joint, which nothing can then hold but the drives themselves.
    The gate may stop that joint first, and name it.

    Attributes:
        signs: By name, for each joint that has had its turn: 1 if it followed its torque, -1 if it
            moved against it, and 0 if it did not move.
    """

    def __init__(self, limits: Limits) -> None:
        robot = limits.loaded_robot()
        share = limits.per_joint("hold.strength")
        self.signs: dict[str, int] = {}
        self._joints = robot.model.actuated
        self._strength = share * limits.peak_torque
        self._hold = Hold(robot, share)
        lag = limits["timing.plant_delay"] + 2 * robot.model.plant.period
        self._hold.fit(lag, np.zeros(robot.nv))
        self._time = -_REST  # since the present joint's turn began
        self._start = 0.0

    @property
    def done(self) -> bool:
        return len(self.signs) == len(self._joints) or -1 in self.signs.values()

    def __call__(self, q: Array, v: Array, dt: float) -> Array:
        torque = self._hold.step(q, v, dt).copy()
        if self.done:
            return torque
        index = len(self.signs)
        joint = self._joints[index]
        if self._time <= 0:
            self._start = q[index]
        self._time += dt
        # Toward the middle of its range, where there is room.
        way = -1.0 if self._start - joint.soft[0] > joint.soft[1] - self._start else 1.0
        torque[index] += way * self._strength[index] * max(self._time, 0.0) / _RAMP_TIME
        moved = way * (q[index] - self._start)
        if abs(moved) > _TRAVEL or self._time > _RAMP_TIME:
            self.signs[joint.name] = int(math.copysign(abs(moved) > _TRAVEL, moved))
            self._time = -_REST
        return torque
