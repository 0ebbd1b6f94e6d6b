"""How a limit is declared: its unit, its range, and which way is tighter."""

from dataclasses import dataclass
from typing import Any

from gems_control.vmc.parameters import LARGEST, Form, Parameter

LOWER = -1
HIGHER = 1
NEITHER = 0


@dataclass(frozen=True)
class Limit:
    """A parameter of the gate. A change the `tighter` way is allowed while the robot runs."""

    parameter: Parameter
    tighter: int
    choices: tuple[str, ...] = ()


def limit(
    description: str,
    default: Any,
    unit: str,
    tighter: int,
    *,
    upper: float = LARGEST,
    per_joint: bool = False,
    or_zero: bool = False,
) -> Limit:
    """A number above zero, or a flag. Without a `default` it is required."""
    form = Form.PER_AXIS if per_joint else Form.FLAG if isinstance(default, bool) else Form.SCALAR
    return Limit(Parameter("", description, unit, form, 0.0, upper, not or_zero, default), tighter)


def choice(description: str, *choices: str) -> Limit:
    """One of some words. The first is the default."""
    return Limit(Parameter("", description, default=choices[0]), NEITHER, choices)
