"""What filters and checks have learned, kept apart from the limits that they were built with."""

import copy
import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

State = TypeVar("State")


class Memory:
    """States by their owners' names. A state is a NumPy array or record, or a plain dataclass.

    New limits get new checks, which find their predecessors' states here. They are built beside
    the running ones, so a constructor must not write to a state that it finds.
    """

    def __init__(self) -> None:
        self.states: dict[str, Any] = {}

    def keep(self, name: str, first: Callable[[], State]) -> State:
        """The state of that name, which `first` makes if there is none yet."""
        if name not in self.states:
            self.states[name] = first()
        state: State = self.states[name]
        return state

    def snapshot(self) -> "Memory":
        """A copy that is quick to make."""
        taken = Memory()
        taken.states = {name: _copy(state) for name, state in list(self.states.items())}
        return taken

    def as_lists(self) -> dict[str, dict[str, Any]]:
        """Each state's fields, as JSON can hold them."""
        return {
            name: {field: np.asarray(value).tolist() for field, value in _fields(state).items()}
            for name, state in self.states.items()
        }

    def restore(self, lists: Mapping[str, Mapping[str, Any]]) -> None:
        """Take every field of `as_lists` that still exists, in the same shape."""
        for name, state in self.states.items():
            for field, present in _fields(state).items():
                value = lists.get(name, {}).get(field)
                if value is None or np.shape(value) != np.shape(present):
                    continue
                if dataclasses.is_dataclass(state):
                    setattr(state, field, value)
                else:
                    state[field if state.dtype.names else ...] = value


def _copy(state: Any) -> Any:
    return copy.copy(state) if dataclasses.is_dataclass(state) else state.copy()


def _fields(state: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(state):
        return {field.name: getattr(state, field.name) for field in dataclasses.fields(state)}
    return {name: state[name] for name in state.dtype.names or ()} or {"values": state}
