"""The contact-force check: slows every link so that hitting someone now would be tolerable.

A point that moves at v hits a surface of stiffness k with at most sqrt(k v^T L v), at whatever angle
it meets it. L = (J M^-1 J^T + 1 / m)^-1 is its inertia, where m is the mass of what it hits.
"""

import math
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from gems_control.actuation import formulas
from gems_control.dynamics.bodies import (
    Bodies,
    acceleration_at,
    add_row,
    at_point,
    find_accelerations,
    find_twists,
    symmetric_product,
    velocity_at,
)
from gems_control.dynamics.robot import GRAVITY
from gems_control.dynamics.snapshot import Terms
from gems_control.geometry.distances import placed
from gems_control.geometry.sites import Sites, in_body
from gems_control.kernels.compiled import Record, Records, bind, helper, kernel, records
from gems_control.kernels.small_matrices import (
    Triple,
    add,
    cross,
    dot,
    norm,
    rotate,
    scale,
    store,
    subtract,
    triple,
)
from gems_control.safety.check import Check, Context
from gems_control.safety.command import Constraints
from gems_control.safety.declarations import exposures_of
from gems_control.safety.parameters import HIGHER, LOWER, Limit, choice, limit
from gems_control.safety.regions import REGIONS
from gems_description.model import Array

if TYPE_CHECKING:
    from gems_control.safety.limits import Limits

PATIENCE = 0.03  # s that slowing gets to bring a predicted peak back under the limit
_LONGEST_TURN = 0.01  # s for which a velocity may be taken to turn while the pose stays
_SHORTEST_HORIZON = 0.02  # s; well above the loop's delay, so that slowing cannot ring
_LONGEST_HORIZON = 0.1  # s; a point near its joint's axis is very heavy, and must not lame it
_PLANES = 3  # that stand in, for each link, for the curved bound on its velocity
_HEAVIEST = 1e4  # kg; keeps L finite in a direction in which a point cannot move
_HEAVIEST_STANDING = 2.0  # times the robot's mass, since a foot is never quite still
_STANDING_BRAKE = 0.06  # share of its weight with which a standing robot can brake, and not tip
_SMOOTHING = 0.015  # s over which a standing leg's motion, and a coarse joint's, is averaged
_CLIMB = 0.15  # s ahead that a point is slowed for the region at the height that it will have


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


class _Tables(NamedTuple):
    parts: Records  # each watched point, then each link
    sites: Records
    exposures: Records
    mobility: Array  # of one body
    local: Array  # and of one point
    v: Array
    root_velocity: Array
    mean_v: Array  # the same two, less a standing leg's noise
    mean_root_velocity: Array
    acceleration: Array
    ripple: Array  # the part of it that is noise
    steady: Array  # the rest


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
def _exposure_at(exposures: Records, part: Record, height: float) -> int:
    for index in range(part.first_exposure, part.last_exposure - 1):
        if exposures[index].above <= height < exposures[index].below:
            return index
    return int(part.last_exposure - 1)


@helper
def _mass_along(site: Record, motion: Triple) -> float:
    squared = dot(motion, motion)
    return dot(motion, rotate(site.inertia, motion)) / squared if squared > 1e-18 else 1.0


@helper
def _load(site: Record, velocity: Triple) -> float:
    """The square of the peak that coasting at a velocity gives, over the limit."""
    return float(site.severity * dot(velocity, rotate(site.inertia, velocity)))


@helper
def _velocity(bodies: Bodies, body: int, site: Record, seconds: float) -> Triple:
    """That of a site, some time ahead."""
    point = triple(site.position, 0)
    acceleration = acceleration_at(bodies.twists[body], bodies.accelerations[body], point)
    return add(velocity_at(bodies.twists[body], point), scale(seconds, acceleration))


@helper
def _fastest_and_worst(t: _Tables, bodies: Bodies, part: Record, seconds: float) -> tuple[int, int]:
    fastest = worst = part.first
    highest_speed = highest_load = 0.0
    for index in range(part.first, part.last):
        velocity = _velocity(bodies, part.body, t.sites[index], seconds)
        load = _load(t.sites[index], velocity)
        if dot(velocity, velocity) > highest_speed:
            fastest = index
            highest_speed = dot(velocity, velocity)
        if load > highest_load:
            worst = index
            highest_load = load
    return fastest, worst


