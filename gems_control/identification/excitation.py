"""A motion that tells as much as it can about a robot, within its limits and clear of itself.

It is a chain of rest-to-rest moves. Each joint wanders toward far targets, with a wiggle on top.
Of a few safe candidates for each move, the one that adds the most information is taken.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pinocchio as pin

from gems_control.actuation.formulas import SMOOTHSTEP_PEAK_SLOPE
from gems_control.dynamics.robot import Robot
from gems_control.identification.bodies import Bodies
from gems_control.identification.clearance import Clearance
from gems_control.identification.prior import Prior
from gems_control.identification.regression import Regression
from gems_control.identification.samples import Samples
from gems_control.vmc.tracking.trajectory import JointTrajectory
from gems_description.errors import InputError
from gems_description.model import Array

_DURATIONS = (0.6, 1.4)  # s of one move
_CANDIDATES = 3
_JOINT_SPEED = 2.0  # rad/s, and at most `_SPEED_SHARE` of a joint's limit
_SPEED_SHARE = 0.3
_TORQUE_SHARE = 0.45
_LASTING_SHARE = 0.7  # of a joint's continuous torque, for weight alone
_CHECKED_EVERY = 0.04  # rad, or m, along a move
_PEAK_CURVATURE = 5.7735  # of a smoothstep


@dataclass(frozen=True)
class Bounds:
    """`joints` move (all, if none is named), over `reach` of their ranges, with no link over `speed` [m/s]."""

    joints: Sequence[str] = ()
    reach: float = 0.7
    speed: float = 0.6


def limb_of(robot: Robot, frame: str) -> list[str]:
    """The joints between a link and the nearest fork of the tree: those to move to weigh its load."""
    tree = robot.tree
    rows = list[int]()
    joint = tree.frames[robot.frame_id(frame)].parentJoint
    while joint and (len(rows) < 3 or len(tree.children[joint]) < 2):
        rows.append(joint - 1)
        joint = tree.parents[joint]
    if not rows:
        raise InputError(f"no joint moves '{frame}', so no torque tells of its load")
    return [robot.joint_names[i] for i in np.flatnonzero(robot.coupling_matrix[rows].any(axis=0))]


class Designer:
    """Finds moves from `start` that are within `bounds` and the robot's limits."""

    def __init__(self, robot: Robot, start: Array, bounds: Bounds, seed: int) -> None:
        self._robot = robot
        self._bounds = bounds
        self._random = np.random.default_rng(seed)
        self._clearance = Clearance(robot, start)
        self._regression = Regression(robot)
        self._information = Prior(self._regression, Bodies(robot)).information
        self._data = robot.tree.createData()
        joints = robot.model.actuated
        chosen = np.array(
            [not bounds.joints or name in bounds.joints for name in robot.joint_names]
        )
        ranges = np.array([j.soft for j in joints]).clip(
            start[:, None] - math.pi, start[:, None] + math.pi
        )
        self._low, self._high = start + bounds.reach * (ranges.T - start) * chosen
        self._speeds = np.minimum([_SPEED_SHARE * j.speed for j in joints], _JOINT_SPEED)
        self._torques = np.maximum(
            _TORQUE_SHARE * self._regression.strength, 1.2 * abs(robot.gravity_torque(start))
        )
        # Any pose on the way may have to be held for long, after a stop.
        lasting = [_LASTING_SHARE * (j.drive.continuous_torque or math.inf) for j in joints]
        self._weights = np.maximum(
            np.minimum(lasting, self._torques), 1.2 * abs(robot.gravity_torque(start))
        )
        self._moved_by = np.array(
            [
                abs(robot.coupling_matrix[[j - 1 for j in chain if j]]).any(axis=0)
                for chain in robot.tree.supports
            ]
        )
        # A link is fastest at its far end, about twice as far out as its centre.
        self._tips = [2 * inertia.lever for inertia in robot.tree.inertias]
        self._targets = self._random.uniform(self._low, self._high)

    def too_fast(self, q: Array, step: Array, duration: float) -> Array:
        """The joints that move a link too fast, or too hard, on this move."""
        robot = self._robot
        data = self._data
        rates = SMOOTHSTEP_PEAK_SLOPE * step / duration
        pin.forwardKinematics(
            robot.tree, data, robot.full_positions(q + step / 2), robot.coupling_matrix @ rates
        )
        twists = np.array([twist.vector for twist in data.v])
        speeds = np.linalg.norm(twists[:, :3] + np.cross(twists[:, 3:], self._tips), axis=1)
        offenders = self._moved_by[speeds > self._bounds.speed].any(axis=0) | (
            abs(rates) > self._speeds * 1.001
        )
        for share, sign in ((0.07, 1), (0.93, -1), (0.5, 0), (1.0, 0)):
            a = sign * _PEAK_CURVATURE * step / duration**2
            torque = abs(robot.inverse_dynamics(q + share * step, 0 * a, a))
            for joint in np.flatnonzero(torque > (self._torques if sign else self._weights)):
                offenders |= self._moved_by[self._moved_by[:, joint]].any(axis=0)
        return np.asarray(offenders)

    def too_near(self, q: Array, step: Array) -> Array:
        """The joints between the first links that come too near on this move."""
        for share in np.linspace(
            1, 0, 1 + math.ceil(abs(step).max() / _CHECKED_EVERY), endpoint=False
        ):
            if (offenders := self._clearance.offenders(q + share * step)).any():
                break
        return offenders

    def glide(self, q: Array, length: float, duration: float) -> Array:
        """A safe step of up to `length` [rad or m] for each joint, toward where it has room."""
        step = np.where(self._high - q > q - self._low, length, -length)
        return self._made_safe(q, step, duration)

    def _candidate(self, q: Array, duration: float) -> Array:
        random = self._random
        longest = self._speeds * duration / SMOOTHSTEP_PEAK_SLOPE
        drift = ((self._targets - q) / longest).clip(-0.6, 0.6)
        step = longest * (drift + random.uniform(-0.6, 0.6, len(q))).clip(-1, 1)
        return self._made_safe(q, step, duration)

    def _made_safe(self, q: Array, step: Array, duration: float) -> Array:
        random = self._random
        step = (q + step).clip(self._low, self._high) - q
        for _ in range(40):
            if (fast := self.too_fast(q, step, duration)).any():
                step[fast] *= random.uniform(0.6, 1.0, fast.sum())
            elif (near := self.too_near(q, step)).any():
                step[near] *= random.uniform(-0.8, 0.8, near.sum())
                step = (q + step).clip(self._low, self._high) - q
                self._targets[near] = random.uniform(self._low, self._high)[near]
            else:
                return step
        return 0 * step

    def _informed(self, q: Array, step: Array, duration: float) -> Array:
        """The information there would be after a move, for a noise of 0.2 % of peak torque."""
        move = JointTrajectory(
            self._robot.joint_names, [0, duration], [q, q + step], *np.zeros((2, 2, len(q)))
        )
        states = np.array([move.at(share * duration) for share in np.linspace(0.1, 0.9, 7)])
        q, v, a = states.swapaxes(0, 1)
        regression = self._regression
        samples = Samples(move.names, q, v, a, 0 * a, 0.0, 0)
        equations = regression.equations(
            samples, np.arange(len(q)), regression.declared, lambda _: None
        )
        return self._information + equations.weighted(0.002 * regression.strength)[0]

    def move(self, q: Array) -> tuple[Array, float]:
        """The next step, and its duration."""
        arrived = abs(self._targets - q) <= 0.15 * (self._high - self._low)
        self._targets[arrived] = self._random.uniform(self._low, self._high)[arrived]
        duration = self._random.uniform(*_DURATIONS)
        steps = [self._candidate(q, duration) for _ in range(_CANDIDATES)]
        outcomes = [self._informed(q, step, duration) for step in steps]
        best = int(np.argmax([np.linalg.slogdet(outcome)[1] for outcome in outcomes]))
        self._information = outcomes[best]
        return steps[best], duration


