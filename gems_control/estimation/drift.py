"""How far the base estimate may be off, for whoever fuses it with other sensors."""

import numpy as np

from gems_description.model import Array

_SLIP = 0.05  # of the way walked; a little over the worst drift on simulated elastic legs
_VEER = 0.02  # rad for each metre; assumed
_AT_REST = np.array([0.01, 0.01, 0.01, 0.02, 0.02, 0.02])  # m and rad: gears, and the IMU's mount
_TWIST = np.array([0.05, 0.05, 0.05, 0.02, 0.02, 0.02])  # m/s and rad/s; assumed
_STRIDE = 0.02  # m under which the soles' noise does not count as a way


class Drift:
    """Standard deviations that grow with the way that the feet have gone."""

    def __init__(self) -> None:
        self._way = 0.0
        self._last: Array | None = None

    def advance(self, footprint: Array) -> None:
        """Take the place between the soles [m], a few times a second."""
        place = footprint[:2]
        self._last = place if self._last is None else self._last
        if (stride := float(np.linalg.norm(place - self._last))) > _STRIDE:
            self._way += stride
            self._last = place

    def covariances(self) -> tuple[Array, Array]:
        """Of the pose and of the twist, each as 36 numbers."""
        pose = _AT_REST + self._way * np.array([_SLIP, _SLIP, _SLIP, 0.0, 0.0, _VEER])
        return np.diag(pose**2).ravel(), np.diag(_TWIST**2).ravel()
