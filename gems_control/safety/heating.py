"""Each motor's heating against its continuous rating.

Heat follows (torque / continuous torque)^2 with a first-order lag, so 1 is the rated temperature.
"""

import math

import numpy as np

from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import bind, kernel
from gems_control.safety.command import Command
from gems_control.safety.limits import Limits
from gems_description.model import Array

DERATE_FROM = 0.8
STOP_AT = 1.1


@kernel
def _warm(
    command: Command, continuous: Array, time_constant: Array, heat: Array, dt: float
) -> float:
    hottest = 0.0
    for j in range(heat.size):
        heat[j] += min(dt / time_constant[j], 1.0) * (
            (command.previous[j] / continuous[j]) ** 2 - heat[j]
        )
        hottest = max(hottest, heat[j])
    return hottest


@kernel
def _derate(command: Command, terms: Terms, continuous: Array, heat: Array) -> bool:
    """Taper a hot motor's torque to its rating, but never its weight or braking torque."""
    derated = False
    for j in range(heat.size):
        tau, weight = command.tau[j], terms.weight[j]
        if heat[j] > DERATE_FROM and (tau - weight) * terms.v[j] >= -0.05 * abs(tau - weight):
            spare = max(1.0 - heat[j], 0.0) / (1.0 - DERATE_FROM)
            allowed = continuous[j] + spare * (command.peak[j] - continuous[j])
            kept = min(max(tau, min(-allowed, weight)), max(allowed, weight))
            command.tau[j] = min(max(kept, command.lowest[j]), command.highest[j])
            derated = derated or kept != tau
    return derated


class Heating:
    """Derates hot motors, and stops if one overheats all the same. Unrated motors stay cold."""

    def __init__(self, limits: Limits, terms: Terms, command: Command) -> None:
        self._names = limits.robot.joint_names
        continuous = np.array(
            [j.drive.continuous_torque or math.inf for j in limits.robot.model.actuated]
        )
        self.heat, self.hottest = np.zeros(len(continuous)), 0.0
        self._warm = bind(
            _warm,
            command,
            continuous,
            limits.per_joint("heating.time_constant"),
            self.heat,
            floats=1,
        )
        self.derate = bind(_derate, command, terms, continuous, self.heat)

    def limiting(self) -> str:
        return f"heating: derating {self._names[int(self.heat.argmax())]}"

    def check(self, dt: float) -> str | None:
        """Count the torque of the last `dt`, and give the cause for a stop."""
        self.hottest = self._warm(dt)
        if self.hottest < STOP_AT:
            return None
        return f"heating: {self._names[int(self.heat.argmax())]} is at {self.hottest:.0%} of its rated heat"
