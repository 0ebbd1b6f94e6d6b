"""What components and coordinates have in common: a type name, keys and parameters."""

from collections.abc import Mapping
from typing import Any, ClassVar

from gems_control.vmc.parameters import Parameter
from gems_description.errors import InputError
from gems_description.model import Array


class Element:
    """An entry of a mechanism. Arguments are the entry's keys in the file, in declared order."""

    keys: ClassVar[tuple[str, ...]] = ()
    """Keys that say what the element is connected to."""
    parameters: ClassVar[tuple[Parameter, ...]] = ()

    def __init__(self, *arguments: Any, **named: Any) -> None:
        order = self.argument_names()
        if len(arguments) > len(order) or named.keys() & set(order[: len(arguments)]):
            raise InputError(f"{type(self).__name__} takes, once each: {', '.join(order)}")
        given = dict(zip(order, arguments, strict=False)) | named
        self.entry = {"type": type(self).__name__} | {
            k: v for k, v in given.items() if v is not None
        }

    @classmethod
    def argument_names(cls) -> tuple[str, ...]:
        """The first key, the parameters, then the other keys."""
        return (*cls.keys[:1], *(parameter.name for parameter in cls.parameters), *cls.keys[1:])

    @classmethod
    def check(cls, values: Mapping[str, Array]) -> None:
        """Raise `InputError` if parameters, each valid alone, do not fit together."""
