"""A joint trajectory: timed points, joined by quintics."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gems_control.vmc.tracking.spline import CHUNK, Spline
from gems_description.errors import InputError
from gems_description.model import Array

MAX_POINTS = 100_000
MAX_POSITIONS = 4_000_000  # points times joints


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


class JointTrajectory(Spline):
    """What a ``trajectory_msgs/JointTrajectory`` holds: a row per time [s], and a column per name.

    Rates or accelerations that are left out come from a cubic spline that starts and ends at rest.
    It may have `MAX_POINTS` points.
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
        v = (
            self._slopes(q, "clamped")
            if velocities is None
            else _table("velocities", velocities, shape)
        )
        a = (
            self._slopes(v, "natural")
            if accelerations is None
            else _table("accelerations", accelerations, shape)
        )
        super().__init__(self.times, np.stack([q, v, a], axis=1))

    def _slopes(self, values: Array, ends: str) -> Array:
        from scipy.interpolate import (
            CubicSpline,  # Slow to import, and most mechanisms never need it.
        )

        if len(values) < 2:
            return np.zeros_like(values)
        # SciPy holds the interpreter while it solves, so long ones go a joint at a time.
        groups = np.array_split(values, values.shape[1] if len(values) > CHUNK else 1, axis=1)
        return np.hstack([CubicSpline(self.times, y, bc_type=ends)(self.times, 1) for y in groups])
