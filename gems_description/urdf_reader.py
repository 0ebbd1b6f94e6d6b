"""Reading any URDF or xacro file into a model. What cannot be supported is refused by name."""

import dataclasses
import math
import xml.etree.ElementTree as ET

from gems_description.errors import InputError, unknown
from gems_description.files.document import Section
from gems_description.gripper import Gripper, read_gripper
from gems_description.inertia import is_possible, without_rounding
from gems_description.model import (
    MAX_LOAD_FRICTION,
    REVERSED_CONSTANT,
    Drive,
    Joint,
    Link,
    MeshShape,
    Mimic,
    Model,
    Origin,
    Sensor,
    Shape,
    Vector,
    control_parameter,
    working_range,
)
from gems_description.plant import PlantSettings, read_plant
from gems_description.xacro_reader import read_urdf_text

__all__ = [
    "parse_urdf",
    "parse_xml",
    "read_inertial",
    "read_limits",
    "read_origin",
    "read_shape",
    "read_urdf_text",
]

JOINT_KINDS = ("revolute", "continuous", "prismatic", "fixed")
MAX_LINKS = 2048
MAX_MOVING_JOINTS = 128  # Pinocchio's workspace grows with the cube of this.
MAX_CHAIN = 256  # joints between the root and a link
_SOLE_THICKNESS = 0.02  # m
_IN_A_ROBOT_FILE = "in a robot file (--robot)"


def parse_xml(text: str, source: str = "URDF") -> ET.Element:
    """The ``<robot>`` element of a URDF text."""
    try:
        robot = ET.fromstring(text.lstrip())
    except ET.ParseError as error:
        raise InputError(f"{source}: not valid XML: {error}") from None
    if robot.tag != "robot":
        raise InputError(f"{source}: expected a <robot> element, found <{robot.tag}>")
    moving = [joint for joint in robot.iterfind("joint") if joint.get("type") != "fixed"]
    for what, count, limit in (
        ("links", len(robot.findall("link")), MAX_LINKS),
        ("joints", len(robot.findall("joint")), MAX_LINKS),
        ("moving joints", len(moving), MAX_MOVING_JOINTS),
    ):
        if count > limit:
            raise InputError(f"{source}: {count} {what} are more than the limit of {limit}")
    return robot


def parse_urdf(text: str, source: str = "URDF") -> Model:
    """Read a URDF text, with what its ``<ros2_control>`` blocks and ``<gems>`` element add."""
    robot = parse_xml(text, source)
    links: dict[str, Link] = {}
    joints: dict[str, Joint] = {}
    controlled = {joint.get("name"): joint for joint in robot.iterfind("ros2_control/joint")}
    drives = {drive.get("joint"): drive.attrib for drive in robot.iterfind("gems/drive")}
    soles = {sole.get("link"): sole for sole in robot.iterfind("gems/sole")}
    for element in robot:
        name = element.get("name", "")
        try:
            if (element.tag == "link" and name in links) or (
                element.tag == "joint" and name in joints
            ):
                raise InputError("declared twice")
            if element.tag == "link":
                links[name] = _link(element, soles.get(name))
            elif element.tag == "joint":
                control = controlled.get(name, ET.Element("joint"))
                joints[name] = _joint(element, control, drives.get(name, {}))
        except InputError as error:
            raise InputError(f"{source}: {element.tag} '{name}': {error}") from None
    try:
        _check_tree(links, joints)
        joints = {name: _following_its_leader(joint, joints) for name, joint in joints.items()}
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    given = robot.find("gems/plant")
    plant = read_plant(Section({} if given is None else given.attrib, source, "plant"))
    grippers = tuple(_gripper(each, joints, source) for each in robot.iterfind("gems/gripper"))
    model = Model(
        robot.get("name", "robot"), links, joints, _sensors(robot), PlantSettings(**plant), grippers
    )
    for joint in model.actuated if "position" not in model.plant.command else ():
        if joint.drive.servo_stiffness:
            raise InputError(
                f"{source}: the servo of '{joint.name}' would pull it back to an old position; "
                "add position to plant.command"
            )
    if not model.actuated:
        raise InputError(
            f"{source}: the robot has no joint that can be driven, and needs a revolute, "
            "continuous or prismatic one"
        )
    return model


