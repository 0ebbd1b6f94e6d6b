"""Keeps every joint within its working range and speed, with the distance needed to brake."""

import math

import numpy as np

from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import Records, bind, helper, kernel, records
from gems_control.safety.check import Context, Limiter, Priority
from gems_control.safety.command import Command, Constraints
from gems_control.safety.core.modes import Authority, Mode, Support, rules_of
from gems_description.feet import ankle_joints
from gems_description.model import Array, Model, working_range

_ANYWHERE = (-math.inf, math.inf)


@helper
def approach_speed(distance: float, deceleration: float, horizon: float) -> float:
    """The speed from which a joint stops within `distance`, critically damped at the end."""
    settling = distance / (4.0 * horizon)
    return min(settling, math.sqrt(2.0 * deceleration * distance)) if distance > 0.0 else settling


@helper
def _hardest(gain: float, delay: float, jerk: float, horizon: float) -> float:
    """The acceleration with which a joint may `gain` that speed, or must lose it within `horizon`.

    A joint that may gain some does so until the acceleration has been taken back.
    """
    if gain <= 0.0:
        return gain / horizon
    return max(jerk * (math.sqrt(delay**2 + 2.0 * gain / jerk) - delay), gain / horizon)


@kernel
def _find_bounds(
    joints: Records,
    ranges: Array,
    bounds: Constraints,
    command: Command,
    terms: Terms,
    latency: float,
) -> None:
    for j in range(joints.size):
        joint = joints[j]
        q = terms.q[j]
        v = terms.v[j]
        peak = command.peak[j]
        ranges[j, 0] = min(max(ranges[j, 0], q), joint.lower)
        ranges[j, 1] = max(min(ranges[j, 1], q), joint.upper)
        # Long enough to take back a full torque at the permitted rate.
        delay = 0.008 + 2.0 * latency
        horizon = 0.5 * peak / joint.rate + delay
        # Half of the spare torque, as other joints brake at the same time.
        deceleration = 0.5 * max(peak - abs(terms.weight[j]), 0.1 * peak) / terms.inertia[j, j]
        up = approach_speed(ranges[j, 1] - q - max(v, 0.0) * horizon, deceleration, horizon)
        down = approach_speed(q - ranges[j, 0] + min(v, 0.0) * horizon, deceleration, horizon)
        jerk = joint.rate * terms.inverse[j, j]
        bounds.upper[j] = min(_hardest(up - v, delay, jerk, horizon), (joint.speed - v) / horizon)
        lower = -min(_hardest(down + v, delay, jerk, horizon), (joint.speed + v) / horizon)
        bounds.lower[j] = min(lower, bounds.upper[j])
        if joint.tips and terms.grounded[j]:
            bounds.lower[j], bounds.upper[j] = -math.inf, math.inf


@kernel
def _worst_joint(bounds: Constraints, command: Command, terms: Terms) -> int:
    """The joint that needs the largest share of its torque to stay in bounds, or -1."""
    worst = -1
    largest = 0.0
    for j in range(command.tau.size):
        acceleration = command.acceleration[j]
        excess = max(acceleration - bounds.upper[j], bounds.lower[j] - acceleration)
        share = excess / (terms.inverse[j, j] * command.peak[j])
        if share > largest:
            worst = j
            largest = share
    return worst


def _ranges(model: Model) -> Array:
    """Each actuated joint's working range, as far as its followers' travel allows."""
    names = [joint.name for joint in model.actuated]
    ranges = np.array([working_range(joint.travel, joint.soft) for joint in model.actuated])
    for follower in model.moving:
        mimic = follower.mimic
        limited = follower.travel[0] < follower.travel[1] and not follower.passive
        if mimic and mimic.multiplier and limited:
            leader = names.index(mimic.leader)
            low, high = sorted((end - mimic.offset) / mimic.multiplier for end in follower.travel)
            ranges[leader] = np.clip(ranges[leader], low, high)
    return ranges


class JointLimiter(Limiter):
    """A joint that starts outside its range may only come back, and is not thrown.

    An ankle that is stepped on is not braked. Its foot tips before the joint is overloaded, and a
    torque that is meant to stop the whole body would fling that foot, and the robot with it.
    """

    name = "joints"
    priority = Priority.JOINTS

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        limits = context.limits
        ranges = _ranges(limits.robot.model)
        size = len(ranges)
        margin = np.minimum(limits["joints.margin"], 0.05 * np.ptp(ranges, axis=1))
        self._joints = records(size, lower=float, upper=float, speed=float, rate=float, tips=bool)
        self._ankles = ankle_joints(limits.robot.model) if context.estimate.feet else False
        self._joints["lower"] = ranges[:, 0] + margin
        self._joints["upper"] = ranges[:, 1] - margin
        # These reach out to a joint that starts outside, and follow it in.
        self._ranges_now = context.memory.keep("joints", lambda: np.tile(_ANYWHERE, (size, 1)))
        self.constraints = Constraints.unused(size, size)._replace(rows=np.eye(size))
        arrays = (self.constraints, context.command, context.estimate.calm_terms)
        self._find_bounds = bind(_find_bounds, self._joints, self._ranges_now, *arrays, floats=1)
        self._worst_joint = bind(_worst_joint, *arrays)
        self._braked = 0
        self._mode: Mode | None = None

    def enter(self, before: Mode) -> None:
        resumed = self.context.situation.following and before.authority is not Authority.FOLLOWING
        if resumed or before.authority is Authority.HANDED_OVER:
            self._ranges_now[:] = _ANYWHERE

    def prepare(self) -> None:
        if (mode := self.context.situation.mode) is not self._mode:
            self._mode = mode
            self._joints["speed"] = self.context.profile.speed(rules_of(mode))
            self._joints["rate"] = self.context.profile.rate(rules_of(mode))
            self._joints["tips"] = self._ankles & (mode.support is Support.STEPPING)
        if not self.estimate.continues:
            self._ranges_now[:] = _ANYWHERE
        self._find_bounds(self.estimate.latency)

    def constrain(self, attempt: int) -> bool:
        if attempt or (joint := self._worst_joint()) < 0:
            return False
        self._braked = joint
        return True

    def describe(self) -> str:
        return f"joint limit: braking {self.estimate.robot.joint_names[self._braked]}"
