"""The scene file: obstacles, the battery, and the flaws of a real robot."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gems_control.safety.regions import REGIONS
from gems_control.simulation.true_drives import HIGHEST, DriveEntry, read_drives
from gems_description.files.document import Section, read_document
from gems_description.model import Vector
from gems_description.paths import shipped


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
    """A sphere or box, placed in the frame in which the robot's root starts.

    With a finite stiffness it is an elastic body without friction, and with a finite mass as well
    it recoils, weightless. Otherwise it is solid: fixed, or with a mass either loose or on a joint.
    """

    name: str
    position: Vector
    size: Vector  # a radius, or three sides
    stiffness: float = math.inf
    mass: float = math.inf
    orientation: Vector = (0.0, 0.0, 0.0)  # roll, pitch and yaw, as in a URDF
    friction: float = 0.5
    joint: ObstacleJoint | None = None

    @property
    def solid(self) -> bool:
        return self.stiffness == math.inf


@dataclass(frozen=True)
class Payload:
    """A point mass in a link, which the description does not know about."""

    frame: str
    mass: float
    offset: Vector = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Person:
    """Somebody whom a tracker reports, and who walks on at `velocity`. It has no body."""

    name: str
    position: Vector
    velocity: Vector = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Scene:
    """Everything about a simulation that the URDF does not say. SI units."""

    obstacles: tuple[Obstacle, ...] = ()
    battery_voltage: float = 48.0
    battery_resistance: float = 0.025
    battery_inductance: float = 2e-6
    battery_capacity: float = 3850 * 3600.0
    base_load: float = 130.0
    mass_error: float = 0.0
    """Each link is this share heavier or lighter than declared, by the toss of a coin."""
    friction_error: float = 0.0
    """Likewise for each joint's Coulomb and viscous friction, and its rotor's inertia."""
    load_friction: float = 0.0
    """Added to that of each drive."""
    payloads: tuple[Payload, ...] = ()
    position_noise: float = 0.0
    velocity_noise: float = 0.0
    torque_noise: float = 0.0
    delay: float = 0.0
    imu_noise: float = 0.0
    """Noise and bias of the IMU and foot sensors, as a multiple of the assumed ones."""
    imu_delay: float = 0.0
    slope: float = 0.0
    """Of the floor; positive rises ahead of the robot."""
    seed: int = 0
    drives: tuple[DriveEntry, ...] = ()
    jitter: float = 0.0
    """By which each command's delay varies, either way."""
    lost_samples: float = 0.0
    """The share of joint states that never arrive."""
    foot_bias: float = 0.0
    foot_gain_error: float = 0.0
    imu_tilt: float = 0.0
    """By which the IMU is mounted off level, in a direction that the seed draws."""
    people: tuple[Person, ...] = ()


_NUMBERS = {
    "battery": {"voltage": "V", "resistance": "ohm", "inductance": "H", "capacity": "J"},
    "noise": {"position": "rad", "velocity": "rad/s", "torque": "N*m", "imu": ""},
    "foot_sensors": {"bias": "N", "gain_error": ""},
}
_FIELDS = {"battery": "battery_{}", "noise": "{}_noise", "foot_sensors": "foot_{}"}
_PLAIN = {
    "base_load": "W",
    "mass_error": "",
    "friction_error": "",
    "load_friction": "",
    "delay": "s",
    "imu_delay": "s",
    "jitter": "s",
    "lost_samples": "",
    "imu_tilt": "rad",
    "seed": "",
}
_HIGHEST = {
    "mass_error": 0.9,
    "friction_error": 0.9,
    "load_friction": 0.5,
    "delay": 1.0,
    "imu_delay": 1.0,
    "slope": 0.3,
    "jitter": 1.0,
    "lost_samples": 0.9,
    "imu_tilt": 0.3,
    "foot_gain_error": 0.9,
}
_FLAWS = (
    "mass_error",
    "friction_error",
    "load_friction",
    "position_noise",
    "velocity_noise",
    "torque_noise",
    "imu_noise",
    "delay",
    "imu_delay",
    "jitter",
    "lost_samples",
    "foot_bias",
    "foot_gain_error",
    "imu_tilt",
)


