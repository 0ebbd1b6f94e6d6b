"""Goals that arrive on ``vmc/goal/<coordinate>``."""

import functools
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from sensor_msgs.msg import JointState

from gems_control.nodes import topics
from gems_control.runtime.control import ControlCycle
from gems_control.runtime.goals import send_joints, send_pose, streamed_goals
from gems_control.vmc.mechanism import Part
from gems_description.errors import InputError


class GoalTopics:
    """Subscribes for each goal of the running mechanism, and tells `taken` the path of each it passes on."""

    def __init__(self, node: Node, cycle: ControlCycle, taken: Callable[[set[str]], None]) -> None:
        self._node = node
        self._cycle = cycle
        self._taken = taken
        self._subscriptions = [
            node.create_subscription(
                JointState if part.signal.axes.names else PoseStamped,
                topics.GOALS + part.name,
                functools.partial(self._receive, part),
                10,
            )
            for part in streamed_goals(cycle.live.mechanism)
        ]

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def _receive(self, part: Part, message: Any) -> None:
        try:
            if part.signal.axes.names:
                send_joints(self._cycle, part, message.name, message.position)
            else:
                position = [getattr(message.pose.position, axis) for axis in "xyz"]
                orientation = [getattr(message.pose.orientation, axis) for axis in "xyzw"]
                frame = message.header.frame_id.lstrip("/")
                send_pose(self._cycle, part, frame, position, orientation)
            self._taken({part.settings["goal"].path})
        except InputError as error:
            self._node.get_logger().error(
                f"ignored a goal on {topics.GOALS}{part.name}: {error}", throttle_duration_sec=1.0
            )
