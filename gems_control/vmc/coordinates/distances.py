"""Signed distances from a point to a surface: negative inside."""

import math
from collections.abc import Mapping
from typing import ClassVar

from gems_control.kernels.compiled import helper
from gems_control.kernels.small_matrices import (
    Triple,
    combine,
    dot,
    norm,
    scale,
    store,
    subtract,
    triple,
)
from gems_control.vmc.coordinates.base import (
    Connection,
    Coordinate,
    Wiring,
    check_direction,
    direction,
    position,
)
from gems_control.vmc.parameters import Axes, Form, Parameter, gain
from gems_description.files.document import Section
from gems_description.model import Array

_RADIUS = gain("radius", "Radius", "m", Form.SCALAR)


@helper
def _length_along(away: Triple, dy_dx: Array) -> float:
    """The length of `away`, with its direction written as the derivative."""
    length = math.sqrt(dot(away, away) + 1e-24)
    dy_dx[0, 0], dy_dx[0, 1], dy_dx[0, 2] = combine(1.0 / length, away, 0.0, away)
    return length


class SphereDistance(Coordinate):
    """Signed distance from a point to a sphere."""

    keys = ("coordinate",)
    parameters: ClassVar[tuple[Parameter, ...]] = (position("center", "Centre"), _RADIUS)

    @classmethod
    def connect(cls, entry: Section, wiring: Wiring) -> Connection:
        return Connection(wiring.input(entry, size=3).rows, Axes(1, "m"))

    @staticmethod
    def function(x: Array, p: Array, y: Array, dy_dx: Array) -> float:
        y[0] = _length_along(combine(1.0, triple(x, 0), -1.0, triple(p, 0)), dy_dx) - p[3]
        return 0.0


class PlaneDistance(SphereDistance):
    """Signed distance from a point to a plane, positive on the side of its normal."""

    parameters = (
        direction("normal", "Normal; its length does not matter"),
        position("origin", "A point of the plane", [0.0, 0.0, 0.0]),
    )

    @staticmethod
    def function(x: Array, p: Array, y: Array, dy_dx: Array) -> float:
        away = combine(1.0, triple(x, 0), -1.0, triple(p, 3))
        y[0] = dot(away, triple(p, 0)) / _length_along(triple(p, 0), dy_dx)
        return 0.0

    @classmethod
    def check(cls, values: Mapping[str, Array]) -> None:
        check_direction("normal", values["normal"])


class CapsuleDistance(SphereDistance):
    """Signed distance from a point to a capsule around the segment from `a` to `b`."""

    parameters = (position("a", "One end"), position("b", "The other end"), _RADIUS)

    @staticmethod
    def function(x: Array, p: Array, y: Array, dy_dx: Array) -> float:
        away = combine(1.0, triple(x, 0), -1.0, triple(p, 0))
        axis = combine(1.0, triple(p, 3), -1.0, triple(p, 0))
        along = min(max(dot(away, axis) / (dot(axis, axis) + 1e-24), 0.0), 1.0)
        y[0] = _length_along(combine(1.0, away, -along, axis), dy_dx) - p[6]
        return 0.0


class BoxDistance(SphereDistance):
    """Signed distance from a point to a box whose sides run along the axes."""

    parameters = (position("center", "Centre"), gain("half_sizes", "Half of each side", "m"))

    @staticmethod
    def function(x: Array, p: Array, y: Array, dy_dx: Array) -> float:
        nearest = 0
        y[0] = -math.inf
        for i in range(3):
            beyond = abs(x[i] - p[i]) - p[3 + i]
            dy_dx[0, i] = math.copysign(max(beyond, 0.0), x[i] - p[i])
            if beyond > y[0]:
                nearest = i
                y[0] = beyond
        if y[0] > 0.0:
            y[0] = _length_along(triple(dy_dx[0], 0), dy_dx)
        else:
            dy_dx[0, nearest] = math.copysign(1.0, x[nearest] - p[nearest])
        return 0.0


class CylinderDistance(SphereDistance):
    """Signed distance from a point to a solid cylinder."""

    parameters = (
        position("center", "Centre"),
        direction("axis", "Its axis, whose length does not matter"),
        _RADIUS,
        gain("half_height", "Half of its length", "m", Form.SCALAR),
    )

    @staticmethod
    def function(x: Array, p: Array, y: Array, dy_dx: Array) -> float:
        axis = scale(1.0 / norm(triple(p, 3)), triple(p, 3))
        away = subtract(triple(x, 0), triple(p, 0))
        height = dot(away, axis)
        beside = _length_along(combine(1.0, away, -height, axis), dy_dx) - p[6]
        above = abs(height) - p[7]
        outward = triple(dy_dx[0], 0)
        upward = scale(math.copysign(1.0, height), axis)
        if beside > 0.0 and above > 0.0:
            y[0] = _length_along(combine(beside, outward, above, upward), dy_dx)
        else:
            y[0] = max(beside, above)
            store(dy_dx[0], 0, outward if beside > above else upward)
        return 0.0

    @classmethod
    def check(cls, values: Mapping[str, Array]) -> None:
        check_direction("axis", values["axis"])
