"""The gate on a standing robot: the base's motion, and the fall check."""

import functools
import math
from typing import NamedTuple

import numpy as np
import pinocchio as pin
from numpy.typing import NDArray

from gems_control.actuation import formulas
from gems_control.dynamics.coupling import Coupling, expand_rates
from gems_control.dynamics.kinematics import Frames, Kinematics, frame_pose
from gems_control.dynamics.robot import GRAVITY, Robot
from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import bind, kernel
from gems_control.kernels.small_matrices import combine, rotate, triple
from gems_control.legs.base_estimate import BaseEstimator
from gems_description.feet import feet_of, leg_joints
from gems_description.model import Array

FALLEN = 0.5  # rad of lean that counts as the end of a fall
_DIRECTIONS = 16  # in which the soles' outline is measured
_ON_GROUND = 0.01  # m above where it last stood


class _Body(NamedTuple):
    """The floating robot, in all of Pinocchio's joints."""

    v: Array
    a: Array  # of the root alone
    bias: Array
    moved: Array  # torque with that acceleration
    centre: Array
    centre_jacobian: Array


class _Support(NamedTuple):
    soles: Array  # each one's centre, in the world
    loads: Array
    corners: Array  # in its link
    ground: Array  # height at which it last stood
    down: NDArray[np.bool_]
    pose: Array
    outline: Array  # how far the soles reach in each direction


@kernel
def _take_rates(body: _Body, coupling: Coupling, v: Array, dt: float) -> None:
    for i in range(6):
        body.a[i] = (v[i] - body.v[i]) / dt if dt > 0.0 else 0.0
    expand_rates(coupling, v, body.v)


@kernel
def _to_joints(body: _Body, coupling: Coupling, terms: Terms, base: Array, weight: float) -> None:
    for j in range(base.size):
        terms.weight[j] = terms.bias[j] = base[j] = 0.0
    for rate in range(6, body.v.size):
        for k in range(coupling.source.shape[1]):
            j, share = coupling.source[rate, k] - 6, coupling.gain[rate, k]
            if share != 0.0:
                terms.weight[j] += share * weight * body.centre_jacobian[rate, 2]
                terms.bias[j] += share * body.bias[rate]
                base[j] += share * (body.moved[rate] - body.bias[rate])


@kernel
def _judge(s: _Support, body: _Body, frames: Frames, planted: float) -> tuple[float, float, float]:
    """The capture point's distance inside the soles, the lean, and the time left."""
    feet, some_down = s.loads.size, False
    for f in range(feet):
        s.ground[f] = s.soles[f, 2] if s.loads[f] > planted else s.ground[f]
        some_down |= s.soles[f, 2] < s.ground[f] + _ON_GROUND
    middle, velocity, count = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), 0
    for f in range(feet):
        s.down[f] = s.soles[f, 2] < s.ground[f] + _ON_GROUND if some_down else s.down[f]
        frame_pose(frames, f, s.pose)
        for c in range(s.corners.shape[1] if s.down[f] else 0):
            corner = combine(
                1.0, rotate(s.pose, triple(s.corners[f, c], 0)), 1.0, triple(s.pose, 9)
            )
            for d in range(_DIRECTIONS):
                angle = math.tau * d / _DIRECTIONS
                reach = corner[0] * math.cos(angle) + corner[1] * math.sin(angle)
                s.outline[d] = max(s.outline[d], reach) if count else reach
            middle, count = combine(1.0, middle, 1.0, corner), count + 1
    for rate in range(body.v.size):
        velocity = combine(1.0, velocity, body.v[rate], triple(body.centre_jacobian[rate], 0))
    x, y, z = combine(1.0, triple(body.centre, 0), -1.0 / count, middle)
    height = max(z, 0.05)
    time_constant = formulas.pendulum_time_constant(height, GRAVITY)
    capture, margin = combine(1.0, triple(body.centre, 0), time_constant, velocity), math.inf
    for d in range(_DIRECTIONS):
        angle = math.tau * d / _DIRECTIONS
        margin = min(
            margin, s.outline[d] - capture[0] * math.cos(angle) - capture[1] * math.sin(angle)
        )
    time_left = math.inf
    if (
        margin < 0
    ):  # Outside the soles, the capture point runs away as from a pendulum at rest there.
        time_left = max(formulas.pendulum_fall_time(time_constant, -margin / height, FALLEN), 0.0)
    return margin, math.atan2(math.hypot(x, y), z), time_left


class Balance:
    """Puts the base's motion into the checks' terms, which otherwise take the root as fixed."""

    def __init__(
        self, robot: Robot, estimator: BaseEstimator, terms: Terms, base_torque: Array
    ) -> None:
        self.robot, self.estimator = Robot(robot.model, floating=True), estimator
        self.legs, feet = leg_joints(robot.model), feet_of(robot.model)
        self._kinematics = kinematics = Kinematics(self.robot)
        tree, data, coupling = self.robot.tree, kinematics.data, kinematics.coupling
        v, a = np.zeros((2, tree.nv))
        v[:6] = estimator.v[:6]
        self._body = body = _Body(v, a, data.nle, data.tau, data.com[0], data.Jcom.T)
        self.down = np.ones(len(feet), dtype=bool)
        """Which feet are on the ground."""
        self._support = _Support(
            estimator.soles,
            estimator.readings.loads,
            np.array([foot.corners() for foot in feet]),
            np.zeros(len(feet)),
            self.down,
            np.zeros(12),
            np.zeros(_DIRECTIONS),
        )
        self._take_rates = bind(_take_rates, body, coupling, estimator.v, floats=1)
        self._steps = (
            kinematics.expand,
            functools.partial(pin.nonLinearEffects, tree, data, kinematics.q_full, v),
            functools.partial(pin.rnea, tree, data, kinematics.q_full, v, a),
            kinematics.update,
            bind(_to_joints, body, coupling, terms, base_torque, GRAVITY * robot.mass),
        )
        frames = kinematics.frames([foot.link for foot in feet], [True] * len(feet))
        self._judge = bind(_judge, self._support, body, frames, estimator.planted_load)
        self.margin, self.lean, self.time_left = math.inf, 0.0, math.inf
        """How far [m] the capture point is inside the soles; the body's lean [rad]; seconds to a fall."""

    def take_over(self, old: "Balance") -> None:
        self._support.ground[:], self.down[:] = old._support.ground, old.down
        self._body.v[:] = old._body.v

    def observe(self, q: Array, v: Array, dt: float) -> None:
        self.estimator.update(q, v, dt)
        self._kinematics.q[:] = self.estimator.q
        self._take_rates(dt)
        for step in self._steps:
            step()
        self.margin, self.lean, self.time_left = self._judge()

    def fall(self, overshoot: float, max_lean: float) -> str | None:
        """The cause for a stop, if a fall can no longer be avoided."""
        if self.margin < -overshoot:
            left = f"{self.time_left:.2f} s left"
            return (
                f"fall: the capture point is {-100 * self.margin:.0f} cm outside the soles, {left}"
            )
        return (
            f"fall: the body leans by {math.degrees(self.lean):.0f} degrees"
            if self.lean > max_lean
            else None
        )
