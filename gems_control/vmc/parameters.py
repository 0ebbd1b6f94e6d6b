"""Parameters: declared once, with description, unit and range, and read from whatever people type."""

import enum
import fnmatch
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gems_description.errors import InputError, unknown
from gems_description.files.document import to_flag
from gems_description.files.quantities import in_unit, to_si
from gems_description.files.yaml_reader import parse_yaml
from gems_description.model import Array

START = "start"
"""The value of a goal that is taken from the robot at activation."""

LARGEST = 1e9  # Far above any physical setting, and far enough below overflow.

Value = float | bool | str | list[float]

# Units that follow the coordinate: along a length, then about an angle.
_FOLLOWING_UNITS = {
    "position": ("m", "rad"),
    "speed": ("m/s", "rad/s"),
    "steepness": ("1/m", "1/rad"),
    "force": ("N", "N*m"),
    "stiffness": ("N/m", "N*m/rad"),
    "damping": ("N*s/m", "N*m*s/rad"),
    "inertia": ("kg", "kg*m^2"),
}


class Form(enum.Enum):
    """The shapes that a parameter takes."""

    SCALAR = "one number"
    FLAG = "true or false"
    PER_AXIS = "one number, or one per axis"
    MATRIX = "one number, one per axis, or a symmetric matrix"
    VECTOR = "one number per axis"


@dataclass(frozen=True)
class Axes:
    """What a parameter applies to. `unit` is m, rad, or empty where the axes mix the two."""

    size: int
    unit: str
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Parameter:
    """One setting of a component or coordinate. Without a `default` it is required."""

    name: str
    description: str
    unit: str = ""
    form: Form = Form.SCALAR
    lower: float = -LARGEST
    upper: float = LARGEST
    above_lower: bool = False
    default: Any = None
    live: bool = True

    def unit_on(self, axes: Axes) -> str:
        if self.unit not in _FOLLOWING_UNITS:
            return self.unit
        return _FOLLOWING_UNITS[self.unit][axes.unit == "rad"] if axes.unit else ""

    def range_text(self) -> str:
        if self.upper < LARGEST:
            return f"from {self.lower:g} to {self.upper:g}"
        if self.lower > -LARGEST:
            return f"above {self.lower:g}" if self.above_lower else f"{self.lower:g} or more"
        return "finite"

    def read(self, raw: object, axes: Axes) -> Value:
        """Check a value and return it in SI: a float, or a flat list."""
        if self.form is Form.FLAG:
            return to_flag(raw)
        unit = self.unit_on(axes)
        if isinstance(raw, str) and raw.lstrip()[:1] in ("[", "{"):
            raw = parse_yaml(raw, "the value")
        if isinstance(raw, Mapping) and axes.names and self.form is not Form.SCALAR:
            raw = by_joint(raw, axes.names)
        if not isinstance(raw, str | Mapping) and _length(raw) is not None:
            return self._read_list(list(raw), axes, unit)  # type: ignore[call-overload]
        if self.form is Form.VECTOR and axes.size > 1:
            raise InputError(f"expected a list of {axes.size} numbers, got {raw!r:.60}")
        return self._in_range(to_si(raw, unit), unit)

    def _read_list(self, items: list[Any], axes: Axes, unit: str) -> Value:
        size = axes.size
        if (
            self.form is Form.MATRIX
            and len(items) == size
            and all(_length(x) == size for x in items)
        ):
            items = [entry for row in items for entry in row]
        if self.form is Form.MATRIX and len(items) == size * size > 1:
            return _checked_matrix([to_si(item, unit) for item in items], size)
        if self.form is Form.SCALAR or len(items) != size:
            count = "" if self.form is Form.SCALAR else f" ({size})"
            raise InputError(f"wrong length: expected {self.form.value}{count}, got {len(items)}")
        return [self._in_range(to_si(item, unit), unit) for item in items]

    def _in_range(self, number: float, unit: str) -> float:
        if abs(number) > LARGEST:
            raise InputError(f"{number:g}{in_unit(unit)} is too large; the limit is {LARGEST:g}")
        if not self.lower <= number <= self.upper or (self.above_lower and number == self.lower):
            sign = "negative " if number < 0 <= self.lower else ""
            raise InputError(f"must be {self.range_text()}, got {sign}{number:g}{in_unit(unit)}")
        return number

    def expanded(self, value: Value | None, axes: Axes) -> Array:
        """A value as kernels read it: a row per axis for a matrix, otherwise one row."""
        array = np.asarray(math.inf if value is None else value, dtype=float)
        if self.form is not Form.MATRIX:
            return np.broadcast_to(array, (1, axes.size))
        if array.size == axes.size**2:
            return array.reshape(axes.size, axes.size)
        return np.eye(axes.size) * array


def _length(value: Any) -> int | None:
    try:
        return None if isinstance(value, str) else len(value)
    except TypeError:
        return None


def _checked_matrix(entries: list[float], size: int) -> list[float]:
    matrix = np.reshape(entries, (size, size))
    scale = np.abs(matrix).max()
    if scale > LARGEST:
        raise InputError(f"{scale:g} is too large; the limit is {LARGEST:g}")
    if np.abs(matrix - matrix.T).max() > 1e-9 * scale:
        raise InputError("the matrix must be symmetric")
    if (smallest := np.linalg.eigvalsh(matrix)[0]) < -1e-9 * scale:
        raise InputError(f"the matrix has a negative eigenvalue, {smallest:g}")
    return entries


def matching(pattern: str, joints: Sequence[str]) -> list[str]:
    """The joints that a name, or a pattern such as ``l_wrist_*``, stands for."""
    names = [pattern] if pattern in joints else fnmatch.filter(joints, pattern)
    if not names:
        raise InputError(unknown("actuated joint", pattern, joints))
    return names


def by_joint(table: Mapping[str, Any], joints: Sequence[str]) -> list[Any]:
    """One entry per joint, from names, patterns and a ``default``. Later patterns win."""
    values = dict.fromkeys(joints, table.get("default"))
    for pattern, value in table.items():
        if pattern != "default":
            values |= dict.fromkeys(matching(pattern, joints), value)
    for name, value in values.items():
        if value is None:
            raise InputError(f"no value for joint '{name}'; name it, or add a 'default'")
    return list(values.values())


def gain(name: str, description: str, unit: str, form: Form = Form.PER_AXIS) -> Parameter:
    """A parameter that may be zero but not negative."""
    return Parameter(name, description, unit, form, lower=0.0)


def extent(
    name: str, description: str, unit: str, form: Form = Form.SCALAR, default: Any = None
) -> Parameter:
    """A parameter that must be above zero."""
    return Parameter(name, description, unit, form, lower=0.0, above_lower=True, default=default)
