"""Deflate (RFC 1950 and 1951) for a map's float32 tiles, which any zlib can read.

General compressors take as long over a map as classifying it does. But a map has only a few thousand
distinct values, so nearly every pixel can be sent as "copy four bytes from where this value last was".
That needs no search, and one Huffman code suits all tiles.
"""

from collections.abc import Iterable

import numpy as np
from isal import isal_zlib

from ..learn.compiling import kernel

RUN = 16  # pixels that go as one copy when all repeat the one before
REACH = 2**15 // 4  # deflate looks back this many pixels at most
HASH_BITS = 14

Token = tuple[int, int]  # bits, the first of them lowest, and their number


def _joined(*tokens: Token) -> Token:
    bits = count = 0
    for more_bits, more in tokens:
        bits, count = bits | more_bits << count, count + more
    return bits, count


def _table(tokens: Iterable[Token]) -> np.ndarray:
    """For the kernels: a token's bits above, and their number in the lowest byte."""
    return np.array([bits << 8 | count for bits, count in tokens], np.int32)


def _huffman(lengths: dict[int, int]) -> dict[int, Token]:
    """The canonical code in which each symbol has its given length."""
    tokens, used = {}, 0.0
    for symbol, length in sorted(lengths.items(), key=lambda item: item[::-1]):
        tokens[symbol] = int(f"{int(used * 2**length):0{length}b}"[::-1], 2), length
        used += 2**-length
    return tokens


def _distance(pixels: int) -> Token:
    back = 4 * pixels - 1
    extra = max(back.bit_length() - 2, 0)
    return _joined(_DISTANCES[2 * extra + (back >> extra)], (back % 2**extra, extra))


_END, _COPY_4, _COPY_59_TO_66 = 256, 258, 276
_SYMBOLS = _huffman(dict.fromkeys(range(_END + 1), 10) | {0: 3, _COPY_4: 1, _COPY_59_TO_66: 3})
# Class and rejected mostly repeat the last pixel (3). The other two repeat some hundred pixels back.
_DISTANCES = _huffman(dict.fromkeys(range(5, 30), 6) | dict.fromkeys(range(19, 26), 5) | {3: 1})
_HEADER = _joined(
    (0x0178, 16),  # zlib
    (0b101, 3),  # the last block, with a code of its own
    *((_COPY_59_TO_66 - _END, 5), (29, 5), (15, 4)),  # the sizes of the three lists that follow
    *[(0, 3)] * 3 + [(4, 3)] * 16,  # each code length is spelled in four bits
    *(
        _huffman(dict.fromkeys(range(16), 4))[code.get(symbol, (0, 0))[1]]
        for code, size in ((_SYMBOLS, _COPY_59_TO_66 + 1), (_DISTANCES, 30))
        for symbol in range(size)
    ),
)
_HEADER_BYTES = _table((_HEADER[0] >> at & 255, min(8, _HEADER[1] - at)) for at in range(0, _HEADER[1], 8))
_LITERALS = _table(_SYMBOLS[symbol] for symbol in range(_END + 1))
_COPIES = _table(  # by distance in pixels, with the run in place 0
    [_joined(_SYMBOLS[_COPY_59_TO_66], (4 * RUN - 59, 3), _distance(1))]
    + [_joined(_SYMBOLS[_COPY_4], _distance(pixels)) for pixels in range(1, REACH + 1)]
)


def compress(tile: np.ndarray) -> bytes:
    """`tile` is contiguous, and a multiple of RUN pixels."""
    if tile.dtype != np.float32:
        return isal_zlib.compress(tile.data, 1)
    tokens = np.empty(len(_HEADER_BYTES) + tile.nbytes + 2, np.int32)
    tokens[: len(_HEADER_BYTES)] = _HEADER_BYTES
    count = _tokenise(tile.ravel().view(np.uint32), _LITERALS, _COPIES, tokens[len(_HEADER_BYTES) :])
    size = _pack(tokens[: len(_HEADER_BYTES) + count])
    return tokens.view(np.uint8)[:size].tobytes() + isal_zlib.adler32(tile.data).to_bytes(4)


@kernel
def _tokenise(pixels: np.ndarray, literals: np.ndarray, copies: np.ndarray, tokens: np.ndarray) -> int:
    """Fill `tokens`, and return their number. Unsigned indices spare Numba its test for negative ones."""
    last_seen = np.full(2**HASH_BITS, -REACH - 1, np.int32)
    count = 0
    for start in range(0, len(pixels), RUN):
        before, changes = pixels[max(start - 1, 0)], start == 0
        for offset in range(RUN):
            changes |= pixels[np.uint64(start + offset)] != before
        if not changes:
            tokens[count] = copies[0]
            count += 1
            continue
        for offset in range(RUN):
            here = start + offset
            value = pixels[np.uint64(here)]
            slot = np.uint64(np.uint32((value >> 11) * 2654435769) >> (32 - HASH_BITS))  # Fibonacci hashing
            earlier, last_seen[slot] = last_seen[slot], here
            if here - earlier <= REACH and pixels[np.uint64(earlier)] == value:
                tokens[np.uint64(count)] = copies[np.uint64(here - earlier)]
                count += 1
            else:
                for byte in range(4):
                    tokens[np.uint64(count + byte)] = literals[np.uint64(value >> 8 * byte & 255)]
                count += 4
    tokens[count] = literals[_END]
    return count + 1


@kernel
def _pack(tokens: np.ndarray) -> int:
    """Lay the tokens' bits end to end in their own array, and return the number of bytes."""
    bits = count = 0
    for index in range(len(tokens)):
        token = tokens[index]
        bits |= (token >> 8) << (count & 31)
        tokens[np.uint64(count >> 5)] = bits
        after = count + (token & 255)
        bits, count = bits >> ((count ^ after) & 32), after
    tokens[count >> 5] = bits
    return (count + 7) // 8
