"""Quintics through states. A state has rows of position, rate and acceleration, and a column per joint."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from gems_description.model import Array

CHUNK = 256
"""Points that are worked on at a time. It bounds memory, and lets the control loop's thread run."""

_POWERS = np.arange(6)
_FACTORS = np.array([np.ones(6), _POWERS, _POWERS * (_POWERS - 1)])
_EXPONENTS = (_POWERS - np.arange(3)[:, None]).clip(min=0)
_FROM_ENDS = np.linalg.inv(np.vstack([_FACTORS * 0.0**_EXPONENTS, _FACTORS]))
# Denser toward the ends of a piece, where a swing past them may be short.
_WITHIN = np.sin(np.pi * np.arange(1, 16)[:, None] / 32) ** (2 * _POWERS) @ _FROM_ENDS


def at_rest(positions: Array) -> Array:
    return np.vstack([positions, np.zeros((2, len(positions)))])


def within_pieces(times: Array, states: Array) -> Array:
    """One joint's positions at some times within each piece, from a state for each of `times`."""
    scales = np.diff(times)[:, None] ** _POWERS[:3]
    ends = np.hstack([states[:-1] * scales, states[1:] * scales])
    return np.asarray(_WITHIN @ ends.T)


class Spline:
    """Passes through `points` at rising `times`. Outside of them it gives the nearest point."""

    def __init__(self, times: ArrayLike, points: ArrayLike) -> None:
        self.times = np.asarray(times, float)
        self.points = np.asarray(points, float)
        self._pieces = np.empty((len(self.times) - 1, len(_POWERS), self.points.shape[2]))
        for pieces, knots in self._chunks():
            points = self.points[knots]
            scales = np.diff(self.times[knots])[:, None, None] ** _POWERS[:, None]
            ends = np.hstack([points[:-1] * scales[:, :3], points[1:] * scales[:, :3]])
            self._pieces[pieces] = _FROM_ENDS @ ends / scales

    def _chunks(self) -> Iterator[tuple[slice, slice]]:
        """Some of the pieces, and the points at their ends."""
        for start in range(0, len(self._pieces), CHUNK):
            yield slice(start, start + CHUNK), slice(start, start + CHUNK + 1)

    @property
    def duration(self) -> float:
        return float(self.times[-1])

    def at(self, time: float) -> Array:
        """The state at `time`."""
        piece = int(self.times.searchsorted(time, "right")) - 1
        if not 0 <= piece < len(self._pieces):
            return np.array(self.points[max(piece, 0)])
        return np.asarray(_FACTORS * (time - self.times[piece]) ** _EXPONENTS @ self._pieces[piece])

    def slowed(self, factor: float, since: float) -> "Spline":
        """The same path, `factor` times slower, and at the same place at the time `since`."""
        scales = factor ** -np.arange(3.0)[:, None]
        return Spline(since + factor * (self.times - since), self.points * scales)

    def extremes(self) -> tuple[Array, Array]:
        """The least and the greatest of each entry of the state, at eight times in each piece."""
        least = self.points[-1].copy()
        greatest = least.copy()
        for pieces, knots in self._chunks():
            within = np.diff(self.times[knots])[:, None] * np.arange(8) / 8
            powers = _FACTORS * (within[..., None] ** _POWERS)[..., _EXPONENTS]
            states = powers @ self._pieces[pieces, None]
            least = np.minimum(least, states.min(axis=(0, 1)))
            greatest = np.maximum(greatest, states.max(axis=(0, 1)))
        return least, greatest
