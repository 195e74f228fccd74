"""The `features` that change a spectrum: "smooth", "derivative" and "continuum", with a range or a window."""

import re

import numpy as np

from ..classifier.spectral_steps import Continuum, SavitzkyGolay
from ..classifier.transforms import Transform
from ..core.bands import Bands
from ..core.errors import InputError
from ..scenes.band_selection import in_range

ORDERS = {"smooth": 0, "derivative": 1, "derivative2": 2}
SPECTRAL = (*ORDERS, "continuum")
WINDOW, MOST_WINDOW = 7, 101  # bands
BRIDGED = 50  # nm. A continuum spans a few bad bands, which may lie in the midst of an absorption

_FEATURE = re.compile(rf"({'|'.join(SPECTRAL)})(?:[\s:(]+(.*?)\)?)?$", re.IGNORECASE)
_RANGE = re.compile(r"[\d.]+\s*(?:[nuµμ]m)?\s*[-\u2013:]\s*[\d.]+\s*([nuµμ]m)?", re.IGNORECASE)


def is_spectral(feature: str) -> bool:
    return bool(_FEATURE.fullmatch(feature))


def spectral_step(feature: str, bands: Bands, count: int) -> Transform:
    """Formulas may have brought the bands to `count`."""
    kind, detail = _FEATURE.findall(feature.lower())[0]
    span, window = _RANGE.search(detail), _RANGE.sub("", detail, count=1).strip(" ,:")
    if window and (kind not in ORDERS or window not in map(str, range(3, MOST_WINDOW + 1, 2))):
        raise InputError(
            f'Cannot read the feature "{feature}". Write it as "continuum 2100-2400nm" or "smooth 11", '
            "whose window is an odd number of bands from 3."
        )
    own = np.array(bands.measured())
    spectrum = Bands(bands[index] for index in own)
    places = np.pad(bands.column("wavelength"), (0, count - len(bands)))
    runs = [own[run] for run in spectrum.runs()]
    if spectrum.wavelengths is None:
        if span:
            raise InputError(
                f'"{feature}" needs the wavelengths of the bands. State them with `wavelengths`.'
            )
        places = np.arange(count, dtype=float)
    if kind == "continuum":
        runs = _bridged(runs, places, bands)
    if span:
        wanted = in_range(bands, span[0] if span[1] else f"{span[0]}nm")
        runs = [run[np.isin(run, wanted)] for run in runs]
    if max(map(len, runs)) < 3:
        raise InputError(
            f'"{feature}" needs at least three bands side by side in the spectrum, and has fewer.'
        )
    runs = [run for run in runs if len(run)]
    if kind == "continuum":
        return Continuum.of(places, runs)
    return SavitzkyGolay.of(places, runs, int(window or WINDOW), ORDERS[kind])


def _bridged(runs: list[np.ndarray], places: np.ndarray, bands: Bands) -> list[np.ndarray]:
    joined = runs[:1]
    for run in runs[1:]:
        last = joined[-1][-1]
        near = bands[run[0]].date == bands[last].date and places[run[0]] - places[last] <= BRIDGED
        joined[-1:] = [np.append(joined[-1], run)] if near else [joined[-1], run]
    return joined
