"""The link of vmc's cycle, on ROS topics."""

import math

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String

from gems_control.nodes import topics
from gems_control.nodes.common.endpoints import Inbox
from gems_control.nodes.common.links import STEPPING, PlantLink
from gems_control.nodes.common.loop import LoopNode
from gems_control.runtime.links import Estimates
from gems_control.serialization import cdr
from gems_control.vmc.payloads import Payload
from gems_description.model import Array, Model


class RosControlLink(PlantLink):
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
        if (frame := STEPPING if stepping else objection or "") != self._frame:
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
