"""Goals that arrive on ``vmc/goal/<coordinate>``."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pinocchio as pin
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from sensor_msgs.msg import JointState

from gems_control.nodes import topics
from gems_control.nodes.odometry import ESTIMATED_WORLD
from gems_control.vmc import Controller, FrameOrientation
from gems_control.vmc.drawing import in_world, is_point
from gems_control.vmc.mechanism import Part
from gems_control.vmc.parameters import START
from gems_description.errors import InputError, unknown


class GoalTopics:
    """Subscribes for each goal of a point, an orientation or joints, and calls `accept(path, goal)`."""

    def __init__(
        self, node: Node, controller: Controller, accept: Callable[[str, list[float]], None]
    ) -> None:
        self._node, self._controller, self._accept = node, controller, accept
        self._subscriptions = []
        for part in controller.mechanism.coordinates.values():
            if "goal" in part.settings and (
                part.signal.axes.names or part.type is FrameOrientation or is_point(part)
            ):
                kind = JointState if part.signal.axes.names else PoseStamped
                callback = functools.partial(self._receive, part)
                self._subscriptions.append(
                    node.create_subscription(kind, topics.GOALS + part.name, callback, 10)
                )

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def _receive(self, part: Part, message: Any) -> None:
        try:
            goal = (
                self._joints(part, message) if part.signal.axes.names else self._pose(part, message)
            )
            self._accept(part.settings["goal"].path, goal)
        except InputError as error:
            self._node.get_logger().error(
                f"ignored a goal on {topics.GOALS}{part.name}: {error}", throttle_duration_sec=1.0
            )

    def _joints(self, part: Part, message: JointState) -> list[float]:
        """Joints that the message leaves out keep their goals."""
        setting, names = part.settings["goal"], part.signal.axes.names
        goal = setting.numbers(setting.value)[0]
        if setting.value == START:
            goal = self._controller.program.numbers[setting.start : setting.start + setting.size]
        goals = dict(zip(names, goal.tolist(), strict=True))
        if not message.name or len(message.name) != len(message.position):
            raise InputError(
                f"it has {len(message.name)} names and {len(message.position)} positions"
            )
        for name, position in zip(message.name, message.position, strict=True):
            if name not in goals:
                raise InputError(unknown("joint", name, names))
            goals[name] = position
        return list(goals.values())

    def _pose(self, part: Part, message: PoseStamped) -> list[float]:
        """A goal in a link's frame is taken where that link is now."""
        robot, pose = self._controller.robot, message.pose
        q, frame = self._controller.program.kinematics.q.copy(), message.header.frame_id.lstrip("/")
        # Into the frame that the coordinate is seen from, which an empty frame_id stands for.
        to_own: Any = np.eye(4)
        if frame:
            to_own = (
                np.eye(4)
                if robot.floating and frame == ESTIMATED_WORLD
                else robot.frame_pose(q, frame)
            )
            if not in_world(part, self._controller.mechanism):
                to_own = np.linalg.solve(robot.frame_pose(q, robot.model.root), to_own)
        if part.type is not FrameOrientation:
            return list(
                (to_own @ (pose.position.x, pose.position.y, pose.position.z, 1.0))[:3].tolist()
            )
        quaternion = np.array([getattr(pose.orientation, axis) for axis in "xyzw"])
        if not abs(np.linalg.norm(quaternion) - 1) < 0.05:
            raise InputError(f"the orientation {quaternion} is not a unit quaternion")
        return list(
            pin.log3(to_own[:3, :3] @ pin.Quaternion(quaternion).normalized().matrix()).tolist()
        )
