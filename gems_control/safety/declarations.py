"""The parts of a safety file that the user names: points, modes, regions, zones, surfaces and allowed pairs."""

import fnmatch
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.geometry.distances import HalfSpace, Obstacle, OutsideSphere
from gems_control.geometry.solids import primitive
from gems_control.safety.regions import REGIONS, Region
from gems_description.errors import InputError, unknown
from gems_description.files.document import Section
from gems_description.model import Model, Origin, Shape, Vector

KEYS = ("points", "regions", "keep_out", "stay_in", "surfaces", "allow", "modes", "mode")
DEFAULT_MODE = "default"

_NOBODY = "none"  # The region for links that can meet no person.
_ORIGIN = (0.0, 0.0, 0.0)
_THINNEST = 0.015  # m, of a hand


@dataclass(frozen=True)
class Point:
    """A watched point, and the mass [kg] and shape of a tool or payload that is held there.

    A mode may give it force levels [N] of its own.
    """

    name: str
    frame: str
    offset: Vector
    payload: float
    shape: Shape | None = None
    contact_force: float | None = None
    collision_force: float | None = None


@dataclass(frozen=True)
class Exposure:
    """What `links` may hit between two heights [m]. With no `region`, nobody."""

    name: str  # of the region
    region: Region | None
    clamped: bool
    links: frozenset[str]
    above: float = -math.inf
    below: float = math.inf
    path: str = "contact"  # of its entry


@dataclass(frozen=True)
class Zone:
    """The `obstacles` that `links` keep away from. For a volume to stay in, they are its outside."""

    name: str
    obstacles: tuple[Obstacle, ...]
    links: frozenset[str]
    shape: Shape | None  # None for a plane


@dataclass(frozen=True)
class Surface:
    """Something that links may touch.

    Attributes:
        zone: Its shape, and those links.
        max_force: With which they may land on it and press on it [N].
        stiffness: Of it and a link together [N/m].
        tolerance: By which its place, or a link's, may be off [m].
        friction: The largest force along it, over that against it.
    """

    zone: Zone
    max_force: float
    stiffness: float = 2e5
    tolerance: float = 0.005
    friction: float = 1.0


@dataclass(frozen=True)
class Mode:
    """All points as they are in a mode, and all pairs of links that may touch."""

    points: list[Point]
    allowed: frozenset[frozenset[str]]


