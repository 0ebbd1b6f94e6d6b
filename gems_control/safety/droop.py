"""The droop check: scales motion torque back before the bus would brown out."""

import math
from typing import NamedTuple

import numpy as np

from gems_control.actuation import formulas
from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import bind, helper, kernel
from gems_control.safety.command import Command
from gems_control.safety.limits import Limits
from gems_description.model import Array, Model

_ALPHA = 1.3  # Exponent of the alpha-power law; assumed.
_BRAKING_SPEED = 0.05  # rad/s. Against slower motion than this, a torque is not braking.
_OPEN_CIRCUIT, _CURRENT, _PREVIOUS_CURRENT = range(3)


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
    """The part of a joint's torque that neither carries weight nor brakes."""
    motion = command.tau[j] - terms.weight[j]
    return motion if math.copysign(1.0, motion) * terms.v[j] > -_BRAKING_SPEED else 0.0


@kernel
def _scale_back(
    command: Command, terms: Terms, copper: Array, bus: Bus, state: Array, lowest: float, dt: float
) -> bool:
    """Scale motion torque by the largest s at which a s^2 + b s + c watts keep the bus at `lowest`."""
    a, b, c = 0.0, 0.0, bus.base_load
    for j in range(copper.size):
        motion = _drives_motion(command, terms, j)
        kept = command.tau[j] - motion
        a += copper[j] * motion**2
        b += motion * (terms.v[j] + 2.0 * copper[j] * kept)
        c += kept * (terms.v[j] + copper[j] * kept)
    headroom = state[_OPEN_CIRCUIT] - lowest + bus.inductance * state[_PREVIOUS_CURRENT] / dt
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
def _foresee(
    command: Command, terms: Terms, copper: Array, bus: Bus, state: Array, dt: float
) -> float:
    power = bus.base_load
    for j in range(copper.size):
        power += command.tau[j] * (terms.v[j] + copper[j] * command.tau[j])
    voltage, state[_CURRENT] = bus_state(
        bus, state[_OPEN_CIRCUIT], power, state[_PREVIOUS_CURRENT], dt
    )
    return voltage


def delay_stretch(limits: Limits, bus_voltage: float) -> float:
    """The share by which the logic rail's gates are slower at this bus voltage."""
    nominal, threshold = limits["droop.rail_voltage"], limits["droop.rail_threshold"]
    rail = nominal - limits["droop.rail_coupling"] * (limits["droop.voltage"] - bus_voltage)
    if rail <= threshold:
        return math.inf
    return float(formulas.gate_delay_stretch(nominal, rail, threshold, _ALPHA)) - 1


def effective_floor(limits: Limits) -> float:
    """The lowest bus voltage that both the drives and the logic rail tolerate."""
    low, high = limits["droop.floor"], limits["droop.voltage"]
    if delay_stretch(limits, low) <= limits["droop.max_delay_stretch"]:
        return float(low)
    for _ in range(40):
        middle = (low + high) / 2
        too_slow = delay_stretch(limits, middle) > limits["droop.max_delay_stretch"]
        low, high = (middle, high) if too_slow else (low, middle)
    return float(high)


class DroopCheck:
    """Predicts the bus voltage from mechanical power, copper loss and the base load."""

    def __init__(self, limits: Limits, terms: Terms, command: Command) -> None:
        self._bus = Bus(
            limits["droop.resistance"], limits["droop.inductance"], limits["droop.base_load"]
        )
        self._state = np.array([limits["droop.voltage"], 0.0, 0.0])
        self.floor = effective_floor(limits)
        self._reason = (
            "floor" if self.floor == limits["droop.floor"] else "that the logic rail needs"
        )
        self.voltage: float = limits["droop.voltage"]
        """Predicted for the last command."""
        self.measured = math.nan
        arrays = (command, terms, copper_loss(limits.robot.model), self._bus, self._state)
        self.scale_back = bind(_scale_back, *arrays, self.floor + limits["droop.margin"], floats=1)
        self._foresee = bind(_foresee, *arrays, floats=1)

    def measure(self, voltage: float, drawn: float) -> None:
        """Take a battery's reading. `drawn` [A] is positive when discharging, NaN if unknown."""
        self.measured = voltage
        drawn = drawn if math.isfinite(drawn) else self._state[_CURRENT]
        self._state[_OPEN_CIRCUIT] = voltage + formulas.voltage_droop(drawn, self._bus.resistance)

    def take_over(self, old: "DroopCheck") -> None:
        self._state[_CURRENT:] = old._state[_CURRENT:]
        if math.isfinite(old.measured):
            self.measured, self._state[_OPEN_CIRCUIT] = old.measured, old._state[_OPEN_CIRCUIT]

    def next_state(self) -> None:
        self._state[_PREVIOUS_CURRENT] = (
            self._state[_CURRENT] if math.isfinite(self.voltage) else 0.0
        )

    def limiting(self) -> str:
        return f"droop: scaling motion back to keep the bus above {self.floor:.1f} V"

    def check(self, dt: float) -> str | None:
        """The cause for a stop, given the command."""
        self.voltage = self._foresee(dt)
        if self.measured < self.floor:
            return f"droop: the battery reads {self.measured:.1f} V, under the {self.floor:.1f} V {self._reason}"
        if not self.voltage >= self.floor:
            return f"droop: the bus would fall to {self.voltage:.1f} V, under the {self.floor:.1f} V {self._reason}"
        return None
