"""Whether stiffness and damping, fed back late, are stable on a robot's inertia.

Linearised, the loop is M q'' + B q' = -K q(t - T) - D q'(t - T), where T is the delay plus half a
period, and B is the joints' own damping. Without B, one mode, with k and d per unit of inertia, is
stable inside the curve k = w^2 cos(w T), d = w sin(w T). That region is convex, and M, K and D are
symmetric. So the whole robot is stable if K and D satisfy, as matrices, each side of a polygon
inside the curve.

B has no delay, so it only widens the region. It counts on the sides that ask for enough damping,
and not on those that forbid too much.
"""

import math

import numpy as np

from gems_description.model import Array

TOLERATED_GROWTH = 0.5
"""1/s. Any delay lets an undamped spring's swing grow; this slowly, friction stops it."""
MAX_INERTANCE_SHARE = 0.5
"""Of the robot's own inertia. Fed back late, a virtual inertia as large as that is unstable."""
GROUND_LAG = 0.02
"""Seconds that legs, soles and floor add to a force on a standing body. Fitted to GEMs in MuJoCo."""

_CORNERS = np.array([0.0, 0.25, 0.5, 0.75, 1.0, 1.2, 1.4, math.pi / 2])  # w T
_LEAST_INERTIA = 1e-10  # Massless links can leave a motion with none.


class Margins:
    """The conditions for stability, as matrices that must be positive definite.

    A `total` is the mechanism's K, D and virtual inertia at each pose: (3, poses, n, n), where n
    counts the robot's rates and then the virtual states.

    Args:
        inertia: The robot's mass matrix at each pose, (poses, nv, nv).
        own_damping: The joints' viscous friction, (nv, nv).
        virtual_size: How many virtual states follow the robot's rates.
        lag: T [s].
    """

    def __init__(self, inertia: Array, own_damping: Array, virtual_size: int, lag: float) -> None:
        self._nv = nv = len(own_damping)
        padding = (0, virtual_size)
        self._inertia = np.pad(inertia + _LEAST_INERTIA * np.eye(nv), [(0, 0), padding, padding])
        self._own_damping = np.pad(own_damping, padding)
        k = _CORNERS**2 * np.cos(_CORNERS)
        d = _CORNERS * np.sin(_CORNERS)
        # Each side is a K T^2 + b D T <= c M.
        a = np.diff(d)
        b = -np.diff(k)
        c = a * k[:-1] + b * d[:-1]
        self._credit = lag * np.maximum(-b, 0.0)
        self._weights = np.column_stack(
            [-a * lag**2, -b * lag, c + 2 * TOLERATED_GROWTH * self._credit]
        )
        """Per side, what a unit of K, of D and of inertia adds to its margin."""

    def hold(self, total: Array) -> bool:
        """Whether the loop is stable."""
        try:
            np.linalg.cholesky(self._sides(total))
            np.linalg.cholesky(self._inertance_margin(total))
        except np.linalg.LinAlgError:
            return False
        return True

    def weakest(self, total: Array) -> tuple[int, Array, Array]:
        """The least stable motion: its pose, its rates, and how K, D and inertia there harm it."""
        nv = self._nv
        moments, motions = np.linalg.eigh(self._inertance_margin(total))
        if moments.min() <= 0:
            pose = int(moments[:, 0].argmin())
            motion = np.pad(motions[pose, :, 0], (0, total.shape[-1] - nv))
            return pose, motion, np.array([0.0, 0.0, 1.0])
        # Scaled by inertia, so that a wrist and a trunk compare.
        diagonal = np.diagonal(self._inertia + total[2], axis1=1, axis2=2)
        scale = 1 / np.sqrt(np.maximum(diagonal, _LEAST_INERTIA))
        margins, motions = np.linalg.eigh(self._sides(total) * scale[:, None] * scale[..., None])
        side, pose = map(int, np.unravel_index(margins[..., 0].argmin(), margins.shape[:2]))
        return pose, scale[pose] * motions[side, pose, :, 0], -self._weights[side]

    def _sides(self, total: Array) -> Array:
        stiffness, damping, virtual = total
        terms = np.array([stiffness, damping, self._inertia + virtual])
        undelayed = self._credit[:, None, None, None] * self._own_damping
        return np.tensordot(self._weights, terms, axes=1) + undelayed

    def _inertance_margin(self, total: Array) -> Array:
        """The robot feels a virtual inertia less, where virtual states are free to give way."""
        nv = self._nv
        virtual = total[2]
        felt = virtual[:, :nv, :nv]
        across = virtual[:, nv:, :nv]
        if across.any():
            felt = felt - across.transpose(0, 2, 1) @ np.linalg.solve(virtual[:, nv:, nv:], across)
        return MAX_INERTANCE_SHARE * self._inertia[:, :nv, :nv] - felt


class StandingMargins(Margins):
    """Also asks that the body's translation is stable with `GROUND_LAG` more."""

    def __init__(self, inertia: Array, own_damping: Array, virtual_size: int, lag: float) -> None:
        super().__init__(inertia, own_damping, virtual_size, lag)
        self._on_ground = Margins(inertia[:, :3, :3], np.zeros((3, 3)), 0, lag + GROUND_LAG)

    def hold(self, total: Array) -> bool:
        return self._on_ground.hold(total[..., :3, :3]) and super().hold(total)

    def weakest(self, total: Array) -> tuple[int, Array, Array]:
        if not super().hold(total):
            return super().weakest(total)
        pose, translation, harm = self._on_ground.weakest(total[..., :3, :3])
        return pose, np.pad(translation, (0, total.shape[-1] - 3)), harm
