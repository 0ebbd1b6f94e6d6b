"""Compiled distances between solids: by their capsules first, and exactly once those are near.

The exact distance is Gilbert, Johnson and Keerthi's: the point nearest the origin in the set of all
differences a - b, found by a simplex of that set's extreme points.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.geometry.solids import Solid
from gems_control.kernels.compiled import Records, helper, records
from gems_control.kernels.small_matrices import (
    ZERO,
    Triple,
    add,
    combine,
    cross,
    dot,
    norm,
    rotate,
    scale,
    store,
    subtract,
    triple,
    unrotate,
)
from gems_description.model import Array, Vector

CONVEX, HALF_SPACE, OUTSIDE_SPHERE = range(3)

_ITERATIONS = 32
_ACCURACY = 1e-5  # m


class HalfSpace(NamedTuple):
    """All that lies behind the plane through `position`, whose unit `normal` points to free space."""

    position: Vector
    normal: Vector


class OutsideSphere(NamedTuple):
    """All that lies farther than `radius` from `position`."""

    position: Vector
    radius: float


Obstacle = Solid | HalfSpace | OutsideSphere
"""Something fixed in the world. A solid's link means nothing here."""


class Shapes(NamedTuple):
    """Solids for kernels, each in the frame of the Pinocchio joint that carries it."""

    solids: Records
    vertices: Array
    simplex: Array  # rows of a - b, a, and the weight of that corner


def pack(robot: Robot, solids: Sequence[Solid], obstacles: Sequence[Obstacle] = ()) -> Shapes:
    """The robot's `solids`, and after them the `obstacles`."""
    packed = records(
        len(solids) + len(obstacles),
        kind=int,
        carrier=int,
        first=int,  # its vertices are first:last
        last=int,
        radius=float,
        start=(float, 3),  # of its capsule; a point of a half space; a sphere's centre
        end=(float, 3),  # or a half space's normal
        capsule_radius=float,
    )
    vertices = [np.zeros((0, 3))]
    count = 0
    for index, (row, thing) in enumerate(zip(packed, [*solids, *obstacles], strict=True)):
        if isinstance(thing, HalfSpace):
            row["kind"] = HALF_SPACE
            row["start"], row["end"] = thing
        elif isinstance(thing, OutsideSphere):
            row["kind"] = OUTSIDE_SPHERE
            row["start"], row["radius"] = thing
        else:
            to_carrier = np.eye(4)
            if index < len(solids):
                frame = robot.tree.frames[robot.frame_id(thing.link)]
                row["carrier"] = frame.parentJoint
                to_carrier = frame.placement.homogeneous
            points = np.vstack([*thing.capsule[:2], thing.vertices])
            points = points @ to_carrier[:3, :3].T + to_carrier[:3, 3]
            row["start"], row["end"] = points[:2]
            row["radius"] = thing.radius
            row["capsule_radius"] = thing.capsule.radius
            row["first"] = count
            count += len(thing.vertices)
            row["last"] = count
            vertices.append(points[2:])
    return Shapes(packed, np.vstack(vertices), np.zeros((4, 7)))


@helper
def placed(pose: Array, point: Triple) -> Triple:
    """A point of a frame, in the world. A pose is the frame's three axes, then its origin."""
    return add(rotate(pose, point), triple(pose, 9))


@helper
def _clamp(share: float) -> float:
    return min(max(share, 0.0), 1.0)


@helper
def segment_distance(start_a: Triple, end_a: Triple, start_b: Triple, end_b: Triple) -> float:
    """The least distance between two segments, which may be points."""
    a = subtract(end_a, start_a)
    b = subtract(end_b, start_b)
    apart = subtract(start_a, start_b)
    aa = dot(a, a) + 1e-18
    bb = dot(b, b) + 1e-18
    ab = dot(a, b)
    s = _clamp((ab * dot(b, apart) - bb * dot(a, apart)) / max(aa * bb - ab * ab, 1e-36))
    t = _clamp((ab * s + dot(b, apart)) / bb)
    s = _clamp((ab * t - dot(a, apart)) / aa)
    return norm(add(apart, combine(s, a, -t, b)))


@helper
def capsule_gap(shapes: Shapes, a: int, pose_a: Array, b: int, pose_b: Array) -> float:
    """A lower bound on the gap between solid `a` and the solid or obstacle `b`."""
    first = shapes.solids[a]
    second = shapes.solids[b]
    start = placed(pose_a, triple(first.start, 0))
    end = placed(pose_a, triple(first.end, 0))
    origin = placed(pose_b, triple(second.start, 0))
    if second.kind == HALF_SPACE:
        normal = triple(second.end, 0)
        gap = min(dot(normal, start), dot(normal, end)) - dot(normal, origin)
    elif second.kind == OUTSIDE_SPHERE:
        gap = second.radius - max(norm(subtract(start, origin)), norm(subtract(end, origin)))
    else:
        gap = segment_distance(start, end, origin, placed(pose_b, triple(second.end, 0)))
    return float(gap - first.capsule_radius - second.capsule_radius)


@helper
def _extreme(shapes: Shapes, index: int, pose: Array, direction: Triple) -> Triple:
    """The vertex of a solid that lies farthest along a direction."""
    x, y, z = unrotate(pose, direction)
    vertices = shapes.vertices
    best = shapes.solids[index].first
    highest = -math.inf
    for vertex in range(shapes.solids[index].first, shapes.solids[index].last):
        height = x * vertices[vertex, 0] + y * vertices[vertex, 1] + z * vertices[vertex, 2]
        if height > highest:
            best = vertex
            highest = height
    return placed(pose, triple(vertices[best], 0))


