"""Mimic joints as a constant linear map, ``q_full = G q + c``.

Pinocchio's own mimic joints break its forward dynamics, so it gets the full model.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gems_control.kernels.compiled import helper, kernel
from gems_description.model import Array

Indices = NDArray[np.int64]


class Coupling(NamedTuple):
    """G by rows, for kernels: full rate i is the sum of ``gain[i, k] * v[source[i, k]]``."""

    source: Indices
    gain: Array
    offset: Array

    @classmethod
    def from_matrix(cls, matrix: Array, offset: Array) -> "Coupling":
        width = int((matrix != 0).sum(axis=1).max())
        source = np.ascontiguousarray(np.argsort(matrix == 0, axis=1, kind="stable")[:, :width])
        return cls(source, np.take_along_axis(matrix, source, axis=1), offset.copy())


@helper
def expand_rates(coupling: Coupling, v: Array, v_full: Array) -> None:
    source, gain, _ = coupling
    for i in range(source.shape[0]):
        v_full[i] = 0.0
        for k in range(source.shape[1]):
            v_full[i] += gain[i, k] * v[source[i, k]]


@kernel
def expand_positions(coupling: Coupling, q: Array, v: Array, q_full: Array) -> bool:
    """Fill `q_full`, and say whether `q` and `v` are finite."""
    source, gain, offset = coupling
    shift = q.size - v.size  # A floating base has seven positions and six rates.
    for i in range(7 * shift):
        q_full[i] = q[i]
    for i in range(6 * shift, source.shape[0]):
        q_full[i + shift] = offset[i]
        for k in range(source.shape[1]):
            q_full[i + shift] += gain[i, k] * q[source[i, k] + shift]
    total = 0.0
    for i in range(v.size):
        total += q[i + shift] + v[i]
    return math.isfinite(total + q[0])
