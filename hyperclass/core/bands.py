"""What a scene's bands are: their names, wavelengths and dates."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress
from typing import Any, Self

import numpy as np
import xarray as xr

from .periods import on_calendar
from .spectrum import MIN_BANDS, is_spectrum, unbroken_runs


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
        return _plain_spelling(self.label) if isinstance(self.label, str) else self.label


@lru_cache(2**14)
def _plain_spelling(name: str) -> str:
    return re.sub(r"^(?:sr_)?b0*(?=\d)", "b", name.strip().casefold())


class Bands(tuple[Band, ...]):
    @classmethod
    def of(cls, scene: xr.DataArray) -> Self:
        def column(name: str) -> list:
            if name not in scene.coords:
                return [None] * scene.sizes["band"]
            values = scene.coords.variables[name].values.tolist()
            return [None if value != value or value == "" else value for value in values]

        return cls(map(Band, *map(column, ("band", "wavelength", "fwhm", "date")), strict=True))

    def coords(self) -> dict[str, Any]:
        """Coordinates that give an array with a `band` dimension these bands."""
        coords: dict[str, Any] = {"band": [band.label for band in self]}
        for name in ("wavelength", "fwhm"):
            if not np.isnan(values := self.column(name)).all():
                coords[name] = ("band", values, {"units": "nm"})
        if self.dates:
            coords["date"] = ("band", [band.date or "" for band in self])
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
        return sorted(dates) if on_calendar(dates) else dates

    @property
    def named(self) -> bool:
        return all(isinstance(band.label, str) for band in self)

    def measured(self) -> list[int]:
        """The indices of the sensor's own bands, without layers such as height that lie beside them."""
        dated = [i for i, band in enumerate(self) if band.date]
        own = dated or [i for i, band in enumerate(self) if band.wavelength]
        return own or list(range(len(self)))

    @property
    def spectral(self) -> bool:
        """Whether they are a spectrometer's, on one date. Without wavelengths, many unnamed ones are."""
        if self.dates or (wavelengths := self.wavelengths) is None:
            return not (self.dates or self.named) and len(self) >= MIN_BANDS
        return bool(is_spectrum(wavelengths))

    def by_date(self) -> list[list[int]]:
        """The indices of each date's bands. Undated bands come last, as one more group."""
        groups = ([i for i, band in enumerate(self) if band.date == date] for date in (*self.dates, None))
        return [group for group in groups if group]

    def series(self) -> np.ndarray:
        """(dates, bands of a date): the indices of the bands that every date has."""
        dates = [{self[i].undated.key: i for i in own} for own in self.by_date()[: len(self.dates)]]
        shared = [key for key in dates[0] if all(key in date for date in dates)] if dates else []
        return np.array([[date[key] for key in shared] for date in dates], int).reshape(
            len(dates), len(shared)
        )

    def runs(self) -> list[np.ndarray]:
        """The indices of each date's bands in order of wavelength, where known, and split at each gap."""
        if (wavelengths := self.wavelengths) is None:
            return [np.array(own) for own in self.by_date()]
        widths = self.column("fwhm")
        return [
            np.array(own)[run]
            for own in self.by_date()
            for run in unbroken_runs(wavelengths[own], widths[own])
        ]

    def where(self, chosen: Iterable[object]) -> Self:
        return type(self)(compress(self, chosen))
