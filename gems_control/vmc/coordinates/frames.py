"""Coordinates of the robot's links.

They are seen from the root link, unless ``reference`` names another link, or the ``world``.
"""

import math

from gems_control.kernels.small_matrices import (
    combine,
    cross,
    dot,
    logarithm,
    rotate,
    triple,
    turn,
    unrotate,
)
from gems_control.vmc.coordinates.base import POINT, Connection, Coordinate, Wiring, position
from gems_control.vmc.parameters import Axes
from gems_description.files.document import Section
from gems_description.model import Array


class FramePoint(Coordinate):
    """Position of a point fixed to a link."""

    keys = ("frame", "reference")
    parameters = (position("offset", "The point, in the link's frame", [0.0, 0.0, 0.0]),)

    @classmethod
    def connect(cls, entry: Section, wiring: Wiring) -> Connection:
        return Connection(wiring.frame(entry), POINT)

    @staticmethod
    def function(x: Array, p: Array, y: Array, dy_dx: Array) -> float:
        y[0], y[1], y[2] = combine(1.0, rotate(x, triple(p, 0)), 1.0, triple(x, 9))
        for i in range(3):
            dy_dx[i, i] = p[0]
            dy_dx[i, 3 + i] = p[1]
            dy_dx[i, 6 + i] = p[2]
            dy_dx[i, 9 + i] = 1.0
        return 0.0


class FrameOrientation(Coordinate):
    """log(R_goal^T R): a link's turn away from its goal, which is a rotation vector too."""

    keys = ("frame", "reference")
    subtracts_goal = False

    @classmethod
    def connect(cls, entry: Section, wiring: Wiring) -> Connection:
        return Connection(wiring.frame(entry)[:9], Axes(3, "rad"))

    @staticmethod
    def function(x: Array, p: Array, y: Array, dy_dx: Array) -> float:
        goal = triple(p, 0) if p.size else (0.0, 0.0, 0.0)
        back = (-goal[0], -goal[1], -goal[2])
        error = logarithm(
            turn(back, triple(x, 0)), turn(back, triple(x, 3)), turn(back, triple(x, 6))
        )
        y[0], y[1], y[2] = error
        angle = math.sqrt(dot(error, error))
        bend = 1.0 / 12.0 + angle**2 / 720.0
        if angle > 1e-2:
            bend = (1.0 - 0.5 * angle / math.tan(0.5 * angle)) / angle**2
        for i in range(3):
            # Row i of the logarithm's Jacobian, in the axes in which R is given. It multiplies
            # the angular velocity, which is half the sum of (column x its rate) over R's columns.
            unit = (1.0 * (i == 0), 1.0 * (i == 1), 1.0 * (i == 2))
            once = cross(error, unit)
            row = rotate(x, combine(1.0, unit, 1.0, combine(-0.5, once, bend, cross(error, once))))
            for start in range(0, 9, 3):
                slope = cross(row, triple(x, start))
                for j in range(3):
                    dy_dx[i, start + j] = 0.5 * slope[j]
        return 0.0


class CenterOfMass(Coordinate):
    """Position of the whole robot's centre of mass, in the world."""

    @classmethod
    def connect(cls, entry: Section, wiring: Wiring) -> Connection:
        return Connection(wiring.center_of_mass(), POINT)


class InFrame(Coordinate):
    """A vector along a link's axes: R^T x."""

    keys = ("coordinate", "frame", "reference")
    keeps_zero = True

    @classmethod
    def connect(cls, entry: Section, wiring: Wiring) -> Connection:
        vector = wiring.input(entry, size=3)
        return Connection([*wiring.frame(entry)[:9], *vector.rows], Axes(3, vector.axes.unit))

    @staticmethod
    def function(x: Array, p: Array, y: Array, dy_dx: Array) -> float:
        y[0], y[1], y[2] = unrotate(x, triple(x, 9))
        for i in range(3):
            for j in range(3):
                dy_dx[i, 3 * i + j] = x[9 + j]
                dy_dx[i, 9 + j] = x[3 * i + j]
        return 0.0


class FromFrame(InFrame):
    """A vector given along a link's axes, turned into the reference's: R x."""

    @staticmethod
    def function(x: Array, p: Array, y: Array, dy_dx: Array) -> float:
        y[0], y[1], y[2] = rotate(x, triple(x, 9))
        for i in range(3):
            for j in range(3):
                dy_dx[i, 3 * j + i] = x[9 + j]
                dy_dx[i, 9 + j] = x[3 * j + i]
        return 0.0


class RelativePose(Coordinate):
    """The second of two poses, seen from the first. A ``reference`` that names a link makes one."""

    @staticmethod
    def function(x: Array, p: Array, y: Array, dy_dx: Array) -> float:
        for start in range(0, 12, 3):
            is_origin = 1.0 * (start == 9)
            vector = combine(1.0, triple(x, 12 + start), -is_origin, triple(x, 9))
            for i in range(3):
                y[start + i] = dot(triple(x, 3 * i), vector)
                for j in range(3):
                    dy_dx[start + i, 3 * i + j] = vector[j]
                    dy_dx[start + i, 12 + start + j] = x[3 * i + j]
                    dy_dx[start + i, 9 + j] = -is_origin * x[3 * i + j]
        return 0.0
