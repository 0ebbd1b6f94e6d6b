"""Springs and dampers toward a gait's goals, and the leg torques that come nearest to them.

Each spring acts on the inertia that it moves, so it asks for an acceleration. One small QP finds
the accelerations a of the root and the legs, and the wrenches f on the soles, with

    M a + bias = tau + J^T f,

no slip, and every leg joint within its torque, speed and range. Where not all can be had, the
standing feet come first, and the root's heading last. Other joints are carried along as they are.
"""

import math
from typing import NamedTuple

import daqp
import numpy as np

from gems_control.dynamics.coupling import Indices
from gems_control.dynamics.robot import GRAVITY, Robot
from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import Record, Records, bind, helper, kernel, records
from gems_control.kernels.small_matrices import (
    ZERO,
    Triple,
    add,
    combine,
    cross,
    dot,
    logarithm,
    rotate,
    scale,
    subtract,
    triple,
    turn,
    unit,
    unrotate,
)
from gems_control.legs.build import Build
from gems_control.legs.gait import Gait
from gems_control.legs.gait_goals import GaitGoals
from gems_control.legs.motion import Motion
from gems_description.feet import leg_joints
from gems_description.model import Array, working_range

# Weights of a miss, per m/s^2 or rad/s^2. A wrench counts per kilogram of the robot.
_PLANTED = 30.0
_PLANTED_TURN = 5.0
_SWING = (1.5, 1.5, 4.0)
_SWING_TURN = 0.3
_HEIGHT = 15.0
_TILT = 1.5
_HEADING = 1.0  # lighter, a hard landing turns the pelvis until the feet meet
_PRESSURE = 100.0
_SHARE = 10.0
_TWISTING = 1.0
_HEATING = 2.5  # per rated torque
_SQUEEZE = 0.05
_ANY = 0.01

_GRIP = 0.7  # share of the sole around its centre of pressure that resists a twist
_PLANTED_DAMPING = 20.0  # 1/s
_HEADING_SOFTNESS = 0.6  # of the body's frequency; softer, the pelvis swings and heats the waist
_ELASTIC_DAMPING = 2 / 3  # of that for rigid legs; soft hips ring with all of it
_TORQUE_SHARE = 0.95
_SPEED_SHARE = 0.85
_JOINT_MARGIN = 0.045  # rad
_LEAST_BEND = 0.15  # rad from a straight leg
_HORIZON = 0.025  # s in which a joint is brought to the speed that it may have
_HARDEST_BRAKING = 150.0  # rad/s^2
# Shares of gravity. The gate takes a third, or a half upward, for a controller that has gone wild.
_HARDEST_DROP = 0.25
_HARDEST_LIFT = 0.35
_LEAST_LOAD = 0.3  # share of the weight that stays on the ground
_BASE = 6
_CONE = 6  # rows for each foot
_EQUALITY = 5  # DAQP's mark
_NONE = 1e30  # DAQP's infinity


class _Problem(NamedTuple):
    """In x = (a, f / mass). The first bounds are on x itself, and the rest on ``matrix @ x``."""

    hessian: Array
    gradient: Array
    matrix: Array
    lower: Array
    upper: Array
    row: Array  # room for one task's
    columns: Indices  # for each of a, its place among the robot's rates
    joints: Records


class _Inputs(NamedTuple):
    body: Record
    feet: Records
    jacobians: Array
    carried: Array
    root: Record
    soles: Records
    supports: Records
    settings: Record
    damping: float  # share of the settings'


@helper
def _ask(p: _Problem, wanted: float, weight: float) -> None:
    """Add the cost of ``row @ x`` missing what is `wanted`, and clear the row."""
    for i in range(p.row.size):
        factor = weight**2 * p.row[i]
        if factor != 0.0:
            p.gradient[i] -= factor * wanted
            for j in range(p.row.size):
                p.hessian[i, j] += factor * p.row[j]
    for i in range(p.row.size):
        p.row[i] = 0.0


@helper
def _motion_of(jacobian: Array, column: int, lever: Triple) -> tuple[Triple, Triple]:
    """What a rate gives a point that is `lever` from a sole's centre."""
    angular = triple(jacobian[:, column], 3)
    return add(triple(jacobian[:, column], 0), cross(angular, lever)), angular


