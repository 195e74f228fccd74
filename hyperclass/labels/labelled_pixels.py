"""An overlay's labelled pixels, collected in bounded memory and grouped."""

from collections import Counter

import numpy as np
import pandas as pd

from ..core.progress import announce
from .groups import clusters, components, patches
from .overlay import Overlay
from .samples import Samples

MOST_SAMPLES = 1_200_000
_STRIP = 2**20  # pixels
_SPECK_POLYGON, _SPECK_PATCH = 4, 24  # up to this many pixels, they are grouped as points are


def gather(overlay: Overlay) -> Samples:
    pixel, code, owner, unit, weights, links = _collect(overlay)
    final, legend, colours = overlay.finish()
    rows, cols = np.divmod(pixel, overlay.grid.width)
    shapes, design = overlay.shapes, overlay.design
    drawn = owner >= 0

    def attribute(name: str, elsewhere: np.ndarray | float) -> np.ndarray:
        """A column of the shapes' table for each pixel, and `elsewhere` for a raster's pixels."""
        values = np.broadcast_to(elsewhere, pixel.shape).copy()
        if shapes:
            values[drawn] = shapes.table[name].to_numpy()[owner[drawn]]
        return values

    if shapes:
        links = np.hstack([links, -1 - shapes.links])
    index, ids = pd.factorize(np.concatenate([unit, links.ravel()]))
    unit = components(len(ids), index[len(unit) :].reshape(2, -1))[index[: len(unit)]]
    groups = unit.astype(np.int64)

    stated = np.full(len(pixel), -1)
    if shapes:
        stated[drawn] = pd.factorize(shapes.table["group"])[0][owner[drawn]]
    strata = attribute("stratum", -1)
    small = np.bincount(unit, weights)[unit] <= np.where(drawn, _SPECK_POLYGON, _SPECK_PATCH)
    if len(specks := np.flatnonzero(small & (stated < 0) & (strata < 0))):
        _, first, speck = np.unique(unit[specks], return_index=True, return_inverse=True)
        cluster = clusters(rows[specks], cols[specks], code[specks], overlay.grid)
        groups[specks] = len(ids) + cluster[first][speck]
    groups[stated >= 0] = -1 - stated[stated >= 0]

    weights = weights * attribute("weight", 1.0)
    return Samples(
        rows=rows,
        cols=cols,
        codes=pd.Series(code).map(final).to_numpy(),
        groups=pd.factorize(groups)[0],
        features=attribute("feature", pd.factorize(unit)[0] + 1),
        sources=attribute("source", -1 - owner),
        calibrates=attribute("calibrates", True),
        weights=weights / weights.mean() if np.ptp(weights) else None,
        strata=strata if design and design.kind == "stratified" else None,
        design=design,
        legend=legend,
        colours=colours,
        notes=list(overlay.notes),
        worded=overlay.legend.worded,
    )


def _collect(overlay: Overlay) -> tuple[np.ndarray, ...]:
    """Pixels with their code, owner, unit and weight, and the (2, n) links between units that are one.

    A unit is a shape (-1 less its index) or a raster's patch within a strip (its first pixel).
    """
    height, width = overlay.grid.shape
    step = max(1, _STRIP // width)
    kept, links = _Thinner(), [np.empty((2, 0), np.int64)]
    above = np.empty((3, 0), np.int64)  # pixel, code and unit along the last row of the strip before
    for top in range(0, height, step):
        bottom = min(top + step, height)
        pixel, code, _, owner = overlay.cells((slice(top, bottom), slice(0, width)))
        unit = -1 - owner
        if overlay.rasters:
            own = np.flatnonzero(owner < 0) if overlay.shapes else slice(None)
            patch = patches(np.r_[above[0], pixel[own]], np.r_[above[1], code[own]], width)
            links.append(np.unique(np.stack([above[2], patch[: above.shape[1]]]), axis=1))
            unit[own] = patch[above.shape[1] :]
            last = slice(np.searchsorted(pixel, (bottom - 1) * width), None)
            above = np.stack([pixel[last], code[last], unit[last]])[:, owner[last] < 0]
            announce("Reading labels", bottom, height)
        if len(pixel):
            kept.add(pixel, code, owner, unit)
    columns, weights = kept.result()
    if len(weights) < (total := kept.counts.total()):
        overlay.notes.append(
            f"Of {total:,} labelled pixels, {len(weights):,} were taken, evenly within each group "
            "of the largest classes."
        )
    return *columns, weights, np.hstack(links)


class _Thinner:
    """Keeps all pixels up to a limit. Past it, the largest classes keep an even share of theirs."""

    def __init__(self) -> None:
        self.counts: Counter[int] = Counter()
        self._parts = [np.empty((4, 0), np.int64)]

    def add(self, pixel: np.ndarray, code: np.ndarray, *others: np.ndarray) -> None:
        self.counts.update(pd.Series(code).value_counts().to_dict())
        kept = self._keeps(pixel, code)
        self._parts.append(np.stack([column[kept] for column in (pixel, code, *others)]))
        if sum(part.shape[1] for part in self._parts) > 1.5 * MOST_SAMPLES:
            self._thin()

    def result(self) -> tuple[np.ndarray, np.ndarray]:
        self._thin()
        columns = np.hstack(self._parts)
        self._parts.clear()
        return columns, 1 / self._shares(columns[1])

    def _thin(self) -> None:
        self._parts = [part[:, self._keeps(part[0], part[1])] for part in self._parts]

    def _keeps(self, pixel: np.ndarray, code: np.ndarray) -> np.ndarray | slice:
        # Shares only fall as pixels come in, so what a fixed lottery drops early it would drop late too.
        if self.counts.total() <= MOST_SAMPLES:
            return slice(None)
        return pd.util.hash_array(pixel) / 2.0**64 < self._shares(code)

    def _shares(self, code: np.ndarray) -> np.ndarray:
        if self.counts.total() <= MOST_SAMPLES:
            return np.ones(len(code))
        counts = pd.Series(self.counts).sort_values()
        smaller = counts.cumsum() - counts
        quota = ((MOST_SAMPLES - smaller) / np.arange(len(counts), 0, -1)).max()
        return (quota / counts).clip(upper=1).to_numpy()[counts.index.get_indexer(code)]
