"""A spring and a damper that explain one joint's effort."""

from typing import NamedTuple

import numpy as np

from gems_control.identification.samples import Samples
from gems_description.errors import InputError
from gems_description.model import Array

_DISTINCT = 0.1  # share of a signal that the others must leave unexplained


class SpringFit(NamedTuple):
    """The effort is ``stiffness (rest - q) - damping v``, or if `driven` what overcomes that and `inertia`."""

    stiffness: float
    damping: float
    rest: float
    driven: bool
    inertia: float | None
    error: float
    """RMS, on samples that were not used for the fit."""
    spread: float
    """The effort's own standard deviation, to compare the error with."""


def _distinct(signal: Array, others: Array) -> bool:
    left = signal - others @ np.linalg.lstsq(others, signal, rcond=None)[0]
    return bool(left.std() > _DISTINCT * signal.std() + 1e-9)


def fit_spring(samples: Samples) -> SpringFit:
    """Fit the first joint of `samples`."""
    (training, held_out) = samples.split()
    effort = samples.tau[:, 0]
    table = np.column_stack(
        [np.ones(len(effort)), samples.q[:, 0], samples.v[:, 0], samples.a[:, 0]]
    )
    if not samples.moving(training).any() or not _distinct(table[training, 2], table[training, :2]):
        raise InputError(
            f"{samples.names[0]} must move back and forth to tell a spring from a damper"
        )
    # In a free swing, or at one frequency, acceleration only repeats position and rate.
    if not _distinct(table[training, 3], table[training, :3]):
        table = table[:, :3]
    terms = np.linalg.lstsq(table[training], effort[training], rcond=None)[0]
    error = np.sqrt(np.mean((table[held_out] @ terms - effort[held_out]) ** 2))
    driven = bool(terms[1:3] @ table[:, 1:3].std(axis=0) > 0)
    _, stiffness, damping, *inertia = (terms if driven else -terms).tolist()
    return SpringFit(
        stiffness,
        damping,
        float(-terms[0] / terms[1]),
        driven,
        inertia[0] if inertia else None,
        float(error),
        float(effort.std()),
    )