def _gripper(element: ET.Element, joints: dict[str, Joint], source: str) -> Gripper:
    entry: dict[str, object] = dict(element.attrib)
    name = str(entry.pop("name", ""))
    for end in ("open", "closed"):
        entry[end] = {finger.get("joint"): finger.get(end) for finger in element}
    units = {joint.name: "" for joint in joints.values() if joint.passive}
    return read_gripper(name, Section(entry, source, f"grippers.{name}"), units)


def _floats(text: str | None, what: str, count: int) -> Vector:
    try:
        values = tuple(float(word) for word in (text or "").split())
    except ValueError:
        values = ()
    if len(values) != count or not all(map(math.isfinite, values)):
        raise InputError(f"{what}: expected {count} finite number(s), got {text!r}")
    return values


def _vector(parent: ET.Element, tag: str, key: str, default: Vector) -> Vector:
    element = parent.find(tag)
    if element is None or key not in element.attrib:
        return default
    return _floats(element.get(key), f"<{tag} {key}>", len(default))


def _number(parent: ET.Element, tag: str, key: str, default: float = 0.0) -> float:
    return _vector(parent, tag, key, (default,))[0]


def read_origin(parent: ET.Element) -> Origin:
    """The ``<origin>`` within an element."""
    return Origin(*(_vector(parent, "origin", key, (0.0, 0.0, 0.0)) for key in ("xyz", "rpy")))


def _sole(element: ET.Element) -> Shape:
    """A plate whose underside is the sole."""
    length, width = _floats(element.get("size"), "<sole size>", 2)
    x, y, z = _floats(element.get("centre"), "<sole centre>", 3)
    return Shape("box", (length, width, _SOLE_THICKNESS), Origin((x, y, z + _SOLE_THICKNESS / 2)))


def read_shape(part: ET.Element) -> Shape | None:
    """The box, cylinder or sphere of a ``<visual>`` or ``<collision>``. A mesh gives None."""
    colour = _vector(part, "material/color", "rgba", (0.6, 0.6, 0.6, 1.0))[:3]
    for kind, keys in (("cylinder", ("radius", "length")), ("sphere", ("radius",))):
        if part.find(f"geometry/{kind}") is not None:
            size = tuple(_number(part, f"geometry/{kind}", key) for key in keys)
            return Shape(kind, size, read_origin(part), colour)
    if part.find("geometry/box") is not None:
        size = _vector(part, "geometry/box", "size", (0.0, 0.0, 0.0))
        return Shape("box", size, read_origin(part), colour)
    return None


def read_inertial(element: ET.Element) -> Link:
    """A ``<link>`` with its mass properties as they are written, unchecked, and no shapes."""
    inertial = element.find("inertial")
    inertial = ET.Element("inertial") if inertial is None else inertial
    inertia = tuple(
        _number(inertial, "inertia", f"i{axes}") for axes in ("xx", "xy", "xz", "yy", "yz", "zz")
    )
    mass = _number(inertial, "mass", "value")
    return Link(element.get("name", ""), mass, read_origin(inertial), inertia)


def read_limits(element: ET.Element) -> tuple[Vector, float, float]:
    """A ``<joint>``'s travel, effort and speed, unchecked. What has no bound is infinite."""
    travel = (-math.inf, math.inf)
    if element.get("type") != "continuous":
        travel = (_number(element, "limit", "lower"), _number(element, "limit", "upper"))
    effort = _number(element, "limit", "effort", math.inf)
    return travel, effort, _number(element, "limit", "velocity", math.inf)


def _link(element: ET.Element, sole: ET.Element | None) -> Link:
    link = read_inertial(element)
    if link.mass < 0 or not is_possible(link.inertia):
        fault = "its mass" if link.mass < 0 else "a principal moment of its inertia"
        raise InputError(
            f"{fault} is negative; give its mass and inertia {_IN_A_ROBOT_FILE}, under 'links'"
        )
    shapes = [] if sole is None else [_sole(sole)]
    shapes += filter(None, map(read_shape, element.iterfind("visual")))
    solids: list[Shape | MeshShape] = [] if sole is None else [_sole(sole)]
    solids += map(_solid, element.findall("collision") or element.findall("visual"))
    uncoloured = [dataclasses.replace(shape, colour=Shape.colour) for shape in shapes]
    return dataclasses.replace(
        link,
        inertia=without_rounding(link.inertia),
        shapes=tuple(shapes),
        collisions=() if solids in (shapes, uncoloured) else tuple(solids),
    )


