"""The `grippers` node: one interface for every gripper, whatever drives it.

It is a process of its own, so that a grip outlasts a stop and the death of vmc or the gate.
"""

if __name__ == "__main__":  # Before the imports, which take seconds.
    from gems_description.signals import end_at_once

    end_at_once()

import contextlib
import math
import time

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from gems_control.nodes import topics
from gems_control.nodes.common.endpoints import Inbox, Waiter
from gems_control.nodes.common.loop import LoopNode, run
from gems_control.nodes.common.markers import Markers
from gems_control.nodes.grippers.drivers import driver_for
from gems_control.reporting.figures import BLUE, GREEN, Figure
from gems_control.runtime.grippers import Aim, Grip, ModeSwitch
from gems_control.runtime.messages import gripper_message
from gems_control.safety.gate import LIMITED, RUNNING
from gems_control.serialization import cdr
from gems_description.errors import InputError
from gems_description.gripper import Gripper
from gems_description.model import Model
from gems_description.urdf_reader import parse_urdf

_PERIOD = 0.01  # s between two turns, unless a gripper is driven by its efforts
_LONGEST_STEP = 0.1  # s


class _Channel:
    """One gripper's topics."""

    def __init__(self, node: LoopNode, model: Model, gripper: Gripper, simulated: bool) -> None:
        self.grip = Grip(gripper)
        self.driver = driver_for(node, model, gripper, simulated)
        self.obstacle = self.driver.obstacle()
        self._state = np.zeros((2, len(gripper.joints)))
        fields = ("position", "velocity")
        self._reader = cdr.JointStateReader(gripper.joints, self._state, fields, ("velocity",))
        self._commands = Inbox(node, JointState, topics.gripper_command(gripper.name), 1)
        self._statuses = node.create_publisher(
            DiagnosticStatus, topics.gripper_status(gripper.name), topics.LATCHED
        )
        self._stamp = 0
        self._positions = [0.0] * len(gripper.joints)
        self._sent: Aim | None = None
        self._shown = b""

    def take_state(self, data: bytes) -> bool:
        """Says whether that was one of its own joints."""
        with contextlib.suppress(InputError):
            stamp = self._reader.read(data)
            if self._reader.frame != cdr.RECORDED_FRAME and np.isfinite(self._state[0]).all():
                if dt := min(abs(stamp - self._stamp) * 1e-9, _LONGEST_STEP):
                    self._follow(dt)
                self._stamp = stamp
                return True
        return False

    def _follow(self, dt: float) -> None:
        positions, rates = self._state.tolist()
        if not math.isfinite(sum(rates)):
            rates = ((self._state[0] - self._positions) / dt).tolist()
        self._positions = positions
        self.grip.update(positions, dt)
        self.driver.follow(positions, rates, dt)

    def turn(self, running: bool) -> None:
        grip = self.grip
        grip.follow_gate(running)
        if command := self._commands.take_decoded():
            stamp = command.header.stamp.sec * 1_000_000_000 + command.header.stamp.nanosec
            if self.obstacle or len(command.position) != 1:
                grip.refuse(stamp, self.obstacle or "give one position: the width")
            else:
                force = command.effort[0] if command.effort else grip.gripper.usual_force
                grip.command(command.position[0], force, stamp)
        if grip.aim and grip.aim != self._sent:
            self._sent = grip.aim
            self.driver.aim(grip.aim)
        if (message := gripper_message(grip.gripper.name, grip.status)) != self._shown:
            self._shown = message
            self._statuses.publish(message)

    def look_for_the_driver(self) -> None:
        self.obstacle = self.driver.obstacle()


class GrippersNode(LoopNode):
    def __init__(self) -> None:
        super().__init__("grippers")
        self._robot_file = self.robot_file()
        self._simulated = self.flag("node.simulated", "The grippers are those of our simulator")

    def prepare(self) -> None:
        self._model = model = parse_urdf(self.wait_for_description(self._robot_file))
        self._channels = [_Channel(self, model, g, self._simulated) for g in model.grippers]
        self.chores += [channel.look_for_the_driver for channel in self._channels]
        names = {topics.STATES, *(gripper.states for gripper in model.grippers if gripper.states)}
        self._states = [Inbox(self, JointState, name, topics.EVERY) for name in names]
        self._gate_states = Inbox(self, String, topics.GATE_STATE, topics.LATCHED_HISTORY)
        self._limits = self.create_client(
            SetParametersAtomically, "safety/set_parameters_atomically"
        )
        self._modes = ModeSwitch([channel.grip for channel in self._channels], self._ask_for_mode)
        Markers(self, model.root, self._draw, rate=5.0)

    def loop(self) -> None:
        waiter = Waiter(self, *self._states)
        servoed = any(gripper.controller for gripper in self._model.grippers)
        running = False
        due = 0.0
        while not self.closing:
            (waiter.wait if servoed else time.sleep)(_PERIOD)
            newest_first = [d for inbox in self._states for d in iter(inbox.take_plain, None)][::-1]
            for channel in self._channels:
                any(map(channel.take_state, newest_first))
            if time.monotonic() > due:
                due = time.monotonic() + _PERIOD / 2
                for message in iter(self._gate_states.take_decoded, None):
                    running = message.data.startswith((RUNNING, LIMITED))
                for channel in self._channels:
                    channel.turn(running)
                self._modes.update()

    def _ask_for_mode(self, mode: str) -> None:
        parameter = Parameter("mode", value=mode).to_parameter_msg()
        answer = self._limits.call_async(SetParametersAtomically.Request(parameters=[parameter]))

        def tell(_: object) -> None:
            if not (result := answer.result().result).successful:
                self.get_logger().error(f"the gate refused the mode '{mode}': {result.reason}")

        answer.add_done_callback(tell)

    def _draw(self) -> list[Figure]:
        figures = []
        for grip in (channel.grip for channel in self._channels):
            status = grip.status
            text = f"{grip.gripper.name}: {status.state}, {1e3 * status.width:.0f} mm"
            palm = self._model.joints[grip.gripper.joints[0]].parent
            colour = GREEN if status.holds else BLUE
            figures.append(
                Figure(
                    "grippers", "text", [(0.1, 0.0, 0.0)], (0, 0, 0.03), colour, text, frame=palm
                )
            )
        return figures


def main() -> int:
    return run("grippers", GrippersNode)


if __name__ == "__main__":
    main()
