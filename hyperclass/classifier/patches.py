"""A bounded sample of a scene: whole patches of it, so that each pixel comes with its neighbours."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
import scipy

from .context import WindowMeans

CELL = 3  # pixels


@dataclass(frozen=True, eq=False)
class Patches:
    """Methods take and give `layers` (layers, pixels), with a column for each of `pixels`."""

    pixels: np.ndarray  # (pixels, bands): those with data, patch after patch and row after row
    valid: list[np.ndarray]  # for each patch (y, x), where it has data
    coverage: float  # the share of the scene that the patches cover

    @classmethod
    def of(cls, images: Iterable[np.ndarray], scene_pixels: int) -> Self:
        """From images (bands, y, x) that are NaN where they have no data."""
        patches = [(image, np.isfinite(image).all(axis=0)) for image in images]
        bands = np.ascontiguousarray(np.hstack([image[:, valid] for image, valid in patches]))
        masks = [valid for _, valid in patches]
        return cls(bands.T, masks, sum(valid.size for valid in masks) / scene_pixels)

    def cover(self, places: np.ndarray) -> float:
        """The share of the scene's data that lies in a cell with one of these places (places, axes)."""
        return CELL**2 * len(np.unique(places // CELL, axis=0)) / self.scene_pixels

    @property
    def scene_pixels(self) -> float:
        """About how many have data."""
        return max(len(self.pixels), 1) / self.coverage

    def images(self, layers: np.ndarray, missing: float = np.nan) -> list[np.ndarray]:
        """Each patch as (layers, y, x)."""
        images, first = [], 0
        for valid in self.valid:
            images.append(np.full((len(layers), *valid.shape), missing, np.float32))
            images[-1][:, valid] = layers[:, first : (first := first + int(valid.sum()))]
        return images

    def blurred(self, layers: np.ndarray, sigma: float) -> np.ndarray:
        """Gaussian means over the neighbours that have data."""
        return self._averaged(
            partial(scipy.ndimage.gaussian_filter, sigma=(0, sigma, sigma), truncate=2.5), layers
        )

    def around(self, layers: np.ndarray) -> np.ndarray:
        """Means over those of the 3 x 3 pixels that have data. `window_means` would have to compile first."""
        return self._averaged(partial(scipy.ndimage.correlate, weights=np.ones((1, 3, 3))), layers)

    def window_means(self, layers: np.ndarray, widths: list[int]) -> np.ndarray:
        """(windows * layers, pixels), as a classifier with context takes them."""

        def means(image: np.ndarray) -> np.ndarray:
            windows = WindowMeans(image.shape, widths)
            windows.put(0, image)
            return windows.means(slice(0, image.shape[1]))

        return self._filtered(means, layers, np.nan)

    def correlation(self, layers: np.ndarray, lag: int) -> float:
        """Between pixels that lie `lag` rows or columns apart, or 0 if no two do."""
        pairs = [
            np.stack([numbers[lag:], numbers[:-lag]]).reshape(2, -1)
            for patch in self._numbers
            for numbers in (patch, patch.T)
        ]
        one, other = (both := np.hstack(pairs))[:, (both >= 0).all(axis=0)]
        variance = layers.var(axis=1).sum()
        if not len(one) or not variance > 0:
            return 0.0
        return float(1 - sum(np.mean((layer[one] - layer[other]) ** 2) for layer in layers) / (2 * variance))

    @cached_property
    def _numbers(self) -> list[np.ndarray]:
        """Each patch's indices into `pixels`, and -1 where it has no data."""
        return [image[0].astype(np.intp) for image in self.images(np.arange(len(self.pixels))[None], -1)]

    def _averaged(self, blur: Callable, layers: np.ndarray) -> np.ndarray:
        sums = self._filtered(
            partial(blur, mode="constant"), np.vstack([layers, np.ones_like(layers[:1])]), 0
        )
        return sums[:-1] / sums[-1]

    def _filtered(self, change: Callable, layers: np.ndarray, missing: float) -> np.ndarray:
        images = zip(self.images(layers, missing), self.valid, strict=True)
        return np.hstack([change(image)[:, valid] for image, valid in images])
