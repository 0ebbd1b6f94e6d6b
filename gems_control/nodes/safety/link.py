"""The link of the gate's cycle, on ROS topics."""

import math
import time
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from geometry_msgs.msg import PoseArray
from sensor_msgs.msg import BatteryState, JointState
from std_msgs.msg import Float64, Float64MultiArray

from gems_control.nodes import topics
from gems_control.nodes.common.endpoints import Inbox
from gems_control.nodes.common.links import OBJECTION, STEPPING, PlantLink
from gems_control.nodes.common.loop import LoopNode
from gems_control.nodes.safety.surveillance import Rivals
from gems_control.runtime.links import Estimates, Sighting
from gems_control.serialization import cdr
from gems_description.model import Array, Model


class RosGateLink(PlantLink):
    """A `GateLink`. Wait on its `states` and `requests`.

    Args:
        node: The gate's.
        model: The robot.
        standing: Whether to read the IMU and the foot sensors.
        order: Of the joints in a command.
        rivals: Is told who sent each request.
        announce: Sends the gate's state, and its support.
    """

    def __init__(
        self,
        node: LoopNode,
        model: Model,
        standing: bool,
        order: Sequence[str],
        rivals: Rivals,
        announce: Callable[[str, str], None],
    ) -> None:
        super().__init__(node, model, standing)
        self.requests = Inbox(node, JointState, topics.REQUESTS)
        self._announce = announce
        self._node = node
        self._rivals = rivals
        self._simulated = bool(node.get_parameter("use_sim_time").value)
        self._battery = Inbox(node, BatteryState, topics.BATTERY)
        self._people = Inbox(node, PoseArray, topics.PEOPLE) if standing else None
        self._torque = np.zeros(len(order))
        self._request_reader = cdr.JointStateReader(
            self._names, self._torque, ("effort",), recode=self.requests.recode
        )
        self._order = np.array([self._names.index(name) for name in order])
        self._command = cdr.CommandWriter(len(order))
        scaling = model.plant.speed_scaling
        self._scaling = Inbox(node, Float64, scaling) if scaling else None
        self._servo_command = cdr.CommandWriter(len(order))
        self._servo = {
            interface: node.create_publisher(
                Float64MultiArray, topics.commands_of(controller), topics.OFFERED
            )
            for interface, controller in model.plant.servo.items()
        }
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
        return stamp, frame if frame.startswith(OBJECTION) else None, frame == STEPPING

    def read_battery(self) -> tuple[float, float] | None:
        if not (data := self._battery.take_plain()):
            return None
        voltage, current = cdr.read_battery(data)
        return voltage, -current

    def read_people(self) -> Sighting | None:
        if not (message := self._people and self._people.take_decoded()):
            return None
        places = [pose.position for pose in message.poses]
        stamp = message.header.stamp.sec * 1_000_000_000 + message.header.stamp.nanosec
        return Sighting(stamp, message.header.frame_id, [(p.x, p.y, p.z) for p in places])

    def read_speed_scaling(self) -> float | None:
        message = self._scaling and self._scaling.take_decoded()
        return float(message.data) if message else None

    def send_servo(self, commands: Mapping[str, Array]) -> None:
        for interface, values in commands.items():
            self._servo_command.data[:] = values
            self._servo[interface].publish(self._servo_command.serialize())

    def send_command(self, torque: Array, state_stamp: int, request_stamp: int) -> None:
        torque.take(self._order, None, self._command.data, "clip")
        self._publish(self._command.serialize(state_stamp, request_stamp))

    def send_heartbeat(self, counter: float) -> None:
        self._heartbeat.data[0] = counter
        self._heartbeats.publish(self._heartbeat.serialize())

    def send_state(self, state: str, support: str) -> None:
        self._announce(state, support)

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
