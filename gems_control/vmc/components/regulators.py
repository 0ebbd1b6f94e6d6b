"""Sources that steer a speed or a contact force. `vmc.drivers` keeps their states."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gems_control.vmc.components.base import Component, Kind
from gems_control.vmc.coordinates.base import check_direction, direction
from gems_control.vmc.parameters import Form, Parameter, extent, gain
from gems_description.model import Array


class SpeedRegulator(Component):
    """f = b (w - dy/dt), where w rises from 0 to `speed` in the `ramp_time` after activation."""

    kind = Kind.SOURCE
    parameters = (
        gain("gain", "Force b per unit of speed error", "damping"),
        Parameter("speed", "Wanted speed", "speed", Form.PER_AXIS),
        Parameter("ramp_time", "Time to reach it", "s", lower=0.0, default=0.0, live=False),
    )
    state = Parameter("elapsed", "Time since activation", "s", default=0.0)

    @staticmethod
    def law(y: Array, rate: Array, p: Array, f: Array) -> float:
        ramp_time = p[2, 0]
        elapsed = p[3, 0]
        share = elapsed / ramp_time if elapsed < ramp_time else 1.0
        for i in range(y.size):
            f[i] = p[0, i] * (share * p[1, i] - rate[i])
        return 0.0

    @classmethod
    def steepest(cls, values: Mapping[str, Array]) -> tuple[Any, Any]:
        return 0.0, values["gain"]


class ForceRegulator(Component):
    """Presses a point along `direction` with `force`, as measured at a watched `point` or on a `sensor`'s topic.

    With n the direction and s = n . y, f = n ((F + c) h(s) - D ds/dt). The correction c integrates
    the force error. h falls from 1 to 0 as s goes from half of `max_travel` to all of it, and pulls
    back beyond. So a point that loses contact moves at F / D, and only that far past its goal.
    """

    kind = Kind.SOURCE
    keys = ("coordinate", "point", "sensor")
    parameters = (
        direction("direction", "The way it presses; its length does not matter"),
        gain("force", "Force F on the surface", "N", Form.SCALAR),
        replace(gain("gain", "Rate of correction", "1/s", Form.SCALAR), upper=50.0, default=15.0),
        extent("max_correction", "Bound on the correction", "N", default=10.0),
        extent("max_travel", "How far past the goal it goes without contact", "m", default=0.04),
        replace(gain("damping", "Damping D", "damping", Form.SCALAR), default=100.0),
        Parameter("bias", "Force that is measured without contact", "N", default=0.0),
    )
    state = Parameter("correction", "What is added to the force", "N", default=0.0)
    size = 3

    @staticmethod
    def law(y: Array, rate: Array, p: Array, f: Array) -> float:
        length = math.sqrt(p[0, 0] ** 2 + p[0, 1] ** 2 + p[0, 2] ** 2 + 1e-18)
        travel = 0.0
        speed = 0.0
        for i in range(3):
            travel += p[0, i] / length * y[i]
            speed += p[0, i] / length * rate[i]
        share = min(max(2.0 * (1.0 - travel / p[4, 0]), -1.0), 1.0)
        push = max(p[1, 0] + p[7, 0], 0.0) * share - p[5, 0] * speed
        for i in range(3):
            f[i] = p[0, i] / length * push
        return 0.0

    @classmethod
    def check(cls, values: Mapping[str, Array]) -> None:
        check_direction("direction", values["direction"])

    @classmethod
    def steepest(cls, values: Mapping[str, Array]) -> tuple[Any, Any]:
        normal = values["direction"][0] / np.linalg.norm(values["direction"])
        along = np.outer(normal, normal)
        stiffness = 2 * (values["force"] + values["max_correction"]) / values["max_travel"]
        return stiffness[0, 0] * along, values["damping"][0, 0] * along
