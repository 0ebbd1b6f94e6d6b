"""From a log at any rate to smoothed samples with accelerations, a stretch at a time."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from gems_control.identification.cleaning import Stretch, check_step, in_order, jumps, unwrapped
from gems_description.errors import InputError
from gems_description.model import Array

PERIOD = 0.02  # s between samples
_GRID = 0.001  # s; logs are interpolated onto this
_STRIDE = round(PERIOD / _GRID)
_SHORTEST_WINDOW = 0.12  # s; passes 2 Hz within 3 %
_BLOCKS = 12
_HELD_OUT_EVERY = 4
_AT_REST = 0.04  # rad/s or m/s, below which friction may be anything up to its limit
_LEAST_TRAVEL = 0.02  # rad or m; a joint that stays within this stood still


@dataclass
class Samples:
    """A row per sample and a column per joint. `tau` is NaN for a joint without effort."""

    names: Sequence[str]
    q: Array
    v: Array
    a: Array
    tau: Array
    window: float
    gaps: int

    @property
    def seconds(self) -> float:
        return len(self.q) * PERIOD

    @property
    def moved(self) -> NDArray[np.bool_]:
        """For each joint, whether it went anywhere."""
        swung = self.moving(np.arange(len(self.q))).mean(axis=0) > 0.1
        return np.asarray(swung | (np.ptp(self.q, axis=0) > _LEAST_TRAVEL))

    def split(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The rows to fit to, and three stretches, a quarter in all, to judge the fit on."""
        # Rest counts little, or a long wait after the motion would be all that judges the fit.
        weights = np.where((abs(self.v) > _AT_REST).any(axis=1), 100, 1)
        blocks = (np.cumsum(weights) - weights) * _BLOCKS // weights.sum()
        held_out = blocks % _HELD_OUT_EVERY == _HELD_OUT_EVERY - 1
        return np.flatnonzero(~held_out), np.flatnonzero(held_out)

    def moving(self, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Where a joint kept sliding one way throughout the smoothing window."""
        return abs(self.v[rows]) > _AT_REST + abs(self.a[rows]) * self.window / 4


class _Smoother:
    """One symmetric window for every signal, so that none lags another."""

    def __init__(self, step: float, origin: float) -> None:
        check_step(step)
        half = _STRIDE * math.ceil(max(_SHORTEST_WINDOW, 8 * step) / (2 * PERIOD) - 0.1)
        self.window = 2 * half * _GRID
        self._origin = origin
        self._half = half
        self.longest_step = max(self.window / 4, 3 * step)
        lag = np.arange(-half, half + 1) * _GRID
        mean = np.cos(np.pi * lag / self.window) ** 4
        slope = -np.gradient(mean)
        curve = -np.gradient(slope)
        curve -= mean * curve.sum() / mean.sum()
        self._kernels = np.array(
            [mean / mean.sum(), slope / (slope @ lag), 2 * curve / (curve @ lag**2)]
        )
        self._next = 0
        self.rate_moments: Array | float = 0.0

    def smooth(self, times: Array, rows: Array) -> Array:
        """q, v, a and tau at each sample time that these rows surround and earlier ones did not."""
        margin = self._half * _GRID - 1e-6
        first = max(self._next, math.ceil((times[0] - self._origin + margin) / PERIOD))
        last = math.floor((times[-1] - self._origin - margin) / PERIOD)
        if last < first:
            return np.zeros((4, 0, rows.shape[2]))
        self._next = last + 1
        grid = np.arange(first * _STRIDE - self._half, last * _STRIDE + self._half + 1) * _GRID
        place = np.interp(grid, times - self._origin, np.arange(len(times)))
        before = np.minimum(place.astype(int), len(times) - 2)
        share = (place - before)[:, None, None]
        even = rows[before] + share * (rows[before + 1] - rows[before])
        windows = sliding_window_view(even.reshape(len(grid), -1), 2 * self._half + 1, axis=0)
        filtered = self._kernels @ windows[::_STRIDE].swapaxes(1, 2)
        (q, v, tau), (q_rate, v_rate, _), (q_curve, _, _) = np.moveaxis(
            filtered.reshape(-1, 3, *rows.shape[1:]), 0, 2
        )
        # A measured rate that is not the position's derivative has another unit or sign.
        self.rate_moments = self.rate_moments + np.array(
            [(q_rate * q_rate).sum(0), (v * q_rate).sum(0), np.full(q.shape[1], len(q))]
        )
        known = np.isfinite(v)
        return np.array([q, np.where(known, v, q_rate), np.where(known, v_rate, q_curve), tau])


def smoothed(
    stretches: Iterable[Stretch], names: Sequence[str], turning: Sequence[bool] = ()
) -> Samples:
    """Smooth a log. Nothing is made up across a gap or a jump: the samples around it are left out.

    Args:
        stretches: The log.
        names: Its joints.
        turning: For each, whether its position is an angle, which may wrap. By default none is.
    """
    smoother = None
    pieces = []
    gaps = 0
    kept: Stretch = np.zeros(0), np.zeros((0, 3, len(names)))
    for stretch in unwrapped(in_order(stretches), turning or [False] * len(names)):
        times, rows = (np.concatenate(pair) for pair in zip(kept, stretch, strict=True))
        if len(times) < 2:
            kept = times, rows
            continue
        smoother = smoother or _Smoother(float(np.median(np.diff(times))), times[0])
        breaks = np.flatnonzero((np.diff(times) > smoother.longest_step) | jumps(rows[:, 0])) + 1
        gaps += len(breaks)
        for unbroken in zip(np.split(times, breaks), np.split(rows, breaks), strict=True):
            pieces.append(smoother.smooth(*unbroken))
        start = max(unbroken[0].searchsorted(times[-1] - smoother.window - 2 * PERIOD) - 1, 0)
        kept = unbroken[0][start:], unbroken[1][start:]
    count = sum(piece.shape[1] for piece in pieces)
    if smoother is None or count * PERIOD < 1.0:
        raise InputError(
            f"it has only {count * PERIOD:.2f} s of usable motion"
            + (f" between its {gaps} gaps" if gaps else "")
            + ", and 1 s is the least"
        )
    _check_rates(names, *np.asarray(smoother.rate_moments))
    q, v, a, tau = np.concatenate(pieces, axis=1)
    for name in (name for name, known in zip(names, np.isfinite(q[0]), strict=True) if not known):
        raise InputError(f"it has no positions of {name}")
    tau[:, ~tau.any(axis=0)] = np.nan  # As a driver without a torque sensor reports.
    if not np.isfinite(tau[0]).any():
        raise InputError("it has no efforts, or only zeros: record the joints' torques too")
    return Samples(names, q, v, a, tau, smoother.window, gaps)


def _check_rates(names: Sequence[str], squares: Array, products: Array, counts: Array) -> None:
    for name, square, product, count in zip(names, squares, products, counts, strict=True):
        if square > count * _AT_REST**2 and abs(product / square - 1) > 0.2:
            raise InputError(
                f"the velocity of {name} is {product / square:.3g} times the rate of its position; "
                "check the units of time, position and velocity"
            )
