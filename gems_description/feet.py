"""A standing robot's soles and IMU, as its URDF declares them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gems_description.errors import InputError
from gems_description.model import Array, Model, Sensor


@dataclass(frozen=True)
class Foot:
    """A link with a force sensor. Its sole is the bottom of its box; positions are in its frame."""

    sensor: Sensor
    centre: Array
    half_sizes: Array

    @property
    def link(self) -> str:
        return self.sensor.link

    def corners(self, margin: float = 0.0) -> Array:
        """The sole's four corners, each `margin` in from its edges."""
        reach = np.maximum(self.half_sizes - margin, 0.0)
        return self.centre + np.array([(x, y, 0.0) for x in (-1, 1) for y in (-1, 1)]) * (*reach, 0)


def feet_of(model: Model) -> list[Foot]:
    feet = []
    for sensor in (s for s in model.sensors if s.kind == "force_torque"):
        boxes = [shape for shape in model.links[sensor.link].shapes if shape.kind == "box"]
        if not boxes or any(boxes[0].origin.rpy):
            raise InputError(
                f"foot '{sensor.link}' has no sole: give its size and centre under 'feet' in a "
                "robot file, or an unturned visual box in the URDF"
            )
        centre = np.subtract(boxes[0].origin.xyz, (0, 0, boxes[0].size[2] / 2))
        feet.append(Foot(sensor, centre, np.array(boxes[0].size[:2]) / 2))
    if not feet:
        raise InputError(
            "to stand, a robot needs a force-torque sensor on each foot: name the links under "
            "'feet' in a robot file, or as each sensor's frame_id in <ros2_control>"
        )
    return feet


def imu_of(model: Model) -> Sensor:
    for sensor in model.sensors:
        if sensor.kind == "imu":
            return sensor
    raise InputError(
        "to stand, a robot needs an IMU: name its link under 'imu' in a robot file, or as the "
        "sensor's frame_id in <ros2_control>"
    )


def leg_joints(model: Model) -> NDArray[np.bool_]:
    """For each actuated joint, whether it lies between the root and a foot."""
    return joints_above(model, [foot.link for foot in feet_of(model)])


def joints_above(model: Model, links: Sequence[str]) -> NDArray[np.bool_]:
    """For each actuated joint, whether it lies between the root and one of those links."""
    joint_to = {joint.child: joint for joint in model.joints.values()}
    above = set()
    for link in links:
        while joint := joint_to.get(link):
            above.add(joint.mimic.leader if joint.mimic else joint.name)
            link = joint.parent
    return np.array([joint.name in above for joint in model.actuated])


def standing_height(model: Model) -> float:
    """Height [m] of the upright root above the lowest sole, in the ready pose."""
    placed = model.placements({joint.name: joint.ready for joint in model.actuated})
    return -min(float((placed[foot.link] @ (*foot.centre, 1))[2]) for foot in feet_of(model))


def ankle_joints(model: Model) -> NDArray[np.bool_]:
    """Per actuated joint, whether it is a leg's, in the lowest quarter of the root's height."""
    placed = model.placements({joint.name: joint.ready for joint in model.actuated})
    depths = np.array([-placed[joint.child][2, 3] for joint in model.actuated])
    return leg_joints(model) & (depths >= 0.75 * standing_height(model))


def half_sole(model: Model) -> float:
    """Half the length of the shortest sole [m]."""
    return float(min(foot.half_sizes[0] for foot in feet_of(model)))
