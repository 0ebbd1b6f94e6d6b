"""Each motor's heating against its continuous rating.

Heat follows (torque / continuous torque)^2 with a first-order lag, so 1 is the rated temperature.
"""

import math
from typing import ClassVar

import numpy as np

from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import bind, kernel
from gems_control.safety.check import Check, Context
from gems_control.safety.command import Command
from gems_control.safety.parameters import LOWER, Limit, limit
from gems_description.model import Array

DERATE_FROM = 0.8
STOP_AT = 1.1
_BRAKING_SPEED = 0.05  # rad/s. Against slower motion than this, a torque is not braking.


@kernel
def _warm(
    command: Command, continuous: Array, time_constant: Array, heat: Array, dt: float
) -> float:
    hottest = 0.0
    for j in range(heat.size):
        steady = (command.previous[j] / continuous[j]) ** 2
        heat[j] += min(dt / time_constant[j], 1.0) * (steady - heat[j])
        hottest = max(hottest, heat[j])
    return hottest


@kernel
def _derate(command: Command, terms: Terms, continuous: Array, heat: Array) -> bool:
    """Taper a hot motor's torque to its rating, but never what carries weight, balances or brakes."""
    derated = False
    for j in range(heat.size):
        tau = command.tau[j]
        weight = terms.weight[j]
        braking = (tau - weight) * terms.v[j] < -_BRAKING_SPEED * abs(tau - weight)
        if heat[j] > DERATE_FROM and not (braking or terms.grounded[j]):
            spare = max(1.0 - heat[j], 0.0) / (1.0 - DERATE_FROM)
            allowed = continuous[j] + spare * (command.peak[j] - continuous[j])
            kept = min(max(tau, min(-allowed, weight)), max(allowed, weight))
            command.tau[j] = min(max(kept, command.lowest[j]), command.highest[j])
            derated |= kept != tau
    return derated


class Heating(Check):
    """Derates hot motors, and stops if one overheats all the same. Unrated motors stay cold."""

    name = "heating"
    recorded = ("heat",)
    limits: ClassVar[dict[str, Limit]] = {
        "heating.time_constant": limit(
            "Thermal time constant of a motor", 60.0, "s", LOWER, per_joint=True
        ),
    }

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        robot = context.limits.robot
        command = context.command
        continuous = np.array([j.drive.continuous_torque or math.inf for j in robot.model.actuated])
        time_constant = context.limits.per_joint("heating.time_constant")
        self._names = robot.joint_names
        self.heat = np.zeros(len(continuous))
        self.hottest = 0.0
        self._warm = bind(_warm, command, continuous, time_constant, self.heat, floats=1)
        self._derate = bind(_derate, command, context.support.terms, continuous, self.heat)

    def monitor(self) -> str | None:
        self.hottest = self._warm(self.step.dt)
        if self.hottest < STOP_AT:
            return None
        return f"heating: {self._hottest_joint()} is at {self.hottest:.0%} of its rated heat"

    def derate(self) -> bool:
        return self.hottest > DERATE_FROM and self._derate()

    def limiting(self) -> str:
        return f"heating: derating {self._hottest_joint()}"

    def _hottest_joint(self) -> str:
        return self._names[int(self.heat.argmax())]

    def figures(self) -> dict[str, float]:
        return {"margin": 1 - self.hottest / STOP_AT, "heat": self.hottest}

    def values(self) -> tuple[float, ...]:
        return (self.hottest,)

    def take_over(self, old: "Heating") -> None:
        self.heat[:] = old.heat
        self.hottest = old.hottest
