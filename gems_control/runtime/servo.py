"""What a drive's own servo is told beside our torque."""

import numpy as np

from gems_description.model import Array, Model
from gems_description.plant import SERVO_INTERFACES


class Servo:
    """Aims it at the measured state, so that it adds only a slight drag while the gate lives.

    When the gate dies or hands over, the aim stays, and the servo holds the robot there.

    Attributes:
        commands: For each command interface but the effort, a number for each joint.
    """

    def __init__(self, model: Model) -> None:
        drives = [joint.drive for joint in model.actuated]
        self._values = {
            "position": np.full(len(drives), np.nan),
            "velocity": np.zeros(len(drives)),
            "stiffness": np.array([drive.servo_stiffness for drive in drives]),
            "damping": np.array([drive.servo_damping for drive in drives]),
        }
        self.commands = {name: self._values[SERVO_INTERFACES[name]] for name in model.plant.servo}

    def follow(self, q: Array, v: Array) -> None:
        self._values["position"][:] = q
        self._values["velocity"][:] = v

    def hold(self, q: Array) -> None:
        """Keep the last aim, or take `q` if there is none."""
        position = self._values["position"]
        np.copyto(position, q, where=np.isnan(position))
        self._values["velocity"][:] = 0.0
