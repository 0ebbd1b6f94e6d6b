"""An ordinary ROS client of the running nodes, for commands, demos and tests."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped, TwistStamped, WrenchStamped
from rcl_interfaces.srv import (
    DescribeParameters,
    GetParameters,
    ListParameters,
    SetParametersAtomically,
)
from rclpy.context import Context
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from gems_control.bringup.transport import sparing_others
from gems_control.nodes import topics
from gems_control.nodes.common.endpoints import Inbox
from gems_control.nodes.common.presence import SENDER, Presence
from gems_control.serialization.cdr import JointStateReader
from gems_description.errors import GemsError, InputError, unknown
from gems_description.model import Array
from gems_description.urdf_reader import parse_urdf

_MATCHING = 1.0  # s


def pose_message(frame: str, position: Any, orientation: Any = None, stamp: int = 0) -> Any:
    """A ``PoseStamped`` of a position [m] and an x-y-z-w quaternion, either of which may be None."""
    message = PoseStamped()
    message.header.frame_id = frame
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, 1_000_000_000)
    place = message.pose.position
    turn = message.pose.orientation
    if position is not None:
        place.x, place.y, place.z = map(float, position)
    if orientation is not None:
        turn.x, turn.y, turn.z, turn.w = map(float, orientation)
    return message


class Client:
    """Every call blocks, and gives up with a `GemsError` after `timeout` seconds of wall time."""

    timeout_error: type[GemsError] = GemsError
    poll = 0.01
    """Seconds between two looks at what is waited for."""

    def __init__(
        self, namespace: str = "", timeout: float = 10.0, domain: int | None = None
    ) -> None:
        self.timeout = timeout
        self._context = Context()
        with sparing_others():
            rclpy.init(
                args=[],
                context=self._context,
                domain_id=domain,
                signal_handler_options=SignalHandlerOptions.NO,
            )
            self.node = Node(
                f"_gems_client_{time.time_ns()}",
                context=self._context,
                namespace=namespace,
                start_parameter_services=False,
                enable_rosout=False,
            )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._endpoints: dict[str, Any] = {}
        self._presence: Presence | None = None
        self.on_turn: list[Callable[[], object]] = []
        """Called again and again while this client waits."""
        self.on_send: list[Callable[[], object]] = []
        """Called just before a request or a message goes out. It may raise to hold that back."""
        self.gate_states: list[str] = []
        self.node.create_subscription(
            String,
            topics.GATE_STATE,
            lambda m: self.gate_states.append(m.data),
            topics.LATCHED_HISTORY,
        )

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown()
        self.node.destroy_node()
        rclpy.try_shutdown(context=self._context)

    def attend(self) -> None:
        """Have vmc bring to rest what this client starts from now on, once the client is gone.

        Calling it again counts as having gone and come back.
        """
        self.leave()
        self._presence = Presence(self.node)

    def leave(self) -> None:
        """Count as gone. What this client starts from now on stays valid."""
        if self._presence:
            self._presence.close()
            self._presence = None

    @property
    def gate_state(self) -> str:
        return self.gate_states[-1] if self.gate_states else ""

    def wait(self, what: str, condition: Callable[[], Any], timeout: float | None = None) -> Any:
        """Serve messages until `condition` gives something true, and return that."""
        deadline = time.monotonic() + (timeout or self.timeout)
        while not (result := condition()):
            if time.monotonic() > deadline:
                gate = f"; the gate is {self.gate_state}" if self.gate_state else ""
                raise self.timeout_error(f"waited {timeout or self.timeout:g} s for {what}{gate}")
            self.turn(self.poll)
        return result

    def turn(self, timeout: float = 0.0) -> None:
        """Serve what has arrived, waiting up to `timeout` for something."""
        known = len(self.gate_states)
        self._executor.spin_once(timeout_sec=timeout)
        while known < (known := len(self.gate_states)):
            self._executor.spin_once(timeout_sec=0)
        for callback in self.on_turn:
            callback()

    def wait_for_gate(self, *modes: str, timeout: float | None = None) -> str:
        self.wait(
            f"the gate to be {' or '.join(modes)}",
            lambda: self.gate_state.startswith(modes),
            timeout,
        )
        return self.gate_state

    def description(self) -> str:
        inbox = Inbox(self.node, String, topics.DESCRIPTION, topics.LATCHED)
        return str(
            self.wait(f"{inbox.subscription.topic_name}; is the robot up?", inbox.take_decoded).data
        )

    def gate_description(self) -> str:
        """The description that the gate has, which beside another bring-up is not the robot's own."""
        topic = self._gate_input("std_msgs/msg/String", topics.DESCRIPTION)
        inbox = Inbox(self.node, String, topic, topics.LATCHED)
        return str(self.wait(topic, inbox.take_decoded).data)

    def collect(self, kind: Any, topic: str) -> list[Any]:
        """A list that receives a topic's messages while this client waits."""
        messages: list[Any] = []
        inbox = Inbox(self.node, kind, topic, QoSProfile(depth=2000))
        self.on_turn.append(lambda: messages.extend(iter(inbox.take_decoded, None)))
        self.wait(f"a publisher of {topic}", inbox.subscription.get_publisher_count)
        return messages

    def call(self, kind: Any, name: str, request: Any) -> Any:
        if name not in self._endpoints:
            self._endpoints[name] = self.node.create_client(kind, name)
        client = self._endpoints[name]
        self.wait(
            f"the service {self.node.resolve_service_name(name)}; is the node running?",
            client.service_is_ready,
        )
        for callback in self.on_send:
            callback()
        future = client.call_async(request)
        self.wait(f"an answer from {name}", future.done)
        return future.result()

    def call_trigger(self, name: str) -> Any:
        return self.call(Trigger, name, Trigger.Request())

    def trigger(self, name: str) -> str:
        """Call a service such as ``safety/reset``. A refusal raises with its reason."""
        response = self.call_trigger(name)
        if not response.success:
            raise InputError(response.message)
        return str(response.message)

    def declare_clear(self, clear: bool) -> str:
        """Tell the gate whether nobody is near, and return its answer."""
        return str(self.call(SetBool, topics.AREA_CLEAR, SetBool.Request(data=clear)).message)

    def try_reset(self) -> bool:
        """Ask for a reset, and say whether it was granted."""
        return bool(self.call_trigger("safety/reset").success)

    def publish(self, topic: str, message: Any) -> None:
        if topic in self._endpoints and self._endpoints[topic].msg_type is not type(message):
            self.node.destroy_publisher(self._endpoints.pop(topic))
        if topic not in self._endpoints:
            self._endpoints[topic] = new = self.node.create_publisher(type(message), topic, 10)
            # A recorder may be matched before the node that is meant.
            end = time.monotonic() + _MATCHING
            listed = self.node.count_subscribers(new.topic_name)
            self.wait(
                topic, lambda: new.get_subscription_count() >= listed or time.monotonic() > end
            )
        publisher = self._endpoints[topic]
        self.wait(f"a subscriber of {topic}", publisher.get_subscription_count)
        for callback in self.on_send:
            callback()
        if self._presence and topic.startswith(topics.MOTIONS):
            self._presence.sign(message)
        publisher.publish(message)

    def send_goal(self, coordinate: str, position: Sequence[float], frame: str = "") -> None:
        self.publish(topics.GOALS + coordinate, pose_message(frame, position))

    def send_velocity(
        self, forward: float, left: float = 0.0, turn_rate: float = 0.0, *, stamped: bool = True
    ) -> None:
        """Command a gait, in m/s and rad/s. `stamped` must be as its parameter of that name."""
        message = TwistStamped()
        message.twist.linear.x = float(forward)
        message.twist.linear.y = float(left)
        message.twist.angular.z = float(turn_rate)
        self.publish(topics.VELOCITY, message if stamped else message.twist)

    def flush(self) -> None:
        """Wait a moment for what was published to arrive. A publisher that goes may take it along."""
        for endpoint in self._endpoints.values():
            if isinstance(endpoint, Publisher):
                endpoint.wait_for_all_acked(Duration(seconds=0.5))

    def gate_states_topic(self) -> str:
        """Where the gate gets the robot's joint states, and not a gripper's or vmc's requests."""
        grippers = parse_urdf(self.gate_description(), "the gate's description").grippers
        others = [topics.REQUESTS, *(gripper.states for gripper in grippers if gripper.states)]
        return self._gate_input("sensor_msgs/msg/JointState", topics.STATES, tuple(others))

    def _gate_input(self, kind: str, name: str, others: tuple[str, ...] = ()) -> str:
        """The gate's topic for a type of message. Beside another bring-up it is not the usual `name`."""

        def find() -> str | None:
            place = self.node.get_namespace()
            if ("safety", place) not in self.node.get_node_names_and_namespaces():
                return None
            inputs = self.node.get_subscriber_names_and_types_by_node("safety", place)
            found = (topic for topic, kinds in inputs if kind in kinds)
            return next((topic for topic in found if not topic.endswith(others)), None)

        return str(self.wait(f"the gate to listen to {name}", find))

    def push(self, link: str, force: Sequence[float]) -> None:
        message = WrenchStamped()
        message.header.frame_id = link
        vector = message.wrench.force
        vector.x, vector.y, vector.z = map(float, force)
        self.publish(topics.PUSH, message)

    def parameters(self, node: str, names: Sequence[str] = ()) -> dict[str, Any]:
        """The named parameters of a node, or all of them."""
        declared = sorted(
            self.call(
                ListParameters, f"{node}/list_parameters", ListParameters.Request()
            ).result.names
        )
        for name in set(names) - set(declared):
            raise InputError(unknown("parameter", name, declared))
        names = list(names) or declared
        values = self.call(
            GetParameters, f"{node}/get_parameters", GetParameters.Request(names=names)
        ).values
        return dict(zip(names, map(parameter_value_to_python, values), strict=True))

    def joints_of(self, controller: str) -> list[str]:
        """The order of a forward controller's commands."""
        request = GetParameters.Request(names=["joints"])
        (joints,) = self.call(GetParameters, f"{controller}/get_parameters", request).values
        return list(joints.string_array_value)

    def descriptors(self, node: str, names: Sequence[str]) -> dict[str, Any]:
        request = DescribeParameters.Request(names=list(names))
        return dict(
            zip(
                names,
                self.call(DescribeParameters, f"{node}/describe_parameters", request).descriptors,
                strict=True,
            )
        )

    def set(self, node: str, values: Mapping[str, Any]) -> None:
        """Set parameters together. A refusal raises with its reason."""
        signature = {SENDER: self._presence.name} if self._presence and node == "vmc" else {}
        parameters = [
            Parameter(name, value=value).to_parameter_msg()
            for name, value in {**values, **signature}.items()
        ]
        request = SetParametersAtomically.Request(parameters=parameters)
        result = self.call(
            SetParametersAtomically, f"{node}/set_parameters_atomically", request
        ).result
        if not result.successful:
            raise InputError(result.reason)


class JointLog:
    """Records some joints' states while a client waits. Times are seconds of the states' own stamps."""

    def __init__(self, client: Client, names: Sequence[str]) -> None:
        self._client = client
        self._row = np.zeros((3, len(names)))
        self._reader = JointStateReader(names, self._row, optional=("effort",))
        self._inbox = Inbox(
            client.node,
            JointState,
            topics.STATES,
            QoSProfile(depth=5000, reliability=ReliabilityPolicy.BEST_EFFORT),
        )
        self.times: list[float] = []
        self.states: list[Array] = []
        client.on_turn.append(self._drain)
        client.wait(topics.STATES, lambda: self.times)

    def _drain(self) -> None:
        for data, _ in iter(self._inbox.take, None):
            self.times.append(self._reader.read(data) * 1e-9)
            self.states.append(self._row.copy())

    @property
    def q(self) -> Array:
        return self.states[-1][0]

    def run(self, seconds: float, until: Callable[[], Any] = lambda: False) -> None:
        """Let the robot's time pass, however long that takes in lockstep."""
        end = self.times[-1] + seconds
        while self.times[-1] < end and not until():
            now = self.times[-1]
            self._client.wait("the next joint state", lambda: self.times[-1] > now)  # noqa: B023
