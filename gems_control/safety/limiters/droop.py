"""Scales motion back before the bus would brown out, or be overcharged by braking."""

import math

from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import Record, bind, helper, kernel
from gems_control.safety.check import Context, Derater
from gems_control.safety.command import Command
from gems_control.safety.hazards.bus import Bus
from gems_control.safety.profile import BRAKING_SPEED
from gems_description.model import Array

_TAPER = 0.3  # share of the power that the bus can take back, over which the drive fades


@helper
def _drives_motion(torque: Array, terms: Terms, j: int) -> float:
    """The part of a joint's torque that neither carries weight, balances nor brakes."""
    if terms.grounded[j]:
        return 0.0
    motion = torque[j] - terms.weight[j]
    return motion if math.copysign(1.0, motion) * terms.v[j] > -BRAKING_SPEED else 0.0


@kernel
def _scale_back(
    torque: Array,
    command: Command,
    terms: Terms,
    copper: Array,
    bus: Bus,
    state: Record,
    lowest: float,
    dt: float,
) -> bool:
    """Scale motion torque by the largest s at which a s^2 + b s + c watts keep the bus at `lowest`."""
    a = b = 0.0
    c = bus.base_load
    for j in range(copper.size):
        motion = _drives_motion(torque, terms, j)
        kept = torque[j] - motion
        a += copper[j] * motion**2
        b += motion * (terms.v[j] + 2.0 * copper[j] * kept)
        c += kept * (terms.v[j] + copper[j] * kept)
    headroom = state.open_circuit - lowest + bus.inductance * state.previous_current / dt
    available = lowest * headroom / (bus.resistance + bus.inductance / dt)
    if a + b + c <= available:
        return False
    spare = max(available - c, 0.0)
    root = b + math.sqrt(b**2 + 4.0 * a * spare)
    scale = min(2.0 * spare / root, 1.0) if root > 0.0 else 0.0
    for j in range(copper.size):
        scaled = torque[j] - (1.0 - scale) * _drives_motion(torque, terms, j)
        torque[j] = min(max(scaled, command.lowest[j]), command.highest[j])
    return True


@kernel
def _hold_back(
    torque: Array,
    command: Command,
    terms: Terms,
    copper: Array,
    bus: Bus,
    state: Record,
    highest: float,
) -> bool:
    """Fade motion torque out as braking from the present speeds nears lifting the bus to `highest`."""
    returned = 0.0
    for j in range(copper.size):
        speed = abs(terms.v[j])
        # Past this torque, the copper burns more than braking gains.
        braking = min(command.peak[j], speed / (2.0 * copper[j])) if copper[j] else command.peak[j]
        returned += braking * (speed - copper[j] * braking)
    absorbed = bus.base_load + max(highest * (highest - state.open_circuit) / bus.resistance, 0.0)
    if returned <= (1.0 - _TAPER) * absorbed:
        return False
    scale = max(absorbed - returned, 0.0) / max(_TAPER * absorbed, 1e-9)
    cut = 0.0
    for j in range(copper.size):
        scaled = torque[j] - (1.0 - scale) * _drives_motion(torque, terms, j)
        cut = max(cut, abs(scaled - torque[j]) / command.peak[j])
        torque[j] = min(max(scaled, command.lowest[j]), command.highest[j])
    return cut > 0.01


class DroopDerater(Derater):
    name = "droop"

    def __init__(self, context: Context, torque: Array) -> None:
        super().__init__(context, torque)
        assert context.hazards.supply
        self._supply = supply = context.hazards.supply
        margin = context.limits["droop.margin"]
        arrays = (torque, context.command, self.estimate.terms, supply.copper, supply.bus)
        self._scale_back = bind(_scale_back, *arrays, supply.state, supply.floor + margin, floats=1)
        self._hold_back = bind(_hold_back, *arrays, supply.state, supply.ceiling - margin)
        self._holding_back = False

    @classmethod
    def applies(cls, context: Context) -> bool:
        return context.hazards.supply is not None

    def derate(self) -> bool:
        self._holding_back = self._hold_back()
        return bool(self._scale_back(self.estimate.dt)) or self._holding_back

    def describe(self) -> str:
        supply = self._supply
        if self._holding_back:
            return f"droop: slowing, so that braking keeps the bus under {supply.ceiling:.1f} V"
        return f"droop: scaling motion back to keep the bus above {supply.floor:.1f} V"
