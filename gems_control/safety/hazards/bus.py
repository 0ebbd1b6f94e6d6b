"""The bus voltage, from mechanical power, copper loss, the base load and the battery's readings."""

import math
from typing import NamedTuple

import numpy as np

from gems_control.actuation import formulas
from gems_control.dynamics.snapshot import Terms
from gems_control.estimation.estimate import Estimate
from gems_control.estimation.memory import Memory
from gems_control.kernels.compiled import Record, Records, bind, helper, kernel, records
from gems_control.safety.command import Command
from gems_control.safety.limits import Limits
from gems_description.model import Array, Model

_ALPHA = 1.3  # Exponent of the alpha-power law; assumed.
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


@kernel
def _predict_voltage(
    command: Command, terms: Terms, copper: Array, bus: Bus, state: Record, dt: float
) -> float:
    power = bus.base_load
    for j in range(copper.size):
        power += command.tau[j] * (terms.v[j] + copper[j] * command.tau[j])
    voltage, state.current = bus_state(bus, state.open_circuit, power, state.previous_current, dt)
    return voltage


def delay_stretch(limits: Limits, bus_voltage: float) -> float:
    """The share by which the logic rail's gates are slower at this bus voltage."""
    nominal = limits["droop.rail_voltage"]
    threshold = limits["droop.rail_threshold"]
    rail = nominal - limits["droop.rail_coupling"] * (limits["droop.voltage"] - bus_voltage)
    if rail <= threshold:
        return math.inf
    return float(formulas.gate_delay_stretch(nominal, rail, threshold, _ALPHA)) - 1


def effective_floor(limits: Limits) -> float:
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


def _unheard() -> Records:
    state = records(
        1,
        open_circuit=float,
        current=float,
        previous_current=float,
        measured=float,
        doubted=bool,
        spikes=int,
    )
    state["measured"] = math.nan
    return state


class Supply:
    """Voltages are in volts.

    Attributes:
        bus: The pack and its harness.
        copper: Each joint's loss, as from `copper_loss`.
        floor: The lowest voltage that is tolerated.
        ceiling: And the highest.
        voltage: Predicted for the last command.
        state: The pack's `open_circuit` voltage and its `current` [A], the battery's last believed
            reading as `measured`, or NaN, and how many `spikes` that has had.
    """

    def __init__(
        self, limits: Limits, estimate: Estimate, command: Command, memory: Memory
    ) -> None:
        self._estimate = estimate
        self._declared: float = limits["droop.voltage"]
        self.bus = Bus(
            limits["droop.resistance"], limits["droop.inductance"], limits["droop.base_load"]
        )
        self.copper = copper_loss(limits.robot.model)
        self.floor = effective_floor(limits)
        self.ceiling: float = limits["droop.ceiling"]
        self.voltage = self._declared
        self.state = memory.keep("supply", _unheard)[0]
        self._predict = bind(
            _predict_voltage, command, estimate.terms, self.copper, self.bus, self.state, floats=1
        )

    def measure(self, voltage: float, drawn: float) -> None:
        """Take a battery's reading. One that is far from the last counts only if another follows.

        Args:
            voltage: At the pack's terminals.
            drawn: The current [A], positive when discharging; NaN if unknown.
        """
        state = self.state
        drawn = drawn if math.isfinite(drawn) else state["current"]
        open_circuit = voltage + formulas.voltage_droop(drawn, self.bus.resistance)
        sudden = abs(open_circuit - state["open_circuit"]) > _VOLTAGE_STEP * state["open_circuit"]
        sudden |= voltage < self.floor <= state["measured"]
        sudden |= voltage > self.ceiling >= state["measured"]
        if sudden and math.isfinite(state["measured"]) and not state["doubted"]:
            state["doubted"] = True
            return
        state["spikes"] += state["doubted"] and not sudden
        state["doubted"] = False
        state["measured"] = voltage
        state["open_circuit"] = open_circuit

    def take_state(self) -> None:
        state = self.state
        if math.isnan(state["measured"]):
            state["open_circuit"] = self._declared
        state["previous_current"] = state["current"] if math.isfinite(self.voltage) else 0.0

    def take_command(self) -> None:
        self.voltage = self._predict(self._estimate.dt)
