"""The same robot and mechanism in `virtualmodelcontrol`, an independent implementation."""

from typing import Any

import numpy as np
import pinocchio as pin

from gems_control.dynamics.robot import GRAVITY, Robot
from gems_description.errors import optional_module
from gems_description.model import Mimic, Model


def library() -> Any:
    return optional_module("virtualmodelcontrol", "this comparison")


def _kinematics(model: Model) -> Any:
    """The peer's model of a tree of revolute joints. Links share their parents' expressions."""
    casadi = optional_module("casadi", "this comparison")
    names = [j.name for j in model.actuated]
    joint_to = {joint.child: joint for joint in model.joints.values()}
    known: dict[tuple[int, str], Any] = {}

    def frame(q: Any, link: str, _: Any) -> Any:
        if link == model.root:
            return casadi.SX.eye(3), casadi.SX.zeros(3)
        key = (q[0].element_hash(), link)
        if key not in known:
            joint = joint_to[link]
            rotation, position = frame(q, joint.parent, None)
            mimic = joint.mimic or Mimic(joint.name)
            origin = joint.origin.matrix()
            angle = mimic.multiplier * q[names.index(mimic.leader)] + mimic.offset
            along = np.outer(joint.axis, joint.axis)
            across = casadi.cos(angle) * (np.eye(3) - along) + casadi.sin(angle) * pin.skew(
                np.array(joint.axis)
            )
            known[key] = (
                rotation @ origin[:3, :3] @ (along + across),
                position + rotation @ origin[:3, 3],
            )
        return known[key]

    return library().models.FunctionModel(frame, len(names), sites=list(model.links))


class PeerRobot:
    """A robot as the peer's mechanism, with a mass on each link."""

    def __init__(self, robot: Robot) -> None:
        peer = library()
        self.size = len(robot.joint_names)
        self.model = _kinematics(robot.model)
        self.mechanism = peer.Mechanism("robot", model=self.model)
        for name, link in robot.model.links.items():
            self.mechanism.add(
                name,
                peer.PointMass(
                    peer.FramePoint(self.model, name, offset=link.centre.xyz), link.mass
                ),
            )

    def translate(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """The peer's components, for a nested mechanism of the types that the benchmark uses."""
        peer = library()
        coordinates = {}
        components = {}
        for name, entry in parameters["coordinates"].items():
            goal = entry.get("goal")
            if entry["type"] == "FrameOrientation":
                coordinates[name] = peer.OrientationError(self.model, entry["frame"], goal=goal)
                continue
            if entry["type"] == "Joints":
                value = self.mechanism.joint(slice(0, self.size))
            else:
                value = peer.FramePoint(self.model, entry["frame"], offset=entry["offset"])
            coordinates[name] = (
                value
                if goal is None
                else value - peer.Ref(name, value.dim, np.full(value.dim, goal))
            )
        for name, entry in parameters["components"].items():
            if entry["type"] == "GravityCompensation":
                components[name] = peer.GravityCompensation(
                    self.mechanism, gravity=(0.0, 0.0, -GRAVITY)
                )
            else:
                gains = {
                    k: v for k, v in entry.items() if k not in ("type", "coordinate", "enabled")
                }
                components[name] = getattr(peer, entry["type"])(
                    coordinates[entry["coordinate"]], **gains
                )
        return components

    def compile(self, components: dict[str, Any]) -> Any:
        peer = library()
        virtual = peer.Mechanism("controller")
        for name, component in components.items():
            virtual.add(name, component)
        return peer.compile(peer.VirtualMechanismSystem(self.mechanism, virtual))
