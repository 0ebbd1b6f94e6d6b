"""Measures the delay from a command to the state that shows it.

Each change of the command should come back as a change of torque, some states later. The lag that
explains those changes best is taken, once it does so clearly better than the one believed so far.
Sensor noise, fed back through the dampers, is excitation enough.
"""

import math

import numpy as np

from gems_control.dynamics.snapshot import Terms
from gems_control.estimation.memory import Memory
from gems_control.estimation.observer import MomentumObserver, Residuals
from gems_control.kernels.compiled import Record, Records, bind, helper, kernel, records
from gems_description.model import Array

_LAGS = 48  # states
_MEMORY = 500  # states
_VARIANCE_MEMORY = 30  # states
_UNEXPLAINED = 0.25  # share of an implied torque's changes that a lag may leave
_EVIDENCE = 60.0  # in variances of what the best lag leaves unexplained


@helper
def _torque_change(joint: Record, j: int, effort: Array, terms: Terms, r: Residuals) -> float:
    """The change of the measured torque, else of the one that the motion implies, else NaN."""
    torque = effort[j]
    if not math.isfinite(torque) and not terms.grounded[j]:
        torque = terms.bias[j] + terms.friction[j]
        for k in range(effort.size):
            torque += terms.inertia[j, k] * r.acceleration[k]
    change = torque - joint.torque
    joint.torque = torque
    return change


@kernel
def _measure(
    memory: Record,
    joints: Records,
    changes: Array,
    costs: Array,
    commanded: Array,
    effort: Array,
    terms: Terms,
    r: Residuals,
) -> int:
    """Returns the lag in states, or 0 while it is unknown."""
    memory.states += 1
    fading = 1.0 - 1.0 / _MEMORY
    for lag in range(_LAGS + 1):  # The cost at 0 is that of no echo at all.
        costs[lag] *= fading
    memory.samples *= fading
    for j in range(joints.size):
        joint = joints[j]
        for lag in range(_LAGS, 1, -1):
            changes[j, lag] = changes[j, lag - 1]
        changes[j, 1] = commanded[j] - joint.command if memory.states > 1 else 0.0
        joint.command = commanded[j]
        change = _torque_change(joint, j, effort, terms, r)
        if memory.states <= 2 or not math.isfinite(change):
            continue
        loudest = max(change**2, changes[j, 1] ** 2)
        joint.variance += (loudest - joint.variance) / min(memory.states - 2, _VARIANCE_MEMORY)
        if joint.variance > 1e-16:
            memory.samples += 1.0
            for lag in range(_LAGS + 1):
                costs[lag] += (change - changes[j, lag]) ** 2 / joint.variance
    best = 0
    for lag in range(_LAGS + 1):
        best = lag if costs[lag] < costs[best] else best
    rival = min(costs[0], costs[memory.lag])
    clear = (rival - costs[best]) * memory.samples > _EVIDENCE * costs[best]
    # A torque that the motion implies has the model's errors, which are no noise and can mimic a lag.
    clear &= math.isfinite(effort[0]) or costs[best] < _UNEXPLAINED * costs[0]
    if best and clear and memory.states > _LAGS:
        memory.lag = best
    return memory.lag


class DelayMeter:
    """Call `update` for each state, after the observer's, with `commanded` still the last command."""

    def __init__(
        self, observer: MomentumObserver, terms: Terms, commanded: Array, memory: Memory
    ) -> None:
        size = commanded.size
        self._effort = observer.effort
        self._counts = memory.keep("delay", lambda: records(1, states=int, samples=float, lag=int))
        self._costs = memory.keep("delay costs", lambda: np.zeros(_LAGS + 1))
        self.update = bind(
            _measure,
            self._counts[0],
            memory.keep(
                "delay joints", lambda: records(size, command=float, torque=float, variance=float)
            ),
            memory.keep("delay changes", lambda: np.zeros((size, _LAGS + 1))),
            self._costs,
            commanded,
            observer.effort,
            terms,
            observer.residuals,
        )
        """Returns the lag in states, or 0 while it is unknown."""

    def forget(self) -> None:
        self._counts[:] = self._costs[:] = 0

    def delay(self, lag: int, period: float, velocity_lag: float) -> float:
        """The delay [s] that a `lag` stands for, beyond the period that any sampled loop has."""
        if np.isfinite(self._effort).any():
            return max(lag - 1, 0) * period
        # The implied torque is as late again as the observer's velocities are.
        return max((lag - 2) * period - velocity_lag, 0.0)
