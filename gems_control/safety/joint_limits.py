"""Soft position and speed limits, with the distance needed to brake."""

import math
from typing import ClassVar

import numpy as np

from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import Records, bind, helper, kernel, records
from gems_control.safety.check import Check, Context
from gems_control.safety.command import Command, Constraints
from gems_control.safety.parameters import HIGHER, LOWER, Limit, limit
from gems_description.feet import leg_joints
from gems_description.model import Array, Model, working_range


@helper
def approach_speed(distance: float, deceleration: float, horizon: float) -> float:
    """The speed from which a joint stops within `distance`, critically damped at the end."""
    settling = distance / (4.0 * horizon)
    return min(settling, math.sqrt(2.0 * deceleration * distance)) if distance > 0.0 else settling


@kernel
def _find_bounds(
    joints: Records, bounds: Constraints, command: Command, terms: Terms, latency: float
) -> None:
    for j in range(joints.size):
        joint = joints[j]
        q = terms.q[j]
        v = terms.v[j]
        peak = command.peak[j]
        joint.lower_now = min(max(joint.lower_now, q), joint.lower)
        joint.upper_now = max(min(joint.upper_now, q), joint.upper)
        # Long enough to take back a full torque at the permitted rate.
        horizon = 0.5 * peak / command.rate[j] + 0.008 + 2.0 * latency
        # Half of the spare torque, as other joints brake at the same time.
        deceleration = 0.5 * max(peak - abs(terms.weight[j]), 0.1 * peak) / terms.inertia[j, j]
        up = approach_speed(joint.upper_now - q - max(v, 0.0) * horizon, deceleration, horizon)
        down = approach_speed(q - joint.lower_now + min(v, 0.0) * horizon, deceleration, horizon)
        bounds.upper[j] = (min(up, joint.speed) - v) / horizon
        bounds.lower[j] = min((-min(down, joint.speed) - v) / horizon, bounds.upper[j])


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


class JointLimits(Check):
    """Keeps every joint within its working range and speed, whatever is requested."""

    name = "joints"
    limits: ClassVar[dict[str, Limit]] = {
        "joints.speed": limit(
            "Share of the URDF's speed limit", 0.5, "", LOWER, upper=1, per_joint=True
        ),
        "joints.margin": limit(
            "Distance kept from soft limits; at most 5 % of the range",
            math.radians(2),
            "rad",
            HIGHER,
            or_zero=True,
        ),
    }

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        limits = context.limits
        model = limits.robot.model
        size = len(model.actuated)
        ranges = _ranges(model)
        margin = np.minimum(limits["joints.margin"], 0.05 * np.ptp(ranges, axis=1))
        self._names = limits.robot.joint_names
        # A joint that starts outside its range has the "now" limits there, and they follow it in.
        self._joints = records(
            size, lower=float, upper=float, lower_now=float, upper_now=float, speed=float
        )
        self._joints["lower"] = ranges[:, 0] + margin
        self._joints["upper"] = ranges[:, 1] - margin
        speeds = np.array([joint.speed for joint in model.actuated])
        self._speeds = self._stepping_speeds = limits.per_joint("joints.speed") * speeds
        if context.support.robot.floating:
            of_legs = leg_joints(model) * limits["stepping.joint_speed"] * speeds
            self._stepping_speeds = np.maximum(self._speeds, of_legs)
        self._joints["speed"] = self._speeds
        self._stepping = False
        self.constraints = Constraints.unused(size, size)._replace(rows=np.eye(size))
        arrays = (self.constraints, context.command, context.support.terms)
        self._find_bounds = bind(_find_bounds, self._joints, *arrays, floats=1)
        self._worst_joint = bind(_worst_joint, *arrays)
        self._braked = 0
        self.restart()

    def restart(self) -> None:
        """Accept the next pose: a joint outside its range may then only come back, and is not thrown."""
        self._joints["lower_now"] = -math.inf
        self._joints["upper_now"] = math.inf

    def monitor(self) -> str | None:
        if not self.step.continues:
            self.restart()
        if self._stepping != self.step.stepping:
            self._stepping = self.step.stepping
            self._joints["speed"] = self._stepping_speeds if self._stepping else self._speeds
        self._find_bounds(self.step.latency)
        return None

    def constrain(self, attempt: int) -> bool:
        if attempt or (joint := self._worst_joint()) < 0:
            return False
        self._braked = joint
        return True

    def limiting(self) -> str:
        return f"joint limit: braking {self._names[self._braked]}"

    def take_over(self, old: "JointLimits") -> None:
        self._find_bounds(self.step.latency)
