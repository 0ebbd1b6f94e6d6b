"""Recording a running robot into a bag. It only listens."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped, WrenchStamped
from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory, MultiDOFJointTrajectory

from gems_control.bags import writer
from gems_control.nodes import topics
from gems_control.nodes.client.client import Client
from gems_control.nodes.common.endpoints import Inbox
from gems_control.serialization.cdr import JointStateWriter, read_command, stamp_of
from gems_description.urdf_reader import parse_urdf

_TYPES = {
    f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}": kind
    for kind in (
        DiagnosticStatus,
        Float64MultiArray,
        JointState,
        JointTrajectory,
        MultiDOFJointTrajectory,
        Odometry,
        PoseStamped,
        String,
        WrenchStamped,
    )
}
_FAMILIES = (
    topics.VALUES,
    topics.SETPOINTS,
    topics.STATUS,
    topics.CONTACTS,
    *topics.MOTIONS,
    "gripper/",
)
_SINGLE = (topics.GATE_STATE, topics.ESTIMATE)
# Best effort, so that a recorder that falls behind never holds a publisher up.
_DEEP = QoSProfile(depth=4000, reliability=ReliabilityPolicy.BEST_EFFORT)
_DRAIN_PERIOD = 0.02  # s
_SEARCH_PERIOD = 0.5  # s; another mechanism brings other topics


class Recorder:
    """Finds the nodes' topics, and writes them without their namespace.

    Attributes:
        states: How many joint states have been written.
        seconds: The robot's time that they span.
    """

    def __init__(self, client: Client) -> None:
        self.states = 0
        self.seconds = 0.0
        self._client = client
        self._description = client.gate_description()
        self._states_topic = client.gate_states_topic()
        self._inboxes: dict[str, tuple[Inbox, str]] = {}
        self._first_stamp = 0
        self._controller = parse_urdf(self._description).plant.controller
        self._commands = Inbox(
            client.node, Float64MultiArray, topics.commands_of(self._controller), _DEEP
        )
        self._commanded = JointStateWriter(client.joints_of(self._controller), effort_only=True)

    def _search(self) -> None:
        node = self._client.node
        prefix = node.get_namespace().rstrip("/") + "/"
        for topic, (kind, *_) in node.get_topic_names_and_types():
            name = topics.STATES if topic == self._states_topic else topic.removeprefix(prefix)
            wanted = topic == self._states_topic or name in _SINGLE or name.startswith(_FAMILIES)
            if wanted and kind in _TYPES and f"/{name}" not in self._inboxes:
                latched = _TYPES[kind] in (String, DiagnosticStatus)
                qos = topics.LATCHED_HISTORY if latched else _DEEP
                self._inboxes[f"/{name}"] = Inbox(node, _TYPES[kind], topic, qos), kind

    def _take(self) -> list[tuple[int, str, bytes, str]]:
        taken = []
        for topic, (inbox, kind) in self._inboxes.items():
            for data, info in iter(inbox.take, None):
                arrived: Any = info["received_timestamp"] or time.time_ns()
                taken.append((arrived, topic, inbox.recode(data), kind))
        for data, info in iter(self._commands.take, None):
            torque, stamp, _ = read_command(self._commands.recode(data))
            if stamp is not None:  # With its joints' names, since the controller has its own order.
                self._commanded.effort[:] = torque
                arrived = info["received_timestamp"] or time.time_ns()
                message = self._commanded.serialize(stamp)
                taken.append((arrived, writer.COMMANDED, message, "sensor_msgs/msg/JointState"))
        return sorted(taken, key=lambda message: message[0])

    def record(self, path: Path, seconds: float, until: Callable[[], bool] = bool) -> None:
        """Write a new bag for `seconds` of the robot's time, or `until`. If this is interrupted, the bag is whole.

        Raises:
            InputError: If `path` exists.
        """
        writer.require_new(path)
        with writer.new_bag(path, writer.DESCRIPTION) as write:
            latest = time.time_ns()
            write(writer.DESCRIPTION, latest, self._description)
            searched = 0.0
            while self.seconds < seconds and not until():
                if time.monotonic() - searched > _SEARCH_PERIOD:
                    searched = time.monotonic()
                    self._search()
                time.sleep(_DRAIN_PERIOD)
                for arrived, topic, data, kind in self._take():
                    latest = max(latest, arrived)
                    write(topic, latest, data, kind)
                    if topic == writer.STATES:
                        self._count(stamp_of(data) or arrived)

    def _count(self, stamp: int) -> None:
        self._first_stamp = self._first_stamp or stamp
        self.states += 1
        self.seconds = 1e-9 * (stamp - self._first_stamp)
