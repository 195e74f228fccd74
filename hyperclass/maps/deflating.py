"""Deflate for the bands of a large map, which hold few distinct values.

ISA-L seeks repeats byte by byte, and takes nearly three times as long: longer than classifying. Here a repeat
is a whole pixel or four, and the Huffman codes are the same for every tile. The format is that of RFC 1951.
A code is held as its bits times 256, plus their number.
"""

import heapq
from functools import cache, reduce
from typing import Any

import numpy as np
from isal import isal_zlib

from ..core.kernels import kernel

WINDOW = 2**13  # pixels: the 32 KB that a repeat may reach back
GROUP = 4  # pixels
MOST_GROUPS = 16  # in one repeat, of up to 258 bytes
_END = 256
_LENGTH_BITS = np.repeat([0, *range(6)], 4)
_DISTANCE_BITS = np.repeat([0, *range(14)], 2)


def deflate(tile: np.ndarray) -> bytes:
    """Any contiguous array as a zlib stream."""
    return isal_zlib.compress(tile.data, 1)


def deflate_repeats(tile: np.ndarray) -> bytes:
    """The same, and sooner if its pixels have four bytes. They must come in whole groups."""
    if tile.itemsize != 4:
        return deflate(tile)
    start, *tables = _code_book()
    pixels, codes = tile.reshape(-1).view(np.uint32), np.empty(len(start) + 4 * tile.size + 2, np.uint64)
    codes[: len(start)] = start
    seen = np.zeros(2**14 + 2**12, np.uint32)  # where each hash of a pixel, and of a group, last came
    count, literals = _choose(pixels, pixels.view(np.uint64), seen, *tables, codes[len(start) :])
    if literals > tile.size / 4 or count < tile.size / 32:  # with few repeats or long ones, it does better
        return deflate(tile)
    words = np.empty(len(start) + count + 1, np.uint32)
    size = _pack(codes[: len(start) + count], words)
    return b"".join([words.data.cast("B")[:size], isal_zlib.adler32(tile.data).to_bytes(4, "big")])


