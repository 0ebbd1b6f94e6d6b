"""Dissipation: components whose force never does positive work."""

import math
from collections.abc import Mapping
from typing import Any

from gems_control.vmc.components.base import MAX_FORCE, Component, Kind
from gems_control.vmc.parameters import Form, Parameter, gain
from gems_description.errors import InputError
from gems_description.model import Array

_DAMPING = gain("damping", "Damping D", "damping")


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
