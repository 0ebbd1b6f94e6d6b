"""Carries out `bringup.folding`, through forward controllers on which the gate does not publish."""

import time

import numpy as np
from std_msgs.msg import Float64MultiArray

from gems_control.bringup.folding import DURATION, folded
from gems_control.bringup.handover import Switch
from gems_control.nodes import topics
from gems_control.nodes.common.loop import Inbox, LoopNode
from gems_control.nodes.controllers.manager import Manager
from gems_description.errors import GemsError
from gems_description.model import Model
from gems_description.ros2_control import resting_controllers

_REPEATS = 5  # of the final commands, as a controller that is stopped at once may lose them


class Resting:
    """Listens to the gate's commands, so that it has the last ones when the gate is gone."""

    def __init__(self, node: LoopNode, manager: Manager, model: Model) -> None:
        self._manager = manager
        self._model = model
        self._working = {"effort": model.plant.controller, **model.plant.servo}
        resting = resting_controllers(model.plant)
        self.controllers = tuple(resting.values())
        self._inboxes = {
            interface: Inbox(node, Float64MultiArray, topics.commands_of(self._working[interface]))
            for interface in resting
        }
        self._publishers = {
            interface: node.create_publisher(Float64MultiArray, topics.commands_of(name), 1)
            for interface, name in resting.items()
        }

    def end_torque(self) -> None:
        """Take the joints from the gate's controllers, and fold its last torque into the aim."""
        taken = {interface: inbox.take_decoded() for interface, inbox in self._inboxes.items()}
        if not all(taken.values()):
            raise GemsError("no command of the gate has been heard")
        last = {interface: np.array(message.data) for interface, message in taken.items()}
        self._manager.switch(Switch(self.controllers, tuple(self._working.values())))
        period = max(self._model.plant.period, 0.005)
        for share in [*np.arange(0, 1, period / DURATION), *[1.0] * _REPEATS]:
            for interface, values in folded(self._model, last, share).items():
                self._publishers[interface].publish(Float64MultiArray(data=values.tolist()))
            time.sleep(period)
