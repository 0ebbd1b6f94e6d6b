"""What the gate guards, as figures: the links' capsules, and the zones."""

import math
from collections.abc import Collection

import pinocchio as pin

from gems_control.dynamics.rotations import quaternion_of
from gems_control.geometry.distances import HalfSpace
from gems_control.reporting.figures import GHOST, Figure, capsule
from gems_control.safety.declarations import Zone
from gems_control.safety.limits import Limits
from gems_description.model import Vector

_KEEP_OUT = (0.9, 0.15, 0.15, 0.25)
_STAY_IN = (0.2, 0.75, 0.3, 0.1)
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
    """Every zone, in the `frame` that they are given in."""
    return [_zone(zone)._replace(frame=frame) for zone in limits.zones]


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
