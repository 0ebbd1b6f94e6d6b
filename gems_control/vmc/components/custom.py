"""Users' components, made from an energy or a force alone."""

import inspect
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from gems_control.vmc.components.base import COMPONENT_TYPES, Component, Kind
from gems_control.vmc.parameters import Parameter
from gems_description.errors import InputError
from gems_description.files.document import to_choice
from gems_description.model import Array

Decorator = Callable[[Callable[..., Any]], type[Component]]
_STEP = 1e-6  # Central differences then give the force to about 1e-9, relative.


def from_energy(**units: str) -> Decorator:
    """Make a storage component of ``energy(y, *parameters)``, named after the function.

    `y` is an array, and each parameter a number whose SI unit is given here. The function is
    compiled by Numba, and its gradient taken by central differences.
    """

    def decorate(function: Callable[..., Any]) -> type[Component]:
        energy = numba.njit(function)
        count = len(units)

        def law(y: Array, rate: Array, p: Array, f: Array) -> float:
            values = to_fixed_tuple(p[:, 0], count)
            probe = y.copy()
            for i in range(y.size):
                probe[i] = y[i] - _STEP
                below = energy(probe, *values)
                probe[i] = y[i] + _STEP
                f[i] = (below - energy(probe, *values)) / (2 * _STEP)
                probe[i] = y[i]
            return energy(y, *values)

        return _register(function, law, Kind.STORAGE, units, ("y",))

    return decorate


def from_force(kind: str, /, **units: str) -> Decorator:
    """Make a ``dissipation`` or ``source`` component of ``force(y, rate, *parameters)``."""
    chosen = Kind[to_choice(kind, "kind", ("dissipation", "source")).upper()]

    def decorate(function: Callable[..., Any]) -> type[Component]:
        force = numba.njit(function)
        count = len(units)

        def law(y: Array, rate: Array, p: Array, f: Array) -> float:
            result = force(y, rate, *to_fixed_tuple(p[:, 0], count))
            for i in range(y.size):
                f[i] = result[i] if result.size == y.size else np.nan
            return 0.0

        return _register(function, law, chosen, units, ("y", "rate"))

    return decorate


def _register(
    function: Callable[..., Any],
    law: Callable[..., float],
    kind: Kind,
    units: dict[str, str],
    leading: tuple[str, ...],
) -> type[Component]:
    name = function.__name__
    if name in COMPONENT_TYPES and COMPONENT_TYPES[name].built_in:
        raise InputError(f"{name} is the name of a built-in component")
    declared = list(inspect.signature(function).parameters.values())[len(leading) :]
    if {argument.name for argument in declared} != set(units):
        expected = ", ".join((*leading, *units))
        raise InputError(f"{name} must take ({expected}): give a unit for each parameter")
    parameters = tuple(
        Parameter(
            argument.name,
            f"{argument.name} of {name}",
            units[argument.name],
            lower=Parameter.lower if kind is Kind.SOURCE else 0.0,
            default=None if argument.default is argument.empty else argument.default,
        )
        for argument in declared
    )
    compiled = numba.njit(law)

    def callable_law(y: Array, rate: Array, p: Array, f: Array) -> float:
        return compiled(y, rate, p, f)  # A plain function, which Python can call and Numba compile.

    members = {
        "kind": kind,
        "law": staticmethod(callable_law),
        "parameters": parameters,
        "built_in": False,
    }
    component: type[Component] = type(name, (Component,), members | {"__doc__": function.__doc__})
    try:
        component.compiled()
    except numba.core.errors.NumbaError as error:
        del COMPONENT_TYPES[name]
        reason = " ".join(str(error).split())[:300]
        raise InputError(f"Numba cannot compile {name}: {reason}") from None
    return component
