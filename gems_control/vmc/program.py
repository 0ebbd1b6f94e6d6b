"""The compiled pass: from a robot's state, through every coordinate and component, to torque.

Values and rates flow forward through one table, and forces flow back through it. Each type is
compiled alone and reached by its address, so a new type needs no change here.
"""

import functools
import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gems_control.dynamics.kinematics import Kinematics
from gems_control.dynamics.robot import Robot
from gems_control.kernels.compiled import (
    Record,
    Records,
    bind,
    call,
    helper,
    kernel,
    records,
    window,
)
from gems_control.kernels.small_matrices import (
    Triple,
    add,
    combine,
    cross,
    norm,
    store,
    subtract,
    triple,
)
from gems_control.vmc.components.base import Kind
from gems_control.vmc.coordinates.frames import FrameOrientation
from gems_control.vmc.mechanism import Mechanism
from gems_control.vmc.parts import Part
from gems_control.vmc.robot_rows import RobotRows, add_torque, read_motion, write_jacobian
from gems_description.model import Array

VALUE, RATE, FORCE = range(3)
STORED, POWER = range(2)


class Tables(NamedTuple):
    """A mechanism as arrays."""

    coordinates: Records  # in the order in which they are evaluated
    components: Records
    inputs: NDArray[np.uint64]  # the rows that each coordinate reads; unsigned ones index faster
    numbers: Array  # every setting
    number_rates: Array  # how fast each goal among them moves
    table: Array  # VALUE, RATE and FORCE of each row
    slopes: Array  # each coordinate's derivative by its inputs
    gathered: Array  # the values of one coordinate's inputs, then their rates
    forces: Array  # of each component, end to end
    totals: Array  # per kind: the STORED energy, and the POWER given to the coordinates
    source_scale: Array  # what the tank leaves to metered sources, 0 to 1


@helper
def _angular_velocity(rotation: Triple, rate: Triple) -> Triple:
    """Of exp(rotation), in the axes in which that is given."""
    angle = max(norm(rotation), 1e-4)
    once = cross(rotation, rate)
    versine = 2.0 * (math.sin(0.5 * angle) / angle) ** 2
    bend = (angle - math.sin(angle)) / angle**3
    return add(rate, combine(versine, once, bend, cross(rotation, once)))


@helper
def _compute(t: Tables, coordinate: Record, y: Array, y_rate: Array) -> None:
    """Run a coordinate's function, and find its rate from its slopes."""
    count = coordinate.input_count
    inputs = window(t.inputs, coordinate.first_input, (count,))
    x = window(t.gathered, 0, (count,))
    x_rate = window(t.gathered, count, (count,))
    dy_dx = window(t.slopes, coordinate.first_slope, (y.size, count))
    for j in range(count):
        x[j] = t.table[VALUE, inputs[j]]
        x_rate[j] = t.table[RATE, inputs[j]]
    numbers = window(t.numbers, coordinate.first_number, (coordinate.number_count,))
    call(coordinate.address, x, numbers, y, dy_dx)
    turn = coordinate.orientation_goal
    if turn >= 0 and norm(triple(t.number_rates, turn)) > 0.0:
        # To the error, a goal that turns is a link that turns the other way.
        spin = _angular_velocity(triple(t.numbers, turn), triple(t.number_rates, turn))
        for axis in range(0, count, 3):
            store(x_rate, axis, subtract(triple(x_rate, axis), cross(spin, triple(x, axis))))
    for i in range(y.size):
        total = 0.0
        for j in range(count):
            total += dy_dx[i, j] * x_rate[j]
        y_rate[i] = total


@helper
def _forward(t: Tables) -> None:
    values = t.table[VALUE]
    rates = t.table[RATE]
    for coordinate in t.coordinates:
        size = coordinate.width
        y = window(values, coordinate.row, (size,))
        y_rate = window(rates, coordinate.row, (size,))
        if coordinate.address:
            _compute(t, coordinate, y, y_rate)
        else:
            inputs = window(t.inputs, coordinate.first_input, (size,))
            for i in range(size):
                y[i] = values[inputs[i]]
                y_rate[i] = rates[inputs[i]]
        if coordinate.subtracted_goal >= 0:
            goal = window(t.numbers, coordinate.subtracted_goal, (size,))
            goal_rate = window(t.number_rates, coordinate.subtracted_goal, (size,))
            for i in range(size):
                y[i] -= goal[i]
                y_rate[i] -= goal_rate[i]


