"""The safety file, read and checked."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.geometry.solids import Geometry, geometry_of
from gems_control.safety.declarations import DEFAULT_MODE, KEYS, Declarations, Point, with_shapes
from gems_control.safety.keys import LIMITS
from gems_control.safety.parameters import NEITHER
from gems_control.safety.regions import REGIONS, Region
from gems_control.vmc.parameters import Axes
from gems_control.vmc.payloads import Payload
from gems_description.errors import InputError, unknown
from gems_description.files.document import Section, nest, read_document, to_choice
from gems_description.files.quantities import in_unit
from gems_description.model import Array, Model

Derived = TypeVar("Derived")

_USUAL_CEILING = 1.25  # times the pack's voltage
_SECTIONS = tuple(dict.fromkeys(path.partition(".")[0] for path in LIMITS))


class Limits:
    """The checked contents of a safety file, in SI. Index it by path: ``limits["droop.floor"]``.

    Without a ``droop`` section that check is off. Without ``points``, each limb's tip is watched.

    Attributes:
        mode: The one in force, of `modes`.
        points: The watched points, as they are in that mode.
        allowed_pairs: The pairs of links that may touch in it.
        exposures: What each link may hit, by height.
        zones: What links keep out of, or stay in.
        surfaces: What they may touch.
    """

    def __init__(self, robot: Robot, document: Section) -> None:
        document.allow(*KEYS, *_SECTIONS)
        self.robot = robot
        self.source = document.source
        self._axes = Axes(len(robot.joint_names), "", tuple(robot.joint_names))
        self._values: dict[str, Any] = {}
        for name in _SECTIONS:
            keys = [path.partition(".")[2] for path in LIMITS if path.startswith(f"{name}.")]
            section = document.section(name).allow(*keys)
            for key in keys if name != "droop" or name in document else ():
                self._values[f"{name}.{key}"] = self._read(section, key)
        if "droop.floor" in self and not self["droop.ceiling"]:
            self._values["droop.ceiling"] = _USUAL_CEILING * self["droop.voltage"]
        declared = Declarations(robot, document, self["contact.region"], self["contact.clamped"])
        self._declared = declared.values
        self.mode: str = declared.mode
        self.modes = list(declared.modes)
        self.points = declared.modes[self.mode].points
        self._plain_points = declared.modes[DEFAULT_MODE].points
        self.allowed_pairs = declared.modes[self.mode].allowed
        self.exposures = declared.exposures
        self.zones = declared.zones
        self.surfaces = declared.surfaces
        self._derived: dict[str, dict[str, tuple[str, Any]]] = {
            _load_of(mode.points): {} for mode in declared.modes.values()
        }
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

    def force_levels(self, key: str) -> Array:
        """Each point's ``contact_force`` or ``collision_force`` [N]."""
        return np.array([getattr(point, key) or self[f"tripwire.{key}"] for point in self.points])

    def once(self, name: str, make: Callable[[], Derived], *depends: object) -> Derived:
        """Something that is slow to derive from the loaded robot, and that nobody changes.

        Copies from `changed` share it, until the points or the values that it `depends` on differ.
        """
        known = self._derived[_load_of(self.points)]
        basis = repr(depends)
        if name not in known or known[name][0] != basis:
            known[name] = (basis, make())
        derived: Derived = known[name][1]
        return derived

    def loaded_robot(self) -> Robot:
        """The robot with its declared payloads, and their shapes."""
        return self.once("robot", self._load_robot)

    def _load_robot(self) -> Robot:
        robot = self.robot
        for point in self.points:
            if point.payload:
                robot = robot.with_payload(point.frame, point.payload, point.offset)
        if any(point.shape for point in self.points):
            robot = robot.with_model(with_shapes(robot.model, self.points))
        return robot

    def with_tools(self, model: Model) -> Model:
        """A model with the shapes that its points have outside any mode. Those are part of it."""
        return with_shapes(model, self._plain_points)

    @property
    def geometry(self) -> Geometry:
        """That of `loaded_robot`."""
        return self.once("geometry", lambda: geometry_of(self.loaded_robot().model))

    @cached_property
    def payloads(self) -> tuple[Payload, ...]:
        links = list(self.robot.model.links)
        held = (point for point in self.points if point.payload)
        return tuple(Payload(links.index(p.frame), p.payload, *p.offset) for p in held)

    def parameters(self) -> dict[str, Any]:
        """Every limit, by path. Nested again, this is a safety file."""
        return self._values | self._declared

    def changed(self, raw: Mapping[str, object]) -> "Limits":
        """A checked copy with new values."""
        values = self.parameters()
        for path in raw.keys() - values.keys():
            raise InputError(unknown("parameter", path, values))
        changed = Limits(self.robot, Section(nest(values | dict(raw))))
        changed.source = self.source
        changed._derived = {load: self._derived.get(load, {}) for load in changed._derived}
        return changed

    def in_mode(self, mode: str) -> "Limits":
        """These limits, with another of their modes in force."""
        return self if mode == self.mode else self.changed({"mode": mode})

    def loosened_from(self, old: "Limits") -> list[str]:
        """The paths in which these limits are not known to be as tight as `old`.

        Every declared mode counts as permitted.
        """
        before = old.parameters()
        looser = []
        for path, value in self.parameters().items():
            if path == "mode" or value == before.get(path):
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
        paths = ("hold.strength", "stepping.permitted")
        mine, its = ([(p.frame, p.offset, p.payload) for p in each.points] for each in (self, old))
        return mine != its or any(self[path] != old[path] for path in paths)

    def steps_differ_from(self, old: "Limits") -> bool:
        """Whether a step that began under `old` might not be finished under these limits."""
        paths = [path for path in LIMITS if path.startswith("joints.")]
        paths += ["stepping.joint_speed", "stepping.torque_rate"]
        return self.hold_differs_from(old) or any(self[path] != old[path] for path in paths)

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
        if len(self.modes) > 1:
            sections["modes"] = [f"{m} (in force)" if m == self.mode else m for m in self.modes]
        if len(self.exposures) > 1:
            sections["regions"] = [exposure.name for exposure in self.exposures]
        if self.zones:
            sections["zones"] = [zone.name for zone in self.zones]
        if self.surfaces:
            sections["surfaces"] = [f"{s.zone.name} with {s.max_force:g} N" for s in self.surfaces]
        return [f"{name}: {', '.join(values)}" for name, values in sections.items()]

    def _read(self, section: Section, key: str) -> Any:
        declared = LIMITS[f"{section.path}.{key}"]
        if key not in section and declared.parameter.default is not None:
            return declared.parameter.default
        with section.at(key) as raw:
            if declared.choices:
                return to_choice(raw, key, declared.choices)
            return declared.parameter.read(raw, self._axes)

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
                ("droop.voltage", "droop.ceiling"),
                ("droop.rail_threshold", "droop.rail_voltage"),
            ):
                if self[lower] >= self[upper]:
                    raise document.error(lower, f"must be below {upper}, {self[upper]:g} V")


def _load_of(points: list[Point]) -> str:
    return repr([(point.frame, point.offset, point.payload, point.shape) for point in points])


def _leniency(region: Region) -> tuple[float, ...]:
    """Figures that all fall, or stay, when a region is safer for any mass, clamped or free."""
    speed = region.transient / math.sqrt(region.stiffness)
    return region.quasi_static, region.transient, speed, speed / math.sqrt(region.mass)
