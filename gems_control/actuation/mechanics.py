"""Masses and inertias, falling and spilling."""

from typing import Any

from gems_control.actuation import formulas
from gems_control.actuation.arguments import Arguments, Quantity, quantity, require
from gems_description.errors import InputError


def calc_kinetic_energy(mass: Quantity, velocity: Quantity) -> Quantity:
    """Energy [J] of a translating mass: m v^2 / 2, for a speed v."""
    read = Arguments()
    kilograms = read.positive("mass", mass, "kg")
    speed = read.nonnegative("velocity", velocity, "m/s")
    return quantity(formulas.kinetic_energy(kilograms, speed), "J")


def calc_reduced_mass(mass_a: Quantity, mass_b: Quantity) -> Quantity:
    """Mass [kg] that acts in a collision of two free bodies: 1 / (1/m_a + 1/m_b)."""
    read = Arguments()
    a = read.positive("mass_a", mass_a, "kg")
    b = read.positive("mass_b", mass_b, "kg")
    return quantity(formulas.reduced_mass(a, b), "kg")


def _geared_rotor(read: Arguments, gear_ratio: float, rotor_inertia: Quantity) -> tuple[Any, Any]:
    ratio = read.signed("gear_ratio", gear_ratio, "")
    require(ratio >= 1, "gear_ratio", "1 or more", gear_ratio)
    return ratio, read.positive("rotor_inertia", rotor_inertia, "kg*m^2")


def calc_reflected_inertia(gear_ratio: float, rotor_inertia: Quantity) -> Quantity:
    """A rotor's inertia [kg m^2] as the output of an ideal gear feels it: N^2 J."""
    ratio, inertia = _geared_rotor(Arguments(), gear_ratio, rotor_inertia)
    return quantity(formulas.reflected_inertia(ratio, inertia), "kg*m^2")


def calc_seam_acceleration_torque_jump(
    gear_ratio: float, rotor_inertia: Quantity, delta_accel: Quantity
) -> Quantity:
    """Torque step [N m] that the rotor alone needs for a step in acceleration: N^2 J da."""
    read = Arguments()
    ratio, inertia = _geared_rotor(read, gear_ratio, rotor_inertia)
    step = read.nonnegative("delta_accel", delta_accel, "rad/s^2")
    return quantity(formulas.seam_torque_jump(ratio, inertia, step), "N*m")


def calc_inverted_pendulum_fall_time(
    effective_length: Quantity,
    gravity: Quantity | None = None,
    theta_0: Quantity | float | None = None,
    theta_fall: Quantity | float | None = None,
) -> Quantity:
    """Time constant [s] of a linearised inverted pendulum, T = sqrt(L / g).

    Given both angles (bare numbers are radians), the time to fall from rest at one to the other:
    T ln(2 theta_fall / theta_0), which is 5 % long at a ratio of 2 and closer above.
    """
    read = Arguments()
    time = formulas.pendulum_time_constant(
        read.positive("effective_length", effective_length, "m"),
        read.positive("gravity", gravity, "m/s^2", default=formulas.STANDARD_GRAVITY),
    )
    if theta_0 is None and theta_fall is None:
        return quantity(time, "s")
    if theta_0 is None or theta_fall is None:
        raise InputError("theta_0 and theta_fall must be given together")
    start = read.positive("theta_0", theta_0, "rad")
    end = read.positive("theta_fall", theta_fall, "rad")
    require(end > start, "theta_fall", "greater than theta_0", theta_fall)
    return quantity(formulas.pendulum_fall_time(time, start, end), "s")


def calc_quasistatic_spill_acceleration(
    inner_radius: Quantity, freeboard: Quantity, gravity: Quantity | None = None
) -> Quantity:
    """Steady acceleration [m/s^2] that tilts a liquid to the rim: g h / R. Slosh spills sooner."""
    read = Arguments()
    radius = read.positive("inner_radius", inner_radius, "m")
    height = read.positive("freeboard", freeboard, "m")
    g = read.positive("gravity", gravity, "m/s^2", default=formulas.STANDARD_GRAVITY)
    return quantity(formulas.spill_acceleration(radius, height, g), "m/s^2")
