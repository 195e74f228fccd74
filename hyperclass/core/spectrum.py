"""Estimate a band from the narrow, closely spaced bands of a spectrometer."""

import numpy as np

MIN_BANDS = 16
MAX_SPACING = 25  # nm; HyMap, the coarsest common spectrometer, has 15 to 20
GAP = 1.6  # a step this many times the usual one means that bands are missing


def is_spectrum(wavelengths: np.ndarray) -> bool:
    return len(wavelengths) >= MIN_BANDS and np.median(np.diff(np.sort(wavelengths))) <= MAX_SPACING


def unbroken_runs(wavelengths: np.ndarray, fwhm: np.ndarray) -> list[np.ndarray]:
    """The bands' indices in order of wavelength, split at every gap. Unknown widths are NaN."""
    order = np.argsort(wavelengths, kind="stable")
    steps = np.diff(wavelengths[order])
    nearby = np.median(np.lib.stride_tricks.sliding_window_view(np.pad(steps, 4, "reflect"), 9), axis=1)
    # Where two detectors overlap their bands interleave, and the steps nearby are misleadingly small.
    usual = np.fmax(np.maximum(nearby, np.median(steps)), np.minimum(fwhm[order][1:], 1.2 * np.median(steps)))
    return np.split(order, np.flatnonzero(steps > np.minimum(GAP * usual, GAP * MAX_SPACING)) + 1)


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
