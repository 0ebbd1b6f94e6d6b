"""The contact-force check: slows each watched point so that hitting someone now would be tolerable.

A point's mass is u^T L u, where u is its direction of motion and L = (J M^-1 J^T)^-1. That is
1 / (u^T J M^-1 J^T u) or more: it also covers a surface that is met at an angle.
"""

import math
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from gems_control.actuation import formulas
from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import Records, bind, helper, kernel, records
from gems_control.kernels.small_matrices import Triple, add, dot, norm, scale, solve_symmetric
from gems_control.safety.check import Check, Context
from gems_control.safety.command import Command, Constraints
from gems_control.safety.parameters import HIGHER, LOWER, Limit, choice, limit
from gems_control.safety.regions import REGIONS
from gems_description.model import Array

if TYPE_CHECKING:
    from gems_control.safety.limits import Limits

PATIENCE = 0.03  # s that slowing gets to bring a predicted peak back under the limit
_SHORTEST_HORIZON = 0.02  # s; well above the loop's delay, so that slowing cannot ring
_PLANES = 3  # that stand in, for each point, for the curved bound on its velocity
_HEAVIEST = 1e4  # kg; keeps L finite in a direction in which a point cannot move


class Impact(NamedTuple):
    """What a point would hit, and how the gate would react."""

    limit: float
    stiffness: float
    body_mass: float  # infinite if clamped
    speed_share: float
    tripwire: float
    reaction: float  # s from the tripwire's level to the drive's removal, without the latency

    @classmethod
    def of(cls, limits: "Limits") -> "Impact":
        region = limits.region
        return cls(
            region.transient,
            region.stiffness,
            math.inf if limits["contact.clamped"] else region.mass,
            limits["contact.speed_share"],
            limits["tripwire.collision_force"],
            # The observer's lag on a rising force, and half of a typical torque ramp.
            1 / limits["tripwire.observer_gain"] + 0.005,
        )


@helper
def peak_force(impact: Impact, speed: float, mass: float, drive: float, latency: float) -> float:
    """Peak of a contact that starts now, while a force `drive` pushes until the gate reacts."""
    k = impact.stiffness
    never_removed = drive + formulas.coasting_contact_peak_force(speed, mass, k, drive)
    fastest = math.sqrt(speed**2 + drive**2 / (k * mass))
    at_removal = formulas.tripwire_force_accumulation(
        impact.tripwire, k, fastest, impact.reaction + latency
    )
    # The drive's work up to its removal, as the preload that would store as much.
    preload = math.sqrt(2.0 * drive * at_removal)
    return min(never_removed, formulas.coasting_contact_peak_force(speed, mass, k, preload))


@helper
def _apply(jacobian: Array, rates: Array) -> Triple:
    x = y = z = 0.0
    for j in range(rates.size):
        x += jacobian[0, j] * rates[j]
        y += jacobian[1, j] * rates[j]
        z += jacobian[2, j] * rates[j]
    return x, y, z


@helper
def _mass_along(mobility: Array, motion: Triple) -> float:
    squared = dot(motion, motion)
    return dot(motion, solve_symmetric(mobility, motion)) / squared if squared > 1e-18 else 1.0


@kernel
def _find_mobility(terms: Terms, mobility: Array, points: Records) -> None:
    """J M^-1 J^T of each point."""
    for p in range(points.size):
        jacobian = terms.jacobians[p]
        points[p].grounded = False
        for a in range(3):
            for b in range(3):
                mobility[p, a, b] = 1.0 / _HEAVIEST if a == b else 0.0
        for j in range(terms.v.size):
            if jacobian[0, j] != 0.0 or jacobian[1, j] != 0.0 or jacobian[2, j] != 0.0:
                points[p].grounded |= terms.grounded[j]
                response = _apply(jacobian, terms.inverse[j])
                for a in range(3):
                    for b in range(3):
                        mobility[p, a, b] += jacobian[a, j] * response[b]


