"""From the body declaration to a model of links and joints."""

import dataclasses
import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from gems_description.errors import InputError, unknown
from gems_description.files.document import Section, read_document
from gems_description.model import Drive, Joint, Link, Mimic, Model, Origin, Sensor, Shape, Vector
from gems_description.paths import shipped

_AXES = {"x": (1.0, 0.0, 0.0), "y": (0.0, 1.0, 0.0), "z": (0.0, 0.0, 1.0)}
_EXPECTED = {
    "actuated_joints": "",
    "trunk_segments": "",
    "segments": "",
    "reach": "m",
    "height": "m",
}
_DRIVE_UNITS = {
    "reflected_inertia": "kg*m^2",
    "torque_constant": "N*m/A",
    "resistance": "ohm",
    "continuous_torque": "",
    "coulomb_friction": "",
    "viscous_friction": "N*m*s/rad",
    "load_friction": "",
    "encoder_resolution": "rad",
    "stiffness": "N*m/rad",
    "backlash": "rad",
    "friction_uncertainty": "N*m",
    "inertia_uncertainty": "kg*m^2",
}
_OPTIONAL_DRIVE_KEYS = (
    "load_friction",
    "encoder_resolution",
    "stiffness",
    "backlash",
    "friction_uncertainty",
    "inertia_uncertainty",
)
_SEGMENT_KEYS = ("parent", "rises", "spacing", "joints", "share", "box", "cylinder", "colour")
_CONNECTOR_RADIUS = 0.01  # m; gives the shapeless links an inertia that every tool accepts


@dataclass(frozen=True)
class Body:
    """A declared body, and the figures that its URDF is audited against."""

    model: Model
    expected: dict[str, float]


def load_body(path: str | Path | None = None, mass: float | None = None) -> Body:
    """Read a body file (GEMs by default). `mass` [kg] replaces the declared one."""
    document = read_document(path or shipped("config/body.yaml"))
    document.allow("name", "mass", "connector_mass", "expected", "drives", "joints", "segments")
    if mass is None:
        mass = document.positive("mass", "kg")
    elif not 0 < mass < math.inf:
        raise InputError(f"mass must be a finite number above 0 kg, got {mass:g}")
    figures = document.section("expected").allow(*_EXPECTED)
    expected = {key: figures.positive(key, unit) for key, unit in _EXPECTED.items()}
    return Body(_Builder(document, mass).model, expected | {"mass": mass})


class _Builder:
    def __init__(self, document: Section, mass: float) -> None:
        self.mass = mass
        self.connector_mass = document.positive("connector_mass", "kg")
        self.segments = document.named("segments")
        self.links: dict[str, Link] = {}
        self.joints: dict[str, Joint] = {}
        self.sensors: list[Sensor] = []
        drives = document.named("drives")
        self.declared = {
            name: _read_joint(name, section, drives)
            for name, section in document.named("joints").items()
        }
        self.shared_by = Counter(
            joint
            for segment in self.segments.values()
            if "joints" in segment
            for joint in segment.names("joints")
        )
        earlier: list[str] = []
        for name, segment in self.segments.items():
            segment.allow(*_SEGMENT_KEYS, "sensor")
            if (earlier or "parent" in segment) and segment.text("parent") not in earlier:
                cause = unknown("earlier segment", segment.text("parent"), earlier)
                raise segment.error("parent", cause)
            earlier.append(name)
        if not earlier:
            raise document.error("segments", "a body needs at least one segment")
        for key in ("joints", "spacing"):
            if key in (root := self.segments[earlier[0]]):
                raise root.error(key, "the first segment is the root, which hangs from nothing")
        self._add(earlier[0], side="")
        self.model = Model(document.text("name"), self.links, self.joints, tuple(self.sensors))

    def _add(self, name: str, side: str) -> None:
        segment = self.segments[name]
        self._add_link(segment, _solid(side + name, segment, self.mass, side))
        if "sensor" in segment:
            kind = segment.choice("sensor", "sensor", ("imu", "force_torque"))
            self.sensors.append(Sensor(f"{side}{name}_{kind}", kind, side + name))
        for child_name, child in self.segments.items():
            if child.data.get("parent") != name:
                continue
            at_origin = child.flag("rises", False) and not segment.flag("rises", False)
            z = 0.0 if at_origin else 2 * self.links[side + name].centre.xyz[2]
            places = {side: 0.0}
            if "spacing" in child:
                half = child.positive("spacing", "m") / 2
                places = {"l_": half, "r_": -half}
            for child_side, y in places.items():
                self._connect(child, child_side, side + name, child_side + child_name, (0.0, y, z))
                self._add(child_name, child_side)

    def _add_link(self, segment: Section, link: Link) -> None:
        if link.name in self.links:
            raise segment.error("", f"this makes a second link named '{link.name}'")
        self.links[link.name] = link

    def _connect(self, segment: Section, side: str, parent: str, child: str, xyz: Vector) -> None:
        """Join two segments by a chain of joints, with a shapeless link between each two."""
        names = segment.names("joints")
        for index, name in enumerate(names):
            if name not in self.declared:
                raise segment.error("joints", unknown("joint", name, self.declared))
            joint = _one_of(self.shared_by[name], self.declared[name])
            joint = _mirrored(joint) if side == "r_" else joint
            label = side + name
            number = 1
            while label in self.joints:
                number += 1
                label = f"{side}{name}_{number}"
            if number > 1:
                joint = dataclasses.replace(joint, mimic=Mimic(side + name), drive=Drive())
            link = child
            if index < len(names) - 1:
                link = f"{label}_link"
                moment = 0.4 * self.connector_mass * _CONNECTOR_RADIUS**2
                inertia = (moment, 0, 0, moment, 0, moment)
                self._add_link(segment, Link(link, self.connector_mass, inertia=inertia))
            self.joints[label] = dataclasses.replace(
                joint, name=label, parent=parent, child=link, origin=Origin(xyz)
            )
            parent = link
            xyz = (0.0, 0.0, 0.0)