@kernel
def _choose(
    pixels: np.ndarray,
    pairs: np.ndarray,
    seen: np.ndarray,
    of_byte: np.ndarray,
    of_pixel: np.ndarray,
    of_group: np.ndarray,
    of_run: np.ndarray,
    codes: np.ndarray,
) -> tuple[int, int]:
    """Fill in `codes`. Returns how many there are, and how many pixels were no repeats."""
    u = np.uint64
    count, literals, run = u(0), 0, 0
    for group in range(len(pixels) // GROUP):
        at = u(GROUP * group)
        left, right = pairs[u(2 * group)], pairs[u(2 * group + 1)]
        same = group > 0 and (left ^ pairs[u(2 * group - 2)]) | (right ^ pairs[u(2 * group - 1)]) == 0
        run += same
        codes[count] = of_run[u(run)]
        if same and run < MOST_GROUPS:
            continue
        count, run = count + u(run > 0), 0
        if same:
            continue
        slot = u(2**14) + (((left * u(0x9E3779B97F4A7C15) >> u(20)) + right) * u(0xC2B2AE3D27D4EB4F) >> u(52))
        last, seen[slot] = u(seen[slot]), at
        # One test for both reach and likeness, since a test of either would often be mispredicted.
        too_far = (at - last - u(1)) // u(WINDOW)
        if too_far | (left ^ pairs[last >> u(1)]) | (right ^ pairs[(last >> u(1)) + u(1)]) == 0:
            codes[count] = of_group[(at - last) // u(GROUP)]
            count += u(1)
            continue
        for step in range(GROUP):
            here = at + u(step)
            value = u(pixels[here])
            slot = (value * u(0x9E3779B1) & u(2**32 - 1)) >> u(18)
            last, seen[slot] = u(seen[slot]), here
            if (here - last - u(1)) // u(WINDOW) | (pixels[last] ^ value) == 0:
                codes[count] = of_pixel[here - last]
                count += u(1)
            else:
                for byte in range(4):
                    codes[count + u(byte)] = of_byte[value >> u(8 * byte) & u(255)]
                count, literals = count + u(4), literals + 1
    codes[count], codes[count + u(1)] = of_run[u(run)], of_byte[_END]
    return int(np.intp(count)) + 2, literals


@kernel
def _pack(codes: np.ndarray, words: np.ndarray) -> int:
    """Returns how many bytes the codes fill."""
    u = np.uint64
    bits, held, word = u(0), u(0), u(0)
    for code in codes:
        bits |= code >> u(8) << held
        held += code & u(255)
        words[word] = bits
        full = held & u(32)
        bits, held, word = bits >> full, held - full, word + (full >> u(5))
    words[word] = bits
    return int(4 * np.intp(word) + (np.intp(held) + 7) // 8)


@cache
def _code_book() -> tuple[np.ndarray, ...]:
    """The codes that start a stream, and those of a byte, of a pixel or group so far back, and of a run."""
    # How often each symbol comes in a usual map. Confidence has 12 bits, so its second byte ends in zeros.
    odds = np.full(_END + 1 + len(_LENGTH_BITS), 2)
    odds[:_END:8], odds[0], odds[0x3C:0x40] = 12, 500, (15, 30, 120, 200)
    for size, often in {4: 6000, 16: 2000, 32: 100, 48: 50, 64: 30, 128: 30, 256: 120}.items():
        odds[_END + 1 + _symbol(size - 3, _LENGTH_BITS)[0]] = often
    symbols, distances = (
        _huffman(odds.tolist()),
        _huffman([1, 1, 1, 60, 1, 20, 15, 90, *[30] * 8, *[60] * 14]),
    )

    def repeats(size: int, back: np.ndarray) -> np.ndarray:
        length, more = _symbol(size - 3, _LENGTH_BITS)
        distance, further = _symbol(back.clip(1) - 1, _DISTANCE_BITS)
        return reduce(_joined, (symbols[_END + 1 + length], more, distances[distance], further))

    # zlib's header. One block with codes of its own, and how many. Their lengths are given in 4 bits each.
    header = [(0x0178, 16), (0b101, 3), (len(symbols) - 257, 5), (len(distances) - 1, 5), (15, 4)]
    header += [(0, 3)] * 3 + [(4, 3)] * 16
    start = np.append(_code(*np.transpose(header)), _huffman([1] * 16)[np.append(symbols, distances) & 255])
    sizes = 4, 4 * GROUP
    tables = [repeats(size, np.arange(0, 4 * WINDOW + 1, size)) for size in sizes]
    runs = [0, *(repeats(sizes[1] * groups, np.array(sizes[1])) for groups in range(1, MOST_GROUPS + 1))]
    return tuple(np.array(table, np.uint64) for table in (start, symbols, *tables, runs))


def _code(bits: Any, count: Any) -> Any:
    return bits << 8 | count


def _joined(first: Any, second: Any) -> Any:
    return _code(first >> 8 | second >> 8 << (first & 255), (first & 255) + (second & 255))


def _symbol(value: Any, extra_bits: np.ndarray) -> tuple[Any, Any]:
    """The symbol whose range holds a value, and the code of its place in that range."""
    firsts = np.cumsum(1 << extra_bits) - (1 << extra_bits)
    symbol = np.searchsorted(firsts, value, "right") - 1
    return symbol, _code(value - firsts[symbol], extra_bits[symbol])


def _huffman(odds: list[int]) -> np.ndarray:
    """The canonical codes, with their bits in the order in which they are written."""
    lengths, trees = np.zeros(len(odds), int), sorted((often, [at]) for at, often in enumerate(odds))
    while len(trees) > 1:
        (one, leaves), (other, more) = heapq.heappop(trees), heapq.heappop(trees)
        lengths[leaves + more] += 1
        heapq.heappush(trees, (one + other, leaves + more))
    codes, taken = np.zeros_like(lengths), 0
    for at in np.argsort(lengths, kind="stable"):
        codes[at] = int(f"{taken:015b}"[::-1], 2)
        taken += 1 << 15 - lengths[at]
    return _code(codes, lengths)
