"""The droop check: scales motion torque back before the bus would brown out, or be overcharged."""

import math
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from gems_control.actuation import formulas
from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import Record, bind, helper, kernel, record
from gems_control.safety.check import Check, Context
from gems_control.safety.command import Command
from gems_control.safety.parameters import HIGHER, LOWER, NEITHER, Limit, limit
from gems_description.model import Array, Model

if TYPE_CHECKING:
    from gems_control.safety.limits import Limits

USUAL_CEILING = 1.25
"""Times the pack's voltage, unless the safety file gives a ceiling."""

_TAPER = 0.3  # share of the power that the bus can take back, over which the drive fades
_ALPHA = 1.3  # Exponent of the alpha-power law; assumed.
_BRAKING_SPEED = 0.05  # rad/s. Against slower motion than this, a torque is not braking.
_VOLTAGE_STEP = 0.02  # share by which a battery's reading may change before it needs confirming


class Bus(NamedTuple):
    """A pack and its harness."""

    resistance: float
    inductance: float
    base_load: float


def copper_loss(model: Model) -> Array:
    """Watts per squared unit of torque, for each actuated joint; 0 without drive data."""
    drives = [joint.drive for joint in model.actuated]
    return np.array(
        [d.resistance / d.torque_constant**2 if d.torque_constant else 0.0 for d in drives]
    )


@helper
def bus_state(
    bus: Bus, open_circuit: float, power: float, previous_current: float, dt: float
) -> tuple[float, float]:
    """Voltage and current while the bus delivers `power`. Past the most it can, half its voltage."""
    impedance = bus.resistance + bus.inductance / dt
    source = open_circuit + bus.inductance * previous_current / dt
    current = (source - math.sqrt(max(source**2 - 4.0 * impedance * power, 0.0))) / (
        2.0 * impedance
    )
    droop = formulas.voltage_droop(current, bus.resistance)
    droop += formulas.inductive_voltage_droop(bus.inductance, (current - previous_current) / dt)
    return open_circuit - droop, current


@helper
def _drives_motion(command: Command, terms: Terms, j: int) -> float:
    """The part of a joint's torque that neither carries weight, balances nor brakes."""
    if terms.grounded[j]:
        return 0.0
    motion = command.tau[j] - terms.weight[j]
    return motion if math.copysign(1.0, motion) * terms.v[j] > -_BRAKING_SPEED else 0.0


@kernel
def _scale_back(
    command: Command, terms: Terms, copper: Array, bus: Bus, state: Record, lowest: float, dt: float
) -> bool:
    """Scale motion torque by the largest s at which a s^2 + b s + c watts keep the bus at `lowest`."""
    a = b = 0.0
    c = bus.base_load
    for j in range(copper.size):
        motion = _drives_motion(command, terms, j)
        kept = command.tau[j] - motion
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
        scaled = command.tau[j] - (1.0 - scale) * _drives_motion(command, terms, j)
        command.tau[j] = min(max(scaled, command.lowest[j]), command.highest[j])
    return True


@kernel
def _hold_back(
    command: Command, terms: Terms, copper: Array, bus: Bus, state: Record, highest: float
) -> bool:
    """Fade motion torque out as braking from the present speeds nears lifting the bus to `highest`."""
    returned = 0.0
    for j in range(copper.size):
        speed = abs(terms.v[j])
        # Past this torque, the copper burns more than braking gains.
        torque = min(command.peak[j], speed / (2.0 * copper[j])) if copper[j] else command.peak[j]
        returned += torque * (speed - copper[j] * torque)
    absorbed = bus.base_load + max(highest * (highest - state.open_circuit) / bus.resistance, 0.0)
    if returned <= (1.0 - _TAPER) * absorbed:
        return False
    scale = max(absorbed - returned, 0.0) / max(_TAPER * absorbed, 1e-9)
    cut = 0.0
    for j in range(copper.size):
        scaled = command.tau[j] - (1.0 - scale) * _drives_motion(command, terms, j)
        cut = max(cut, abs(scaled - command.tau[j]) / command.peak[j])
        command.tau[j] = min(max(scaled, command.lowest[j]), command.highest[j])
    return cut > 0.01


