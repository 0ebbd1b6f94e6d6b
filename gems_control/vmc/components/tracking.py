"""Sources that help a `TrajectoryError` to stay at zero. The tracker computes their forces."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gems_control.vmc.components.base import Component, Kind
from gems_control.vmc.parameters import Form, Parameter, extent
from gems_description.model import Array

SUPPLIED = Parameter(
    "supplied", "The force, from outside the compiled pass", "force", Form.PER_AXIS, default=0.0
)


def _pass_on(y: Array, rate: Array, p: Array, f: Array) -> float:
    for i in range(y.size):
        f[i] = p[-1, i]
    return 0.0


class Supplied(Component):
    """A source whose force is written into a row after its parameters, which no user sees."""

    kind = Kind.SOURCE
    state = SUPPLIED

    @classmethod
    def steepest(cls, values: Mapping[str, Array]) -> tuple[Any, Any]:
        return 0.0, 0.0


class ComputedTorque(Supplied):
    """Feed-forward on a `TrajectoryError`: the reference's inverse dynamics with friction, less weight."""

    law = staticmethod(_pass_on)


class AdaptivePayload(Supplied):
    """On a `TrajectoryError`: learns the body that `frame` carries, and supplies its weight and inertia."""

    keys = ("coordinate", "frame")
    parameters = (
        replace(extent("gain", "Rate of adaptation", "kg*s^2/m^2", default=4.0), upper=20.0),
        replace(
            extent("slope", "Weight of position against rate error", "1/s", default=8.0), upper=50.0
        ),
        extent("max_mass", "Bound on the estimate", "kg", default=5.0),
    )
    law = staticmethod(_pass_on)
