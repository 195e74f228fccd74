"""What a scene's features are."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr


@dataclass(frozen=True)
class Band:
    label: str | int  # the `band` coordinate: a unique name or, without one, its number in the file
    wavelength: float | None = None  # nm
    fwhm: float | None = None  # nm
    date: str | None = None  # in a stack of dates


class Bands(tuple[Band, ...]):
    @classmethod
    def of(cls, scene: xr.DataArray) -> Self:
        def column(name: str) -> list:
            if name not in scene.coords:
                return [None] * scene.sizes["band"]
            return [None if value != value else value for value in scene[name].values.tolist()]

        return cls(map(Band, *map(column, ("band", "wavelength", "fwhm", "date"))))

    @property
    def wavelengths(self) -> np.ndarray | None:
        known = [band.wavelength for band in self]
        return None if None in known else np.array(known)
