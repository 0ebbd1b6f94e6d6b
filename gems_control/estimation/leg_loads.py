"""Each foot's load, from the torque in its leg that the leg's own motion does not explain."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gems_control.dynamics.robot import FRICTION_SPEED, GRAVITY, Robot
from gems_control.dynamics.snapshot import Snapshot, Terms
from gems_control.kernels.compiled import bind, helper, kernel
from gems_control.kernels.small_matrices import (
    Triple,
    add,
    cross,
    dot,
    invert_positive,
    scale,
    store,
    subtract,
    triple,
)
from gems_control.sensing.joints import JointSensors
from gems_description.errors import InputError
from gems_description.feet import feet_of, imu_of, joints_above
from gems_description.model import Array, Model, Vector

_GAIN = 200.0  # 1/s, of each of two filters; the accelerations are differences of velocities
_REGULAR = 1e-4  # m^2. A straight leg feels no load, and must not make noise an endless one.
_BASE = 6
_CORNERS = 4  # points that stand for a frame: its origin, and the tips of its axes


class _Work(NamedTuple):
    imu: Array
    effort: Array
    legs: NDArray[np.bool_]  # for each foot, its joints
    friction: Array  # 1 if the effort has it, and the share of the effort that adds to it
    before: Array  # the last rates
    acceleration: Array
    column: Array  # of a foot's Jacobian
    pulled: Array  # that Jacobian times the unexplained torque
    normal: Array
    inverse: Array
    stages: Array


@helper
def _axis(terms: Terms, frame: int, axis: int) -> Triple:
    first = _CORNERS * frame
    return subtract(triple(terms.positions[first + 1 + axis], 0), triple(terms.positions[first], 0))


@helper
def _from_imu(terms: Terms, w: _Work, start: int) -> Triple:
    """Three of its numbers, in the root's axes."""
    vector = (0.0, 0.0, 0.0)
    for axis in range(3):
        vector = add(vector, scale(w.imu[start + axis], _axis(terms, len(w.legs), axis)))
    return vector


@kernel
def _take_motion(terms: Terms, w: _Work, dt: float) -> None:
    store(terms.v, 3, _from_imu(terms, w, 4))
    for i in range(terms.v.size):
        w.acceleration[i] = (terms.v[i] - w.before[i]) / dt if dt > 0.0 else 0.0
        w.before[i] = terms.v[i]
    # The model's root stands upright.
    store(w.acceleration, 0, subtract(_from_imu(terms, w, 7), (0.0, 0.0, GRAVITY)))


@helper
def _find_column(terms: Terms, w: _Work, foot: int, i: int) -> None:
    rows = terms.jacobians[_CORNERS * foot]
    linear = (rows[0, i], rows[1, i], rows[2, i])
    angular = (0.0, 0.0, 0.0)
    for axis in range(3):
        rows = terms.jacobians[_CORNERS * foot + 1 + axis]
        tip = subtract((rows[0, i], rows[1, i], rows[2, i]), linear)
        angular = add(angular, scale(0.5, cross(_axis(terms, foot, axis), tip)))
    store(w.column, 0, linear)
    store(w.column, 3, angular)


@helper
def _load(terms: Terms, w: _Work, foot: int) -> float:
    """Of the wrench on the sole that explains its leg's torques best, by damped least squares."""
    for a in range(6):
        w.pulled[a] = 0.0
        for b in range(6):
            w.normal[a, b] = _REGULAR if a == b else 0.0
    for j in range(w.effort.size):
        if not w.legs[foot, j]:
            continue
        i = _BASE + j
        sliding = terms.v[i] / math.hypot(terms.v[i], FRICTION_SPEED)
        outside = terms.bias[i] - w.effort[j] + w.friction[0, j] * terms.friction[i]
        outside += w.friction[1, j] * abs(w.effort[j]) * sliding
        for k in range(terms.v.size):
            outside += terms.inertia[i, k] * w.acceleration[k]
        _find_column(terms, w, foot, i)
        for a in range(6):
            w.pulled[a] += w.column[a] * outside
            for b in range(6):
                w.normal[a, b] += w.column[a] * w.column[b]
    invert_positive(w.normal, w.inverse)
    for a in range(3):
        w.column[a] = 0.0
        for b in range(6):
            w.column[a] += w.inverse[a, b] * w.pulled[b]
    return dot(triple(w.column, 0), _axis(terms, foot, 2))


@kernel
def _follow_loads(terms: Terms, w: _Work, dt: float) -> None:
    share = -math.expm1(-_GAIN * dt)
    for foot in range(len(w.legs)):
        load = _load(terms, w, foot)
        if math.isnan(w.stages[1, foot]):
            w.stages[0, foot] = w.stages[1, foot] = load
        w.stages[0, foot] += share * (load - w.stages[0, foot])
        w.stages[1, foot] += share * (w.stages[0, foot] - w.stages[1, foot])


def _corners(link: str, origin: Array) -> list[tuple[str, Vector]]:
    return [(link, tuple(np.add(origin, way).tolist())) for way in np.eye(_CORNERS, 3, -1)]


class LegLoads:
    """The root moves as the IMU says, so no estimate of its place is needed.

    Attributes:
        loads: Along each sole's normal [N].
    """

    def __init__(self, model: Model) -> None:
        robot = Robot(model, floating=True)
        feet = feet_of(model)
        legs = np.array([joints_above(model, [foot.link]) for foot in feet], dtype=bool)
        if model.plant.effort == "none" or legs.sum(axis=1).min() < 6:
            raise InputError(
                "feet: an estimated load needs an effort state, and six joints in a leg"
            )
        frames = [(foot.link, foot.centre) for foot in feet]
        frames.append((imu_of(model).link, np.zeros(3)))
        points = [point for frame in frames for point in _corners(*frame)]
        self._snapshot = Snapshot(robot, points, invert=False)
        self._snapshot.update(
            np.array([0, 0, 0, 0, 0, 0, 1, *robot.ready_pose[7:]]), np.zeros(robot.nv)
        )
        friction = np.array([(1.0, joint.drive.load_friction) for joint in model.actuated]).T.copy()
        self._work = work = _Work(
            np.zeros(10),
            np.zeros(len(model.actuated)),
            legs,
            friction * (model.plant.effort != "link"),
            before=np.zeros(robot.nv),
            acceleration=np.zeros(robot.nv),
            column=np.zeros(6),
            pulled=np.zeros(6),
            normal=np.zeros((6, 6)),
            inverse=np.zeros((6, 6)),
            stages=np.full((2, len(feet)), math.nan),
        )
        self._take_motion = bind(_take_motion, self._snapshot.terms, work, floats=1)
        self._follow_loads = bind(_follow_loads, self._snapshot.terms, work, floats=1)
        self.loads = work.stages[1]

    def update(self, states: JointSensors, imu: Array, dt: float) -> None:
        """Take the joints' state and the IMU's numbers, `dt` seconds after the last."""
        terms, work = self._snapshot.terms, self._work
        if states.stamp is None or not math.isfinite(imu[4:].sum() + states.q @ states.effort):
            work.stages[:] = math.nan
            return
        terms.q[7:] = states.q
        terms.v[_BASE:] = states.v
        work.effort[:] = states.effort
        work.imu[:] = imu
        self._take_motion(0.0 if math.isnan(self.loads[0]) else dt)
        self._snapshot.compute()
        self._follow_loads(dt)