def shipped_scenes() -> dict[str, Path]:
    """Their files, by name."""
    return {file.stem: file for file in sorted(shipped("config/scenes").glob("*.yaml"))}


def varied(scene: Scene, seed: int) -> Scene:
    """Another robot of the same make: each flaw is from half to one and a half times the scene's.

    Of `stiction` that is the part above 1. The `seed` also replaces the scene's, so the signs
    of the errors change. Obstacles, payloads, the floor and the battery stay.
    """
    random = np.random.default_rng(seed)

    def drawn(key: str, value: Any, highest: dict[str, float]) -> Any:
        if key == "encoder":
            return value
        flawless = 1.0 if key == "stiction" else 0.0
        value = flawless + (value - flawless) * random.uniform(0.5, 1.5)
        return min(value, highest.get(key, math.inf))

    flaws = {key: drawn(key, getattr(scene, key), _HIGHEST) for key in _FLAWS}
    drives = tuple(
        replace(entry, values={k: drawn(k, value, HIGHEST) for k, value in entry.values.items()})
        for entry in scene.drives
    )
    return replace(scene, **flaws, drives=drives, seed=seed)


def load_scene(path: str | Path) -> Scene:
    """Read a scene file, or a shipped scene by its name, such as ``franka``."""
    names = shipped_scenes()
    document = read_document(path if Path(path).is_file() else names.get(str(path), path))
    if "based_on" in document:
        base = names[document.choice("based_on", "shipped scene", names)]
        document = document.laid_over(read_document(base))
    document.allow(
        "based_on", "obstacles", "payloads", "people", "drives", "slope", *_NUMBERS, *_PLAIN
    )
    values = {
        k: document.positive(k, unit, or_zero=True) for k, unit in _PLAIN.items() if k in document
    }
    values["slope"] = document.number("slope", "rad") if "slope" in document else 0.0
    for key, highest in _HIGHEST.items():
        if abs(values.get(key, 0)) > highest:
            raise document.error(key, f"must be at most {highest:g}")
    for name, units in _NUMBERS.items():
        section = document.section(name).allow(*units)
        for key in section.data:
            field = _FIELDS[name].format(key)
            values[field] = section.positive(
                key, units[key], or_zero=name != "battery" or key == "inductance"
            )
            if values[field] > _HIGHEST.get(field, math.inf):
                raise section.error(key, f"must be at most {_HIGHEST[field]:g}")
    obstacles = tuple(_obstacle(name, entry) for name, entry in document.named("obstacles").items())
    if values.get("seed", 0.0) % 1:
        raise document.error("seed", "must be a whole number")
    seed = int(values.pop("seed", 0))
    payloads = tuple(map(_payload, document.named("payloads").values()))
    drives = read_drives(document.section("drives"))
    people = tuple(_person(name, entry) for name, entry in document.named("people").items())
    return Scene(obstacles, **values, payloads=payloads, seed=seed, drives=drives, people=people)


def _person(name: str, entry: Section) -> Person:
    entry.allow("position", "velocity")
    velocity = entry.vector("velocity", "m/s", 3) if "velocity" in entry else (0.0, 0.0, 0.0)
    return Person(name, entry.vector("position", "m", 3), velocity)


def _payload(entry: Section) -> Payload:
    entry.allow("frame", "mass", "offset")
    offset = entry.vector("offset", "m", 3) if "offset" in entry else (0.0, 0.0, 0.0)
    return Payload(entry.text("frame"), entry.positive("mass", "kg"), offset)


def _obstacle(name: str, entry: Section) -> Obstacle:
    solid_keys = ("friction", "hinge", "slide")
    entry.allow(
        "position", "orientation", "radius", "box", "region", "stiffness", "mass", *solid_keys
    )
    if ("radius" in entry) == ("box" in entry):
        raise entry.error("", "give either 'radius' or 'box'")
    for one, other in (("region", "stiffness"), ("hinge", "slide")):
        if one in entry and other in entry:
            raise entry.error("", f"give '{one}' or '{other}', not both")
    size = (entry.positive("radius", "m"),) if "radius" in entry else entry.vector("box", "m", 3)
    if min(size) <= 0:
        raise entry.error("box", "every side must be above 0 m")
    given: dict[str, Any] = {}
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
    return Obstacle(name, entry.vector("position", "m", 3), size, **given)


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
