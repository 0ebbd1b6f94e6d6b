"""What vmc is sent for its goals, on ``vmc/goal/``, ``vmc/pose/``, ``vmc/path/`` and ``vmc/chunk/``."""

import functools
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, MultiDOFJointTrajectory

from gems_control.nodes import topics
from gems_control.nodes.common.endpoints import plain
from gems_control.nodes.common.loop import LoopNode
from gems_control.nodes.common.presence import split_signature
from gems_control.nodes.vmc.feedback import StatusTopics
from gems_control.nodes.vmc.paths import path_from_bytes
from gems_control.nodes.vmc.trajectories import from_bytes
from gems_control.runtime.control import ControlCycle
from gems_control.runtime.goals import (
    PosePath,
    send_chunk,
    send_joints,
    send_path,
    send_pose,
    streamed_goals,
)
from gems_control.runtime.values import Quantity, orientation_of, quantity_of
from gems_control.serialization import cdr
from gems_control.vmc.parts import Part
from gems_description.errors import InputError


class GoalTopics:
    """Subscribes for each goal of the running mechanism, and tells `taken` the path of each it passes on."""

    def __init__(
        self,
        node: LoopNode,
        cycle: ControlCycle,
        statuses: StatusTopics,
        taken: Callable[[set[str]], None],
    ) -> None:
        self._node = node
        self._cycle = cycle
        self._statuses = statuses
        self._taken = taken
        self._subscriptions: list[Any] = []
        mechanism = cycle.live.mechanism
        for part in streamed_goals(mechanism):
            if quantity_of(part) is Quantity.JOINTS:
                self._subscribe(JointState, topics.GOALS, part, self._take_joints)
                self._subscribe(JointTrajectory, topics.CHUNKS, part, self._take_chunk)
                continue
            self._subscribe(PoseStamped, topics.GOALS, part, self._take_goal)
            self._subscribe(MultiDOFJointTrajectory, topics.PATHS, part, self._take_path)
            self._subscribe(MultiDOFJointTrajectory, topics.CHUNKS, part, self._take_chunk)
            if orientation_of(part, mechanism):
                self._subscribe(PoseStamped, topics.POSES, part, self._take_pose)

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def _subscribe(
        self, kind: Any, prefix: str, part: Part, take: Callable[[Part, Any], list[Part]]
    ) -> None:
        # rclpy would keep the interpreter from the loop while it decodes a long path.
        raw = kind in (JointTrajectory, MultiDOFJointTrajectory)
        receive = functools.partial(self._receive, kind, prefix + part.name, part, take)
        self._subscriptions.append(
            self._node.create_subscription(kind, prefix + part.name, receive, 10, raw=raw)
        )

    def _receive(
        self,
        kind: Any,
        topic: str,
        part: Part,
        take: Callable[[Part, Any], list[Part]],
        message: Any,
    ) -> None:
        try:
            if isinstance(message, bytes):
                message = plain(message, kind)
                stamp, frame_id = cdr.stamp_of(message), cdr.frame_of(message)
            else:
                stamp = message.header.stamp.sec * 1_000_000_000 + message.header.stamp.nanosec
                frame_id = message.header.frame_id
            with self._statuses.receiving(part.name, stamp, split_signature(frame_id)[1]) as moved:
                moved += take(part, message)
            self._taken({each.settings["goal"].path for each in (part, *moved)})
        except InputError as error:
            self._node.get_logger().error(
                f"ignored a goal on {topic}: {error}", throttle_duration_sec=1.0
            )

    def _take_joints(self, part: Part, message: Any) -> list[Part]:
        return send_joints(self._cycle, part, message.name, message.position)

    def _take_goal(self, part: Part, message: Any) -> list[Part]:
        frame, position, orientation = pose_fields(message)
        if quantity_of(part) is Quantity.POINT:
            return send_pose(self._cycle, part, frame, position, None)
        return send_pose(self._cycle, part, frame, None, orientation)

    def _take_pose(self, part: Part, message: Any) -> list[Part]:
        return send_pose(self._cycle, part, *pose_fields(message))

    def _poses(self, part: Part, data: bytes) -> PosePath | None:
        path = path_from_bytes(data)
        if path and quantity_of(part) is Quantity.ORIENTATION:
            path = path._replace(positions=None)
        elif path and not orientation_of(part, self._cycle.live.mechanism):
            path = path._replace(orientations=None)
        return path

    def _take_chunk(self, part: Part, data: bytes) -> list[Part]:
        joints = quantity_of(part) is Quantity.JOINTS
        if not (chunk := from_bytes(data) if joints else self._poses(part, data)):
            raise InputError("a chunk needs at least one point")
        return send_chunk(self._cycle, part, chunk)

    def _take_path(self, part: Part, data: bytes) -> list[Part]:
        path = self._poses(part, data)
        stamp = cdr.stamp_of(data)
        return send_path(self._cycle, part, path, stamp and 1e-9 * (stamp - self._node.now()))


def pose_fields(message: Any) -> tuple[str, list[float], list[float]]:
    """The frame, the position and the x-y-z-w quaternion of a ``PoseStamped``."""
    position = [getattr(message.pose.position, axis) for axis in "xyz"]
    orientation = [getattr(message.pose.orientation, axis) for axis in "xyzw"]
    return split_signature(message.header.frame_id)[0].lstrip("/"), position, orientation
