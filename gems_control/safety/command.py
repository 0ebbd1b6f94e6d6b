"""The torque on its way through the gate, within the bounds that hold at this step."""

import math
from typing import NamedTuple

import numpy as np

from gems_control.dynamics.observer import Residuals
from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import helper, kernel
from gems_description.model import Array


class Command(NamedTuple):
    """What each limiter reads and changes in turn."""

    tau: Array
    acceleration: Array  # that `tau` would give
    lowest: Array  # by the torque and torque-rate limits
    highest: Array
    previous: Array  # the command for the state before
    peak: Array
    rate: Array

    @classmethod
    def zeros(cls, size: int) -> "Command":
        return cls(*np.zeros((7, size)))


@kernel
def clamp_torque(command: Command, wanted: Array) -> None:
    for j in range(wanted.size):
        command.lowest[j], command.highest[j] = -command.peak[j], command.peak[j]
        command.tau[j] = min(max(wanted[j], command.lowest[j]), command.highest[j])


@kernel
def clamp_rate(command: Command, dt: float) -> bool:
    """Narrow the bounds to what the torque rate allows, and say whether that cut anything."""
    cut = False
    for j in range(command.tau.size):
        step, previous, peak = command.rate[j] * dt, command.previous[j], command.peak[j]
        command.lowest[j] = min(max(previous - step, -peak), peak)
        command.highest[j] = max(min(previous + step, peak), -peak)
        clamped = min(max(command.tau[j], command.lowest[j]), command.highest[j])
        cut, command.tau[j] = cut or clamped != command.tau[j], clamped
    return cut


@kernel
def predict(command: Command, terms: Terms, residuals: Residuals) -> None:
    """Find the acceleration. The slow residual stands for what the model gets wrong."""
    for i in range(command.tau.size):
        command.acceleration[i] = 0.0
    for j in range(command.tau.size):
        # A residual larger than any error of the model is a fault, and must not become torque.
        most = 0.05 * residuals.bound[j]
        net = (
            command.tau[j]
            - terms.bias[j]
            - terms.friction[j]
            + min(max(residuals.slow[j], -most), most)
        )
        for i in range(command.tau.size):
            command.acceleration[i] += terms.inverse[j, i] * net


@helper
def push(command: Command, terms: Terms, joint: int, torque: float) -> float:
    """Add as much of `torque` as the bounds allow, and return that."""
    new = min(max(command.tau[joint] + torque, command.lowest[joint]), command.highest[joint])
    added, command.tau[joint] = new - command.tau[joint], new
    for i in range(command.tau.size if added != 0.0 else 0):
        command.acceleration[i] += terms.inverse[joint, i] * added
    return added


@kernel
def is_finite(tau: Array) -> bool:
    total = 0.0
    for j in range(tau.size):
        total += tau[j]
    return math.isfinite(total)
