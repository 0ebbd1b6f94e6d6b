"""Soft position and speed limits, with the distance needed to brake."""

import math
from typing import NamedTuple

import numpy as np

from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import bind, helper, kernel
from gems_control.safety.command import Command, push
from gems_control.safety.limits import Limits
from gems_description.model import Array

_SWEEPS = 12
_NOTICED = 0.01  # Share of peak torque from which a correction counts as `limited`.


class _Tables(NamedTuple):
    lower: Array
    upper: Array
    speed: Array
    lower_now: Array  # Further out than the limits while a joint that started there comes back.
    upper_now: Array
    slowest: Array  # bounds on the acceleration, at this step
    fastest: Array
    correction: Array


@helper
def _approach_speed(distance: float, deceleration: float, horizon: float) -> float:
    """The speed from which a joint stops within `distance`, critically damped at the end."""
    settling = distance / (4.0 * horizon)
    return min(settling, math.sqrt(2.0 * deceleration * distance)) if distance > 0.0 else settling


@kernel
def _find_bounds(t: _Tables, command: Command, terms: Terms, latency: float) -> None:
    for j in range(t.speed.size):
        q, v, peak = terms.q[terms.q.size - t.speed.size + j], terms.v[j], command.peak[j]
        t.lower_now[j] = min(max(t.lower_now[j], q), t.lower[j])
        t.upper_now[j] = max(min(t.upper_now[j], q), t.upper[j])
        # Long enough to take back a full torque at the permitted rate.
        horizon = 0.5 * peak / command.rate[j] + 0.008 + 2.0 * latency
        # Half of the spare torque, as other joints brake at the same time.
        deceleration = 0.5 * max(peak - abs(terms.weight[j]), 0.1 * peak) / terms.inertia[j, j]
        up = _approach_speed(t.upper_now[j] - q - max(v, 0.0) * horizon, deceleration, horizon)
        down = _approach_speed(q - t.lower_now[j] + min(v, 0.0) * horizon, deceleration, horizon)
        t.fastest[j] = (min(up, t.speed[j]) - v) / horizon
        t.slowest[j] = min((-min(down, t.speed[j]) - v) / horizon, t.fastest[j])


@kernel
def _restrain(t: _Tables, command: Command, terms: Terms) -> float:
    """The least change of torque, by kinetic energy, that keeps all accelerations in bounds.

    Projected Gauss-Seidel. Returns the largest correction as a share of peak torque.
    """
    for j in range(t.speed.size):
        t.correction[j] = 0.0
    for _ in range(_SWEEPS):
        moved = 0.0
        for j in range(t.speed.size):
            free = command.acceleration[j] - terms.inverse[j, j] * t.correction[j]
            wanted = (min(max(free, t.slowest[j]), t.fastest[j]) - free) / terms.inverse[j, j]
            if wanted != t.correction[j]:
                added = push(command, terms, j, wanted - t.correction[j])
                t.correction[j] += added
                moved = max(moved, abs(added) / command.peak[j])
        if moved < 1e-4:
            break
    largest = 0.0
    for j in range(t.speed.size):
        largest = max(largest, abs(t.correction[j]) / command.peak[j])
    return largest


class JointLimits:
    """Keeps every joint within its working range and speed, whatever is requested."""

    def __init__(self, limits: Limits, terms: Terms, command: Command, on_ground: Array) -> None:
        self._joints = joints = limits.robot.model.actuated
        ranges = np.array(
            [(max(j.soft[0], j.travel[0]), min(j.soft[1], j.travel[1])) for j in joints]
        )
        speed = np.array([joint.speed for joint in joints])
        for follower in limits.robot.model.moving:
            if (
                (mimic := follower.mimic)
                and mimic.multiplier
                and follower.travel[0] < follower.travel[1]
            ):
                leader = limits.robot.joint_index(mimic.leader)
                low, high = sorted(
                    (end - mimic.offset) / mimic.multiplier for end in follower.travel
                )
                ranges[leader] = np.clip(ranges[leader], low, high)
        margin = np.minimum(limits["joints.margin"], 0.05 * np.ptp(ranges, axis=1))
        lower, upper = ranges[:, 0] + margin, ranges[:, 1] - margin
        # The model here has no ground in it, and a wrong correction would cost the balance.
        lower, upper = np.where(on_ground, -math.inf, lower), np.where(on_ground, math.inf, upper)
        speed = np.where(on_ground, math.inf, speed)
        scratch = np.zeros((3, len(joints)))
        self._tables = _Tables(
            lower,
            upper,
            speed * limits.per_joint("joints.speed"),
            lower.copy(),
            upper.copy(),
            *scratch,
        )
        self._peak = command.peak
        self.prepare = bind(_find_bounds, self._tables, command, terms, floats=1)
        self._restrain = bind(_restrain, self._tables, command, terms)
        self.start_anywhere()

    def start_anywhere(self) -> None:
        """Accept the next pose: a joint outside its range may then only come back, and is not thrown."""
        self._tables.lower_now[:], self._tables.upper_now[:] = -math.inf, math.inf

    def restrain(self) -> bool:
        """Correct the command, and say whether that was felt."""
        return self._restrain() > _NOTICED

    def limiting(self) -> str:
        joint = self._joints[int((abs(self._tables.correction) / self._peak).argmax())]
        return f"joint limit: braking {joint.name}"
