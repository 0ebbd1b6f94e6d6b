"""The cycles' links, on ROS topics."""

import math
import time
from collections.abc import Callable, Sequence

import numpy as np
from sensor_msgs.msg import BatteryState, JointState
from std_msgs.msg import Float64MultiArray, String

from gems_control.legs.base_estimate import Readings
from gems_control.nodes import topics
from gems_control.nodes.body_sensors import SensorInput
from gems_control.nodes.endpoints import Inbox
from gems_control.nodes.loop import LoopNode
from gems_control.nodes.surveillance import Rivals
from gems_control.runtime.links import Estimates
from gems_control.serialization import cdr
from gems_control.vmc.payloads import Payload
from gems_description.errors import InputError
from gems_description.model import Array, Model

_OBJECTION = "unstable: "  # A request's frame_id that starts so is no frame.
_STEPPING = "stepping"  # Nor is this one.
_SLOW_EVERY = 20  # states between two readings of the passive joints


class _PlantLink:
    def __init__(self, node: LoopNode, model: Model, standing: bool) -> None:
        self.states = Inbox(node, JointState, topics.STATES)
        self._names = [joint.name for joint in model.actuated]
        self._passive = [joint.name for joint in model.passive]
        self._state = np.zeros((3, len(self._names)))
        self._reader = cdr.JointStateReader(
            self._names, self._state, optional=("velocity", "effort"), recode=self.states.recode
        )
        self._sensors = SensorInput(node, model) if standing else None
        self._with_passive: bytes | None = None
        self._count = 0

    def read_state(self, out: Array) -> int | None:
        if not (taken := self.states.take()):
            return None
        try:
            stamp = self._reader.read(taken[0])
        except InputError:
            named = cdr.read_positions(self.states.recode(taken[0]))
            if not named or not named.keys().isdisjoint(self._names):
                raise
            self._with_passive = taken[0]  # Another publisher's, such as a gripper's.
            return None
        if self._reader.frame == cdr.RECORDED_FRAME:
            return None
        self._count += 1
        if self._count % _SLOW_EVERY == 1:
            self._with_passive = self._with_passive or taken[0]
        out[:] = self._state
        return stamp

    def read_sensors(self, out: Readings) -> Sequence[bool]:
        assert self._sensors
        return self._sensors.read(out)

    def read_passive(self) -> Sequence[float] | None:
        if not (self._passive and self._with_passive):
            return None
        positions = cdr.read_positions(self.states.recode(self._with_passive))
        self._with_passive = None
        return [positions.get(name, np.nan) for name in self._passive]


class RosControlLink(_PlantLink):
    """A `ControlLink`. Wait on its `states`."""

    def __init__(self, node: LoopNode, model: Model, standing: bool) -> None:
        super().__init__(node, model, standing)
        self._gate_states = Inbox(node, String, topics.GATE_STATE, topics.LATCHED_HISTORY)
        self._estimates = Inbox(node, Float64MultiArray, topics.GATE_ESTIMATES, topics.LATCHED)
        self._publish = node.create_publisher(JointState, topics.REQUESTS, topics.OFFERED).publish
        self._frame = ""
        self._request = cdr.JointStateWriter(self._names, effort_only=True)

    def send_request(
        self, stamp: int, torque: Array, objection: str | None, stepping: bool
    ) -> None:
        # An objection only bars a reset, and a controller that steps is running.
        if (frame := _STEPPING if stepping else objection or "") != self._frame:
            self._frame = frame
            self._request = cdr.JointStateWriter(self._names, effort_only=True, frame=frame)
        self._request.effort[:] = torque
        self._publish(self._request.serialize(stamp))

    def read_gate_state(self) -> str | None:
        message = self._gate_states.take_decoded()
        return message and message.data

    def read_estimates(self) -> Estimates | None:
        data = self._estimates.take_plain()
        numbers = cdr.read_command(data)[0] if data else np.zeros(0)
        if len(numbers) < 3:
            return None
        speed = None if math.isnan(numbers[1]) else float(numbers[1])
        end = 3 + len(Payload._fields) * int(numbers[2])
        rows = np.reshape(numbers[3:end], (-1, len(Payload._fields))).tolist()
        payloads = tuple(Payload(*row) for row in rows)
        world, joint_speeds = np.split(np.array(numbers[end:]), [-len(self._names)])
        return Estimates(float(numbers[0]), world, payloads, speed, tuple(joint_speeds.tolist()))


class RosGateLink(_PlantLink):
    """A `GateLink`. Wait on its `states` and `requests`.

    Args:
        node: The gate's.
        model: The robot.
        standing: Whether to read the IMU and the foot sensors.
        order: Of the joints in a command.
        rivals: Is told who sent each request.
        announce: Sends the gate's state.
    """

    def __init__(
        self,
        node: LoopNode,
        model: Model,
        standing: bool,
        order: Sequence[str],
        rivals: Rivals,
        announce: Callable[[str], None],
    ) -> None:
        super().__init__(node, model, standing)
        self.requests = Inbox(node, JointState, topics.REQUESTS)
        self._announce = announce
        self._node = node
        self._rivals = rivals
        self._simulated = bool(node.get_parameter("use_sim_time").value)
        self._battery = Inbox(node, BatteryState, topics.BATTERY)
        self._torque = np.zeros(len(order))
        self._request_reader = cdr.JointStateReader(
            self._names, self._torque, ("effort",), recode=self.requests.recode
        )
        self._order = np.array([self._names.index(name) for name in order])
        self._command = cdr.CommandWriter(len(order))
        self._heartbeat = cdr.CommandWriter(1)
        commands = topics.commands_of(model.plant.controller)
        self._publish = node.create_publisher(Float64MultiArray, commands, topics.OFFERED).publish
        self._heartbeats = node.create_publisher(
            Float64MultiArray, topics.HEARTBEAT, topics.OFFERED
        )
        self._estimates = node.create_publisher(
            Float64MultiArray, topics.GATE_ESTIMATES, topics.LATCHED
        )

    def read_request(self, out: Array) -> tuple[int, str | None, bool] | None:
        if not (taken := self.requests.take()):
            return None
        self._rivals.note_request(taken[1])
        stamp = self._request_reader.read(taken[0])
        out[:] = self._torque
        frame = self._request_reader.frame
        return stamp, frame if frame.startswith(_OBJECTION) else None, frame == _STEPPING

    def read_battery(self) -> tuple[float, float] | None:
        if not (data := self._battery.take_plain()):
            return None
        voltage, current = cdr.read_battery(data)
        return voltage, -current

    def send_command(self, torque: Array, state_stamp: int, request_stamp: int) -> None:
        torque.take(self._order, None, self._command.data, "clip")
        self._publish(self._command.serialize(state_stamp, request_stamp))

    def send_heartbeat(self, counter: float) -> None:
        self._heartbeat.data[0] = counter
        self._heartbeats.publish(self._heartbeat.serialize())

    def send_state(self, state: str) -> None:
        self._announce(state)

    def send_estimates(self, estimates: Estimates) -> None:
        held = [number for payload in estimates.payloads for number in payload]
        speed = math.nan if estimates.walking_speed is None else estimates.walking_speed
        numbers = [estimates.delay, speed, len(estimates.payloads), *held, *estimates.world]
        numbers += estimates.joint_speeds
        self._estimates.publish(Float64MultiArray(data=list(map(float, numbers))))

    def steady_time(self) -> float:
        return time.perf_counter()

    def simulated_time(self) -> int | None:
        return self._node.now() if self._simulated else None
