"""Rotations in the form that ROS messages have them."""

import numpy as np
import pinocchio as pin

from gems_description.model import Array


def quaternion_of(rotation: Array) -> Array:
    """The x-y-z-w quaternion of a rotation matrix."""
    # Given a matrix in any other order, eigenpy makes a copy and never frees it.
    return np.array(pin.Quaternion(np.asfortranarray(rotation)).coeffs())
