"""Predicts the peak of an impact by each part of the robot, under the command that was sent."""

from gems_control.actuation import formulas
from gems_control.dynamics.bodies import Bodies, find_accelerations, find_twists
from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import Record, Records, bind, helper, kernel, records
from gems_control.kernels.small_matrices import dot, norm, rotate, triple
from gems_control.safety.check import Context, Monitor, Stage
from gems_control.safety.command import Command
from gems_control.safety.core.faults import Fault
from gems_control.safety.core.modes import Mode, Support
from gems_control.safety.hazards.impacts import (
    LONGEST_HORIZON,
    Impact,
    Tables,
    driven_acceleration,
    fastest_and_worst,
    mass_along,
    peak_force,
    velocity_ahead,
    with_own_motion,
)


@helper
def _predict_at(
    t: Tables,
    bodies: Bodies,
    part: Record,
    site: Record,
    worst: Record,
    impact: Impact,
    driven: bool,
    lag: float,
) -> None:
    """Keep a site's figures as its part's `worst`, if its peak is the higher share of its limit."""
    exposure = t.exposures[site.exposure]
    velocity = velocity_ahead(bodies, part.body, site, lag)
    speed = norm(velocity) if site.severity > 0.0 else 0.0
    mass = mass_along(site, velocity)
    acceleration = driven_acceleration(bodies, part.body, triple(site.position, 0))
    along = dot(velocity, rotate(site.inertia, acceleration)) / max(norm(velocity), 1e-9)
    drive = max(along, 0.0) if driven and site.severity > 0.0 else 0.0
    met = Impact(
        exposure.limit, exposure.stiffness, exposure.body_mass, 1.0, part.tripwire, impact.reaction
    )
    peak = peak_force(met, speed, mass, drive, lag)
    share = min(peak / exposure.limit, 1.0) if site.anticipated else peak / exposure.limit
    if not share <= worst.share:
        worst.share = share
        worst.peak = peak
        worst.speed = speed
        worst.mass = mass
        worst.permitted_speed = formulas.transient_contact_speed_limit(
            exposure.limit, mass, exposure.stiffness
        )
        worst.exposure = site.exposure


@kernel
def _predict_peaks(
    peaks: Records,
    t: Tables,
    bodies: Bodies,
    terms: Terms,
    command: Command,
    impact: Impact,
    latency: float,
) -> int:
    """Fill each part's figures, and return the part with the highest share."""
    find_twists(bodies, terms.v, terms.base_velocity)
    find_accelerations(bodies, command.acceleration)
    highest = 0
    for index in range(t.parts.size):
        part = t.parts[index]
        worst = peaks[index]
        worst.share = -1.0
        fastest, heaviest = fastest_and_worst(t, bodies, part, latency)
        site = t.sites[fastest]
        # Near an axis, any torque at all is a large force, and only the tripwire can bound it.
        mass = mass_along(site, velocity_ahead(bodies, part.body, site, latency))
        driven = 4.0 * mass < t.exposures[site.exposure].stiffness * LONGEST_HORIZON**2
        _predict_at(t, bodies, part, site, worst, impact, driven, latency)
        _predict_at(t, bodies, part, t.sites[heaviest], worst, impact, False, latency)
        highest = highest if worst.share <= peaks[highest].share else index
    return highest


class ContactMonitor(Monitor):
    """Finds a link that slowing has not brought under its limit.

    Attributes:
        parts: For each watched point and then each link, its worst site's `speed` and
            `permitted_speed` [m/s], its colliding `mass` [kg], the predicted `peak` force [N], and
            that as a `share` of the limit.
        peak: That of the part with the highest share [N].
    """

    name = "contact"
    stage = Stage.COMMAND

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        estimate = context.estimate
        tables = context.hazards.sites.tables
        self.parts = records(
            len(tables.parts),
            exposure=int,
            speed=float,
            permitted_speed=float,
            mass=float,
            peak=float,
            share=float,
        )
        self.peak = 0.0
        self._share = 0.0
        self._worst = 0
        self._predict = bind(
            _predict_peaks,
            self.parts,
            tables,
            with_own_motion(estimate.bodies),
            estimate.terms,
            context.command,
            Impact.of(context.limits),
            floats=1,
        )

    def enter(self, before: Mode) -> None:
        if self.context.situation.mode.support is Support.STEPPING:
            self.peak = self._share = 0.0

    def judge(self) -> Fault | None:
        self._worst = self._predict(self.estimate.latency)
        part = self.parts[self._worst]
        self.peak = float(part["peak"])
        self._share = float(part["share"])
        return Fault.IMPACT if self._share > 1 else None

    def describe(self) -> str:
        sites = self.context.hazards.sites
        part = self.parts[self._worst]
        return (
            f"contact: {sites.names[self._worst]} at {part['speed']:.2f} m/s would hit the "
            f"{sites.regions[part['exposure']]} with {self.peak:.0f} N, "
            f"over {self.peak / self._share:.0f} N"
        )

    def margin(self) -> float:
        return 1 - self._share

    def figures(self) -> dict[str, float]:
        return {"predicted peak [N]": self.peak}
