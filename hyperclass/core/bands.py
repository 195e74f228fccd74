"""What a scene's features are, and how to find them among another scene's."""

import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr

from .errors import InputError, listing, warn
from .spectrum import is_spectrum, resampling_weights, unbroken_runs

BROAD = 40.0  # nm, the width assumed for a multispectral band that states none


@dataclass(frozen=True)
class Band:
    label: str | int  # the `band` coordinate: a unique name or, without one, its number in the file
    wavelength: float | None = None  # nm
    fwhm: float | None = None  # nm
    date: str | None = None  # in a stack of dates

    def __str__(self) -> str:
        name = self.label if isinstance(self.label, str) else f"band {self.label}"
        return f"{name} ({self.wavelength:g} nm)" if self.wavelength else name

    def on(self, date: str) -> Self:
        return replace(self, label=f"{date} {self.label}", date=date)

    @property
    def undated(self) -> Self:
        if self.date is None:
            return self
        label = str(self.label).removeprefix(f"{self.date} ")
        return replace(self, label=int(label) if label.isdecimal() else label, date=None)

    @property
    def key(self) -> str | int:
        """The label without accidents of spelling: B04, b4 and SR_B4 are one band."""
        if not isinstance(self.label, str):
            return self.label
        return re.sub(r"^(?:sr_)?b0*(?=\d)", "b", self.label.strip().casefold())


class Bands(tuple[Band, ...]):
    @classmethod
    def of(cls, scene: xr.DataArray) -> Self:
        def column(name: str) -> list:
            if name not in scene.coords:
                return [None] * scene.sizes["band"]
            return [None if value != value else value for value in scene[name].values.tolist()]

        return cls(map(Band, *map(column, ("band", "wavelength", "fwhm", "date"))))

    def coords(self) -> dict[str, Any]:
        """Coordinates that give an array with a `band` dimension these bands."""
        coords: dict[str, Any] = {"band": [band.label for band in self]}
        for name in ("wavelength", "fwhm"):
            if not np.isnan(values := self.column(name)).all():
                coords[name] = ("band", values, {"units": "nm"})
        if self.dates:
            coords["date"] = ("band", [band.date for band in self])
        return coords

    def column(self, name: str) -> np.ndarray:
        """Every band's wavelength or fwhm, NaN where unknown."""
        return np.array([getattr(band, name) for band in self], float)

    @property
    def wavelengths(self) -> np.ndarray | None:
        known = self.column("wavelength")
        return None if np.isnan(known).any() else known

    @property
    def dates(self) -> list[str]:
        """In order of time; dates that are mere labels stay in the order given."""
        dates = list(dict.fromkeys(band.date for band in self if band.date is not None))
        return sorted(dates) if all(re.match(r"\d{4}-\d\d", date) for date in dates) else dates

    @property
    def named(self) -> bool:
        return all(isinstance(band.label, str) for band in self)


class Match(NamedTuple):
    indices: list[int]  # of the offered bands
    weights: np.ndarray | None  # (wanted, indices), where bands must be resampled


class _Found(NamedTuple):
    sources: list[dict[int, float]]  # for each wanted band, the offered bands' weights; empty if missing
    doubt: str = ""


def match(wanted: Bands, offered: Bands, *, source: str = "the scene", quiet: bool = False) -> Match:
    """Find the wanted bands among those that `source` offers: by wavelength, else by name, else in order.

    Dates are paired in order. A missing band is an InputError. A match that could not be checked, or
    that is only approximate, gives a warning unless `quiet`.
    """
    found = _by_date(wanted, offered, source) if wanted.dates or offered.dates else _find(wanted, offered)
    if missing := [band for band, sources in zip(wanted, found.sources, strict=True) if not sources]:
        raise InputError(
            f"{len(wanted)} bands are needed and {source} has {len(offered)}. "
            f"Missing: {listing(missing, 5)}. It has {listing(offered, 5)}. "
            "Supply the missing bands (ask with `bands` for any that are dropped by default), "
            "or train on those that both have."
        )
    if found.doubt and not quiet:
        warn(f"The bands of {source} {found.doubt}")
    if all(len(sources) == 1 for sources in found.sources):
        indices = [index for sources in found.sources for index in sources]
        if len(set(indices)) == len(indices):
            return Match(indices, None)
    indices = sorted({index for sources in found.sources for index in sources})
    return Match(
        indices, np.array([[sources.get(index, 0.0) for index in indices] for sources in found.sources])
    )


def _by_date(wanted: Bands, offered: Bands, source: str) -> _Found:
    counts = [len(bands.dates) or 1 for bands in (wanted, offered)]
    if counts[0] != counts[1]:
        raise InputError(
            f"The number of dates must be {counts[0]}, and {source} has {counts[1]}. "
            "Dates are matched in order, so give as many, from the same seasons."
        )
    sources: list[dict[int, float]] = [{} for _ in wanted]
    doubt = ""
    for ours, theirs in zip(_each_date(wanted), _each_date(offered), strict=True):
        found = _find(Bands(wanted[i].undated for i in ours), Bands(offered[i].undated for i in theirs))
        for index, parts in zip(ours, found.sources, strict=True):
            sources[index] = {theirs[part]: weight for part, weight in parts.items()}
        doubt = doubt or found.doubt
    return _Found(sources, doubt)


