"""Motors that do not give the torque that is asked for: lag, a wrong constant, and ripple."""

import math

import numpy as np

from gems_control.kernels.compiled import Records, bind, kernel, records
from gems_control.simulation.true_drives import TrueDrive
from gems_description.model import Array, Model


@kernel
def _produce(motors: Records, rows: Array, at_once: float) -> None:
    for j in range(len(motors)):
        motor = motors[j]
        asked, position, believed = rows[0, j], rows[1, j], rows[2, j]
        believed += max(motor.following, at_once) * (asked - believed)
        rows[2, j] = believed
        rows[3, j] = believed * motor.gain * (1 + motor.ripple * math.sin(motor.waves * position))


class Motors:
    """Arrays follow the actuated joints.

    Attributes:
        gain: Each motor's mean torque, over that which it believes it gives.
        believed: That torque [N m], as its current tells it.
    """

    def __init__(self, model: Model, period: float) -> None:
        drives = [TrueDrive.of(joint) for joint in model.actuated]
        self.gain = np.array([1 + drive.torque_error for drive in drives])
        motors = records(len(drives), following=float, gain=float, ripple=float, waves=float)
        motors["following"] = [
            -math.expm1(-math.tau * (drive.bandwidth or math.inf) * period) for drive in drives
        ]
        motors["gain"] = self.gain
        motors["ripple"] = [drive.ripple for drive in drives]
        motors["waves"] = [math.tau / drive.ripple_period for drive in drives]
        rows = np.zeros((4, len(drives)))
        self._asked, self._position, self.believed, self._torque = rows
        self._produce = bind(_produce, motors, rows, floats=1)

    def produce(self, asked: Array, position: Array, at_once: bool) -> Array:
        """The true torque [N m] of the next period. With `at_once` it does not lag."""
        self._asked[:] = asked
        self._position[:] = position
        self._produce(float(at_once))
        return self._torque
