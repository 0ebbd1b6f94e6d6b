"""A mechanism file, checked against a robot: its coordinates, components and settings."""

import dataclasses
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.vmc.components.base import COMPONENT_TYPES, ENABLED, Component, Kind
from gems_control.vmc.components.corrections import (
    FrictionCompensation,
    GoalFeedforward,
    breakaway_torque,
)
from gems_control.vmc.components.regulators import ForceRegulator
from gems_control.vmc.components.sources import Weight
from gems_control.vmc.components.tracking import Supplied
from gems_control.vmc.coordinates.algebra import Stack
from gems_control.vmc.coordinates.base import COORDINATE_TYPES, POINT, Coordinate, Signal
from gems_control.vmc.coordinates.frames import FramePoint, RelativePose
from gems_control.vmc.coordinates.states import Joints, Time, TrajectoryError
from gems_control.vmc.element import Element
from gems_control.vmc.gait_parameters import GAIT, STAMPED
from gems_control.vmc.limits import MAX_AXES, MAX_ENTRIES, MAX_NESTING, Total, Totals
from gems_control.vmc.parameters import Axes, Form, Parameter, Value, extent, gain
from gems_control.vmc.parts import GOAL, Part, Setting
from gems_control.vmc.plugins import load_plugins
from gems_description.errors import InputError, unknown
from gems_description.feet import feet_of
from gems_description.files.document import Section
from gems_description.model import Array
from gems_description.plant import PlantSettings

GOAL_SPEED = extent("goal_speed", "Speed at which a changed goal travels", "speed")
DEFAULT_GOAL_SPEED = {"m": 0.5, "rad": 1.0, "": 0.5}
ROOT = "root"
WORLD = "world"
_TOPIC = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)
_ONE = Axes(1, "")
_TOO_DEEP = f"coordinates nest deeper than {MAX_NESTING} levels"
OPTIONS = {
    "loop": (
        extent(
            "rate",
            "Rate of joint states, for the stability bound; by default the robot's plant.rate",
            "1/s",
            default=PlantSettings.rate,
        ),
        Parameter(
            "delay", "Time from a state to its torque, likewise", "s", lower=0.0, default=0.002
        ),
    ),
    "tuning": (
        extent("blend_time", "Shortest time over which a gain changes", "s", default=0.25),
        extent("torque_rate", "Fastest that changes may move a torque", "N*m/s", default=500.0),
        extent(
            "position_tolerance", "Within this, a point has reached its goal", "m", default=0.015
        ),
        extent("angle_tolerance", "Likewise, an orientation or a joint", "rad", default=0.05),
        Parameter(
            "stepped",
            "Whether streamed goals are stepped to, as fast as the torque rate allows",
            form=Form.FLAG,
            default=False,
        ),
    ),
    "tank": (
        extent("capacity", "Energy that sources and changes may inject", "J", default=math.inf),
        dataclasses.replace(
            gain("refill", "Share of dissipation returned", "", Form.SCALAR), upper=1.0, default=1.0
        ),
    ),
}

STANCE = (
    Parameter(
        "load",
        "How freely each foot is stood on; at 0 it is not",
        "",
        Form.PER_AXIS,
        0.0,
        1.0,
        default=1.0,
    ),
    Parameter(
        "friction", "Friction that is counted on", lower=0.01, upper=2.0, default=0.6, live=False
    ),
    Parameter("margin", "Kept from each sole's edge", "m", lower=0.0, default=0.005, live=False),
)


