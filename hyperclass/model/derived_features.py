"""From the `features` and `normalise` that the user asks for to a model's transforms."""

import re
from collections.abc import Sequence

import numpy as np

from ..classifier.formulas import Derive, Formula
from ..classifier.transforms import Direction, Normalise, Transform, Transforms
from ..core.bands import Bands
from ..core.errors import InputError, listing
from ..core.limits import check_band_count
from ..labels.samples import Samples
from ..scenes.band_selection import COMMON_NAMES, one_band
from .spectral_features import SPECTRAL, is_spectral, spectral_step
from .value_range import REFLECTANCE

INDICES = {
    "ndvi": "(nir - red) / (nir + red)",
    "evi": "2.5 * (nir - red) / (nir + 6 * red - 7.5 * blue + 1)",
    "evi2": "2.5 * (nir - red) / (nir + 2.4 * red + 1)",
    "savi": "1.5 * (nir - red) / (nir + red + 0.5)",
    "msavi": "(2 * nir + 1 - sqrt((2 * nir + 1) ^ 2 - 8 * (nir - red))) / 2",
    "gndvi": "(nir - green) / (nir + green)",
    "ndre": "(nir - rededge) / (nir + rededge)",
    "ndwi": "(green - nir) / (green + nir)",
    "mndwi": "(green - swir1) / (green + swir1)",
    "ndsi": "(green - swir1) / (green + swir1)",
    "ndmi": "(nir - swir1) / (nir + swir1)",
    "ndbi": "(swir1 - nir) / (swir1 + nir)",
    "bsi": "(swir1 + red - nir - blue) / (swir1 + red + nir + blue)",
    "nbr": "(nir - swir2) / (nir + swir2)",
    "nbr2": "(swir1 - swir2) / (swir1 + swir2)",
}
OF_REFLECTANCE = {"evi", "evi2", "savi", "msavi"}  # their constants assume values from 0 to 1


def feature_names(features: str | Sequence[str] | None) -> list[str]:
    """Each once. Text is split at the commas that lie outside brackets."""
    texts = [features] if isinstance(features, str) else list(features or ())
    if odd := [text for text in texts if not isinstance(text, str)]:
        raise InputError(f'features are names or formulas, such as ["ndvi", "nir / red"], not {odd[0]!r}.')
    names = []
    for text in texts:
        depths = np.cumsum([(letter == "(") - (letter == ")") for letter in text])
        cuts = [at for at, letter in enumerate(text) if letter == "," and not depths[at]]
        names += [
            text[start + 1 : end].strip() for start, end in zip([-1, *cuts], [*cuts, None], strict=True)
        ]
    return list(dict.fromkeys(name.lower() if name.lower() in INDICES else name for name in names if name))


def transforms_for(features: list[str], normalise: bool, samples: Samples) -> Transforms:
    """Formulas come first, since they are of the values as they were measured."""
    steps: list[Transform] = [_derive(name, samples) for name in features if not is_spectral(name)]
    count, spectrum = Transforms(steps).features(len(samples.bands)), samples.bands.measured()
    check_band_count(count, "With its features, the scene")
    if normalise:
        kind = Direction if samples.unplaced else Normalise
        steps.append(kind(None if len(spectrum) == count else np.array(spectrum)))
    return Transforms(
        steps + [spectral_step(name, samples.bands, count) for name in features if is_spectral(name)]
    )


def runs_of(bands: Bands, features: int) -> list[np.ndarray]:
    """`bands.runs()`, and each further feature as a run of its own, since none lies beside another."""
    return [*bands.runs(), *np.arange(len(bands), features)[:, None]]


def series_of(bands: Bands, transforms: Transforms) -> np.ndarray:
    """`bands.series()`, with the features that each date has."""
    columns, count = [bands.series()], len(bands)
    for step in transforms:
        added, count = np.arange(count, step.features(count)), step.features(count)
        if isinstance(step, Derive) and len(added) == len(bands.dates):
            columns.append(added[:, None])
    return np.hstack(columns)


def _derive(name: str, samples: Samples) -> Derive:
    formula = Formula(INDICES.get(name, name))
    places = [_places(operand, name, samples.bands) for operand in formula.names]
    operands = np.array(np.broadcast_arrays(*places))  # a layer serves every date
    values = samples.values.T[operands]
    if name in OF_REFLECTANCE and np.median(np.abs(values)) > REFLECTANCE:
        raise InputError(
            f"{name} takes reflectance from 0 to 1, and the values are about {np.median(values):.4g}. "
            "State its scale, such as 0.0001, or use an index that needs none, such as ndvi."
        )
    derived = formula(list(values))
    if np.isfinite(derived).mean() < 0.5:
        raise InputError(
            f"{name} has no value for most of the labels. Check for a root, a log or a division."
        )
    low, high = np.quantile(derived[np.isfinite(derived)].astype(float), [0.005, 0.995])
    limits = np.clip([2 * low - high, 2 * high - low], -1e15, 1e15).astype(np.float32)
    return Derive(np.array(formula.text), operands, limits)


def _places(operand: str, feature: str, bands: Bands) -> list[int]:
    """The band on each date, or the one layer."""
    if found := one_band(bands, operand):
        return found
    number = re.fullmatch(r"b(?:and)?_?(\d+)", operand, re.IGNORECASE)
    if found := [i for i, band in enumerate(bands) if number and band.undated.label == int(number[1])]:
        return found
    has = f"It has {listing(dict.fromkeys(band.undated for band in bands), 13)}"
    if operand.casefold() in COMMON_NAMES and np.isnan(bands.column("wavelength")).all():
        has += ", without wavelengths. State them with `wavelengths`, or write a formula of those names"
    if operand == feature:
        raise InputError(
            f"There is no feature called {feature}. Give a formula, or {listing([*INDICES, *SPECTRAL], 30)}."
        )
    raise InputError(f"{feature} needs the band {operand}, which the scene lacks. {has}.")
