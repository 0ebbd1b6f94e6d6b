"""Mending a log's rows before they are used: their order, empty cells, wrapped angles and jumps."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from gems_description.errors import InputError
from gems_description.model import Array

Stretch = tuple[Array, Array]
"""Times [s], and for each a row of positions, of rates and of efforts. What is absent is NaN."""

SLOWEST = 0.05  # s between the rows of a log
_NEAR_A_TURN = 1.0  # rad by which the step across a wrap may differ from whole turns
_LEAST_JUMP = 0.2  # rad or m


def check_step(step: float, slowest: float = SLOWEST) -> None:
    """Refuse a log whose rows are usually more than `slowest` [s] apart."""
    if step > slowest * 1.01:
        raise InputError(
            f"its rows are {step:.3g} s apart, and at most {slowest:g} s will do. "
            "If the times are not in seconds, name their unit: 'time [ms]'"
        )


def in_order(stretches: Iterable[Stretch]) -> Iterator[Stretch]:
    """Without repeated times, and without rows that lack a value which the log otherwise has."""
    latest = -math.inf
    present = None
    for times, rows in stretches:
        known = np.isfinite(rows)
        if present is None:
            present = known.any(axis=0)
        rows[:, ~present] = np.nan
        whole = np.isfinite(times) & (known | ~present).all(axis=(1, 2))
        times = times[whole]
        rows = rows[whole]
        before = np.maximum.accumulate(np.concatenate([[latest], times]))
        if (backwards := times < before[:-1] - SLOWEST).any():
            at = int(backwards.argmax())
            raise InputError(f"its time runs backwards, from {before[at]:.3f} to {times[at]:.3f} s")
        latest = before[-1]
        fresh = times > before[:-1]
        if fresh.any():
            yield times[fresh], rows[fresh]


def unwrapped(stretches: Iterable[Stretch], turning: Sequence[bool]) -> Iterator[Stretch]:
    """With the angles of the `turning` joints carried on wherever a driver wraps them."""
    last_logged = None
    turns = np.zeros(len(turning))
    for times, rows in stretches:
        positions = rows[:, 0]
        steps = np.diff(
            positions, axis=0, prepend=positions[:1] if last_logged is None else last_logged
        )
        last_logged = positions[-1:].copy()
        whole = np.round(steps / math.tau)
        wraps = np.asarray(turning) & (abs(steps - math.tau * whole) < _NEAR_A_TURN)
        counted = turns + np.cumsum(np.where(wraps, whole, 0.0), axis=0)
        positions -= math.tau * counted
        turns = counted[-1]
        yield times, rows


def jumps(positions: Array) -> NDArray[np.bool_]:
    """For each step between rows, whether some position leaps, as when an encoder is set to zero."""
    steps = np.nan_to_num(abs(np.diff(positions, axis=0)))
    steps = steps[:, (steps > _LEAST_JUMP).any(axis=0)]
    usual = median_filter(steps, size=(7, 1), mode="mirror")
    return np.asarray((steps > _LEAST_JUMP + 10 * usual).any(axis=1))
