"""The energy balance of a mechanism, and the tank that bounds its sources."""

import math
from typing import NamedTuple

import numpy as np

from gems_control.dynamics.coupling import Indices
from gems_control.kernels.compiled import bind, kernel
from gems_control.vmc.mechanism import Mechanism
from gems_control.vmc.program import Program
from gems_description.model import Array

_DISSIPATED, _SOURCED, _PORT, _TANK, _CAPACITY, _REFILL = range(6)
_DISSIPATION, _SOURCE = 1, 3  # `Kind`
_RESERVE = 0.1  # Sources fade out over this last share of the tank, rather than chatter at empty.


class Energy(NamedTuple):
    """Energies [J] since activation, and powers [W] now.

    `stored` changes by ``source - dissipated - port``. `port` is the work done on the robot.
    `source` includes gravity compensation, trajectories, and changes of goals and gains.
    """

    stored: float
    dissipated: float
    source: float
    port: float
    tank: float
    dissipated_power: float
    source_power: float
    port_power: float


@kernel
def _account(
    components: Indices,
    values: Array,
    forces: Array,
    tau: Array,
    v: Array,
    before: Array,
    books: Array,
    scale: Array,
    dt: float,
) -> None:
    """Book the work done since `before` (mean force times distance), then remember the present.

    Distances rather than rates, because a sampled velocity may lag its position by half a step.
    """
    joints = before.size - 2 * forces.size - tau.size
    injected = lost = 0.0
    for c in range(components.shape[0]):
        row, size, first, kind = (
            components[c, 1],
            components[c, 2],
            components[c, 5],
            components[c, 6],
        )
        work = 0.0
        for i in range(size):
            k = 2 * (first + i)
            work += 0.5 * (forces[first + i] + before[k]) * (values[row + i] - before[k + 1])
            before[k], before[k + 1] = forces[first + i], values[row + i]
        if dt > 0.0 and kind == _DISSIPATION:
            lost -= work
        elif dt > 0.0 and kind == _SOURCE:
            books[_SOURCED] += work
            injected += work * components[c, 7]
    base, start = tau.size - joints, 2 * forces.size
    for j in range(tau.size):
        moved = v[j] * dt
        if j >= base:
            moved = values[j - base] - before[start + tau.size + j - base]
            before[start + tau.size + j - base] = values[j - base]
        if dt > 0.0:
            books[_PORT] += 0.5 * (tau[j] + before[start + j]) * moved
        before[start + j] = tau[j]
    books[_DISSIPATED] += lost
    if books[_CAPACITY] < math.inf:
        books[_TANK] = min(books[_TANK] + books[_REFILL] * lost - injected, books[_CAPACITY])
        scale[0] = min(max(books[_TANK] / (_RESERVE * books[_CAPACITY]), 0.0), 1.0)


@kernel
def _damper_work(components: Indices, values: Array, forces: Array, before: Array) -> float:
    """What dampers have dissipated since `before`."""
    lost = 0.0
    for c in range(components.shape[0]):
        _, row, size, _, _, first, kind, _ = components[c]
        for i in range(size if kind == _DISSIPATION else 0):
            lost -= forces[first + i] * (values[row + i] - before[2 * (first + i) + 1])
    return lost


class Ledger:
    """Keeps the balance of one program."""

    def __init__(self, mechanism: Mechanism, program: Program) -> None:
        self._program, self._totals = program, program.tables.totals
        capacity = mechanism.option("tank.capacity")
        self._books = np.array([0, 0, 0, capacity, capacity, mechanism.option("tank.refill")])
        before = np.zeros(
            2 * program.forces.size + program.tau.size + len(mechanism.robot.joint_names)
        )
        self.account = bind(
            _account,
            program.tables.components,
            program.values,
            program.forces,
            program.tau,
            program.kinematics.v,
            before,
            self._books,
            program.tables.source_scale,
            floats=1,
        )
        """Book the work of a step of `dt`. With 0, only take the present as the new start."""
        self._damper_work = bind(
            _damper_work, program.tables.components, program.values, program.forces, before
        )

    @property
    def stored(self) -> float:
        return float(self._totals[0, 0] + self._totals[0, 2])

    @property
    def tank(self) -> float:
        return float(self._books[_TANK])

    def restart(self) -> None:
        self._books[:_TANK] = 0.0
        self._books[_TANK] = self._books[_CAPACITY]
        self._program.tables.source_scale[0] = 1.0

    def book_source(self, injected: float) -> None:
        self._books[_SOURCED] += injected

    def book_dragging(self) -> None:
        """Count the work of goals that have just moved against their dampers."""
        lost = self._damper_work()
        self._books[_SOURCED] += lost
        self._books[_DISSIPATED] += lost

    def book_change(self, injected: float) -> None:
        """Count the energy that a change of goals or gains put in."""
        self.book_source(injected)
        self._books[_TANK] = min(self._books[_TANK] - injected, self._books[_CAPACITY])
        self.account(0.0)

    def report(self) -> Energy:
        port_power = float(self._program.tau @ self._program.kinematics.v)
        powers = -float(self._totals[1, _DISSIPATION]), float(self._totals[1, _SOURCE]), port_power
        dissipated, source, port, tank = self._books[:4].tolist()
        return Energy(self.stored, dissipated, source, port, tank, *powers)
