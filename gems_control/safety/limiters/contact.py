"""Slows every link, so that hitting somebody now would be tolerable."""

import math
from typing import NamedTuple

import numpy as np
import pinocchio as pin
from numpy.typing import NDArray

from gems_control.dynamics.bodies import (
    Bodies,
    add_row,
    find_accelerations,
    find_twists,
    velocity_at,
)
from gems_control.dynamics.robot import Robot
from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import bind, kernel
from gems_control.kernels.small_matrices import (
    dot,
    norm,
    rotate,
    scale,
    triple,
)
from gems_control.safety.check import Context, Limiter, Priority
from gems_control.safety.command import Command, Constraints
from gems_control.safety.core.modes import Mode
from gems_control.safety.hazards.impacts import (
    LONGEST_HORIZON,
    Tables,
    coasting_velocity,
    fastest_and_worst,
    load_of,
    mass_along,
    velocity_ahead,
    with_own_motion,
)
from gems_description.feet import leg_joints
from gems_description.model import Array

_SHORTEST_HORIZON = 0.02  # s; well above the loop's delay, so that slowing cannot ring
_PLANES = 3  # that stand in, for each link, for the curved bound on its velocity
_SMOOTHING = 0.015  # s over which a standing body's motion, and a coarse joint's, is averaged
_UPPER_BODY = 0.25  # share of the mass, at least, that a joint of the trunk carries


class _Motion(NamedTuple):
    """The robot's, less the noise of standing legs and of the trunk that they carry."""

    v: Array
    acceleration: Array  # its mean
    ripple: Array  # the part of the command's acceleration that is noise
    steady: Array  # the rest
    root_velocity: Array
    trunk: NDArray[np.bool_]


@kernel
def _smooth(
    m: _Motion, terms: Terms, command: Command, velocity_ripple: Array, dt: float, latency: float
) -> None:
    """Average out what dampers make of the encoders' noise: clipping one side of it would push."""
    share = min(dt / _SMOOTHING, 1.0)
    for j in range(m.v.size):
        # A light root shakes between the legs and the trunk. To average only one side of it would
        # show the head a motion that it does not have.
        averaged = terms.grounded[j] or m.trunk[j]
        m.v[j] += (share if averaged else 1.0) * (terms.v[j] - m.v[j])
        m.acceleration[j] += share * (command.acceleration[j] - m.acceleration[j])
        # A damper that is stable with this latency can make no more of one count.
        most = math.inf if averaged else velocity_ripple[j] / latency
        m.ripple[j] = min(max(command.acceleration[j] - m.acceleration[j], -most), most)
    for axis in range(6):
        m.root_velocity[axis] += share * (terms.base_velocity[axis] - m.root_velocity[axis])


