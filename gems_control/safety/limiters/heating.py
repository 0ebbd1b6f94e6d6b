"""Derates hot motors."""

from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import bind, kernel
from gems_control.safety.check import Context, Derater
from gems_control.safety.command import Command
from gems_control.safety.profile import BRAKING_SPEED
from gems_description.model import Array

_DERATE_FROM = 0.8  # share of the rated heat


@kernel
def _derate(torque: Array, command: Command, terms: Terms, continuous: Array, heat: Array) -> bool:
    """Taper a hot motor's torque to its rating, but never what carries weight, balances or brakes."""
    derated = False
    for j in range(heat.size):
        tau = torque[j]
        weight = terms.weight[j]
        braking = (tau - weight) * terms.v[j] < -BRAKING_SPEED * abs(tau - weight)
        if heat[j] > _DERATE_FROM and not (braking or terms.grounded[j]):
            spare = max(1.0 - heat[j], 0.0) / (1.0 - _DERATE_FROM)
            allowed = continuous[j] + spare * (command.peak[j] - continuous[j])
            kept = min(max(tau, min(-allowed, weight)), max(allowed, weight))
            torque[j] = min(max(kept, command.lowest[j]), command.highest[j])
            derated |= kept != tau
    return derated


class HeatingDerater(Derater):
    name = "heating"

    def __init__(self, context: Context, torque: Array) -> None:
        super().__init__(context, torque)
        self._heat = heat = context.hazards.heat
        self._derate = bind(
            _derate, torque, context.command, self.estimate.terms, heat.continuous, heat.motors
        )

    def derate(self) -> bool:
        return self._heat.hottest > _DERATE_FROM and self._derate()

    def describe(self) -> str:
        return f"heating: derating {self._heat.hottest_joint()}"
