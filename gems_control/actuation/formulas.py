"""Each formula once, on SI floats or arrays and without checks.

The functions on Pint quantities call these, and so do the compiled checks of the 1 kHz loop.
"""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Number = TypeVar("Number", float, NDArray[np.float64])

STANDARD_GRAVITY = 9.80665  # m/s^2
SMOOTHSTEP_PEAK_SLOPE = 1.875


def kinetic_energy(mass: Number, speed: Number) -> Number:
    return 0.5 * mass * speed**2


def reduced_mass(mass_a: Number, mass_b: Number) -> Number:
    return 1.0 / (1.0 / mass_a + 1.0 / mass_b)


def reflected_inertia(gear_ratio: Number, rotor_inertia: Number) -> Number:
    return gear_ratio**2 * rotor_inertia


def seam_torque_jump(gear_ratio: Number, rotor_inertia: Number, step: Number) -> Number:
    return reflected_inertia(gear_ratio, rotor_inertia) * step


def contact_force(stiffness: Number, compression: Number) -> Number:
    return stiffness * compression


def contact_yield_deadline(force: Number, stiffness: Number, speed: Number) -> Number:
    return force / (stiffness * speed)


def transient_impact_force(speed: Number, mass: Number, stiffness: Number) -> Number:
    return speed * (stiffness * mass) ** 0.5


def transient_contact_speed_limit(force: Number, mass: Number, stiffness: Number) -> Number:
    return force / (stiffness * mass) ** 0.5


def coasting_contact_peak_force(
    speed: Number, mass: Number, stiffness: Number, preload: Number
) -> Number:
    return (preload**2 + stiffness * mass * speed**2) ** 0.5


def tripwire_force_accumulation(
    tripwire: Number, stiffness: Number, speed: Number, latency: Number
) -> Number:
    return tripwire + stiffness * speed * latency


def driven_stroke(speed: Number, latency: Number, deceleration: Number) -> Number:
    return speed * latency + speed**2 / (2.0 * deceleration)


def stiffness_bound(force_limit: Number, tripwire: Number, stroke: Number) -> Number:
    return (force_limit - tripwire) / stroke


def voltage_droop(current: Number, resistance: Number) -> Number:
    return current * resistance


def inductive_voltage_droop(inductance: Number, slew: Number) -> Number:
    return inductance * slew


def gate_delay_stretch(nominal: Number, rail: Number, threshold: Number, alpha: Number) -> Number:
    return rail / nominal * ((nominal - threshold) / (rail - threshold)) ** alpha


def smoothstep(progress: Number) -> Number:
    """The quintic that goes from 0 to 1 with no slope or curvature at either end."""
    return progress**3 * (10.0 + progress * (6.0 * progress - 15.0))


def smoothstep_window(change: Number, rate_limit: Number) -> Number:
    return SMOOTHSTEP_PEAK_SLOPE * abs(change) / rate_limit


def pendulum_time_constant(length: Number, gravity: Number) -> Number:
    return (length / gravity) ** 0.5


def pendulum_fall_time(time_constant: Number, start: Number, end: Number) -> Number:
    return time_constant * np.log(2.0 * end / start)


def spill_acceleration(radius: Number, freeboard: Number, gravity: Number) -> Number:
    return gravity * freeboard / radius