@kernel
def _find_inertias(t: _Tables, bodies: Bodies, heaviest: float) -> None:
    """Each site's position, its region, and its inertia L."""
    for part in t.parts:
        symmetric_product(bodies.responses[part.body], bodies.jacobians[part.body], t.mobility)
        for index in range(part.first, part.last):
            site = t.sites[index]
            point = placed(bodies.poses[part.body], triple(site.offset, 0))
            store(site.position, 0, point)
            climb = _CLIMB * velocity_at(bodies.twists[part.body], point)[2]
            here = _exposure_at(t.exposures, part, point[2])
            ahead = _exposure_at(t.exposures, part, point[2] + climb)
            stricter = t.exposures[ahead].severity > t.exposures[here].severity
            site.exposure = ahead if stricter else here
            site.anticipated = stricter
            exposure = t.exposures[site.exposure]
            site.severity = 0.0 if bodies.planted[part.body] else exposure.severity
            at_point(t.mobility, point, t.local)
            for axis in range(3):
                t.local[axis, axis] += 1.0 / heaviest + 1.0 / exposure.body_mass
            x = triple(t.local[0], 0)
            y = triple(t.local[1], 0)
            z = triple(t.local[2], 0)
            factor = 1.0 / dot(x, cross(y, z))
            store(site.inertia, 0, scale(factor, cross(y, z)))
            store(site.inertia, 3, scale(factor, cross(z, x)))
            store(site.inertia, 6, scale(factor, cross(x, y)))


@kernel
def _smooth(
    t: _Tables, terms: Terms, mean: Array, velocity_ripple: Array, dt: float, latency: float
) -> None:
    """Average out what dampers make of the encoders' noise: clipping one side of it would push."""
    share = min(dt / _SMOOTHING, 1.0)
    for j in range(mean.size):
        t.mean_v[j] += (share if terms.grounded[j] else 1.0) * (t.v[j] - t.mean_v[j])
        mean[j] += share * (t.acceleration[j] - mean[j])
        # A damper that is stable with this latency can make no more of one count.
        most = math.inf if terms.grounded[j] else velocity_ripple[j] / latency
        t.ripple[j] = min(max(t.acceleration[j] - mean[j], -most), most)
    for axis in range(6):
        t.mean_root_velocity[axis] += share * (t.root_velocity[axis] - t.mean_root_velocity[axis])


@kernel
def _constrain(
    planes: Constraints,
    t: _Tables,
    bodies: Bodies,
    speed_share: float,
    brake: float,
    latency: float,
    attempt: float,
) -> int:
    """Add a plane for each part whose speed, a horizon ahead, passes its share of the permitted one.

    Returns:
        The part that passes it most, or -1.
    """
    find_twists(bodies, t.mean_v, t.mean_root_velocity)
    for j in range(t.v.size):
        t.steady[j] = t.acceleration[j] - t.ripple[j]
    find_accelerations(bodies, t.steady)
    for row in range(planes.upper.size if attempt == 0.0 else 0):
        planes.upper[row] = math.inf
    slowed = -1
    least_share = 1.0
    for index in range(t.parts.size):
        part = t.parts[index]
        site = t.sites[_fastest_and_worst(t, bodies, part, _SHORTEST_HORIZON)[0]]
        mass = _mass_along(site, _velocity(bodies, part.body, site, _SHORTEST_HORIZON))
        # Over two radians of the impact's swing, the force being driven cannot lift its peak
        # above that of coasting at the speed ahead.
        swing = 2.0 * math.sqrt(mass / t.exposures[site.exposure].stiffness)
        horizon = min(max(swing, _SHORTEST_HORIZON), _LONGEST_HORIZON) + latency
        site = t.sites[_fastest_and_worst(t, bodies, part, horizon)[1]]
        ahead = _velocity(bodies, part.body, site, horizon)
        share = speed_share / math.sqrt(_load(site, ahead))
        if not share < (0.99 if attempt else 1.0):
            continue
        # Square to the point's momentum, so that braking scales its velocity and does not turn it.
        momentum = rotate(site.inertia, ahead)
        normal = scale(1.0 / norm(momentum), momentum)
        point = triple(site.position, 0)
        row = _PLANES * index + min(int(attempt), _PLANES - 1)
        for j in range(t.v.size):
            planes.rows[row, j] = 0.0
        add_row(planes.rows[row], bodies.jacobians[part.body], point, normal)
        twist = bodies.twists[part.body]
        change = share * dot(normal, ahead) - dot(normal, velocity_at(twist, point))
        hardest = brake * dot(normal, ahead) / norm(momentum)
        drift = dot(normal, acceleration_at(twist, bodies.drifts[part.body], point))
        planes.upper[row] = max(change / horizon, -hardest) - drift
        for j in range(t.v.size):
            planes.upper[row] += planes.rows[row, j] * t.ripple[j]
        if share < least_share:
            slowed = index
            least_share = share
            part.exposure = site.exposure
    return slowed