def _solid(part: ET.Element) -> Shape | MeshShape:
    """What cannot be read counts as a mesh that is missing, so that it gets a stand-in."""
    try:
        if (mesh := part.find("geometry/mesh")) is not None:
            return MeshShape(mesh.get("filename", ""), mesh.get("scale", "1"), read_origin(part))
        if part.find("geometry/capsule") is not None:
            radius = _number(part, "geometry/capsule", "radius")
            length = _number(part, "geometry/capsule", "length") + 2 * radius
            return Shape("cylinder", (radius, length), read_origin(part))
        return read_shape(part) or MeshShape(f"<{part.tag}> of an unknown kind")
    except InputError as error:
        return MeshShape(f"<{part.tag}> ({error})")


def _attribute(parent: ET.Element, tag: str, key: str) -> str:
    element = parent.find(tag)
    if element is None or key not in element.attrib:
        raise InputError(f"<{tag} {key}> is missing")
    return element.attrib[key]


def _joint(element: ET.Element, control: ET.Element, extension: dict[str, str]) -> Joint:
    """A ``<joint>``, with its entries in ``<ros2_control>`` and in ``<gems>``."""
    kind = element.get("type", "")
    passive = extension.get("passive") == "true"
    if kind in ("floating", "planar"):
        if not passive:
            raise InputError(
                f"type '{kind}' is not supported; to take it as fixed, list the other joints "
                f"{_IN_A_ROBOT_FILE}, under 'joints'"
            )
        kind = "fixed"
    if kind not in JOINT_KINDS:
        raise InputError(unknown("type", kind, JOINT_KINDS))
    parent = _attribute(element, "parent", "link")
    child = _attribute(element, "child", "link")
    joint = Joint(element.get("name", ""), kind, parent, child, read_origin(element))
    if kind == "fixed":
        return joint
    axis = _vector(element, "axis", "xyz", (1.0, 0.0, 0.0))
    if not any(axis):
        raise InputError("its axis has no direction")
    travel, effort, speed = read_limits(element)
    soft = travel
    if kind != "continuous":
        soft = (
            _number(element, "safety_controller", "soft_lower_limit", travel[0]),
            _number(element, "safety_controller", "soft_upper_limit", travel[1]),
        )
        soft = soft if soft[0] < soft[1] else travel
    mimic = None
    if element.find("mimic") is not None:
        multiplier = _number(element, "mimic", "multiplier", 1)
        offset = _number(element, "mimic", "offset")
        mimic = Mimic(_attribute(element, "mimic", "joint"), multiplier, offset)
    if mimic is None and not passive:
        _check_limits(travel, effort, speed)
    return dataclasses.replace(
        joint,
        axis=tuple(component / math.hypot(*axis) for component in axis),
        travel=travel,
        soft=soft,
        effort=effort,
        speed=speed,
        mimic=mimic,
        drive=_drive(element, control, extension),
        ready=_ready(control, extension, working_range(travel, soft)),
        passive=passive,
    )


def _check_limits(travel: Vector, effort: float, speed: float) -> None:
    usable = {"range": travel[0] < travel[1], "effort": effort > 0, "velocity": speed > 0}
    if lacking := [key for key, given in usable.items() if not given]:
        raise InputError(
            f"its <limit> needs a usable {' and '.join(lacking)}; give that {_IN_A_ROBOT_FILE}, "
            "under 'limits', or leave the joint out of 'joints'"
        )


