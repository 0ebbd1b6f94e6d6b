"""What vmc is sent for its gait: ``cmd_vel`` and ``vmc/destination``."""

import time
from collections.abc import Iterator
from typing import Any

from geometry_msgs.msg import PoseStamped, Twist, TwistStamped

from gems_control.nodes import topics
from gems_control.nodes.common.diagnostics import OK, WARN, Status
from gems_control.nodes.common.loop import LoopNode
from gems_control.nodes.common.presence import split_signature
from gems_control.nodes.vmc.feedback import StatusTopics
from gems_control.nodes.vmc.goals import pose_fields
from gems_control.runtime.control import ControlCycle
from gems_control.runtime.steering import GAIT, send_destination, send_velocity
from gems_control.runtime.values import ESTIMATED_WORLD
from gems_control.runtime.veto import Veto
from gems_description.errors import InputError


class SteeringTopics:
    """Subscribes while the running mechanism has a gait, and says when a command is cut down."""

    def __init__(self, node: LoopNode, cycle: ControlCycle, statuses: StatusTopics) -> None:
        self._node = node
        self._cycle = cycle
        self._statuses = statuses
        self._kind: Any = None
        self._veto = Veto()
        self._subscriptions: list[Any] = []
        node.chores.append(self._log_cut)
        node.every(0.5, self.expose, only_while=lambda: self._kind and self._kind != self._wanted())

    def _wanted(self) -> Any:
        """The type that is published on ``cmd_vel``. Of none or both, ``gait.stamped`` decides."""
        if not (walking := self._cycle.walking):
            return None
        topic = self._node.resolve_topic_name(topics.VELOCITY)
        names = {info.topic_type for info in self._node.get_publishers_info_by_topic(topic)}
        kinds = [k for k in (Twist, TwistStamped) if f"geometry_msgs/msg/{k.__name__}" in names]
        if len(kinds) == 1:
            return kinds[0]
        return TwistStamped if walking.mechanism.settings["gait.stamped"].value else Twist

    def expose(self) -> None:
        """Follow the present mechanism, and the publishers."""
        if (kind := self._wanted()) is self._kind:
            return
        self._kind = kind
        node = self._node
        while self._subscriptions:
            node.destroy_subscription(self._subscriptions.pop())
        if kind:
            self._subscriptions = [
                node.create_subscription(kind, topics.VELOCITY, self._take_velocity, topics.EVERY),
                node.create_subscription(PoseStamped, topics.DESTINATION, self._take_pose, 10),
            ]

    def _take_velocity(self, message: Any, metadata: Any) -> None:
        stamped = isinstance(message, TwistStamped)
        twist = message.twist if stamped else message
        try:
            if stamped and message.header.frame_id.lstrip("/") in (ESTIMATED_WORLD, "map"):
                raise InputError(f"it must be in the robot's axes, not {message.header.frame_id}")
            velocity = twist.linear.x, twist.linear.y, twist.angular.z
            number = metadata.get("publication_sequence_number")
            if number and (walking := self._cycle.walking):
                timeout = float(walking.walker.settings["timeout"])
                if not self._veto.admits(number, not any(velocity), time.monotonic(), timeout):
                    raise InputError("another sender has told the robot to stand")
            send_velocity(self._cycle, *velocity)
        except InputError as error:
            self._log_refusal(topics.VELOCITY, error)

    def _take_pose(self, message: Any) -> None:
        stamp = message.header.stamp.sec * 1_000_000_000 + message.header.stamp.nanosec
        try:
            with self._statuses.receiving(GAIT, stamp, split_signature(message.header.frame_id)[1]):
                send_destination(self._cycle, *pose_fields(message))
        except InputError as error:
            self._log_refusal(topics.DESTINATION, error)

    def _log_refusal(self, topic: str, error: InputError) -> None:
        self._node.get_logger().error(
            f"ignored a message on {topic}: {error}", throttle_duration_sec=1.0
        )

    def _log_cut(self) -> None:
        if (walking := self._cycle.walking) and (cut := walking.command.cut):
            self._node.get_logger().warning(f"the walk is {cut}", throttle_duration_sec=5.0)

    def statuses(self) -> Iterator[Status]:
        """For diagnostics."""
        if walking := self._cycle.walking:
            stepping, cut = self._cycle.commands.call(
                lambda: (walking.stepping, walking.command.cut)
            )
            yield GAIT, WARN if cut else OK, cut or ("stepping" if stepping else "standing"), {}
