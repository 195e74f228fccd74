"""All sources of labels laid over one grid, and the class that they agree on for each pixel."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..geo.coverage import SLACK
from ..geo.grid import Grid, Window
from .claims import Cells
from .legend import DROPPED
from .raster_labels import RasterLabels
from .shapes import Shapes


@dataclass
class Overlay:
    """Gives labelled pixels a window at a time. Ask for each window once, then call `Labels.finish`."""

    grid: Grid
    shapes: Shapes | None
    rasters: list[RasterLabels]
    min_cover: float

    def __post_init__(self) -> None:
        self.present: set[int] = set()
        self.disputed = 0  # pixels that are labelled with two classes
        self.disputing = np.zeros(len(self.shapes.codes) if self.shapes else 0, bool)

    def cells(self, window: Window) -> Cells:
        """Each labelled pixel once, in order. Codes are provisional until `Labels.finish`."""
        sources: Sequence[Shapes | RasterLabels] = (
            [self.shapes, *self.rasters] if self.shapes else self.rasters
        )
        cells = Cells.join([source.cells(window) for source in sources])
        if not (cells.pixel[1:] > cells.pixel[:-1]).all():
            cells = cells.take(np.argsort(cells.pixel, kind="stable"))
        repeated = cells.pixel[1:] == cells.pixel[:-1]
        kept = cells.cover >= self.min_cover - SLACK
        enough = kept.copy()
        if repeated.any():
            shared = np.flatnonzero(np.r_[repeated, False] | np.r_[False, repeated])
            kept[shared], enough[shared] = self._decide(cells.take(shared))
        if self.shapes:
            self.shapes.used[cells.owner[enough & (cells.owner >= 0)]] = True
        kept &= cells.code != DROPPED
        cells = cells if kept.all() else cells.take(kept)
        self.present.update(
            np.unique(cells.code[np.diff(cells.code, prepend=cells.code[:1] - 1) != 0]).tolist()
        )
        return cells

    def _decide(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        """Among claims on shared pixels: those that win, and those whose class covers enough.

        The class that covers most wins, unless another is level with it or lies on the same ground.
        """
        order = np.lexsort((cells.owner.astype(np.uint64), -cells.cover.round(3), cells.code, cells.pixel))
        pixel, code, cover, owner = cells.take(order)
        starts = np.r_[True, (pixel[1:] != pixel[:-1]) | (code[1:] != code[:-1])]
        first, claim = np.flatnonzero(starts), np.cumsum(starts) - 1
        total = np.add.reduceat(cover, first).clip(max=1)
        enough = total >= self.min_cover - SLACK

        ranked = np.flatnonzero(enough)
        ranked = ranked[np.lexsort((-total[ranked], pixel[first[ranked]]))]
        where, share = pixel[first[ranked]], total[ranked]
        leads = np.diff(where, prepend=-1) != 0
        second = np.where(np.diff(where, append=-1) == 0, np.roll(share, -1), -1)
        overlap = leads & (share + second > 1 + 2 * SLACK)
        self.disputed += int(overlap.sum())
        self.disputing[owner[np.isin(pixel, where[overlap]) & enough[claim] & (owner >= 0)]] = True

        wins, suffices = np.zeros((2, len(order)), bool)
        wins[order[first[ranked[leads & ~overlap & (share - second > 2 * SLACK)]]]] = True
        suffices[order] = enough[claim]
        return wins, suffices
