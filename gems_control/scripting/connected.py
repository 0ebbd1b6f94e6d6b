"""`connect`: a session's calls, as messages to and from the running nodes."""

import contextlib
import json
import math
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import WrenchStamped
from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs import msg

from gems_control.bringup import checked_namespace
from gems_control.dynamics import Robot
from gems_control.identification.tap import Tap
from gems_control.nodes import topics
from gems_control.nodes.client.client import Client, pose_message
from gems_control.nodes.client.recorder import Recorder
from gems_control.nodes.common.endpoints import Inbox
from gems_control.nodes.vmc.feedback import TYPES, status_of
from gems_control.nodes.vmc.paths import path_message
from gems_control.nodes.vmc.trajectories import to_message
from gems_control.runtime.dumps import plain
from gems_control.runtime.goals import PosePath
from gems_control.runtime.grippers import Aim, GripperStatus
from gems_control.runtime.progress import GoalStatus
from gems_control.runtime.steering import GAIT
from gems_control.runtime.values import quantity_of
from gems_control.scripting.errors import TimedOutError
from gems_control.serialization import cdr
from gems_control.vmc import JointTrajectory
from gems_control.vmc.mechanism import Mechanism
from gems_control.vmc.parts import Part
from gems_description.errors import InputError, unknown
from gems_description.files.document import Section, nest
from gems_description.model import Array

_POLL = 0.001  # s
_LEAD_IN = 1.0  # s in which the nodes begin to publish what a recorder listens to
_STALE = 0.25  # s of wall time after which a topic's last message is not used
# Best effort, so that a listener that falls behind never holds a publisher up.
_DEEP = QoSProfile(depth=5000, reliability=ReliabilityPolicy.BEST_EFFORT)


class _ScriptClient(Client):
    timeout_error = TimedOutError
    poll = _POLL


class _Latest:
    """The newest message of a topic that is published again and again."""

    def __init__(self, client: Client, kind: Any, topic: str) -> None:
        self._client = client
        self.inbox = Inbox(client.node, kind, topic)
        self._data = b""
        self._taken = -np.inf

    def _fresh(self) -> bytes:
        if data := self.inbox.take_plain():
            self._data = data
            self._taken = time.monotonic()
        return self._data if time.monotonic() - self._taken < _STALE else b""

    def read(self) -> bytes:
        data: bytes = self._client.wait(self.inbox.subscription.topic_name, self._fresh)
        return data


