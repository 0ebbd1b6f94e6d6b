"""Inertance: components that store kinetic energy.

Their force needs accelerations, which `vmc.virtual_dynamics` solves for.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gems_control.vmc.components.base import Component, Kind
from gems_control.vmc.coordinates.frames import FrameOrientation
from gems_control.vmc.parameters import Form, gain
from gems_control.vmc.parts import Part
from gems_description.errors import InputError
from gems_description.model import Array


class Inertance(Component):
    """Kinetic energy (dy/dt)^T M (dy/dt) / 2. On a difference of coordinates it is an inerter."""

    kind = Kind.INERTANCE
    parameters = (gain("inertance", "Inertance M", "inertia", Form.MATRIX),)

    @staticmethod
    def law(y: Array, rate: Array, p: Array, f: Array) -> float:
        energy = 0.0
        for i in range(y.size):
            f[i] = 0.0
            for j in range(y.size):
                energy += 0.5 * rate[i] * p[i, j] * rate[j]
        return energy

    @classmethod
    def matrix(cls, p: Array) -> Array:
        """M, from the parameter rows that `law` reads."""
        return p

    @classmethod
    def steepest(cls, values: Mapping[str, Array]) -> tuple[Any, Any]:
        return 0.0, 0.0


class PointMass(Inertance):
    """A mass at a point. It has no weight unless a `Gravity` gives it one."""

    parameters = (gain("mass", "Mass", "kg", Form.SCALAR),)

    @staticmethod
    def law(y: Array, rate: Array, p: Array, f: Array) -> float:
        energy = 0.0
        for i in range(y.size):
            f[i] = 0.0
            energy += 0.5 * p[0, 0] * rate[i] ** 2
        return energy

    @classmethod
    def matrix(cls, p: Array) -> Array:
        return np.diag(p[0])


class RotationalInertia(Inertance):
    """On a `FrameOrientation`: kinetic energy w^T I w / 2, with w and I along the link's axes."""

    parameters = (gain("inertia", "Inertia I", "inertia", Form.MATRIX),)

    @classmethod
    def other_rows(cls, coordinate: Part) -> Sequence[int]:
        if coordinate.type is not FrameOrientation:
            raise InputError("RotationalInertia needs a FrameOrientation")
        return coordinate.inputs  # The link's three axes, in whose rates the energy is quadratic.

    @staticmethod
    def law(y: Array, rate: Array, p: Array, f: Array) -> float:
        half_trace = 0.5 * (p[0, 0] + p[0, 4] + p[0, 8])
        energy = 0.0
        for j in range(3):
            for i in range(3):
                f[3 * j + i] = 0.0
                for k in range(3):
                    second_moment = half_trace * (j == k) - p[0, 3 * j + k]
                    energy += 0.5 * second_moment * rate[3 * j + i] * rate[3 * k + i]
        return energy

    @classmethod
    def matrix(cls, p: Array) -> Array:
        return np.kron(0.5 * np.trace(p) * np.eye(3) - p, np.eye(3))
