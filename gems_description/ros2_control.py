"""The ``<ros2_control>`` block and the controllers' parameters, both from one model."""

import xml.etree.ElementTree as ET
from dataclasses import dataclass, field
from typing import Any

from gems_description.model import Array, Joint, Model, Sensor, control_parameter
from gems_description.plant import PlantSettings
from gems_description.urdf_writer import add, numbers

MOCK_PLUGIN = "mock_components/GenericSystem"
UPDATE_RATE = 1000  # Hz
EFFORT_CONTROLLER = "effort_controller"
HEARTBEAT_CONTROLLER = "heartbeat_controller"

_MOCK_PACKAGES = ("mock_components/", "fake_components/")
_GRAVITY = 9.81  # m/s^2
_FORWARD = "forward_command_controller/ForwardCommandController"
_SENSOR_INTERFACES = {
    "imu": [f"orientation.{axis}" for axis in "xyzw"]
    + [f"{name}.{axis}" for name in ("angular_velocity", "linear_acceleration") for axis in "xyz"],
    "force_torque": [f"{name}.{axis}" for name in ("force", "torque") for axis in "xyz"],
}
_BROADCASTERS = {
    "imu": "imu_sensor_broadcaster/IMUSensorBroadcaster",
    "force_torque": "force_torque_sensor_broadcaster/ForceTorqueSensorBroadcaster",
}


@dataclass(frozen=True)
class Hardware:
    """The hardware plugin, its parameters, and whether it has a heartbeat interface."""

    plugin: str = MOCK_PLUGIN
    parameters: dict[str, str] = field(default_factory=dict)
    heartbeat: bool = True


def add_control_block(robot: ET.Element, model: Model, hardware: Hardware) -> None:
    """Append the block that declares `model`'s interfaces and carries its drive data."""
    block = add(robot, "ros2_control", name=f"{model.name}_system", type="system")
    plugin = add(block, "hardware")
    add(plugin, "plugin", hardware.plugin)
    for name, value in hardware.parameters.items():
        add(plugin, "param", value, name=name)
    for joint in model.moving:
        _add_joint(block, joint, model.plant.command)
    readings = {"orientation.w": 1.0}
    if hardware.plugin == MOCK_PLUGIN:
        readings |= _readings_at_rest(model)  # Its sensors never change.
    for sensor in (sensor for sensor in model.sensors if not sensor.estimated):
        element = add(block, "sensor", name=sensor.name)
        add(element, "param", sensor.link, name="frame_id")
        for interface in _SENSOR_INTERFACES[sensor.kind]:
            _add_state(element, interface, readings.get(interface, 0.0))
    if hardware.heartbeat:
        gpio = add(block, "gpio", name="heartbeat")
        add(gpio, "command_interface", name="counter")
        _add_state(gpio, "counter", 0.0)


def _readings_at_rest(model: Model) -> dict[str, float]:
    """What an upright IMU and the foot sensors read while the robot stands evenly."""
    weight = _GRAVITY * sum(link.mass for link in model.links.values())
    feet = sum(sensor.kind == "force_torque" for sensor in model.sensors)
    return {"linear_acceleration.z": _GRAVITY, "force.z": weight / max(feet, 1)}


def is_mock(robot: ET.Element) -> bool:
    """Whether all the hardware that a ``<robot>`` element declares is mock hardware."""
    plugins = robot.iterfind("ros2_control/hardware/plugin")
    return all((plugin.text or "").strip().startswith(_MOCK_PACKAGES) for plugin in plugins)


def has_heartbeat(robot: ET.Element) -> bool:
    """Whether a ``<robot>`` element declares the heartbeat's interface."""
    return robot.find("ros2_control/gpio[@name='heartbeat']") is not None


def joints_with_command(robot: ET.Element, interface: str) -> set[str]:
    """The joints for which a ``<robot>`` element declares a command interface, such as position."""
    joints = robot.iterfind(f"ros2_control/joint/command_interface[@name='{interface}']/..")
    return {joint.get("name", "") for joint in joints}


