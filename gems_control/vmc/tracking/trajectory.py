"""A joint trajectory: timed points, joined by quintics."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from gems_description.errors import InputError
from gems_description.model import Array

_POWERS = np.arange(6)
_FACTORS = np.array([np.ones(6), _POWERS, _POWERS * (_POWERS - 1)])
_EXPONENTS = (_POWERS - np.arange(3)[:, None]).clip(min=0)
_FROM_ENDS = np.linalg.inv(np.vstack([_FACTORS * 0.0**_EXPONENTS, _FACTORS]))


def quintic(start: Array, end: Array, duration: float | Array) -> Array:
    """Coefficients, by rising power of time, between states: rows of position, rate and acceleration."""
    scales = np.asarray(duration)[..., None, None] ** _POWERS[:, None]
    ends = np.concatenate([start * scales[..., :3, :], end * scales[..., :3, :]], axis=-2)
    return _FROM_ENDS @ ends / scales


def state_of(coefficients: Array, time: float) -> Array:
    """The state of a quintic at `time`."""
    return (_FACTORS * time**_EXPONENTS) @ coefficients


def _table(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Array:
    try:
        table = np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers, as many in each point") from None
    if table.shape != shape:
        raise InputError(f"{name} must have shape {shape}, got {table.shape}")
    if not np.isfinite(table).all():
        raise InputError(f"{name} of point {np.argwhere(~np.isfinite(table))[0, 0]}: not finite")
    return table


class JointTrajectory:
    """What a ``trajectory_msgs/JointTrajectory`` holds: a row per time [s], and a column per name.

    Rates or accelerations that are left out come from a cubic spline that starts and ends at rest.
    """

    def __init__(
        self,
        names: Sequence[str],
        times: ArrayLike,
        positions: ArrayLike,
        velocities: ArrayLike | None = None,
        accelerations: ArrayLike | None = None,
    ) -> None:
        self.names, self.times = tuple(names), _table("times", times, (np.size(times),))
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
        self.points = np.stack([q, v, a], axis=1)
        self._pieces = quintic(self.points[:-1], self.points[1:], steps)
        self._lead_in = np.vstack([q[0], v[0], a[0] / 2, np.zeros((3, shape[1]))])

    def _slopes(self, values: Array, ends: str) -> Array:
        from scipy.interpolate import (
            CubicSpline,  # Slow to import, and most mechanisms never need it.
        )

        if len(values) < 2:
            return np.zeros_like(values)
        return np.asarray(CubicSpline(self.times, values, bc_type=ends)(self.times, 1))

    @property
    def duration(self) -> float:
        return float(self.times[-1])

    def at(self, time: float) -> Array:
        """Rows of position, rate and acceleration. Before the first point, that point's motion."""
        piece = int(self.times.searchsorted(time, "right")) - 1
        if piece < 0:
            return state_of(self._lead_in, time - self.times[0])
        if piece == len(self._pieces):
            return self.points[-1].copy()
        return state_of(self._pieces[piece], time - self.times[piece])

    def samples(self) -> Array:
        """The states at each point, and at three times between each two."""
        between = np.diff(self.times)[:, None] * (0.25, 0.5, 0.75)
        rows = _FACTORS * between[..., None, None] ** _EXPONENTS
        states = rows @ self._pieces[:, None]
        return np.concatenate([self.points, states.reshape(-1, *self.points.shape[1:])])