@kernel
def _limit_speeds(
    planes: Constraints,
    t: Tables,
    m: _Motion,
    bodies: Bodies,
    command: Command,
    speed_share: float,
    brake: float,
    latency: float,
    attempt: float,
) -> tuple[int, int]:
    """Add a plane for each part whose speed, a horizon ahead, passes its share of the permitted one.

    Returns:
        The part that passes it most, or -1, and its exposure.
    """
    find_twists(bodies, m.v, m.root_velocity)
    for j in range(m.v.size):
        m.steady[j] = command.acceleration[j] - m.ripple[j]
    find_accelerations(bodies, m.steady)
    for row in range(planes.upper.size if attempt == 0.0 else 0):
        planes.upper[row] = math.inf
    slowed = exposure = -1
    least_share = 1.0
    for index in range(t.parts.size):
        part = t.parts[index]
        site = t.sites[fastest_and_worst(t, bodies, part, _SHORTEST_HORIZON)[0]]
        mass = mass_along(site, velocity_ahead(bodies, part.body, site, _SHORTEST_HORIZON))
        # Over two radians of the impact's swing, the force being driven cannot lift its peak
        # above that of coasting at the speed ahead.
        swing = 2.0 * math.sqrt(mass / t.exposures[site.exposure].stiffness)
        horizon = min(max(swing, _SHORTEST_HORIZON), LONGEST_HORIZON) + latency
        site = t.sites[fastest_and_worst(t, bodies, part, horizon)[1]]
        ahead = velocity_ahead(bodies, part.body, site, horizon)
        share = speed_share / math.sqrt(load_of(site, ahead))
        if not share < (0.99 if attempt else 1.0):
            continue
        # Square to the point's momentum, so that braking scales its velocity and does not turn it.
        momentum = rotate(site.inertia, ahead)
        normal = scale(1.0 / norm(momentum), momentum)
        point = triple(site.position, 0)
        row = _PLANES * index + min(int(attempt), _PLANES - 1)
        for j in range(m.v.size):
            planes.rows[row, j] = 0.0
        add_row(planes.rows[row], bodies.jacobians[part.body], point, normal)
        now = dot(normal, velocity_at(bodies.twists[part.body], point))
        change = share * dot(normal, ahead) - now
        hardest = brake * dot(normal, ahead) / norm(momentum)
        drift = dot(normal, coasting_velocity(bodies, part.body, point, 1.0)) - now
        planes.upper[row] = max(change / horizon, -hardest) - drift
        for j in range(m.v.size):
            planes.upper[row] += planes.rows[row, j] * m.ripple[j]
        if share < least_share:
            slowed = index
            least_share = share
            exposure = site.exposure
    return slowed, exposure


def _trunk_joints(robot: Robot) -> NDArray[np.bool_]:
    """For each actuated joint, whether it carries a standing robot's upper body."""
    if not robot.floating:
        return np.zeros(len(robot.model.actuated), dtype=bool)
    data = robot.tree.createData()
    pin.computeSubtreeMasses(robot.tree, data)
    carried = [data.mass[robot.tree.getJointId(joint.name)] for joint in robot.model.actuated]
    return np.greater(carried, _UPPER_BODY * robot.mass) & ~leg_joints(robot.model)


class ContactLimiter(Limiter):
    name = "contact"
    priority = Priority.SURROUNDINGS

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        estimate = context.estimate
        robot = estimate.robot
        limits = context.limits
        size = estimate.terms.v.size
        tables = context.hazards.sites.tables
        self.constraints = Constraints.unused(_PLANES * len(tables.parts), size)
        v, acceleration, ripple, steady = context.memory.keep(
            "contact joints", lambda: np.zeros((4, size))
        )
        self._motion = motion = _Motion(
            v,
            acceleration,
            ripple,
            steady,
            root_velocity=context.memory.keep("contact root", lambda: np.zeros(6)),
            trunk=limits.once("trunk", lambda: _trunk_joints(robot), robot.floating),
        )
        brake = context.profile.stature.brake if robot.floating else math.inf
        self._smooth = bind(
            _smooth, motion, estimate.terms, context.command, estimate.ripple, floats=2
        )
        self._limit_speeds = bind(
            _limit_speeds,
            self.constraints,
            tables,
            motion,
            with_own_motion(estimate.bodies),
            context.command,
            limits["contact.speed_share"],
            brake,
            floats=2,
        )
        self._slowed = (0, 0)

    def enter(self, before: Mode) -> None:
        self._motion.v[:] = self.estimate.terms.v
        self._motion.root_velocity[:] = self.estimate.terms.base_velocity
        self._motion.acceleration[:] = self.context.command.acceleration

    def prepare(self) -> None:
        self._smooth(self.estimate.dt, max(self.estimate.latency, self.estimate.dt))

    def constrain(self, attempt: int) -> bool:
        slowed = self._limit_speeds(self.estimate.latency, attempt)
        if slowed[0] >= 0 and not attempt:
            self._slowed = slowed
        return bool(slowed[0] >= 0)

    def describe(self) -> str:
        sites = self.context.hazards.sites
        part, exposure = self._slowed
        region = sites.regions[exposure]
        return f"contact: slowing {sites.names[part]} to the speed permitted for the {region}"
