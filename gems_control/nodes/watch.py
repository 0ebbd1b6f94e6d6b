"""The newest of all that the nodes show of themselves, for a client that looks now and then."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from rcl_interfaces.msg import ParameterEvent
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from visualization_msgs.msg import MarkerArray

from gems_control.nodes import topics
from gems_control.nodes.endpoints import Inbox
from gems_control.serialization.cdr import JointStateReader
from gems_control.vmc import Energy
from gems_description.errors import InputError
from gems_description.model import Array

_RECENT = QoSProfile(depth=8, reliability=ReliabilityPolicy.BEST_EFFORT)


class Watch:
    """Subscribed while it is entered. The nodes draw and report only for as long as that."""

    def __init__(self, node: Node, joints: Sequence[str]) -> None:
        self._node, self._q = node, np.zeros((1, len(joints)))
        self._reader = JointStateReader(joints, self._q, ("position",))
        self._inboxes = [
            Inbox(node, JointState, topics.STATES),
            Inbox(node, Odometry, topics.ESTIMATE),
            Inbox(node, Float64MultiArray, topics.ENERGY),
            Inbox(node, MarkerArray, topics.MARKERS, _RECENT),
            Inbox(node, DiagnosticArray, topics.DIAGNOSTICS, _RECENT),
            Inbox(node, ParameterEvent, "/parameter_events", 1000),
        ]
        self._states, self._odometry, self._energy, self._markers, self._reports, self._events = (
            self._inboxes
        )

    def __enter__(self) -> "Watch":
        return self

    def __exit__(self, *_: object) -> None:
        for inbox in self._inboxes:
            self._node.destroy_subscription(inbox.subscription)

    def positions(self) -> Array | None:
        with contextlib.suppress(InputError):  # The gate reports states that cannot be read.
            if data := self._states.take_plain():
                self._reader.read(data)
                return np.asarray(self._q[0])
        return None

    def root_pose(self) -> Any:
        message = self._odometry.take_decoded()
        return message and message.pose.pose

    def energy(self) -> Energy | None:
        message = self._energy.take_decoded()
        return (
            Energy(*message.data) if message and len(message.data) == len(Energy._fields) else None
        )

    def markers(self) -> list[Any]:
        arrays = iter(self._markers.take_decoded, None)
        return list({(m.ns, m.id): m for array in arrays for m in array.markers}.values())

    def diagnostics(self) -> Iterator[tuple[str, str, dict[str, float]]]:
        """Node, subject and figures of each report from vmc and safety."""
        for report in iter(self._reports.take_decoded, None):
            for status in report.status:
                node, _, subject = status.name.partition(": ")
                if node in (
                    "vmc",
                    "safety",
                ) and status.hardware_id == self._node.resolve_topic_name(node):
                    yield node, subject, {pair.key: float(pair.value) for pair in status.values}

    def parameter_changes(self) -> tuple[bool, dict[str, Any]]:
        """Whether vmc has other parameters now, and the new values of those that were set."""
        vmc = self._node.resolve_topic_name("vmc")
        events = [event for event in iter(self._events.take_decoded, None) if event.node == vmc]
        changes = {
            p.name: parameter_value_to_python(p.value) for e in events for p in e.changed_parameters
        }
        return any(event.new_parameters for event in events), changes