@helper
def _turn_to(pose: Array, heading: float, pitch: float, slope: complex) -> Triple:
    """The rotation, in the world, from a pose to one with that heading and pitch on a slope."""
    tilt = (slope.imag, -slope.real, 0.0)
    x = turn(tilt, turn((0.0, 0.0, heading), turn((0.0, pitch, 0.0), unit(0))))
    y = turn(tilt, turn((0.0, 0.0, heading), unit(1)))
    return rotate(
        pose, logarithm(unrotate(pose, x), unrotate(pose, y), unrotate(pose, cross(x, y)))
    )


@helper
def _spring(s: _Inputs, frequency: float, error: Triple, rate_error: Triple) -> Triple:
    damping = 2.0 * s.damping * s.settings.damping_ratio * frequency
    return combine(frequency**2, error, damping, rate_error)


@helper
def _ask_of_root(p: _Problem, s: _Inputs) -> None:
    body = s.body
    root = s.root
    frequency = (1.0 - root.ease) * s.settings.body_frequency
    angular = triple(body.velocity, 3)
    error = (0.0, 0.0, root.height - body.pose[11])
    rising = _spring(s, frequency, error, (0.0, 0.0, root.climb_rate - body.velocity[2]))
    for k in range(3):
        p.row[k] = body.pose[3 * k + 2]
    wanted = min(max(rising[2], -_HARDEST_DROP * GRAVITY), _HARDEST_LIFT * GRAVITY)
    _ask(p, wanted - cross(angular, triple(body.velocity, 0))[2], _HEIGHT)
    error = _turn_to(body.pose, root.heading, 0.0, 0j)
    rate_error = subtract((0.0, 0.0, root.turn_rate), angular)
    for axis in range(3):
        softness = _HEADING_SOFTNESS if axis == 2 else 1.0
        turning = _spring(s, softness * frequency, error, rate_error)
        for k in range(3):
            p.row[3 + k] = body.pose[3 * k + axis]
        _ask(p, turning[axis], _HEADING if axis == 2 else _TILT)


@helper
def _ask_of_foot(p: _Problem, s: _Inputs, index: int) -> None:
    foot = s.feet[index]
    sole = s.soles[index]
    frequency = s.settings.foot_frequency
    angular = triple(foot.velocity, 3)
    across = triple(foot.pose, 3)
    lever = scale(foot.half_length, triple(foot.pose, 0)) if sole.on_toes else ZERO
    velocity = add(triple(foot.velocity, 0), cross(angular, lever))
    drift = add(triple(foot.drift, 0), cross(triple(foot.drift, 3), lever))
    drift = add(drift, cross(angular, cross(angular, lever)))
    error = _turn_to(foot.pose, sole.heading, sole.pitch, s.root.slope)
    rate = add(scale(sole.pitch_rate, across), (0.0, 0.0, sole.turn_rate * sole.swings))
    turning = _spring(s, frequency, error, subtract(rate, angular))
    if sole.swings:
        error = subtract(triple(sole.position, 0), triple(foot.position, 0))
        pull = _spring(s, frequency, error, subtract(triple(sole.velocity, 0), velocity))
        linear = add(triple(sole.acceleration, 0), pull)
    else:
        linear = scale(-_PLANTED_DAMPING, velocity)
        still = scale(-_PLANTED_DAMPING, angular)
        pitching = dot(subtract(turning, still), across) if sole.on_toes else 0.0
        turning = add(still, scale(pitching, across))
    linear = subtract(linear, drift)
    turning = subtract(turning, triple(foot.drift, 3))
    for axis in range(3):
        for i in range(p.columns.size):
            p.row[i] = _motion_of(s.jacobians[index], p.columns[i], lever)[0][axis]
        _ask(p, linear[axis], _SWING[axis] if sole.swings else _PLANTED)
        for i in range(p.columns.size):
            p.row[i] = s.jacobians[index, 3 + axis, p.columns[i]]
        _ask(p, turning[axis], _SWING_TURN if sole.swings else _PLANTED_TURN)


@helper
def _pressure_lever(s: _Inputs, index: int) -> Triple:
    """From a sole's centre to where it presses on the ground."""
    foot = s.feet[index]
    local = s.supports[index].pressure * complex(math.cos(foot.heading), -math.sin(foot.heading))
    toes = min(foot.half_length, max(foot.front, 0.0))
    along = local.real + s.soles[index].rolled * (toes - local.real)
    return combine(along, triple(foot.pose, 0), local.imag, triple(foot.pose, 3))


