"""The bag of `gems record`, written by a simulation in the script's process."""

import time
from collections.abc import Callable

from gems_control.bags import writer
from gems_control.runtime import messages
from gems_control.runtime.contacts import ContactWrenches, Touch
from gems_control.runtime.grippers import Grip
from gems_control.runtime.values import Values, has_setpoint, quantity_of
from gems_control.serialization import cdr
from gems_control.simulation.rig import Rig

JOINT_STATE = "sensor_msgs/msg/JointState"
POSE = "geometry_msgs/msg/PoseStamped"


class Recording:
    """Its times are the simulation's, counted from now.

    Args:
        rig: That is recorded.
        write: From `new_bag`.
    """

    def __init__(self, rig: Rig, write: Callable[..., None]) -> None:
        self._rig = rig
        self._write = write
        self._origin = time.time_ns() - rig.gate_end.sample.stamp
        model = rig.gate.limits.robot.model
        self._size = len(model.actuated)
        names = [joint.name for joint in (*model.actuated, *model.passive)]
        self._state = cdr.JointStateWriter(names)
        self._commanded = cdr.JointStateWriter(names[: self._size], effort_only=True)
        self._announced = len(rig.gate_end.states) - 1
        self.add(writer.DESCRIPTION, rig.description)

    def add(self, topic: str, data: bytes | str, kind: str = "") -> None:
        self._write(topic, self._origin + self._rig.gate_end.sample.stamp, data, kind)

    def note_step(self) -> None:
        """The state that was last answered, with its command."""
        end = self._rig.gate_end
        sample = end.sample
        if sample.state is not None:
            state = self._state
            rows = (state.position, state.velocity, state.effort)
            for row, values in zip(rows, sample.state, strict=True):
                row[: self._size] = values
            state.position[self._size :] = sample.passive or ()
            self._commanded.effort[:] = self._rig.gate.output
            self.add(writer.STATES, state.serialize(sample.stamp), JOINT_STATE)
            self.add(writer.COMMANDED, self._commanded.serialize(sample.stamp), JOINT_STATE)
        for text in end.states[self._announced :]:
            self.add(writer.GATE_STATE, text, "std_msgs/msg/String")
        self._announced = len(end.states)

    def note_feedback(self, wrenches: ContactWrenches, grips: dict[str, Grip]) -> None:
        """What the nodes publish more slowly."""
        if values := Values.of(self._rig.cycle):
            for part in values.mechanism.coordinates.values():
                readers = {"value": values.value}
                readers |= {"setpoint": values.setpoint} if has_setpoint(part) else {}
                for family, read in readers.items():
                    data = messages.value_message(part, values.mechanism, values.stamp, read(part))
                    self.add(
                        f"/vmc/{family}/{part.name}", data, messages.TYPE_NAMES[quantity_of(part)]
                    )
        if touch := Touch.of(self._rig.gate):
            for point in wrenches.points:
                wrench = wrenches.at(point, touch).tolist()
                data = messages.doubles_message(touch.stamp, wrenches.frame, wrench)
                self.add(f"/safety/contact/{point}", data, "geometry_msgs/msg/WrenchStamped")
        for name, grip in grips.items():
            data = messages.gripper_message(name, grip.status)
            self.add(f"/gripper/{name}/status", data, "diagnostic_msgs/msg/DiagnosticStatus")