@helper
def _predict_at(
    t: _Tables, bodies: Bodies, part: Record, site: Record, impact: Impact, driven: bool, lag: float
) -> None:
    """Keep a site's figures as its part's, if its peak is the higher share of its limit."""
    exposure = t.exposures[site.exposure]
    speed = norm(_velocity(bodies, part.body, site, lag)) if site.severity > 0.0 else 0.0
    # The inertia is of this pose. Far ahead, a swinging limb would seem to move along its length.
    velocity = _velocity(bodies, part.body, site, min(lag, _LONGEST_TURN))
    mass = _mass_along(site, velocity)
    twist = bodies.twists[part.body]
    point = triple(site.position, 0)
    # Only torque drives. The centripetal part would count as a huge force along a straight limb.
    acceleration = subtract(
        acceleration_at(twist, bodies.accelerations[part.body], point),
        acceleration_at(twist, bodies.drifts[part.body], point),
    )
    along = dot(velocity, rotate(site.inertia, acceleration)) / max(norm(velocity), 1e-9)
    drive = max(along, 0.0) if driven and site.severity > 0.0 else 0.0
    met = Impact(
        exposure.limit, exposure.stiffness, exposure.body_mass, 1.0, part.tripwire, impact.reaction
    )
    peak = peak_force(met, speed, mass, drive, lag)
    share = min(peak / exposure.limit, 1.0) if site.anticipated else peak / exposure.limit
    if not share <= part.share:
        part.share = share
        part.peak = peak
        part.speed = speed
        part.mass = mass
        part.permitted_speed = formulas.transient_contact_speed_limit(
            exposure.limit, mass, exposure.stiffness
        )
        part.exposure = site.exposure


@kernel
def _predict_peaks(
    t: _Tables, bodies: Bodies, impact: Impact, first: int, last: int, latency: float
) -> int:
    """Fill the figures of parts first:last for the final command, and return the worst of all."""
    find_twists(bodies, t.v, t.root_velocity)
    find_accelerations(bodies, t.acceleration)
    for index in range(first, last):
        part = t.parts[index]
        part.share = -1.0
        fastest, heaviest = _fastest_and_worst(t, bodies, part, latency)
        site = t.sites[fastest]
        # Near an axis, any torque at all is a large force, and only the tripwire can bound it.
        mass = _mass_along(site, _velocity(bodies, part.body, site, latency))
        driven = 4.0 * mass < t.exposures[site.exposure].stiffness * _LONGEST_HORIZON**2
        _predict_at(t, bodies, part, site, impact, driven, latency)
        _predict_at(t, bodies, part, t.sites[heaviest], impact, False, latency)
    worst = 0
    for index in range(t.parts.size):
        worst = worst if t.parts[index].share <= t.parts[worst].share else index
    return worst


