"""The controller's own dynamics: virtual states, and the forces of inertances."""

from typing import Any

import numpy as np

from gems_control.vmc.mechanism import Mechanism
from gems_control.vmc.parts import Part
from gems_control.vmc.program import Program
from gems_description.errors import InputError
from gems_description.model import Array


def _inertance_matrix(part: Part, numbers: Array) -> Array:
    """An inertance's M, scaled by how far it is switched on."""
    own, enabled = part.settings.values()
    kind: Any = part.type
    rows = numbers[own.start : own.start + own.size].reshape(-1, own.axes.size)
    return numbers[enabled.start] * kind.matrix(rows)


class VirtualDynamics:
    """Integrates virtual states by semi-implicit Euler.

    An inertance pushes with -M y''. The part of y'' that the robot causes is the change of y' since
    the last step, so an inertance that touches the robot differentiates its measured velocity.
    """

    def __init__(self, mechanism: Mechanism, program: Program) -> None:
        self._mechanism = mechanism
        self._program = program
        self._parts = mechanism.inertances()
        self._rows = np.array([row for p in self._parts for row in p.signal.rows], dtype=int)
        self._states = np.array(mechanism.state_rows, dtype=int)
        self._nv = mechanism.robot.nv
        self._inertance = np.zeros((len(self._rows), len(self._rows)))
        self._expected_rates: Array | None = None
        self._next_rates = np.zeros(len(self._states))
        self._torque = np.zeros(self._nv)
        program.evaluate()
        self.check(program.numbers, program.jacobian())

    def check(self, numbers: Array, jacobian: Array) -> None:
        """Refuse settings that leave a virtual state without inertia."""
        by_state = jacobian[self._rows, self._nv :]
        levels, modes = np.linalg.eigh(by_state.T @ self._blocks(numbers) @ by_state)
        if len(levels) and levels[0] <= 1e-9:
            row = self._states[abs(modes[:, 0]).argmax()]
            name = next(n for n, p in self._mechanism.coordinates.items() if row in p.inputs)
            raise InputError(f"coordinates.{name}: a virtual state needs an Inertance or PointMass")

    def start(self, name: str, value: Array) -> None:
        """Put a virtual state at rest at `value`."""
        rows = list(self._mechanism.coordinates[name].inputs)
        self._program.values[rows] = value
        self._program.rates[rows] = 0.0
        self._next_rates[np.isin(self._states, rows)] = 0.0

    def forget_motion(self) -> None:
        self._expected_rates = None
        self._torque[:] = 0.0

    def advance(self, dt: float) -> None:
        """Move the virtual states to the present. Call before evaluating."""
        self._program.rates[self._states] = self._next_rates
        self._program.values[self._states] += dt * self._next_rates

    def solve(self, dt: float) -> None:
        """Find the accelerations, and the inertances' torque. Call after evaluating."""
        program = self._program
        jacobian = program.jacobian()[self._rows]
        by_state = jacobian[:, self._nv :]
        rates = program.rates[self._rows]
        inertance = self._blocks(program.numbers, self._inertance)
        acceleration = np.zeros_like(rates)
        if self._expected_rates is not None:
            acceleration = (rates - self._expected_rates) / dt
        self._expected_rates = rates
        if len(self._states):
            weighted = by_state.T @ inertance
            net = program.row_forces[self._states] - weighted @ acceleration
            state_acceleration = np.linalg.solve(weighted @ by_state, net)
            self._next_rates = program.rates[self._states] + dt * state_acceleration
            own = by_state @ state_acceleration
            acceleration += own
            self._expected_rates += dt * own
        self._torque = -(inertance @ acceleration) @ jacobian[:, : self._nv]

    def add_torque(self) -> None:
        self._program.tau += self._torque

    def _blocks(self, numbers: Array, out: Array | None = None) -> Array:
        blocks = np.zeros_like(self._inertance) if out is None else out
        start = 0
        for part in self._parts:
            end = start + part.signal.axes.size
            blocks[start:end, start:end] = _inertance_matrix(part, numbers)
            start = end
        return blocks