def _add_joint(block: ET.Element, joint: Joint, commands: tuple[str, ...]) -> None:
    element = add(block, "joint", name=joint.name)
    for name, value in joint.drive.parameters().items():
        if value or joint.mimic is None:
            add(element, "param", numbers(value), name=control_parameter(name))
    # ros2_control refuses a command interface on a follower.
    for interface in commands if joint.mimic is None and not joint.passive else ():
        add(element, "command_interface", name=interface)
    for interface, initial in (("position", joint.ready), ("velocity", 0.0), ("effort", 0.0)):
        _add_state(element, interface, initial)


def _add_state(parent: ET.Element, name: str, initial: float) -> None:
    add(add(parent, "state_interface", name=name), "param", numbers(initial), name="initial_value")


def broadcaster_name(sensor: Sensor) -> str:
    return "imu_sensor_broadcaster" if sensor.kind == "imu" else f"{sensor.name}_broadcaster"


def controllers(model: Model, *, heartbeat: bool, sensors: bool) -> dict[str, dict[str, Any]]:
    """Each controller's parameters, its ``type`` among them, by controller name."""
    result: dict[str, dict[str, Any]] = {
        "joint_state_broadcaster": {
            "type": "joint_state_broadcaster/JointStateBroadcaster",
            # The second topic costs a Python client gaps of tens of milliseconds.
            "publish_dynamic_joint_states": False,
        },
        model.plant.controller: {
            "type": _FORWARD,
            "joints": [joint.name for joint in model.actuated],
            "interface_name": "effort",
        },
    }
    for interface, name in model.plant.servo.items():
        result[name] = result[model.plant.controller] | {"interface_name": interface}
    for interface, name in resting_controllers(model.plant).items():
        result[name] = result[model.plant.controller] | {"interface_name": interface}
    if heartbeat:
        result[HEARTBEAT_CONTROLLER] = {
            "type": _FORWARD,
            "joints": ["heartbeat"],
            "interface_name": "counter",
        }
    for sensor in model.sensors if sensors else ():
        if sensor.estimated or sensor.topic:
            continue
        result[broadcaster_name(sensor)] = {
            "type": _BROADCASTERS[sensor.kind],
            "sensor_name": sensor.name,
            "frame_id": sensor.link,
        }
    return result


def resting_controllers(plant: PlantSettings) -> dict[str, str]:
    """By interface, the forward controllers through which a servo is left without our torque."""
    interfaces = plant.command if "position" in plant.command else ()
    return {interface: f"{plant.controller}_resting_{interface}" for interface in interfaces}


def holding_controller(model: Model, gains: tuple[Array, Array] | None = None) -> dict[str, Any]:
    """The parameters of a controller that keeps the driven joints where they are as it starts.

    It commands positions or, with each joint's stiffness and damping as `gains`, efforts.
    """
    names = [joint.name for joint in model.actuated]
    parameters: dict[str, Any] = {
        "type": "joint_trajectory_controller/JointTrajectoryController",
        "joints": names,
        "command_interfaces": ["effort" if gains else "position"],
        "state_interfaces": ["position", "velocity"] if gains else ["position"],
    }
    if gains:
        pairs = zip(names, *gains, strict=True)
        parameters["gains"] = {name: {"p": float(p), "d": float(d)} for name, p, d in pairs}
    return parameters


def controllers_file(
    by_name: dict[str, dict[str, Any]], rate: float = UPDATE_RATE
) -> dict[str, Any]:
    """The parameter file for a manager at `rate` [Hz] and its spawners, valid in any namespace."""
    # The default of enforce_command_limits differs between ROS releases.
    manager: dict[str, Any] = {"update_rate": round(rate), "enforce_command_limits": True}
    sections = {"controller_manager": manager}
    for name, parameters in by_name.items():
        manager[name] = {"type": parameters["type"]}
        sections[name] = {key: value for key, value in parameters.items() if key != "type"}
    return {f"/**/{name}": {"ros__parameters": values} for name, values in sections.items()}
