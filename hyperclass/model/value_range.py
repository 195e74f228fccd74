"""Notice a scene whose values are on another scale than a model's."""

import numpy as np
import xarray as xr

from ..core.errors import InputError
from ..scenes.pixels import probe
from ..scenes.scene import encoded, name_of

FACTOR = 20  # percentages, bytes and reflectance x 10,000 are all further than this from reflectance
REFLECTANCE = 2  # below this, cloud against dark water can be far more than FACTOR apart


def value_range(pixels: np.ndarray) -> tuple[float, float]:
    """The range of brightness of (pixels, bands), without the extremes."""
    low, high = np.quantile(brightness(pixels), [0.01, 0.99])
    return float(low), float(high)


def brightness(pixels: np.ndarray) -> np.ndarray:
    return np.abs(pixels.astype(float)).mean(axis=1)


def fits(pixels: np.ndarray, trained: tuple[float, float]) -> bool:
    """Whether some fair share of the pixels is on the scale of those trained on."""
    values = brightness(_measured(pixels))
    low, high = trained
    factor = np.where(np.maximum(values, high) < REFLECTANCE, FACTOR**2, FACTOR)
    return not len(values) or float(np.mean((values > low / factor) & (values < high * factor))) > 0.2


def check_scale(
    scene: xr.DataArray,
    indices: list[int] | None,
    trained: tuple[float, float],
    pixels: np.ndarray | None = None,
) -> None:
    """`pixels` are the scene's `probe`, if that has been read."""
    pixels = probe(scene, indices) if pixels is None else pixels
    pixels = pixels[:, np.isfinite(pixels).any(axis=0)]
    if pixels.size and not fits(pixels, trained):
        low, high = value_range(_measured(pixels))
        # A stated scale replaces the file's own, which these values already have.
        guess = 10 ** round(np.log10(trained[1] / high)) * np.median(encoded(scene, indices).coding.scale)
        raise InputError(
            f"The values of {name_of(scene)} are on another scale: its pixels average {low:.4g} to "
            f"{high:.4g}, and the training samples {trained[0]:.4g} to {trained[1]:.4g}. State its scale, "
            f"perhaps with open_scene(..., scale={guess:.4g}) or --scale {guess:.4g}."
        )


def _measured(pixels: np.ndarray) -> np.ndarray:
    """Without gaps, and without fill that the file does not declare: it is the same in every band."""
    pixels = pixels[np.isfinite(pixels).all(axis=1)]
    return pixels[np.ptp(pixels, axis=1) > 0 if pixels.shape[1] > 1 else pixels[:, 0] != 0]
