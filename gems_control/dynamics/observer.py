"""External joint torque, from the change of momentum that the drives do not explain."""

import math
from typing import NamedTuple

import numpy as np

from gems_control.dynamics.robot import FRICTION_SPEED
from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import bind, kernel
from gems_description.model import Array

SLOW_GAIN = 10.0  # 1/s. Follows a model's error, but not the blow of a contact.


class Residuals(NamedTuple):
    """Estimates of the external torque."""

    fast: Array  # first-order, at the observer's gain
    smooth: Array  # `fast` filtered once more, which removes most velocity noise
    slow: Array
    load: Array  # size of the modelled torque, to which the model's error is proportional
    tare: Array  # sensor bias, taken off the measured effort
    bound: Array  # on what one sample may add, so that a glitch is soon forgotten
    base: Array  # torque that a moving root's acceleration takes, if the caller fills it


@kernel
def _observe(
    r: Residuals,
    terms: Terms,
    effort: Array,
    commanded: Array,
    load_friction: Array,
    delayed: Array,
    v_before: Array,
    gain: float,
    dt: float,
    delay: float,
) -> None:
    fast, slow = -math.expm1(-gain * dt), -math.expm1(-SLOW_GAIN * dt)
    for i in range(effort.size if dt > 0.0 else 0):
        # The momentum observer, with dM/dt v = (C + C^T) v put in so that C is not needed.
        impulse = 0.0
        for j in range(effort.size):
            impulse += terms.inertia[i, j] * (terms.v[j] - v_before[j])
        # A command takes effect somewhere within the delay.
        delayed[i] += dt / (dt + 0.5 * delay) * (commanded[i] - delayed[i])
        applied = effort[i] - r.tare[i] if math.isfinite(effort[i]) else delayed[i]
        sliding = terms.v[i] / math.sqrt(terms.v[i] ** 2 + FRICTION_SPEED**2)
        friction = terms.friction[i] + load_friction[i] * abs(applied) * sliding
        external = impulse / dt + r.base[i] + terms.bias[i] + friction - applied
        external = min(max(external, -r.bound[i]), r.bound[i])
        r.fast[i] += fast * (external - r.fast[i])
        r.smooth[i] += fast * (r.fast[i] - r.smooth[i])
        r.slow[i] += slow * (r.smooth[i] - r.slow[i])
        load = abs(terms.weight[i]) + abs(delayed[i] - terms.weight[i])
        r.load[i] += (1.0 if load > r.load[i] else slow) * (load - r.load[i])
    for i in range(effort.size):
        v_before[i] = terms.v[i]


class MomentumObserver:
    """Follows a step of external torque as 1 - exp(-gain t).

    Fill `effort` with the measured motor torque; where it is NaN, `commanded` stands in.
    """

    def __init__(self, terms: Terms, commanded: Array, peak: Array, load_friction: Array) -> None:
        size = terms.v.size
        self.residuals = Residuals(*np.zeros((7, size)))
        self.residuals.bound[:] = 2 * peak
        self.effort, self.applied = np.full(size, np.nan), np.zeros(size)
        self.update = bind(
            _observe,
            self.residuals,
            terms,
            self.effort,
            commanded,
            load_friction,
            self.applied,
            np.zeros(size),
            floats=3,
        )
        """``update(gain, dt, delay)``. A `dt` of 0 only notes the velocity, as after a gap."""
