"""The URDF that a setup's nodes read."""

import dataclasses
from pathlib import Path

from gems_control.bringup.setups import Setup
from gems_description import gazebo
from gems_description.errors import InputError
from gems_description.extension import set_drive, set_plant
from gems_description.generate import generate_urdf
from gems_description.identification import identified
from gems_description.robot_file import adapted_urdf
from gems_description.ros2_control import MOCK_PLUGIN, Hardware, add_control_block, is_mock
from gems_description.urdf_reader import parse_urdf, parse_xml
from gems_description.urdf_writer import to_text


def describe_robot(setup: Setup, controllers_file: Path, running: str = "") -> str:
    """The description with the robot file and the identification laid over it, fit for the plant.

    Args:
        setup: With its plant, mount and namespace checked.
        controllers_file: Where gz_ros2_control is to find its controllers.
        running: The ``robot_description`` of a robot that is up, where no file describes it.
    """
    if setup.attaches:
        if setup.needs_running_description and not running:
            raise InputError(f"{setup.robot}: it has no 'urdf', and no running robot gave one")
        urdf = adapted_urdf(setup.robot, urdf=setup.urdf, body=setup.body, text=running)
    else:
        urdf = _with_control_block(setup)
    urdf = identified(urdf, setup.identification)
    standing = setup.mount == "floor"
    if setup.plant == "gazebo":
        return gazebo.for_gazebo(urdf, standing=standing)
    if setup.plant == "gz_ros2_control":
        return gazebo.for_gazebo(urdf, (str(controllers_file), setup.namespace), standing=standing)
    return urdf


def _with_control_block(setup: Setup) -> str:
    """A description keeps its own ``<ros2_control>`` blocks, unless other hardware is chosen."""
    hardware = setup.hardware
    if setup.plant == "gz_ros2_control":
        hardware = Hardware(gazebo.HARDWARE_PLUGIN, heartbeat=False)
    if not (setup.robot or setup.urdf):
        return generate_urdf(setup.body, None, hardware)

    text = adapted_urdf(setup.robot, urdf=setup.urdf, body=setup.body)
    model = parse_urdf(text)
    robot = parse_xml(text)
    blocks = robot.findall("ros2_control")
    if setup.plant == "ros2_control" and setup.robot and not (hardware or blocks):
        raise InputError(
            f"{setup.robot}: the description has no <ros2_control> block. Give the xacro arguments "
            f"that add one, or hardware_plugin:= (for a rehearsal, {MOCK_PLUGIN})"
        )
    if hardware or not blocks:
        for block in blocks:
            robot.remove(block)
        hardware = hardware or Hardware()
        heartbeat = hardware.heartbeat and model.plant.heartbeat
        add_control_block(robot, model, dataclasses.replace(hardware, heartbeat=heartbeat))
    unlike_mock = model.plant.adds_gravity or model.plant.effort != "motor"
    if setup.plant == "ros2_control" and unlike_mock and is_mock(robot):
        set_plant(robot, {"effort": "none"})  # Mock hardware only echoes the command.
    if setup.plant == "gz_ros2_control" or (setup.plant == "ros2_control" and is_mock(robot)):
        for joint in (joint for joint in model.moving if joint.drive.effort_sign < 0):
            set_drive(robot, joint.name, {"effort_sign": 1.0})  # Neither imitates the real driver.
    return to_text(robot)
