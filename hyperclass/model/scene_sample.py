"""The scenes' unlabelled pixels that training looks at."""

import xarray as xr

from ..classifier.patches import Patches
from ..classifier.transforms import Transforms, resampling
from ..core.bands import Bands
from ..labels.samples import Samples
from ..scenes.windows import read_windows
from .wild_values import UsualRange

MOST_PIXELS, MOST_VALUES = 36 * 32**2, 2**23


def patches_of(scenes: list[xr.DataArray], samples: Samples, transforms: Transforms, context: int) -> Patches:
    """A bounded sample of the scenes, on the samples' bands and after the transforms."""
    depth = max(transforms.features(len(samples.bands)), 4 * len(samples.legend))
    wanted, side = min(MOST_PIXELS, MOST_VALUES // depth), 32 if context < 16 else 64
    usual, images = UsualRange(samples), []
    for scene in scenes[:: -(-len(scenes) * side**2 // wanted)]:
        indices, resample = resampling(samples.bands, Bands.of(scene), quiet=True)
        for window in read_windows(scene, max(wanted // len(scenes), side**2), side):
            images.append(transforms(usual.tamed(resample(window[indices])[0]))[0])
    return Patches.of(images, sum(scene.shape[1] * scene.shape[2] for scene in scenes))
