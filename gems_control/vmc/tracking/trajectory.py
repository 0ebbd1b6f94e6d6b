"""A joint trajectory: timed points, joined by quintics."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gems_control.vmc.tracking.spline import CHUNK, Spline, within_pieces
from gems_description.errors import InputError
from gems_description.model import Array

MAX_POINTS = 100_000
MAX_POSITIONS = 4_000_000  # points times joints
_SWING = 1e-3  # rad or m by which interpolation may pass a point
_CALMING_ROUNDS = 8


def check_size(points: int, joints: int) -> None:
    """Raise `InputError` if a trajectory of so many points and joints is past the limits."""
    if points > MAX_POINTS or points * joints > MAX_POSITIONS:
        raise InputError(
            f"{points} points of {joints} joints are past the limit of {MAX_POINTS} points, and of "
            f"{MAX_POSITIONS} points times joints; send it in parts, or with fewer points"
        )


def _length(values: Any) -> int:
    return operator.length_hint(values, 1)


def _table(name: str, values: Any, shape: tuple[int, ...]) -> Array:
    try:
        if _length(values) > CHUNK:
            rows = list(values)
            chunks = (rows[start : start + CHUNK] for start in range(0, len(rows), CHUNK))
            table = np.concatenate([np.array(chunk, dtype=float) for chunk in chunks])
        else:
            table = np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers, as many in each point") from None
    if table.shape != shape:
        raise InputError(f"{name} must have shape {shape}, got {table.shape}")
    if not np.isfinite(table).all():
        raise InputError(f"{name} of point {np.argwhere(~np.isfinite(table))[0, 0]}: not finite")
    return table


def spline_slopes(times: Array, values: Array, *, ends_at_rest: bool) -> Array:
    """At each row of `values`, the slope of the cubic spline through them.

    At its ends either the slope or the curvature is zero. SciPy's `CubicSpline` gives the same, but
    importing it adds 25 MB to a node.
    """
    from scipy.linalg import solve_banded  # Slow to import, and the gate never needs it.

    slopes = np.zeros_like(values)
    if len(times) < 2:
        return slopes
    weights = 1 / np.diff(times)
    # Row i says that the curvature is the same on both sides of point i.
    bands = np.zeros((3, len(times)))
    above, diagonal, below = bands
    above[1:] = weights
    below[:-1] = weights
    diagonal[:] = 2 * (above + below)
    unknown = slice(1, -1) if ends_at_rest else slice(None)
    # A column at a time, since SciPy holds the interpreter while it solves.
    for column, result in zip(values.T, slopes.T, strict=True):
        rises = 3 * np.diff(column) * weights**2
        sums = np.append(rises, 0.0) + np.append(0.0, rises)
        if sums[unknown].size:
            result[unknown] = solve_banded((1, 1), bands[:, unknown], sums[unknown])
    return slopes


def _calm(times: Array, states: Array, *, rates_given: bool) -> None:
    """Change one joint's filled-in rates and accelerations where they would swing it past a point.

    A spline does so where a motion ends in a rest, or turns back.
    """
    q, v, a = states.T
    slopes = np.diff(q) / np.diff(times)
    low, high = np.minimum(q[:-1], q[1:]) - _SWING, np.maximum(q[:-1], q[1:]) + _SWING
    # Given rates may say that the joint turns between two points.
    meant = rates_given & ((v[:-1] * v[1:] < 0) | ((v[:-1] + v[1:]) * slopes < 0))
    before, after = np.append(0.0, slopes), np.append(slopes, 0.0)
    # Without acceleration, and at up to twice its mean rate at the ends, a quintic never turns.
    least = 2 * np.maximum(before, after).clip(max=0.0)
    most = 2 * np.minimum(before, after).clip(min=0.0)
    for _ in range(_CALMING_ROUNDS):
        between = within_pieces(times, states)
        swings = ((between.min(axis=0) < low) | (between.max(axis=0) > high)) & ~meant
        if not swings.any():
            return
        ends = np.append(swings, False) | np.append(False, swings)
        a[ends] = 0.0
        if not rates_given:
            v[ends] = v.clip(least, most)[ends]


class JointTrajectory(Spline):
    """What a ``trajectory_msgs/JointTrajectory`` holds: a row per time [s], and a column per name.

    Rates or accelerations that are left out come from a cubic spline that starts and ends at rest,
    and are lowered where it would swing past a point. It may have `MAX_POINTS` points.

    Attributes:
        given_speeds: The most that each joint is asked for, at a point or on average between two.
    """

    def __init__(
        self,
        names: Sequence[str],
        times: ArrayLike,
        positions: ArrayLike,
        velocities: ArrayLike | None = None,
        accelerations: ArrayLike | None = None,
    ) -> None:
        self.names = tuple(names)
        check_size(_length(times), len(self.names))
        self.times = _table("times", times, (_length(times),))
        if not 0 < len(set(self.names)) == len(self.names) or not self.times.size:
            raise InputError("a trajectory needs a point, and joints that are each named once")
        steps = np.diff(self.times)
        if self.times[0] < 0 or (steps < 1e-6).any():
            index = 0 if self.times[0] < 0 else int(np.argmax(steps < 1e-6)) + 1
            raise InputError(
                f"times must rise from 0, but point {index} is at {self.times[index]:g} s"
            )
        shape = (len(self.times), len(self.names))
        q = _table("positions", positions, shape)
        self.given_speeds = abs(np.diff(q, axis=0) / steps[:, None]).max(axis=0, initial=0.0)
        if velocities is None:
            v = spline_slopes(self.times, q, ends_at_rest=True)
        else:
            v = _table("velocities", velocities, shape)
            self.given_speeds = np.maximum(self.given_speeds, abs(v).max(axis=0))
        if accelerations is None:
            a = spline_slopes(self.times, v, ends_at_rest=False)
        else:
            a = _table("accelerations", accelerations, shape)
        points = np.stack([q, v, a], axis=1)
        for column in range(len(self.names)) if accelerations is None else ():
            _calm(self.times, points[:, :, column], rates_given=velocities is not None)
        super().__init__(self.times, points)
