"""A library's spectra among labels on the scene."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from ..classifier.transforms import Transforms
from ..core.errors import listing
from ..core.thinning import turns
from ..labels.samples import Samples
from .library_training import check_library_scale, resembling
from .sample_values import on_bands_of
from .scene_sample import SceneSample

MOST_PIXELS = 60  # that the spectra of one class bring, of the nearer half


def joined(samples: Samples, library: Samples, scene: xr.DataArray) -> Samples:
    """On the bands that both have. The spectra train, but only labels on the scene are held out.

    Side by side, the two would be told apart by their instruments. So the spectra bring with them the pixels
    that are more like them than like any label.
    """
    library = on_bands_of(scene, library)
    check_library_scale(scene, library)
    ours, theirs = (
        [band in other.bands for band in one.bands] for one, other in ((samples, library), (library, samples))
    )
    samples = replace(samples, values=samples.values[:, ours], bands=samples.bands.where(ours))
    spectra, codes = library.values[:, theirs], library["code"]
    pixels = SceneSample.of([scene], samples.bands, Transforms(), 1, 1).patches().pixels
    pixels, nearest = resembling(np.vstack([spectra, samples.values]), pixels)
    pixels, nearest = pixels[nearest < len(spectra)], nearest[nearest < len(spectra)]
    found = pd.Series(codes[nearest])
    taken = (
        turns(codes[nearest]) < np.minimum(MOST_PIXELS, found.groupby(found).transform("size") / 2).to_numpy()
    )
    table = library.table.iloc[np.append(np.arange(len(spectra)), nearest[taken])]
    table = table.assign(
        group=table["group"] + samples["group"].max() + 1,
        source=table["source"] + samples["source"].max() + 1,
        scene=samples["scene"].min(),
        calibrates=False,
    )
    if alone := listing(samples.legend[code] for code in np.setdiff1d(codes, samples["code"])):
        samples.notes.append(f"Only the library has {alone}, so no figure or promise covers that.")
    return replace(
        samples,
        table=pd.concat([samples.table, table], ignore_index=True)[samples.table.columns],
        values=np.vstack([samples.values, spectra, pixels[taken]]),
    )