@kernel
def _predict_voltage(
    command: Command, terms: Terms, copper: Array, bus: Bus, state: Record, dt: float
) -> float:
    power = bus.base_load
    for j in range(copper.size):
        power += command.tau[j] * (terms.v[j] + copper[j] * command.tau[j])
    voltage, state.current = bus_state(bus, state.open_circuit, power, state.previous_current, dt)
    return voltage


def delay_stretch(limits: "Limits", bus_voltage: float) -> float:
    """The share by which the logic rail's gates are slower at this bus voltage."""
    nominal = limits["droop.rail_voltage"]
    threshold = limits["droop.rail_threshold"]
    rail = nominal - limits["droop.rail_coupling"] * (limits["droop.voltage"] - bus_voltage)
    if rail <= threshold:
        return math.inf
    return float(formulas.gate_delay_stretch(nominal, rail, threshold, _ALPHA)) - 1


def effective_floor(limits: "Limits") -> float:
    """The lowest bus voltage that both the drives and the logic rail tolerate."""
    low = limits["droop.floor"]
    high = limits["droop.voltage"]
    if delay_stretch(limits, low) <= limits["droop.max_delay_stretch"]:
        return float(low)
    for _ in range(40):
        middle = (low + high) / 2
        too_slow = delay_stretch(limits, middle) > limits["droop.max_delay_stretch"]
        low, high = (middle, high) if too_slow else (low, middle)
    return float(high)


