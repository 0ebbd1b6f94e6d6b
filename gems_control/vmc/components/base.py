"""The base of all components. A subclass with a `law` can be named in a mechanism file."""

import enum
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numba
import numpy as np

from gems_control.kernels.compiled import piece
from gems_control.vmc.element import Element
from gems_control.vmc.parameters import Form, Parameter, extent
from gems_control.vmc.parts import Part
from gems_description.model import Array

_ROW = numba.float64[::1]
_SIGNATURE = numba.float64(_ROW, _ROW, numba.float64[:, ::1], _ROW)

COMPONENT_TYPES: dict[str, type["Component"]] = {}

ENABLED = Parameter("enabled", "Whether it acts; a change fades", form=Form.FLAG, default=True)
MAX_FORCE = extent("max_force", "Bound on each axis's force", "force", Form.PER_AXIS)


class Kind(enum.IntEnum):
    """Where a component's power goes in the energy balance."""

    STORAGE = 0
    DISSIPATION = 1
    INERTANCE = 2
    SOURCE = 3


class Component(Element):
    """A force on one coordinate.

    ``law(y, rate, p, f)`` writes the force into `f` and returns the stored energy. `p` has a
    column per axis, and a row per parameter; a matrix takes a row per axis.
    """

    keys: ClassVar[tuple[str, ...]] = ("coordinate",)
    kind: ClassVar[Kind]
    law: ClassVar[Any]
    attracts: ClassVar[bool] = False
    """It pulls toward zero, so its goal is a place to go rather than one to avoid."""
    carries_weight: ClassVar[bool] = False
    """It acts in full from the first step, and never waits for the tank."""
    size: ClassVar[int | None] = None
    """The size that its coordinate must have, if any."""
    state: ClassVar[Parameter | None] = None
    """A row after the parameters, which no user sees. It is written before each step."""
    built_in: ClassVar[bool] = True

    def __init_subclass__(cls) -> None:
        if hasattr(cls, "law"):
            COMPONENT_TYPES[cls.__name__] = cls

    @classmethod
    def other_rows(cls, coordinate: Part) -> Sequence[int] | None:
        """The rows that `law` acts on, if they are not its coordinate's own.

        Raises:
            InputError: If it cannot act on such a coordinate.
        """
        return None

    @classmethod
    def compiled(cls) -> Any:
        return piece(cls.law, _SIGNATURE, cls.built_in)

    @classmethod
    def steepest(cls, values: Mapping[str, Array]) -> tuple[Any, Any]:
        """Largest stiffness and damping that it shows: numbers, one per axis, or matrices.

        Unless overridden, the law is probed along its first axis, out to 0.5 m or rad, and as much per second.
        """
        p = np.vstack(list(values.values()))
        size = p.shape[1]
        reach = np.geomspace(1e-4, 0.5, 40)
        points = np.concatenate([-reach[::-1], reach])
        slopes = []
        for moving in (False, True):
            forces = np.zeros((len(points), size))
            for point, force in zip(points, forces, strict=True):
                probe, rest = np.zeros((2, size))
                probe[0] = point
                cls.law(*((rest, probe) if moving else (probe, rest)), p, force)
            slopes.append(max(0.0, np.max(-np.diff(forces[:, 0]) / np.diff(points))))
        return slopes[0], slopes[1]