def _each_date(bands: Bands) -> list[list[int]]:
    groups = [[i for i, band in enumerate(bands) if band.date == date] for date in bands.dates]
    return groups or [list(range(len(bands)))]


def _find(wanted: Bands, offered: Bands) -> _Found:
    known = [i for i, band in enumerate(offered) if band.wavelength]
    if wanted.wavelengths is not None and known:
        found = _by_wavelength(wanted, Bands(offered[i] for i in known))
        sources = [{known[i]: weight for i, weight in parts.items()} for parts in found.sources]
        return _Found(sources, found.doubt)

    by_key = {band.key: index for index, band in enumerate(offered)}
    by_label = {band.label: index for index, band in enumerate(offered)}
    places = [by_label.get(band.label, by_key.get(band.key)) for band in wanted]
    sources = [{} if place is None else {place: 1.0} for place in places]
    if wanted.named and any(sources):
        # B4 is red on Landsat 8 and near infrared on Landsat 7.
        numbered = any(re.fullmatch(r"b\d+", str(band.key)) for band in wanted)
        one_sided = (wanted.wavelengths is None) != (offered.wavelengths is None)
        doubt = (
            "were matched by name. Without wavelengths it could not be checked that the sensor is the same."
        )
        return _Found(sources, doubt if numbered and one_sided else "")
    if len(wanted) == len(offered) and not all(sources):
        sources = [{index: 1.0} for index in range(len(wanted))]
    elif wanted.named and not offered.named and len(offered) < len(wanted):
        sources = [{index: 1.0} if index < len(offered) else {} for index in range(len(wanted))]
    doubt = (
        "were taken in file order, which could not be checked: there are no names or wavelengths to compare."
    )
    return _Found(sources, doubt if len(offered) > 1 else "")


def _by_wavelength(wanted: Bands, offered: Bands) -> _Found:
    centres, others = wanted.column("wavelength"), offered.column("wavelength")
    distance = np.abs(centres[:, None] - others)
    widths, other_widths = _widths(wanted)[:, None], _widths(offered)
    narrower, wider = np.minimum(widths, other_widths), np.maximum(widths, other_widths)
    same_label = np.array([band.key for band in wanted], object)[:, None] == [band.key for band in offered]
    spectrum = is_spectrum(others)

    same = distance <= np.maximum(0.6, narrower / 10)
    if spectrum:  # a broad band is more than the narrow one at its centre
        same &= ~(wanted.column("fwhm")[:, None] > 2 * other_widths) | (same_label & (distance == 0))
    elif wanted.named:  # twin satellites differ a little
        same |= same_label & (distance <= wider / 2)
    pairs = _pair(same, distance - 1e-6 * same_label, {})
    sources = [{pairs[i]: 1.0} if i in pairs else {} for i in range(len(wanted))]

    if spectrum:
        runs = unbroken_runs(others, offered.column("fwhm"))
        for i in set(range(len(wanted))) - set(pairs):
            width = wanted[i].fwhm or (widths[i, 0] if is_spectrum(centres) else 0)
            rows = (resampling_weights(centres[i], width, others, run) for run in runs)
            if (row := next((row for row in rows if row is not None), None)) is not None:
                sources[i] = {int(j): float(row[j]) for j in np.flatnonzero(row)}
        return _Found(sources)

    # Another sensor's band can stand in. Within one sensor, a neighbour cannot.
    if (
        wanted.named
        and pairs
        and all(same_label[i, j] for i, j in pairs.items())
        and _agree(same_label, same)
    ):
        return _Found(sources)
    near = _pair((distance <= wider / 2) & (wider <= 5 * narrower), distance, pairs)
    stand_ins = [f"{offered[near[i]]} for {wanted[i]}" for i in sorted(set(near) - set(pairs))]
    doubt = f"are another sensor's, and {len(stand_ins)} match only roughly: {listing(stand_ins, 4)}."
    return _Found(
        [{near[i]: 1.0} if i in near else {} for i in range(len(wanted))], doubt if stand_ins else ""
    )


def _agree(same_label: np.ndarray, same: np.ndarray) -> bool:
    """Whether every name that both sides use means the same band to both."""
    return bool(same[same_label].all())


def _widths(bands: Bands) -> np.ndarray:
    centres, fwhm = bands.column("wavelength"), bands.column("fwhm")
    spacing = np.median(np.diff(np.sort(centres))) if is_spectrum(centres) else BROAD
    return np.where(fwhm > 0, fwhm, spacing)


def _pair(allowed: np.ndarray, distance: np.ndarray, pairs: dict[int, int]) -> dict[int, int]:
    """Add the closest allowed pairs, using no band twice."""
    pairs, taken = dict(pairs), set(pairs.values())
    for i, j in np.argwhere(allowed)[np.argsort(distance[allowed], kind="stable")].tolist():
        if i not in pairs and j not in taken:
            pairs[i] = j
            taken.add(j)
    return pairs
