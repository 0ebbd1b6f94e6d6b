"""Passing records to kernels by their address.

Numba asks NumPy to describe a record at every call, which takes longer than most kernels do.
"""

from typing import Any

import numba
import numpy as np
from numba.core.datamodel.models import RecordModel
from numba.extending import NativeValue, register_model, typeof_impl, unbox


class _Address(int):
    """Of a record's bytes. It keeps that record alive."""

    record: np.void


class _RecordAtAddress(numba.types.Record):
    """To a kernel, an ordinary record."""


register_model(_RecordAtAddress)(RecordModel)


def _type_of(address: _Address, _: Any) -> Any:
    plain = numba.typeof(address.record)
    fields = [(name, field._asdict()) for name, field in plain.fields.items()]
    return _RecordAtAddress(fields, plain.size, plain.aligned)


def _unbox(kind: Any, address: Any, unboxer: Any) -> Any:
    pointer = unboxer.pyapi.long_as_voidptr(address)
    return NativeValue(unboxer.builder.bitcast(pointer, unboxer.context.get_value_type(kind)))


typeof_impl.register(_Address)(_type_of)
unbox(_RecordAtAddress)(_unbox)


def by_address(argument: Any) -> Any:
    """A kernel's argument, with each record in it replaced by its address."""
    if isinstance(argument, np.void):
        address = _Address(np.frombuffer(argument.data, np.uint8).ctypes.data)
        address.record = argument
        return address
    if isinstance(argument, tuple) and hasattr(argument, "_make"):
        return argument._make(map(by_address, argument))
    return argument
