"""Inertia tensors as files give them: xx, xy, xz, yy, yz, zz, each rounded."""

import numpy as np

from gems_description.model import Array, Vector

# Three printed digits can put a zero moment this far below zero.
_ROUNDING_SHARE = 1e-3  # of the largest principal moment
_ROUNDING_FLOOR = 1e-6  # kg m^2: a gram at 3 cm. Placeholder links often hold noise of this size.


def tensor(inertia: Vector) -> Array:
    """The symmetric 3 by 3 matrix."""
    xx, xy, xz, yy, yz, zz = inertia
    return np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]], dtype=float)


def is_possible(inertia: Vector) -> bool:
    """Whether no principal moment is negative by more than rounding.

    The triangle inequality is not asked for: many vendors' files break it, and dynamics do not
    depend on it.
    """
    least, _, most = np.linalg.eigvalsh(tensor(inertia))
    return bool(least >= -max(_ROUNDING_SHARE * most, _ROUNDING_FLOOR))


def without_rounding(inertia: Vector) -> Vector:
    """The nearest inertia that has no negative principal moment."""
    moments, axes = np.linalg.eigh(tensor(inertia))
    if moments[0] >= 0:
        return inertia
    return tuple((axes * moments.clip(min=0) @ axes.T)[np.triu_indices(3)].tolist())
