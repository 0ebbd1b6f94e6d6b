"""Quintics through states. A state has rows of position, rate and acceleration, and a column per joint."""

import numpy as np
from numpy.typing import ArrayLike

from gems_description.model import Array

_POWERS = np.arange(6)
_FACTORS = np.array([np.ones(6), _POWERS, _POWERS * (_POWERS - 1)])
_EXPONENTS = (_POWERS - np.arange(3)[:, None]).clip(min=0)
_FROM_ENDS = np.linalg.inv(np.vstack([_FACTORS * 0.0**_EXPONENTS, _FACTORS]))


def at_rest(positions: Array) -> Array:
    return np.vstack([positions, np.zeros((2, len(positions)))])


class Spline:
    """Passes through `points` at rising `times`. Outside of them it gives the nearest point."""

    def __init__(self, times: ArrayLike, points: ArrayLike) -> None:
        self.times, self.points = np.asarray(times, float), np.asarray(points, float)
        scales = np.diff(self.times)[:, None, None] ** _POWERS[:, None]
        ends = np.hstack([self.points[:-1] * scales[:, :3], self.points[1:] * scales[:, :3]])
        self._pieces = _FROM_ENDS @ ends / scales

    @property
    def duration(self) -> float:
        return float(self.times[-1])

    def at(self, time: float) -> Array:
        """The state at `time`."""
        piece = int(self.times.searchsorted(time, "right")) - 1
        if not 0 <= piece < len(self._pieces):
            return np.array(self.points[max(piece, 0)])
        return np.asarray(_FACTORS * (time - self.times[piece]) ** _EXPONENTS @ self._pieces[piece])

    def samples(self) -> Array:
        """The states at each point, and at seven times between each two."""
        between = np.diff(self.times)[:, None] * np.arange(1, 8) / 8
        states = _FACTORS * between[..., None, None] ** _EXPONENTS @ self._pieces[:, None]
        return np.concatenate([self.points, states.reshape(-1, *self.points.shape[1:])])
