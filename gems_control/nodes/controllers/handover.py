"""The `handover` node: takes a running robot's joints for the gate, and hands them back.

It is a process of its own because it must outlive the gate.
"""

if __name__ == "__main__":  # Before the imports, which take seconds.
    from gems_description.signals import end_at_once

    end_at_once()

import time
from pathlib import Path

from rclpy.qos import QoSProfile
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import Trigger

from gems_control.bringup.handover import Controller, Handover
from gems_control.nodes import topics
from gems_control.nodes.common.loop import Inbox, LoopNode, Waiter, run
from gems_control.nodes.controllers.manager import Manager
from gems_description.errors import GemsError, InputError

_WAKE = 0.005  # s between looks at the clock
_SURVEY_PERIOD = 1.0  # s between looks at the controllers
_RETRY = 0.2  # s
_TIME_TO_REST = 2.5  # s that the gate gets at shutdown, a little more than it takes
_EVERY_BEAT = QoSProfile(depth=100)  # "Hold now" is sent once, and must not be lost.
_STALE_START = "set_last_command_interface_value_as_state_on_activation"
"""With this, a trajectory controller returns to where it last held the robot, in one jump."""


class HandoverNode(LoopNode):
    """Carries out what `Handover` decides."""

    def __init__(self) -> None:
        super().__init__("handover")
        ours = self.constant("controllers", [], "The forward controller, then any that go with it")
        self._file = self.constant("controllers_file", "", "File to load them from")
        self._joints = self.constant("joints", [], "The driven joints")
        holder = self.constant("holding_controller", "", "Controller to hand back to")
        memory = self.constant("memory", "", "File that tells a restarted node what it displaced")
        period = self.number("period", 0.001, "Time between two joint states", "s")
        if not (ours and self._joints and self._file):
            raise InputError(
                "it needs controllers, joints and controllers_file; use attach.launch.py"
            )
        memory_file = Path(memory) if memory else None
        self._handover = Handover(ours, self._joints, holder, memory_file, period)
        self._simulated = bool(self.get_parameter("use_sim_time").value)
        self._beats = Inbox(self, Float64MultiArray, topics.HEARTBEAT, _EVERY_BEAT)
        self._gate_states = Inbox(self, String, topics.GATE_STATE, topics.LATCHED_HISTORY)
        self._waiter = Waiter(self, self._beats, self._gate_states)
        self._stop_gate = self.create_client(Trigger, "safety/stop")
        self._manager = Manager(self)
        self._loaded: list[str] = []
        self._adjusted: list[str] = []
        self._survey_due = 0.0

    def run(self) -> None:
        self._prepare()
        self._claim_processor()
        try:
            while not self.closing:
                self._turn()
        finally:
            self._leave()

    def _prepare(self) -> None:
        manager = self._manager
        handover = self._handover
        manager.wait_until_up()
        offered = manager.command_interfaces()
        if missing := [joint for joint in self._joints if f"{joint}/effort" not in offered]:
            raise InputError(
                f"the hardware has no effort command interface for {', '.join(missing)}; "
                "name only the joints that take a torque under 'joints' in the robot file"
            )
        if handover.in_command:  # A predecessor died. The heartbeat needs time to find this node.
            deadline = time.monotonic() + _SURVEY_PERIOD
            self.wait_for("the heartbeat", lambda: self._listen() or time.monotonic() > deadline)
            return
        self._loaded = manager.configure(handover.ours, self._file)
        holders = handover.claimants(manager.controllers())
        self.get_logger().info(f"{_named(holders)} holds the robot until the gate is reset")

    def _time(self) -> float:
        return 1e-9 * self.now() if self._simulated else time.monotonic()

    def _listen(self) -> bool:
        """Pass on what the gate has sent, and say whether that includes a heartbeat."""
        for state in iter(self._gate_states.take_decoded, None):
            self._handover.note_gate(state.data)
        beats = [beat for beat in iter(self._beats.take_decoded, None) if beat.data]
        for beat in beats:
            self._handover.note_beat(beat.data[0], self._time())
        return bool(beats)

    def _turn(self) -> None:
        self._waiter.wait(_WAKE)
        now = self._time()  # Before listening, so that a stall of this node is not the gate's.
        self._listen()
        try:
            if self._handover.should_hand_back(now):
                self._hand_back("the gate's heartbeat stopped")
            elif self._handover.should_take_over(now) and not self.closing:
                self._take_over()
            elif time.monotonic() > self._survey_due:
                self._survey()
        except GemsError as error:
            self.get_logger().error(str(error), throttle_duration_sec=2.0)
            time.sleep(_RETRY)

    def _survey(self) -> None:
        self._survey_due = time.monotonic() + _SURVEY_PERIOD
        self.executor_beside.spin_once(timeout_sec=0)
        if self._handover.in_command and self._handover.was_displaced(self._manager.controllers()):
            self._hand_back(f"something else stopped {self._handover.ours[0]}")

    def _take_over(self) -> None:
        manager = self._manager
        try:
            listed = manager.controllers()
            switch = self._handover.take_over(listed)
            if not {c.name for c in listed} >= set(self._handover.ours):  # It has been restarted.
                self._loaded += manager.configure(self._handover.ours, self._file)
            manager.switch(switch)
            self._prevent_jumps([c for c in listed if c.name in (self._handover.holders or ())])
        except GemsError as error:
            self._stop_gate.call_async(Trigger.Request())
            self.get_logger().error(f"could not take over, so the gate is stopped: {error}")
            self._survey_due = 0.0
            return
        if not self._handover.in_command:
            self.get_logger().warning(
                f"{self._handover.ours[0]} was active already, and will stay so if the gate dies; "
                "name a plant.holding_controller"
            )
        elif switch:
            self.get_logger().info(f"took over from {_named(switch.deactivate)}")

    def _prevent_jumps(self, holders: list[Controller]) -> None:
        """Make the holders start from where the robot will be, not from their last command."""
        for holder in holders:
            if "TrajectoryController" not in holder.type:
                self.get_logger().warning(
                    f"{holder.name} is no trajectory controller: unless it or the driver starts "
                    "from the measured position, the robot will jump when it is handed back"
                )
            elif self._manager.parameter(holder.name, _STALE_START):
                self._manager.set_parameters(holder.name, {_STALE_START: False})
                self._adjusted.append(holder.name)

    def _hand_back(self, reason: str) -> None:
        listed = self._manager.controllers()
        switch = self._handover.hand_back(listed)
        self._manager.switch(switch)
        self._handover.handed_back()
        self._stop_gate.call_async(Trigger.Request())
        holders = switch.activate or self._handover.claimants(listed)
        self.get_logger().warning(f"handed back to {_named(holders)}: {reason}")
        while self._adjusted:
            self._manager.set_parameters(self._adjusted.pop(), {_STALE_START: True})

    def _leave(self) -> None:
        """Let the gate bring the robot to rest, then leave the manager as it was found."""
        self.closing = True
        deadline = time.monotonic() + _TIME_TO_REST
        if self._handover.in_command:
            self._stop_gate.call_async(Trigger.Request())
        while self._handover.in_command and time.monotonic() < deadline:
            self._turn()
        try:
            if self._handover.in_command:
                self._hand_back("this node is ending")
            for name in self._loaded:
                self._manager.unload(name)
        except GemsError as error:
            self.get_logger().warning(f"the controllers are left as they are: {error}")


def _named(controllers: tuple[str, ...]) -> str:
    return " and ".join(controllers) or "the idle driver"


def main() -> int:
    return run("handover", HandoverNode)


if __name__ == "__main__":
    main()
