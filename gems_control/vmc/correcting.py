"""Keeps the states of `FrictionCompensation` and `SteadyCorrection`, from the last step's forces."""

import math

import numpy as np
from numpy.typing import NDArray

from gems_control.kernels.compiled import bind, helper, kernel
from gems_control.vmc.components.base import Kind
from gems_control.vmc.components.corrections import SteadyCorrection
from gems_control.vmc.components.sources import Weight
from gems_control.vmc.mechanism import Mechanism, kind_of
from gems_control.vmc.parts import Part
from gems_control.vmc.program import Program
from gems_description.model import Array

# The compensation turns a damper D into a spring r D, which D itself must settle across the lag.
_MOST_RATE = 0.2  # times one over the loop's lag
_LEAST_LEVER = 1e-6
_STEADY = 0.02  # m/s or rad/s; the error of faster motion is lag, which must not be learned
_SLIPPING = 0.025  # rad/s or m/s at which a joint has left friction at rest behind
_STICTION = 1.3  # that friction over sliding friction, typically
_STUCK = 0.01  # rad/s or m/s
_SLIDING_SHARE = 0.15  # of the rate
_LETTING_GO = 0.1  # rad/s or m/s against the compensation, at which none of it is left


def _numbers(program: Program, component: Part) -> Array:
    """A row per parameter, then the state, then whether it is enabled."""
    settings = list(component.settings.values())
    return program.numbers[settings[0].start : settings[-1].span.stop].reshape(len(settings), -1)


def _forces_of(program: Program, parts: list[Part]) -> NDArray[np.int64]:
    """For each axis of these components: where its force is kept, and the row that it acts on."""
    pairs = [
        (program.force_starts[part.name] + axis, row)
        for part in parts
        for axis, row in enumerate(part.signal.rows)
    ]
    return np.array(pairs, dtype=np.int64).reshape(-1, 2)


def _acting(mechanism: Mechanism, *kinds: Kind) -> list[Part]:
    parts = mechanism.components.values()
    return [p for p in parts if kind_of(p) in kinds and not issubclass(p.type, Weight)]


@helper
def _has_arrived(
    goals: NDArray[np.int64], values: Array, numbers: Array, jacobian: Array, column: int
) -> bool:
    """Whether a joint moves any corrected coordinate, and all of those are within their tolerance."""
    arrived = False
    for g in range(goals.shape[0]):
        error = 0.0
        moved = False
        for row in range(goals[g, 0], goals[g, 1]):
            error += values[row] ** 2
            moved |= abs(jacobian[row, column]) > _LEAST_LEVER
        if moved and error >= numbers[goals[g, 2]] ** 2:
            return False
        arrived |= moved
    return arrived


@kernel
def _compensate(
    p: Array,
    asking: NDArray[np.int64],
    forces: Array,
    jacobian: Array,
    columns: NDArray[np.int64],
    v: Array,
    goals: NDArray[np.int64],
    values: Array,
    numbers: Array,
    stuck: NDArray[np.bool_],
    most_rate: float,
    dt: float,
) -> None:
    for i in range(columns.size):
        asked = 0.0
        for k in range(asking.shape[0]):
            asked += jacobian[asking[k, 1], columns[i]] * forces[asking[k, 0]]
        bound = p[0, i] * p[4, i]
        speed = v[columns[i]] * math.copysign(1.0, p[3, i])
        if (
            stuck[i] and speed > _SLIPPING
        ):  # Friction drops as it breaks away, and the joint would jump.
            p[3, i] /= _STICTION
        stuck[i] = abs(speed) <= (_SLIPPING if stuck[i] else _STUCK / 4)
        rate = min(p[1, i], most_rate)
        change = asked - p[3, i] / p[2, i]
        if asked * p[3, i] >= 0.0:
            if _has_arrived(goals, values, numbers, jacobian, columns[i]):
                rate = 0.0  # To break away again would only start a hunt around the goal.
            # A lagging copy of a spring would feed a swing. So it grows quickly only while stuck.
            rate *= max(1.0 / (1.0 + (speed / _STUCK) ** 2), _SLIDING_SHARE)
        torque = p[3, i] + rate * change * dt
        against = -v[columns[i]] * math.copysign(1.0, torque)
        bound *= min(max(1.0 - against / _LETTING_GO, 0.0), 1.0)
        p[3, i] = min(max(torque, -bound), bound)


class FrictionLoop:
    """Drives a `FrictionCompensation`."""

    def __init__(self, mechanism: Mechanism, program: Program, component: Part) -> None:
        self._program = program
        self._numbers = _numbers(program, component)
        lag = mechanism.option("loop.delay") + 0.5 / mechanism.option("loop.rate")
        asking = _acting(mechanism, Kind.STORAGE, Kind.DISSIPATION)
        steady = [p for p in mechanism.components.values() if p.type is SteadyCorrection]
        goals = [
            (p.signal.rows[0], p.signal.rows[-1] + 1, p.settings["tolerance"].start) for p in steady
        ]
        self._compensate = bind(
            _compensate,
            self._numbers,
            _forces_of(program, asking + steady),
            program.forces,
            program.jacobian(),
            mechanism.robot.base_size + np.array(component.sources[0].inputs, dtype=np.int64),
            program.kinematics.v,
            np.array(goals, dtype=np.int64).reshape(-1, 3),
            program.values,
            program.numbers,
            np.ones(component.signal.axes.size, dtype=bool),
            _MOST_RATE / lag,
            floats=1,
        )

    def start(self) -> None:
        self._numbers[-2] = 0.0

    def advance(self, dt: float) -> None:
        self._program.jacobian()
        self._compensate(dt)

    def work(self) -> float:
        return 0.0


@kernel
def _correct(
    p: Array,
    springs: NDArray[np.int64],
    forces: Array,
    y: Array,
    rate: Array,
    goal_rate: Array,
    dt: float,
) -> None:
    error = speed = 0.0
    for i in range(y.size):
        error += y[i] ** 2
        speed = max(speed, abs(rate[i] + goal_rate[i]))
    error = math.sqrt(error)
    step = p[1, 0] * dt
    if error > p[3, 0]:
        for i in range(y.size):
            p[4, i] -= step * p[4, i]
    elif error > p[2, 0] and speed < _STEADY:
        for k in range(springs.shape[0]):
            p[4, k % y.size] += step * forces[springs[k, 0]]
    size = 0.0
    for i in range(y.size):
        size += p[4, i] ** 2
    bound = p[0, 0] * p[5, 0]
    for i in range(y.size if size > bound**2 else 0):
        p[4, i] *= bound / math.sqrt(size)


class SteadyLoop:
    """Drives a `SteadyCorrection`."""

    def __init__(self, mechanism: Mechanism, program: Program, component: Part) -> None:
        self._numbers = _numbers(program, component)
        rows = component.signal.rows
        springs = [p for p in _acting(mechanism, Kind.STORAGE) if p.signal.rows == rows]
        span = slice(rows[0], rows[-1] + 1)
        goal = component.sources[0].settings.get("goal")
        self._correct = bind(
            _correct,
            self._numbers,
            _forces_of(program, springs),
            program.forces,
            program.values[span],
            program.rates[span],
            program.tables.number_rates[goal.span] if goal else np.zeros(len(rows)),
            floats=1,
        )

    def start(self) -> None:
        self._numbers[-2] = 0.0

    def advance(self, dt: float) -> None:
        self._correct(dt)

    def work(self) -> float:
        return 0.0