def _read_joint(name: str, section: Section, drives: dict[str, Section]) -> Joint:
    section.allow("axis", "range", "soft", "torque", "continuous_torque", "speed", "drive", "ready")
    travel = section.vector("range", "rad", 2)
    soft = section.vector("soft", "rad", 2) if "soft" in section else travel
    for key, (lower, upper) in (("range", travel), ("soft", soft)):
        if not -2 * math.pi <= lower < upper <= 2 * math.pi:
            cause = "expected [lower, upper] within one turn; a bare number is in radians"
            raise section.error(key, cause)
    ready = section.number("ready", "rad") if "ready" in section else 0.0
    if not soft[0] <= ready <= soft[1]:
        raise section.error("ready", "the starting angle lies outside the soft range")
    torque = section.positive("torque", "N*m")
    drive = drives[section.choice("drive", "drive", drives)].allow(*_DRIVE_UNITS)
    data = {
        key: drive.positive(key, unit, or_zero=True)
        for key, unit in _DRIVE_UNITS.items()
        if key in drive or key not in _OPTIONAL_DRIVE_KEYS
    }
    data["continuous_torque"] *= torque
    if "continuous_torque" in section:
        data["continuous_torque"] = section.positive("continuous_torque", "N*m")
    data["coulomb_friction"] *= torque
    return Joint(
        name,
        "revolute",
        parent="",
        child="",
        axis=_AXES[section.choice("axis", "axis", _AXES)],
        travel=travel,
        soft=soft,
        effort=torque,
        speed=section.positive("speed", "rad/s"),
        drive=Drive(**data),
        ready=ready,
    )


def _one_of(count: int, whole: Joint) -> Joint:
    """One of `count` coupled joints that together make `whole`: less motion, more torque."""
    return dataclasses.replace(
        whole,
        travel=tuple(limit / count for limit in whole.travel),
        soft=tuple(limit / count for limit in whole.soft),
        ready=whole.ready / count,
        speed=whole.speed / count,
        effort=whole.effort * count,
        drive=dataclasses.replace(
            whole.drive,
            continuous_torque=whole.drive.continuous_torque * count,
            coulomb_friction=whole.drive.coulomb_friction * count,
        ),
    )


def _mirrored(left: Joint) -> Joint:
    if left.axis == _AXES["y"]:
        return left
    return dataclasses.replace(
        left,
        travel=(-left.travel[1], -left.travel[0]),
        soft=(-left.soft[1], -left.soft[0]),
        ready=-left.ready,
    )


def _solid(name: str, segment: Section, body_mass: float, side: str) -> Link:
    if ("box" in segment) == ("cylinder" in segment):
        raise segment.error("", "give either 'box' or 'cylinder'")
    kind = "box" if "box" in segment else "cylinder"
    size = segment.vector(kind, "m", 3 if kind == "box" else 2)
    if min(size) <= 0:
        raise segment.error(kind, "every size must be above 0 m")
    if kind == "box":
        x, y, z = (length**2 / 12 for length in size)
    else:
        x = size[0] ** 2 / 4
        y = size[0] ** 2 / 4
        z = size[1] ** 2 / 12
    mass = body_mass * segment.positive("share", "")
    centre = Origin((0.0, 0.0, size[-1] / 2 if segment.flag("rises", False) else -size[-1] / 2))
    colour = segment.vector("colour", "", 3)
    shape = Shape(kind, size, centre, colour[::-1] if side == "r_" else colour)
    inertia = (mass * (y + z), 0, 0, mass * (x + z), 0, mass * (x + y))
    return Link(name, mass, centre, inertia, (shape,))
