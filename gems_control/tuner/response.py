"""How a point answers a move of its goal."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gems_control.actuation.formulas import smoothstep
from gems_control.scripting import Session, SimulatedSession
from gems_description.model import Array

_RATE = 100.0  # Hz
_AT_REST = 0.3  # s at the end, over which the error is the mean
_SWEEP_ACCELERATION = 1.0  # m/s^2
_CYCLES = 2  # of a sweep at each frequency, between one that rises and one that fades
_SETTLED = 0.02  # share of the move, within which it has settled


class Response(NamedTuple):
    """The point's `positions` [m] at `times` [s from the command], on its way to a `goal`."""

    times: Array
    positions: Array
    goal: Array

    @property
    def distances(self) -> Array:
        return np.asarray(np.linalg.norm(self.positions - self.goal, axis=1))

    @property
    def beyond(self) -> Array:
        """How far the point is past the goal, along the move [m]."""
        way = self.goal - self.positions[0]
        return np.asarray((self.positions - self.goal) @ way / np.linalg.norm(way))

    @property
    def error(self) -> float:
        return float(self.distances[self.times > self.times[-1] - _AT_REST].mean())

    @property
    def overshoot(self) -> float:
        return max(float(self.beyond.max()), 0.0)

    @property
    def settling(self) -> float:
        """The last time at which it was more than 2 % of the move from where it ended [s]."""
        away = np.linalg.norm(self.positions - self.positions[-1], axis=1)
        return float(self.times[away > _SETTLED * self.distances[0]].max(initial=0.0))


def _position_of(robot: Session) -> Callable[[str], Array]:
    """A simulation is judged by where the point really is, whatever the encoders say."""
    return robot.truth.position if isinstance(robot, SimulatedSession) else robot.position


def step_response(robot: Session, coordinate: str, goal: ArrayLike, seconds: float) -> Response:
    """Send a point of a robot with a fixed root to a `goal` [m], and watch it for `seconds`."""
    position = _position_of(robot)
    rows = [(0.0, *position(coordinate))]
    began = robot.time
    robot.move_to(coordinate, goal, wait=False)
    rows += [(robot.time - began, *position(coordinate)) for _ in robot.ticks(seconds, _RATE)]
    table = np.array(rows)
    return Response(table[:, 0], table[:, 1:], np.array(goal, dtype=float))


class Sweep(NamedTuple):
    """The point's `gains` over its goal, as complex numbers, at `frequencies` [Hz]."""

    frequencies: Array
    gains: NDArray[np.complex128]

    @property
    def peak(self) -> float:
        return float(abs(self.gains).max())

    @property
    def bandwidth(self) -> float:
        """The last frequency up to which it misses its goal by less than half of the swing [Hz]."""
        following = np.cumprod(abs(self.gains - 1) < 0.5).astype(bool)
        return float(self.frequencies[following].max(initial=0.0))


def sweep_response(robot: Session, coordinate: str, way: Array, frequencies: ArrayLike) -> Sweep:
    """Swing a point's goal about where it is, by `way` [m] to either side, or less where that is quick."""
    position = _position_of(robot)
    home = robot.setpoint(coordinate)
    gains = []
    for frequency in np.asarray(frequencies).tolist():
        speed = 2 * np.pi * frequency
        size = min(1.0, _SWEEP_ACCELERATION / speed**2 / np.linalg.norm(way))
        turns = np.linspace(0, _CYCLES + 2, 16 * (_CYCLES + 2) + 1)
        swings = np.sin(2 * np.pi * turns) * smoothstep(np.minimum(turns, turns[::-1]).clip(max=1))
        robot.follow(coordinate, turns / frequency, home + np.outer(size * swings, way), wait=False)
        robot.sleep(1 / frequency)
        rows = [
            (time, robot.setpoint(coordinate) @ way, position(coordinate) @ way)
            for time in robot.ticks(_CYCLES / frequency, _RATE)
        ]
        times, *signals = np.array(rows).T
        basis = np.column_stack([np.sin(speed * times), np.cos(speed * times), np.ones(len(times))])
        goal, point = (1, 1j, 0) @ np.linalg.lstsq(basis, np.transpose(signals), rcond=None)[0]
        gains.append(point / goal)
        robot.sleep(1 / frequency + _AT_REST)
    return Sweep(np.array(frequencies), np.array(gains))


def felt_stiffness(robot: SimulatedSession, coordinate: str, force: Array) -> float:
    """A hand's `force` [N] over how far the point has given to it after half a second [N/m]."""
    link = robot.get(f"coordinates.{coordinate}.frame")
    before = robot.truth.position(coordinate)
    robot.truth.push(link, force, 0.5)
    robot.sleep(0.5)
    way = float((robot.truth.position(coordinate) - before) @ force)
    return float(np.dot(force, force) / way) if way > 0 else np.inf
