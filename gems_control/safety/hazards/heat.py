"""Each motor's heating against its continuous rating.

Heat follows (torque / continuous torque)^2 with a first-order lag, so 1 is the rated temperature.
"""

import math

import numpy as np

from gems_control.estimation.estimate import Estimate
from gems_control.estimation.memory import Memory
from gems_control.kernels.compiled import bind, kernel
from gems_control.safety.limits import Limits
from gems_description.model import Array


@kernel
def _warm(sent: Array, continuous: Array, time_constant: Array, heat: Array, dt: float) -> float:
    hottest = 0.0
    for j in range(heat.size):
        steady = (sent[j] / continuous[j]) ** 2
        heat[j] += min(dt / time_constant[j], 1.0) * (steady - heat[j])
        hottest = max(hottest, heat[j])
    return hottest


class Heat:
    """Motors without a rating stay cold.

    Attributes:
        motors: Each one's heat.
        continuous: Each one's rated torque [N m].
        hottest: The largest heat, at the last `update`.
    """

    def __init__(self, limits: Limits, estimate: Estimate, memory: Memory) -> None:
        robot = limits.robot
        self._estimate = estimate
        self._names = robot.joint_names
        self.continuous = np.array(
            [joint.drive.continuous_torque or math.inf for joint in robot.model.actuated]
        )
        self.motors = memory.keep("heat", lambda: np.zeros(robot.nv))
        self.hottest = float(self.motors.max())
        time_constant = limits.per_joint("heating.time_constant")
        self._warm = bind(
            _warm, estimate.sent, self.continuous, time_constant, self.motors, floats=1
        )

    def update(self) -> None:
        self.hottest = self._warm(self._estimate.dt)

    def hottest_joint(self) -> str:
        return self._names[int(self.motors.argmax())]