class Declarations:
    """Reads and checks them, every mode included.

    Args:
        robot: Whose links they name.
        document: The safety file.
        region: The name of the region that is hit where no entry of ``regions`` applies.
        clamped: Whether that region is.

    Attributes:
        values: What was read, by path, in SI.
        exposures: In the order in which they are tried. The last holds everywhere.
    """

    def __init__(self, robot: Robot, document: Section, region: str, clamped: bool) -> None:
        self._robot = robot
        self._all_links = frozenset(robot.model.links)
        self.values: dict[str, Any] = {}
        points = [self._point(name, entry) for name, entry in document.named("points").items()]
        points = points or _tips(robot)
        for point in points:
            self.values[f"points.{point.name}.frame"] = point.frame
            self.values[f"points.{point.name}.offset"] = list(point.offset)
            self.values[f"points.{point.name}.payload"] = point.payload
        self.exposures = [self._exposure(e, clamped) for e in document.named("regions").values()]
        self.exposures.append(Exposure(region, REGIONS[region], clamped, self._all_links))
        self.zones = [self._zone(name, entry) for name, entry in document.named("keep_out").items()]
        if "stay_in" in document:
            self.zones.append(self._cell(document.section("stay_in")))
        self.surfaces = [self._surface(*item) for item in document.named("surfaces").items()]
        plain = Mode(points, self._pairs(document))
        self.modes = {DEFAULT_MODE: plain}
        for name, entry in document.named("modes").items():
            if name == DEFAULT_MODE or not entry.data:
                raise entry.error(
                    "", f"a mode needs contents, and another name than {DEFAULT_MODE}"
                )
            self.modes[name] = self._mode(entry, plain)
        given = "mode" in document
        self.mode = document.choice("mode", "mode", self.modes) if given else DEFAULT_MODE
        self.values["mode"] = self.mode

    def _keep(self, section: Section, key: str, value: Any) -> Any:
        path = f"{section.path}.{key}" if section.path else key
        self.values[path] = list(value) if isinstance(value, tuple) else value
        return value

    def _vector(self, entry: Section, key: str, unit: str) -> Vector:
        return self._keep(entry, key, entry.vector(key, unit, 3)) if key in entry else _ORIGIN

    def _positive(self, entry: Section, key: str, unit: str, or_zero: bool = False) -> float:
        return float(self._keep(entry, key, entry.positive(key, unit, or_zero=or_zero)))

    def _matching(self, pattern: str) -> list[str]:
        links = fnmatch.filter(self._all_links, pattern)
        if not links:
            raise InputError(unknown("link", pattern, self._robot.model.links))
        return links

    def _links(self, entry: Section) -> frozenset[str]:
        if "links" not in entry:
            return self._all_links
        patterns = self._keep(entry, "links", entry.names("links"))
        with entry.at("links"):
            return frozenset(link for pattern in patterns for link in self._matching(pattern))

    def _shape(self, entry: Section, centre: Vector) -> Shape:
        """A ``box``, a sphere of some ``radius``, or with a ``length`` too, a cylinder."""
        if ("box" in entry) == ("radius" in entry) or ("box" in entry and "length" in entry):
            raise entry.error("", "give 'box', or 'radius', or 'radius' and 'length'")
        origin = Origin(centre, self._vector(entry, "rpy", "rad"))
        if "box" in entry:
            if min(sides := self._vector(entry, "box", "m")) <= 0:
                raise entry.error("box", "every side must be above 0 m")
            return Shape("box", sides, origin)
        size = tuple(
            self._positive(entry, key, "m") for key in ("radius", "length") if key in entry
        )
        return Shape("cylinder" if "length" in entry else "sphere", size, origin)

    def _held(self, entry: Section, point: Point) -> Point:
        if "payload" in entry:
            point = replace(point, payload=self._positive(entry, "payload", "kg", or_zero=True))
        if "shape" in entry:
            shape = entry.section("shape").allow("box", "radius", "length", "position", "rpy")
            centre = np.add(point.offset, self._vector(shape, "position", "m"))
            point = replace(point, shape=self._shape(shape, tuple(centre.tolist())))
        return point

    def _point(self, name: str, entry: Section) -> Point:
        entry.allow("frame", "offset", "payload", "shape")
        frame = entry.text("frame")
        with entry.at("frame"):
            self._robot.frame_id(frame)
        return self._held(entry, Point(name, frame, self._vector(entry, "offset", "m"), 0.0))

    def _exposure(self, entry: Section, clamped: bool) -> Exposure:
        entry.allow("region", "clamped", "links", "above", "below")
        name = self._keep(entry, "region", entry.choice("region", "region", [*REGIONS, _NOBODY]))
        if "clamped" in entry:
            clamped = self._keep(entry, "clamped", entry.flag("clamped", clamped))
        above, below = (
            self._keep(entry, key, entry.number(key, "m")) if key in entry else default
            for key, default in (("above", -math.inf), ("below", math.inf))
        )
        if above >= below:
            raise entry.error("above", "no height is both above this and below 'below'")
        return Exposure(
            name, REGIONS.get(name), clamped, self._links(entry), above, below, entry.path
        )

    def _zone(self, name: str, entry: Section, *more: str) -> Zone:
        position = self._vector(entry, "position", "m")
        if "plane" not in entry:
            entry.allow("plane", "box", "radius", "length", "position", "rpy", "links", *more)
            shape = self._shape(entry, position)
            return Zone(name, (primitive(name, shape),), self._links(entry), shape)
        entry.allow("plane", "position", "links", *more)
        normal = self._vector(entry, "plane", "")
        if not (length := math.hypot(*normal)):
            raise entry.error("plane", "give the normal, which points to the free side")
        plane = HalfSpace(position, tuple(x / length for x in normal))
        return Zone(name, (plane,), self._links(entry), None)

    def _surface(self, name: str, entry: Section) -> Surface:
        units = {"stiffness": "N/m", "tolerance": "m", "friction": ""}
        zone = self._zone(name, entry, "max_force", *units)
        if name in (other.name for other in self.zones):
            raise entry.error("", "keep_out has that name too, and forbids touching it")
        force = min(self._force_level(entry, "max_force", link) for link in sorted(zone.links))
        given = {key: self._positive(entry, key, units[key]) for key in units if key in entry}
        if given.get("tolerance", 0.0) > _THINNEST:
            raise entry.error(
                "tolerance", f"must be at most {_THINNEST:g} m, or a hand would fit in it"
            )
        return Surface(zone, force, **given)

    def _cell(self, entry: Section) -> Zone:
        entry.allow("box", "radius", "position", "rpy", "links")
        shape = self._shape(entry, self._vector(entry, "position", "m"))
        centre = shape.origin.xyz
        walls: Iterable[Obstacle] = [OutsideSphere(centre, shape.size[0])]
        if shape.kind == "box":
            walls = [
                HalfSpace(tuple(centre - sign * side / 2 * axis), tuple(sign * axis))
                for axis, side in zip(shape.origin.matrix()[:3, :3].T, shape.size, strict=True)
                for sign in (1, -1)
            ]
        return Zone("stay_in", tuple(walls), self._links(entry), shape)

    def _pairs(self, entry: Section) -> frozenset[frozenset[str]]:
        """Each is a list of two patterns, or one text with both, which a ROS parameter can hold."""
        if not entry.data.get("allow"):
            return frozenset()
        with entry.at("allow") as raw:
            items = raw if isinstance(raw, list | tuple) else [raw]
            pairs = [item.split() if isinstance(item, str) else item for item in items]
            if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
                raise InputError(f"expected pairs of links, as in [[a, b]], got {raw!r:.60}")
            self._keep(entry, "allow", [f"{first} {second}" for first, second in pairs])
            return frozenset(
                frozenset((a, b))
                for first, second in pairs
                for a in self._matching(str(first))
                for b in self._matching(str(second))
            )

    def _mode(self, entry: Section, plain: Mode) -> Mode:
        entry.allow("points", "allow")
        points = {point.name: point for point in plain.points}
        entry.section("points").allow(*points)
        for name, changes in entry.named("points").items():
            changes.allow("contact_force", "collision_force", "payload", "shape")
            point = self._held(changes, points[name])
            for key in ("contact_force", "collision_force"):
                if key in changes:
                    level: Any = self._force_level(changes, key, point.frame)
                    point = replace(point, **{key: level})
            points[name] = point
        return Mode(list(points.values()), plain.allowed | self._pairs(entry))

    def _force_level(self, entry: Section, key: str, link: str) -> float:
        force = self._positive(entry, key, "N")
        for exposure in exposures_of(self.exposures, link):
            if exposure.region and force > exposure.region.quasi_static:
                raise entry.error(
                    key,
                    f"{force:g} N is over the {exposure.region.quasi_static:g} N that the "
                    f"{exposure.name} tolerates for long",
                )
        return force


