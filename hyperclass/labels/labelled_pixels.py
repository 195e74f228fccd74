"""The labelled pixels of one grid, collected in bounded memory and grouped."""

from collections import Counter

import numpy as np
import pandas as pd

from ..core.errors import Notes
from ..core.progress import announce
from ..core.thinning import thin
from .groups import clusters, components, patches
from .overlay import Overlay

MOST_SAMPLES = 1_200_000
_STRIP = 2**20  # pixels
_SPECK_POLYGON, _SPECK_PATCH = 4, 24  # up to this many pixels, they are grouped as points are


def labelled_pixels(overlay: Overlay, notes: Notes) -> pd.DataFrame:
    """Rows of `Samples`, by row and then column, with provisional codes.

    Two more columns know a label on any grid: `part` numbers a shape and `named` a stated group, or is -1.
    """
    pixel, code, owner, unit, weights, links = _collect(overlay, notes)
    rows, cols = np.divmod(pixel, overlay.grid.width)
    shapes, drawn = overlay.shapes, owner >= 0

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

    stated, strata = attribute("named", -1), attribute("stratum", -1)
    small = np.bincount(unit, weights)[unit] <= np.where(drawn, _SPECK_POLYGON, _SPECK_PATCH)
    if len(specks := np.flatnonzero(small & (stated < 0) & (strata < 0))):
        _, first, speck = np.unique(unit[specks], return_index=True, return_inverse=True)
        cluster = clusters(rows[specks], cols[specks], code[specks], overlay.grid)
        groups[specks] = len(ids) + cluster[first][speck]
    groups[stated >= 0] = -1 - stated[stated >= 0]

    columns = {"code": code, "group": pd.factorize(groups)[0], "row": rows, "col": cols, "named": stated}
    elsewhere = {"source": -1 - owner, "feature": pd.factorize(unit)[0] + 1, "calibrates": True, "part": -1}
    columns |= {name: attribute(name, value) for name, value in elsewhere.items()}
    return pd.DataFrame(columns | {"weight": weights * attribute("weight", 1.0), "designed": strata >= 0})


def _collect(overlay: Overlay, notes: Notes) -> tuple[np.ndarray, ...]:
    """Pixels with their code, owner, unit and weight, and the (2, n) links between units that are one.

    A unit is a shape (-1 less its index) or a raster's patch within a strip (its first pixel).
    """
    height, width = overlay.grid.shape
    step = max(1, _STRIP // width)
    kept, links = _Reservoir(), [np.empty((2, 0), np.int64)]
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
    columns, weights = kept.thinned()
    if len(weights) < (total := kept.counts.total()):
        notes.append(
            f"Of {total:,} labelled pixels, {len(weights):,} were taken, evenly within each group "
            "of the largest classes."
        )
    return *columns, weights, np.hstack(links)


class _Reservoir:
    """Keeps all pixels up to a limit. Past it, each class keeps those whose hash is lowest."""

    def __init__(self) -> None:
        self.counts: Counter[int] = Counter()
        self._parts = [np.empty((4, 0), np.int64)]
        self._highest = pd.Series(dtype=float)  # of each class that was cut: any higher would be cut too

    def add(self, pixel: np.ndarray, code: np.ndarray, *others: np.ndarray) -> None:
        self.counts.update(pd.Series(code).value_counts().to_dict())
        beaten = _hashed(pixel) > self._highest.reindex(code).to_numpy() if len(self._highest) else None
        self._parts.append(
            np.stack([column if beaten is None else column[~beaten] for column in (pixel, code, *others)])
        )
        if sum(part.shape[1] for part in self._parts) > 1.5 * MOST_SAMPLES:
            self.thinned()

    def thinned(self) -> tuple[np.ndarray, np.ndarray]:
        """The columns that were added, and the number of pixels that each of those kept stands for."""
        self._parts = [columns := np.hstack(self._parts)]
        if self.counts.total() <= MOST_SAMPLES:
            return columns, np.ones(columns.shape[1])
        hashes = _hashed(columns[0])
        kept, _ = thin(columns[1], np.zeros(len(hashes), int), np.argsort(hashes), MOST_SAMPLES)
        self._parts = [columns := columns[:, kept]]
        classes = pd.Series(hashes[kept]).groupby(columns[1]).agg(["max", "size"])
        weights = pd.Series(self.counts) / classes["size"]
        self._highest = classes["max"][weights > 1]
        return columns, weights.reindex(columns[1]).to_numpy()


def _hashed(pixel: np.ndarray) -> np.ndarray:
    return pd.util.hash_array(pixel).astype(float)
