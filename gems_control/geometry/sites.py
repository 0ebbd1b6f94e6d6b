"""A few points in each link, near which every line of contact force passes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.geometry.pairs import moved_by
from gems_control.geometry.solids import Solid
from gems_description.model import Array

_SPACING = 0.1  # m along a link's axis
_REACH = 0.06  # m, within which each of its corners has a site


class Sites(NamedTuple):
    """Those of one link, in the frame of its `body`, which is one of Pinocchio's joints.

    The first point is the link's far end, as seen from that joint.
    """

    link: str
    body: int
    points: Array


def in_body(robot: Robot, link: str, points: Array) -> Sites:
    """Points that are given in a link's frame."""
    frame = robot.tree.frames[robot.frame_id(link)]
    placement = frame.placement
    return Sites(link, frame.parentJoint, points @ placement.rotation.T + placement.translation)


def sites_of(robot: Robot, solids: Sequence[Solid]) -> list[Sites]:
    """For each link that has solids and can move."""
    moving = (moved_by(robot, solids) @ (robot.coupling_matrix != 0)).any(axis=1)
    by_link: dict[str, list[Array]] = {}
    for solid in (solid for solid, moves in zip(solids, moving, strict=True) if moves):
        outward = solid.radius * np.vstack([np.eye(3), -np.eye(3)])
        surface = (solid.vertices[:, None] + outward).reshape(-1, 3)
        by_link.setdefault(solid.link, []).append(surface if solid.radius else solid.vertices)
    whole = (in_body(robot, link, np.vstack(parts)) for link, parts in by_link.items())
    return [link._replace(points=_spread(link.points)) for link in whole]


def _spread(vertices: Array) -> Array:
    centre = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
    outward = centre / np.linalg.norm(centre) if math.hypot(*centre) > 1e-3 else np.eye(3)[2]
    far_end = centre + outward * ((vertices - centre) @ outward).max()
    axis = np.linalg.eigh(np.cov(vertices.T, bias=True))[1][:, -1]
    along = (vertices - centre) @ axis
    steps = np.linspace(along.min(), along.max(), 1 + max(math.ceil(np.ptp(along) / _SPACING), 2))
    points = [far_end]
    points += [p for p in centre + np.outer(steps, axis) if math.dist(p, far_end) > 0.01]
    while True:
        distances = np.linalg.norm(vertices[:, None] - points, axis=2).min(axis=1)
        if distances.max() <= _REACH * max(1.0, 2 * np.ptp(along)):
            return np.array(points)
        points.append(vertices[distances.argmax()])
