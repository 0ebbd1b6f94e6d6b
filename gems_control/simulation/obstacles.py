"""The things in a scene, as its file gives them."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gems_control.geometry.hulls import hull_of
from gems_control.safety.regions import REGIONS
from gems_description.files.document import Section
from gems_description.meshes import MeshReader
from gems_description.model import MeshShape, Vector

KINDS = {1: "sphere", 2: "cylinder", 3: "box"}
"""By the length of a size."""


@dataclass(frozen=True)
class ObstacleJoint:
    """A ``hinge`` or ``slide``, in the same frame as its obstacle, which starts at its zero."""

    kind: str
    axis: Vector
    position: Vector = (0.0, 0.0, 0.0)  # any point of a hinge's axis
    range: Vector = ()
    friction: float = 0.0
    damping: float = 0.0
    stiffness: float = 0.0  # of a spring that closes it


@dataclass(frozen=True)
class Obstacle:
    """A sphere, cylinder, box or convex mesh, placed in the frame in which the robot's root starts.

    With a finite stiffness it is an elastic body without friction, and with a finite mass as well
    it recoils, weightless. Otherwise it is solid: fixed, or with a mass either loose or on a joint.
    """

    name: str
    position: Vector
    size: Vector  # a radius, a radius and a length along z, or three sides
    stiffness: float = math.inf
    mass: float = math.inf
    orientation: Vector = (0.0, 0.0, 0.0)  # roll, pitch and yaw, as in a URDF
    friction: float = 0.5
    joint: ObstacleJoint | None = None
    hole: Vector = ()  # the radius and depth of one in a cylinder's top
    hull: tuple[Vector, ...] = ()  # a mesh's; `size` is then that of the box around it
    varies: Vector = (0.0, 0.0, 0.0)  # by how much an episode may move a loose one, either way

    @property
    def solid(self) -> bool:
        return self.stiffness == math.inf

    @property
    def loose(self) -> bool:
        """Whether it falls, and can be picked up."""
        return self.solid and self.mass < math.inf and not self.joint


def read_size(entry: Section) -> Vector:
    """From a ``box``, a ``radius``, or a ``radius`` and a ``length``."""
    if ("radius" in entry) == ("box" in entry) or ("box" in entry and "length" in entry):
        raise entry.error("", "give either 'radius' or 'box', or 'radius' and 'length'")
    if "radius" in entry:
        return tuple(entry.positive(key, "m") for key in ("radius", "length") if key in entry)
    if min(size := entry.vector("box", "m", 3)) <= 0:
        raise entry.error("box", "every side must be above 0 m")
    return size


def _form(entry: Section) -> dict[str, Any]:
    if "mesh" in entry:
        for key in entry.data.keys() & {"radius", "length", "box", "hole"}:
            raise entry.error(key, "a mesh has its own shape")
        path = Path(entry.source_of("mesh")).parent / Path(entry.text("mesh")).expanduser()
        scale = entry.positive("scale", "") if "scale" in entry else 1.0
        with entry.at("mesh"):
            hull = hull_of(MeshShape(str(path.resolve()), repr(scale)), MeshReader())
        return {"size": tuple(np.ptp(hull, axis=0).tolist()), "hull": tuple(map(tuple, hull))}
    if "scale" in entry:
        raise entry.error("scale", "only a mesh has this")
    size = read_size(entry)
    if "hole" not in entry:
        return {"size": size}
    section = entry.section("hole").allow("radius", "depth")
    hole = section.positive("radius", "m"), section.positive("depth", "m")
    if len(size) != 2 or hole[0] >= size[0] or hole[1] >= size[1]:
        raise entry.error("hole", "it needs a cylinder that is wider and longer than the hole")
    return {"size": size, "hole": hole}


def read_obstacle(name: str, entry: Section) -> Obstacle:
    solid_keys = ("friction", "hinge", "slide", "mesh", "hole")
    shape_keys = ("radius", "length", "box", "scale")
    entry.allow(
        "position", "orientation", "region", "stiffness", "mass", "varies", *shape_keys, *solid_keys
    )
    for one, other in (("region", "stiffness"), ("hinge", "slide")):
        if one in entry and other in entry:
            raise entry.error("", f"give '{one}' or '{other}', not both")
    given = _form(entry)
    if "region" in entry:
        given["stiffness"] = REGIONS[entry.choice("region", "region", REGIONS)].stiffness
    elif "stiffness" in entry:
        given["stiffness"] = entry.positive("stiffness", "N/m")
    for key in solid_keys:
        if key in entry and "stiffness" in given:
            raise entry.error(key, "only a solid has this; leave out 'region' and 'stiffness'")
    if "mass" in entry:
        given["mass"] = entry.positive("mass", "kg")
    if "orientation" in entry:
        given["orientation"] = entry.vector("orientation", "rad", 3)
    if "friction" in entry:
        given["friction"] = entry.positive("friction", "", or_zero=True)
    for kind in ("hinge", "slide"):
        if kind in entry:
            if "mass" not in entry:
                raise entry.error(kind, "what moves needs a 'mass'")
            given["joint"] = _joint(kind, entry.section(kind))
    if "varies" in entry:
        given["varies"] = entry.vector("varies", "m", 3)
    obstacle = Obstacle(name, entry.vector("position", "m", 3), **given)
    if "varies" in entry and not obstacle.loose:
        raise entry.error("varies", "only a solid with a mass, and no hinge or slide, is put back")
    return obstacle


def _joint(kind: str, entry: Section) -> ObstacleJoint:
    unit, effort = ("rad", "N*m") if kind == "hinge" else ("m", "N")
    units = {"friction": effort, "damping": f"{effort}*s/{unit}", "stiffness": f"{effort}/{unit}"}
    entry.allow("axis", "range", *units, *(["position"] if kind == "hinge" else []))
    given: dict[str, Any] = {
        key: entry.positive(key, units[key], or_zero=True) for key in units if key in entry
    }
    axis = entry.vector("axis", "", 3)
    if not any(axis):
        raise entry.error("axis", "must not be zero")
    if kind == "hinge":
        given["position"] = entry.vector("position", "m", 3)
    if "range" in entry:
        lower, upper = given["range"] = entry.vector("range", unit, 2)
        if not lower <= 0 <= upper or lower == upper:
            raise entry.error("range", "must rise, and include 0, where the obstacle starts")
    return ObstacleJoint(kind, axis, **given)
