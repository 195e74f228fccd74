"""What lies around the labelled pixels, for a model with spatial context."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from ..classifier.context import WindowMeans, halo, windows
from ..classifier.recogniser import Recogniser
from ..classifier.transforms import Transforms, resampling
from ..core.bands import Bands
from ..labels.samples import Samples
from ..scenes.pixels import read_window
from .wild_values import UsualRange

PATCH = 128  # labelled pixels are read a square of this side at a time, with a halo


@dataclass(frozen=True)
class Surroundings:
    scenes: list[xr.DataArray]
    samples: Samples
    transforms: Transforms
    context: int

    def features(self) -> np.ndarray:
        """(samples, 1 + windows, bands): each pixel, then its window means."""
        widths = [1, *windows(self.context)]
        count, bands = len(self.samples), self.transforms.of_samples(self.samples.values[:1]).shape[1]
        features = np.empty((count, len(widths), bands), np.float32)
        for members, values, rows, cols in self._patches():
            means = WindowMeans(values.shape, widths)
            means.put(0, self.transforms(values)[0])
            for row in np.unique(rows).tolist():
                line = means.means(slice(row, row + 1))[:, 0, cols[rows == row]]
                features[members[rows == row]] = line.T.reshape(-1, len(widths), bands)
        return features

    def distances(self, judges: list[tuple[Any, np.ndarray, np.ndarray]], classes: int) -> np.ndarray:
        """(classes, samples) as in a map. A judge is a classifier, the classes it knows, and its samples."""
        distances = np.full((classes, len(self.samples.values)), np.inf, np.float32)
        for members, values, rows, cols in self._patches():
            for classifier, known, judged in judges:
                if (own := np.isin(members, judged)).any():
                    image = Recogniser(classifier, self.transforms).distances(values)
                    distances[np.ix_(known, members[own])] = image[:, rows[own], cols[own]]
        return distances

    def _patches(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
        """The samples of a tile, the window around them, and their rows and columns in it."""
        margin, usual = halo(self.context), UsualRange(self.samples.values, self.samples["code"])
        for index, table in self.samples.table.groupby("scene"):
            scene = self.scenes[index]
            indices, resample = resampling(self.samples.bands, Bands.of(scene), quiet=True)
            for _, tile in table.groupby([table["row"] // PATCH, table["col"] // PATCH]):
                rows, cols = tile["row"].to_numpy(), tile["col"].to_numpy()
                down, across = (
                    slice(max(at.min() - margin, 0), at.max() + margin + 1) for at in (rows, cols)
                )
                values, _ = resample(read_window(scene, down, across)[indices])
                wild = usual.wild(np.moveaxis(values, 0, -1))
                wild[rows - down.start, cols - across.start] = False
                values[:, wild] = np.nan
                yield tile.index.to_numpy(), values, rows - down.start, cols - across.start
