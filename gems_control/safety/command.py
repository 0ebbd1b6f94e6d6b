"""The torque on its way to the exit, and the constraints that limiters put on it."""

from typing import NamedTuple

import numpy as np

from gems_control.dynamics.snapshot import Terms
from gems_control.estimation.observer import Residuals
from gems_control.kernels.compiled import kernel
from gems_control.safety.core.exit import reach
from gems_description.model import Array

_MODEL_ERROR = 0.1  # share of peak torque; a larger residual is a fault, and must not become torque


class Command(NamedTuple):
    """Per joint, in N m. The weight is part of it, even where firmware will add that."""

    tau: Array
    acceleration: Array  # that `tau` would give
    lowest: Array  # that the exit will pass
    highest: Array
    peak: Array

    @classmethod
    def zeros(cls, size: int) -> "Command":
        return cls(*np.zeros((len(cls._fields), size)))


class Constraints(NamedTuple):
    """``lower <= rows @ acceleration <= upper``. A row with no finite bound is not in use."""

    rows: Array
    lower: Array
    upper: Array

    @classmethod
    def unused(cls, count: int, joints: int) -> "Constraints":
        return cls(np.zeros((count, joints)), np.full(count, -np.inf), np.full(count, np.inf))


@kernel
def clamp_torque(command: Command, wanted: Array) -> None:
    for j in range(wanted.size):
        command.lowest[j] = -command.peak[j]
        command.highest[j] = command.peak[j]
        command.tau[j] = min(max(wanted[j], command.lowest[j]), command.highest[j])


@kernel
def clamp_rate(command: Command, last: Array, rate: Array, elapsed: float) -> bool:
    """Narrow the bounds to what the torque rate allows, and say whether that cut anything."""
    cut = False
    for j in range(command.tau.size):
        command.lowest[j], command.highest[j] = reach(last[j], command.peak[j], rate[j] * elapsed)
        clamped = min(max(command.tau[j], command.lowest[j]), command.highest[j])
        cut |= clamped != command.tau[j]
        command.tau[j] = clamped
    return cut


@kernel
def predict(
    command: Command, terms: Terms, residuals: Residuals, intended: Array, friction_left: float
) -> None:
    """Find the acceleration. The slow residuals stand for what the model gets wrong.

    The firmware makes up for all but the share `friction_left` of the friction.
    """
    for i in range(command.tau.size):
        command.acceleration[i] = 0.0
    for j in range(command.tau.size):
        net = command.tau[j] - terms.equilibrium[j] - friction_left * terms.friction[j]
        if not terms.grounded[j]:  # There the residual is the ground's force, which is counted.
            most = _MODEL_ERROR * residuals.bound[j] / 2 + intended[j]
            net += min(max(residuals.slow[j] + residuals.unfelt[j], -most), most)
        for i in range(command.tau.size):
            command.acceleration[i] += terms.inverse[j, i] * net
