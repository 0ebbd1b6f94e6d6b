"""External force at the watched points, and the torque that they leave unexplained at each joint."""

import math
from typing import NamedTuple

import numpy as np

from gems_control.dynamics.coupling import Indices
from gems_control.dynamics.snapshot import Terms
from gems_control.estimation.force_fit import GRIP
from gems_control.estimation.link_forces import LinkForces
from gems_control.estimation.memory import Memory
from gems_control.estimation.observer import MomentumObserver, Residuals
from gems_control.estimation.residual_changes import ResidualChanges
from gems_control.estimation.settings import Settings
from gems_control.estimation.support import Support
from gems_control.estimation.touches import Touches
from gems_control.kernels.compiled import Record, Records, bind, helper, kernel, records
from gems_control.kernels.small_matrices import (
    ZERO,
    combine,
    dot,
    norm,
    solve_symmetric,
    store,
    triple,
)
from gems_description.model import Array

_NOISE_DEVIATIONS = 5.0
_SMOOTHED_NOISE = 0.4  # What the second filter leaves of velocity noise, at most.
_LOWEST_GAIN = 40.0  # 1/s to which the observer slows for coarse encoders
# A direction that the joints barely feel would turn their errors into a large force. With this
# prior, in collision levels, an error of the full uncertainty gives at most 3/4 of a level.
_PRIOR = 1.5


class _Tables(NamedTuple):
    joints: Records
    slack: Array  # per joint, what an intended contact may add, as it is not quite at its point
    rivals: Indices  # two points on one limb; only the better explanation counts
    moves: Indices  # per point, the joints that move it
    normal: Array
    chosen: Indices
    forces: Array
    levels: Array  # per point, the force that stops
    grips: Array  # per point, how far from it an intended contact may act; 0 if none is
    intended: Array
    patches: Records  # as in `Touches`
    patch_jacobians: Array
    fitted: Array


@helper
def _fit(t: _Tables, jacobian: Array, prior: float, force: Array) -> float:
    """Weighted least squares for the force at one point. Returns how much it explains."""
    for a in range(3):
        force[a] = 0.0
        for b in range(3):
            t.normal[a, b] = 1.0 / prior**2 if a == b else 0.0
    for j in range(t.joints.size):
        joint = t.joints[j]
        if joint.felt and (jacobian[0, j] != 0.0 or jacobian[1, j] != 0.0 or jacobian[2, j] != 0.0):
            for a in range(3):
                weighted = jacobian[a, j] / joint.uncertainty**2
                force[a] += weighted * joint.unexplained
                for b in range(3):
                    t.normal[a, b] += weighted * jacobian[b, j]
    evidence = triple(force, 0)
    store(force, 0, solve_symmetric(t.normal, evidence))
    return dot(evidence, triple(force, 0))


@helper
def _explain(t: _Tables, terms: Terms) -> tuple[float, float]:
    """Give the residual to the points, the best explanation first.

    Returns:
        The largest force, and the largest share of a point's level.
    """
    points = t.forces.shape[0]
    for p in range(points):
        t.chosen[p] = 0
    largest = 0.0
    share = 0.0
    for _ in range(points):
        best = -1
        best_score = -1.0
        for p in range(points):
            if t.chosen[p] == 0:
                score = _fit(t, terms.jacobians[p], _PRIOR * t.levels[p], t.forces[p])
                if score > best_score:
                    best = p
                    best_score = score
        if best < 0:
            break
        force = triple(t.forces[best], 0)
        largest = max(largest, norm(force))
        share = max(share, norm(force) / t.levels[best])
        for p in range(points):
            if t.rivals[best, p] and t.chosen[p] == 0:
                t.chosen[p] = 1
                store(t.forces[p], 0, force if p == best else ZERO)
        for j in range(t.joints.size):
            column = triple(terms.jacobians[best, :, j], 0)
            t.joints[j].unexplained -= dot(column, force)
            if t.grips[best] > 0.0 and t.moves[best, j]:
                t.slack[j] += t.grips[best] * norm(force)
                t.intended[j] += abs(dot(column, force))
    return largest, share


