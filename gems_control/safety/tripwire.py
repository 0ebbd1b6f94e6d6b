"""The tripwire: external force at the watched points, and torque that no point explains."""

import math
from typing import NamedTuple

import numpy as np

from gems_control.dynamics.coupling import Indices
from gems_control.dynamics.observer import Residuals
from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import bind, helper, kernel
from gems_control.kernels.small_matrices import dot, solve_symmetric, triple
from gems_control.safety.limits import Limits
from gems_control.vmc.stability import sample_poses
from gems_description.model import Array

_NOISE_DEVIATIONS = 5.0
_SMOOTHED_NOISE = 0.4  # What the second filter leaves of velocity noise, at most.
# A direction that the joints barely feel would turn their errors into a large force. With this
# prior, in collision levels, an error of the full `doubt` gives at most 3/4 of a level.
_PRIOR = 1.5


class _Tables(NamedTuple):
    floor: Array  # per joint: doubt at no load, from friction and sensor resolution
    load_friction: Array  # per joint: at rest it may act either way, so it adds to the doubt
    level: Array  # per joint: unexplained torque that stops
    rivals: Indices  # two points on one limb; only the better explanation counts
    doubt: Array  # per joint: how wrong the residual may be
    noise: Array
    left: Array  # residual that no point has explained yet
    normal: Array
    chosen: Indices
    forces: Array
    excess: Array  # per joint: unexplained torque over its threshold


@helper
def _fit(t: _Tables, jacobian: Array, prior: float, force: Array) -> float:
    """Weighted least squares for the force at one point. Returns how much it explains."""
    for a in range(3):
        force[a] = 0.0
        for b in range(3):
            t.normal[a, b] = 1.0 / prior**2 if a == b else 0.0
    for j in range(t.left.size):
        if jacobian[0, j] != 0.0 or jacobian[1, j] != 0.0 or jacobian[2, j] != 0.0:
            for a in range(3):
                weighted = jacobian[a, j] / t.doubt[j] ** 2
                force[a] += weighted * t.left[j]
                for b in range(3):
                    t.normal[a, b] += weighted * jacobian[b, j]
    evidence = triple(force, 0)
    force[0], force[1], force[2] = solve_symmetric(t.normal, evidence)
    return dot(evidence, triple(force, 0))


@kernel
def _locate(
    t: _Tables, terms: Terms, r: Residuals, model_error: float, noise: float, collision: float
) -> tuple[float, float]:
    """Fill `forces` and `excess`, and return the largest of each."""
    points, joints = t.forces.shape[0], t.left.size
    for j in range(joints):
        spread = 0.0
        for k in range(joints):
            spread += terms.inertia[j, k] ** 2
        t.noise[j] = noise * math.sqrt(spread)
        t.doubt[j] = t.floor[j] + (model_error + t.load_friction[j]) * r.load[j] + t.noise[j]
        t.left[j] = r.fast[j]
    for p in range(points):
        t.chosen[p] = 0
    largest = 0.0
    for _ in range(points):
        best, best_score = -1, -1.0
        for p in range(points):
            if t.chosen[p] == 0:
                score = _fit(t, terms.jacobians[p], _PRIOR * collision, t.forces[p])
                if score > best_score:
                    best, best_score = p, score
        if best < 0:
            break
        force = triple(t.forces[best], 0)
        largest = max(largest, math.sqrt(dot(force, force)))
        for p in range(points):
            if t.rivals[best, p] and t.chosen[p] == 0:
                t.chosen[p] = 1
                for a in range(3 if p != best else 0):
                    t.forces[p, a] = 0.0
        for a in range(3):
            for j in range(joints):
                t.left[j] -= terms.jacobians[best, a, j] * force[a]
    worst = 0.0
    for j in range(joints):
        # Unexplained by both filters: the fast one alone is noisy, and the smooth one alone lags.
        smooth = r.smooth[j] - (r.fast[j] - t.left[j])
        threshold = t.level[j] + t.doubt[j] - (1.0 - _SMOOTHED_NOISE) * t.noise[j]
        t.excess[j] = min(abs(smooth), abs(t.left[j])) / threshold
        worst = t.excess[j] if not t.excess[j] <= worst else worst
    return largest, worst


class Tripwire:
    """Tells a contact, which is reported, from a collision, which stops."""

    def __init__(
        self, limits: Limits, terms: Terms, residuals: Residuals, on_ground: Array
    ) -> None:
        self._points, self._joints = limits.points, limits.robot.model.actuated
        n, count = len(self._joints), len(self._points)
        pose = sample_poses(limits.robot, 2)[1]
        moved_by = [
            limits.robot.frame_jacobian(pose, p.frame)[:, -n:].any(axis=0) for p in self._points
        ]
        rivals = np.array(
            [[(a <= b).all() or (b <= a).all() for a in moved_by] for b in moved_by], dtype=np.int64
        )
        friction = np.array([joint.drive.coulomb_friction for joint in self._joints])
        self._tables = _Tables(
            np.where(on_ground, 1e9, 2 * friction + 0.005 * limits.peak_torque),
            limits.robot.load_friction[-n:],
            limits.per_joint("tripwire.joint_torque") * limits.peak_torque,
            rivals,
            np.zeros(n),
            np.zeros(n),
            np.zeros(n),
            np.zeros((3, 3)),
            np.zeros(count, dtype=np.int64),
            np.zeros((count, 3)),
            np.zeros(n),
        )
        self.forces = self._tables.forces
        """Estimated external force [N] at each point."""
        self.contact_level: float = limits["tripwire.contact_force"]
        self.collision_level: float = limits["tripwire.collision_force"]
        noise = (
            _NOISE_DEVIATIONS * limits["tripwire.observer_gain"] * limits["tripwire.velocity_noise"]
        )
        noise *= 2 if on_ground.any() else 1  # The base's estimate adds its own.
        self._locate = bind(
            _locate,
            self._tables,
            terms,
            residuals,
            limits["tripwire.model_error"],
            noise,
            self.collision_level,
        )
        self.force = self.joint_share = 0.0
        """The largest force at a point, and the largest unexplained torque over its threshold."""

    def check(self) -> str | None:
        """The cause for a stop, if there is one."""
        self.force, self.joint_share = self._locate()
        if self.force < self.collision_level and self.joint_share < 1.0:
            return None
        if self.force / self.collision_level >= self.joint_share:
            return f"tripwire: {self.strongest()}, over {self.collision_level:g} N"
        index = int(self._tables.excess.argmax())
        joint, torque = self._joints[index], abs(self._tables.left[index])
        return f"tripwire: {torque:.1f} N m on joint {joint.name}, from a force on or beyond {joint.child}"

    def strongest(self) -> str:
        """The largest force and where it acts, in words."""
        point = self._points[int(np.linalg.norm(self.forces, axis=1).argmax())]
        link = "" if point.name == point.frame else f" (link {point.frame})"
        return f"{self.force:.1f} N at {point.name}{link}"
