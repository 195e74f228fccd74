"""What lies around the labelled pixels, for a model with spatial context."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import xarray as xr

from ..classifier.context import WindowMeans, halo, windows
from ..classifier.projection import Projection
from ..classifier.recogniser import Recogniser, normalised
from ..core.bands import Bands, match
from ..scenes.pixels import read_window
from .sample_values import Examples

TILE = 128  # labelled pixels are read a tile at a time, with a halo


@dataclass(frozen=True)
class Surroundings:
    scenes: list[xr.DataArray]
    examples: Examples
    context: int

    def features(self, normalise: bool) -> np.ndarray:
        """(examples, 1 + windows, bands): each pixel, then its window means."""
        widths = [1, *windows(self.context)]
        count, bands = self.examples.values.shape
        features = np.empty((count, len(widths), bands), np.float32)
        for members, values, rows, cols in self._patches():
            means = WindowMeans(values.shape, widths)
            means.put(0, normalised(values) if normalise else values)
            for row in np.unique(rows).tolist():
                line = means.means(slice(row, row + 1))[:, 0, cols[rows == row]]
                features[members[rows == row]] = line.T.reshape(-1, len(widths), bands)
        return features

    def distances(self, judges: list[tuple[Recogniser, np.ndarray, np.ndarray]], classes: int) -> np.ndarray:
        """(classes, examples) as in a map. A judge is a recogniser, its classes and its examples."""
        distances = np.full((classes, len(self.examples.values)), np.inf, np.float32)
        for members, values, rows, cols in self._patches():
            for recogniser, known, judged in judges:
                if (own := np.isin(members, judged)).any():
                    distances[np.ix_(known, members[own])] = recogniser.distances(values)[
                        :, rows[own], cols[own]
                    ]
        return distances

    def _patches(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
        """The examples of a tile, the window around them, and their rows and columns in it."""
        margin = halo(self.context)
        for index, table in self.examples.table.groupby("scene"):
            scene = self.scenes[index]
            indices, weights = match(self.examples.bands, Bands.of(scene), quiet=True)
            for _, tile in table.groupby([table["row"] // TILE, table["col"] // TILE]):
                rows, cols = tile["row"].to_numpy(), tile["col"].to_numpy()
                down, across = (
                    slice(max(at.min() - margin, 0), at.max() + margin + 1) for at in (rows, cols)
                )
                values = read_window(scene, down, across)[indices]
                if weights is not None:
                    values = Projection(np.zeros(len(indices)), weights).image(values)
                yield tile.index.to_numpy(), values, rows - down.start, cols - across.start
