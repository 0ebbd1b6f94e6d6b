"""Where quantities enter and leave the formulas: dimension, sign and shape are checked here."""

from typing import Any, TypeAlias

import numpy as np
import pint

from gems_description.errors import InputError

Quantity: TypeAlias = Any  # pint.Quantity, of a scalar or an array


class DimensionError(InputError, pint.DimensionalityError):
    """An argument has the wrong dimension. Code that catches Pint's own error catches this too."""

    def __init__(self, message: str, given: Any = "", wanted: Any = "") -> None:
        pint.DimensionalityError.__init__(self, given, wanted)
        self.message = message

    def __str__(self) -> str:
        return self.message


def quantity(magnitude: Any, si_unit: str, unit: str | None = None) -> Quantity:
    """A result in Pint's application registry, converted to `unit` if one is given."""
    result = pint.Quantity(plain(magnitude), si_unit)
    return result.to(unit) if unit else result


def plain(magnitude: Any) -> Any:
    """A Python float for a scalar, an array otherwise."""
    return float(magnitude) if np.ndim(magnitude) == 0 else magnitude


def require(holds: Any, name: str, rule: str, value: Quantity) -> None:
    """Raise unless `holds` is true of every element."""
    if not np.all(holds):
        raise InputError(f"{name} must be {rule}, got {' '.join(str(value).split())}")


class Arguments:
    """Reads the arguments of one call as SI arrays whose shapes fit together."""

    def __init__(self) -> None:
        self._shape: tuple[int, ...] = ()

    def signed(self, name: str, value: Quantity, unit: str) -> Any:
        """Any finite value. Only a ratio or an angle may be a bare number."""
        if hasattr(value, "m_as"):
            try:
                magnitude = value.m_as(unit)
            except pint.DimensionalityError:
                message = f"{name} must convert to {unit or 'a pure number'}, got {value.units}"
                raise DimensionError(message, value.units, unit) from None
        elif unit in ("", "rad"):
            magnitude = value
        else:
            raise DimensionError(f"{name} must be a Pint quantity in {unit}, got {value!r}")
        array = np.asarray(magnitude)
        require(array.dtype.kind in "iuf", name, "a real number", value)
        require(np.isfinite(array), name, "finite", value)
        try:
            self._shape = np.broadcast_shapes(self._shape, array.shape)
        except ValueError:
            raise InputError(
                f"{name} has shape {array.shape}, which does not fit {self._shape}"
            ) from None
        return array.astype(float)

    def nonnegative(self, name: str, value: Quantity, unit: str) -> Any:
        magnitude = self.signed(name, value, unit)
        require(magnitude >= 0, name, "zero or more", value)
        return magnitude

    def positive(self, name: str, value: Quantity, unit: str, default: float | None = None) -> Any:
        if value is None and default is not None:
            return np.float64(default)
        magnitude = self.signed(name, value, unit)
        require(magnitude > 0, name, "positive", value)
        return magnitude
