"""What the gate guards, as figures: the links' capsules, and the zones."""

import math
from collections.abc import Collection, Sequence

import pinocchio as pin

from gems_control.dynamics.rotations import quaternion_of
from gems_control.geometry.distances import HalfSpace
from gems_control.reporting.figures import AMBER, BLUE, GHOST, RED, Figure, capsule
from gems_control.safety.declarations import Zone
from gems_control.safety.limits import Limits
from gems_control.safety.separation import Separation
from gems_description.model import Vector

_KEEP_OUT = (0.9, 0.15, 0.15, 0.25)
_STAY_IN = (0.2, 0.75, 0.3, 0.1)
_SURFACE = (0.25, 0.55, 1.0, 0.25)
_PLANE = (2.0, 2.0, 0.002)  # m of it that are drawn


def capsules(
    limits: Limits, group: str, links: Collection[str] | None = None, colour: Vector = GHOST
) -> list[Figure]:
    """Those of some `links`, or of all, each in its link's frame."""
    figures = []
    for solid in limits.geometry.solids:
        if links is None or solid.link in links:
            start, end, radius = solid.capsule
            figures += capsule(group, [start.tolist(), end.tolist()], radius, colour, solid.link)
    return figures


def zones(limits: Limits, frame: str) -> list[Figure]:
    """Every zone and surface, in the `frame` that they are given in."""
    figures = [_zone(zone) for zone in limits.zones]
    figures += [_zone(s.zone)._replace(group="surfaces", colour=_SURFACE) for s in limits.surfaces]
    return [figure._replace(frame=frame) for figure in figures]


def _zone(zone: Zone) -> Figure:
    colour = _STAY_IN if zone.name == "stay_in" else _KEEP_OUT
    if shape := zone.shape:
        rpy = shape.origin.rpy
        figure = Figure("zones", shape.kind, [shape.origin.xyz], shape.extents, colour)
    else:
        plane = zone.obstacles[0]
        assert isinstance(plane, HalfSpace)
        x, y, z = plane.normal
        rpy = (0.0, math.atan2(math.hypot(x, y), z), math.atan2(y, x))
        figure = Figure("zones", "box", [plane.position], _PLANE, colour)
    turn = quaternion_of(pin.rpy.rpyToMatrix(*rpy))
    return figure._replace(orientation=tuple(turn.tolist()))


def people(
    places: Sequence[complex], here: complex, separation: Separation, frame: str
) -> list[Figure]:
    """Each person, and around the robot the circles in which it is slowed and may not walk."""
    figures = [
        Figure("people", "cylinder", [(p.real, p.imag, 0.85)], (0.4, 0.4, 1.7), BLUE, frame=frame)
        for p in places
    ]
    circles = {separation.to_start: RED, separation.to_walk(separation.fastest): AMBER}
    for layer, (radius, colour) in enumerate(circles.items() if places else ()):
        centre = (here.real, here.imag, 0.004 - 0.002 * layer)
        size = (2 * radius, 2 * radius, 0.001)
        figures.append(
            Figure("separation", "cylinder", [centre], size, (*colour[:3], 0.15), frame=frame)
        )
    return figures
