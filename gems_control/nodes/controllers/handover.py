"""The `handover` node: takes a running robot's joints for the gate, and hands them back.

It is a process of its own because it must outlive the gate.
"""

if __name__ == "__main__":  # Before the imports, which take seconds.
    from gems_description.signals import end_at_once

    end_at_once()

import time
from pathlib import Path

from rclpy.qos import QoSProfile
from std_msgs.msg import Float64, Float64MultiArray, String
from std_srvs.srv import Trigger

from gems_control.bringup.handover import Controller, Handover
from gems_control.nodes import topics
from gems_control.nodes.common.loop import Inbox, LoopNode, Waiter, run
from gems_control.nodes.controllers.manager import Manager
from gems_control.nodes.controllers.resting import Resting
from gems_description.errors import GemsError, InputError
from gems_description.urdf_reader import parse_urdf

_WAKE = 0.005  # s between looks at the clock
_SURVEY_PERIOD = 0.25  # s between looks at the controllers
_DISCOVERY = 1.0  # s in which a live heartbeat finds a new node
_RETRY = 0.2  # s
_TIME_TO_REST = 3.5  # s that the gate gets at shutdown, a little more than it takes
_EVERY_BEAT = QoSProfile(depth=100)  # "Hold now" is sent once, and must not be lost.
_STALE_START = "set_last_command_interface_value_as_state_on_activation"
"""With this, a trajectory controller returns to where it last held the robot, in one jump."""


class HandoverNode(LoopNode):
    """Carries out what `Handover` decides."""

    def __init__(self) -> None:
        super().__init__("handover")
        ours = self.constant("controllers", [], "The forward controller, then any that go with it")
        self._file = self.constant("controllers_file", "", "File to load them from")
        urdf = self.constant("urdf", "", "The robot's adapted description")
        self._awaited = self.constant("awaited", "", "A holder that is being started beside it")
        memory = self.constant("memory", "", "File that tells a restarted node what it displaced")
        if not (ours and urdf and self._file and memory):
            raise InputError("it needs parameters that attach.launch.py gives it")
        model = parse_urdf(Path(urdf).read_text())
        plant = model.plant
        self._joints = [joint.name for joint in model.actuated]
        self._manager = Manager(self)
        self._resting = Resting(self, self._manager, model)
        resting = self._resting.controllers
        self._handover = Handover(
            ours, self._joints, plant.holding_controller, Path(memory), plant.period, resting
        )
        self._simulated = bool(self.get_parameter("use_sim_time").value)
        self._beats = Inbox(self, Float64MultiArray, topics.HEARTBEAT, _EVERY_BEAT)
        self._gate_states = Inbox(self, String, topics.GATE_STATE, topics.LATCHED_HISTORY)
        self._scaling = Inbox(self, Float64, plant.speed_scaling) if plant.speed_scaling else None
        self._waiter = Waiter(self, self._beats, self._gate_states)
        self._stop_gate = self.create_client(Trigger, "safety/stop")
        self._cover = self.create_publisher(String, topics.COVER, topics.OFFERED)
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
            # A servo holds meanwhile, and only the gate can tell which torque is to be ended.
            deadline = time.monotonic() + _DISCOVERY * (5 if self._resting.controllers else 1)
            self.wait_for("the heartbeat", lambda: self._listen() or time.monotonic() > deadline)
            return
        self._load()
        if awaited := self._awaited:
            self.wait_for(awaited, lambda: awaited in handover.claimants(manager.controllers()))
        holders = handover.claimants(manager.controllers())
        self.get_logger().info(f"{_named(holders)} holds the robot until the gate is reset")

    def _load(self) -> None:
        loaded = self._manager.configure(self._handover.all_ours, self._file)
        self._handover.loaded = list(dict.fromkeys([*self._handover.loaded, *loaded]))
        self._handover.save()

    def _time(self) -> float:
        return 1e-9 * self.now() if self._simulated else time.monotonic()

    def _listen(self) -> bool:
        """Pass on what the gate has sent, and say whether that includes a heartbeat."""
        for state in iter(self._gate_states.take_decoded, None):
            self._handover.note_gate(state.data)
        if scaling := self._scaling and self._scaling.take_decoded():
            self._handover.robot_stopped = not scaling.data > 0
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
        listed = self._manager.controllers()
        if self._handover.was_displaced(listed):
            self._hand_back(f"something else stopped {self._handover.ours[0]}")
            return
        try:
            self._handover.check(listed)
        except InputError as error:
            self._cover.publish(String(data=str(error)))
            return
        self._cover.publish(String())
        self._prevent_jumps(listed)  # A holder that was loaded anew has lost that.

    def _take_over(self) -> None:
        manager = self._manager
        try:
            listed = manager.controllers()
            switch = self._handover.take_over(listed)
            if not {c.name for c in listed} >= set(
                self._handover.all_ours
            ):  # It has been restarted.
                self._load()
            manager.switch(switch)
            self._prevent_jumps(listed)
            self._handover.note_switch(self._time())
        except GemsError as error:
            self._stop_gate.call_async(Trigger.Request())
            self.get_logger().error(f"could not take over, so the gate is stopped: {error}")
            self._survey_due = 0.0
            return
        if switch:
            self.get_logger().info(f"took over from {_named(switch.deactivate)}")

    def _prevent_jumps(self, listed: list[Controller]) -> None:
        """Make the holders start from where the robot will be, not from their last command."""
        if self._resting.controllers:  # Their last command is the aim that carries the weight.
            return
        for holder in (c for c in listed if c.name in (self._handover.holders or ())):
            if "TrajectoryController" not in holder.type:
                self.get_logger().warning(
                    f"{holder.name} is no trajectory controller: unless it or the driver starts "
                    "from the measured position, the robot will jump when it is handed back",
                    once=True,
                )
            elif self._manager.parameter(holder.name, _STALE_START):
                self._manager.set_parameters(holder.name, {_STALE_START: False})
                self._handover.adjusted.append(holder.name)
                self._handover.save()

    def _hand_back(self, reason: str) -> None:
        listed = self._manager.controllers()
        if self._resting.controllers and self._handover.ours[0] in (
            c.name for c in listed if c.active
        ):
            listed = self._end_servos_torque()
        *preferred, switch = self._handover.ways_back(listed)
        for way in preferred:
            try:
                self._manager.switch(way)
            except GemsError as error:
                self.get_logger().error(str(error))
            else:
                switch = way
                break
        else:
            self._manager.switch(switch)
        self._handover.handed_back()
        self._stop_gate.call_async(Trigger.Request())
        holders = switch.activate or self._handover.claimants(listed)
        self.get_logger().warning(f"handed back to {_named(holders)}: {reason}")
        while self._handover.adjusted:
            holder = self._handover.adjusted.pop()
            self._handover.save()
            if holder in (c.name for c in listed):
                self._manager.set_parameters(holder, {_STALE_START: True})

    def _end_servos_torque(self) -> list[Controller]:
        """Returns the controllers as they are afterwards."""
        try:
            self._resting.end_torque()
        except GemsError as error:
            self.get_logger().error(f"the drives keep our last torque: {error}")
        return self._manager.controllers()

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
            for name in self._handover.loaded:
                self._manager.unload(name)
        except GemsError as error:
            self.get_logger().warning(f"the controllers are left as they are: {error}")


def _named(controllers: tuple[str, ...]) -> str:
    return " and ".join(controllers) or "the idle driver"


def main() -> int:
    return run("handover", HandoverNode)


if __name__ == "__main__":
    main()