@helper
def _apply_components(t: Tables) -> None:
    values = t.table[VALUE]
    rates = t.table[RATE]
    forces = t.table[FORCE]
    for row in range(forces.size):
        forces[row] = 0.0
    for kind in range(t.totals.shape[1]):
        t.totals[STORED, kind] = 0.0
        t.totals[POWER, kind] = 0.0
    for component in t.components:
        size = component.width
        y = window(values, component.row, (size,))
        rate = window(rates, component.row, (size,))
        parameters = window(t.numbers, component.first_number, (component.parameter_rows, size))
        f = window(t.forces, component.first_force, (size,))
        energy = call(component.address, y, rate, parameters, f)
        scale = t.numbers[component.enabled]
        power = 0.0
        for i in range(size):
            power += f[i] * rate[i]
        if component.metered and power >= 0.0:
            scale *= t.source_scale[0]
        on_coordinate = window(forces, component.row, (size,))
        for i in range(size):
            f[i] *= scale
            on_coordinate[i] += f[i]
        t.totals[STORED, component.kind] += scale * energy
        t.totals[POWER, component.kind] += scale * power


@helper
def _backward(t: Tables) -> None:
    forces = t.table[FORCE]
    for index in range(t.coordinates.size - 1, -1, -1):
        coordinate = t.coordinates[index]
        f = window(forces, coordinate.row, (coordinate.width,))
        inputs = window(t.inputs, coordinate.first_input, (coordinate.input_count,))
        if not coordinate.address:
            for i in range(f.size):
                forces[inputs[i]] += f[i]
            continue
        dy_dx = window(t.slopes, coordinate.first_slope, (f.size, inputs.size))
        for i in range(f.size):
            force = f[i]
            for j in range(inputs.size):
                forces[inputs[j]] += dy_dx[i, j] * force


@kernel
def _evaluate(t: Tables, robot: RobotRows, q: Array, v: Array, tau: Array) -> bool:
    values = t.table[VALUE]
    rates = t.table[RATE]
    forces = t.table[FORCE]
    base = 6 * (q.size - v.size)
    joints = v.size - base
    for j in range(joints):
        values[j] = q[q.size - joints + j]
        rates[j] = v[base + j]
    read_motion(robot, v, values, rates)
    _forward(t)
    _apply_components(t)
    _backward(t)
    for j in range(v.size):
        tau[j] = forces[j - base] if j >= base else 0.0
    add_torque(robot, values, forces, tau)
    total = 0.0
    for j in range(v.size):
        total += tau[j]
    return math.isfinite(total)


@kernel
def _chain(t: Tables, robot: RobotRows, jacobian: Array) -> None:
    """Complete the Jacobian of every row, given those of joints and virtual states."""
    write_jacobian(robot, t.table[VALUE], jacobian)
    for coordinate in t.coordinates:
        inputs = window(t.inputs, coordinate.first_input, (coordinate.input_count,))
        dy_dx = window(t.slopes, coordinate.first_slope, (coordinate.width, inputs.size))
        for i in range(coordinate.width):
            row = jacobian[coordinate.row + i]
            for k in range(row.size):
                row[k] = 0.0
            for j in range(inputs.size):
                slope = dy_dx[i, j] if coordinate.address else 1.0 * (i == j)
                for k in range(row.size if slope != 0.0 else 0):
                    row[k] += slope * jacobian[inputs[j], k]


