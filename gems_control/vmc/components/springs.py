"""Storage: components whose force is minus the gradient of their energy."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from gems_control.kernels.compiled import helper
from gems_control.vmc.components.base import MAX_FORCE, Component, Kind
from gems_control.vmc.parameters import Form, Parameter, extent, gain
from gems_description.errors import InputError
from gems_description.model import Array

_ELEMENT_WISE = Parameter(
    "element_wise",
    "d is each axis's size; if false, the norm",
    form=Form.FLAG,
    default=True,
    live=False,
)
SMOOTHING = Parameter(
    "smoothing", "Width over which the onset is rounded", "position", lower=0.0, default=0.0
)
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)


@helper
def _logistic(x: float) -> float:
    return 0.5 + 0.5 * math.tanh(0.5 * x)


@helper
def _norm(y: Array) -> float:
    total = 0.0
    for value in y:
        total += value * value
    return math.sqrt(total)


@helper
def _sigmoid_moment(distance: float, threshold: float, alpha: float) -> float:
    """The integral of s logistic(alpha (s - threshold)) from 0 to `distance`."""
    # Quadrature only across the step: outside it the logistic is 0 or 1 to 1e-13.
    start = min(max(threshold - 30.0 / alpha, 0.0), distance)
    end = min(threshold + 30.0 / alpha, distance)
    half = (end - start) / 8.0
    total = 0.5 * (distance**2 - end**2)
    for panel in range(4 if half > 0.0 else 0):
        for k in range(_NODES.size):
            s = start + half * (2 * panel + 1 + _NODES[k])
            total += half * _WEIGHTS[k] * s * _logistic(alpha * (s - threshold))
    return total


class Spring(Component):
    kind = Kind.STORAGE

    @classmethod
    def steepest(cls, values: Mapping[str, Array]) -> tuple[Any, Any]:
        return values["stiffness"], 0.0


class LinearSpring(Spring):
    """f = -K y."""

    attracts = True
    parameters = (gain("stiffness", "Stiffness K", "stiffness", Form.MATRIX),)

    @staticmethod
    def law(y: Array, rate: Array, p: Array, f: Array) -> float:
        energy = 0.0
        for i in range(y.size):
            force = 0.0
            for j in range(y.size):
                force -= p[i, j] * y[j]
            f[i] = force
            energy -= 0.5 * force * y[i]
        return energy


class TanhSpring(Spring):
    """Per axis, f = -F tanh(k y / F): a spring that never pulls harder than F."""

    attracts = True
    parameters = (gain("stiffness", "Stiffness k at zero", "stiffness"), MAX_FORCE)

    @staticmethod
    def law(y: Array, rate: Array, p: Array, f: Array) -> float:
        energy = 0.0
        for i in range(y.size):
            stiffness = p[0, i]
            bound = p[1, i]
            x = stiffness * abs(y[i]) / bound
            decay = math.expm1(-2.0 * x)  # Gives tanh and ln cosh without overflow.
            f[i] = math.copysign(bound * decay / (2.0 + decay), -y[i])
            if x > 0.0:
                energy += bound**2 / stiffness * (x + math.log1p(0.5 * decay))
        return energy


class GaussianSpring(Spring):
    """f = A exp(-|y|^2 / 2 s^2) y: pushes away from zero, and fades with distance."""

    parameters = (
        gain("strength", "Repulsion A at the centre", "stiffness", Form.SCALAR),
        extent("sigma", "Width s", "position"),
    )

    @staticmethod
    def law(y: Array, rate: Array, p: Array, f: Array) -> float:
        sigma = p[1, 0]
        slope = p[0, 0] * math.exp(-0.5 * (_norm(y) / sigma) ** 2)
        for i in range(y.size):
            f[i] = slope * y[i]
        return slope * sigma**2

    @classmethod
    def steepest(cls, values: Mapping[str, Array]) -> tuple[Any, Any]:
        return 2 * math.exp(-1.5) * values["strength"], 0.0  # At |y| = s sqrt(3).


class SigmoidSpring(Spring):
    """f = -k(d) y, with k(d) = k_min + (k_max - k_min) logistic(alpha (d - threshold))."""

    attracts = True
    parameters = (
        gain("k_min", "Stiffness near zero", "stiffness"),
        gain("k_max", "Stiffness far away", "stiffness"),
        gain("threshold", "Distance at which it is halfway", "position"),
        extent("alpha", "Steepness of the change", "steepness", Form.PER_AXIS),
        _ELEMENT_WISE,
    )

    @staticmethod
    def law(y: Array, rate: Array, p: Array, f: Array) -> float:
        energy = 0.0
        norm = _norm(y)
        element_wise = p[4, 0] > 0.0
        for i in range(y.size):
            low = p[0, i]
            rise = p[1, i] - p[0, i]
            threshold = p[2, i]
            alpha = p[3, i]
            d = abs(y[i]) if element_wise else norm
            f[i] = -(low + rise * _logistic(alpha * (d - threshold))) * y[i]
            if element_wise or i == 0:
                energy += 0.5 * low * d**2 + rise * _sigmoid_moment(d, threshold, alpha)
        return energy

    @classmethod
    def check(cls, values: Mapping[str, Array]) -> None:
        _check_radial(values)

    @classmethod
    def steepest(cls, values: Mapping[str, Array]) -> tuple[Any, Any]:
        low, high, threshold, alpha = (values[p.name] for p in cls.parameters[:4])
        d = np.maximum(threshold + np.linspace(-8, 8, 65)[:, None] / alpha, 0)
        share = 0.5 + 0.5 * np.tanh(0.5 * alpha * (d - threshold))
        slope = low + (high - low) * share * (1 + alpha * d * (1 - share))
        return np.maximum(slope.max(axis=0), np.maximum(low, high)), 0.0


class PolynomialSpring(Spring):
    """f = -K (d / d0)^n y: soft near zero, and ever stiffer further out."""

    attracts = True
    parameters = (
        gain("stiffness", "Stiffness K at the distance d0", "stiffness"),
        Parameter("order", "Exponent n", lower=0.0, upper=10.0),
        extent("dist_norm", "Distance d0", "position", Form.PER_AXIS),
        _ELEMENT_WISE,
    )

    @staticmethod
    def law(y: Array, rate: Array, p: Array, f: Array) -> float:
        energy = 0.0
        norm = _norm(y)
        for i in range(y.size):
            d = abs(y[i]) if p[3, 0] > 0.0 else norm
            f[i] = -p[0, i] * (d / p[2, i]) ** p[1, i] * y[i]
            energy -= f[i] * y[i] / (p[1, i] + 2.0)
        return energy

    @classmethod
    def check(cls, values: Mapping[str, Array]) -> None:
        _check_radial(values)

    @classmethod
    def steepest(cls, values: Mapping[str, Array]) -> tuple[Any, Any]:
        return (values["order"] + 1) * values["stiffness"], 0.0  # At d0; it has no bound.


def _check_radial(values: Mapping[str, Array]) -> None:
    for name, value in values.items():
        if not values["element_wise"].all() and np.ptp(value) > 0:
            raise InputError(f"with element_wise false, {name} must be one number for all axes")


class LimitSpring(Spring):
    """Per axis, no force between `lower` and `upper`, and a linear spring beyond them."""

    parameters = (
        gain("stiffness", "Stiffness beyond a limit", "stiffness"),
        Parameter("lower", "Lower limit", "position", Form.PER_AXIS),
        Parameter("upper", "Upper limit", "position", Form.PER_AXIS),
    )

    @staticmethod
    def law(y: Array, rate: Array, p: Array, f: Array) -> float:
        energy = 0.0
        for i in range(y.size):
            back = max(0.0, p[1, i] - y[i]) - max(0.0, y[i] - p[2, i])
            f[i] = p[0, i] * back
            energy += 0.5 * f[i] * back
        return energy

    @classmethod
    def check(cls, values: Mapping[str, Array]) -> None:
        if (values["lower"] > values["upper"]).any():
            raise InputError("lower must not exceed upper")


class ContactSpring(Spring):
    """On a signed distance: pushes out with k times the depth, and does nothing outside."""

    parameters = (
        gain("stiffness", "Stiffness k", "stiffness"),
        SMOOTHING,
    )

    @staticmethod
    def law(y: Array, rate: Array, p: Array, f: Array) -> float:
        energy = 0.0
        width = p[1, 0]
        for i in range(y.size):
            depth = max(0.0, -y[i])
            onset = 1.0
            if width > 0.0:
                depth += width * math.log1p(math.exp(-abs(y[i]) / width))
                onset = _logistic(-y[i] / width)
            f[i] = p[0, i] * depth * onset
            energy += 0.5 * p[0, i] * depth**2
        return energy


class PhaseSpring(Spring):
    """On a deflection and a phase (e, p): V = K (1 + side steer) (1 + depth cos(p - peak)) e^2 / 2.

    With a `limit` L, the steady part of e^2 / 2 becomes L^2 (sqrt(1 + e^2 / L^2) - 1), and the part
    that follows the phase e^2 L^2 / 2 (e^2 + L^2).
    """

    parameters = (
        gain("stiffness", "Mean stiffness K", "stiffness", Form.SCALAR),
        Parameter("depth", "Share that follows the phase", lower=0.0, upper=0.9, default=0.0),
        Parameter("peak", "Phase at which it is stiffest", "rad", default=0.0),
        Parameter("steer", "Share added on one side", lower=-1.0, upper=1.0, default=0.0),
        Parameter("side", "1 or -1: which side this is", lower=-1.0, upper=1.0, default=1.0),
        extent("limit", "Deflection at which it saturates", "position", default=math.inf),
    )
    size = 2

    @staticmethod
    def law(y: Array, rate: Array, p: Array, f: Array) -> float:
        stiffness = p[0, 0] * (1.0 + p[4, 0] * p[3, 0])
        wave = p[1, 0] * math.cos(y[1] - p[2, 0])
        saturation = 1.0 + (y[0] / p[5, 0]) ** 2
        steady = y[0] ** 2 / (1.0 + math.sqrt(saturation))
        varying = 0.5 * y[0] ** 2 / saturation
        f[0] = -stiffness * y[0] * (1.0 / math.sqrt(saturation) + wave / saturation**2)
        f[1] = stiffness * p[1, 0] * math.sin(y[1] - p[2, 0]) * varying
        return stiffness * (steady + wave * varying)

    @classmethod
    def steepest(cls, values: Mapping[str, Array]) -> tuple[Any, Any]:
        peak = values["stiffness"] * (1 + values["side"] * values["steer"]) * (1 + values["depth"])
        return peak * [1.0, 0.0], 0.0
