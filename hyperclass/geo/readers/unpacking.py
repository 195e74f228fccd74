"""One compressed block of a TIFF to its values, in pieces that stay in the processor's cache."""

from collections.abc import Callable, Iterator
from compression import zstd
from functools import partial
from typing import Any

import numpy as np
from isal import igzip_lib
from tifffile import COMPRESSION, PREDICTOR

from ...core.kernels import kernel
from .predictors import unpredict

# So many of a block's stored bytes, from this one on, or what is left.
type Fetch = Callable[[int, int], bytes]

PIECE = 2**19  # bytes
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
            unpredict(stored, predictor, samples, values.view(unsigned).reshape(count, -1))
        place = place[count:]
        yield values
