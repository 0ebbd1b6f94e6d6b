"""The ways to a gripper: its efforts, its position controller, its own action, or the simulator."""

from collections.abc import Sequence
from typing import Any

from std_msgs.msg import Float64MultiArray

from gems_control.nodes import topics
from gems_control.nodes.common.loop import LoopNode
from gems_control.runtime.grippers import Aim, Servo
from gems_description.errors import GemsError, optional_module
from gems_description.gripper import Gripper
from gems_description.model import Model

_LAG = 0.004  # s from a state to its effort, beside a period; this node has no priority


class Driver:
    """One for a gripper that has none."""

    def __init__(self, node: LoopNode, model: Model, gripper: Gripper) -> None:
        self.gripper = gripper

    def obstacle(self) -> str:
        """Why no command would reach the gripper, or nothing."""
        return f"the robot file gives {self.gripper.name} no action, topic or controller"

    def aim(self, aim: Aim) -> None:
        """Called when that has changed."""

    def follow(self, positions: Sequence[float], rates: Sequence[float], dt: float) -> None:
        """Called for each state of its joints."""


class PositionDriver(Driver):
    """A forward controller of positions, which takes no force. The gripper's own limit holds."""

    def __init__(self, node: LoopNode, model: Model, gripper: Gripper, topic: str = "") -> None:
        super().__init__(node, model, gripper)
        self._publisher = node.create_publisher(Float64MultiArray, topic or gripper.topic, 1)

    def obstacle(self) -> str:
        listens = self._publisher.get_subscription_count()
        return "" if listens else f"nobody listens on {self._publisher.topic_name}"

    def aim(self, aim: Aim) -> None:
        self._send(self.gripper.positions(aim.width))

    def _send(self, numbers: Sequence[float]) -> None:
        self._publisher.publish(Float64MultiArray(data=list(map(float, numbers))))


class SimulatedDriver(PositionDriver):
    """Stands for the gripper's own action or topic."""

    def __init__(self, node: LoopNode, model: Model, gripper: Gripper) -> None:
        super().__init__(node, model, gripper, topics.simulated_gripper(gripper.name))

    def aim(self, aim: Aim) -> None:
        self._send(aim)


class EffortDriver(PositionDriver):
    """Our own servo. Until the first command it sends nothing, so a restart keeps the last grip."""

    def __init__(self, node: LoopNode, model: Model, gripper: Gripper) -> None:
        super().__init__(node, model, gripper, topics.commands_of(gripper.controller))
        self._servo = Servo(model, gripper, _LAG + model.plant.period)

    def aim(self, aim: Aim) -> None:
        self._servo.aim = aim

    def follow(self, positions: Sequence[float], rates: Sequence[float], dt: float) -> None:
        if self._servo.aim:
            self._send(self._servo.efforts(positions, rates, dt))


class ActionDriver(Driver):
    """Its result is not waited for, as the joints tell what has happened."""

    def __init__(self, node: LoopNode, model: Model, gripper: Gripper) -> None:
        super().__init__(node, model, gripper)
        self._node = node
        self._client: Any = None
        self._kind: Any = None

    def obstacle(self) -> str:
        try:
            actions = optional_module("control_msgs.action", "a gripper's action", "control_msgs")
        except GemsError:
            return "a gripper's action needs ROS's package control_msgs"
        from rclpy.action import ActionClient, get_action_names_and_types

        name = self._node.resolve_topic_name(self.gripper.action)
        for kind in dict(get_action_names_and_types(self._node)).get(name, ()):
            if not self._client and kind.endswith("GripperCommand"):
                self._kind = getattr(actions, kind.rpartition("/")[2])
                self._client = ActionClient(self._node, self._kind, name)
        ready = self._client and self._client.server_is_ready()
        return "" if ready else f"nobody offers the gripper's action {name}"

    def aim(self, aim: Aim) -> None:
        goal = self._kind.Goal()
        positions = self.gripper.positions(aim.width)
        if hasattr(goal.command, "max_effort"):
            goal.command.position = positions[0]
            goal.command.max_effort = aim.force
        else:
            goal.command.name = list(self.gripper.joints)
            goal.command.position = positions
            goal.command.effort = [aim.force] * len(positions)
        self._client.send_goal_async(goal)


def driver_for(node: LoopNode, model: Model, gripper: Gripper, simulated: bool) -> Driver:
    if gripper.controller:
        return EffortDriver(node, model, gripper)
    if simulated:
        return SimulatedDriver(node, model, gripper)
    kind = ActionDriver if gripper.action else PositionDriver if gripper.topic else Driver
    return kind(node, model, gripper)
