"""Numbers with units, as people type them, turned into SI floats."""

import functools
import math
import numbers
import re
from typing import Any

from gems_description.errors import InputError

MAX_UNIT_LENGTH = 40

_NUMBER = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*(.*)", re.DOTALL)
_NOT_FINITE = re.compile(r"[+-]?\.?(nan|inf|infinity)\b.*", re.IGNORECASE)
# Pint evaluates expressions, so it only ever sees names with one-digit exponents.
_FACTOR = r"\(?[^\W\d]+(?:\^-?\d)?\)?"
_UNIT = re.compile(rf"(?:1/)?{_FACTOR}(?:[*/]{_FACTOR})*")
_SYMBOLS = str.maketrans(
    {"\u2212": "-", "·": "*", "⋅": "*", "²": "^2", "³": "^3", "°": "deg", "%": "percent"}
)
# Pint reads "Nm" as a yarn count, and does not know the others.
_RUN_TOGETHER = {"Nm": "N*m", "Nms": "N*m*s", "Ns": "N*s", "kgm": "kg*m", "Ohm": "ohm"}


def to_si(value: object, unit: str) -> float:
    """Return `value` in `unit`, which is an SI unit, or empty for a pure number.

    `value` is a number (taken as SI), a text such as ``"0.5 N/mm"``, or a Pint quantity.
    """
    if hasattr(value, "units") and hasattr(value, "magnitude"):
        value = f"{value.magnitude} {value.units:~C}"
    if isinstance(value, str):
        number = _parse(value, unit)
    elif isinstance(value, numbers.Real) and not isinstance(value, bool):
        number = float(value)
    else:
        raise InputError(f"expected a number{in_unit(unit, ' in ')}, got {_shown(value)}")
    if not math.isfinite(number):
        raise InputError(f"{_shown(value)} is not a finite number")
    return number


def in_unit(unit: str, joint: str = " ") -> str:
    """The unit as it follows a number in a message; nothing for a pure number."""
    return f"{joint}{unit}" if unit else ""


def _shown(value: object) -> str:
    return "nothing" if value is None else repr(value)[:60]


def _parse(text: str, unit: str) -> float:
    text = " ".join(text.translate(_SYMBOLS).split())
    if _NOT_FINITE.fullmatch(text):
        return math.nan
    if re.search(r"\d,\d", text):
        raise InputError(
            f"{_shown(text)} has a comma in a number; write a decimal point, and no separators"
        )
    match = _NUMBER.fullmatch(text)
    if not match:
        raise InputError(f"expected a number{in_unit(unit, ' in ')}, got {_shown(text)}")
    number, typed = match.groups()
    return float(number) * (_factor(typed, unit) if typed and typed != unit else 1.0)


def _spelled_for_pint(typed: str) -> str:
    text = re.sub(r"\s*([*/^])\s*", r"\1", typed.replace("**", "^"))
    text = re.sub(r"(?<=[^\W\d])[ .-](?=[^\W\d])", "*", text)
    text = re.sub(r"(?<=[^\W\d])(\d)\b", r"^\1", text)
    text = re.sub(r"[^\W\d]+", lambda word: _RUN_TOGETHER.get(word[0], word[0]), text)
    return f"1{text}" if text.startswith("/") else text


@functools.lru_cache(maxsize=512)
def _factor(typed: str, unit: str) -> float:
    import pint  # Slow to load, and a file in SI units never needs it.

    if len(typed) > MAX_UNIT_LENGTH:
        raise InputError(f"a unit may have at most {MAX_UNIT_LENGTH} characters")
    text = _spelled_for_pint(typed)
    registry: Any = pint.get_application_registry()
    unreadable = InputError(f"cannot read the unit '{typed}'; expected {unit or 'no unit'}")
    if not _UNIT.fullmatch(text):
        raise unreadable
    try:
        given = registry.Quantity(1.0, text).to_base_units()
    except Exception:  # Pint's parser raises many unrelated types.
        raise unreadable from None
    wanted = registry.Quantity(1.0, unit).to_base_units()
    # To Pint an angle is a pure number, which would let "5 deg" pass for a ratio, or Hz for rad/s.
    given_angle, wanted_angle = (dict(q.unit_items()).get("radian", 0) for q in (given, wanted))
    angles_fit = given_angle == wanted_angle or (given_angle == 0 and wanted_angle < 0)
    if given.dimensionality != wanted.dimensionality or not angles_fit:
        raise InputError(f"the unit '{typed}' does not convert to {unit or 'a pure number'}")
    return float(given.magnitude / wanted.magnitude)
