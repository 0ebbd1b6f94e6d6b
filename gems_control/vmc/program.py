"""The compiled pass: from a robot's state, through every coordinate and component, to torque.

Values and rates flow forward through one table, and forces flow back through it. Each type is
compiled alone and reached by its address, so a new type needs no change here.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from gems_control.dynamics.coupling import Coupling, Indices
from gems_control.dynamics.kinematics import Frames, Kinematics, frame_pose, twist
from gems_control.dynamics.robot import Robot
from gems_control.kernels.compiled import bind, call, helper, kernel, window
from gems_control.kernels.small_matrices import Triple, add, combine, cross, norm, triple
from gems_control.vmc.components.base import Kind
from gems_control.vmc.coordinates.frames import FrameOrientation
from gems_control.vmc.mechanism import Mechanism, Part
from gems_description.model import Array

VALUE, RATE, FORCE = range(3)


class Tables(NamedTuple):
    """A mechanism as arrays."""

    # address, row, size, inputs (start, count), numbers (start, count), slopes, the goal that is
    # subtracted, and the goal that is an orientation
    coordinates: Indices
    components: Indices  # address, row, size, numbers (start, rows), forces, kind, metered
    inputs: Indices
    robot_rows: Indices  # the rows of the centre of mass, then of each frame
    numbers: Array  # every setting
    number_rates: Array  # how fast each goal among them moves
    table: Array  # VALUE, RATE and FORCE of each row
    slopes: Array  # each coordinate's derivative by its inputs
    robot_slopes: Array  # Jacobian of `robot_rows`
    gathered: Array
    forces: Array  # of each component, end to end
    totals: Array  # per kind: stored energy, and power given to the coordinates
    source_scale: Array  # what the tank leaves to metered sources, 0 to 1


class Centre(NamedTuple):
    """Pinocchio's centre of mass leaves out what is fixed to the world; `fixed` puts it back."""

    moving: Array
    jacobian: Array
    fixed: Array  # its moment over the total mass, then the share of mass that moves


@helper
def _robot_rows(t: Tables, frames: Frames, centre: Centre, coupling: Coupling) -> None:
    values, slopes = t.table[VALUE], t.robot_slopes
    source, gain, _ = coupling
    flat = window(slopes, 0, (slopes.size,))
    for i in range(flat.size):
        flat[i] = 0.0
    for axis in range(3):
        values[t.robot_rows[axis]] = centre.fixed[axis] + centre.fixed[3] * centre.moving[axis]
        for rate in range(source.shape[0]):
            for k in range(source.shape[1]):
                slopes[axis, source[rate, k]] += (
                    gain[rate, k] * centre.fixed[3] * centre.jacobian[rate, axis]
                )
    for index in range(frames.carrier.size):
        first = 3 + 12 * index
        pose = window(values, t.robot_rows[first], (12,))
        frame_pose(frames, index, pose)
        for link in range(frames.chain.shape[1]):
            rate = frames.chain[index, link]
            if rate < 0:
                break
            linear, angular = twist(frames, index, rate)
            for start in range(0, 12, 3):
                velocity = combine(
                    1.0, cross(angular, triple(pose, start)), 1.0 * (start == 9), linear
                )
                for k in range(source.shape[1]):
                    for axis in range(3):
                        slopes[first + start + axis, source[rate, k]] += (
                            gain[rate, k] * velocity[axis]
                        )


@helper
def _angular_velocity(rotation: Triple, rate: Triple) -> Triple:
    """Of exp(rotation), in the axes in which that is given."""
    angle = max(norm(rotation), 1e-4)
    once = cross(rotation, rate)
    versine = 2.0 * (math.sin(0.5 * angle) / angle) ** 2
    bend = (angle - math.sin(angle)) / angle**3
    return add(rate, combine(versine, once, bend, cross(rotation, once)))


