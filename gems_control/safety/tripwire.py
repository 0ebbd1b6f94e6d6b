"""The tripwire: external force at the watched points and on any link, and torque at each joint."""

import math
from typing import ClassVar, NamedTuple

import numpy as np

from gems_control.dynamics.coupling import Indices
from gems_control.dynamics.observer import Residuals
from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import Records, bind, helper, kernel, records
from gems_control.kernels.small_matrices import ZERO, dot, norm, solve_symmetric, store, triple
from gems_control.safety.check import Check, Context
from gems_control.safety.feet import Feet
from gems_control.safety.link_forces import GRIP, LinkForces
from gems_control.safety.parameters import LOWER, NEITHER, Limit, choice, limit
from gems_control.vmc.stability import sample_poses
from gems_description.errors import InputError
from gems_description.model import Array

_LANDING = 0.04  # s for which a foot's impact may be felt anywhere
_NOISE_DEVIATIONS = 5.0
_SMOOTHED_NOISE = 0.4  # What the second filter leaves of velocity noise, at most.
_LOWEST_GAIN = 40.0  # 1/s to which the observer slows for coarse encoders
# A direction that the joints barely feel would turn their errors into a large force. With this
# prior, in collision levels, an error of the full uncertainty gives at most 3/4 of a level.
_PRIOR = 1.5


class _Tables(NamedTuple):
    joints: Records
    rivals: Indices  # two points on one limb; only the better explanation counts
    moves: Indices  # per point, the joints that move it
    normal: Array
    chosen: Indices
    forces: Array
    levels: Array  # per point, the force that stops
    grips: Array  # per point, how far from it an intended contact may act; 0 if none is
    intended: Array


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
                t.joints[j].slack += t.grips[best] * norm(force)
                t.intended[j] += abs(dot(column, force))
    return largest, share


@kernel
def _find_noise(joints: Records, terms: Terms) -> None:
    for j in range(joints.size):
        variance = 0.0
        for k in range(joints.size):
            variance += (terms.inertia[j, k] * joints[k].acceleration_noise) ** 2
        joints[j].noise = math.sqrt(variance)


@kernel
def _locate(
    t: _Tables, terms: Terms, r: Residuals, model_error: float
) -> tuple[float, float, float]:
    """Fill `forces` and each joint's `excess`. Returns what `_explain` does, and the largest excess."""
    for j in range(t.joints.size):
        joint = t.joints[j]
        joint.felt = not terms.grounded[j]  # There, the ground's force hides any other.
        joint.uncertainty = joint.floor + (model_error + joint.load_friction) * r.load[j]
        joint.uncertainty += joint.noise + joint.slack
        joint.slack = 0.0
        t.intended[j] = 0.0
        joint.unexplained = r.fast[j]
    largest, share = _explain(t, terms)
    worst = 0.0
    for j in range(t.joints.size):
        joint = t.joints[j]
        # Unexplained by both filters: the fast one alone is noisy, and the smooth one alone lags.
        smooth = r.smooth[j] - (r.fast[j] - joint.unexplained)
        threshold = joint.level + joint.uncertainty - (1.0 - _SMOOTHED_NOISE) * joint.noise
        joint.excess = min(abs(smooth), abs(joint.unexplained)) / threshold if joint.felt else 0.0
        worst = joint.excess if not joint.excess <= worst else worst
    return largest, share, worst