@helper
def _bear_on_surfaces(t: _Tables, r: Residuals) -> float:
    """Give each surface what it can bear of the residual: a push, and friction. Returns the largest."""
    largest = 0.0
    for index in range(t.patches.size):
        patch = t.patches[index]
        patch.force = patch.pressing = patch.lasting = 0.0
        if not patch.near:
            continue
        jacobian = t.patch_jacobians[index]
        normal = triple(patch.normal, 0)
        _fit(t, jacobian, _PRIOR * patch.most, t.fitted)
        force = triple(t.fitted, 0)
        largest = max(largest, norm(force))
        along = combine(1.0, force, -dot(normal, force), normal)
        patch.pressing = min(max(dot(normal, force), 0.0), patch.most)
        grip = min(patch.friction * patch.pressing / max(norm(along), 1e-9), 1.0)
        force = combine(patch.pressing, normal, grip, along)
        patch.force = norm(force)
        evidence = ZERO
        for j in range(t.joints.size):
            column = triple(jacobian[:, j], 0)
            joint = t.joints[j]
            if joint.felt and norm(column) > 0.0:
                joint.unexplained -= dot(column, force)
                evidence = combine(1.0, evidence, r.slow[j] / joint.uncertainty**2, column)
                t.slack[j] += patch.spread * patch.force
                t.intended[j] += abs(dot(column, force)) + patch.spread * patch.force
        patch.lasting = max(dot(normal, solve_symmetric(t.normal, evidence)), 0.0)
    return largest


@kernel
def _find_noise(joints: Records, terms: Terms) -> None:
    for j in range(joints.size):
        variance = 0.0
        for k in range(joints.size):
            variance += (terms.inertia[j, k] * joints[k].acceleration_noise) ** 2
        joints[j].noise = math.sqrt(variance)


@kernel
def _allow(joints: Records, rates: Array, r: Residuals, gain: float, dt: float) -> None:
    """Find the range of each residual that unknown friction and an unknown rotor can give.

    A heavier rotor feels like a torque against the acceleration. A blow acts along it.
    """
    share = -math.expm1(-gain * dt)
    for j in range(joints.size):
        joint = joints[j]
        rates[0, j] += share * (r.acceleration[j] - rates[0, j])  # As the two residuals are.
        rates[1, j] += share * (rates[0, j] - rates[1, j])
        joint.least = -joint.unknown_friction - joint.unknown_inertia * max(
            rates[0, j], rates[1, j], 0.0
        )
        joint.most = joint.unknown_friction - joint.unknown_inertia * min(
            rates[0, j], rates[1, j], 0.0
        )


@helper
def _beyond(joint: Record, residual: float) -> float:
    """The part of a residual that the drive cannot have caused."""
    return float(residual - min(max(residual, joint.least), joint.most))


@kernel
def _locate(
    t: _Tables, terms: Terms, r: Residuals, model_error: float
) -> tuple[float, float, float]:
    """Fill `forces` and each joint's `excess`. Returns what `_explain` does, and the largest excess."""
    for j in range(t.joints.size):
        joint = t.joints[j]
        joint.felt = not terms.grounded[j]  # There, the ground's force hides any other.
        joint.uncertainty = joint.floor + (model_error + joint.load_friction) * r.load[j]
        joint.uncertainty += joint.noise + t.slack[j]
        t.slack[j] = 0.0
        t.intended[j] = 0.0
        joint.unexplained = _beyond(joint, r.fast[j])
    borne = _bear_on_surfaces(t, r)
    largest, share = _explain(t, terms)
    largest = max(largest, borne)
    worst = 0.0
    for j in range(t.joints.size):
        joint = t.joints[j]
        # Unexplained by both filters: the fast one alone is noisy, and the smooth one alone lags.
        smooth = _beyond(joint, r.smooth[j]) - (_beyond(joint, r.fast[j]) - joint.unexplained)
        threshold = joint.level + joint.uncertainty - (1.0 - _SMOOTHED_NOISE) * joint.noise
        joint.excess = min(abs(smooth), abs(joint.unexplained)) / threshold if joint.felt else 0.0
        worst = joint.excess if not joint.excess <= worst else worst
    return largest, share, worst


