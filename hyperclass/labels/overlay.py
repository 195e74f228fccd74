"""All sources of labels laid over one grid, and the class that they agree on for each pixel."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.errors import listing
from ..geo.coverage import SLACK
from ..geo.grid import Grid
from ..geo.reprojection import crs_name, extent
from .class_rasters import RasterLabels
from .features import Shapes
from .legend import Legend
from .samples import Cells, Design, NoLabelsOnScene, Notes, Window


@dataclass
class Overlay:
    """Gives labelled pixels a window at a time. Ask for each window once, then call `finish`."""

    grid: Grid
    shapes: Shapes | None
    rasters: list[RasterLabels]
    min_cover: float
    legend: Legend
    notes: Notes

    def __post_init__(self) -> None:
        self._present: set[int] = set()
        self._disputed = 0
        self._disputing = np.zeros(len(self.shapes.codes) if self.shapes else 0, bool)

    @property
    def design(self) -> Design | None:
        """Joined with other labels, a random sample is one no longer."""
        designs = [layer.design for layer in self.shapes.layers.values()] if self.shapes else []
        if len(designs) == 1 and not self.rasters:
            return designs[0]
        return next((design for design in designs if design and design.kind == "targeted"), None)

    def cells(self, window: Window) -> Cells:
        """Each labelled pixel once, in order. Codes are provisional until `finish`."""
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
        cells = cells if kept.all() else cells.take(kept)
        self._present.update(
            np.unique(cells.code[np.diff(cells.code, prepend=cells.code[:1] - 1) != 0]).tolist()
        )
        return cells

    def finish(self, whole: bool = True) -> tuple[dict[int, int], dict[int, str], dict[int, str]]:
        """Say what was left out. Returns the final code for each provisional one, the legend and colours.

        Unless the `whole` grid was asked for, a shape that labelled nothing is no news.
        """
        if not self._present:
            raise NoLabelsOnScene(self._why_none())
        if shapes := self.shapes if whole else None:
            for chosen, fate in (
                (shapes.off, "skipped {} outside the scene"),
                (shapes.across, "clipped {} at the edge of the scene"),
                (
                    ~(shapes.used | shapes.off | shapes.across),
                    f"skipped {{}} covering less than {self.min_cover:g} of any pixel; "
                    "lower min_cover to use them",
                ),
            ):
                for name, features in shapes.describe(chosen):
                    self.notes.warn(f"{name}: {fate.format(features)}.")
        if self._disputed:
            whose = [f"{ids} of {name}" for name, ids in shapes.describe(self._disputing)] if shapes else []
            self.notes.warn(
                f"Left out {self._disputed} pixels that are labelled with two classes"
                + (f": see {' and '.join(whose)}." if whose else ".")
            )
        for labels in self.rasters:
            if labels.negatives:
                self.notes.warn(
                    f"{labels.raster.name}: took {labels.negatives} negative pixels as unlabelled. "
                    "If they are a class, give it a positive code."
                )
            if labels.zeros and labels.raster.nodata and not np.isnan(labels.raster.nodata):
                self.notes.warn(
                    f"{labels.raster.name}: took {labels.zeros} pixels of 0 as unlabelled. "
                    "If 0 is a class, name it in the raster's style or give it another code."
                )
        if lost := set(shapes.codes.tolist() if shapes else ()) - self._present:
            names = listing(sorted(self.legend.names[code] for code in lost))
            self.notes.warn(f"These classes label no pixel of the scene: {names}.")
        return self.legend.settle(self._present)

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
        self._disputed += int(overlap.sum())
        self._disputing[owner[np.isin(pixel, where[overlap]) & enough[claim] & (owner >= 0)]] = True

        wins, suffices = np.zeros((2, len(order)), bool)
        wins[order[first[ranked[leads & ~overlap & (share - second > 2 * SLACK)]]]] = True
        suffices[order] = enough[claim]
        return wins, suffices

    def _why_none(self) -> str:
        if self._disputed:
            return "Every labelled pixel is labelled with two classes. Remove the overlaps."
        if self.shapes and not (self.shapes.off | self.shapes.across).all():
            return f"No label covers {self.min_cover:g} of a pixel. Lower min_cover, or draw larger polygons."
        if blank := [labels.raster.name for labels in self.rasters if labels.seen]:
            return f"On the scene, {blank[0]} holds nothing but 0 or no data, or too little of any class."
        places = [*(self.shapes.places if self.shapes else ()), *(labels.place for labels in self.rasters)]
        return (
            f"No label lies on the scene: {'; '.join(places)}; the scene spans {extent(self.grid.bounds)} "
            f"in {crs_name(self.grid.crs)}. Check that they belong together, and the labels' CRS."
        )
