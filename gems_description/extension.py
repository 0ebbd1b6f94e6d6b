"""Writing the ``<gems>`` element, in which a URDF carries what its format has no place for.

Other tools ignore it. All values are SI, and they override those of ``<ros2_control>``::

    <gems>
      <plant rate="500" adds_gravity="true"/>
      <drive joint="elbow" ready="1.2" reflected_inertia="0.1"/>
      <drive joint="finger" passive="true"/>
      <sensor name="pelvis_imu" kind="imu" link="pelvis"/>
      <sole link="left_foot" size="0.2 0.08" centre="0.03 0 -0.04"/>
      <gripper name="hand" width="0.08" max_force="70">
        <finger joint="finger" open="0.04" closed="0"/>
      </gripper>
    </gems>
"""

import dataclasses
import xml.etree.ElementTree as ET
from collections.abc import Mapping

from gems_description.gripper import Gripper
from gems_description.model import Model, Sensor, Vector, control_parameter
from gems_description.urdf_writer import add, numbers

TAG = "gems"
Value = float | bool | str | tuple[str, ...]


def set_drive(robot: ET.Element, joint: str, values: Mapping[str, float | bool]) -> None:
    """Set fields of a joint's `Drive`, or its ``ready`` or ``passive``, in a ``<robot>`` element.

    A ``<ros2_control>`` parameter of the same name is kept in step.
    """
    _entry(robot, "drive", joint=joint).attrib |= {k: _text(v) for k, v in values.items()}
    parameters = {control_parameter(key): value for key, value in values.items()}
    for controlled in robot.iterfind("ros2_control/joint"):
        for parameter in controlled.iterfind("param") if controlled.get("name") == joint else ():
            if (name := parameter.get("name", "")) in parameters:
                parameter.text = _text(parameters[name])


def set_plant(robot: ET.Element, values: Mapping[str, Value]) -> None:
    """Set fields of the robot's `PlantSettings`."""
    _entry(robot, "plant").attrib |= {key: _text(value) for key, value in values.items()}


def set_sensor(robot: ET.Element, sensor: Sensor) -> None:
    """Declare a sensor. Those of its kind in ``<ros2_control>`` are then left unused."""
    key = {"link": sensor.link} if sensor.kind == "force_torque" else {}
    entry = _entry(robot, "sensor", kind=sensor.kind, **key)
    entry.attrib = {k: _text(value) for k, value in dataclasses.asdict(sensor).items() if value}


def set_sole(robot: ET.Element, link: str, size: Vector, centre: Vector) -> None:
    """Give a foot a sole of `size` along its x and y [m], about `centre` [m] in its frame."""
    _entry(robot, "sole", link=link).attrib |= {"size": numbers(*size), "centre": numbers(*centre)}


def set_gripper(robot: ET.Element, gripper: Gripper) -> None:
    """Declare a gripper. Its joints are passive to the arm."""
    entry = _entry(robot, "gripper", name=gripper.name)
    entry.clear()
    for key, value in dataclasses.asdict(gripper).items():
        if value and not isinstance(value, tuple):
            entry.set(key, _text(value))
    for joint, wide, shut in zip(gripper.joints, gripper.open, gripper.closed, strict=True):
        add(entry, "finger", joint=joint, open=numbers(wide), closed=numbers(shut))
        set_drive(robot, joint, {"passive": True, "ready": wide})


def add_extension(robot: ET.Element, model: Model) -> None:
    """Write the drives, ready pose and sensors of a model that was built from a body file."""
    for joint in model.moving:
        if joint.mimic is None:
            set_drive(robot, joint.name, joint.drive.parameters() | {"ready": joint.ready})
    for sensor in model.sensors:
        set_sensor(robot, sensor)


def _entry(robot: ET.Element, tag: str, **key: str) -> ET.Element:
    """The child of ``<gems>`` that has these attributes, made if there is none."""
    extension = robot.find(TAG)
    if extension is None:
        extension = add(robot, TAG)
    for entry in extension.iterfind(tag):
        if key.items() <= entry.attrib.items():
            return entry
    return add(extension, tag, **key)


def _text(value: Value) -> str:
    if isinstance(value, tuple):
        return " ".join(value)
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else numbers(value)