@kernel
def _constrain(
    planes: Constraints,
    command: Command,
    terms: Terms,
    mobility: Array,
    points: Records,
    impact: Impact,
    latency: float,
    attempt: float,
) -> bool:
    """Add a plane for each point whose speed, a horizon ahead, passes its share of the permitted one."""
    added = False
    for row in range(planes.upper.size if attempt == 0.0 else 0):
        planes.upper[row] = math.inf
    for p in range(points.size):
        jacobian = terms.jacobians[p]
        velocity = _apply(jacobian, terms.v)
        acceleration = _apply(jacobian, command.acceleration)
        ahead = add(velocity, scale(_SHORTEST_HORIZON, acceleration))
        mass = formulas.reduced_mass(_mass_along(mobility[p], ahead), impact.body_mass)
        # Over two radians of the impact's swing, the force being driven cannot lift its peak
        # above that of coasting at the speed ahead.
        horizon = max(_SHORTEST_HORIZON, 2.0 * math.sqrt(mass / impact.stiffness)) + latency
        ahead = add(velocity, scale(horizon, acceleration))
        mass = formulas.reduced_mass(_mass_along(mobility[p], ahead), impact.body_mass)
        permitted = formulas.transient_contact_speed_limit(impact.limit, mass, impact.stiffness)
        share = impact.speed_share * permitted / norm(ahead)
        if points[p].grounded or not share < (0.99 if attempt else 1.0):
            continue
        # Square to the point's momentum, so that braking scales its velocity and does not turn it.
        momentum = solve_symmetric(mobility[p], ahead)
        normal = scale(1.0 / norm(momentum), momentum)
        row = _PLANES * p + min(int(attempt), _PLANES - 1)
        for j in range(terms.v.size):
            planes.rows[row, j] = dot(normal, (jacobian[0, j], jacobian[1, j], jacobian[2, j]))
        planes.upper[row] = (share * dot(normal, ahead) - dot(normal, velocity)) / horizon
        added = True
    return added


@kernel
def _predict_peaks(
    command: Command, terms: Terms, mobility: Array, points: Records, impact: Impact, latency: float
) -> float:
    """Fill `points` for the final command, and return the highest peak."""
    highest = 0.0
    for p in range(points.size):
        point = points[p]
        acceleration = _apply(terms.jacobians[p], command.acceleration)
        velocity = add(_apply(terms.jacobians[p], terms.v), scale(latency, acceleration))
        own = _mass_along(mobility[p], velocity)
        point.speed = 0.0 if point.grounded else norm(velocity)
        point.mass = formulas.reduced_mass(own, impact.body_mass)
        point.permitted_speed = formulas.transient_contact_speed_limit(
            impact.limit, point.mass, impact.stiffness
        )
        along = dot(velocity, solve_symmetric(mobility[p], acceleration)) / max(point.speed, 1e-9)
        # A body that recoils takes only its share of the drive.
        drive = 0.0 if point.grounded else max(along, 0.0) * point.mass / own
        point.peak = peak_force(impact, point.speed, point.mass, drive, latency)
        highest = max(highest, point.peak)
    return highest


class ContactCheck(Check):
    """Slows the watched points, and stops if that fails. A point on a standing leg is left alone.

    Attributes:
        points: For each, its `speed` and `permitted_speed` [m/s], its colliding `mass` [kg], and
            the predicted `peak` force [N].
        peak: The highest of those.
    """

    name = "contact"
    recorded = ("predicted_peak",)
    limits: ClassVar[dict[str, Limit]] = {
        "contact.region": choice(
            "Body region that may be hit", "chest", *(name for name in REGIONS if name != "chest")
        ),
        "contact.clamped": limit("Whether that region cannot recoil", True, "", HIGHER),
        "contact.speed_share": limit(
            "Share of the permitted speed to which points are slowed", 0.8, "", LOWER, upper=0.95
        ),
    }

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        limits = context.limits
        terms = context.support.terms
        count = len(limits.points)
        self._names = [point.name for point in limits.points]
        self._region = limits["contact.region"]
        self._transient = limits.region.transient
        self._over_for = 0.0
        self.peak = 0.0
        self.points = records(
            count, speed=float, permitted_speed=float, mass=float, peak=float, grounded=bool
        )
        self.constraints = Constraints.unused(_PLANES * count, terms.v.size)
        mobility = np.zeros((count, 3, 3))
        arrays = (context.command, terms, mobility, self.points, Impact.of(limits))
        self._find_mobility = bind(_find_mobility, terms, mobility, self.points)
        self._constrain = bind(_constrain, self.constraints, *arrays, floats=2)
        self._predict_peaks = bind(_predict_peaks, *arrays, floats=1)

    def prepare(self) -> None:
        self._find_mobility()

    def constrain(self, attempt: int) -> bool:
        return bool(self._constrain(self.step.latency, attempt))

    def limiting(self) -> str:
        slowed = self._names[int(self.points["peak"].argmax())]
        return f"contact: slowing {slowed} to the speed permitted for the {self._region}"

    def review(self, elapsed: float) -> str | None:
        self.peak = self._predict_peaks(self.step.latency)
        self._over_for = self._over_for + elapsed if self.peak > self._transient else 0.0
        if self._over_for <= PATIENCE:
            return None
        index = int(self.points["peak"].argmax())
        return (
            f"contact: {self._names[index]} at {self.points['speed'][index]:.2f} m/s would hit the "
            f"{self._region} with {self.peak:.0f} N, over {self._transient:g} N"
        )

    def figures(self) -> dict[str, float]:
        return {"margin": 1 - self.peak / self._transient, "predicted peak [N]": self.peak}

    def values(self) -> tuple[float, ...]:
        return (self.peak,)

    def take_over(self, old: "ContactCheck") -> None:
        self._over_for = old._over_for
