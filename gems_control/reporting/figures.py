"""Things to draw, as plain data. RViz's markers are made from these."""

from collections.abc import Sequence
from typing import NamedTuple

from gems_description.model import Vector

GREEN, AMBER, RED = (0.2, 0.75, 0.3, 1.0), (1.0, 0.7, 0.1, 1.0), (0.9, 0.15, 0.15, 1.0)
BLUE, GHOST = (0.25, 0.55, 1.0, 1.0), (0.7, 0.4, 0.9, 0.35)
_METRES_PER_NEWTON = 0.005
_SMALLEST_FORCE = 1.0  # N


class Figure(NamedTuple):
    """A ``line`` or ``arrow`` through `points`, or a ``sphere``, ``box`` or ``text`` at the first."""

    group: str
    shape: str
    points: Sequence[Sequence[float]]
    size: Vector
    colour: Vector
    text: str = ""


def force_arrow(
    group: str, point: Sequence[float], force: Sequence[float], colour: Vector
) -> list[Figure]:
    """An arrow of 5 mm per newton, or nothing for a force too small to see."""
    if sum(component**2 for component in force) < _SMALLEST_FORCE**2:
        return []
    tip = [x + _METRES_PER_NEWTON * f for x, f in zip(point, force, strict=True)]
    return [Figure(group, "arrow", [point, tip], (0.008, 0.02, 0.0), colour)]


def solid(group: str, centre: Sequence[float], size: Vector, colour: Vector = GHOST) -> Figure:
    """A sphere of one radius, or a box of three sides."""
    if len(size) == 1:
        return Figure(group, "sphere", [centre], (2 * size[0],) * 3, colour)
    return Figure(group, "box", [centre], size, colour)