class RosBackend:
    """A `Backend`. It subscribes to a topic when that is first needed."""

    def __init__(self, namespace: str, timeout: float, domain: int | None) -> None:
        self._client = client = _ScriptClient(checked_namespace(namespace), timeout, domain)
        self._latest: dict[str, _Latest] = {}
        self._statuses: dict[str, list[Any]] = {}
        self._sent = False
        with contextlib.ExitStack() as on_failure:
            on_failure.push(client)
            client.attend()
            client.wait("the gate's state; are the nodes running?", lambda: client.gate_state)
            gate = self.parameters("safety")
            self._points = [n.split(".")[1] for n in gate if n.startswith("points.")]
            if gate["node.auto_start"]:
                client.wait_for_gate("running", "limited", "stopped")
            client.wait("vmc to start", lambda: "mechanism" in self.parameters("vmc"))
            self._states_topic = client.gate_states_topic()
            standing = gate["node.mount"] == "floor"
            self._robot = Robot.from_urdf_text(client.gate_description(), standing)
            self._state = np.zeros((3, len(self._robot.joint_names)))
            self._reader = cdr.JointStateReader(
                self._robot.joint_names, self._state, optional=("velocity", "effort")
            )
            self._stamp = 0
            self._origin = client.wait("a joint state", self._read_state)
            self._read_mechanism()
            on_failure.pop_all()

    def _read_mechanism(self) -> None:
        """Build the coordinates alone, as the components may need plugins that are not here."""
        sections = ("coordinates.", "tuning.")
        parameters = self.parameters("vmc")
        self._stamped: bool | None = parameters.get("gait.stamped")
        values = nest({k: v for k, v in parameters.items() if k.startswith(sections)})
        values["components"] = {"weight": {"type": "GravityCompensation"}}
        self.mechanism = Mechanism(self._robot, Section(values))

    def _read(self, kind: Any, topic: str) -> bytes:
        if topic not in self._latest:
            self._latest[topic] = _Latest(self._client, kind, topic)
        return self._latest[topic].read()

    def _read_state(self) -> int:
        with contextlib.suppress(InputError):  # Another publisher's, such as a gripper's.
            self._stamp = self._reader.read(self._read(JointState, self._states_topic))
        return self._stamp

    def time(self) -> float:
        return 1e-9 * (self._read_state() - self._origin)

    def advance(self, seconds: float) -> None:
        before = self._stamp
        self._client.turn(_POLL)
        self._client.wait("the next joint state", lambda: self._read_state() != before)

    def gate_states(self) -> Sequence[str]:
        self._client.turn()
        return self._client.gate_states

    def joint_state(self) -> Array:
        self._read_state()
        return self._state.copy()

    @contextlib.contextmanager
    def tap(self) -> Iterator[Tap]:
        client = self._client
        names = self._robot.joint_names
        controller = self._robot.model.plant.controller
        order = list(map(client.joints_of(controller).index, names))
        states = Inbox(client.node, JointState, self._states_topic, _DEEP)
        commands = Inbox(client.node, Float64MultiArray, topics.commands_of(controller), _DEEP)
        reports = Inbox(client.node, DiagnosticArray, topics.DIAGNOSTICS, _DEEP)
        gate = client.node.resolve_topic_name("safety")
        state = np.zeros((3, len(names)))
        reader = cdr.JointStateReader(names, state, optional=("velocity", "effort"))
        tap = Tap()

        def drain() -> None:
            for data in iter(states.take_plain, None):
                with contextlib.suppress(InputError):  # Another publisher's.
                    tap.states.append((reader.read(data), state.copy()))
            for data in iter(commands.take_plain, None):
                torque, stamp, _ = cdr.read_command(data)
                if stamp is not None:
                    tap.commands.append((stamp, torque[order]))
            tap.margins += [
                float(pair.value)
                for report in iter(reports.take_decoded, None)
                for status in report.status
                for pair in status.values
                if (status.hardware_id, status.name, pair.key)
                == (gate, "safety: tripwire", "margin")
            ]

        client.on_turn.append(drain)
        try:
            client.wait("the gate's commands", lambda: tap.states and tap.commands)
            tap.states.clear()
            yield tap
        finally:
            client.on_turn.remove(drain)
            for inbox in (states, commands, reports):
                client.node.destroy_subscription(inbox.subscription)

    def root_pose(self) -> Array:
        return cdr.read_odometry_pose(self._read(Odometry, topics.ESTIMATE))

    def _numbers(self, prefix: str, part: Part) -> Array:
        kind = TYPES[quantity_of(part)]
        data = self._read(kind, prefix + part.name)
        if kind is JointState:
            return np.array(list(cdr.read_positions(data).values()))
        numbers = (
            cdr.read_command(data)[0] if kind is Float64MultiArray else cdr.read_doubles(data, 7)
        )
        return numbers.copy()

    def value(self, part: Part) -> Array:
        return self._numbers(topics.VALUES, part)

    def setpoint(self, part: Part) -> Array:
        return self._numbers(topics.SETPOINTS, part)

    def wrench(self, point: str) -> Array:
        if point not in self._points:
            raise InputError(unknown("watched point", point, dict.fromkeys(self._points)))
        return cdr.read_doubles(self._read(WrenchStamped, topics.CONTACTS + point), 6).copy()

    def status(self, part: Part) -> GoalStatus:
        return self._status_of(part.name)

    def gait_status(self) -> GoalStatus:
        return self._status_of(GAIT)

    def gripper_status(self, name: str) -> GripperStatus:
        message = self._latched(topics.gripper_status(name))
        values = {pair.key: pair.value for pair in message.values}
        return GripperStatus(
            float(values["width"]), message.message, int(values["stamp"]), values["refusal"]
        )

    def _status_of(self, name: str) -> GoalStatus:
        return status_of(self._latched(topics.STATUS + name))

    def _latched(self, topic: str) -> Any:
        if topic not in self._statuses:
            inbox = Inbox(self._client.node, DiagnosticStatus, topic, topics.LATCHED)
            self._statuses[topic] = [inbox, None]
        entry = self._statuses[topic]

        def newest() -> Any:
            entry[1] = entry[0].take_decoded() or entry[1]
            return entry[1]

        return self._client.wait(topic, newest)

    def _publish(self, topic: str, message: Any) -> None:
        self._client.publish(topic, message)
        self._sent = True

    def send_pose(
        self, part: Part, frame: str, position: Array | None, orientation: Array | None, stamp: int
    ) -> None:
        both = position is not None and orientation is not None
        topic = (topics.POSES if both else topics.GOALS) + part.name
        self._publish(topic, pose_message(frame, position, orientation, stamp))

    def send_joints(self, part: Part, positions: Mapping[str, float], stamp: int) -> None:
        message = JointState(name=list(positions), position=list(positions.values()))
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, 1_000_000_000)
        self._publish(topics.GOALS + part.name, message)

    def send_path(self, part: Part, path: PosePath | None) -> None:
        self._publish(topics.PATHS + part.name, path_message(path))

    def send_trajectory(self, part: Part, trajectory: JointTrajectory | None) -> None:
        message = to_message(trajectory) if trajectory else msg.JointTrajectory()
        self._publish(topics.TRAJECTORIES + part.name, message)

    def send_chunk(self, part: Part, chunk: PosePath | JointTrajectory) -> None:
        message = to_message(chunk) if isinstance(chunk, JointTrajectory) else path_message(chunk)
        self._publish(topics.CHUNKS + part.name, message)

    def send_gripper(self, name: str, aim: Aim, stamp: int) -> None:
        message = JointState(name=[name], position=[aim.width], effort=[aim.force])
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, 1_000_000_000)
        self._publish(topics.gripper_command(name), message)

    @contextlib.contextmanager
    def record(self, path: Path) -> Iterator[None]:
        node = self._client.node
        done = threading.Event()
        with (
            Client(node.get_namespace(), self._client.timeout, node.context.get_domain_id()) as own,
            ThreadPoolExecutor(1) as pool,
        ):
            recorder = Recorder(own)
            writing = pool.submit(recorder.record, path, math.inf, done.is_set)
            try:
                self._client.wait(
                    "the recording", lambda: recorder.seconds > _LEAD_IN or writing.done()
                )
                yield
            finally:
                done.set()
            writing.result()

    def walks(self) -> bool:
        return self._stamped is not None

    def send_velocity(self, forward: float, left: float, turn_rate: float) -> None:
        self._client.send_velocity(forward, left, turn_rate, stamped=bool(self._stamped))
        self._sent = True

    def send_destination(self, frame: str, position: Array, orientation: Array) -> None:
        self._publish(topics.DESTINATION, pose_message(frame, position, orientation))

    def parameters(self, node: str) -> dict[str, Any]:
        return {name: plain(value) for name, value in self._client.parameters(node).items()}

    def tuned(self) -> str:
        return self._client.trigger("vmc/dump")

    def set(self, node: str, values: Mapping[str, Any]) -> None:
        # A parameter holds neither tables nor mixed lists, but the nodes read both from a text.
        texts = {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in values.items()}
        self._client.set(node, texts)
        if node == "vmc" and any(not name.startswith("components.") for name in values):
            self._read_mechanism()
            if any(name == "mechanism" or name.endswith(".reference") for name in values):
                self._forget_values()

    def _forget_values(self) -> None:
        for topic in [t for t in self._latest if t.startswith((topics.VALUES, topics.SETPOINTS))]:
            self._client.node.destroy_subscription(self._latest.pop(topic).inbox.subscription)

    def trigger(self, service: str) -> None:
        self._client.trigger(f"safety/{service}")

    def close(self) -> None:
        with self._client:
            if self._sent:
                self._client.flush()
