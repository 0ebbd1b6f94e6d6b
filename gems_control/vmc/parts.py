"""The entries of a mechanism once they are wired up, and their settings."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gems_control.vmc.coordinates.base import Signal
from gems_control.vmc.element import Element
from gems_control.vmc.parameters import START, Axes, Form, Parameter, Value
from gems_description.model import Array

GOAL = Parameter("goal", "Goal, or 'start' for the value at activation", "position", Form.PER_AXIS)


@dataclass(eq=False)
class Setting:
    """One parameter of one entry. `value` is in SI, and None for an absent bound."""

    path: str
    parameter: Parameter
    axes: Axes
    value: Value | None
    start: int = 0  # Where the kernels find it.
    size: int = 0

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + self.size)

    def read(self, raw: object) -> Value:
        if self.parameter is GOAL:
            if isinstance(raw, str) and raw.strip().lower() == START:
                return START
            # One number for three axes of a point is a mistake; for all joints it is not.
            if not self.axes.names:
                return dataclasses.replace(GOAL, form=Form.VECTOR).read(raw, self.axes)
        return self.parameter.read(raw, self.axes)

    def numbers(self, value: Value | None) -> Array:
        return self.parameter.expanded(0.0 if value == START else value, self.axes)


@dataclass(eq=False)
class Part:
    """An entry of the mechanism, wired up. A component's `signal` is its coordinate's."""

    name: str
    type: type[Element]
    signal: Signal
    settings: dict[str, Setting]
    inputs: Sequence[int] = ()
    sources: list["Part"] = field(default_factory=list)
    depth: int = 1
    """The length of the longest chain of coordinates that ends in this one."""

    def values(self, changes: Mapping[str, Value] | None = None) -> dict[str, Array]:
        """Each setting as an array, as it would be after `changes`."""
        changes = changes or {}
        return {k: s.numbers(changes.get(s.path, s.value)) for k, s in self.settings.items()}
