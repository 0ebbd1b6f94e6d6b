"""An identification file's ``offsets``: by how much the encoders and the IMU read wrong.

They are built into the description, as frames that are turned by as much. So no reader of a sensor
needs to know of them.
"""

import math
import xml.etree.ElementTree as ET
from dataclasses import dataclass, field, replace

import numpy as np

from gems_description.extension import set_sensor
from gems_description.feet import imu_of
from gems_description.files.document import Section
from gems_description.model import Array, Joint, Link, Model, Origin, Vector, rotation_about
from gems_description.urdf_writer import add, numbers

LARGEST = 0.1
"""The offset [rad] past which a joint is mounted or homed wrongly, and not merely imprecise."""

_IMU_LINK = "imu_as_mounted"


def _rpy(rotation: Array) -> Vector:
    """The yaw first, so that the rest is exact even where the pitch is a right angle."""
    yaw = math.atan2(rotation[1, 0], rotation[0, 0])
    rest = rotation_about((0.0, 0.0, 1.0), -yaw) @ rotation
    return math.atan2(-rest[1, 2], rest[1, 1]), math.atan2(-rest[2, 0], rest[0, 0]), yaw


@dataclass(frozen=True)
class Offsets:
    """In radians.

    Attributes:
        encoders: By joint, its reading less its true position.
        imu: The roll, pitch and yaw of the IMU in its link; empty if that is not known.
    """

    encoders: dict[str, float] = field(default_factory=dict)
    imu: Vector = ()

    @classmethod
    def read(cls, section: Section, model: Model) -> "Offsets":
        section.allow("encoders", "imu")
        turning = [joint.name for joint in model.actuated if joint.kind != "prismatic"]
        listed = section.section("encoders").allow(*turning)
        encoders = {name: listed.number(name, "rad") for name in listed.data}
        imu = section.vector("imu", "rad", 3) if "imu" in section else ()
        if max(map(abs, (*encoders.values(), *imu)), default=0.0) > LARGEST:
            raise section.error(
                "", f"each must be at most {LARGEST:g} rad; bare numbers are radians"
            )
        return cls(encoders, imu)

    def are_in(self, model: Model) -> bool:
        """Whether a model has these offsets built in, by the IMU's."""
        mount = model.joints.get(_IMU_LINK)
        return bool(np.allclose(mount.origin.rpy if mount else np.zeros(3), self.imu or 0.0))

    def laid_over(self, model: Model) -> Model:
        joints = dict(model.joints)
        for name, offset in self.encoders.items():
            joint = joints[name]
            turned = joint.origin.matrix()[:3, :3] @ rotation_about(joint.axis, -offset)
            joints[name] = replace(joint, origin=Origin(joint.origin.xyz, _rpy(turned)))
        if not self.imu:
            return replace(model, joints=joints)
        imu = imu_of(model)
        joints[_IMU_LINK] = Joint(_IMU_LINK, "fixed", imu.link, _IMU_LINK, Origin(rpy=self.imu))
        sensors = tuple(replace(s, link=_IMU_LINK) if s is imu else s for s in model.sensors)
        links = model.links | {_IMU_LINK: Link(_IMU_LINK)}
        return replace(model, links=links, joints=joints, sensors=sensors)

    def write(self, robot: ET.Element, model: Model) -> None:
        """Change a ``<robot>`` element to a `model` that came from `laid_over`."""
        if self.imu:
            add(robot, "link", name=_IMU_LINK)
            mount = add(robot, "joint", name=_IMU_LINK, type="fixed")
            add(mount, "parent", link=model.joints[_IMU_LINK].parent)
            add(mount, "child", link=_IMU_LINK)
            for sensor in model.sensors:
                if sensor.kind == "imu":
                    set_sensor(robot, sensor)
        for element in robot.iterfind("joint"):
            if (name := element.attrib["name"]) in self.encoders or name == _IMU_LINK:
                for old in element.findall("origin"):
                    element.remove(old)
                origin = model.joints[name].origin
                add(element, "origin", xyz=numbers(*origin.xyz), rpy=numbers(*origin.rpy))