class Program:
    """A mechanism made ready to run. Put a state in `kinematics`, update it, then `evaluate`."""

    def __init__(self, mechanism: Mechanism) -> None:
        self._robot = robot = mechanism.robot
        self.kinematics = kinematics = Kinematics(robot)
        self.tables = tables = _lay_out(mechanism)
        starts = tables.components["first_force"].tolist()
        self.force_starts: dict[str, int] = dict(zip(mechanism.components, starts, strict=True))
        self.numbers = tables.numbers
        self.forces = tables.forces
        self.values, self.rates, self.row_forces = tables.table
        self.tau = np.zeros(robot.nv)
        self._robot_rows = RobotRows.of(mechanism, kinematics)
        state = (kinematics.q, kinematics.v)
        self.evaluate = bind(_evaluate, tables, self._robot_rows, *state, self.tau)
        """Compute every row and `tau`, and say whether `tau` is finite."""
        own_rows = [*range(len(robot.joint_names)), *mechanism.state_rows]
        self._jacobian = np.zeros((mechanism.row_count, robot.base_size + len(own_rows)))
        self._jacobian[own_rows, robot.base_size :] = np.eye(len(own_rows))
        self._chain: Any = None

    @functools.cached_property
    def own_robot(self) -> Robot:
        """A copy for the thread that runs this program, as others compute with the mechanism's."""
        return self._robot.with_model(self._robot.model)

    @functools.cached_property
    def workspace(self) -> Any:
        """Pinocchio's data, for that thread. It is shared, as its size is the cube of the joints."""
        return self._robot.tree.createData()

    def jacobian(self) -> Array:
        """Each row's rate per unit of the robot's rates, then of the virtual states'. Reused."""
        self._chain = self._chain or bind(_chain, self.tables, self._robot_rows, self._jacobian)
        self._chain()
        return self._jacobian


def _coordinate_records(parts: Sequence[Part]) -> Records:
    table = records(
        len(parts),
        address=int,  # of its function, or 0 if it only picks its inputs
        row=int,
        width=int,
        first_input=int,
        input_count=int,
        first_number=int,
        number_count=int,
        first_slope=int,
        slope_count=int,
        subtracted_goal=int,  # where it starts among the numbers, or -1
        orientation_goal=int,  # likewise
    )
    for entry, part in zip(table, parts, strict=True):
        kind: Any = part.type
        code = kind.compiled()
        goal = part.settings["goal"].start if "goal" in part.settings else -1
        entry["address"] = code.address if code else 0
        entry["row"] = part.signal.rows[0]
        entry["width"] = len(part.signal.rows)
        entry["input_count"] = len(part.inputs)
        entry["first_number"], entry["number_count"] = _span(part, without="goal_speed")
        entry["slope_count"] = entry["width"] * entry["input_count"] if code else 0
        entry["subtracted_goal"] = goal if kind.subtracts_goal else -1
        entry["orientation_goal"] = goal if kind is FrameOrientation else -1
    table["first_input"] = _starts(table["input_count"])
    table["first_slope"] = _starts(table["slope_count"])
    return table


def _component_records(parts: Collection[Part]) -> Records:
    table = records(
        len(parts),
        address=int,
        row=int,
        width=int,
        first_number=int,
        parameter_rows=int,
        enabled=int,  # where that setting is among the numbers
        first_force=int,
        kind=int,
        metered=bool,  # whether the tank bounds it
    )
    for entry, part in zip(table, parts, strict=True):
        kind: Any = part.type
        start, count = _span(part, without="enabled")
        entry["address"] = kind.compiled().address
        entry["row"] = part.signal.rows[0]
        entry["width"] = len(part.signal.rows)
        entry["first_number"] = start
        entry["parameter_rows"] = count // entry["width"]
        entry["enabled"] = part.settings["enabled"].start
        entry["kind"] = kind.kind
        entry["metered"] = kind.kind is Kind.SOURCE and not kind.carries_weight
    table["first_force"] = _starts(table["width"])
    return table


def _lay_out(mechanism: Mechanism) -> Tables:
    coordinates = _coordinate_records(mechanism.evaluated)
    components = _component_records(mechanism.components.values())
    inputs = [row for part in mechanism.evaluated for row in part.inputs]
    return Tables(
        coordinates=coordinates,
        components=components,
        inputs=np.array(inputs, dtype=np.uint64),
        numbers=mechanism.numbers(),
        number_rates=np.zeros(mechanism.number_count),
        table=np.zeros((3, mechanism.row_count)),
        slopes=np.zeros(coordinates["slope_count"].sum()),
        gathered=np.zeros(2 * len(inputs)),
        forces=np.zeros(components["width"].sum()),
        totals=np.zeros((2, len(Kind))),
        source_scale=np.ones(1),
    )


def _starts(sizes: NDArray[np.int64]) -> NDArray[np.int64]:
    """Where blocks of these sizes start, when laid end to end."""
    return np.cumsum(sizes) - sizes


def _span(part: Part, without: str) -> tuple[int, int]:
    """Start and count of a part's numbers, leaving out its last setting if that is `without`."""
    start = min((setting.start for setting in part.settings.values()), default=0)
    return start, sum(setting.size for name, setting in part.settings.items() if name != without)