class ContactCheck(Check):
    """Slows the watched points and every link, and stops if that fails.

    The hold is left alone: it brakes anyway, and on the floor it may need speed to keep its balance.

    Attributes:
        points: For each watched point, its `speed` and `permitted_speed` [m/s], its colliding
            `mass` [kg], the predicted `peak` force [N], and that as a `share` of the limit.
        links: The same for the worst site of each link, by name.
        peak: The force of the point or link with the highest share [N].
    """

    name = "contact"
    recorded = ("predicted_peak",)
    limits: ClassVar[dict[str, Limit]] = {
        "contact.region": choice(
            "Body region that may be hit", "chest", *(name for name in REGIONS if name != "chest")
        ),
        "contact.clamped": limit("Whether that region cannot recoil", True, "", HIGHER),
        "contact.speed_share": limit(
            "Share of the permitted speed to which links are slowed", 0.8, "", LOWER, upper=0.95
        ),
    }

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        limits = context.limits
        support = context.support
        robot = support.robot
        watched = [in_body(robot, p.frame, np.array([p.offset])) for p in limits.points]
        self._names = [point.name for point in limits.points] + [s.link for s in context.sites]
        self._regions: list[str] = []
        self._standing = robot.floating
        self._tables = tables = self._make_tables(context, [*watched, *context.sites])
        count = len(watched)
        self.points = tables.parts[:count]
        self.links = dict(zip(self._names[count:], tables.parts[count:], strict=True))
        self.peak = 0.0
        self._share = 0.0
        self._over_for = 0.0
        self._slowed = 0
        self.constraints: Constraints = Constraints.unused(
            _PLANES * len(tables.parts), support.terms.v.size
        )
        arrays = (tables, support.bodies)
        heaviest = _HEAVIEST_STANDING * robot.mass if self._standing else _HEAVIEST
        brake = _STANDING_BRAKE * robot.mass * GRAVITY if self._standing else math.inf
        impact = Impact.of(limits)
        self._find_inertias = bind(_find_inertias, *arrays, heaviest)
        mean = np.zeros_like(tables.v)
        ripple = context.step.velocity_ripple
        self._smooth = bind(_smooth, tables, support.terms, mean, ripple, floats=2)
        self._unsmoothed = False
        self._constrain = bind(
            _constrain, self.constraints, *arrays, impact.speed_share, brake, floats=2
        )
        self._predict_points = bind(_predict_peaks, *arrays, impact, 0, count, floats=1)
        self._predict_links = bind(
            _predict_peaks, *arrays, impact, count, len(tables.parts), floats=1
        )

    def _make_tables(self, context: Context, groups: list[Sites]) -> _Tables:
        limits = context.limits
        parts = records(
            len(groups),
            body=int,
            first=int,  # its sites are first:last
            last=int,
            first_exposure=int,  # likewise
            last_exposure=int,
            tripwire=float,
            exposure=int,
            speed=float,
            permitted_speed=float,
            mass=float,
            peak=float,
            share=float,
        )
        parts["body"] = [group.body for group in groups]
        parts["last"] = np.cumsum([len(group.points) for group in groups])
        parts["first"][1:] = parts["last"][:-1]
        parts["tripwire"] = limits["tripwire.collision_force"]
        parts["tripwire"][: len(limits.points)] = limits.force_levels("collision_force")
        sites = records(
            parts["last"][-1],
            offset=(float, 3),
            position=(float, 3),
            inertia=(float, 9),
            exposure=int,
            anticipated=bool,  # whether it has yet to reach that exposure's heights
            severity=float,
        )
        sites["offset"] = np.vstack([group.points for group in groups])
        found = [exposures_of(limits.exposures, group.link) for group in groups]
        parts["last_exposure"] = np.cumsum([len(some) for some in found])
        parts["first_exposure"][1:] = parts["last_exposure"][:-1]
        exposures = records(
            parts["last_exposure"][-1],
            above=float,
            below=float,
            limit=float,
            stiffness=float,
            body_mass=float,
            severity=float,  # the stiffness over the limit's square; 0 where nobody is
        )
        for row, exposure in zip(exposures, (e for some in found for e in some), strict=True):
            region = exposure.region or limits.region
            row["above"] = exposure.above
            row["below"] = exposure.below
            row["limit"] = region.transient
            row["stiffness"] = region.stiffness
            row["body_mass"] = math.inf if exposure.clamped else region.mass
            row["severity"] = region.stiffness / region.transient**2 if exposure.region else 0.0
            self._regions.append(exposure.name)
        terms = context.support.terms
        return _Tables(
            parts=parts,
            sites=sites,
            exposures=exposures,
            mobility=np.zeros((6, 6)),
            local=np.zeros((3, 3)),
            v=terms.v,
            root_velocity=terms.base_velocity,
            mean_v=np.zeros_like(terms.v),
            mean_root_velocity=np.zeros(6),
            acceleration=context.command.acceleration,
            ripple=np.zeros_like(terms.v),
            steady=np.zeros_like(terms.v),
        )

    def prepare(self) -> None:
        self._find_inertias()
        self._predict_links(self.step.latency)

    def monitor(self) -> str | None:
        self._unsmoothed = True
        return None

    def constrain(self, attempt: int) -> bool:
        if self._unsmoothed:
            self._unsmoothed = False
            self._smooth(self.step.dt, max(self.step.latency, self.step.dt))
        if not self.step.running or self.step.stepping:
            self.constraints.upper[:] = math.inf
            return False
        slowed = self._constrain(self.step.latency, attempt)
        if slowed >= 0 and not attempt:
            self._slowed = slowed
        return bool(slowed >= 0)

    def limiting(self) -> str:
        region = self._regions[self._tables.parts[self._slowed]["exposure"]]
        name = self._names[self._slowed]
        return f"contact: slowing {name} to the speed permitted for the {region}"

    def review(self, elapsed: float) -> str | None:
        if self.step.stepping:  # No walk keeps to these limits, so people must keep away.
            self._share = 0.0
            self._over_for = 0.0
            return None
        index = self._predict_points(self.step.latency)
        part = self._tables.parts[index]
        self.peak = float(part["peak"])
        self._share = float(part["share"])
        self._over_for = self._over_for + elapsed if self._share > 1 else 0.0
        if self._over_for <= PATIENCE:
            return None
        return (
            f"contact: {self._names[index]} at {part['speed']:.2f} m/s would hit the "
            f"{self._regions[part['exposure']]} with {self.peak:.0f} N, "
            f"over {self.peak / self._share:.0f} N"
        )

    def figures(self) -> dict[str, float]:
        return {"margin": 1 - self._share, "predicted peak [N]": self.peak}

    def values(self) -> tuple[float, ...]:
        return (self.peak,)

    def take_over(self, old: "ContactCheck") -> None:
        self._over_for = old._over_for
        self._tables.mean_v[:] = old._tables.mean_v
        self._tables.mean_root_velocity[:] = old._tables.mean_root_velocity
