"""Where links are, if the encoders are on the motors and the gears twist under the weight."""

from gems_control.dynamics.elasticity import compliances
from gems_control.dynamics.robot import Robot
from gems_control.estimation.firmware import FirmwareGravity
from gems_description.model import Array


class Sag:
    """Only the weight counts. A measured torque would close a loop through the gear's resonance."""

    def __init__(self, robot: Robot) -> None:
        self._weight = FirmwareGravity(robot)
        self._compliances = compliances(robot)

    @classmethod
    def of(cls, robot: Robot) -> "Sag | None":
        """None if it does not apply. A drive that senses the link's torque reports its position too."""
        on_motors = robot.model.plant.effort != "link"
        return cls(robot) if on_motors and not robot.floating and compliances(robot).any() else None

    def links(self, q: Array) -> Array:
        """The links' positions, for the motors' `q`."""
        self._weight.update(q)
        return q - self._compliances * self._weight.torque
