"""Join patches under a least area to their neighbours, from the top of a map down.

A patch is the pixels of one class that share edges. Smaller patches go first, and each takes the class with
which it has the longest border.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from ..core.kernels import kernel
from ..geo.hectares import Hectares

MOST_PIXELS = 2**20  # that are sent on at once
_SETTLED = 255  # the mark of a patch that is large enough, or has no neighbour. It can only grow
_FILLING = 254  # of the patch in hand. Lower marks are the last round that saw a pixel


def sieved(strips: Iterable[np.ndarray], height: int, areas: Hectares, least: float) -> Iterator[np.ndarray]:
    """Strips (layer, y, x) whose first layer, of classes from 1 and 0 for no data, is sieved.

    Rows are held back for as long as a small patch in them may go on in the next strip.
    """
    held: list[np.ndarray] = []
    marks, top, sent, fresh = np.empty(0, np.uint8), 0, 0, 0
    for strip in strips:
        held.append(strip)
        (_, step, width), rows = strip.shape, sum(part.shape[1] for part in held)
        finished, fresh = top + rows == height, fresh + step
        if 3 * fresh < rows and not finished:
            continue  # or the thin strips of a very wide map would each have all that is held sieved again
        values, held = np.concatenate(held, axis=1), []
        marks = np.append(marks * (marks == _SETTLED), np.zeros(fresh * width, np.uint8))
        window = slice(top, top + rows), slice(0, width)
        _sieve(values[0].ravel(), marks, areas.of_pixels(window), least * (1 - 1e-9), finished)
        waiting = (marks.reshape(rows, width) != _SETTLED).any(axis=1)
        done = int(waiting.argmax()) if waiting.any() else rows
        for row in range(sent, done, most := max(1, MOST_PIXELS // width)):
            yield values[:, row : min(row + most, done)]
        sent, fresh = min(done, 1), 0  # the last row that was sent stays too, as a neighbour of those below
        held, marks, top = [values[:, done - sent :]], marks[(done - sent) * width :], top + done - sent


@kernel
def _sieve(classes: np.ndarray, marks: np.ndarray, area: np.ndarray, least: float, finished: bool) -> None:
    """In place, in rounds that each remove patches up to twice as large as the round before."""
    marks[classes == 0] = _SETTLED
    members, borders = np.empty(len(classes), np.int64), np.zeros(int(classes.max()) + 1, np.int64)
    unfinished = len(classes) - (0 if finished else area.shape[1])  # pixels from here on have more below
    limit = 0.75 * area.max()
    for turn in range(1, _FILLING):
        limit = min(2 * limit, least)
        for seed in range(len(classes)):
            while marks[seed] < turn:
                count, size = _fill(classes, marks, area, least, seed, members, borders)
                patch, neighbour = members[:count], borders.argmax()
                if size < least and patch.max() >= unfinished:
                    mark = turn
                elif size >= least or not neighbour:
                    mark = _SETTLED
                else:
                    mark = turn if size >= limit else 0
                for pixel in patch:
                    marks[pixel] = mark
                    if not mark:  # it is looked at again, with what it has joined
                        classes[pixel] = neighbour
        if limit == least:
            break


@kernel
def _fill(
    classes: np.ndarray,
    marks: np.ndarray,
    area: np.ndarray,
    least: float,
    seed: int,
    members: np.ndarray,
    borders: np.ndarray,
) -> tuple[int, float]:
    """List a patch's pixels, and the length of its border with each class, until it proves large enough."""
    height, width = area.shape
    borders[:] = 0
    members[0], marks[seed] = seed, _FILLING
    count, done, size = 1, 0, 0.0
    while done < count and size < least:
        row, col = members[done] // width, members[done] % width
        done, size = done + 1, size + area[row, col]
        for y, x in ((row - 1, col), (row, col - 1), (row, col + 1), (row + 1, col)):
            pixel = y * width + x
            if not (0 <= y < height and 0 <= x < width) or not classes[pixel]:
                continue
            if classes[pixel] != classes[seed]:
                borders[classes[pixel]] += 1
            elif marks[pixel] == _SETTLED:
                return count, least
            elif marks[pixel] != _FILLING:
                members[count], marks[pixel] = pixel, _FILLING
                count += 1
    return count, size