class DroopCheck(Check):
    """Predicts the bus voltage from mechanical power, copper loss and the base load.

    Attributes:
        floor: The lowest voltage that is tolerated [V].
        ceiling: And the highest.
        voltage: Predicted for the last command [V].
        measured: The battery's last believed reading [V], or NaN.
    """

    name = "droop"
    recorded = ("bus_voltage",)
    limits: ClassVar[dict[str, Limit]] = {
        "droop.voltage": limit(
            "Pack voltage without load, until a battery reports", None, "V", LOWER
        ),
        "droop.floor": limit("Bus voltage at which drives brown out", None, "V", HIGHER),
        "droop.ceiling": limit(
            "Bus voltage that stops; 0 for 125 % of the pack's", 0.0, "V", LOWER, or_zero=True
        ),
        "droop.margin": limit("Motion is scaled back this far from both", 1.0, "V", HIGHER),
        "droop.resistance": limit("Resistance of pack and harness", None, "ohm", HIGHER),
        "droop.inductance": limit("Inductance of the harness", 0.0, "H", HIGHER, or_zero=True),
        "droop.base_load": limit("Power of all but the drives", 0.0, "W", HIGHER, or_zero=True),
        "droop.rail_voltage": limit("Nominal voltage of the logic rail", 0.85, "V", NEITHER),
        "droop.rail_threshold": limit("Threshold voltage of its transistors", 0.42, "V", HIGHER),
        "droop.rail_coupling": limit(
            "Volts that the rail loses per volt of bus droop",
            0.0,
            "",
            HIGHER,
            upper=1,
            or_zero=True,
        ),
        "droop.max_delay_stretch": limit("Share by which its gates may slow down", 0.1, "", LOWER),
    }

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._limits = limits = context.limits
        self._bus = Bus(
            limits["droop.resistance"], limits["droop.inductance"], limits["droop.base_load"]
        )
        self._state = record(open_circuit=float, current=float, previous_current=float)
        self._state["open_circuit"] = limits["droop.voltage"]
        self.floor = effective_floor(limits)
        self.voltage: float = limits["droop.voltage"]
        self.measured = math.nan
        self._doubted = False
        self._spikes = 0
        copper = copper_loss(limits.robot.model)
        arrays = (context.command, context.support.terms, copper, self._bus, self._state)
        self._scale_back = bind(_scale_back, *arrays, self.floor + limits["droop.margin"], floats=1)
        self.ceiling: float = limits["droop.ceiling"]
        self._highest = self.ceiling - limits["droop.margin"]
        self._holding_back = False
        self._hold_back = bind(_hold_back, *arrays, self._highest)
        self._predict_voltage = bind(_predict_voltage, *arrays, floats=1)

    @classmethod
    def applies(cls, context: Context) -> bool:
        return "droop.floor" in context.limits

    def measure(self, voltage: float, drawn: float) -> None:
        """Take a battery's reading. One that is far from the last counts only if another follows.

        Args:
            voltage: At the pack's terminals [V].
            drawn: The current [A], positive when discharging; NaN if unknown.
        """
        drawn = drawn if math.isfinite(drawn) else self._state["current"]
        open_circuit = voltage + formulas.voltage_droop(drawn, self._bus.resistance)
        before = self._state["open_circuit"]
        sudden = abs(open_circuit - before) > _VOLTAGE_STEP * before
        sudden |= voltage < self.floor <= self.measured
        sudden |= voltage > self.ceiling >= self.measured
        if sudden and math.isfinite(self.measured) and not self._doubted:
            self._doubted = True
            return
        self._spikes += self._doubted and not sudden
        self._doubted = False
        self.measured = voltage
        self._state["open_circuit"] = open_circuit

    def monitor(self) -> str | None:
        state = self._state
        state["previous_current"] = state["current"] if math.isfinite(self.voltage) else 0.0
        return None

    def derate(self) -> bool:
        self._holding_back = self._hold_back()
        return bool(self._scale_back(self.step.dt)) or self._holding_back

    def limiting(self) -> str:
        if self._holding_back:
            return f"droop: slowing, so that braking keeps the bus under {self.ceiling:.1f} V"
        return f"droop: scaling motion back to keep the bus above {self.floor:.1f} V"

    def review(self, elapsed: float) -> str | None:
        self.voltage = self._predict_voltage(self.step.dt)
        if self.measured > self.ceiling or self.voltage > self.ceiling:
            what = f"the bus would rise to {self.voltage:.1f} V"
            if self.measured > self.ceiling:
                what = f"the battery reads {self.measured:.1f} V"
            return f"droop: {what}, over the {self.ceiling:.1f} V ceiling"
        if self.measured < self.floor:
            what = f"the battery reads {self.measured:.1f} V"
        elif not self.voltage >= self.floor:
            what = f"the bus would fall to {self.voltage:.1f} V"
        else:
            return None
        by_drives = self.floor == self._limits["droop.floor"]
        reason = "floor" if by_drives else "that the logic rail needs"
        return f"droop: {what}, under the {self.floor:.1f} V {reason}"

    def warning(self) -> str | None:
        if self.voltage <= self._highest:
            return None
        return f"droop: the bus is at {self.voltage:.1f} V, and its ceiling is {self.ceiling:.1f} V"

    def figures(self) -> dict[str, float]:
        span = max(self._limits["droop.voltage"] - self.floor, 1e-9)
        room = self.ceiling - self._limits["droop.voltage"]
        return {
            "margin": min((self.voltage - self.floor) / span, (self.ceiling - self.voltage) / room),
            "bus [V]": self.voltage,
            "logic delay stretch": delay_stretch(self._limits, self.voltage),
            "readings ridden through": self._spikes,
        }

    def values(self) -> tuple[float, ...]:
        return (self.voltage,)

    def take_over(self, old: "DroopCheck") -> None:
        self._state["current"] = old._state["current"]
        self._state["previous_current"] = old._state["previous_current"]
        self._spikes = old._spikes
        if math.isfinite(old.measured):
            self.measured = old.measured
            self._state["open_circuit"] = old._state["open_circuit"]
