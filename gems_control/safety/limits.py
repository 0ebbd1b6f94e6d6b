"""The safety file: every limit, its unit and range, and which way is tighter."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.safety.regions import REGIONS, Region
from gems_control.vmc.parameters import LARGEST, Axes, Form, Parameter
from gems_description.errors import InputError, unknown
from gems_description.files.document import Section, flatten, nest, read_document, to_choice
from gems_description.files.quantities import in_unit
from gems_description.model import Array, Vector

LOWER, HIGHER, NEITHER = -1, 1, 0


@dataclass(frozen=True)
class Limit:
    """A parameter of the gate. A change the `tighter` way is allowed while the robot runs."""

    parameter: Parameter
    tighter: int
    choices: tuple[str, ...] = ()


def _limit(
    description: str,
    default: Any,
    unit: str,
    tighter: int,
    *,
    upper: float = LARGEST,
    per_joint: bool = False,
    or_zero: bool = False,
) -> Limit:
    form = Form.PER_AXIS if per_joint else Form.FLAG if isinstance(default, bool) else Form.SCALAR
    return Limit(Parameter("", description, unit, form, 0.0, upper, not or_zero, default), tighter)


def _choice(description: str, *choices: str) -> Limit:
    return Limit(Parameter("", description, default=choices[0]), NEITHER, choices)


LIMITS = {
    "tripwire.contact_force": _limit("Force at a point that is reported", 15.0, "N", LOWER),
    "tripwire.collision_force": _limit("Force at a point that stops", 30.0, "N", LOWER),
    "tripwire.joint_torque": _limit(
        "Torque that no point explains and that stops, as a share of peak",
        0.05,
        "",
        LOWER,
        upper=1,
        per_joint=True,
    ),
    "tripwire.model_error": _limit(
        "Share by which masses may be off", 0.15, "", LOWER, upper=1, or_zero=True
    ),
    "tripwire.velocity_noise": _limit(
        "Standard deviation of measured speeds", 0.002, "rad/s", LOWER, or_zero=True
    ),
    "tripwire.observer_gain": _limit(
        "Bandwidth of the momentum observer", 150.0, "1/s", NEITHER, upper=1000
    ),
    "tripwire.max_tare": _limit(
        "Largest sensor bias that a tare accepts, as a share of peak", 0.1, "", LOWER, upper=1
    ),
    "tripwire.torque_source": _choice(
        "Where the observer gets motor torque", "measured", "commanded"
    ),
    "contact.region": _choice(
        "Body region that may be hit", "chest", *(r for r in REGIONS if r != "chest")
    ),
    "contact.clamped": _limit("Whether that region cannot recoil", True, "", HIGHER),
    "contact.speed_share": _limit(
        "Share of the permitted speed to which points are slowed", 0.8, "", LOWER, upper=0.95
    ),
    "joints.torque": _limit(
        "Share of the URDF's effort limit", 1.0, "", LOWER, upper=1, per_joint=True
    ),
    "joints.torque_rate": _limit(
        "Fastest change of a command", 2000.0, "N*m/s", LOWER, per_joint=True
    ),
    "joints.speed": _limit(
        "Share of the URDF's speed limit", 0.5, "", LOWER, upper=1, per_joint=True
    ),
    "joints.margin": _limit(
        "Distance kept from soft limits; at most 5 % of the range",
        math.radians(2),
        "rad",
        HIGHER,
        or_zero=True,
    ),
    "hold.strength": _limit(
        "Share of peak torque past which the hold yields", 0.2, "", NEITHER, upper=1, per_joint=True
    ),
    "hold.settle_time": _limit(
        "Time for which a stop only damps, before it anchors",
        0.2,
        "s",
        NEITHER,
        upper=2,
        or_zero=True,
    ),
    "hold.resume_time": _limit(
        "Shortest blend from the hold to the request", 0.25, "s", HIGHER, upper=10
    ),
    "droop.voltage": _limit("Pack voltage without load, until a battery reports", None, "V", LOWER),
    "droop.floor": _limit("Bus voltage at which drives brown out", None, "V", HIGHER),
    "droop.margin": _limit("Motion is scaled back this far above the floor", 1.0, "V", HIGHER),
    "droop.resistance": _limit("Resistance of pack and harness", None, "ohm", HIGHER),
    "droop.inductance": _limit("Inductance of the harness", 0.0, "H", HIGHER, or_zero=True),
    "droop.base_load": _limit("Power of all but the drives", 0.0, "W", HIGHER, or_zero=True),
    "droop.rail_voltage": _limit("Nominal voltage of the logic rail", 0.85, "V", NEITHER),
    "droop.rail_threshold": _limit("Threshold voltage of its transistors", 0.42, "V", HIGHER),
    "droop.rail_coupling": _limit(
        "Volts that the rail loses per volt of bus droop", 0.0, "", HIGHER, upper=1, or_zero=True
    ),
    "droop.max_delay_stretch": _limit("Share by which its gates may slow down", 0.1, "", LOWER),
    "heating.time_constant": _limit(
        "Thermal time constant of a motor", 60.0, "s", LOWER, per_joint=True
    ),
    "fall.overshoot": _limit("How far the capture point may leave the soles", 0.1, "m", LOWER),
    "fall.max_lean": _limit(
        "Lean of the body over its soles that counts as a fall", math.radians(15), "rad", LOWER
    ),
    "timing.state_timeout": _limit(
        "Longest wait for a new joint state", 0.05, "s", LOWER, upper=10
    ),
    "timing.request_timeout": _limit(
        "Oldest request that is still used", 0.015, "s", LOWER, upper=10
    ),
    "timing.battery_timeout": _limit(
        "Longest silence of a battery that has reported", 2.0, "s", LOWER
    ),
    "timing.plant_delay": _limit(
        "Delay outside the nodes, from sensor to torque",
        0.002,
        "s",
        HIGHER,
        upper=0.05,
        or_zero=True,
    ),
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
        self.robot, self.source = robot, document.source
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
        before, looser = old.parameters(), []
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
        limit = LIMITS[f"{section.path}.{key}"]
        if key not in section and limit.parameter.default is not None:
            return limit.parameter.default
        with section.at(key) as raw:
            return (
                to_choice(raw, key, limit.choices)
                if limit.choices
                else limit.parameter.read(raw, self._axes)
            )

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
                    f"joint '{joint.name}': the gate needs <limit effort velocity> in the URDF"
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
    """The centre of mass of each link that a moving joint carries, and that carries none."""
    joints = robot.model.joints.values()
    parents = {joint.child: joint.parent for joint in joints}
    inner = set()
    for joint in robot.model.moving:
        link: str | None = joint.parent
        while link:
            inner.add(link)
            link = parents.get(link)
    tips = [robot.model.links[j.child] for j in robot.model.moving if j.child not in inner]
    return [Point(f"tip_{i + 1}", link.name, link.centre.xyz, 0.0) for i, link in enumerate(tips)]
