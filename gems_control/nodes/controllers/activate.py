"""The `activate_effort` executable: switches effort control on once the gate is commanding, then exits."""

from std_msgs.msg import Float64MultiArray

from gems_control.bringup.handover import Switch
from gems_control.nodes.common.loop import Inbox, LoopNode, run
from gems_control.nodes.controllers.manager import Manager
from gems_description.ros2_control import EFFORT_CONTROLLER

_COMMANDS_FIRST = 20  # One per look, which leaves time for the controller, too, to find the gate.


class Activator(LoopNode):
    """For drives that hold by themselves until they get commands and a heartbeat."""

    def __init__(self) -> None:
        super().__init__("activate_effort")
        self._controller = self.constant("controller", EFFORT_CONTROLLER, "The forward controller")
        self._file = self.constant(
            "controllers_file", "", "File to load it from; if empty, someone else loads it"
        )

    def run(self) -> None:
        manager = Manager(self)
        manager.wait_until_up()
        if self._file:
            manager.configure([self._controller], self._file)
        self.wait_for(
            f"{self._controller} to be configured",
            lambda: any(
                (c.name, c.state) == (self._controller, "inactive") for c in manager.controllers()
            ),
        )
        commands = Inbox(self, Float64MultiArray, f"{self._controller}/commands")
        for _ in range(_COMMANDS_FIRST):
            self.wait_for("the gate's commands", commands.take)
        manager.switch(Switch(activate=(self._controller,)))
        self.get_logger().info(f"{self._controller} is active")


def main() -> int:
    return run("activate_effort", Activator)
