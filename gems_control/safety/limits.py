"""The safety file, whose keys the checks declare."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.safety import hold, timing
from gems_control.safety.checks import CHECKS
from gems_control.safety.parameters import LOWER, NEITHER, Limit, limit
from gems_control.safety.regions import REGIONS, Region
from gems_control.vmc.parameters import Axes
from gems_description.errors import InputError, unknown
from gems_description.files.document import Section, flatten, nest, read_document, to_choice
from gems_description.files.quantities import in_unit
from gems_description.model import Array, Vector

_COMMAND_LIMITS = {
    "joints.torque": limit(
        "Share of the URDF's effort limit", 1.0, "", LOWER, upper=1, per_joint=True
    ),
    "joints.torque_rate": limit(
        "Fastest change of a command", 2000.0, "N*m/s", LOWER, per_joint=True
    ),
}
LIMITS: dict[str, Limit] = {
    path: declared
    for owned in (_COMMAND_LIMITS, *(kind.limits for kind in CHECKS), hold.LIMITS, timing.LIMITS)
    for path, declared in owned.items()
}
_SECTIONS = tuple(dict.fromkeys(path.partition(".")[0] for path in LIMITS))


@dataclass(frozen=True)
class Point:
    """A watched point, and the mass [kg] of a payload that is held there."""

    name: str
    frame: str
    offset: Vector
    payload: float


class Limits:
    """The checked contents of a safety file, in SI. Index it by path: ``limits["droop.floor"]``.

    Without a ``droop`` section that check is off. Without ``points``, each limb's tip is watched.
    """

    def __init__(self, robot: Robot, document: Section) -> None:
        document.allow("points", *_SECTIONS)
        self.robot = robot
        self.source = document.source
        self._axes = Axes(len(robot.joint_names), "", tuple(robot.joint_names))
        self._values: dict[str, Any] = {}
        for name in _SECTIONS:
            keys = [path.partition(".")[2] for path in LIMITS if path.startswith(f"{name}.")]
            section = document.section(name).allow(*keys)
            for key in keys if name != "droop" or name in document else ():
                self._values[f"{name}.{key}"] = self._read(section, key)
        entries = document.named("points")
        self.points = [self._point(name, entry) for name, entry in entries.items()] or _tips(robot)
        self._check_together(document)

    @classmethod
    def from_file(cls, robot: Robot, path: str | Path) -> "Limits":
        return cls(robot, read_document(path))

    def __getitem__(self, path: str) -> Any:
        return self._values[path]

    def __contains__(self, path: str) -> bool:
        return path in self._values

    def per_joint(self, path: str) -> Array:
        return np.full(self._axes.size, self._values[path], dtype=float)

    @property
    def region(self) -> Region:
        return REGIONS[self["contact.region"]]

    @property
    def peak_torque(self) -> Array:
        """Each joint's effort limit in the URDF."""
        return np.array([joint.effort for joint in self.robot.model.actuated])

    def loaded_robot(self) -> Robot:
        """The robot with its declared payloads."""
        robot = self.robot
        for point in (p for p in self.points if p.payload):
            robot = robot.with_payload(point.frame, point.payload, point.offset)
        return robot

    def parameters(self) -> dict[str, Any]:
        """Every limit in force, by path. Nested again, this is a safety file."""
        points = {
            p.name: {"frame": p.frame, "offset": list(p.offset), "payload": p.payload}
            for p in self.points
        }
        return self._values | flatten(points, "points.")

    def changed(self, raw: Mapping[str, object]) -> "Limits":
        """A checked copy with new values."""
        values = self.parameters()
        for path in raw.keys() - values.keys():
            raise InputError(unknown("parameter", path, values))
        changed = Limits(self.robot, Section(nest(values | dict(raw))))
        changed.source = self.source
        return changed

    def loosened_from(self, old: "Limits") -> list[str]:
        """The paths in which these limits are not known to be as tight as `old`."""
        before = old.parameters()
        looser = []
        for path, value in self.parameters().items():
            if value == before[path]:
                continue
            if path == "contact.region":
                tight = all(np.less_equal(_leniency(self.region), _leniency(old.region)))
            else:
                way = LIMITS[path].tighter if path in LIMITS else NEITHER
                tight = (
                    way != NEITHER and (way * (np.array(value, float) - before[path]) >= 0).all()
                )
            if not tight:
                looser.append(path)
        return looser

    def hold_differs_from(self, old: "Limits") -> bool:
        """Whether the hold for these limits is another mechanism than that for `old`."""
        return (self["hold.strength"], self.points) != (old["hold.strength"], old.points)

    def describe(self) -> list[str]:
        """One line per section, with the values in force."""
        sections: dict[str, list[str]] = {}
        for path, value in self._values.items():
            name, _, key = path.partition(".")
            if isinstance(value, list):
                value = f"{min(value):g} to {max(value):g}"
            text = f"{value:g}" if isinstance(value, float) else str(value).lower()
            sections.setdefault(name, []).append(
                f"{key} {text}{in_unit(LIMITS[path].parameter.unit)}"
            )
        sections.setdefault("droop", ["off, as the file has no such section"])
        sections["points"] = [
            f"{p.name} with {p.payload:g} kg" if p.payload else p.name for p in self.points
        ]
        return [f"{name}: {', '.join(values)}" for name, values in sections.items()]

    def _read(self, section: Section, key: str) -> Any:
        declared = LIMITS[f"{section.path}.{key}"]
        if key not in section and declared.parameter.default is not None:
            return declared.parameter.default
        with section.at(key) as raw:
            if declared.choices:
                return to_choice(raw, key, declared.choices)
            return declared.parameter.read(raw, self._axes)

    def _point(self, name: str, entry: Section) -> Point:
        entry.allow("frame", "offset", "payload")
        frame = entry.text("frame")
        with entry.at("frame"):
            self.robot.frame_id(frame)
        offset = entry.vector("offset", "m", 3) if "offset" in entry else (0.0, 0.0, 0.0)
        return Point(
            name,
            frame,
            offset,
            entry.positive("payload", "kg", or_zero=True) if "payload" in entry else 0.0,
        )

    def _check_together(self, document: Section) -> None:
        for joint in self.robot.model.actuated:
            if math.inf in (joint.effort, joint.speed):
                raise InputError(
                    f"joint '{joint.name}': the gate needs its effort and velocity limits; "
                    "give them in the URDF, or under 'limits' in a robot file"
                )
        if "droop.floor" in self:
            for lower, upper in (
                ("droop.floor", "droop.voltage"),
                ("droop.rail_threshold", "droop.rail_voltage"),
            ):
                if self[lower] >= self[upper]:
                    raise document.error(lower, f"must be below {upper}, {self[upper]:g} V")


def _leniency(region: Region) -> tuple[float, ...]:
    """Figures that all fall, or stay, when a region is safer for any mass, clamped or free."""
    speed = region.transient / math.sqrt(region.stiffness)
    return region.quasi_static, region.transient, speed, speed / math.sqrt(region.mass)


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
