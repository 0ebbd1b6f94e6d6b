"""Things to draw, as plain data. RViz's markers are made from these."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from gems_description.model import Vector

GREEN = (0.2, 0.75, 0.3, 1.0)
AMBER = (1.0, 0.7, 0.1, 1.0)
RED = (0.9, 0.15, 0.15, 1.0)
BLUE = (0.25, 0.55, 1.0, 1.0)
GHOST = (0.7, 0.4, 0.9, 0.35)
_METRES_PER_NEWTON = 0.005
_SMALLEST_FORCE = 1.0  # N


class Figure(NamedTuple):
    """A ``line`` or ``arrow`` through `points`, or another `shape` at the first of them.

    The others are ``sphere``, ``box``, ``cylinder`` (along z) and ``text``.
    """

    group: str
    shape: str
    points: Sequence[Sequence[float]]
    size: Vector
    colour: Vector
    text: str = ""
    orientation: Vector = (0.0, 0.0, 0.0, 1.0)  # x-y-z-w quaternion
    frame: str = ""  # a link or odom, which it then moves with; by default the root


def force_arrow(
    group: str, point: Sequence[float], force: Sequence[float], colour: Vector
) -> list[Figure]:
    """An arrow of 5 mm per newton, or nothing for a force too small to see."""
    if sum(component**2 for component in force) < _SMALLEST_FORCE**2:
        return []
    tip = [x + _METRES_PER_NEWTON * f for x, f in zip(point, force, strict=True)]
    return [Figure(group, "arrow", [point, tip], (0.008, 0.02, 0.0), colour)]


def solid(group: str, centre: Sequence[float], size: Vector, colour: Vector = GHOST) -> Figure:
    """A sphere of one radius, a cylinder of a radius and a length, or a box of three sides."""
    if len(size) == 1:
        return Figure(group, "sphere", [centre], (2 * size[0],) * 3, colour)
    if len(size) == 2:
        return Figure(group, "cylinder", [centre], (2 * size[0], 2 * size[0], size[1]), colour)
    return Figure(group, "box", [centre], size, colour)


def capsule(
    group: str,
    ends: Sequence[Sequence[float]],
    radius: float,
    colour: Vector = GHOST,
    frame: str = "",
) -> list[Figure]:
    """A cylinder between two `ends` [m] with a sphere on each, as markers have no capsule."""
    start, end = sorted(ends, key=lambda point: point[2])  # Upward, so that the turn is defined.
    figures = [solid(group, start, (radius,), colour)]
    if (length := math.dist(start, end)) > 1e-6:
        x, y, z = (b - a for a, b in zip(start, end, strict=True))
        norm = math.hypot(y, x, length + z)
        shaft = Figure(
            group,
            "cylinder",
            points=[[(a + b) / 2 for a, b in zip(start, end, strict=True)]],
            size=(2 * radius, 2 * radius, length),
            colour=colour,
            orientation=(-y / norm, x / norm, 0.0, (length + z) / norm),
        )
        figures += [shaft, solid(group, end, (radius,), colour)]
    return [figure._replace(frame=frame) for figure in figures]