class Forces:
    """Fits forces to the observer's residuals, each weighted by how wrong it may be.

    Attributes:
        at_points: The force on each watched point [N], in the root's axes.
        largest: The size of the largest of them, or of those on a surface [N].
        point_share: The largest of them, over its point's level.
        joints: For each, its residual's `uncertainty` and the `unexplained` part [N m], and that
            part's `excess`, which is 1 at its threshold.
        joint_share: The largest excess.
        intended: Per joint, the size of the torque from contacts that are permitted [N m].
        touches: Where surfaces may be touched, and with what force.
        links: Finds a force on any link.
    """

    def __init__(
        self, settings: Settings, support: Support, observer: MomentumObserver, memory: Memory
    ) -> None:
        robot = settings.robot
        self._settings = settings
        self._standing = support.robot.floating
        self.at_points = np.zeros((len(settings.points), 3))
        self.largest = 0.0
        self.point_share = 0.0
        self.joint_share = 0.0
        self.intended = np.zeros(robot.nv)
        self.joints = joints = records(
            robot.nv,
            floor=float,  # uncertainty at no load, from friction and the sensor's resolution
            load_friction=float,  # at rest it may act either way, so it adds to the uncertainty
            unknown_friction=float,
            unknown_inertia=float,
            least=float,  # residual that those two can give
            most=float,
            level=float,
            acceleration_noise=float,
            noise=float,  # of the residual
            uncertainty=float,
            unexplained=float,
            excess=float,
            felt=bool,
        )
        actuated = robot.model.actuated
        joints["floor"] = 2 * settings.friction + [0.005 * joint.effort for joint in actuated]
        joints["load_friction"] = robot.load_friction
        joints["unknown_friction"] = joints["most"] = settings.unknown_friction
        joints["least"] = -settings.unknown_friction
        joints["unknown_inertia"] = settings.unknown_inertia
        self.allow = None
        """``allow(gain, dt)`` follows the observer's update, if any rotor is uncertain."""
        if settings.unknown_inertia.any():
            rates = memory.keep("rotor accelerations", lambda: np.zeros((2, robot.nv)))
            self.allow = bind(_allow, joints, rates, observer.residuals, floats=2)
        joints["level"] = settings.joint_levels
        self.touches = touches = Touches(support.robot, support.bodies, settings.surfaces)
        moved_by = settings.moved_by
        rivals = [[(a <= b).all() or (b <= a).all() for a in moved_by] for b in moved_by]
        tables = _Tables(
            joints=joints,
            slack=memory.keep("slack", lambda: np.zeros(robot.nv)),
            rivals=np.array(rivals, dtype=np.int64),
            moves=moved_by.astype(np.int64),
            normal=np.zeros((3, 3)),
            chosen=np.zeros(len(settings.points), dtype=np.int64),
            forces=self.at_points,
            levels=settings.point_levels,
            grips=np.where(settings.point_levels > settings.level, GRIP, 0.0),
            intended=self.intended,
            patches=touches.patches,
            patch_jacobians=touches.jacobians,
            fitted=np.zeros(3),
        )
        changes = ResidualChanges(support, observer, joints, settings.model_error, memory)
        self.links = LinkForces(settings, support, changes, self.at_points, touches.patches, memory)
        terms = support.terms
        self._locate = bind(_locate, tables, terms, observer.residuals, settings.model_error)
        self.find_noise = bind(_find_noise, joints, terms)
        """Call it when the inertia has been computed anew."""

    @property
    def share(self) -> float:
        """The largest force or torque, over its level."""
        return max(self.point_share, self.joint_share, self.links.share)

    def fit_to_ripple(self, ripple: Array) -> float:
        """Count the ripple of estimated velocities as noise, and return the observer's gain [1/s].

        With coarse encoders a slower observer stays sensitive, at the price of time.
        """
        gain = self._settings.observer_gain
        declared = _NOISE_DEVIATIONS * self._settings.velocity_noise
        spread = np.maximum(declared, ripple)
        rippled = bool(spread.max() > declared)
        if rippled:
            gain = max(gain * math.sqrt(declared / spread.max()), min(gain, _LOWEST_GAIN))
        # A standing robot's base estimate adds as much again.
        self.joints["acceleration_noise"] = gain * spread * (2 if self._standing else 1)
        self.find_noise()
        self.links.changes.set_noise(gain, self.joints["acceleration_noise"], rippled)
        return gain

    def update(self) -> None:
        """Take the observer's residuals. `links` has an update of its own."""
        self.largest, self.point_share, self.joint_share = self._locate()
