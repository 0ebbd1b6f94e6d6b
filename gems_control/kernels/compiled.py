"""How the 1 kHz code is compiled, cached and called."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, sigutils
from numba.core.ccallback import CFunc
from numba.extending import intrinsic, register_jitable

from gems_control.actuation import formulas
from gems_control.kernels.cache import cache_for
from gems_control.kernels.record_arguments import by_address

Function = TypeVar("Function", bound=Callable[..., Any])
Record = Any
Records = Any

KERNELS: list[Any] = []
"""Those of every module that has been imported."""

# Reordered sums vectorise. NaN and infinity keep their meaning, as the checks rely on them.
# Without Numba's runtime a kernel cannot allocate, and counts no references, which halves its time.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
    "_nrt": False,
}

for _, _formula in inspect.getmembers(formulas, inspect.isfunction):
    register_jitable(error_model="numpy")(_formula)


def records(shape: int | tuple[int, ...], **fields: Any) -> Records:
    """An array of zeroed records. A field is a type, or a type and a length.

    Kernels read a field as an attribute, ``joints[j].offset``. Python indexes by its name.
    """
    return np.zeros(shape, np.dtype(list(fields.items()), align=True))


def record(**fields: Any) -> Record:
    """One record, as from `records`. Kernels change it in place."""
    return records(1, **fields)[0]


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code on disk."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    dispatcher._cache = cache_for(function)
    KERNELS.append(dispatcher)
    return dispatcher


def helper(function: Function) -> Function:
    """Make `function` callable from kernels. From Python it stays plain Python."""
    return register_jitable(**_OPTIONS)(function)


def bind(function: Any, *fixed: Any, floats: int = 0) -> Callable[..., Any]:
    """Compile a kernel now, for these arrays and `floats` further arguments.

    The result skips Numba's type dispatch, and never compiles in the middle of the loop.
    """
    fixed = tuple(map(by_address, fixed))
    signature = (*map(numba.typeof, fixed), *[numba.float64] * floats)
    return functools.partial(function.compile(signature), *fixed)


@functools.cache
def piece(function: Callable[..., Any], signature: Any, built_in: bool = True) -> Any:
    """Compile a function that kernels reach through its ``.address``, with `call`.

    A user's function may allocate, and is not cached, since it can change unseen.
    """
    if not built_in:
        return numba.cfunc(signature, error_model="numpy")(function)
    compiled = CFunc(function, sigutils.normalize_signature(signature), {}, _OPTIONS)
    compiled._cache = cache_for(function)
    compiled.compile()
    return compiled


def _call(_: Any, address: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kinds = [context.get_value_type(kind) for kind in signature.args[1:]]
        pointer = ir.FunctionType(ir.DoubleType(), kinds).as_pointer()
        return builder.call(builder.inttoptr(arguments[0], pointer), arguments[1:])

    return numba.float64(address, first, second, third, fourth), generate


def _window(_: Any, array: Any, start: Any, shape: Any) -> Any:
    result = numba.types.Array(array.dtype, len(shape), "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = context.make_array(array)(context, builder, arguments[0])
        sizes = cgutils.unpack_tuple(builder, arguments[2])
        strides = [whole.itemsize]
        for size in sizes[:0:-1]:
            strides.insert(0, builder.mul(size, strides[0]))
        part = context.make_array(result)(context, builder)
        data = builder.gep(whole.data, [arguments[1]])
        context.populate_array(
            part, data=data, shape=sizes, strides=strides, itemsize=whole.itemsize, meminfo=None
        )
        return part._getvalue()

    return result(array, numba.intp, numba.types.UniTuple(numba.intp, len(shape))), generate


call = intrinsic(_call)
"""In a kernel, ``call(address, a, b, c, d)`` runs a `piece` of four arrays that returns a float."""

window = intrinsic(_window)
"""In a kernel, ``window(array, start, shape)`` views part of a contiguous array, unchecked."""
