"""What a drive's own servo is told beside our torque."""

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.hold.joints import joint_gains
from gems_description.model import Array, Model
from gems_description.plant import SERVO_INTERFACES

_DRIVE_LAG = 0.001  # s in a drive's own loop; the gains are stable with three times that


class Servo:
    """Aims it at the measured state, so that it adds only a slight drag while the gate lives.

    When the gate dies or hands over, the aim stays, and the servo holds the robot there.

    Attributes:
        commands: For each command interface but the effort, a number for each joint.
    """

    def __init__(self, model: Model) -> None:
        drives = [joint.drive for joint in model.actuated]
        self._working = np.array([(d.servo_stiffness, d.servo_damping) for d in drives]).T
        self._holding = self._working
        if {"stiffness", "damping"} <= {SERVO_INTERFACES[name] for name in model.plant.servo}:
            peak = np.array([joint.effort for joint in model.actuated])
            self._holding = np.maximum(self._working, joint_gains(Robot(model), peak, _DRIVE_LAG))
        self._position = np.full(len(drives), np.nan)
        self._velocity = np.zeros(len(drives))
        self._gains = self._working.copy()
        rows = (self._position, self._velocity, *self._gains)
        values = dict(zip(("position", "velocity", "stiffness", "damping"), rows, strict=True))
        self.commands = {name: values[SERVO_INTERFACES[name]] for name in model.plant.servo}

    def follow(self, q: Array, v: Array) -> None:
        self._position[:] = q
        self._velocity[:] = v
        self._gains[:] = self._working

    def hold(self, q: Array) -> None:
        """Keep the last aim, or take `q` if there is none. Gains that can be commanded are raised."""
        np.copyto(self._position, q, where=np.isnan(self._position))
        self._velocity[:] = 0.0
        self._gains[:] = self._holding