@helper
def _farthest(shapes: Shapes, index: int, pose: Array, centre: Triple) -> Triple:
    local = unrotate(pose, subtract(centre, triple(pose, 9)))
    best = shapes.solids[index].first
    largest = -1.0
    for vertex in range(shapes.solids[index].first, shapes.solids[index].last):
        apart = subtract(triple(shapes.vertices[vertex], 0), local)
        if dot(apart, apart) > largest:
            best = vertex
            largest = dot(apart, apart)
    return placed(pose, triple(shapes.vertices[best], 0))


@helper
def _reduce(simplex: Array, count: int) -> int:
    """Keep the face nearest the origin of those with the last corner, and weigh its corners.

    Returns:
        How many corners are left. Four hold the origin.
    """
    last = count - 1
    newest = triple(simplex[last], 0)
    if count == 4:
        x = subtract(triple(simplex[0], 0), newest)
        y = subtract(triple(simplex[1], 0), newest)
        z = subtract(triple(simplex[2], 0), newest)
        volume = dot(x, cross(y, z))
        s = -dot(newest, cross(y, z)) / volume
        t = -dot(newest, cross(z, x)) / volume
        u = -dot(newest, cross(x, y)) / volume
        if abs(volume) > 1e-15 and min(s, t, u) >= 0.0 and s + t + u <= 1.0:
            return 4
    least = dot(newest, newest)
    first = second = last
    first_weight = second_weight = 0.0
    for i in range(last):
        x = subtract(triple(simplex[i], 0), newest)
        for j in range(i, last):
            y = subtract(triple(simplex[j], 0), newest)
            area = dot(x, x) * dot(y, y) - dot(x, y) ** 2
            if i == j:
                s = min(-dot(newest, x) / dot(x, x), 1.0)
                t = 0.0
            elif area > 1e-12 * dot(x, x) * dot(y, y):
                s = (dot(x, y) * dot(newest, y) - dot(y, y) * dot(newest, x)) / area
                t = (dot(x, y) * dot(newest, x) - dot(x, x) * dot(newest, y)) / area
            else:
                continue
            point = add(newest, combine(s, x, t, y))
            if s > 0.0 and t >= 0.0 and s + t <= 1.0 and dot(point, point) < least:
                least = dot(point, point)
                first = i
                second = j
                first_weight = s
                second_weight = t
    kept = 0
    for i in range(count):
        weight = first_weight * (i == first) + second_weight * (i == second)
        weight = 1.0 - first_weight - second_weight if i == last else weight
        if weight > 0.0:
            for column in range(6):
                simplex[kept, column] = simplex[i, column]
            simplex[kept, 6] = weight
            kept += 1
    return kept


@helper
def _between_hulls(
    shapes: Shapes, a: int, pose_a: Array, b: int, pose_b: Array, guess: Triple, reach: float
) -> tuple[float, Triple, Triple]:
    simplex = shapes.simplex
    normal = guess
    point = ZERO
    distance = math.inf
    guessed = (0.0, guess, ZERO)
    count = 0
    for iteration in range(_ITERATIONS):
        on_a = _extreme(shapes, a, pose_a, scale(-1.0, normal))
        corner = subtract(on_a, _extreme(shapes, b, pose_b, normal))
        at_least = dot(normal, corner)
        if iteration == 0:
            guessed = (at_least, guess, on_a)
        if at_least > reach:
            return at_least, normal, on_a
        if distance - at_least < _ACCURACY:
            break
        store(simplex[count], 0, corner)
        store(simplex[count], 3, on_a)
        count = _reduce(simplex, count + 1)
        nearest = ZERO
        point = ZERO
        for i in range(count):
            nearest = add(nearest, scale(simplex[i, 6], triple(simplex[i], 0)))
            point = add(point, scale(simplex[i, 6], triple(simplex[i], 3)))
        distance = norm(nearest)
        if count == 4 or distance < _ACCURACY:
            return min(guessed[0], 0.0), guess, guessed[2]
        normal = scale(1.0 / distance, nearest)
    return distance, normal, point


@helper
def separation(
    shapes: Shapes, a: int, pose_a: Array, b: int, pose_b: Array, guess: Triple, reach: float
) -> tuple[float, Triple, Triple]:
    """How far solid `a` is from the solid or obstacle `b`, all in the world.

    Args:
        shapes: Holds both.
        a: Index of a solid.
        pose_a: Of its carrier.
        b: Index of a solid or an obstacle.
        pose_b: Of its carrier.
        guess: A unit vector near the normal, such as the last one. Hulls that overlap keep it,
            and their gap is then the depth along it, below zero.
        reach: Past this gap [m], any lower bound that is past it too may be returned.

    Returns:
        The gap [m], the normal along which `a` moves away, and the nearest point of its hull.
    """
    radius = shapes.solids[a].radius
    other = shapes.solids[b]
    origin = triple(other.start, 0)
    if other.kind == HALF_SPACE:
        normal = triple(other.end, 0)
        point = _extreme(shapes, a, pose_a, scale(-1.0, normal))
        return dot(normal, subtract(point, origin)) - radius, normal, point
    if other.kind == OUTSIDE_SPHERE:
        point = _farthest(shapes, a, pose_a, origin)
        inward = subtract(origin, point)
        length = max(norm(inward), 1e-9)
        return other.radius - length - radius, scale(1.0 / length, inward), point
    radius += other.radius
    gap, normal, point = _between_hulls(shapes, a, pose_a, b, pose_b, guess, reach + radius)
    return gap - radius, normal, point
