"""The newest of all that the nodes show of themselves, for a client that looks now and then."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from rcl_interfaces.msg import ParameterEvent
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from visualization_msgs.msg import MarkerArray

from gems_control.nodes import topics
from gems_control.nodes.common.endpoints import Inbox
from gems_control.nodes.vmc.overview import Target, read_targets
from gems_control.serialization.cdr import JointStateReader, read_positions
from gems_control.vmc import Energy
from gems_description.errors import InputError
from gems_description.model import Array

_RECENT = QoSProfile(depth=8, reliability=ReliabilityPolicy.BEST_EFFORT)


class Report(NamedTuple):
    """One status of the diagnostics."""

    node: str
    subject: str
    text: str
    figures: dict[str, float]


class Watch:
    """Subscribed while it is entered. The nodes draw and report only for as long as that.

    Each method gives what has come since it was last called, and None or nothing if there is none.
    """

    def __init__(self, node: Node, joints: Sequence[str]) -> None:
        self._node = node
        self._names = {node.resolve_topic_name(name): name for name in ("vmc", "safety")}
        self._q = np.zeros((1, len(joints)))
        self._reader = JointStateReader(joints, self._q, ("position",))
        self.by_name: dict[str, float] = {}
        """The last position of each joint that `positions` has seen, passive ones too."""
        self._inboxes: list[Inbox] = []
        self._description = self._listen(String, topics.DESCRIPTION, topics.LATCHED)
        self._gate_states = self._listen(String, topics.GATE_STATE, topics.LATCHED)
        self._states = self._listen(JointState, topics.STATES)
        self._odometry = self._listen(Odometry, topics.ESTIMATE)
        self._energy = self._listen(Float64MultiArray, topics.ENERGY)
        self._targets = self._listen(String, topics.TARGETS)
        self._markers = self._listen(MarkerArray, topics.MARKERS, _RECENT)
        self._reports = self._listen(DiagnosticArray, topics.DIAGNOSTICS, _RECENT)
        self._events = self._listen(ParameterEvent, "/parameter_events", 1000)

    def _listen(self, kind: Any, topic: str, qos: Any = topics.NEWEST) -> Inbox:
        self._inboxes.append(Inbox(self._node, kind, topic, qos))
        return self._inboxes[-1]

    def __enter__(self) -> "Watch":
        return self

    def __exit__(self, *_: object) -> None:
        for inbox in self._inboxes:
            self._node.destroy_subscription(inbox.subscription)

    def positions(self) -> Array | None:
        with contextlib.suppress(InputError):  # The gate reports states that cannot be read.
            if data := self._states.take_plain():
                self.by_name |= read_positions(data)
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

    def description(self) -> str | None:
        message = self._description.take_decoded()
        return message and message.data

    def gate_state(self) -> str | None:
        message = self._gate_states.take_decoded()
        return message and message.data

    def targets(self) -> list[Target] | None:
        message = self._targets.take_decoded()
        return message and read_targets(message)

    def reports(self) -> Iterator[Report]:
        """Those of vmc and safety."""
        for message in iter(self._reports.take_decoded, None):
            for status in message.status:
                if node := self._names.get(status.hardware_id):
                    figures = {pair.key: float(pair.value) for pair in status.values}
                    yield Report(node, status.name.partition(": ")[2], status.message, figures)

    def parameter_changes(self) -> Iterator[tuple[str, bool, dict[str, Any]]]:
        """For vmc or safety: its name, whether it has other parameters now, and the values set."""
        for event in iter(self._events.take_decoded, None):
            if node := self._names.get(event.node):
                values = {
                    p.name: parameter_value_to_python(p.value) for p in event.changed_parameters
                }
                yield node, bool(event.new_parameters or event.deleted_parameters), values
