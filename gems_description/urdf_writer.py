"""Writing a model as URDF."""

import math
import xml.etree.ElementTree as ET

from gems_description.model import Joint, Link, Model, Origin

# ros2_control's soft limiter holds torque below k_velocity * (allowed speed - speed). These leave
# a joint its peak torque up to 3/4 of its top speed and, at rest, to 1 degree from a soft limit.
_TAPER_SPEED_SHARE = 0.25
_TAPER_DISTANCE = math.radians(4)


def numbers(*values: float) -> str:
    """Numbers as URDF writes them."""
    return " ".join(f"{value + 0.0:.12g}" for value in values)


def add(parent: ET.Element, tag: str, text: str | None = None, /, **attributes: str) -> ET.Element:
    """Append a child element."""
    child = ET.SubElement(parent, tag, attributes)
    child.text = text
    return child


def to_text(robot: ET.Element) -> str:
    """The document as indented XML."""
    ET.indent(robot)
    return f'<?xml version="1.0"?>\n{ET.tostring(robot, encoding="unicode")}\n'


def to_element(model: Model) -> ET.Element:
    """The ``<robot>`` element, with links and joints."""
    robot = ET.Element("robot", name=model.name)
    robot.append(ET.Comment(" Generated from the body file. Edit that file, not this one. "))
    for link in model.links.values():
        _add_link(robot, link)
    for joint in model.joints.values():
        _add_joint(robot, joint)
    return robot


def add_inertial(element: ET.Element, link: Link) -> None:
    """Give a ``<link>`` element the mass properties of `link`."""
    inertial = add(element, "inertial")
    _add_origin(inertial, link.centre)
    add(inertial, "mass", value=numbers(link.mass))
    keys = ("ixx", "ixy", "ixz", "iyy", "iyz", "izz")
    add(inertial, "inertia", **dict(zip(keys, map(numbers, link.inertia), strict=True)))


def _add_origin(parent: ET.Element, origin: Origin) -> None:
    add(parent, "origin", xyz=numbers(*origin.xyz), rpy=numbers(*origin.rpy))


def _add_link(robot: ET.Element, link: Link) -> None:
    element = add(robot, "link", name=link.name)
    add_inertial(element, link)
    for shape in link.shapes:
        if shape.kind == "box":
            size = {"size": numbers(*shape.size)}
        else:
            size = dict(zip(("radius", "length"), map(numbers, shape.size), strict=False))
        for role in ("visual", "collision"):
            part = add(element, role)
            _add_origin(part, shape.origin)
            add(add(part, "geometry"), shape.kind, **size)
            if role == "visual":
                material = add(part, "material", name=f"{link.name}_colour")
                add(material, "color", rgba=numbers(*shape.colour, 1))


def _add_joint(robot: ET.Element, joint: Joint) -> None:
    element = add(robot, "joint", name=joint.name, type=joint.kind)
    add(element, "parent", link=joint.parent)
    add(element, "child", link=joint.child)
    _add_origin(element, joint.origin)
    add(element, "axis", xyz=numbers(*joint.axis))
    add(
        element,
        "limit",
        lower=numbers(joint.travel[0]),
        upper=numbers(joint.travel[1]),
        effort=numbers(joint.effort),
        velocity=numbers(joint.speed),
    )
    add(
        element,
        "safety_controller",
        soft_lower_limit=numbers(joint.soft[0]),
        soft_upper_limit=numbers(joint.soft[1]),
        k_position=numbers(joint.speed / _TAPER_DISTANCE),
        k_velocity=numbers(joint.effort / (_TAPER_SPEED_SHARE * joint.speed)),
    )
    if mimic := joint.mimic:
        multiplier = numbers(mimic.multiplier)
        offset = numbers(mimic.offset)
        add(element, "mimic", joint=mimic.leader, multiplier=multiplier, offset=offset)
