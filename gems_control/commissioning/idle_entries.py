"""Entries of a safety file that can never act, so that they guard less than their author thinks."""

import math
from collections.abc import Iterator

import numpy as np

from gems_control.geometry.distances import HalfSpace, Obstacle, OutsideSphere
from gems_control.geometry.reach import Ball, is_driven, reach_of
from gems_control.geometry.solids import Solid, primitive
from gems_control.safety.declarations import Exposure, Zone
from gems_control.safety.limits import Limits
from gems_description.model import Shape

_BARE = "a bare number is in metres"


def idle_entries(limits: Limits, standing: bool) -> list[str]:
    """One line for each entry that can do nothing in any mode, on this mount."""
    model = limits.robot.model
    has_feet = any(sensor.kind == "force_torque" for sensor in model.sensors)
    problems = [
        f"points.{point.name}: no joint moves {point.frame}, so no force on it is ever felt"
        for point in limits.points
        if not (standing or has_feet or is_driven(model, point.frame))
    ]
    if limits["stepping.permitted"] and not has_feet:
        problems.append("stepping.permitted: the robot has no feet; name them in its robot file")
    if len(limits.exposures) > 1 or limits.zones or limits.surfaces:
        balls = reach_of(model, _solids(limits), standing)
        mount = " on a gantry" if has_feet and not standing else ""
        problems += _regions(limits.exposures[:-1], balls, mount)
        walks = standing and limits["stepping.permitted"]
        for zone in (*limits.zones, *(surface.zone for surface in limits.surfaces)):
            problems += _zone(zone, balls, limits["clearance.margin"], walks, mount)
    return problems


def _solids(limits: Limits) -> list[Solid]:
    """The links' solids, and the watched points with their shapes of every mode."""
    points = [p for mode in limits.modes for p in limits.in_mode(mode).points]
    return [
        *limits.geometry.solids,
        *(Solid(point.frame, np.array([point.offset])) for point in points),
        *(primitive(point.frame, point.shape) for point in points if point.shape),
    ]


def _heights(ball: Ball) -> tuple[float, float]:
    return ball.centre[2] - ball.radius, ball.centre[2] + ball.radius


def _regions(exposures: list[Exposure], balls: dict[str, Ball], mount: str) -> Iterator[str]:
    for index, exposure in enumerate(exposures):
        spans = {link: _heights(balls[link]) for link in exposure.links & balls.keys()}
        met = {
            link: (max(low, exposure.above), min(high, exposure.below))
            for link, (low, high) in spans.items()
            if exposure.above < high and low < exposure.below
        }
        earlier = exposures[:index]
        if not spans:
            yield f"{exposure.path}: none of its links has a shape and moves{mount}"
        elif not met:
            lows, highs = zip(*spans.values(), strict=True)
            yield (
                f"{exposure.path}: its links never get to those heights{mount}, as they stay "
                f"between {min(lows):.2f} and {max(highs):.2f} m; {_BARE}"
            )
        elif all(_is_covered(link, *span, earlier) for link, span in met.items()):
            before = [
                other.path
                for other in earlier
                if other.links & met.keys()
                and max(other.above, exposure.above) < min(other.below, exposure.below)
            ]
            yield (
                f"{exposure.path}: it never applies, because the first entry that matches counts; "
                f"put it before {', '.join(before)}"
            )


def _is_covered(link: str, low: float, high: float, exposures: list[Exposure]) -> bool:
    for above, below in sorted((e.above, e.below) for e in exposures if link in e.links):
        if above <= low:
            low = max(low, below)
    return low >= high


def _zone(
    zone: Zone, balls: dict[str, Ball], margin: float, walks: bool, mount: str
) -> Iterator[str]:
    path = zone.name if zone.name == "stay_in" else f"keep_out.{zone.name}"
    gaps = [
        _gap(balls[link], obstacle, zone.shape, walks)
        for link in zone.links & balls.keys()
        for obstacle in zone.obstacles
    ]
    if not gaps:
        yield f"{path}: none of its links has a shape and moves{mount}"
    elif min(gaps) > margin:
        yield f"{path}: it is at least {min(gaps):.3g} m beyond the robot's reach{mount}; {_BARE}"


def _gap(ball: Ball, obstacle: Obstacle, shape: Shape | None, walks: bool) -> float:
    """A lower bound on the distance [m]. A robot that `walks` takes the ball anywhere on the floor."""
    if isinstance(obstacle, HalfSpace):
        if walks and math.hypot(*obstacle.normal[:2]) > 1e-9:
            return 0.0
        return float((ball.centre - obstacle.position) @ obstacle.normal) - ball.radius
    if isinstance(obstacle, OutsideSphere):
        inside = obstacle.radius - math.dist(ball.centre, obstacle.position) - ball.radius
        return 0.0 if walks else inside
    assert shape
    to_world = shape.origin.matrix()
    rotation, apart = to_world[:3, :3], ball.centre - to_world[:3, 3]
    halves = np.divide(shape.extents, 2)
    if walks:
        return float(abs(apart[2]) - abs(rotation[2]) @ halves) - ball.radius
    return float(np.linalg.norm(np.maximum(abs(apart @ rotation) - halves, 0.0))) - ball.radius
