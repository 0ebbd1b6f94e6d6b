"""The numbers that a search varies, as logarithms of their ratios to where it starts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gems_description.errors import InputError, unknown
from gems_description.model import Array

_PER_AXIS = ("stiffness", "damping")
# No bound on a force is among them, as that is a choice about safety.
_USUAL = (*_PER_AXIS, "rate", "tolerance", "acceleration")
_RANGE = np.log(8.0)  # either way
_FASTEST_CORRECTION = 5.0  # 1/s, which vmc permits


def usual_paths(parameters: Mapping[str, Any], coordinate: str) -> list[str]:
    """Of the components on a coordinate, and the speed of its goal."""
    speed = f"coordinates.{coordinate}.goal_speed"
    if f"coordinates.{coordinate}.goal" not in parameters:
        known = [path.split(".")[1] for path in parameters if path.endswith(".goal")]
        raise InputError(unknown("coordinate with a goal", coordinate, known))
    owners = [
        path.removesuffix("coordinate")
        for path, value in parameters.items()
        if path.startswith("components.") and path.endswith(".coordinate") and value == coordinate
    ]
    return [owner + key for owner in owners for key in _USUAL if owner + key in parameters] + [
        speed
    ]


class Gains:
    """A spring or damper on the `coordinate` gets a number for each axis.

    Attributes:
        bounds: The least and the most of each logarithm.
    """

    def __init__(
        self,
        parameters: Mapping[str, Any],
        paths: Sequence[str],
        coordinate: str,
        most_stiffness: Sequence[float],
    ) -> None:
        self._starts: dict[str, Array] = {}
        highest = []
        usual = usual_paths(parameters, coordinate)
        springs = sum(path.endswith(".stiffness") for path in usual)
        for path in dict.fromkeys(paths):
            if path not in parameters:
                raise InputError(unknown("parameter", path, parameters))
            start = np.atleast_1d(parameters[path])
            if start.dtype.kind not in "if" or not (np.isfinite(start) & (start > 0)).all():
                raise InputError(f"{path}: only numbers above zero can be searched")
            most: Any = np.inf
            if path in usual and path.endswith(_PER_AXIS):
                start = start * np.ones(3) if start.size == 1 else start
                most = np.divide(most_stiffness, springs) if path.endswith("stiffness") else most
            elif path in usual and path.endswith(".rate"):
                most = _FASTEST_CORRECTION
            self._starts[path] = start = np.minimum(start, most)
            highest.append(np.minimum(np.log(most / start), _RANGE))
        upper = np.concatenate(highest)
        self.bounds = np.column_stack([np.full(upper.size, -_RANGE), upper])

    def at(self, logarithms: Array) -> dict[str, Any]:
        """As `Session.set` takes them, rounded down to three digits."""
        ends = np.cumsum([start.size for start in self._starts.values()])
        gains = {}
        for (path, start), part in zip(
            self._starts.items(), np.split(logarithms, ends), strict=False
        ):
            values = start * np.exp(part)
            digit = 10.0 ** (np.floor(np.log10(values)) - 2)
            numbers = [float(f"{x:.3g}") for x in np.floor(values / digit + 1e-6) * digit]
            gains[path] = numbers if start.size > 1 else numbers[0]
        return gains
