"""Where the robot may be touching a declared surface: one patch for each driven body and surface."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gems_control.dynamics.bodies import Bodies, add_row
from gems_control.dynamics.robot import Robot
from gems_control.geometry.distances import Obstacle, Shapes, capsule_gap, pack, placed, separation
from gems_control.geometry.solids import Solid
from gems_control.kernels.compiled import Record, Records, bind, helper, kernel, records
from gems_control.kernels.small_matrices import (
    Triple,
    combine,
    dot,
    norm,
    store,
    subtract,
    triple,
    unit,
    unrotate,
)
from gems_description.model import Array

_UP = (0.0, 0.0, 1.0)


class Touchable(NamedTuple):
    """A surface, as the estimator knows it.

    Attributes:
        name: For messages.
        obstacle: Its shape, in the world.
        solids: Those of the robot that may touch it.
        tolerance: Within which they may be doing so [m].
        most: The largest force against it that it explains [N].
        friction: Likewise along it, as a share of the force against it.
    """

    name: str
    obstacle: Obstacle
    solids: Sequence[Solid]
    tolerance: float
    most: float
    friction: float


@helper
def _cover(patch: Record, point: Triple) -> None:
    for axis in range(3):
        patch.low[axis] = min(patch.low[axis], point[axis])
        patch.high[axis] = max(patch.high[axis], point[axis])


@kernel
def _find_patches(
    patches: Records, pairs: Records, shapes: Shapes, bodies: Bodies, jacobians: Array
) -> None:
    for patch in patches:
        patch.gap = math.inf
        store(patch.low, 0, (math.inf, math.inf, math.inf))
        store(patch.high, 0, (-math.inf, -math.inf, -math.inf))
    world = bodies.poses[0]
    for pair in pairs:
        patch = patches[pair.patch]
        solid = shapes.solids[pair.solid]
        pose = bodies.poses[solid.carrier]
        if capsule_gap(shapes, pair.solid, pose, pair.obstacle, world) > patch.tolerance:
            continue
        gap, normal, nearest = separation(
            shapes, pair.solid, pose, pair.obstacle, world, triple(pair.normal, 0), patch.tolerance
        )
        store(pair.normal, 0, normal)
        if gap > patch.tolerance:
            continue
        if gap < patch.gap:
            patch.gap = gap
            store(patch.normal, 0, normal)
        _cover(patch, combine(1.0, nearest, -solid.radius, normal))
        for vertex in range(solid.first, solid.last):
            point = placed(pose, triple(shapes.vertices[vertex], 0))
            if gap + dot(normal, subtract(point, nearest)) <= patch.tolerance:
                _cover(patch, combine(1.0, point, -solid.radius, normal))
    for index in range(patches.size):
        patch = patches[index]
        patch.near = patch.gap < math.inf
        if patch.near:
            centre = combine(0.5, triple(patch.low, 0), 0.5, triple(patch.high, 0))
            patch.spread = norm(subtract(triple(patch.high, 0), centre)) + patch.tolerance
            pose = bodies.poses[patch.body]
            store(patch.offset, 0, unrotate(pose, subtract(centre, triple(pose, 9))))
            for axis in range(3):
                for j in range(jacobians.shape[2]):
                    jacobians[index, axis, j] = 0.0
                add_row(jacobians[index, axis], bodies.jacobians[patch.body], centre, unit(axis))


class Touches:
    """Call `update` when the `bodies` have moved.

    Attributes:
        patches: Each says whether it is `near` its surface and, if so, where. `Forces` gives it
            the `force` that it bears.
        jacobians: Of each patch's centre, in the world's axes.
        surfaces: Those that a patch's `surface` counts in.
    """

    def __init__(self, robot: Robot, bodies: Bodies, surfaces: Sequence[Touchable]) -> None:
        self.surfaces = surfaces
        solids = [solid for surface in surfaces for solid in surface.solids]
        shapes = pack(robot, solids, [surface.obstacle for surface in surfaces])
        owners = [number for number, surface in enumerate(surfaces) for _ in surface.solids]
        carriers = shapes.solids["carrier"][: len(solids)]
        keys = [(_driven(bodies, body), own) for body, own in zip(carriers, owners, strict=True)]
        distinct = list(dict.fromkeys(keys))
        pairs = records(len(solids), solid=int, obstacle=int, patch=int, normal=(float, 3))
        pairs["solid"] = range(len(solids))
        pairs["obstacle"] = [len(solids) + owner for owner in owners]
        pairs["patch"] = [distinct.index(key) for key in keys]
        pairs["normal"] = _UP
        self.patches = patches = records(
            len(distinct),
            body=int,
            surface=int,
            tolerance=float,
            most=float,
            friction=float,
            near=bool,
            gap=float,
            normal=(float, 3),
            low=(float, 3),  # corners of the box around all that is within the tolerance
            high=(float, 3),
            offset=(float, 3),  # of that box's centre, in the body
            spread=float,  # how far from there the force may act
            force=float,  # its size
            pressing=float,  # its part along the normal
            lasting=float,  # the same in the slow residual
        )
        for patch, (body, number) in zip(patches, distinct, strict=True):
            patch["body"], patch["surface"] = body, number
            for key in ("tolerance", "most", "friction"):
                patch[key] = getattr(surfaces[number], key)
        self.jacobians = np.zeros((len(patches), 3, bodies.jacobians.shape[2]))
        self.update = bind(_find_patches, patches, pairs, shapes, bodies, self.jacobians)


def _driven(bodies: Bodies, body: int) -> int:
    """A finger's force reaches the joints as one on the hand does."""
    while bodies.gains[body] == 0 and bodies.parents[body] > 0:
        body = bodies.parents[body]
    return int(body)
