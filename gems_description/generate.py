"""The URDF to publish: generated from a body file, or a user's own."""

from pathlib import Path

from gems_description.body import load_body
from gems_description.errors import InputError
from gems_description.robot_file import adapted_urdf
from gems_description.ros2_control import Hardware, add_control_block
from gems_description.urdf_reader import parse_urdf, parse_xml
from gems_description.urdf_writer import to_element, to_text


def generate_urdf(
    body: str | Path | None = None, mass: float | None = None, hardware: Hardware | None = None
) -> str:
    """The URDF of a body file (GEMs by default), at its declared mass or at `mass` [kg]."""
    model = load_body(body, mass).model
    robot = to_element(model)
    add_control_block(robot, model, hardware or Hardware())
    return to_text(robot)


def load_urdf(path: str | Path, hardware: Hardware | None = None) -> str:
    """A user's URDF or xacro file, checked, and with a ``<ros2_control>`` block.

    The file's own blocks stay, unless `hardware` is given to replace them.
    """
    text = adapted_urdf(urdf=path)
    model = parse_urdf(text)
    robot = parse_xml(text)
    blocks = robot.findall("ros2_control")
    if hardware or not blocks:
        for block in blocks:
            robot.remove(block)
        add_control_block(robot, model, hardware or Hardware())
    return to_text(robot)


def check_effort_interfaces(urdf: str, source: str) -> None:
    """Refuse a description whose hardware cannot take a torque at each actuated joint."""
    driven = parse_xml(urdf).iterfind("ros2_control/joint/command_interface[@name='effort']/..")
    names = {joint.get("name") for joint in driven}
    for joint in parse_urdf(urdf).actuated:
        if joint.name not in names:
            raise InputError(f"{source}: joint '{joint.name}' has no effort command interface")
