"""Each link as convex solids, and the capsule that covers each."""

import itertools
import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gems_control.geometry.hulls import hull_of
from gems_description.errors import InputError
from gems_description.meshes import MeshReader
from gems_description.model import Array, Link, MeshShape, Model, Shape

STAND_IN_RADIUS = 0.06
"""The largest radius [m] of the capsules that stand in for a link whose shape is unknown."""

_SIDES = 16  # of the prism around a cylinder, which is then 2 % wider at its edges
_LEAST_MASS = 1e-3  # share of the robot's, under which a link without shapes is only a frame


class Capsule(NamedTuple):
    """All points within `radius` [m] of the segment from `start` to `end`."""

    start: Array
    end: Array
    radius: float


@dataclass(frozen=True, eq=False)
class Solid:
    """All points within `radius` [m] of the convex hull of `vertices`, which are in `link`'s frame."""

    link: str
    vertices: Array
    radius: float = 0.0

    @cached_property
    def capsule(self) -> Capsule:
        """The smallest that covers it, of those along its principal axes and its link's."""
        principal = np.linalg.eigh(np.cov(self.vertices.T, bias=True))[1].T
        start, end, radius = min(
            (_capsule_along(axis, self.vertices) for axis in (*np.eye(3), *principal)),
            key=lambda c: c.radius**2 * (math.dist(c.start, c.end) + 4 / 3 * c.radius),
        )
        return Capsule(start, end, radius + self.radius)


def _capsule_along(axis: Array, points: Array) -> Capsule:
    along = points @ axis
    across = points - np.outer(along, axis)
    centre = (across.min(axis=0) + across.max(axis=0)) / 2
    centre -= axis * (centre @ axis)
    squared = ((across - centre) ** 2).sum(axis=1)
    caps = np.sqrt(squared.max() - squared)
    low, high = sorted(((along + caps).min(), (along - caps).max()))
    return Capsule(centre + low * axis, centre + high * axis, math.sqrt(squared.max()))


def primitive(link: str, shape: Shape) -> Solid:
    """A box, cylinder or sphere as a solid."""
    radius = 0.0
    if shape.kind == "box":
        vertices = np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * shape.size
    elif shape.kind == "cylinder":
        reach = shape.size[0] / math.cos(math.pi / _SIDES)
        angles = (np.arange(_SIDES) + 0.5) * 2 * math.pi / _SIDES
        ends = (-shape.size[1] / 2, shape.size[1] / 2)
        vertices = np.array(
            [(reach * math.cos(a), reach * math.sin(a), z) for z in ends for a in angles]
        )
    else:
        vertices = np.zeros((1, 3))
        radius = shape.size[0]
    return Solid(link, _placed(shape, vertices), radius)


def _placed(shape: Shape | MeshShape, vertices: Array) -> Array:
    shape_to_link = shape.origin.matrix()
    return vertices @ shape_to_link[:3, :3].T + shape_to_link[:3, 3]


def _stand_ins(model: Model, link: Link) -> list[Solid]:
    """Capsules from a link's origin to its children's, or through its centre of mass."""
    ends = [joint.origin.xyz for joint in model.joints.values() if joint.parent == link.name]
    bones = np.array([*ends, np.multiply(link.centre.xyz, 1 if ends else 2)])
    longest = np.linalg.norm(bones, axis=1).max()
    radius = float(np.clip(longest / 3, STAND_IN_RADIUS / 4, STAND_IN_RADIUS))
    return [Solid(link.name, np.array([np.zeros(3), end]), radius) for end in bones]


@dataclass
class Geometry:
    """A robot's solids.

    Attributes:
        solids: Of all links, in the description's order.
        meshes: Those of them that are the hull of a mesh, or stand in for one.
        warnings: One sentence for each link whose mesh could not be used.
    """

    solids: list[Solid] = field(default_factory=list)
    meshes: list[Solid] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def geometry_of(model: Model) -> Geometry:
    """Read every link's collision shapes, or else its visuals.

    A link gets stand-ins if its mesh cannot be read, or if it has mass, and neither it nor a link
    that is fixed to it has any shape.
    """
    geometry = Geometry()
    reader = MeshReader()
    bodies = rigid_bodies(model)
    shaped = {bodies[link.name] for link in model.links.values() if link.solids}
    least_mass = _LEAST_MASS * sum(link.mass for link in model.links.values())
    for link in model.links.values():
        faults = []
        hulls = []
        for shape in link.solids:
            if isinstance(shape, MeshShape):
                try:
                    hulls.append(Solid(link.name, _placed(shape, hull_of(shape, reader))))
                except InputError as error:
                    faults.append(str(error))
            elif min(shape.size) > 0:
                geometry.solids.append(primitive(link.name, shape))
        if faults:
            hulls += _stand_ins(model, link)
            geometry.warnings.append(
                f"link '{link.name}': {faults[0]}. Capsules of {100 * hulls[-1].radius:.1f} cm "
                "radius, from its origin to its joints and its centre of mass, stand in for it"
            )
        geometry.solids += hulls
        geometry.meshes += hulls
        if bodies[link.name] not in shaped and link.mass > least_mass:
            geometry.solids += _stand_ins(model, link)
    return geometry


def rigid_bodies(model: Model) -> dict[str, str]:
    """For each link, the one nearest the root of those that it is fixed to."""
    bodies = {model.root: model.root}
    below = model.joints_by_parent()
    pending = [model.root]
    for parent in pending:
        for joint in below[parent]:
            bodies[joint.child] = bodies[parent] if joint.kind == "fixed" else joint.child
            pending.append(joint.child)
    return bodies
