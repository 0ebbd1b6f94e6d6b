"""How long a quintic blend must last to stay within a rate limit."""

from gems_control.actuation import formulas
from gems_control.actuation.arguments import Arguments, Quantity, quantity


def calc_quintic_blend_duration(delta_torque: Quantity, max_allowable_jerk: Quantity) -> Quantity:
    """Shortest blend [ms] of a torque step: 1.875 |d tau| / rate. The "jerk" is in N m/s."""
    read = Arguments()
    change = read.signed("delta_torque", delta_torque, "N*m")
    rate = read.positive("max_allowable_jerk", max_allowable_jerk, "N*m/s")
    return quantity(formulas.smoothstep_window(change, rate), "s", "ms")


def calc_smoothstep_blend_window(change: Quantity, rate_limit: Quantity) -> Quantity:
    """Shortest blend [s] of a step in any quantity, for a limit in that quantity per second."""
    read = Arguments()
    unit = f"{change.units:D}" if hasattr(change, "units") else ""
    step = read.signed("change", change, unit)
    rate = read.positive("rate_limit", rate_limit, f"({unit or 1})/s")
    return quantity(formulas.smoothstep_window(step, rate), "s")
