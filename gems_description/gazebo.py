"""A description made fit for Gazebo, whose engines have no rotor inertia."""

import dataclasses
import xml.etree.ElementTree as ET

import numpy as np

from gems_description.model import Joint, Link, Model, Origin
from gems_description.urdf_reader import parse_urdf, parse_xml
from gems_description.urdf_writer import add, add_inertial, to_text

HARDWARE_PLUGIN = "gz_ros2_control/GazeboSimSystem"
_NOT_SIMULATED = ("reflected_inertia", "coulomb_friction", "viscous_friction")


def for_gazebo(urdf: str, manager: tuple[str, str] | None = None, *, standing: bool = False) -> str:
    """Fold each rotor into the link that it turns, and hang the root on the gantry unless `standing`.

    The nodes read this same text, so their model is Gazebo's exactly. `manager` is the controllers'
    file and the namespace, for gz_ros2_control.
    """
    model, robot = parse_urdf(urdf), parse_xml(urdf)
    links = {element.get("name"): element for element in robot.iterfind("link")}
    for joint in (j for j in model.moving if j.drive.reflected_inertia):
        _remove(links[joint.child], "inertial")
        add_inertial(links[joint.child], _with_rotor(model.links[joint.child], joint))
    # Friction goes too: the engine that couples mimic joints does not apply it.
    for element in robot.iterfind("joint"):
        _remove(element, "dynamics")
    for element in robot.iterfind("ros2_control/joint"):
        for name in _NOT_SIMULATED:
            _remove(element, f"param[@name='{name}']")
    extension = add(robot, "gazebo")
    if model.root != "world" and not standing:
        gantry = add(extension, "joint", name="gantry", type="fixed")
        add(gantry, "parent", "world")
        add(gantry, "child", model.root)
    if manager:
        plugin = add(
            extension,
            "plugin",
            filename="gz_ros2_control-system",
            name="gz_ros2_control::GazeboSimROS2ControlPlugin",
        )
        add(plugin, "parameters", manager[0])
        add(add(plugin, "ros"), "namespace", manager[1])
        if standing:
            _add_sensors(robot, extension, model)
    return to_text(robot)


def _add_sensors(robot: ET.Element, extension: ET.Element, model: Model) -> None:
    """gz_ros2_control pairs Gazebo's sensors with the control block's by name."""
    for system, name in (("imu", "Imu"), ("forcetorque", "ForceTorque")):
        add(
            extension,
            "plugin",
            filename=f"gz-sim-{system}-system",
            name=f"gz::sim::systems::{name}",
        )
    joint_to = {joint.child: joint.name for joint in model.joints.values()}
    for sensor in model.sensors:
        place = add(
            robot,
            "gazebo",
            reference=sensor.link if sensor.kind == "imu" else joint_to[sensor.link],
        )
        element = add(place, "sensor", name=sensor.name, type=sensor.kind)
        add(element, "always_on", "true")
        add(element, "update_rate", "1000")


def _remove(parent: ET.Element, path: str) -> None:
    for child in parent.findall(path):
        parent.remove(child)


def _with_rotor(link: Link, joint: Joint) -> Link:
    """Add a weightless disc about the joint's axis: the least that a real body allows across it."""
    axes = link.centre.matrix()[:3, :3]
    xx, xy, xz, yy, yz, zz = link.inertia
    inertia = axes @ np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]) @ axes.T
    inertia += joint.drive.reflected_inertia * (np.eye(3) + np.outer(joint.axis, joint.axis)) / 2
    return dataclasses.replace(
        link, centre=Origin(link.centre.xyz), inertia=tuple(inertia[np.triu_indices(3)])
    )
