"""A map without holes or specks, strip by strip."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from numbers import Real

import dask.array as da
import numpy as np
import xarray as xr

from ..core.errors import InputError, listing, warn
from ..core.palette import UNKNOWN, class_colours
from ..core.progress import announce
from ..core.results import LAYERS, STEPS, MapInfo, Thresholds
from ..core.threads import return_memory
from ..geo.grid import Grid
from ..geo.hectares import Hectares
from ..labels.class_values import name_key
from .sieve import sieved

STRIP_PIXELS = 2**19


class FinishedMap:
    """Ambiguous pixels keep their best class, and unknown ground is a class of its own."""

    def __init__(self, result: xr.Dataset, min_area: float | None) -> None:
        self.grid, self._result = Grid.of(result), result
        self.areas = Hectares(self.grid)
        if min_area is not None and not (isinstance(min_area, Real) and 0 <= min_area < math.inf):
            raise InputError(f"min_area is a number of hectares, such as 0.5, not {min_area!r}.")
        if min_area and self.areas.unit != "ha":
            warn(f"The map has no CRS to measure hectares by, so min_area is taken as {min_area:g} pixels.")
        self.min_area = float(min_area or 0)

        info = MapInfo.of(result)
        named = (code for code, name in info.legend.items() if name_key(name) == "unknown")
        self._unknown = next(named, max(0, *info.legend) + 1)
        self.info = replace(
            info,
            legend=dict(sorted(({self._unknown: "unknown"} | info.legend).items())),
            colours={self._unknown: UNKNOWN} | class_colours(info.legend, info.colours),
        )

    def strips(self) -> Iterator[np.ndarray]:
        """(3, y, x) from the top down: the class's place in the legend, confidence in steps, and rejected.

        Places count from 1, and 0 is no data.
        """
        # Of a height that does not depend on the result's chunks, since a sieve's choices may depend on it.
        height = max(1, STRIP_PIXELS // self.grid.width)
        strips = in_rows_of(height, self._read(height))
        return sieved(strips, self.grid.height, self.areas, self.min_area) if self.min_area else strips

    def _read(self, height: int) -> Iterator[np.ndarray]:
        layers = [self._result[name].transpose("y", "x").data for name in LAYERS]
        chunks = getattr(layers[0], "chunks", 1024)
        layers = [da.asarray(layer).rechunk(chunks) for layer in layers]
        work = partial(_finish, np.array(list(self.info.legend)), self._unknown, self.info.thresholds)
        lazy = da.map_blocks(
            work, *layers, new_axis=0, chunks=(3, *layers[0].chunks), meta=np.empty((0, 0, 0), np.uint16)
        )
        for row in range(count := lazy.numblocks[1]):
            announce("Exporting", row, count)
            blocks = da.compute(*(lazy.blocks[:, row, col] for col in range(lazy.numblocks[2])))
            return_memory()
            for top in range(0, blocks[0].shape[1], height):  # joined a little at a time, to save memory
                yield np.concatenate([block[:, top : top + height] for block in blocks], axis=2)
            del blocks
        announce("Exporting", count, count)


def _finish(codes: np.ndarray, unknown: int, thresholds: Thresholds, *layers: np.ndarray) -> np.ndarray:
    classes, confidence, credibility, rejected = layers
    has_data, rejected = ~np.isnan(classes), rejected == 1
    classes = np.where(rejected & thresholds.unknown(credibility), unknown, classes)
    places = np.searchsorted(codes, classes).clip(max=len(codes) - 1)
    if (strange := has_data & (codes[places] != classes)).any():
        raise InputError(
            f"The map holds {listing(f'{code:g}' for code in np.unique(classes[strange]))}, which its legend "
            "lacks. Give those pixels one of its classes, or NaN."
        )
    steps = np.rint(np.nan_to_num(confidence).clip(0, 1) * STEPS)
    return np.array([places + 1, steps, rejected], np.uint16) * has_data


def in_rows_of(height: int, strips: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The same rows, cut anew."""
    rest = None
    for strip in strips:
        rest = strip if rest is None else np.concatenate([rest, strip], axis=-2)
        while rest.shape[-2] >= height:
            yield rest[..., :height, :].copy()
            rest = rest[..., height:, :]
    if rest is not None and rest.size:
        yield rest
