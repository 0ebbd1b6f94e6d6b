"""Forward dynamics from any model of inverse dynamics, such as a learned one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gems_control.dynamics.robot import checked
from gems_description.errors import InputError
from gems_description.model import Array


class ProbedDynamics(NamedTuple):
    """``tau = inertia @ a + bias`` at one state. `bias` includes `gravity`."""

    gravity: Array
    bias: Array
    inertia: Array

    def acceleration(self, tau: ArrayLike) -> Array:
        """The acceleration that `tau` gives."""
        if (least := np.linalg.eigvalsh(self.inertia)[0]) <= 0:
            raise InputError(
                f"the model's inertia has an eigenvalue of {least:.3g} here, which no robot has; "
                "it needs more data near this state, or a least_inertia"
            )
        spare = checked("tau", tau, len(self.bias)) - self.bias
        return np.asarray(np.linalg.solve(self.inertia, spare), float)


def probe_dynamics(
    inverse_dynamics: Callable[[Array, Array, Array], ArrayLike],
    q: ArrayLike,
    v: ArrayLike,
    *,
    step: float = 1.0,
    least_inertia: float = 0.0,
) -> ProbedDynamics:
    """Call ``inverse_dynamics(q, v, a)`` at rest, at a = 0, and at plus and minus `step` per joint.

    Choose `step` within the accelerations that a learned model has seen. The inertia is made
    symmetric, and with `least_inertia` [kg m^2] its eigenvalues are raised to that.
    """
    if not 0 < step < np.inf:
        raise InputError(f"step must be a finite number above 0, got {step}")
    size = np.size(v)
    positions = checked("q", q, np.size(q))
    rates = checked("v", v, size)
    rest = np.zeros(size)

    def torque(v: Array, a: Array) -> Array:
        answer = inverse_dynamics(positions.copy(), v.copy(), a.copy())
        return checked("the model's torque", answer, size).copy()

    columns = np.array([torque(rates, a) - torque(rates, -a) for a in step * np.eye(size)])
    # Each pair of entries is one coupling, read off two joints. The lighter joint reads it finer.
    heaviness = np.diag(columns) ** 2 + 1e-300
    shares = heaviness[:, None] / np.add.outer(heaviness, heaviness)
    inertia = (shares * columns + (shares * columns).T) / (2 * step)
    if least_inertia:
        values, axes = np.linalg.eigh(inertia)
        inertia = axes * values.clip(min=least_inertia) @ axes.T
    return ProbedDynamics(torque(rest, rest), torque(rates, rest), inertia)
