"""The contact-force check: slows each watched point so that hitting someone now would be tolerable.

A point's mass is u^T L u, where u is its direction of motion and L = (J M^-1 J^T)^-1. That is
1 / (u^T J M^-1 J^T u) or more: it also covers a surface that is met at an angle.
"""

import math
from typing import NamedTuple

import numpy as np

from gems_control.actuation import formulas
from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import bind, helper, kernel
from gems_control.kernels.small_matrices import Triple, combine, dot, solve_symmetric
from gems_control.safety.command import Command, push
from gems_control.safety.limits import Limits
from gems_description.model import Array

SPEED, PERMITTED, MASS, PEAK = range(4)
PATIENCE = 0.03  # s that slowing gets to bring a predicted peak back under the limit
_SHORTEST_HORIZON = 0.02  # s; well above the loop's delay, so that slowing cannot ring
_SWEEPS = 10
_HEAVIEST = 1e4  # kg; keeps L finite in a direction in which a point cannot move


class Impact(NamedTuple):
    """What a point would hit, and how the gate would react."""

    limit: float
    stiffness: float
    body_mass: float  # infinite if clamped
    speed_share: float
    tripwire: float
    reaction: (
        float  # s from the tripwire's level to the drive's removal, without the loop's latency
    )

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
        x, y, z = (
            x + jacobian[0, j] * rates[j],
            y + jacobian[1, j] * rates[j],
            z + jacobian[2, j] * rates[j],
        )
    return x, y, z


@helper
def _mass_along(mobility: Array, motion: Triple) -> float:
    squared = dot(motion, motion)
    return dot(motion, solve_symmetric(mobility, motion)) / squared if squared > 1e-18 else 1.0


@kernel
def _find_mobility(terms: Terms, mobility: Array) -> None:
    """J M^-1 J^T of each point."""
    for p in range(mobility.shape[0]):
        jacobian = terms.jacobians[p]
        for a in range(3):
            for b in range(3):
                mobility[p, a, b] = 1.0 / _HEAVIEST if a == b else 0.0
        for j in range(terms.v.size):
            if jacobian[0, j] != 0.0 or jacobian[1, j] != 0.0 or jacobian[2, j] != 0.0:
                response = _apply(jacobian, terms.inverse[j])
                for a in range(3):
                    for b in range(3):
                        mobility[p, a, b] += jacobian[a, j] * response[b]


@kernel
def _slow(command: Command, terms: Terms, mobility: Array, impact: Impact, latency: float) -> bool:
    """Brake each point whose speed, a horizon ahead, would pass its share of the permitted one."""
    slowed = False
    for sweep in range(_SWEEPS):
        pushed = False
        for p in range(mobility.shape[0]):
            jacobian = terms.jacobians[p]
            velocity, acceleration = (
                _apply(jacobian, terms.v),
                _apply(jacobian, command.acceleration),
            )
            ahead = combine(1.0, velocity, _SHORTEST_HORIZON, acceleration)
            mass = formulas.reduced_mass(_mass_along(mobility[p], ahead), impact.body_mass)
            # Over two radians of the impact's swing, the force being driven cannot lift its peak
            # above that of coasting at the speed ahead.
            horizon = max(_SHORTEST_HORIZON, 2.0 * math.sqrt(mass / impact.stiffness)) + latency
            ahead = combine(1.0, velocity, horizon, acceleration)
            mass = formulas.reduced_mass(_mass_along(mobility[p], ahead), impact.body_mass)
            allowed = impact.speed_share * formulas.transient_contact_speed_limit(
                impact.limit, mass, impact.stiffness
            )
            speed = math.sqrt(dot(ahead, ahead))
            if speed > allowed * (1.0 if sweep == 0 else 1.01):
                slowed = pushed = True
                force = solve_symmetric(
                    mobility[p], combine((allowed / speed - 1.0) / horizon, ahead, 0.0, ahead)
                )
                for j in range(terms.v.size):
                    push(
                        command,
                        terms,
                        j,
                        dot((jacobian[0, j], jacobian[1, j], jacobian[2, j]), force),
                    )
        if not pushed:
            break
    return slowed


@kernel
def _foresee(
    command: Command, terms: Terms, mobility: Array, impact: Impact, report: Array, latency: float
) -> float:
    """Fill the report for the final command, and return the highest peak."""
    highest = 0.0
    for p in range(mobility.shape[0]):
        acceleration = _apply(terms.jacobians[p], command.acceleration)
        velocity = combine(1.0, _apply(terms.jacobians[p], terms.v), latency, acceleration)
        speed = math.sqrt(dot(velocity, velocity))
        own = _mass_along(mobility[p], velocity)
        mass = formulas.reduced_mass(own, impact.body_mass)
        along = dot(velocity, solve_symmetric(mobility[p], acceleration)) / max(speed, 1e-9)
        report[p, SPEED], report[p, MASS] = speed, mass
        report[p, PERMITTED] = formulas.transient_contact_speed_limit(
            impact.limit, mass, impact.stiffness
        )
        # A body that recoils takes only its share of the drive.
        report[p, PEAK] = peak_force(impact, speed, mass, max(along, 0.0) * mass / own, latency)
        highest = max(highest, report[p, PEAK])
    return highest


class ContactCheck:
    """Slows the watched points, and stops if that fails."""

    def __init__(self, limits: Limits, terms: Terms, command: Command) -> None:
        self._names, self._region = (
            [point.name for point in limits.points],
            limits["contact.region"],
        )
        self.limit, self.quasi_static = limits.region.transient, limits.region.quasi_static
        self.report = np.zeros((len(self._names), 4))
        """Per point: SPEED, PERMITTED speed, colliding MASS, and predicted PEAK."""
        mobility = np.zeros((len(self._names), 3, 3))
        arrays = (command, terms, mobility, Impact.of(limits))
        self.prepare = bind(_find_mobility, terms, mobility)
        self.slow = bind(_slow, *arrays, floats=1)
        self._foresee = bind(_foresee, *arrays, self.report, floats=1)
        self.peak = self.over_for = 0.0

    def limiting(self) -> str:
        slowed = self._names[int(self.report[:, PEAK].argmax())]
        return f"contact: slowing {slowed} to the speed permitted for the {self._region}"

    def check(self, felt_force: float, latency: float, dt: float) -> str | None:
        """The cause for a stop, given the command and the force that the tripwire feels."""
        self.peak = self._foresee(latency)
        self.over_for = self.over_for + dt if self.peak > self.limit else 0.0
        if felt_force > self.quasi_static:
            return f"contact: {felt_force:.0f} N, over the {self.quasi_static:g} N that the {self._region} tolerates"
        if self.over_for <= PATIENCE:
            return None
        index = int(self.report[:, PEAK].argmax())
        return (
            f"contact: {self._names[index]} at {self.report[index, SPEED]:.2f} m/s would hit the "
            f"{self._region} with {self.peak:.0f} N, over {self.limit:g} N"
        )
