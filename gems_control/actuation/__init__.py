"""Contact, drive and power formulas on Pint quantities, in any unit, scalars or arrays.

A wrong dimension or a non-physical value raises a `ValueError` that names the argument.
"""

from gems_control.actuation.blending import (
    calc_quintic_blend_duration,
    calc_smoothstep_blend_window,
)
from gems_control.actuation.contact import (
    calc_coasting_contact_peak_force,
    calc_contact_force,
    calc_contact_yield_deadline,
    calc_passive_compliance_stiffness_bound,
    calc_transient_contact_speed_limit,
    calc_transient_impact_force,
    calc_tripwire_contact_force_accumulation,
)
from gems_control.actuation.electrical import (
    calc_alpha_power_gate_delay_stretch,
    calc_inductive_voltage_droop,
    calc_voltage_droop,
)
from gems_control.actuation.mechanics import (
    calc_inverted_pendulum_fall_time,
    calc_kinetic_energy,
    calc_quasistatic_spill_acceleration,
    calc_reduced_mass,
    calc_reflected_inertia,
    calc_seam_acceleration_torque_jump,
)

__all__ = [
    "calc_alpha_power_gate_delay_stretch",
    "calc_coasting_contact_peak_force",
    "calc_contact_force",
    "calc_contact_yield_deadline",
    "calc_inductive_voltage_droop",
    "calc_inverted_pendulum_fall_time",
    "calc_kinetic_energy",
    "calc_passive_compliance_stiffness_bound",
    "calc_quasistatic_spill_acceleration",
    "calc_quintic_blend_duration",
    "calc_reduced_mass",
    "calc_reflected_inertia",
    "calc_seam_acceleration_torque_jump",
    "calc_smoothstep_blend_window",
    "calc_transient_contact_speed_limit",
    "calc_transient_impact_force",
    "calc_tripwire_contact_force_accumulation",
    "calc_voltage_droop",
]