class Tripwire(Check):
    """Tells a contact, which is reported, from a collision, which stops.

    Attributes:
        forces: Estimated external force [N] at each point, in the root's axes.
        force: The largest of them [N].
        point_share: The largest of them, over its point's level.
        blamed: The link that the last cause put the force on.
        links: Finds a force on any link.
        joint_share: The largest unexplained torque, over its threshold.
    """

    name = "tripwire"
    recorded = ("force", "joint_torque_share")
    limits: ClassVar[dict[str, Limit]] = {
        "tripwire.contact_force": limit("Force at a point that is reported", 15.0, "N", LOWER),
        "tripwire.collision_force": limit(
            "Force at a point, or on a link, that stops", 30.0, "N", LOWER
        ),
        "tripwire.joint_torque": limit(
            "Torque that no point explains and that stops, as a share of peak",
            0.05,
            "",
            LOWER,
            upper=1,
            per_joint=True,
        ),
        "tripwire.model_error": limit(
            "Share by which masses may be off", 0.15, "", LOWER, upper=1, or_zero=True
        ),
        "tripwire.velocity_noise": limit(
            "Standard deviation of measured speeds", 0.002, "rad/s", LOWER, or_zero=True
        ),
        "tripwire.observer_gain": limit(
            "Bandwidth of the momentum observer", 150.0, "1/s", NEITHER, upper=1000
        ),
        "tripwire.max_tare": limit(
            "Largest sensor bias that a tare accepts, as a share of peak", 0.1, "", LOWER, upper=1
        ),
        "tripwire.torque_source": choice(
            "Where the observer gets motor torque", "measured", "commanded"
        ),
    }

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._limits = limits = context.limits
        self._observer = context.observer
        self._standing = isinstance(context.support, Feet)
        self._terms = terms = context.support.terms
        robot = limits.robot
        self.contact_level: float = limits["tripwire.contact_force"]
        self.collision_level: float = limits["tripwire.collision_force"]
        self._quasi_static = limits.region.quasi_static
        self.forces = np.zeros((len(limits.points), 3))
        self.force = 0.0
        self.point_share = 0.0
        self.blamed = ""
        self.joint_share = 0.0
        self._levels = limits.force_levels("collision_force")
        self._contact_levels = limits.force_levels("contact_force")
        self._elapsed: float | None = None
        self._felt_for = 0.0
        self._joints = joints = records(
            robot.nv,
            floor=float,  # uncertainty at no load, from friction and the sensor's resolution
            load_friction=float,  # at rest it may act either way, so it adds to the uncertainty
            level=float,  # unexplained torque that stops
            acceleration_noise=float,
            noise=float,  # of the residual
            uncertainty=float,  # how wrong the residual may be
            unexplained=float,  # residual that no point has explained yet
            excess=float,  # that, over its threshold
            slack=float,  # what an intended contact may add, as it is not quite at its point
            felt=bool,
        )
        friction = np.array([joint.drive.coulomb_friction for joint in robot.model.actuated])
        joints["floor"] = 2 * friction + 0.005 * limits.peak_torque
        joints["load_friction"] = robot.load_friction
        joints["level"] = limits.per_joint("tripwire.joint_torque") * limits.peak_torque
        pose = sample_poses(robot, 2)[1]
        moved_by = [robot.frame_jacobian(pose, p.frame).any(axis=0) for p in limits.points]
        rivals = [[(a <= b).all() or (b <= a).all() for a in moved_by] for b in moved_by]
        tables = _Tables(
            joints=joints,
            rivals=np.array(rivals, dtype=np.int64),
            moves=np.array(moved_by, dtype=np.int64),
            normal=np.zeros((3, 3)),
            chosen=np.zeros(len(limits.points), dtype=np.int64),
            forces=self.forces,
            levels=self._levels,
            grips=GRIP * (self._levels > self.collision_level),
            intended=context.command.intended,
        )
        model_error = limits["tripwire.model_error"]
        self.links = LinkForces(context, joints, self.forces)
        self._locate = bind(_locate, tables, terms, context.observer.residuals, model_error)
        self._find_noise = bind(_find_noise, joints, terms)
        self.fit_to_ripple()

    def fit_to_ripple(self) -> float:
        """Count the ripple of estimated velocities as noise, and return the observer's gain [1/s].

        With coarse encoders a slower observer keeps the tripwire sensitive, at the price of time.
        """
        gain: float = self._limits["tripwire.observer_gain"]
        declared = _NOISE_DEVIATIONS * self._limits["tripwire.velocity_noise"]
        spread = np.maximum(declared, self.step.velocity_ripple)
        rippled = bool(spread.max() > declared)
        if rippled:
            gain = max(gain * math.sqrt(declared / spread.max()), min(gain, _LOWEST_GAIN))
        # A standing robot's base estimate adds as much again.
        self._joints["acceleration_noise"] = gain * spread * (2 if self._standing else 1)
        self._find_noise()
        self.links.changes.set_noise(gain, self._joints["acceleration_noise"], rippled)
        return gain

    def prepare(self) -> None:
        self._find_noise()
        self._update_links()

    def _update_links(self) -> None:
        if self._elapsed is not None:
            self.links.update(self._elapsed)
            self._elapsed = None

    def monitor(self) -> str | None:
        self.force, self.point_share, self.joint_share = self._locate()
        self._elapsed = self.step.dt if self.step.continues else 0.0
        if self.step.stepping and self._may_be_a_landing():
            return None
        felt_on_link = self.step.running and self.links.share >= 1.0
        if self.point_share < 1.0 and self.joint_share < 1.0 and not felt_on_link:
            if self.force < self._quasi_static:
                return None
            region = self._limits["contact.region"]
            return f"contact: {self.force:.0f} N, over the {self._quasi_static:g} N that the {region} tolerates"
        if not felt_on_link:
            self._update_links()
        found = self.links.locate()
        if self.point_share >= max(self.joint_share, 1.0):
            index = int((np.linalg.norm(self.forces, axis=1) / self._levels).argmax())
            self.blamed = self._limits.points[index].frame
            cause = f"tripwire: {self._at_point(index)}, over {self._levels[index]:g} N"
            if found and found.link != self.blamed and found.size > self.collision_level:
                self.blamed = found.link
                cause += f", or {found.size:.0f} N on {found.link}"
            return cause
        if self.joint_share < 1.0:
            self.blamed = found.link if found else ""
            return found and f"tripwire: {found}"
        index = int(self._joints["excess"].argmax())
        joint = self._limits.robot.model.actuated[index]
        torque = abs(self._joints["unexplained"][index])
        self.blamed = found.link if found else joint.child
        where = f"{found.size:.0f} N on" if found else "a force on or beyond"
        return f"tripwire: {torque:.1f} N m on joint {joint.name}, from {where} {self.blamed}"

    def _may_be_a_landing(self) -> bool:
        """Each landing shakes every link. So sudden forces are not sought, and others must last."""
        self._elapsed = 0.0
        share = max(self.point_share, self.joint_share, self.force / self._quasi_static)
        change = self.step.dt * (share if share >= 1.0 else -1.0)  # A hard blow counts sooner.
        self._felt_for = min(max(self._felt_for + change, 0.0), _LANDING)
        return self._felt_for < _LANDING

    def _at_point(self, index: int) -> str:
        point = self._limits.points[index]
        link = "" if point.name == point.frame else f" (link {point.frame})"
        return f"{math.hypot(*self.forces[index]):.1f} N at {point.name}{link}"

    def tare(self) -> float:
        """Take the slow residual as the effort sensors' bias, and return the largest [N m]."""
        residuals = self._observer.residuals
        felt = np.isfinite(self._observer.effort) & ~self._terms.grounded
        offset = np.where(felt, residuals.slow, 0.0)
        share = abs(residuals.tare - offset) / self._limits.peak_torque
        if share.max() > self._limits["tripwire.max_tare"]:
            name = self._limits.robot.joint_names[int(share.argmax())]
            raise InputError(
                f"{name} is off by {share.max():.0%} of its peak torque, more than tripwire.max_tare"
            )
        for residual in (residuals.tare, residuals.fast, residuals.smooth, residuals.slow):
            residual -= offset
        return float(abs(residuals.tare).max())

    @property
    def margin(self) -> float:
        """1 while nothing is felt, and 0 where it stops."""
        return 1 - max(self.point_share, self.joint_share, self.links.share)

    def figures(self) -> dict[str, float]:
        if self.step.stepping:  # Each landing passes the levels. What stops is a force that lasts.
            return {"margin": 1 - self._felt_for / _LANDING, "force [N]": self.force}
        margin = min(self.margin, 1 - self.force / self._quasi_static)
        return {"margin": margin, "force [N]": self.force}

    def warning(self) -> str | None:
        shares = np.linalg.norm(self.forces, axis=1) / self._contact_levels
        return f"contact: {self._at_point(int(shares.argmax()))}" if shares.max() > 1 else None

    def take_over(self, old: "Tripwire") -> None:
        """A new payload, or the end of an intended contact, would look like a push on a link."""
        levels, old_levels = (t._limits.force_levels("collision_force") for t in (self, old))
        if self._limits.payloads == old._limits.payloads and np.all(
            np.greater_equal(levels, old_levels)
        ):
            self.links.take_over(old.links)

    def values(self) -> tuple[float, ...]:
        return self.force, self.joint_share