@helper
def _forward(t: Tables) -> None:
    values, rates = t.table[VALUE], t.table[RATE]
    for c in range(t.coordinates.shape[0]):
        address, row, size, first, count, numbers, number_count, slopes, goal, turn = t.coordinates[
            c
        ]
        y = window(values, row, (size,))
        if address == 0:
            for i in range(size):
                y[i], rates[row + i] = values[t.inputs[first + i]], rates[t.inputs[first + i]]
        else:
            x, dy_dx = window(t.gathered, 0, (count,)), window(t.slopes, slopes, (size, count))
            for j in range(count):
                x[j] = values[t.inputs[first + j]]
            call(address, x, window(t.numbers, numbers, (number_count,)), y, dy_dx)
            for i in range(size):
                total = 0.0
                for j in range(count):
                    total += dy_dx[i, j] * rates[t.inputs[first + j]]
                rates[row + i] = total
            if turn >= 0 and norm(triple(t.number_rates, turn)) > 0.0:
                # To the error, a goal that turns is a link that turns the other way.
                spin = _angular_velocity(triple(t.numbers, turn), triple(t.number_rates, turn))
                for j in range(count):
                    carried = cross(spin, triple(x, j - j % 3))[j % 3]
                    for i in range(size):
                        rates[row + i] -= dy_dx[i, j] * carried
        for i in range(size if goal >= 0 else 0):
            y[i] -= t.numbers[goal + i]
            rates[row + i] -= t.number_rates[goal + i]


@helper
def _apply_components(t: Tables) -> None:
    values, rates, forces = t.table[VALUE], t.table[RATE], t.table[FORCE]
    for row in range(forces.size):
        forces[row] = 0.0
    for kind in range(4):
        t.totals[0, kind], t.totals[1, kind] = 0.0, 0.0
    for c in range(t.components.shape[0]):
        address, row, size, numbers, rows, first, kind, metered = t.components[c]
        y, rate = window(values, row, (size,)), window(rates, row, (size,))
        f = window(t.forces, first, (size,))
        energy = call(address, y, rate, window(t.numbers, numbers, (rows, size)), f)
        scale, power = t.numbers[numbers + rows * size], 0.0  # `enabled` follows the parameters.
        for i in range(size):
            power += f[i] * rate[i]
        if metered and power >= 0.0:
            scale *= t.source_scale[0]
        for i in range(size):
            f[i] *= scale
            forces[row + i] += f[i]
        t.totals[0, kind] += scale * energy
        t.totals[1, kind] += scale * power


@helper
def _backward(t: Tables) -> None:
    forces = t.table[FORCE]
    for c in range(t.coordinates.shape[0] - 1, -1, -1):
        address, row, size, first, count, _, _, slopes, _, _ = t.coordinates[c]
        for i in range(size):
            if address == 0:
                forces[t.inputs[first + i]] += forces[row + i]
            else:
                for j in range(count):
                    forces[t.inputs[first + j]] += (
                        t.slopes[slopes + i * count + j] * forces[row + i]
                    )


@kernel
def _evaluate(
    t: Tables, frames: Frames, centre: Centre, coupling: Coupling, q: Array, v: Array, tau: Array
) -> bool:
    base = 6 * (q.size - v.size)
    joints = v.size - base
    for j in range(joints):
        t.table[VALUE, j], t.table[RATE, j] = q[q.size - joints + j], v[base + j]
    _robot_rows(t, frames, centre, coupling)
    slopes = t.robot_slopes
    for i in range(t.robot_rows.size):
        total = 0.0
        for j in range(v.size):
            total += slopes[i, j] * v[j]
        t.table[RATE, t.robot_rows[i]] = total
    _forward(t)
    _apply_components(t)
    _backward(t)
    for j in range(v.size):
        tau[j] = t.table[FORCE, j - base] if j >= base else 0.0
    for i in range(t.robot_rows.size):
        force = t.table[FORCE, t.robot_rows[i]]
        for j in range(v.size):
            tau[j] += slopes[i, j] * force
    total = 0.0
    for j in range(v.size):
        total += tau[j]
    return math.isfinite(total)


