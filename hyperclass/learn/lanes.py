"""A Numba type for 32 pixels held in vector registers, which LLVM fits to any processor.

Sums stay in registers across a loop over bands, and every pixel takes the very same instructions
wherever it lies in its chunk. Lanes support `+ - * /` with each other or with a number.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from .compiling import kernel

WIDTH = 32
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(32), WIDTH)
_PLANES = types.Array(types.float32, 2, "C")


class Lanes(types.Type):
    pass


_lanes = Lanes("Lanes")
register_model(Lanes)(lambda manager, type_: models.PrimitiveModel(manager, type_, _FLOATS))


@kernel
def planes(count: int, pixels: int) -> np.ndarray:
    """Rows with room for a whole last load. An odd number of lanes keeps them in different cache sets."""
    lanes = (pixels // WIDTH + 2) | 1
    rows = np.empty((count, lanes * WIDTH), np.float32)
    rows[:, pixels:] = 0
    return rows


def _address(context: Any, builder: Any, array: Any, row: Any, column: Any) -> Any:
    struct = context.make_array(_PLANES)(context, builder, array)
    item = cgutils.get_item_pointer(context, builder, _PLANES, struct, [row, column])
    return builder.bitcast(item, _FLOATS.as_pointer())


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, *arguments), align=4)

    return _lanes(_PLANES, types.intp, types.intp), build


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, values: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, *arguments[:3]), align=4)

    return types.void(_PLANES, types.intp, types.intp, _lanes), build


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _FLOATS:
        return value
    first = builder.insert_element(_FLOATS(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _BITS(None))


@intrinsic
def filled(_: Any, number: Any) -> Any:
    return _lanes(types.float32), lambda _context, builder, _signature, values: _spread(builder, *values)


def _lanewise(emit: Callable) -> Any:
    """An operation on two lanes or numbers, from the instructions that `emit` adds to a builder."""

    def operation(_: Any, a: Any, b: Any) -> Any:
        def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return emit(builder, *(_spread(builder, value) for value in arguments))

        return _lanes(*(given if given == _lanes else types.float32 for given in (a, b))), build

    return intrinsic(operation)


def _define(symbol: Callable, emit: Callable) -> None:
    operation = _lanewise(emit)
    overload(symbol)(lambda a, b: (lambda a, b: operation(a, b)) if _lanes in (a, b) else None)


def _least_bits(builder: Any, a: Any, b: Any) -> Any:
    a, b = builder.bitcast(a, _BITS), builder.bitcast(b, _BITS)
    return builder.bitcast(builder.select(builder.icmp_unsigned("<", a, b), a, b), _FLOATS)


_FUSE = ("contract",)
_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))

least = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
"""The smaller, or the second where either is NaN."""

within = _lanewise(_least_bits)
"""The first where it lies between 0 and the second, else the second. NaN does not lie between."""
