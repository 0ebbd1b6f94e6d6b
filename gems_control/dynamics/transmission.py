"""Drives that share joints: belts, differentials, tendons."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from gems_description.errors import InputError


class Transmission:
    """Motor torques u give joint torques ``tau = B u``, and motor angles are ``B^T q``.

    `matrix` is B, with a row per joint and a column per motor.
    """

    def __init__(self, joints: Sequence[str], motors: Sequence[str], matrix: ArrayLike) -> None:
        self.joints = tuple(joints)
        self.motors = tuple(motors)
        self.matrix = np.array(matrix, dtype=float)
        size = len(self.joints)
        if len(self.motors) != size or self.matrix.shape != (size, size):
            raise InputError(
                f"a transmission of {size} joints needs {size} motors and a {size} by {size} "
                f"matrix, got {len(self.motors)} and shape {self.matrix.shape}"
            )
        if not np.isfinite(self.matrix).all() or np.linalg.matrix_rank(self.matrix) < size:
            raise InputError("the transmission's matrix is singular: a joint cannot be driven")
