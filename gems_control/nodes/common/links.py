"""What both cycles' links read from the plant, on ROS topics."""

from collections.abc import Sequence

import numpy as np
from sensor_msgs.msg import JointState

from gems_control.estimation.base_estimate import Readings
from gems_control.nodes import topics
from gems_control.nodes.common.body_sensors import SensorInput
from gems_control.nodes.common.endpoints import Inbox
from gems_control.nodes.common.loop import LoopNode
from gems_control.serialization import cdr
from gems_description.errors import InputError
from gems_description.model import Array, Model

OBJECTION = "unstable: "  # A request's frame_id that starts so is no frame.
STEPPING = "stepping"  # Nor is this one.
_SLOW_EVERY = 20  # states between two readings of the passive joints


class PlantLink:
    def __init__(self, node: LoopNode, model: Model, standing: bool) -> None:
        self.states = Inbox(node, JointState, topics.STATES)
        self._names = [joint.name for joint in model.actuated]
        self._passive = [joint.name for joint in model.passive]
        self._state = np.zeros((3, len(self._names)))
        self._reader = cdr.JointStateReader(
            self._names, self._state, optional=("velocity", "effort"), recode=self.states.recode
        )
        self._sensors = SensorInput(node, model) if standing else None
        own_topics = {gripper.states for gripper in model.grippers if gripper.states}
        self._gripper_states = [Inbox(node, JointState, topic) for topic in own_topics]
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
        for data in filter(None, (inbox.take_plain() for inbox in self._gripper_states)):
            positions |= cdr.read_positions(data)
        return [positions.get(name, np.nan) for name in self._passive]
