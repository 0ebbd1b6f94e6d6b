"""Whether a pose keeps a robot clear of itself and of the floor, on Pinocchio's collision library."""

import itertools
from collections.abc import Iterator
from typing import Any

import coal
import numpy as np
import pinocchio as pin

from gems_control.dynamics.robot import Robot
from gems_description.model import Array, Link

MARGIN = 0.04  # m between links
_FLOOR_MARGIN = 0.1  # m
_ASSUMED_RADIUS = 0.06  # m, of a link that has no simple shape


def _solids(robot: Robot, link: Link) -> Iterator[tuple[Any, Any]]:
    """A link's shapes and their placements. Without any, capsules that reach to its children."""
    for shape in link.shapes:
        kind = {"box": coal.Box, "cylinder": coal.Cylinder, "sphere": coal.Sphere}[shape.kind]
        yield kind(*shape.size), pin.SE3(shape.origin.matrix())
    if not link.shapes and link.mass > 1e-3 * robot.mass:
        ends = [j.origin.xyz for j in robot.model.joints.values() if j.parent == link.name]
        for end in np.array([*ends, np.multiply(link.centre.xyz, 1 if ends else 2)]):
            length = float(np.linalg.norm(end))
            turn = (
                pin.Quaternion.FromTwoVectors(np.eye(3)[2], end).matrix() if length else np.eye(3)
            )
            yield coal.Capsule(_ASSUMED_RADIUS, length), pin.SE3(turn, end / 2)


class Clearance:
    """Links that are nearer than the margin at `start` may come a little nearer, but never touch.

    Neighbours, and links that already touch at `start`, are left to the joint limits.
    """

    def __init__(self, robot: Robot, start: Array) -> None:
        self._robot, self._data, self._geometry = (
            robot,
            robot.tree.createData(),
            pin.GeometryModel(),
        )
        tree, geometry = robot.tree, self._geometry
        for link in robot.model.links.values():
            frame = tree.frames[robot.frame_id(link.name)]
            for solid, placement in _solids(robot, link):
                name = f"{geometry.ngeoms}"
                geometry.addGeometryObject(
                    pin.GeometryObject(name, frame.parentJoint, frame.placement * placement, solid)
                )
        carriers = [shape.parentJoint for shape in geometry.geometryObjects]
        floor = coal.Halfspace(np.eye(3)[2], -robot.model.gantry_height)
        geometry.addGeometryObject(pin.GeometryObject("floor", 0, pin.SE3.Identity(), floor))
        # Per solid, which actuated joints move it.
        moved_by = [
            abs(robot.coupling_matrix[[j - 1 for j in tree.supports[c] if j]]).any(axis=0)
            for c in [*carriers, 0]
        ]
        shaped = {0, *carriers}
        parents = [
            max((j for j in tree.supports[c] if j in shaped and j != c), default=0)
            for c in carriers
        ]
        pairs = [
            (a, b)
            for a, b in itertools.combinations(range(len(carriers)), 2)
            if carriers[a] not in (carriers[b], parents[b])
            and carriers[b] != parents[a]
            and (moved_by[a] != moved_by[b]).any()
        ] + [(a, len(carriers)) for a, carrier in enumerate(carriers) if carrier]
        for pair in pairs:
            geometry.addCollisionPair(pin.CollisionPair(*pair))
        self._state = geometry.createData()
        at_start, at_zero = self._distances(start), self._distances(np.zeros(robot.nq))
        margins = [_FLOOR_MARGIN if b == len(carriers) else MARGIN for _, b in pairs]
        near = [int((moved_by[a] != moved_by[b]).sum()) <= 3 for a, b in pairs]
        for index, request in enumerate(self._state.collisionRequests):
            request.security_margin = min(margins[index], 0.7 * at_start[index])
            if at_start[index] <= 0 or (near[index] and at_zero[index] <= 0):
                self._state.deactivateCollisionPair(index)
        self._between = np.array([moved_by[a] != moved_by[b] for a, b in pairs]).reshape(
            -1, robot.nv
        )

    def _distances(self, q: Array) -> list[float]:
        robot = self._robot
        pin.computeDistances(
            robot.tree, self._data, self._geometry, self._state, robot.full_positions(q)
        )
        return [result.min_distance for result in self._state.distanceResults]

    def offenders(self, q: Array) -> Array:
        """Which joints lie between two links that are too near at `q`. None, if it is clear."""
        robot, state = self._robot, self._state
        if not pin.computeCollisions(
            robot.tree, self._data, self._geometry, state, robot.full_positions(q), False
        ):
            return np.zeros(robot.nv, dtype=bool)
        hits = [result.isCollision() for result in state.collisionResults]
        return np.asarray(self._between[hits].any(axis=0))
