"""Bands along the spectrum: where it has gaps, and how to estimate one band from others."""

import numpy as np

MIN_BANDS = 16
MAX_SPACING = 25  # nm; HyMap, the coarsest common spectrometer, has 15 to 20
# A step in wavelength this many times the usual one is a gap. Broad bands are never evenly spaced.
NARROW_GAP, BROAD_GAP = 1.6, 3


def is_spectrum(wavelengths: np.ndarray) -> bool:
    return len(wavelengths) >= MIN_BANDS and np.median(np.diff(np.sort(wavelengths))) <= MAX_SPACING


def unbroken_runs(wavelengths: np.ndarray, fwhm: np.ndarray | float = np.nan) -> list[np.ndarray]:
    """The bands' indices in order of wavelength, split at every gap. Unknown widths are NaN."""
    order = np.argsort(wavelengths, kind="stable")
    steps = np.diff(wavelengths[order])
    if is_spectrum(wavelengths):
        nearby = np.median(np.lib.stride_tricks.sliding_window_view(np.pad(steps, 4, "reflect"), 9), axis=1)
        # Where two detectors overlap their bands interleave, and the steps nearby are misleadingly small.
        widths = np.minimum(np.broadcast_to(fwhm, order.shape)[order][1:], 1.2 * np.median(steps))
        longest = NARROW_GAP * np.fmax(np.maximum(nearby, np.median(steps)), widths).clip(max=MAX_SPACING)
    else:
        longest = BROAD_GAP * np.median(steps[steps > 0]) if steps.any() else 0
    return np.split(order, np.flatnonzero(steps > longest) + 1)


def resampling_weights(
    centre: float, width: float, wavelengths: np.ndarray, run: np.ndarray
) -> np.ndarray | None:
    """What each band adds to the one described, or None if this run of bands does not cover it."""
    known = wavelengths[run]
    if len(run) < 2 or known[0] == known[-1]:
        return None
    step = (known[-1] - known[0]) / (len(run) - 1)
    broad = width > 2 * step
    reach = width / 2 - step if broad else 0
    if centre - reach < known[0] - step / 2 or centre + reach > known[-1] + step / 2:
        return None
    row = np.zeros(len(wavelengths))
    if broad:
        distance = np.abs(known - centre) / width
        row[run] = np.where(distance <= 1.5, 0.5 ** (4 * distance**2), 0) * np.gradient(known)
    else:
        position = np.interp(centre, known, np.arange(len(run)))
        row[run] = np.maximum(1 - np.abs(np.arange(len(run)) - position), 0)
    return row / row.sum()
