"""Coordinates made of other coordinates."""

import math
from collections.abc import Mapping

from gems_control.kernels.compiled import helper
from gems_control.vmc.coordinates.base import (
    POINT,
    Connection,
    Coordinate,
    Signal,
    Wiring,
    check_direction,
    direction,
    position,
)
from gems_control.vmc.parameters import Axes
from gems_description.errors import InputError
from gems_description.files.document import Section
from gems_description.files.quantities import to_si
from gems_description.model import Array


@helper
def _length(values: Array, start: int, count: int) -> float:
    total = 1e-18  # Keeps the derivative finite at zero.
    for i in range(start, start + count):
        total += values[i] ** 2
    return math.sqrt(total)


def _joined(signals: list[Signal], size: int) -> Connection:
    units = {signal.axes.unit for signal in signals}
    rows = [row for signal in signals for row in signal.rows]
    return Connection(rows, Axes(size, units.pop() if len(units) == 1 else ""))


class Slice(Coordinate):
    """Some axes of a coordinate, by `indices` from 0."""

    keys = ("coordinate", "indices")
    keeps_zero = True

    @classmethod
    def connect(cls, entry: Section, wiring: Wiring) -> Connection:
        whole = wiring.input(entry)
        with entry.at("indices") as raw:
            numbers = [to_si(x, "") for x in (raw if isinstance(raw, list | tuple) else [raw])]
            if not numbers or any(number not in range(whole.axes.size) for number in numbers):
                raise InputError(f"expected whole numbers from 0 to {whole.axes.size - 1}")
        indices = [int(number) for number in numbers]
        names = tuple(whole.axes.names[i] for i in indices) if whole.axes.names else ()
        return Connection(
            [whole.rows[i] for i in indices], Axes(len(indices), whole.axes.unit, names)
        )


class Stack(Coordinate):
    """Several coordinates, end to end."""

    keys = ("coordinates",)
    keeps_zero = True

    @classmethod
    def connect(cls, entry: Section, wiring: Wiring) -> Connection:
        parts = wiring.inputs(entry)
        return _joined(parts, sum(part.axes.size for part in parts))


class Sum(Coordinate):
    """a + b, of two coordinates."""

    keys = ("coordinates",)

    @classmethod
    def connect(cls, entry: Section, wiring: Wiring) -> Connection:
        terms = wiring.inputs(entry)
        if len(terms) != 2 or len({(term.axes.size, term.axes.unit) for term in terms}) != 1:
            found = ", ".join(f"{term.axes.size} in {term.axes.unit}" for term in terms)
            raise entry.error("coordinates", f"expected two of equal size and unit, got {found}")
        return _joined(terms, terms[0].axes.size)

    @staticmethod
    def function(x: Array, p: Array, y: Array, dy_dx: Array) -> float:
        for i in range(y.size):
            y[i] = x[i] + x[y.size + i]
            dy_dx[i, i] = 1.0
            dy_dx[i, y.size + i] = 1.0
        return 0.0


class Difference(Sum):
    """a - b, of two coordinates."""

    @staticmethod
    def function(x: Array, p: Array, y: Array, dy_dx: Array) -> float:
        for i in range(y.size):
            y[i] = x[i] - x[y.size + i]
            dy_dx[i, i] = 1.0
            dy_dx[i, y.size + i] = -1.0
        return 0.0


class Midpoint(Sum):
    """(a + b) / 2, of two coordinates."""

    @staticmethod
    def function(x: Array, p: Array, y: Array, dy_dx: Array) -> float:
        for i in range(y.size):
            y[i] = 0.5 * (x[i] + x[y.size + i])
            dy_dx[i, i] = 0.5
            dy_dx[i, y.size + i] = 0.5
        return 0.0


class Norm(Coordinate):
    """The length of a coordinate."""

    keys = ("coordinate",)
    keeps_zero = True

    @classmethod
    def connect(cls, entry: Section, wiring: Wiring) -> Connection:
        vector = wiring.input(entry)
        return Connection(vector.rows, Axes(1, vector.axes.unit), vector.axes)

    @staticmethod
    def function(x: Array, p: Array, y: Array, dy_dx: Array) -> float:
        y[0] = _length(x, 0, x.size)
        for i in range(x.size):
            dy_dx[0, i] = x[i] / y[0]
        return 0.0


class Projection(Norm):
    """The signed length of a coordinate along a direction."""

    parameters = (direction("direction", "The direction; its length does not matter"),)

    @staticmethod
    def function(x: Array, p: Array, y: Array, dy_dx: Array) -> float:
        length = _length(p, 0, x.size)
        y[0] = 0.0
        for i in range(x.size):
            dy_dx[0, i] = p[i] / length
            y[0] += dy_dx[0, i] * x[i]
        return 0.0

    @classmethod
    def check(cls, values: Mapping[str, Array]) -> None:
        check_direction("direction", values["direction"])


class Rail(Coordinate):
    """The point at a distance along a straight rail: origin + x direction."""

    keys = ("coordinate",)
    parameters = (
        direction("direction", "The way the rail runs; its length does not matter"),
        position("origin", "The point at distance zero", [0.0, 0.0, 0.0]),
    )

    @classmethod
    def connect(cls, entry: Section, wiring: Wiring) -> Connection:
        return Connection(wiring.input(entry, size=1).rows, POINT)

    @staticmethod
    def function(x: Array, p: Array, y: Array, dy_dx: Array) -> float:
        length = _length(p, 0, 3)
        for i in range(3):
            dy_dx[i, 0] = p[i] / length
            y[i] = p[3 + i] + dy_dx[i, 0] * x[0]
        return 0.0

    @classmethod
    def check(cls, values: Mapping[str, Array]) -> None:
        check_direction("direction", values["direction"])