def _drive(element: ET.Element, control: ET.Element, extension: dict[str, str]) -> Drive:
    data = {
        "coulomb_friction": _number(element, "dynamics", "friction"),
        "viscous_friction": _number(element, "dynamics", "damping"),
    }
    for key in (field.name for field in dataclasses.fields(Drive)):
        parameter = control.findtext(f"param[@name='{control_parameter(key)}']")
        if (text := extension.get(key, parameter)) is not None:
            (data[key],) = _floats(text, key, 1)
        if data.get(key, 0.0) < 0 and key != "effort_sign":
            hint = f"; {REVERSED_CONSTANT}" if key == "torque_constant" else ""
            raise InputError(
                f"{key} must not be negative, got {data[key]:g}; "
                f"give it {_IN_A_ROBOT_FILE}, under 'drives'{hint}"
            )
    if abs(data.get("effort_sign", 1.0)) != 1:
        raise InputError(f"effort_sign must be 1 or -1, got {data['effort_sign']:g}")
    if data.get("load_friction", 0.0) > MAX_LOAD_FRICTION:
        raise InputError(f"load_friction is a share, of at most {MAX_LOAD_FRICTION:g}")
    return Drive(**data)


def _ready(control: ET.Element, extension: dict[str, str], soft: Vector) -> float:
    text = control.findtext("state_interface[@name='position']/param[@name='initial_value']")
    if (text := extension.get("ready", text)) is not None:
        return _floats(text, "initial_value", 1)[0]
    return 0.0 if soft[0] < 0 < soft[1] else (soft[0] + soft[1]) / 2


def _check_tree(links: dict[str, Link], joints: dict[str, Joint]) -> None:
    if not links:
        raise InputError("it has no links; if it only defines macros, give the file that uses them")
    parents: dict[str, str] = {}
    for joint in joints.values():
        for link in (joint.parent, joint.child):
            if link not in links:
                raise InputError(f"joint '{joint.name}': {unknown('link', link, links)}")
        ancestor = joint.parent
        while ancestor in parents and ancestor != joint.child:
            ancestor = parents[ancestor]
        if joint.child in parents or ancestor == joint.child:
            raise InputError(f"joint '{joint.name}' closes a loop, which URDF cannot describe")
        parents[joint.child] = joint.parent
    roots = [name for name in links if name not in parents]
    if len(roots) != 1:
        raise InputError(f"expected one root link, found: {', '.join(roots)}")
    generation = set(roots)
    for _ in range(MAX_CHAIN + 1):
        generation = {child for child, parent in parents.items() if parent in generation}
        if not generation:
            return
    raise InputError(f"link '{min(generation)}' is past the limit of {MAX_CHAIN} joints in a chain")


def _following_its_leader(joint: Joint, joints: dict[str, Joint]) -> Joint:
    """Resolve a chain of mimic joints down to the joint at its head."""
    if (mimic := joint.mimic) is None:
        return joint
    for _ in joints:
        leader = joints.get(mimic.leader)
        if leader is None or leader.kind == "fixed":
            raise InputError(
                f"joint '{joint.name}' mimics '{mimic.leader}', which is no moving joint; to keep "
                f"it still, list the other joints {_IN_A_ROBOT_FILE}, under 'joints'"
            )
        if leader.mimic is None:
            ready = mimic.multiplier * leader.ready + mimic.offset
            return dataclasses.replace(joint, mimic=mimic, ready=ready, passive=leader.passive)
        mimic = Mimic(
            leader.mimic.leader,
            mimic.multiplier * leader.mimic.multiplier,
            mimic.multiplier * leader.mimic.offset + mimic.offset,
        )
    raise InputError(f"joint '{joint.name}' is in a circle of mimic joints")


def _sensors(robot: ET.Element) -> tuple[Sensor, ...]:
    """Those of ``<gems>``, and for each kind that it lacks, those of ``<ros2_control>``."""
    declared = [
        Sensor(
            name=element.get("name", ""),
            kind=element.get("kind", ""),
            link=element.get("link", ""),
            topic=element.get("topic", ""),
            estimated=element.get("estimated") == "true",
            gravity_only=element.get("gravity_only") == "true",
        )
        for element in robot.iterfind("gems/sensor")
    ]
    sensors = []
    for element in robot.iterfind("ros2_control/sensor"):
        link = element.findtext("param[@name='frame_id']")
        for kind, interface in (("imu", "orientation.w"), ("force_torque", "force.z")):
            if link and element.find(f"state_interface[@name='{interface}']") is not None:
                sensors.append(Sensor(element.get("name", ""), kind, link.strip()))
    kinds = {sensor.kind for sensor in declared}
    return (*declared, *(sensor for sensor in sensors if sensor.kind not in kinds))
