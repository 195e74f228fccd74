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
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from ..core.kernels import inner

WIDTH = 32
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(32), WIDTH)
_PLANES = types.Array(types.float32, 2, "C")


class Lanes(types.Type):
    pass


_lanes = Lanes("Lanes")
register_model(Lanes)(lambda manager, type_: models.PrimitiveModel(manager, type_, _FLOATS))


@inner
def planes(count: int, pixels: int) -> np.ndarray:
    """Rows with room for a whole last load. An odd number of lanes keeps them in different cache sets."""
    lanes = (pixels // WIDTH + 2) | 1
    rows = np.empty((count, lanes * WIDTH), np.float32)
    for row in range(count):
        for lane in range(pixels // WIDTH, lanes):
            store(rows, row, lane * WIDTH, filled(0))
    return rows


@inner
def zeros(rows: int, cols: int) -> np.ndarray:
    """Of float32. Each of NumPy's ways to make an array would be compiled apart."""
    out = np.empty((rows, cols), np.float32)
    for row in range(rows):
        for col in range(cols):
            out[row, col] = 0
    return out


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


@intrinsic
def read(_: Any, image: Any, band: Any, y: Any, x: Any, count: Any) -> Any:
    """Up to `count` pixels of a row of an image of any strides and real type, as float32. The rest are 0."""

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        array, *index, count = arguments
        struct = context.make_array(image)(context, builder, array)
        first = cgutils.get_item_pointer(context, builder, image, struct, index)
        stride, stored = builder.extract_value(struct.strides, 2), ir.VectorType(first.type.pointee, WIDTH)

        def item(i: Any) -> Any:
            return builder.load(cgutils.pointer_add(builder, first, builder.mul(i, stride)), align=1)

        slot = cgutils.alloca_once(builder, stored)
        with builder.if_else(builder.icmp_signed(">=", count, count.type(WIDTH))) as (whole, short):
            with whole, builder.if_else(builder.icmp_signed("==", stride, struct.itemsize)) as (dense, apart):
                with dense:
                    builder.store(builder.load(builder.bitcast(first, stored.as_pointer()), align=1), slot)
                with apart:
                    values = stored(ir.Undefined)
                    for i in map(count.type, range(WIDTH)):
                        values = builder.insert_element(values, item(i), i)
                    builder.store(values, slot)
            with short:
                builder.store(stored(None), slot)
                with cgutils.for_range(builder, count) as loop:
                    place = builder.gep(builder.bitcast(slot, first.type), [loop.index])
                    builder.store(item(loop.index), place)
        if isinstance(image.dtype, types.Float):
            return builder.fptrunc(builder.load(slot), _FLOATS)
        return (builder.sitofp if image.dtype.signed else builder.uitofp)(builder.load(slot), _FLOATS)

    return _lanes(image, *[types.intp] * 4), build


@intrinsic
def expect(_: Any, address: Any) -> Any:
    """Start to bring this memory into the cache. A wrong address does no harm."""

    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[_BITS.element] * 3])
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        how = map(_BITS.element, (0, 2, 1))  # to read, into the second level, as data
        builder.call(prefetch, [builder.inttoptr(arguments[0], cgutils.voidptr_t), *how])

    return types.void(types.intp), build


@intrinsic
def picked(_: Any, table: Any, row: Any, columns: Any) -> Any:
    """Each lane's own column of a table's row. The columns are whole numbers within it."""

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        first = _address(context, builder, arguments[0], arguments[1], context.get_constant(types.intp, 0))
        first = builder.bitcast(first, _FLOATS.element.as_pointer())
        indices, values = builder.fptosi(arguments[2], _BITS), _FLOATS(ir.Undefined)
        for lane in map(_BITS.element, range(WIDTH)):
            value = builder.load(builder.gep(first, [builder.extract_element(indices, lane)]))
            values = builder.insert_element(values, value, lane)
        return values

    return _lanes(_PLANES, types.intp, _lanes), build


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _FLOATS:
        return value
    first = builder.insert_element(_FLOATS(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _BITS(None))


@intrinsic
def filled(_: Any, number: Any) -> Any:
    return _lanes(types.float32), lambda _context, builder, _signature, values: _spread(builder, *values)


@intrinsic
def summed(_: Any, values: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        (values,) = arguments
        while (half := values.type.count // 2) > 0:
            halves = (ir.VectorType(_BITS.element, half)(list(range(at, at + half))) for at in (0, half))
            values = builder.fadd(*(builder.shuffle_vector(values, values, chosen) for chosen in halves))
        return builder.extract_element(values, _BITS.element(0))

    return types.float32(_lanes), build


def _lanewise(emit: Callable) -> Any:
    """An operation on two lanes or numbers, from the instructions that `emit` adds to a builder."""

    def operation(_: Any, a: Any, b: Any) -> Any:
        def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return emit(builder, *(_spread(builder, value) for value in arguments))

        return _lanes(*(given if given == _lanes else types.float32 for given in (a, b))), build

    return intrinsic(operation)


def _define(symbol: Callable, emit: Callable) -> None:
    """Numba's `overload` would compile a function for each kind of number."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = (
            value if given == _lanes else context.cast(builder, value, given, types.float32)
            for given, value in zip(signature.args, arguments, strict=True)
        )
        return emit(builder, *(_spread(builder, value) for value in values))

    type_callable(symbol)(lambda _: lambda a, b: _lanes if _lanes in (a, b) else None)
    for kinds in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        lower_builtin(symbol, *kinds)(build)


def _least_bits(builder: Any, a: Any, b: Any) -> Any:
    minimum = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(_BITS, [_BITS, _BITS]), f"llvm.umin.v{WIDTH}i32"
    )
    return builder.bitcast(builder.call(minimum, [builder.bitcast(v, _BITS) for v in (a, b)]), _FLOATS)


_FUSE = ("contract",)  # a product that is added is rounded once; one that is subtracted from, twice
_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments[:2]), *arguments[2:])

    return _lanes(*[_lanes] * 4), build


@intrinsic
def where_at_most(_: Any, a: Any, b: Any) -> Any:
    """A bit for each lane in which the first is at most the second."""

    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", *arguments), ir.IntType(WIDTH))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(_lanes, _lanes), build


@intrinsic
def root(_: Any, squares: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{WIDTH}f32"), arguments
        )

    return _lanes(_lanes), build


least = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
"""The smaller, or the second where either is NaN."""

within = _lanewise(_least_bits)
"""The first where it lies between 0 and the second, else the second. NaN does not lie between."""

unless = _lanewise(
    lambda builder, a, b: builder.select(builder.fcmp_ordered("==", a, b), _FLOATS([np.nan] * WIDTH), a)
)
"""The first, or NaN where it equals the second."""
