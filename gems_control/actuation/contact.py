"""Forces, speeds and deadlines of a contact with a linear spring, without damping."""

from typing import Any

import numpy as np

from gems_control.actuation import formulas
from gems_control.actuation.arguments import Arguments, Quantity, quantity


def calc_contact_force(stiffness: Quantity, displacement: Quantity) -> Quantity:
    """Force [N] of a compressed contact: F = k x."""
    read = Arguments()
    k = read.positive("stiffness", stiffness, "N/m")
    x = read.nonnegative("displacement", displacement, "m")
    return quantity(formulas.contact_force(k, x), "N")


def calc_contact_yield_deadline(
    yield_force: Quantity, stiffness: Quantity, approach_velocity: Quantity
) -> Quantity:
    """Time [ms] from first touch to `yield_force` at constant speed: t = F / (k v).

    At zero speed the force is never reached, and the result is infinite.
    """
    read = Arguments()
    force = read.positive("yield_force", yield_force, "N")
    k = read.positive("stiffness", stiffness, "N/m")
    speed = read.nonnegative("approach_velocity", approach_velocity, "m/s")
    with np.errstate(divide="ignore"):
        return quantity(formulas.contact_yield_deadline(force, k, speed), "s", "ms")


def _colliding_mass(read: Arguments, effective_mass: Quantity, human_mass: Quantity) -> Any:
    mass = read.positive("effective_mass", effective_mass, "kg")
    if human_mass is None:
        return mass
    return formulas.reduced_mass(mass, read.positive("human_mass", human_mass, "kg"))


def calc_transient_impact_force(
    contact_velocity: Quantity,
    effective_mass: Quantity,
    contact_stiffness: Quantity,
    human_mass: Quantity | None = None,
) -> Quantity:
    """Peak force [N] of an impact that nothing brakes: F = v sqrt(k m).

    With `human_mass` the body part recoils, and m is the reduced mass. Without, it is clamped.
    """
    read = Arguments()
    speed = read.nonnegative("contact_velocity", contact_velocity, "m/s")
    mass = _colliding_mass(read, effective_mass, human_mass)
    k = read.positive("contact_stiffness", contact_stiffness, "N/m")
    return quantity(formulas.transient_impact_force(speed, mass, k), "N")


def calc_transient_contact_speed_limit(
    force_limit: Quantity,
    effective_mass: Quantity,
    contact_stiffness: Quantity,
    human_mass: Quantity | None = None,
) -> Quantity:
    """Speed [m/s] at which `calc_transient_impact_force` gives `force_limit`."""
    read = Arguments()
    force = read.positive("force_limit", force_limit, "N")
    mass = _colliding_mass(read, effective_mass, human_mass)
    k = read.positive("contact_stiffness", contact_stiffness, "N/m")
    return quantity(formulas.transient_contact_speed_limit(force, mass, k), "m/s")


def calc_coasting_contact_peak_force(
    contact_velocity: Quantity,
    effective_mass: Quantity,
    contact_stiffness: Quantity,
    preload_force: Quantity,
) -> Quantity:
    """Peak force [N] when the drive lets go at `preload_force`: F = sqrt(F0^2 + k m v^2)."""
    read = Arguments()
    speed = read.nonnegative("contact_velocity", contact_velocity, "m/s")
    mass = read.positive("effective_mass", effective_mass, "kg")
    k = read.positive("contact_stiffness", contact_stiffness, "N/m")
    preload = read.nonnegative("preload_force", preload_force, "N")
    return quantity(formulas.coasting_contact_peak_force(speed, mass, k, preload), "N")


def calc_tripwire_contact_force_accumulation(
    tripwire_force: Quantity,
    contact_stiffness: Quantity,
    penetration_velocity: Quantity,
    loop_latency: Quantity,
) -> Quantity:
    """Force [N] by the time braking starts: F = F_trip + k v t."""
    read = Arguments()
    tripwire = read.nonnegative("tripwire_force", tripwire_force, "N")
    k = read.positive("contact_stiffness", contact_stiffness, "N/m")
    speed = read.nonnegative("penetration_velocity", penetration_velocity, "m/s")
    latency = read.nonnegative("loop_latency", loop_latency, "s")
    return quantity(formulas.tripwire_force_accumulation(tripwire, k, speed, latency), "N")


def calc_passive_compliance_stiffness_bound(
    force_limit: Quantity,
    tripwire_force: Quantity,
    detection_speed: Quantity,
    response_latency: Quantity,
    arm_deceleration: Quantity,
) -> tuple[Quantity, Quantity]:
    """The stiffest contact [N/m] that stays within `force_limit`, and the stroke [mm] driven.

    The stroke is s = v t + v^2 / (2 a), and k = (F_limit - F_trip) / s. A bound of zero or less
    means that the tripwire leaves no headroom. At zero speed the bound is infinite.
    """
    read = Arguments()
    limit = read.positive("force_limit", force_limit, "N")
    tripwire = read.nonnegative("tripwire_force", tripwire_force, "N")
    stroke = formulas.driven_stroke(
        read.nonnegative("detection_speed", detection_speed, "m/s"),
        read.nonnegative("response_latency", response_latency, "s"),
        read.positive("arm_deceleration", arm_deceleration, "m/s^2"),
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        bound = np.where(limit == tripwire, 0.0, formulas.stiffness_bound(limit, tripwire, stroke))
    return quantity(bound, "N/m"), quantity(stroke, "m", "mm")
