"""Positions and orientations as scripts give and get them."""

from typing import Any, NamedTuple

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from gems_control.dynamics.rotations import quaternion_of
from gems_description.errors import InputError
from gems_description.model import Array


class Pose(NamedTuple):
    """A `position` [m], and an `orientation` as an x-y-z-w quaternion."""

    position: Array
    orientation: Array

    @classmethod
    def of(cls, matrix: Array) -> "Pose":
        return cls(matrix[:3, 3].copy(), quaternion_of(matrix[:3, :3]))

    @property
    def matrix(self) -> Array:
        """The homogeneous transform."""
        return np.array(pin.XYZQUATToSE3(np.concatenate(self)).homogeneous)


def finite(name: str, values: Any) -> Array:
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers in SI, got {values!r:.60}") from None
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be finite, got {values!r:.60}")
    return array


def positive(name: str, value: float) -> float:
    number = finite(name, value)
    if number.shape or number <= 0:
        raise InputError(f"{name} must be a number above 0, got {value!r:.60}")
    return float(number)


def vector(name: str, values: ArrayLike) -> Array:
    array = finite(name, values)
    if array.shape != (3,):
        raise InputError(f"{name} must be three numbers, got {values!r:.60}")
    return array


def quaternion(orientation: ArrayLike) -> Array:
    """From an x-y-z-w quaternion, a rotation vector [rad] or a rotation matrix."""
    array = finite("orientation", orientation)
    if array.shape == (3,):
        array = pin.exp3(array)
    if array.shape == (4,) and abs(np.linalg.norm(array) - 1) < 0.05:
        return np.asarray(array / np.linalg.norm(array))
    if array.shape == (3, 3) and abs(array @ array.T - np.eye(3)).max() < 1e-3 < np.linalg.det(
        array
    ):
        return np.array(pin.Quaternion(array).normalized().coeffs())
    raise InputError(
        "an orientation is a unit quaternion (x, y, z, w), a rotation vector or a rotation matrix, "
        f"got {orientation!r:.60}"
    )
