"""The `activate_effort` executable: switches effort control on once the gate is commanding, then exits."""

import time
from typing import Any

from std_msgs.msg import Float64MultiArray

from gems_control.nodes import topics
from gems_control.nodes.loop import Inbox, LoopNode, run
from gems_description.errors import GemsError
from gems_description.ros2_control import EFFORT_CONTROLLER

_STRICT = 2  # The default differs between ROS releases.
_COMMANDS_FIRST = 20  # One per look, which leaves time for the controller, too, to find the gate.


class Activator(LoopNode):
    def __init__(self) -> None:
        super().__init__("activate_effort")

    def run(self) -> None:
        from controller_manager_msgs.srv import (
            ListControllers,
            SwitchController,
        )  # Only ROS has these.

        def call(kind: Any, name: str, **request: object) -> Any:
            client = self.create_client(kind, f"controller_manager/{name}")
            self.wait_for(client.srv_name, client.service_is_ready)
            future = client.call_async(kind.Request(**request))
            self.wait_for(f"an answer from {client.srv_name}", future.done)
            self.destroy_client(client)
            return future.result()

        def configured() -> bool:
            time.sleep(0.2)
            listed = call(ListControllers, "list_controllers").controller
            return any(c.name == EFFORT_CONTROLLER and c.state == "inactive" for c in listed)

        self.wait_for(f"{EFFORT_CONTROLLER} to be configured", configured)
        commands = Inbox(self, Float64MultiArray, topics.COMMANDS)
        for _ in range(_COMMANDS_FIRST):
            self.wait_for("the gate's commands", commands.take)
        if not call(
            SwitchController,
            "switch_controller",
            activate_controllers=[EFFORT_CONTROLLER],
            strictness=_STRICT,
        ).ok:
            raise GemsError(
                f"the controller manager refused to activate {EFFORT_CONTROLLER}; see its log"
            )
        self.get_logger().info(f"{EFFORT_CONTROLLER} is active")


def main() -> int:
    return run("activate_effort", Activator)
