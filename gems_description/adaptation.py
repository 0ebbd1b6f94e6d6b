"""Laying the sections of a robot file over the ``<robot>`` element of a description.

What URDF has a place for goes there, so that every tool sees it. The rest goes into ``<gems>``.
"""

import fnmatch
import math
import xml.etree.ElementTree as ET
from collections.abc import Collection, Iterator

from gems_description import extension
from gems_description.errors import unknown
from gems_description.files.document import Section
from gems_description.gripper import read_gripper
from gems_description.inertia import is_possible
from gems_description.model import MAX_LOAD_FRICTION, REVERSED_CONSTANT, Link, Origin, Sensor
from gems_description.plant import read_plant, read_topic
from gems_description.urdf_reader import read_limits
from gems_description.urdf_writer import add, add_inertial, numbers

SECTIONS = ("joints", "grippers", "ready", "limits", "drives", "links", "imu", "feet", "plant")

# For a joint that turns, and for one that slides.
UNITS = {
    "position": ("rad", "m"),
    "effort": ("N*m", "N"),
    "velocity": ("rad/s", "m/s"),
    "reflected_inertia": ("kg*m^2", "kg"),
    "torque_constant": ("N*m/A", "N/A"),
    "resistance": ("ohm", "ohm"),
    "continuous_torque": ("N*m", "N"),
    "coulomb_friction": ("N*m", "N"),
    "viscous_friction": ("N*m*s/rad", "N*s/m"),
    "load_friction": ("", ""),
    "friction_uncertainty": ("N*m", "N"),
    "inertia_uncertainty": ("kg*m^2", "kg"),
    "encoder_resolution": ("rad", "m"),
    "stiffness": ("N*m/rad", "N/m"),
    "backlash": ("rad", "m"),
    "servo_stiffness": ("N*m/rad", "N/m"),
    "servo_damping": ("N*m*s/rad", "N*s/m"),
}
_DRIVE_KEYS = tuple(key for key in UNITS if key not in ("position", "effort", "velocity"))
_NO_NAMES = ("true", "false", "yes", "no", "on", "off", "none", "null", "0", "1", "")
_LOADS = ("measured", "estimated")
_MAX_ENCODER_BITS = 40
_ROUNDING = 1e-4  # by which 90 deg may pass a limit that was written as 1.5707


def adapt(robot: ET.Element, document: Section) -> None:
    """Change `robot` in place as the robot file `document` says."""
    moving = {
        joint.get("name", ""): joint
        for joint in robot.iterfind("joint")
        if joint.get("type") != "fixed"
    }
    for joint in moving.values() if "joints" in document else ():
        # With no leader it is a joint like any other, and `joints` says whether it is driven.
        mimic = joint.find("mimic")
        if mimic is not None and mimic.get("joint") not in moving:
            joint.remove(mimic)
    free = [name for name, joint in moving.items() if joint.find("mimic") is None]
    if "joints" in document:
        _choose_joints(robot, document, free)
    _set_grippers(robot, document, {name: moving[name] for name in free})
    passive = {drive.get("joint") for drive in robot.iterfind("gems/drive[@passive='true']")}
    driven = [name for name in free if name not in passive]

    limits = document.section("limits")
    for key, name in _entries(limits, patterns_match=driven, names_match=moving):
        _set_limits(moving[name], limits.section(key))
    _check_followers(moving, driven, document)
    ready = document.section("ready")
    last_keys = {name: key for key, name in _entries(ready, patterns_match=free, names_match=free)}
    for name, key in last_keys.items():
        extension.set_drive(robot, name, {"ready": _ready_position(moving[name], ready, key)})
    drives = document.section("drives")
    for key, name in _entries(drives, patterns_match=driven, names_match=moving):
        extension.set_drive(robot, name, _drive_data(moving[name], drives.section(key)))

    links = {link.get("name", ""): link for link in robot.iterfind("link")}
    masses = document.section("links")
    for key, name in _entries(masses, patterns_match=links, names_match=links, what="link"):
        _set_inertial(links[name], masses.section(key))
    _set_sensors(robot, document, links)
    if plant := read_plant(document.section("plant")):
        extension.set_plant(robot, plant)


