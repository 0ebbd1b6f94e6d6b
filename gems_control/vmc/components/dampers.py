"""Dissipation: components whose force never does positive work."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gems_control.vmc.components.base import MAX_FORCE, Component, Kind
from gems_control.vmc.components.springs import SMOOTHING
from gems_control.vmc.coordinates.distances import SphereDistance
from gems_control.vmc.parameters import Form, Parameter, extent, gain
from gems_control.vmc.parts import Part
from gems_description.errors import InputError
from gems_description.model import Array

_DAMPING = gain("damping", "Damping D", "damping")
_TYPICAL_DEPTH = 0.001  # m at which friction's stability is judged


class Damper(Component):
    kind = Kind.DISSIPATION

    @classmethod
    def steepest(cls, values: Mapping[str, Array]) -> tuple[Any, Any]:
        return 0.0, values["damping"]


class LinearDamper(Damper):
    """f = -D dy/dt."""

    parameters = (gain("damping", "Damping D", "damping", Form.MATRIX),)

    @staticmethod
    def law(y: Array, rate: Array, p: Array, f: Array) -> float:
        for i in range(y.size):
            force = 0.0
            for j in range(y.size):
                force -= p[i, j] * rate[j]
            f[i] = force
        return 0.0


class TanhDamper(Damper):
    """Per axis, f = -F tanh(D dy/dt / F): a damper that never resists harder than F."""

    parameters = (_DAMPING, MAX_FORCE)

    @staticmethod
    def law(y: Array, rate: Array, p: Array, f: Array) -> float:
        for i in range(y.size):
            f[i] = -p[1, i] * math.tanh(p[0, i] * rate[i] / p[1, i])
        return 0.0


class DiodeDamper(Damper):
    """Per axis, f = -D dy/dt while moving the way of `sign`, and nothing the other way."""

    parameters = (
        _DAMPING,
        Parameter(
            "sign", "1 damps rising, -1 falling", form=Form.PER_AXIS, default=1.0, live=False
        ),
    )

    @staticmethod
    def law(y: Array, rate: Array, p: Array, f: Array) -> float:
        for i in range(y.size):
            f[i] = -p[0, i] * rate[i] if p[1, i] * rate[i] > 0.0 else 0.0
        return 0.0

    @classmethod
    def check(cls, values: Mapping[str, Array]) -> None:
        if (abs(values["sign"]) != 1).any():
            raise InputError("sign must be 1 or -1")


class ContactDamper(Damper):
    """On a signed distance: f = -D dy/dt while y is negative."""

    parameters = (_DAMPING,)

    @staticmethod
    def law(y: Array, rate: Array, p: Array, f: Array) -> float:
        for i in range(y.size):
            f[i] = -p[0, i] * rate[i] if y[i] < 0.0 else 0.0
        return 0.0


class ContactFriction(Component):
    """On a distance to a surface: f = -mu N v / sqrt(|v|^2 + s^2) on its point, which slides at v.

    N is the force of a `ContactSpring` with the same `stiffness` and `smoothing`.
    """

    kind = Kind.DISSIPATION
    parameters = (
        gain("stiffness", "Stiffness of the contact", "stiffness", Form.SCALAR),
        gain("friction", "Coefficient mu", "", Form.SCALAR),
        extent("speed", "Speed s below which the point creeps", "m/s", default=1e-3),
        SMOOTHING,
    )

    @classmethod
    def other_rows(cls, coordinate: Part) -> Sequence[int]:
        if not issubclass(coordinate.type, SphereDistance):
            raise InputError("ContactFriction needs a distance to a surface, such as PlaneDistance")
        return [*coordinate.inputs, *coordinate.signal.rows]

    @staticmethod
    def law(y: Array, rate: Array, p: Array, f: Array) -> float:
        # Damping the point, less as much on its distance, leaves the part along the surface.
        width = p[3, 0]
        depth = max(0.0, -y[3])
        if width > 0.0:
            depth += width * math.log1p(math.exp(-abs(y[3]) / width))
            depth *= 0.5 - 0.5 * math.tanh(0.5 * y[3] / width)
        sliding_squared = max(rate[0] ** 2 + rate[1] ** 2 + rate[2] ** 2 - rate[3] ** 2, 0.0)
        damping = p[1, 0] * p[0, 0] * depth / math.sqrt(sliding_squared + p[2, 0] ** 2)
        for i in range(3):
            f[i] = -damping * rate[i]
        f[3] = damping * rate[3]
        return 0.0

    @classmethod
    def steepest(cls, values: Mapping[str, Array]) -> tuple[Any, Any]:
        at_rest = values["friction"] * values["stiffness"] * _TYPICAL_DEPTH / values["speed"]
        return 0.0, at_rest[0, 0] * np.diag([1.0, 1.0, 1.0, -1.0])
