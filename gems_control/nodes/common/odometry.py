"""A root's state as odometry and, where tf2 is installed, as a transform."""

import importlib.util
from typing import Any

import numpy as np
import pinocchio as pin
from geometry_msgs.msg import TransformStamped, Vector3
from nav_msgs.msg import Odometry
from rclpy.time import Time
from std_msgs.msg import Header

from gems_control.estimation.drift import Drift
from gems_control.nodes import topics
from gems_control.nodes.common.loop import LoopNode
from gems_control.runtime.gating import GateCycle
from gems_control.runtime.values import ESTIMATED_WORLD
from gems_description.model import Array

_RATE = 50.0  # Hz
_FOOTPRINT = "base_footprint"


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


def _transform(parent: Any, child: str, placed: Array) -> TransformStamped:
    """From a header that names the parent, and a position with its quaternion."""
    pose = odometry("", "", 0, placed, np.zeros(6)).pose.pose
    moved = TransformStamped(header=parent, child_frame_id=child)
    moved.transform.translation = Vector3(x=pose.position.x, y=pose.position.y, z=pose.position.z)
    moved.transform.rotation = pose.orientation
    return moved


class EstimatePublisher:
    """Publishes beside the loop, while someone listens."""

    def __init__(self, node: LoopNode, root: str, cycle: GateCycle, in_odom: bool) -> None:
        self._root = root
        self._cycle = cycle
        self._in_odom = in_odom
        self._publishers = [node.create_publisher(Odometry, topics.ESTIMATE, 10)]
        if importlib.util.find_spec("tf2_msgs"):
            from tf2_msgs.msg import TFMessage

            self._publishers.append(node.create_publisher(TFMessage, "tf", 100))
        self._drift = Drift()
        node.chores.append(self._count_the_way)
        node.every(
            1 / _RATE,
            self._publish,
            only_while=lambda: any(p.get_subscription_count() for p in self._publishers),
        )

    def _count_the_way(self) -> None:
        if state := self._cycle.commands.call(self._cycle.root_state):
            self._drift.advance(state[3])

    def _publish(self) -> None:
        if not (state := self._cycle.commands.call(self._cycle.root_state)):
            return
        stamp, placed, moving, footprint = state
        message = odometry(ESTIMATED_WORLD, self._root, stamp, placed, moving)
        message.pose.covariance, message.twist.covariance = self._drift.covariances()
        self._publishers[0].publish(message)
        for publisher in self._publishers[1:]:
            seen = pin.XYZQUATToSE3(placed).actInv(pin.XYZQUATToSE3(footprint))
            in_root = Header(stamp=message.header.stamp, frame_id=self._root)
            moves = [_transform(in_root, _FOOTPRINT, pin.SE3ToXYZQUAT(seen))]
            moves += [_transform(message.header, self._root, placed)] if self._in_odom else []
            publisher.publish(publisher.msg_type(transforms=moves))