def _unit(quantity: str, joint: ET.Element) -> str:
    return UNITS[quantity][joint.get("type") == "prismatic"]


def _entries(
    section: Section,
    patterns_match: Collection[str],
    names_match: Collection[str],
    what: str = "joint",
) -> Iterator[tuple[str, str]]:
    """Each key of a section with each name it stands for. Whole names come last, so they win."""
    for key in sorted(section.data, key=lambda key: key in names_match):
        names = [key] if key in names_match else _matching(key, patterns_match)
        if not names:
            raise section.error("", unknown(what, key, patterns_match))
        yield from ((key, name) for name in names)


def _matching(pattern: str, names: Collection[str]) -> list[str]:
    return [name for name in names if name == pattern or fnmatch.fnmatchcase(name, pattern)]


def _choose_joints(robot: ET.Element, document: Section, free: list[str]) -> None:
    driven: set[str] = set()
    for pattern in document.names("joints"):
        names = _matching(pattern, free)
        if not names:
            raise document.error("joints", unknown("joint that can be driven", pattern, free))
        driven.update(names)
    for name in free:
        extension.set_drive(robot, name, {"passive": name not in driven})


def _set_grippers(robot: ET.Element, document: Section, free: dict[str, ET.Element]) -> None:
    units = {name: _unit("position", joint) for name, joint in free.items()}
    for name, entry in document.named("grippers").items():
        gripper = read_gripper(name, entry, units)
        for joint in gripper.joints:
            del units[joint]  # No other gripper may have it.
            for end in ("open", "closed"):
                _ready_position(free[joint], entry.section(end), joint)
        extension.set_gripper(robot, gripper)


def _set_limits(joint: ET.Element, entry: Section) -> None:
    entry.allow("range", "effort", "velocity")
    limit = joint.find("limit")
    if limit is None:
        limit = add(joint, "limit")
    for key in ("effort", "velocity"):
        if key in entry:
            limit.set(key, numbers(entry.positive(key, _unit(key, joint))))
    if "range" in entry:
        lower, upper = entry.vector("range", _unit("position", joint), 2)
        if lower >= upper:
            raise entry.error("range", "expected [lower, upper], with lower below upper")
        limit.attrib |= {"lower": numbers(lower), "upper": numbers(upper)}
        if joint.get("type") == "continuous":
            joint.set("type", "revolute")


def _check_followers(moving: dict[str, ET.Element], driven: list[str], document: Section) -> None:
    """The gate limits a mimic joint's speed and heat only through its leader."""
    for name, joint in moving.items():
        mimic = joint.find("mimic")
        if mimic is None or (leader := mimic.get("joint", "")) not in driven:
            continue
        advice = f"it would do nothing, as this joint follows '{leader}'; give it for that one"
        if "continuous_torque" in (drive := document.section("drives").section(name)):
            raise drive.error("continuous_torque", advice)
        if "velocity" in (limits := document.section("limits").section(name)):
            ratio = (
                abs(Section(mimic.attrib).number("multiplier", ""))
                if mimic.get("multiplier")
                else 1.0
            )
            if read_limits(joint)[2] < ratio * read_limits(moving[leader])[2] - _ROUNDING:
                raise limits.error("velocity", advice)


def _ready_position(joint: ET.Element, ready: Section, key: str) -> float:
    unit = _unit("position", joint)
    position = ready.number(key, unit)
    (lower, upper), _, _ = read_limits(joint)
    if lower == -math.inf:
        lower = -math.tau
        upper = math.tau
    if lower < upper and not lower - _ROUNDING <= position <= upper + _ROUNDING:
        raise ready.error(
            key,
            f"{position:g} {unit} is outside the range of '{joint.get('name')}', {lower:.4g} to "
            f"{upper:.4g} {unit}; a bare number is in {unit}",
        )
    return position


