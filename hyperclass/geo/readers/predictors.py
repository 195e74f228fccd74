"""Undo a TIFF's predictor, which stores each value as its difference from the pixel to the left."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from tifffile import PREDICTOR

from ...core.kernels import kernel

VECTOR = 8  # values whose running sums are taken at once
NARROW, WIDE = 16, 64  # samples of a pixel that are added at once


def unpredict(rows: np.ndarray, predictor: int, samples: int, out: np.ndarray) -> None:
    if predictor == PREDICTOR.NONE:
        out[:] = rows
    elif predictor == PREDICTOR.HORIZONTAL:
        _accumulate(rows, samples, out)
    else:  # the differences are of bytes, and a row has all its numbers' highest bytes first
        planes = np.empty_like(rows).view(np.uint8)
        _accumulate(rows.view(np.uint8), samples, planes)
        _interleave(planes.reshape(len(rows), rows.itemsize, -1), out)


@intrinsic
def _add_up(_: Any, row: Any, sums: Any, at: Any, total: Any) -> Any:
    """Store the running sums of `VECTOR` values, and return the last. LLVM would take them singly."""

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        *arrays, at, before = arguments
        vector, order = ir.VectorType(before.type, VECTOR), ir.VectorType(ir.IntType(32), VECTOR)
        source, target = _vectors(context, builder, (row, sums), arrays, at, vector)
        values, zeros = builder.load(source, align=1), vector(None)
        for shift in (1, 2, 4):
            shifted = order([*range(VECTOR - shift, 2 * VECTOR - shift)])
            values = builder.add(values, builder.shuffle_vector(zeros, values, shifted))
        each = builder.shuffle_vector(
            builder.insert_element(zeros, before, order.element(0)), zeros, order(None)
        )
        builder.store(builder.add(values, each), target, align=1)
        return builder.add(before, builder.extract_element(values, order.element(VECTOR - 1)))

    return row.dtype(row, sums, types.intp, row.dtype), build


def _pixel_adder(width: int) -> Any:
    """For pixels of up to `width` samples, as one vector each. The next pixel overwrites what is too much."""

    @intrinsic
    def add(_: Any, row: Any, sums: Any, samples: Any, count: Any) -> Any:
        def build(context: Any, builder: Any, _: Any, arguments: Any) -> None:
            *arrays, samples, count = arguments
            vector = ir.VectorType(context.get_data_type(row.dtype), width)
            total = cgutils.alloca_once(builder, vector)
            builder.store(vector(None), total)
            with cgutils.for_range(builder, count) as pixel:
                at = builder.mul(pixel.index, samples)
                source, target = _vectors(context, builder, (row, sums), arrays, at, vector)
                builder.store(builder.add(builder.load(total), builder.load(source, align=1)), total)
                builder.store(builder.load(total), target, align=1)

        return types.void(row, sums, types.intp, types.intp), build

    return add


_add_narrow, _add_wide = map(_pixel_adder, (NARROW, WIDE))


def _vectors(context: Any, builder: Any, kinds: Any, arrays: Any, at: Any, vector: Any) -> Iterator[Any]:
    """The address of a vector at this place in each array."""
    for kind, array in zip(kinds, arrays, strict=True):
        start = context.make_array(kind)(context, builder, array).data
        yield builder.bitcast(builder.gep(start, [at]), vector.as_pointer())


@kernel
def _accumulate(differences: np.ndarray, samples: int, out: np.ndarray) -> None:
    """Each value plus the one `samples` to its left."""
    for y in range(len(out)):
        row, sums = differences[y], out[y]
        if samples == 1:
            total, whole = row.dtype.type(0), len(row) - len(row) % VECTOR
            for x in range(0, whole, VECTOR):
                total = _add_up(row, sums, x, total)
            for x in range(whole, len(row)):
                sums[x] = row[x] + (sums[x - 1] if x else row.dtype.type(0))
            continue
        for x in range(samples):
            sums[x] = row[x]
        width = NARROW if samples <= NARROW else WIDE
        count = (len(row) - width) // samples + 1 if samples <= width else 0  # whose vectors lie in the row
        if width == NARROW:
            _add_narrow(row, sums, samples, count)
        else:
            _add_wide(row, sums, samples, count)
        for at in range(max(count, 1) * samples, len(row), samples):
            left, step, here = sums[at - samples :], row[at:], sums[at:]
            for x in range(samples):
                here[x] = left[x] + step[x]


@kernel
def _interleave(planes: np.ndarray, out: np.ndarray) -> None:
    for y in range(len(out)):
        for byte in range(planes.shape[1]):
            for x in range(out.shape[1]):
                out[y, x] = out[y, x] << np.uint8(8) | planes[y, byte, x]
