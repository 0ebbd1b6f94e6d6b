"""The contact check's kernels: each site's inertia, the peak of its impact, and its speed limit.

A point that moves at v hits a surface of stiffness k with at most sqrt(k v^T L v), at whatever angle
it meets it. L = (J M^-1 J^T + 1 / m)^-1 is its inertia, where m is the mass of what it hits.
"""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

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
from gems_control.dynamics.snapshot import Terms
from gems_control.geometry.distances import placed
from gems_control.kernels.compiled import Record, Records, helper, kernel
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
from gems_control.safety.command import Constraints
from gems_description.model import Array

if TYPE_CHECKING:
    from gems_control.safety.limits import Limits

_LONGEST_TURN = 0.01  # s for which a velocity may be taken to turn while the pose stays
_SHORTEST_HORIZON = 0.02  # s; well above the loop's delay, so that slowing cannot ring
_LONGEST_HORIZON = 0.1  # s; a point near its joint's axis is very heavy, and must not lame it
PLANES = 3  # that stand in, for each link, for the curved bound on its velocity
_SMOOTHING = 0.015  # s over which a standing body's motion, and a coarse joint's, is averaged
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


class Tables(NamedTuple):
    parts: Records  # each watched point, then each link
    sites: Records
    exposures: Records
    mobility: Array  # of one body
    local: Array  # and of one point
    v: Array
    root_velocity: Array
    trunk: NDArray[np.bool_]  # the joints of a standing robot that carry its upper body
    mean_v: Array  # the two velocities, less the noise of that trunk and of standing legs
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
def _fastest_and_worst(t: Tables, bodies: Bodies, part: Record, seconds: float) -> tuple[int, int]:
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
def find_inertias(t: Tables, bodies: Bodies, heaviest: float) -> None:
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
def smooth_noise(
    t: Tables, terms: Terms, mean: Array, velocity_ripple: Array, dt: float, latency: float
) -> None:
    """Average out what dampers make of the encoders' noise: clipping one side of it would push."""
    share = min(dt / _SMOOTHING, 1.0)
    for j in range(mean.size):
        # A light root shakes between the legs and the trunk. To average only one side of it would
        # show the head a motion that it does not have.
        averaged = terms.grounded[j] or t.trunk[j]
        t.mean_v[j] += (share if averaged else 1.0) * (t.v[j] - t.mean_v[j])
        mean[j] += share * (t.acceleration[j] - mean[j])
        # A damper that is stable with this latency can make no more of one count.
        most = math.inf if averaged else velocity_ripple[j] / latency
        t.ripple[j] = min(max(t.acceleration[j] - mean[j], -most), most)
    for axis in range(6):
        t.mean_root_velocity[axis] += share * (t.root_velocity[axis] - t.mean_root_velocity[axis])


@kernel
def limit_speeds(
    planes: Constraints,
    t: Tables,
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
        row = PLANES * index + min(int(attempt), PLANES - 1)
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
    t: Tables, bodies: Bodies, part: Record, site: Record, impact: Impact, driven: bool, lag: float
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
def predict_peaks(
    t: Tables, bodies: Bodies, impact: Impact, first: int, last: int, latency: float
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
