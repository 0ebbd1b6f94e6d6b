"""Each site's inertia, and the peak of its impact.

A point that moves at v hits a surface of stiffness k with at most sqrt(k v^T L v), at whatever angle
it meets it. L = (J M^-1 J^T + 1 / m)^-1 is its inertia, where m is the mass of what it hits.
"""

import math
from typing import NamedTuple

import numpy as np

from gems_control.actuation import formulas
from gems_control.dynamics.bodies import (
    Bodies,
    at_point,
    symmetric_product,
    velocity_at,
)
from gems_control.geometry.distances import placed
from gems_control.kernels.compiled import Record, Records, helper, kernel
from gems_control.kernels.small_matrices import (
    Triple,
    add,
    cross,
    dot,
    rotate,
    scale,
    store,
    subtract,
    triple,
)
from gems_control.safety.limits import Limits
from gems_description.model import Array

LONGEST_HORIZON = 0.1
"""The longest time [s] that is looked ahead. A point near its joint's axis must not lame it."""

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
    def of(cls, limits: Limits) -> "Impact":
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
def mass_along(site: Record, motion: Triple) -> float:
    squared = dot(motion, motion)
    return dot(motion, rotate(site.inertia, motion)) / squared if squared > 1e-18 else 1.0


@helper
def load_of(site: Record, velocity: Triple) -> float:
    """The square of the peak that coasting at a velocity gives, over the limit."""
    return float(site.severity * dot(velocity, rotate(site.inertia, velocity)))


@helper
def driven_acceleration(bodies: Bodies, body: int, point: Triple) -> Triple:
    """The part of a point's acceleration that the joints' accelerations give."""
    drift = velocity_at(bodies.drifts[body], point)
    return subtract(velocity_at(bodies.accelerations[body], point), drift)


@helper
def coasting_velocity(bodies: Bodies, body: int, point: Triple, seconds: float) -> Triple:
    """A point's velocity after some time at the joints' present speeds, but in its present direction.

    Its inertia is of this pose, and turns with it. If the velocity alone were turned, a swinging
    limb would seem to move along its length, where it has a huge mass that no joint can brake.
    """
    velocity = velocity_at(bodies.twists[body], point)
    gain = dot(velocity, velocity_at(bodies.drifts[body], point))
    return scale(1.0 + seconds * gain / max(dot(velocity, velocity), 1e-18), velocity)


@helper
def velocity_ahead(bodies: Bodies, body: int, site: Record, seconds: float) -> Triple:
    """That of a site, some time ahead."""
    point = triple(site.position, 0)
    gained = scale(seconds, driven_acceleration(bodies, body, point))
    return add(coasting_velocity(bodies, body, point, seconds), gained)


@helper
def fastest_and_worst(t: Tables, bodies: Bodies, part: Record, seconds: float) -> tuple[int, int]:
    fastest = worst = part.first
    highest_speed = highest_load = 0.0
    for index in range(part.first, part.last):
        velocity = velocity_ahead(bodies, part.body, t.sites[index], seconds)
        load = load_of(t.sites[index], velocity)
        if dot(velocity, velocity) > highest_speed:
            fastest = index
            highest_speed = dot(velocity, velocity)
        if load > highest_load:
            worst = index
            highest_load = load
    return fastest, worst


def with_own_motion(bodies: Bodies) -> Bodies:
    """The same bodies, with room of its own for `find_twists` and `find_accelerations`."""
    twists, drifts, accelerations = np.zeros((3, *bodies.twists.shape))
    return bodies._replace(twists=twists, drifts=drifts, accelerations=accelerations)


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
