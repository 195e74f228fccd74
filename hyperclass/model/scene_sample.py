"""The scenes' unlabelled pixels that training and adapting look at."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr

from ..classifier.patches import Patches
from ..classifier.transforms import Transforms, resampling
from ..core.bands import Bands
from ..scenes.windows import read_windows

MOST_PIXELS, MOST_VALUES = 36 * 32**2, 2**23


@dataclass(frozen=True, eq=False)
class SceneSample:
    images: list[np.ndarray]  # (bands, y, x)
    scene_pixels: int

    @classmethod
    def of(
        cls, scenes: list[xr.DataArray], bands: Bands, transforms: Transforms, classes: int, context: int
    ) -> Self:
        """A bounded sample on these bands, before the transforms."""
        depth = max(transforms.features(len(bands)), 4 * classes)  # the most values made of each pixel
        wanted, side, images = min(MOST_PIXELS, MOST_VALUES // depth), 32 if context < 16 else 64, []
        for scene in scenes[:: -(-len(scenes) * side**2 // wanted)]:
            indices, resample = resampling(bands, Bands.of(scene), quiet=True)
            for window in read_windows(scene, max(wanted // len(scenes), side**2), side):
                images.append(resample(window[indices])[0])
        return cls(images, sum(scene.shape[1] * scene.shape[2] for scene in scenes))

    def changed(self, change: Callable[[np.ndarray], np.ndarray]) -> SceneSample:
        return SceneSample([*map(change, self.images)], self.scene_pixels)

    def patches(self) -> Patches:
        return Patches.of(self.images, self.scene_pixels)