@helper
def _ask_of_ground(p: _Problem, s: _Inputs, friction: float) -> None:
    count = p.columns.size
    size = p.row.size
    for index in range(2):
        first = count + 6 * index
        foot = s.feet[index]
        for axis, weight in enumerate((_SQUEEZE, _SQUEEZE, _ANY, _PRESSURE, _PRESSURE, _TWISTING)):
            p.hessian[first + axis, first + axis] += weight**2
        p.lower[first + 2] = _LEAST_LOAD * GRAVITY * s.supports[index].share
        # A sole that presses on a corner would pivot there.
        lever = unrotate(foot.pose, _pressure_lever(s, index))
        radius = _GRIP * (foot.half_length - abs(lever[0]) + foot.half_width - abs(lever[1]))
        for side in range(_CONE):
            row = count + _CONE * index + side
            axis = (0, 1, 5)[side // 2]
            p.matrix[row, first + axis] = 1.0 if side % 2 else -1.0
            p.matrix[row, first + 2] = friction * (radius if axis == 5 else 1.0)
            p.lower[size + row] = -1e-3
    p.row[count + 2] = s.supports[1].share
    p.row[count + 8] = -s.supports[0].share
    _ask(p, 0.0, _SHARE)
    for axis in range(2):
        p.row[count + axis] = s.supports[1].share
        p.row[count + 6 + axis] = -s.supports[0].share
        _ask(p, 0.0, 0.1 * _SHARE)


@helper
def _write_dynamics(p: _Problem, s: _Inputs, terms: Terms, mass: float) -> None:
    """A row for each of a: the root's must balance, and each joint's is its torque."""
    count = p.columns.size
    size = p.row.size
    for index in range(2):
        lever = _pressure_lever(s, index)
        for i in range(count):
            linear, angular = _motion_of(s.jacobians[index], p.columns[i], lever)
            for axis, value in enumerate(linear + angular):
                p.matrix[i, count + 6 * index + axis] = 0.0 if s.soles[index].swings else -value
    for i in range(count):
        column = p.columns[i]
        for k in range(count):
            p.matrix[i, k] = terms.inertia[column, p.columns[k]] / mass
        bias = terms.bias[column] + (s.carried[i] if i < _BASE else terms.friction[column])
        most = 0.0 if i < _BASE else p.joints[i - _BASE].torque
        p.lower[size + i] = (-most - bias) / mass
        p.upper[size + i] = (most - bias) / mass
        if i >= _BASE:
            for k in range(size):
                p.row[k] = p.matrix[i, k]
            _ask(p, -bias / mass, _HEATING * mass / p.joints[i - _BASE].rated)


@helper
def _bound_joints(p: _Problem, terms: Terms) -> None:
    for i in range(_BASE, p.columns.size):
        joint = p.joints[i - _BASE]
        q = terms.q[p.columns[i] + 1]
        v = terms.v[p.columns[i]]
        up = min((joint.upper - q - max(v, 0.0) * _HORIZON) / (4.0 * _HORIZON), joint.speed)
        down = min((q - joint.lower + min(v, 0.0) * _HORIZON) / (4.0 * _HORIZON), joint.speed)
        p.upper[i] = max((up - v) / _HORIZON, -_HARDEST_BRAKING)
        p.lower[i] = min((-down - v) / _HORIZON, _HARDEST_BRAKING, p.upper[i])


@kernel
def _pose_problem(p: _Problem, s: _Inputs, terms: Terms, mass: float, friction: float) -> None:
    for i in range(p.row.size):
        p.gradient[i] = 0.0
        for j in range(p.row.size):
            p.hessian[i, j] = _ANY**2 * (i == j)
    _ask_of_root(p, s)
    for index in range(2):
        _ask_of_foot(p, s, index)
    _ask_of_ground(p, s, friction)
    _write_dynamics(p, s, terms, mass)
    _bound_joints(p, terms)


@kernel
def _find_torques(
    p: _Problem, terms: Terms, x: Array, force: Array, torque: Array, mass: float
) -> None:
    count = p.columns.size
    for i in range(_BASE, count):
        force[p.columns[i]] = terms.weight[p.columns[i]] + terms.friction[p.columns[i]]
    for j in range(force.size):
        force[j] += terms.bias[j] - terms.weight[j]
        for k in range(count):
            force[j] += terms.inertia[j, p.columns[k]] * x[k]
    for j in range(torque.size):
        torque[j] = force[_BASE + j]
    for i in range(_BASE, count):
        for k in range(count, x.size):
            torque[p.columns[i] - _BASE] += mass * p.matrix[i, k] * x[k]


class GaitTorques:
    """Call `solve` once the gait and its goals have advanced.

    Attributes:
        force: Fill it with a mechanism's force on every degree of freedom, the weight included.
            `solve` replaces the legs' part, and adds what the motion takes.
        torque: For each joint, that force less the ground's [N m].
    """

    def __init__(
        self,
        robot: Robot,
        build: Build,
        motion: Motion,
        gait: Gait,
        goals: GaitGoals,
        settings: Record,
        friction: float,
        elastic: bool,
    ) -> None:
        legs = np.flatnonzero(leg_joints(robot.model))
        joints = records(
            len(legs), torque=float, rated=float, speed=float, lower=float, upper=float
        )
        for row, joint in zip(joints, (robot.model.actuated[j] for j in legs), strict=True):
            lower, upper = working_range(joint.travel, joint.soft)
            row["torque"] = _TORQUE_SHARE * joint.effort
            row["rated"] = joint.drive.continuous_torque or joint.effort / 2
            row["speed"] = _SPEED_SHARE * joint.speed
            row["lower"] = lower + _JOINT_MARGIN
            row["upper"] = upper - _JOINT_MARGIN
        for leg in build.legs:  # A straight leg cannot be shortened in time.
            bending = joints[np.searchsorted(legs, leg.bending)]
            if bending["upper"] - leg.straight > leg.straight - bending["lower"]:
                bending["lower"] = max(bending["lower"], leg.straight + _LEAST_BEND)
            else:
                bending["upper"] = min(bending["upper"], leg.straight - _LEAST_BEND)
        count = _BASE + len(legs)
        size = count + 12
        rows = count + 2 * _CONE
        self._problem = problem = _Problem(
            hessian=np.zeros((size, size)),
            gradient=np.zeros(size),
            matrix=np.zeros((rows, size)),
            lower=np.full(size + rows, -_NONE),
            upper=np.full(size + rows, _NONE),
            row=np.zeros(size),
            columns=np.concatenate([np.arange(_BASE), _BASE + legs]),
            joints=joints,
        )
        self._senses = np.zeros(size + rows, dtype=np.intc)
        self._senses[size : size + _BASE] = _EQUALITY
        self._joint_bounds = slice(_BASE, count)
        self._solution = np.zeros(size)
        self.force = np.zeros(robot.nv)
        self.torque = np.zeros(robot.nv - _BASE)
        inputs = _Inputs(
            body=motion.body,
            feet=motion.feet,
            jacobians=motion.jacobians,
            carried=motion.carried,
            root=goals.root,
            soles=goals.soles,
            supports=gait.supports,
            settings=settings,
            damping=_ELASTIC_DAMPING if elastic else 1.0,
        )
        terms = motion.terms
        self._pose_problem = bind(_pose_problem, problem, inputs, terms, robot.mass, friction)
        self._find_torques = bind(
            _find_torques, problem, terms, self._solution, self.force, self.torque, robot.mass
        )

    def solve(self, acceleration: Array) -> None:
        """If no torque brakes a joint in time, its range gives way. Failing that, a and f stay.

        Args:
            acceleration: Of every degree of freedom. The root's and the legs' are written.
        """
        self._pose_problem()
        if not self._try():
            self._problem.lower[self._joint_bounds] = -_NONE
            self._problem.upper[self._joint_bounds] = _NONE
            self._try()
        self._find_torques()
        columns = self._problem.columns
        acceleration[columns] = self._solution[: columns.size]

    def _try(self) -> bool:
        p = self._problem
        x, cost, outcome, _ = daqp.solve(
            p.hessian, p.gradient, p.matrix, p.upper, p.lower, self._senses.copy()
        )
        if solved := outcome > 0 and math.isfinite(cost):
            self._solution[:] = x
        return bool(solved)