def design(
    robot: Robot,
    start: Array,
    seconds: float,
    bounds: Bounds = Bounds(),
    seed: int = 0,
    progress: Callable[[float], None] = lambda _: None,
) -> JointTrajectory:
    """`seconds` of exciting motion from the pose `start`, and then the way back to it."""
    soft = np.array([joint.soft for joint in robot.model.actuated])
    start = start.clip(*soft.T)
    designer = Designer(robot, start, bounds, seed)
    poses = [start]
    durations = [0.0]
    while sum(durations) < seconds:
        step, duration = designer.move(poses[-1])
        poses.append(poses[-1] + step)
        durations.append(duration)
        progress(duration)
    if np.ptp(poses, axis=0).max() < 1e-3:
        raise InputError("no joint can move from this pose within the limits; start from another")
    # Back by the earliest pose in plain sight. The one just before always is.
    index = len(poses) - 1
    while index:
        here = poses[index]
        later = index
        index = next(
            (i for i in range(later - 1) if not designer.too_near(here, poses[i] - here).any()),
            later - 1,
        )
        duration = durations[later]
        while duration < 20 and designer.too_fast(here, poses[index] - here, duration).any():
            duration *= 1.15
        poses.append(poses[index])
        durations.append(duration)
    rest = np.zeros_like(poses)
    return JointTrajectory(robot.joint_names, np.cumsum(durations), poses, rest, rest)
