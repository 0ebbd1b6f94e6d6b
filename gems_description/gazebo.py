"""A description made fit for Gazebo, whose engines have no rotor inertia."""

import dataclasses
import math
import xml.etree.ElementTree as ET

import numpy as np

from gems_description.errors import InputError
from gems_description.extension import set_drive, set_plant, set_sensor
from gems_description.model import Array, Joint, Link, Model, Origin, Sensor, rotation_about
from gems_description.packages import Packages, locate_meshes
from gems_description.urdf_reader import parse_urdf, parse_xml
from gems_description.urdf_writer import add, add_inertial, numbers, to_text

HARDWARE_PLUGIN = "gz_ros2_control/GazeboSimSystem"
WORLD_CONTROL = "/world/gems/control"
"""The service that steps the shipped world."""
STEP = 0.001  # s, as in the shipped world
_NOT_SIMULATED = ("reflected_inertia", "coulomb_friction", "viscous_friction")


def for_gazebo(urdf: str, manager: tuple[str, str] | None = None, *, standing: bool = False) -> str:
    """Fold each rotor into the link that it turns, and hang the root on the gantry unless `standing`.

    The nodes read this same text, so their model is Gazebo's exactly. `manager` is the controllers'
    file and the namespace, for gz_ros2_control.
    """
    model = parse_urdf(urdf)
    robot = parse_xml(urdf)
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
    for element in robot.findall("gems/drive"):
        set_drive(robot, element.get("joint", ""), dict.fromkeys(_NOT_SIMULATED, 0.0))
    _fix_passive_joints(robot, model)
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
        _fit_to_plugin(robot, model)
        if standing:
            _add_sensors(robot, extension, model)
    return to_text(robot)


def steps_per_state(rate: float) -> int:
    """Gazebo's steps between two joint states at `rate` [Hz], which must be a whole number."""
    steps = 1 / (rate * STEP)
    if round(steps) < 1 or not math.isclose(steps, round(steps)):
        raise InputError(f"plant.rate: Gazebo steps at 1000 Hz, which {rate:g} Hz does not divide")
    return round(steps)


def _fit_to_plugin(robot: ET.Element, model: Model) -> None:
    # The engine couples a follower. If the plugin servos it too, the two fight.
    followers = {joint.name for joint in model.moving if joint.mimic}
    for element in robot.iterfind("ros2_control/joint"):
        if element.get("name") in followers:
            element.set("mimic", "false")
    # The plugin applies the command as it is, and its effort state differs between versions.
    set_plant(robot, {"adds_gravity": False, "effort": "none", "heartbeat": False})
    locate_meshes(robot, Packages(), installed_too=True)


def _fix_passive_joints(robot: ET.Element, model: Model) -> None:
    """Weld each passive joint in its ready position, as nothing in Gazebo would hold it."""
    placed = model.placements()
    for element in robot.iterfind("joint"):
        joint = model.joints[element.get("name", "")]
        if not joint.passive:
            continue
        child_to_parent = np.linalg.inv(placed[joint.parent]) @ placed[joint.child]
        element.set("type", "fixed")
        for part in ("origin", "axis", "limit", "mimic", "safety_controller"):
            _remove(element, part)
        xyz = numbers(*child_to_parent[:3, 3])
        add(element, "origin", xyz=xyz, rpy=numbers(*_roll_pitch_yaw(child_to_parent[:3, :3])))
        for holder in (*robot.iterfind("ros2_control"), *robot.iterfind("gems")):
            _remove(holder, f"joint[@name='{joint.name}']")
            _remove(holder, f"drive[@joint='{joint.name}']")


def _roll_pitch_yaw(rotation: Array) -> tuple[float, float, float]:
    # Roll comes from what the yaw leaves, so that a pitch of 90 degrees is no special case.
    yaw = math.atan2(rotation[1, 0], rotation[0, 0])
    rest = rotation_about((0.0, 0.0, 1.0), -yaw) @ rotation
    return math.atan2(-rest[1, 2], rest[1, 1]), math.atan2(-rest[2, 0], rest[0, 0]), yaw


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
        if sensor.kind == "imu":
            sensor = _move_to_root(robot, sensor, model.root)
        place = add(
            robot,
            "gazebo",
            reference=sensor.link if sensor.kind == "imu" else joint_to[sensor.link],
        )
        element = add(place, "sensor", name=sensor.name, type=sensor.kind)
        add(element, "always_on", "true")
        add(element, "update_rate", "1000")


def _move_to_root(robot: ET.Element, imu: Sensor, root: str) -> Sensor:
    """The engine gives velocities for the root alone, so a gyroscope elsewhere would read zero.

    It gives no accelerations at all.
    """
    moved = dataclasses.replace(imu, link=root, gravity_only=True)
    for frame in robot.iterfind(f"ros2_control/sensor[@name='{imu.name}']/param[@name='frame_id']"):
        frame.text = root
    set_sensor(robot, moved)
    return moved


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
