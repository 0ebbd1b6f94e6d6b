"""The energy balance of a mechanism, and the tank that bounds its sources."""

import math
from typing import NamedTuple

import numpy as np

from gems_control.kernels.compiled import Record, bind, kernel, record, window
from gems_control.vmc.components.base import Kind
from gems_control.vmc.mechanism import Mechanism
from gems_control.vmc.program import POWER, STORED, VALUE, Program, Tables
from gems_description.model import Array

_STORAGE, _DISSIPATION, _INERTANCE, _SOURCE = map(int, Kind)  # Plain numbers index faster.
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


class _Memory(NamedTuple):
    """How things stood when work was last booked."""

    forces: Array  # of each component, end to end
    values: Array  # of their coordinates, likewise
    tau: Array
    q: Array  # of the joints


@kernel
def _account(t: Tables, tau: Array, v: Array, before: _Memory, books: Record, dt: float) -> None:
    """Book the work done since `before` (mean force times distance), then remember the present.

    Distances rather than rates, because a sampled velocity may lag its position by half a step.
    """
    values = t.table[VALUE]
    injected = lost = 0.0
    for component in t.components:
        shape = (component.width,)
        f = window(t.forces, component.first_force, shape)
        y = window(values, component.row, shape)
        old_f = window(before.forces, component.first_force, shape)
        old_y = window(before.values, component.first_force, shape)
        work = 0.0
        for i in range(f.size):
            work += 0.5 * (f[i] + old_f[i]) * (y[i] - old_y[i])
            old_f[i] = f[i]
            old_y[i] = y[i]
        if dt > 0.0 and component.kind == _DISSIPATION:
            lost -= work
        elif dt > 0.0 and component.kind == _SOURCE:
            books.source += work
            injected += work * component.metered
    base = tau.size - before.q.size
    port = 0.0
    for j in range(tau.size):
        moved = v[j] * dt
        if j >= base:
            moved = values[j - base] - before.q[j - base]
            before.q[j - base] = values[j - base]
        port += 0.5 * (tau[j] + before.tau[j]) * moved
        before.tau[j] = tau[j]
    books.port += port if dt > 0.0 else 0.0
    books.dissipated += lost
    if books.capacity < math.inf:
        books.tank = min(books.tank + books.refill * lost - injected, books.capacity)
        t.source_scale[0] = min(max(books.tank / (_RESERVE * books.capacity), 0.0), 1.0)


@kernel
def _damper_work(t: Tables, before: _Memory) -> float:
    """What dampers have dissipated since `before`."""
    lost = 0.0
    for component in t.components:
        for i in range(component.width if component.kind == _DISSIPATION else 0):
            k = component.first_force + i
            lost -= t.forces[k] * (t.table[VALUE, component.row + i] - before.values[k])
    return lost


class Ledger:
    """Keeps the balance of one program."""

    def __init__(self, mechanism: Mechanism, program: Program) -> None:
        self._program = program
        self._totals = program.tables.totals
        self._books = books = record(
            dissipated=float, source=float, port=float, tank=float, capacity=float, refill=float
        )
        books["tank"] = books["capacity"] = mechanism.option("tank.capacity")
        books["refill"] = mechanism.option("tank.refill")
        before = _Memory(
            forces=np.zeros_like(program.forces),
            values=np.zeros_like(program.forces),
            tau=np.zeros_like(program.tau),
            q=np.zeros(len(mechanism.robot.joint_names)),
        )
        state = (program.tau, program.kinematics.v)
        self.account = bind(_account, program.tables, *state, before, books, floats=1)
        """Book the work of a step of `dt`. With 0, only take the present as the new start."""
        self._damper_work = bind(_damper_work, program.tables, before)

    @property
    def stored(self) -> float:
        return float(self._totals[STORED, _STORAGE] + self._totals[STORED, _INERTANCE])

    @property
    def tank(self) -> float:
        return float(self._books["tank"])

    def restart(self) -> None:
        books = self._books
        books["dissipated"] = books["source"] = books["port"] = 0.0
        books["tank"] = books["capacity"]
        self._program.tables.source_scale[0] = 1.0

    def book_source(self, injected: float) -> None:
        self._books["source"] += injected

    def book_dragging(self) -> None:
        """Count the work of goals that have just moved against their dampers."""
        lost = self._damper_work()
        self._books["source"] += lost
        self._books["dissipated"] += lost

    def book_change(self, injected: float) -> None:
        """Count the energy that a change of goals or gains put in."""
        self.book_source(injected)
        self._books["tank"] = min(self.tank - injected, self._books["capacity"])
        self.account(0.0)

    def report(self) -> Energy:
        return Energy(
            stored=self.stored,
            dissipated=float(self._books["dissipated"]),
            source=float(self._books["source"]),
            port=float(self._books["port"]),
            tank=self.tank,
            dissipated_power=-float(self._totals[POWER, _DISSIPATION]),
            source_power=float(self._totals[POWER, _SOURCE]),
            port_power=float(self._program.tau @ self._program.kinematics.v),
        )