class Mechanism:
    """Everything that a mechanism file says, and the rows that its values take in one table.

    The table starts with the joints. Poses of frames, virtual states and coordinates follow.
    """

    def __init__(self, robot: Robot, document: Section) -> None:
        document.allow("coordinates", "components", "plugins", "stance", "gait", *OPTIONS)
        self.robot = robot
        self.source = document.source
        self.source_of = document.source_of
        """Gives the file that holds a path, such as ``components.pull.stiffness``."""
        self.coordinates: dict[str, Part] = {}
        self.evaluated: list[Part] = []
        """The coordinates in order of evaluation, with the nameless ones that other parts need."""
        self.components: dict[str, Part] = {}
        self.settings: dict[str, Setting] = {}
        self.structure: dict[str, Any] = {}
        """The keys that only another file can change, by path."""
        self.derived: dict[str, Value | None] = {}
        """The values that the file leaves to the robot's description, by path."""
        self.row_count = len(robot.joint_names)
        self.number_count = 0
        self.frames: dict[tuple[str, bool], Sequence[int]] = {}
        self._relative_frames: dict[tuple[str, str], Sequence[int]] = {}
        self.state_rows: list[int] = []
        self.state_starts: dict[str, Part] = {}
        self._totals = Totals()
        self._center_rows = self._new_rows(3)
        if plugins := load_plugins(document):
            self.structure["plugins"] = plugins
        self._entries = document.named("coordinates")
        self._reading: list[tuple[str, list[Part]]] = []
        components = document.named("components")
        if not 0 < len(components) <= MAX_ENTRIES or len(self._entries) > MAX_ENTRIES:
            raise document.error(
                "components", f"expected 1 to {MAX_ENTRIES} of these and of coordinates"
            )
        for name in self._entries:
            self._coordinate(name, document, "coordinates")
        for name, entry in self._entries.items():
            self._read_start(name, entry)
        for name, entry in components.items():
            self.components[name] = self._component(name, entry)
        for key, parameters in OPTIONS.items():
            section = document.section(key).allow(*(p.name for p in parameters))
            fixed = [dataclasses.replace(p, live=p.name == "stepped") for p in parameters]
            if key == "loop":
                fixed[0] = dataclasses.replace(fixed[0], default=robot.model.plant.rate)
            self._read_settings(section, [(p, _ONE) for p in fixed])
        if "rate" not in document.section("loop"):
            self.derived["loop.rate"] = self.settings["loop.rate"].value
        if self.tracked() and self.has_tank:
            raise document.error("tank", "it cannot bound a trajectory, which keeps its own time")
        if self.has_tank and any(part.type is Time for part in self.evaluated):
            raise document.error("tank", "it cannot bound what a Time coordinate moves")
        self.walks = "gait" in document
        if self.walks or "stance" in document:
            if not robot.floating:
                raise document.error(
                    "gait" if self.walks else "stance",
                    "this mechanism is for standing; use the mount 'floor'",
                )
            feet = Axes(len(feet_of(robot.model)), "")
            section = document.section("stance").allow(*(p.name for p in STANCE))
            self._read_settings(section, [(p, feet if p.live else _ONE) for p in STANCE])
        if self.walks:
            if "gait" in self.coordinates:
                raise document.error("gait", "no coordinate may have this section's name")
            section = document.section("gait").allow(*(p.name for p in (*GAIT, STAMPED)))
            self._read_settings(section, [(p, _ONE) for p in (*GAIT, STAMPED)])

    def option(self, path: str) -> float:
        """A number from the ``loop``, ``tuning`` or ``tank`` section."""
        setting = self.settings[path]
        return float(setting.numbers(setting.value)[0, 0])

    def tolerance(self, unit: str) -> float:
        """Within which a coordinate of this unit has reached its goal."""
        return self.option("tuning.position_tolerance" if unit == "m" else "tuning.angle_tolerance")

    @property
    def has_tank(self) -> bool:
        return self.option("tank.capacity") < math.inf

    def parameters(self) -> dict[str, Any]:
        """The whole mechanism by path, in SI. Nested again, this is a mechanism file."""
        return self.structure | {
            p: s.value for p, s in self.settings.items() if s.value is not None
        }

    def read_changes(self, raw: Mapping[str, object]) -> dict[str, Value]:
        """Check new values, alone and together, and return them in SI. Nothing is changed."""
        changes: dict[str, Value] = {}
        for path, given in raw.items():
            setting = self.settings.get(path)
            if setting is None and path not in self.structure:
                raise InputError(unknown("parameter", path, self.parameters()))
            try:
                value = setting.read(given) if setting else given
            except InputError as error:
                raise InputError(f"{path}: {error}") from None
            if setting and setting.parameter.live and setting.value is not None:
                changes[path] = value  # type: ignore[assignment]
            elif value != (setting.value if setting else self.structure[path]):
                raise InputError(f"{path}: cannot change live; load another mechanism file")
        for part in (*self.coordinates.values(), *self.components.values()):
            if touched := [s.path for s in part.settings.values() if s.path in changes]:
                try:
                    part.type.check(part.values(changes))
                except InputError as error:
                    raise InputError(f"{touched[0]}: {error}") from None
        return changes

    # What coordinates connect to: the `Wiring` protocol.

    def input(self, entry: Section, size: int | None = None) -> Signal:
        signal = self._coordinate(entry.text("coordinate"), entry, "coordinate").signal
        if size not in (None, signal.axes.size):
            raise entry.error("coordinate", f"needs one of size {size}, got {signal.axes.size}")
        return signal

    def inputs(self, entry: Section) -> list[Signal]:
        return [
            self._coordinate(n, entry, "coordinates").signal for n in entry.names("coordinates")
        ]

    def frame(self, entry: Section) -> Sequence[int]:
        link = entry.text("frame")
        with entry.at("frame"):
            self.robot.frame_id(link)
        reference = entry.text("reference") if "reference" in entry else ROOT
        if reference.lower() in (ROOT, WORLD):
            reference = reference.lower()
        elif reference not in self.robot.model.links:
            valid = (ROOT, WORLD, *self.robot.model.links)
            raise entry.error("reference", unknown("reference", reference, valid))
        self.structure[f"{entry.path}.reference"] = reference
        if reference in (ROOT, WORLD):
            return self.pose_rows(link, in_world=reference == WORLD)
        if (link, reference) not in self._relative_frames:
            poses = [*self.pose_rows(reference), *self.pose_rows(link)]
            self._relative_frames[link, reference] = self._nameless(RelativePose, poses, 12).rows
        return self._relative_frames[link, reference]

    def pose_rows(self, link: str, in_world: bool = False) -> Sequence[int]:
        """The rows of a link's pose, seen from the root or the world."""
        key = (link, in_world or not self.robot.floating)
        if key not in self.frames:
            self.frames[key] = self._new_rows(12)
        return self.frames[key]

    def center_of_mass(self) -> Sequence[int]:
        return self._center_rows

    def virtual_state(self, size: int) -> Sequence[int]:
        self._totals.add(Total.VIRTUAL_AXES, size, self._entries[self._reading[-1][0]])
        rows = self._new_rows(size)
        self.state_rows += rows
        return rows

    def moving_reference(self, size: int) -> Sequence[int]:
        return self._new_rows(size)

    def _new_rows(self, count: int) -> range:
        self.row_count += count
        return range(self.row_count - count, self.row_count)

    def _nameless(self, kind: type[Coordinate], inputs: Sequence[int], size: int) -> Signal:
        signal = Signal(self._new_rows(size), Axes(size, "m"))
        self.evaluated.append(Part("", kind, signal, {}, inputs))
        return signal

    def _coordinate(self, name: str, asking: Section, key: str) -> Part:
        """The coordinate `name`, read after its inputs so that the table is in order of evaluation."""
        if name not in self._entries:
            raise asking.error(key, unknown("coordinate", name, self._entries))
        if name not in self.coordinates:
            chain = [reading for reading, _ in self._reading]
            if name in chain:
                raise asking.error(key, f"a circle of coordinates: {' -> '.join([*chain, name])}")
            if len(chain) >= MAX_NESTING:
                raise asking.error(key, _TOO_DEEP)
            self._reading.append((name, []))
            self.coordinates[name] = self._read_coordinate(name, self._entries[name])
            self.evaluated.append(self.coordinates[name])
            self._reading.pop()
        if self._reading:
            self._reading[-1][1].append(self.coordinates[name])
        return self.coordinates[name]

    def _read_coordinate(self, name: str, entry: Section) -> Part:
        kind: type[Coordinate] = COORDINATE_TYPES[
            entry.choice("type", "coordinate type", COORDINATE_TYPES)
        ]
        self._read_structure(entry, kind, GOAL.name, GOAL_SPEED.name)
        connection = kind.connect(entry, self)
        axes = connection.axes
        if axes.size > MAX_AXES:
            raise entry.error("", f"{axes.size} axes are more than the limit of {MAX_AXES}")
        sources = self._reading[-1][1]
        depth = 1 + max((source.depth for source in sources), default=0)
        if depth > MAX_NESTING:
            raise entry.error("", _TOO_DEEP)
        self._totals.add(Total.COORDINATE_AXES, axes.size, entry)
        self._totals.add(Total.INPUT_AXES, len(connection.inputs), entry)
        self._totals.add(Total.TRAJECTORIES, issubclass(kind, TrajectoryError), entry)
        declared = [
            (p, _ONE if p.form is Form.SCALAR else connection.parameter_axes)
            for p in kind.parameters
        ]
        if GOAL.name in entry:
            declared.append((GOAL, axes))
        if GOAL.name in entry or GOAL_SPEED.name in entry:
            speed = dataclasses.replace(GOAL_SPEED, default=DEFAULT_GOAL_SPEED[axes.unit])
            declared.append((speed, Axes(1, axes.unit)))
        signal = Signal(self._new_rows(axes.size), axes)
        settings = self._read_settings(entry, declared)
        return _checked(
            Part(name, kind, signal, settings, connection.inputs, sources, depth), entry
        )

    def _read_start(self, name: str, entry: Section) -> None:
        if "start_at" in entry:
            start = self._coordinate(entry.text("start_at"), entry, "start_at")
            if start.signal.axes.size != self.coordinates[name].signal.axes.size:
                raise entry.error("start_at", f"'{start.name}' has another size")
            self.state_starts[name] = start

    def _component(self, name: str, entry: Section) -> Part:
        kind: type[Component] = COMPONENT_TYPES[
            entry.choice("type", "component type", COMPONENT_TYPES)
        ]
        self._read_structure(entry, kind, ENABLED.name)
        parameters = kind.parameters
        if issubclass(kind, Weight) and "coordinate" not in entry:
            signal = Signal(self._center_rows, POINT)
            sources = []
            parameters = (dataclasses.replace(parameters[0], default=self.robot.mass),)
        else:
            signal = self.input(entry, size=kind.size)
            sources = [self.coordinates[entry.text("coordinate")]]
            with entry.at("coordinate"):
                rows = kind.other_rows(sources[0])
            if rows:
                signal = self._nameless(Stack, rows, len(rows))
        if issubclass(kind, Supplied):
            if sources[0].type is not TrajectoryError:
                raise entry.error("coordinate", f"{kind.__name__} needs a TrajectoryError")
            if "frame" in kind.keys:
                link = entry.text("frame")
                with entry.at("frame"):
                    self.robot.frame_id(link)
        if kind is FrictionCompensation:
            if sources[0].type is not Joints:
                raise entry.error("coordinate", "FrictionCompensation needs a Joints coordinate")
            declared_friction = [
                breakaway_torque(self.robot.model.joints[n], self.robot.model.plant)
                for n in signal.axes.names
            ]
            parameters = (
                dataclasses.replace(parameters[0], default=declared_friction),
                *parameters[1:],
            )
        if kind is GoalFeedforward and not (
            sources[0].type is FramePoint and "goal" in sources[0].settings
        ):
            raise entry.error("coordinate", "GoalFeedforward needs a FramePoint with a goal")
        if kind is ForceRegulator:
            _check_measurement(entry)
        self._totals.add(Total.COMPONENT_AXES, signal.axes.size, entry)
        if kind.kind is Kind.INERTANCE:
            self._totals.add(Total.INERTANCE_AXES, signal.axes.size, entry)
        declared = [
            (p, sources[0].signal.axes if p.form is Form.MATRIX else signal.axes)
            for p in (*parameters, kind.state, ENABLED)
            if p
        ]
        settings = self._read_settings(entry, declared)
        if kind.state:
            del self.settings[settings[kind.state.name].path]
        if not sources and "mass" not in entry:
            self.derived[settings["mass"].path] = settings["mass"].value
        if kind is FrictionCompensation and "friction" not in entry:
            self.derived[settings["friction"].path] = settings["friction"].value
        return _checked(Part(name, kind, signal, settings, sources=sources), entry)

    def _read_structure(self, entry: Section, kind: type[Element], *more: str) -> None:
        entry.allow("type", *kind.argument_names(), *more)
        self.structure[f"{entry.path}.type"] = kind.__name__
        for key in kind.keys:
            if key in entry:
                self.structure[f"{entry.path}.{key}"] = _typed(key, entry.data[key])

    def _read_settings(
        self, entry: Section, declared: list[tuple[Parameter, Axes]]
    ) -> dict[str, Setting]:
        settings = {}
        for parameter, axes in declared:
            setting = Setting(f"{entry.path}.{parameter.name}", parameter, axes, None)
            if parameter.name in entry or parameter.default is None:
                with entry.at(parameter.name) as raw:
                    setting.value = setting.read(raw)
            elif parameter.default != math.inf:
                setting.value = setting.read(parameter.default)
            setting.start = self.number_count
            setting.size = setting.numbers(setting.value).size
            self.number_count += setting.size
            settings[parameter.name] = setting
            self.settings[setting.path] = setting
        return settings

    def inertances(self) -> list[Part]:
        return [p for p in self.components.values() if kind_of(p) is Kind.INERTANCE]

    def tracked(self) -> list[Part]:
        return [p for p in self.coordinates.values() if p.type is TrajectoryError]

    def numbers(self, changes: Mapping[str, Value] | None = None) -> Array:
        """Every setting as the kernels read them, as they would be after `changes`."""
        numbers = np.zeros(self.number_count)
        for path, s in self.settings.items():
            numbers[s.start : s.start + s.size] = s.numbers(
                (changes or {}).get(path, s.value)
            ).ravel()
        return numbers


def kind_of(component: Part) -> Kind:
    assert issubclass(component.type, Component)
    return component.type.kind


def _check_measurement(entry: Section) -> None:
    if ("point" in entry) == ("sensor" in entry):
        raise entry.error(
            "", "give either a watched 'point' of the safety file, or the topic of a 'sensor'"
        )
    key = "point" if "point" in entry else "sensor"
    if not _TOPIC.fullmatch(entry.text(key)) or "__" in entry.text(key):
        raise entry.error(key, "use letters, digits and single underscores, and no digit first")


def _checked(part: Part, entry: Section) -> Part:
    try:
        part.type.check(part.values())
    except InputError as error:
        raise entry.error("", str(error)) from None
    return part


def _typed(key: str, raw: Any) -> Any:
    """A structural value in the type that it has after a trip through a ROS parameter file."""
    if isinstance(raw, list | tuple):
        return [_typed(key, item) for item in raw]
    return int(raw) if key in ("size", "indices") and str(raw).isdecimal() else raw
