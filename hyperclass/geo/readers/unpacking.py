"""One compressed block of a TIFF to its values, in pieces that stay in the processor's cache."""

from collections.abc import Callable, Iterator
from compression import zstd
from functools import partial
from typing import Any

import numpy as np
from isal import igzip_lib
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from tifffile import COMPRESSION, PREDICTOR

from ...core.kernels import kernel

# So many of a block's stored bytes, from this one on, or what is left.
type Fetch = Callable[[int, int], bytes]

PIECE = 2**19  # bytes
VECTOR = 8  # values whose running sums are taken at once
NARROW, WIDE = 16, 64  # samples of a pixel that are added at once
FAILURES: tuple[Any, ...] = (EOFError, igzip_lib.IsalError, zstd.ZstdError)
CLEAR, END, CODES = 256, 257, 4096  # of LZW
LONGEST_RUN = CODES**2 // 2  # bytes between two of its CLEAR codes


def _streamed(start: Callable[[], Any], fetch: Fetch, piece: int) -> Iterator[bytes]:
    decoder, at, hungry = start(), 0, True
    while not decoder.eof:
        stored = fetch(at, piece) if hungry else b""
        decoded, at = decoder.decompress(stored, piece), at + len(stored)
        if hungry and not (stored or decoded or decoder.eof):
            raise EOFError
        hungry = decoder.needs_input or not decoded
        yield decoded


def _lzw(fetch: Fetch, piece: int) -> Iterator[bytes]:
    """Libraries decode LZW only a whole block at a time, and a cube's block can have over 100 MB."""
    out, bit, ended = np.empty(CLEAR + piece + LONGEST_RUN, np.uint8), 0, False
    out[:CLEAR] = np.arange(CLEAR)
    while not ended:
        stored = np.frombuffer(fetch(bit // 8, piece + 2 * CODES) + bytes(2), np.uint8)
        reached, size, ended = _lzw_runs(stored, bit % 8, out, piece)
        if reached == bit % 8:
            raise EOFError
        bit += reached - bit % 8
        yield out[CLEAR:size].tobytes()


@kernel
def _lzw_runs(stored: np.ndarray, bit: int, out: np.ndarray, enough: int) -> tuple[int, int, bool]:
    """Decode from one CLEAR code to the next, until there is `enough` or no whole run is left.

    Each code stands for a stretch of `out`, which begins with every single byte.
    Returns the bit and the place in `out` that were reached, and whether the block has ended.
    """
    starts, lengths = np.empty(CODES + 1, np.uint32), np.empty(CODES + 1, np.uint32)
    for code in range(CLEAR):
        starts[code], lengths[code] = code, 1
    at, known, reached, size = CLEAR, END, bit, CLEAR
    while size - CLEAR < enough:
        width = 9 + (known >= 511) + (known >= 1023) + (known >= 2047)
        if bit + width > 8 * (len(stored) - 2):
            break
        byte = np.uintp(bit >> 3)
        three = np.intp(stored[byte]) << 16 | np.intp(stored[byte + np.uintp(1)]) << 8
        code = int(three | np.intp(stored[byte + np.uintp(2)])) >> (24 - width - (bit & 7)) & (1 << width) - 1
        bit += width
        if code == END:
            return bit, at, True
        if code == CLEAR:
            known, reached, size = END, bit, at
            continue
        if code > known or known == CODES:
            break
        start, length = np.intp(starts[np.uintp(code)]), np.intp(lengths[np.uintp(code)])
        for i in range(3):  # most stretches are this short, and a loop of their own length is mispredicted
            out[np.uintp(at + i)] = out[np.uintp(start + i)]
        for i in range(3, length):
            out[np.uintp(at + i)] = out[np.uintp(start + i)]
        known += 1
        starts[np.uintp(known)], lengths[np.uintp(known)] = at, length + 1
        at += int(length)
    return reached, size, False


_inflated = partial(_streamed, partial(igzip_lib.IgzipDecompressor, igzip_lib.DECOMP_ZLIB))
DECODERS: dict[int, Callable[[Fetch, int], Iterator[bytes]]] = {
    COMPRESSION.ADOBE_DEFLATE: _inflated,
    COMPRESSION.DEFLATE: _inflated,
    COMPRESSION.ZSTD: partial(_streamed, zstd.ZstdDecompressor),
    COMPRESSION.LZW: _lzw,
}


def unpack(
    fetch: Fetch, compression: int, predictor: int, place: np.ndarray, rows: int
) -> Iterator[np.ndarray]:
    """Values (rows, x, samples) from the top down, of which so many `rows` will be wanted.

    They are put in `place`, a contiguous array of that form, as far as it reaches. It may have no rows.
    """
    (_, width, samples), unsigned = place.shape, np.dtype(f"u{place.itemsize}")
    size, held = width * samples * place.itemsize, list[bytes]()
    for piece in DECODERS[compression](fetch, min(rows * size + 1, PIECE)):
        held.append(piece)
        if not (count := sum(map(len, held)) // size):
            continue
        piece = b"".join(filter(None, held))
        held, stored = [piece[count * size :]], np.ndarray((count, width * samples), unsigned, piece)
        if count > len(place) and predictor == PREDICTOR.NONE:
            values = stored.view(place.dtype).reshape(count, width, samples)
        else:
            values = place[:count] if count <= len(place) else np.empty((count, width, samples), place.dtype)
            _unpredict(stored, predictor, samples, values.view(unsigned).reshape(count, -1))
        place = place[count:]
        yield values


def _unpredict(rows: np.ndarray, predictor: int, samples: int, out: np.ndarray) -> None:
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
