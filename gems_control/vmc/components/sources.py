"""Given forces, and weight."""

import math
from collections.abc import Mapping
from typing import Any

from gems_control.dynamics.robot import GRAVITY
from gems_control.vmc.components.base import Component, Kind
from gems_control.vmc.parameters import Form, Parameter, extent, gain
from gems_description.model import Array


class ForceSource(Component):
    """A given force. `max_force` F makes it F tanh(f / F); `max_power` P scales it by P / (P + |power|)."""

    kind = Kind.SOURCE
    parameters = (
        Parameter("force", "The force", "force", Form.PER_AXIS),
        extent("max_force", "Bound on each axis's force", "force", Form.PER_AXIS, math.inf),
        extent("max_power", "Bound on its power", "W", default=math.inf),
    )

    @staticmethod
    def law(y: Array, rate: Array, p: Array, f: Array) -> float:
        power = 0.0
        for i in range(y.size):
            f[i] = p[1, i] * math.tanh(p[0, i] / p[1, i]) if p[1, i] < math.inf else p[0, i]
            power += f[i] * rate[i]
        for i in range(y.size):
            f[i] /= 1.0 + abs(power) / p[2, 0]
        return 0.0

    @classmethod
    def steepest(cls, values: Mapping[str, Array]) -> tuple[Any, Any]:
        # The power bound acts as a damper, steepest at rest.
        force = abs(values["force"]).clip(max=values["max_force"])
        return 0.0, force.T @ force / values["max_power"][0, 0]


class Weight(Component):
    """With no arguments it acts on the whole robot; with a point and a mass, on that mass."""

    parameters = (gain("mass", "Mass at the point; the robot's own by default", "kg", Form.SCALAR),)
    size = 3

    @classmethod
    def steepest(cls, values: Mapping[str, Array]) -> tuple[Any, Any]:
        return 0.0, 0.0


class GravityCompensation(Weight):
    """Cancels the weight of the robot, or of a `mass` at a point."""

    kind = Kind.SOURCE
    carries_weight = True

    @staticmethod
    def law(y: Array, rate: Array, p: Array, f: Array) -> float:
        f[0] = 0.0
        f[1] = 0.0
        f[2] = p[0, 0] * GRAVITY
        return 0.0


class Gravity(Weight):
    """Applies the weight of the robot, or of a `mass` at a point."""

    kind = Kind.STORAGE

    @staticmethod
    def law(y: Array, rate: Array, p: Array, f: Array) -> float:
        f[0] = 0.0
        f[1] = 0.0
        f[2] = -p[0, 0] * GRAVITY
        return -f[2] * y[2]
