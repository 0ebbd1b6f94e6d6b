"""The base of all coordinates. A subclass with `connect` can be named in a mechanism file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numba

from gems_control.dynamics.robot import Robot
from gems_control.kernels.compiled import piece
from gems_control.vmc.element import Element
from gems_control.vmc.parameters import Axes, Form, Parameter
from gems_description.errors import InputError
from gems_description.files.document import Section
from gems_description.model import Array

_ROW = numba.float64[::1]
_SIGNATURE = numba.float64(_ROW, _ROW, _ROW, numba.float64[:, ::1])

COORDINATE_TYPES: dict[str, type["Coordinate"]] = {}
POINT = Axes(3, "m")


@dataclass(frozen=True)
class Signal:
    """Rows of the table that holds every value of a mechanism, and what they measure."""

    rows: Sequence[int]
    axes: Axes


@dataclass(frozen=True)
class Connection:
    """The rows that a coordinate reads, what it gives, and what its parameters apply to."""

    inputs: Sequence[int]
    axes: Axes
    parameter_axes: Axes = POINT


class Wiring(Protocol):
    """What a coordinate can be connected to."""

    robot: Robot

    def input(self, entry: Section, size: int | None = None) -> Signal:
        """The coordinate that the entry's ``coordinate`` names."""

    def inputs(self, entry: Section) -> list[Signal]:
        """The coordinates that the entry's ``coordinates`` name."""

    def frame(self, entry: Section) -> Sequence[int]:
        """The pose of the entry's ``frame``: its x, y and z axes, then its origin."""

    def center_of_mass(self) -> Sequence[int]: ...

    def virtual_state(self, size: int) -> Sequence[int]: ...

    def moving_reference(self, size: int) -> Sequence[int]:
        """Rows whose values and rates a tracker writes."""


class Coordinate(Element):
    """A smooth function of the robot's state, of virtual states, or of other coordinates.

    ``function(x, p, y, dy_dx)`` writes the value and its derivative by the inputs `x`. `p` holds
    the parameters end to end. A coordinate without a function hands its inputs on unchanged.
    """

    function: ClassVar[Any]
    keeps_zero: ClassVar[bool] = False
    """It is zero where its inputs are, so a spring on it pulls toward their goals."""
    subtracts_goal: ClassVar[bool] = True
    """If not, `function` finds the goal after its parameters, and applies it itself."""

    def __init_subclass__(cls) -> None:
        if cls.connect.__func__ is not Coordinate.connect.__func__:  # type: ignore[attr-defined]
            COORDINATE_TYPES[cls.__name__] = cls

    @classmethod
    def connect(cls, entry: Section, wiring: Wiring) -> Connection:
        raise NotImplementedError

    @classmethod
    def compiled(cls) -> Any:
        return piece(cls.function, _SIGNATURE) if hasattr(cls, "function") else None


def position(name: str, description: str, default: Any = None) -> Parameter:
    """A parameter that is a point or an offset."""
    return Parameter(name, description, "position", Form.VECTOR, default=default)


def direction(name: str, description: str) -> Parameter:
    """A parameter of which only the direction counts."""
    return Parameter(name, description, form=Form.VECTOR)


def check_direction(name: str, value: Array) -> None:
    if abs(value).max() < 1e-9:
        raise InputError(f"{name} must not be zero")