def exposures_of(exposures: Iterable[Exposure], link: str) -> list[Exposure]:
    """Those that hold for a link at some height, in order. The last of them holds at all heights."""
    found = []
    for exposure in (exposure for exposure in exposures if link in exposure.links):
        found.append(exposure)
        if (exposure.above, exposure.below) == (-math.inf, math.inf):
            break
    return found


def with_shapes(model: Model, points: Iterable[Point]) -> Model:
    """The model in which each point's link also collides with that point's shape."""
    links = dict(model.links)
    for point in points:
        if point.shape:
            link = links[point.frame]
            links[link.name] = replace(link, collisions=(*link.solids, point.shape))
    return replace(model, links=links)


def _tips(robot: Robot) -> list[Point]:
    """The centre of mass of each link that a driven joint carries, and that carries none."""
    joints = robot.model.joints.values()
    parents = {joint.child: joint.parent for joint in joints}
    inner = set()
    driven = [joint for joint in robot.model.moving if not joint.passive]
    for joint in driven:
        link: str | None = joint.parent
        while link:
            inner.add(link)
            link = parents.get(link)
    tips = [robot.model.links[j.child] for j in driven if j.child not in inner]
    return [Point(f"tip_{i + 1}", link.name, link.centre.xyz, 0.0) for i, link in enumerate(tips)]
