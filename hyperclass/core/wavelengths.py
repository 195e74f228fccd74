"""Band names and wavelengths, from wherever a file keeps them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .bands import Bands
from .errors import warn

_IN_TEXT = re.compile(r"(\d+(?:\.\d+)?)\s*(nanomet\w+|micromet\w+|microns?|nm|um|µm)\b", re.IGNORECASE)
_APPENDED = re.compile(r"\(\d[\d.]*( \w+)?\)$")  # GDAL adds the wavelength to an ENVI band's name
_NO_NAME = re.compile(rf"(band|layer|channel)[ _]?\d+|\d+\.\d*|\d{{3,}}|{_IN_TEXT.pattern}|", re.IGNORECASE)
_PER_UNIT = {"n": 1, "mic": 1e3, "u": 1e3, "µ": 1e3, "μ": 1e3, "mm": 1e6, "mil": 1e6, "met": 1e9}


def labels(names: Sequence[str | None]) -> Sequence[str | int]:
    """Names that tell the bands apart, or else numbers. "Band 3" and "450 nm" are no names."""
    cleaned = [_APPENDED.sub("", name or "").strip() for name in names]
    if len(set(cleaned)) < len(cleaned) or any(map(_NO_NAME.fullmatch, cleaned)):
        return list(range(1, len(names) + 1))
    return cleaned


def number_list(text: Any) -> list[float]:
    """The numbers in a list such as "{0.45, 0.55}"; none if it holds anything else."""
    try:
        return [float(part) for part in re.split(r"[\s,;{}\[\]]+", str(text)) if part]
    except ValueError:
        return []


def in_names(names: Sequence[str | None]) -> list[float]:
    """The wavelengths, in nm, that names such as "band 1 (418.24 Nanometers)" give; none unless all do."""
    found = [_IN_TEXT.search(name or "") for name in names]
    return [float(m[1]) * (_factor(m[2]) or 1) for m in found if m] if all(found) else []


def in_nanometres(bands: Bands, centres: Any, widths: Any, unit: str | None, source: str = "") -> Bands:
    """The bands with these wavelengths. Without a unit, values under 100 are taken for micrometres.

    The user is told of that guess if the `source` is named.
    """
    centres, widths = np.atleast_1d(centres).astype(float), np.atleast_1d(widths).astype(float)
    if (
        len(centres) != len(bands)
        or not (centres > 0).any()
        or re.match(r"(?i)index|waven|[gm]hz", unit or "")
    ):
        return bands
    if not (factor := _factor(unit or "")):
        factor, guess = (1000, "micrometres") if np.nanmax(centres) < 100 else (1, "nanometres")
        if source:
            warn(f"{source} gives no unit for its wavelengths, so they were taken as {guess}.")
    widths = widths if len(widths) == len(bands) else np.zeros(len(bands))
    pairs = (np.column_stack([centres, widths]) * factor).round(4).tolist()
    return Bands(
        replace(band, wavelength=centre if centre > 0 else None, fwhm=width if width > 0 else None)
        for band, (centre, width) in zip(bands, pairs, strict=True)
    )


def _factor(unit: str) -> float | None:
    unit = unit.strip().lower()
    if unit in ("unknown", "none", "unitless"):
        return None
    return (
        1e9 if unit == "m" else next((by for start, by in _PER_UNIT.items() if unit.startswith(start)), None)
    )
