"""A root's state as odometry and, where tf2 is installed, as a transform."""

import importlib.util

from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry
from rclpy.time import Time

from gems_control.nodes import topics
from gems_control.nodes.common.loop import LoopNode
from gems_control.runtime.gating import GateCycle
from gems_control.runtime.values import ESTIMATED_WORLD
from gems_description.model import Array

_RATE = 50.0  # Hz


def odometry(world: str, root: str, stamp: int, placed: Array, moving: Array) -> Odometry:
    """From a position with its quaternion, and a twist in the root's axes."""
    message = Odometry(child_frame_id=root)
    message.header.frame_id = world
    message.header.stamp = Time(nanoseconds=stamp).to_msg()
    pose = message.pose.pose
    twist = message.twist.twist
    parts = (
        (pose.position, "xyz"),
        (pose.orientation, "xyzw"),
        (twist.linear, "xyz"),
        (twist.angular, "xyz"),
    )
    fields = ((part, axis) for part, axes in parts for axis in axes)
    for (part, axis), value in zip(fields, [*placed.tolist(), *moving.tolist()], strict=True):
        setattr(part, axis, value)
    return message


class EstimatePublisher:
    """Publishes beside the loop, while someone listens."""

    def __init__(self, node: LoopNode, root: str, cycle: GateCycle) -> None:
        self._root = root
        self._cycle = cycle
        self._publishers = [node.create_publisher(Odometry, topics.ESTIMATE, 10)]
        if importlib.util.find_spec("tf2_msgs"):
            from tf2_msgs.msg import TFMessage

            self._publishers.append(node.create_publisher(TFMessage, "tf", 100))
        node.every(
            1 / _RATE,
            self._publish,
            only_while=lambda: any(p.get_subscription_count() for p in self._publishers),
        )

    def _publish(self) -> None:
        if not (state := self._cycle.commands.call(self._cycle.root_state)):
            return
        message = odometry(ESTIMATED_WORLD, self._root, *state)
        self._publishers[0].publish(message)
        for publisher in self._publishers[1:]:
            moved = TransformStamped(header=message.header, child_frame_id=self._root)
            pose = message.pose.pose
            place = moved.transform.translation
            place.x = pose.position.x
            place.y = pose.position.y
            place.z = pose.position.z
            moved.transform.rotation = pose.orientation
            publisher.publish(publisher.msg_type(transforms=[moved]))
