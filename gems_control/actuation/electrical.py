"""Voltage droop on the bus, and what it does to logic timing."""

from typing import Any

from gems_control.actuation import formulas
from gems_control.actuation.arguments import Arguments, Quantity, plain, quantity, require


def calc_voltage_droop(current: Quantity, internal_resistance: Quantity) -> Quantity:
    """Drop [V] across the pack and harness: I R. Regeneration makes both I and the drop negative."""
    read = Arguments()
    amperes = read.signed("current", current, "A")
    ohms = read.positive("internal_resistance", internal_resistance, "ohm")
    return quantity(formulas.voltage_droop(amperes, ohms), "V")


def calc_inductive_voltage_droop(
    loop_inductance: Quantity, current_slew_rate: Quantity
) -> Quantity:
    """Drop [V] while the current changes: L dI/dt. A falling current makes it negative."""
    read = Arguments()
    inductance = read.positive("loop_inductance", loop_inductance, "H")
    slew = read.signed("current_slew_rate", current_slew_rate, "A/s")
    return quantity(formulas.inductive_voltage_droop(inductance, slew), "V")


def calc_alpha_power_gate_delay_stretch(
    nominal_voltage: Quantity,
    drooped_voltage: Quantity,
    threshold_voltage: Quantity | None = None,
    alpha: float = 1.3,
) -> dict[str, Any]:
    """How much slower CMOS gates get on a sagging rail, with delay ~ V / (V - V_th)^alpha.

    The threshold defaults to an assumed 0.42 V. Returns ``stretch_ratio`` and
    ``delay_expansion_percent``; on a rail above nominal the gates are faster.
    """
    read = Arguments()
    nominal = read.positive("nominal_voltage", nominal_voltage, "V")
    rail = read.positive("drooped_voltage", drooped_voltage, "V")
    threshold = read.positive("threshold_voltage", threshold_voltage, "V", default=0.42)
    require(nominal > threshold, "nominal_voltage", "above the threshold", nominal_voltage)
    require(rail > threshold, "drooped_voltage", "above the threshold", drooped_voltage)
    ratio = formulas.gate_delay_stretch(nominal, rail, threshold, read.positive("alpha", alpha, ""))
    return {"stretch_ratio": plain(ratio), "delay_expansion_percent": plain(100 * (ratio - 1))}