@kernel
def _chain(t: Tables, jacobian: Array) -> None:
    """Complete the Jacobian of every row, given those of joints and virtual states."""
    for i in range(t.robot_rows.size):
        for k in range(t.robot_slopes.shape[1]):
            jacobian[t.robot_rows[i], k] = t.robot_slopes[i, k]
    for c in range(t.coordinates.shape[0]):
        address, row, size, first, count, _, _, slopes, _, _ = t.coordinates[c]
        for i in range(size):
            for k in range(jacobian.shape[1]):
                jacobian[row + i, k] = 0.0
            for j in range(count):
                slope = t.slopes[slopes + i * count + j] if address else 1.0 * (i == j)
                for k in range(jacobian.shape[1] if slope != 0.0 else 0):
                    jacobian[row + i, k] += slope * jacobian[t.inputs[first + j], k]


class Program:
    """A mechanism made ready to run. Put a state in `kinematics`, update it, then `evaluate`."""

    def __init__(self, mechanism: Mechanism) -> None:
        self._robot = robot = mechanism.robot
        self.kinematics = kinematics = Kinematics(robot)
        self.force_starts: dict[str, int] = {}
        self.tables = tables = self._lay_out(mechanism)
        self.numbers, self.forces = tables.numbers, tables.forces
        self.values, self.rates, self.row_forces = tables.table
        self.tau = np.zeros(robot.nv)
        fixed = robot.tree.inertias[0]
        centre = Centre(
            kinematics.data.com[0],
            kinematics.data.Jcom.reshape(3, -1).T,
            np.append(fixed.lever * fixed.mass, robot.mass - fixed.mass) / robot.mass,
        )
        frames = kinematics.frames(
            [k[0] for k in mechanism.frames], [k[1] for k in mechanism.frames]
        )
        state = (kinematics.coupling, kinematics.q, kinematics.v)
        self.evaluate = bind(_evaluate, tables, frames, centre, *state, self.tau)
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
        self._chain = self._chain or bind(_chain, self.tables, self._jacobian)
        self._chain()
        return self._jacobian

    def _lay_out(self, mechanism: Mechanism) -> Tables:
        coordinates, components, inputs = [], [], list[int]()
        slope_count = force_count = 0
        for part in mechanism.evaluated:
            kind: Any = part.type
            goal = part.settings["goal"].start if "goal" in part.settings else -1
            code, rows, count = kind.compiled(), part.signal.rows, len(part.inputs)
            numbers = _span(part, without="goal_speed")
            coordinates.append(
                (
                    code.address if code else 0,
                    rows[0],
                    len(rows),
                    len(inputs),
                    count,
                    *numbers,
                    slope_count,
                    goal if kind.subtracts_goal else -1,
                    goal if kind is FrameOrientation else -1,
                )
            )
            inputs += part.inputs
            slope_count += len(rows) * count if code else 0
        for part in mechanism.components.values():
            kind, rows = part.type, part.signal.rows
            start, count = _span(part, without="enabled")
            metered = kind.kind is Kind.SOURCE and not kind.carries_weight
            components.append(
                (
                    kind.compiled().address,
                    rows[0],
                    len(rows),
                    start,
                    count // len(rows),
                    force_count,
                    kind.kind,
                    metered,
                )
            )
            self.force_starts[part.name] = force_count
            force_count += len(rows)
        robot_rows = [
            *mechanism.center_of_mass(),
            *(r for rows in mechanism.frames.values() for r in rows),
        ]
        return Tables(
            np.array(coordinates, dtype=np.int64).reshape(-1, 10),
            np.array(components, dtype=np.int64),
            np.array(inputs, dtype=np.int64),
            np.array(robot_rows, dtype=np.int64),
            mechanism.numbers(),
            np.zeros(mechanism.number_count),
            np.zeros((3, mechanism.row_count)),
            np.zeros(slope_count),
            np.zeros((len(robot_rows), mechanism.robot.nv)),
            np.zeros(len(inputs)),
            np.zeros(force_count),
            np.zeros((2, len(Kind))),
            np.ones(1),
        )


def _span(part: Part, without: str) -> tuple[int, int]:
    """Start and count of a part's numbers, leaving out its last setting if that is `without`."""
    start = min((setting.start for setting in part.settings.values()), default=0)
    return start, sum(setting.size for name, setting in part.settings.items() if name != without)
