"""The scene file: obstacles, the battery, and the flaws of a real robot."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gems_control.simulation.obstacles import KINDS, read_obstacle, read_size
from gems_control.simulation.obstacles import Obstacle as Obstacle
from gems_control.simulation.true_drives import HIGHEST, DriveEntry, read_drives
from gems_description.files.document import Section, read_document
from gems_description.model import Origin, Shape, Vector
from gems_description.paths import shipped


@dataclass(frozen=True)
class Payload:
    """A point mass in a link, which the description does not know about. With a `shape` it collides."""

    frame: str
    mass: float
    offset: Vector = (0.0, 0.0, 0.0)
    shape: Shape | None = None


@dataclass(frozen=True)
class Camera:
    """At `position`, it looks at `target` [m]. Both are in a link's `frame`, or else as obstacles are."""

    name: str
    position: Vector
    target: Vector
    frame: str = ""
    pixels: tuple[int, int] = (128, 128)  # width and height
    field_of_view: float = math.radians(60)  # from top to bottom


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
    cameras: tuple[Camera, ...] = ()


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
        "based_on",
        "obstacles",
        "payloads",
        "people",
        "cameras",
        "drives",
        "slope",
        *_NUMBERS,
        *_PLAIN,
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
    obstacles = tuple(
        read_obstacle(name, entry) for name, entry in document.named("obstacles").items()
    )
    if values.get("seed", 0.0) % 1:
        raise document.error("seed", "must be a whole number")
    seed = int(values.pop("seed", 0))
    payloads = tuple(map(_payload, document.named("payloads").values()))
    drives = read_drives(document.section("drives"))
    people = tuple(_person(name, entry) for name, entry in document.named("people").items())
    cameras = tuple(_camera(name, entry) for name, entry in document.named("cameras").items())
    return Scene(
        obstacles,
        **values,
        payloads=payloads,
        seed=seed,
        drives=drives,
        people=people,
        cameras=cameras,
    )


def _camera(name: str, entry: Section) -> Camera:
    entry.allow("position", "target", "frame", "pixels", "field_of_view")
    camera = Camera(name, entry.vector("position", "m", 3), entry.vector("target", "m", 3))
    if camera.position == camera.target:
        raise entry.error("target", "must differ from the position")
    if "frame" in entry:
        camera = replace(camera, frame=entry.text("frame"))
    if "pixels" in entry:
        width, height = entry.vector("pixels", "", 2)
        if width % 1 or height % 1 or not 0 < min(width, height) <= max(width, height) <= 4096:
            raise entry.error("pixels", "give a width and a height, as whole numbers up to 4096")
        camera = replace(camera, pixels=(int(width), int(height)))
    if "field_of_view" in entry:
        camera = replace(camera, field_of_view=entry.positive("field_of_view", "rad"))
        if camera.field_of_view >= math.pi:
            raise entry.error("field_of_view", "must be under 180 deg; a bare number is in rad")
    return camera


def _person(name: str, entry: Section) -> Person:
    entry.allow("position", "velocity")
    velocity = entry.vector("velocity", "m/s", 3) if "velocity" in entry else (0.0, 0.0, 0.0)
    return Person(name, entry.vector("position", "m", 3), velocity)


def _payload(entry: Section) -> Payload:
    entry.allow("frame", "mass", "offset", "radius", "length", "box")
    offset = entry.vector("offset", "m", 3) if "offset" in entry else (0.0, 0.0, 0.0)
    size = read_size(entry) if entry.data.keys() & {"radius", "length", "box"} else ()
    shape = Shape(KINDS[len(size)], size, Origin(offset)) if size else None
    return Payload(entry.text("frame"), entry.positive("mass", "kg"), offset, shape)