def _drive_data(joint: ET.Element, entry: Section) -> dict[str, float]:
    entry.allow(*_DRIVE_KEYS, "encoder_bits", "effort_sign")
    key = "torque_constant"
    if key in entry and entry.number(key, _unit(key, joint)) < 0:
        raise entry.error(key, f"must be at least 0; {REVERSED_CONSTANT}")
    data = {
        key: entry.positive(key, _unit(key, joint), or_zero=True)
        for key in _DRIVE_KEYS
        if key in entry
    }
    if data.get("load_friction", 0.0) > MAX_LOAD_FRICTION:
        raise entry.error("load_friction", f"it is a share, of at most {MAX_LOAD_FRICTION:g}")
    if "effort_sign" in entry:
        data["effort_sign"] = sign = entry.number("effort_sign", "")
        if abs(sign) != 1:
            raise entry.error("effort_sign", f"must be 1 or -1, got {sign:g}")
    if "encoder_bits" in entry:
        bits = entry.positive("encoder_bits", "")
        if "encoder_resolution" in entry or joint.get("type") == "prismatic":
            raise entry.error("encoder_bits", "give only encoder_resolution for this joint")
        if bits > _MAX_ENCODER_BITS or not bits.is_integer():
            cause = f"expected the bits per turn, a whole number up to {_MAX_ENCODER_BITS}"
            raise entry.error("encoder_bits", cause)
        data["encoder_resolution"] = math.tau / 2**bits
    return data


def _set_inertial(link: ET.Element, entry: Section) -> None:
    entry.allow("mass", "centre", "inertia")
    mass = entry.positive("mass", "kg", or_zero=True)
    centre = entry.vector("centre", "m", 3) if "centre" in entry else (0.0, 0.0, 0.0)
    inertia = entry.vector("inertia", "kg*m^2", 6)
    if not is_possible(inertia):
        raise entry.error("inertia", "no body has these; the order is xx, xy, xz, yy, yz, zz")
    for old in link.findall("inertial"):
        link.remove(old)
    add_inertial(link, Link("", mass, Origin(centre), inertia))


def _sensor_name(entry: Section) -> str:
    name = entry.text("sensor")
    if name.lower() in _NO_NAMES:
        raise entry.error(
            "sensor",
            f"expected the sensor's name in ros2_control, got '{name}'. It cannot be switched off: "
            "to stand, a robot needs an IMU, and on each foot a force sensor or load: estimated",
        )
    return name


def _set_sensors(robot: ET.Element, document: Section, links: Collection[str]) -> None:
    names: set[str] = set()

    def declare(entry: Section, kind: str, link: str) -> None:
        if link not in links:
            raise entry.error("", unknown("link", link, links))
        name = _sensor_name(entry) if "sensor" in entry else f"{link}_{kind}"
        if name in names:
            raise entry.error("sensor", f"another link already has the sensor '{name}'")
        names.add(name)
        topic = read_topic(entry, "topic") if "topic" in entry else ""
        estimated = "load" in entry and entry.choice("load", "source", _LOADS) == "estimated"
        if estimated and topic:
            raise entry.error("topic", "it would not be read, as the load is estimated")
        extension.set_sensor(robot, Sensor(name, kind, link, topic, estimated))

    if "imu" in document:
        imu = document.section("imu").allow("link", "sensor", "topic")
        declare(imu, "imu", imu.text("link"))
    feet = document.section("feet")
    for link in feet.data:
        foot = feet.section(link).allow("size", "centre", "sensor", "topic", "load")
        declare(foot, "force_torque", link)
        if "size" in foot or "centre" in foot:
            size = foot.vector("size", "m", 2)
            if min(size) <= 0:
                raise foot.error("size", "the sole's length and width must be above 0 m")
            extension.set_sole(robot, link, size, foot.vector("centre", "m", 3))
