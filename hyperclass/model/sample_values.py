"""Samples joined with the values that the scenes have there."""

from dataclasses import replace

import numpy as np
import xarray as xr

from ..classifier.transforms import resampling
from ..core.band_matching import covered
from ..core.bands import Bands
from ..core.errors import InputError, listing
from ..core.thinning import thin_for_training
from ..labels.samples import Samples
from ..scenes.pixels import empty_bands, read_pixels
from ..scenes.scene import name_of
from .wild_values import without_wild


def with_values(
    samples: Samples, scenes: list[xr.DataArray], seed: int, bands: Bands | None = None
) -> Samples:
    """Those that have data: in `bands`, or in those of the first scene that are not empty."""
    kept, weights = thin_for_training(samples["code"], samples["group"], seed)
    if len(kept) < len(samples):
        samples.notes.append(
            f"Of {len(samples):,} labelled pixels, a subsample of {len(kept):,} was used, drawn by group: "
            "the largest groups of the largest classes were thinned."
        )
    samples = samples.take(kept)
    samples.table["weight"] *= weights

    parts = []
    for index, here in samples.table.groupby("scene"):
        scene = scenes[index]
        values = read_pixels(scene, here["row"].to_numpy(), here["col"].to_numpy())
        if bands is None:
            present = np.isfinite(values).any(axis=0)
            # Labels that lie wholly on no data say nothing of the bands.
            bands = Bands.of(scene).where(present | ~present.any())
        indices, resample = resampling(bands, Bands.of(scene), name_of(scene), quiet=scene is scenes[0])
        parts.append(resample.of_samples(values[:, indices]))
    samples = replace(samples, values=np.concatenate(parts), bands=Bands(bands or ()))

    valid = np.isfinite(samples.values).all(axis=1)
    if not valid.any():
        raise InputError(
            f"Every label lies where {listing(map(name_of, scenes))} has no data, or is masked as cloud. "
            "Label clear ground, or leave out the bands that have gaps."
        )
    if not valid.all():
        samples.notes.warn(
            f"{np.sum(~valid):,} labelled pixels lie on no data or masked cloud, and were left out."
        )
    return without_wild(samples.take(valid))


def on_bands_of(scene: xr.DataArray, library: Samples) -> Samples:
    """A library's spectra, resampled to those of the scene's bands that it covers."""
    empty = empty_bands(scene)
    bands = Bands(band for index, band in enumerate(Bands.of(scene)) if index not in empty)
    if library.bands.wavelengths is not None:
        if not any(band.wavelength for band in bands) and len(bands) != len(library.bands):
            raise InputError(
                f"The wavelengths of {name_of(scene)} are unknown, so the library cannot be resampled to its "
                "bands. State them with `wavelengths`."
            )
        bands = covered(bands, library.bands) or bands
    indices, resample = resampling(bands, library.bands, "the library")
    library = without_wild(library)
    values = resample.of_samples(library.values[:, indices])
    return replace(library, values=values, bands=bands, resampled=bool(resample))
