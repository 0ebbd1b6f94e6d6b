"""What changes a mechanism's numbers before each compiled pass: clocks, and measured forces."""

import math
from typing import Protocol

import numpy as np

from gems_control.vmc.components.corrections import FrictionCompensation, SteadyCorrection
from gems_control.vmc.components.regulators import ForceRegulator, SpeedRegulator
from gems_control.vmc.coordinates.states import Time
from gems_control.vmc.correcting import FrictionLoop, SteadyLoop
from gems_control.vmc.mechanism import Mechanism
from gems_control.vmc.parts import Part
from gems_control.vmc.program import Program
from gems_description.model import Array

_STALE = 0.1  # s after which a measured force is not used
_TOUCHING = 0.25  # share of the wanted force from which there is contact


class Driver(Protocol):
    def start(self) -> None:
        """The mechanism is activated."""

    def advance(self, dt: float) -> None:
        """A step of `dt` [s] is about to be evaluated."""

    def work(self) -> float:
        """The energy [J] that this put into stored energy, once the step has been evaluated."""


class Clock:
    """Runs a `Time` coordinate."""

    def __init__(self, program: Program, coordinate: Part) -> None:
        self._program = program
        self._row = coordinate.inputs[0]
        self._force_before = 0.0
        self._dt = 0.0

    def start(self) -> None:
        self._program.values[self._row] = 0.0
        self._program.rates[self._row] = 1.0
        self._dt = math.nan  # The first step is the moment of activation.

    def advance(self, dt: float) -> None:
        self._dt = 0.0 if math.isnan(self._dt) else dt
        self._force_before = self._program.row_forces[self._row]
        self._program.values[self._row] += self._dt

    def work(self) -> float:
        return float(-0.5 * (self._force_before + self._program.row_forces[self._row]) * self._dt)


class Ramp:
    """Tells a `SpeedRegulator` the time since activation."""

    def __init__(self, program: Program, component: Part) -> None:
        self._numbers = program.numbers
        self._elapsed = component.settings["elapsed"].start
        self._started = False

    def start(self) -> None:
        self._numbers[self._elapsed] = 0.0
        self._started = False

    def advance(self, dt: float) -> None:
        self._numbers[self._elapsed] += dt * self._started
        self._started = True

    def work(self) -> float:
        return 0.0


class ForceLoop:
    """Integrates a `ForceRegulator`'s error. Without contact or a measurement, the correction fades.

    Attributes:
        component: The regulator.
    """

    def __init__(self, program: Program, component: Part) -> None:
        self.component = component
        self._numbers = program.numbers
        self._places = {name: setting.start for name, setting in component.settings.items()}
        self._pressing = 0.0
        self._age = math.inf

    def measure(self, force: Array) -> None:
        """Take the force [N] that the surroundings exert, along the axes of the coordinate."""
        start = self._places["direction"]
        direction = self._numbers[start : start + 3]
        pressing = -float(force @ direction) / (float(np.linalg.norm(direction)) or 1.0)
        if math.isfinite(pressing):
            self._pressing = pressing - self._numbers[self._places["bias"]]
            self._age = 0.0

    def start(self) -> None:
        self._numbers[self._places["correction"]] = 0.0

    def advance(self, dt: float) -> None:
        numbers = self._numbers
        places = self._places
        self._age += dt
        wanted = numbers[places["force"]] * numbers[places["enabled"]]
        correction = numbers[places["correction"]]
        touching = self._age < _STALE and self._pressing > _TOUCHING * wanted > 0.0
        error = wanted - self._pressing if touching else -correction
        correction += numbers[places["gain"]] * error * dt
        bound = numbers[places["max_correction"]]
        numbers[places["correction"]] = min(max(correction, -bound), bound)

    def work(self) -> float:
        return 0.0


def drivers_of(mechanism: Mechanism, program: Program) -> list[Driver]:
    """One for each part that needs it. Trackers are made apart."""
    kinds: dict[type, type[Clock | Ramp | ForceLoop]] = {
        Time: Clock,
        SpeedRegulator: Ramp,
        ForceRegulator: ForceLoop,
    }
    parts = (*mechanism.coordinates.values(), *mechanism.components.values())
    loops: dict[type, type[FrictionLoop | SteadyLoop]] = {
        FrictionCompensation: FrictionLoop,
        SteadyCorrection: SteadyLoop,
    }
    return [
        *(kinds[part.type](program, part) for part in parts if part.type in kinds),
        *(loops[part.type](mechanism, program, part) for part in parts if part.type in loops),
    ]
