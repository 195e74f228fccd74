"""Pick bands by number, name or wavelength, as code or a command line gives them."""

import re
from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from ..core.bands import Band, Bands
from ..core.errors import InputError, listing
from ..geo.cube import Cube

_NUMBER = r"\d+(?:\.\d+)?"
_UNIT = r"\s*(nm|um|µm|μm)"
_RANGE = re.compile(rf"({_NUMBER})(?:{_UNIT})?\s*[-\u2013:]\s*({_NUMBER})(?:{_UNIT})?", re.IGNORECASE)
COMMON_NAMES = {  # the ideal centre, and the lowest and highest that will do, in nm
    "coastal": (443, 400, 450), "blue": (470, 450, 520), "green": (555, 520, 600), "red": (650, 600, 700),
    "rededge": (715, 700, 750), "nir": (840, 760, 900), "swir1": (1610, 1550, 1750),
    "swir2": (2200, 2080, 2350),
}  # fmt: skip


def select(cube: Cube, wanted: Any = None) -> Cube:
    """The bands asked for, in that order. One with a flaw is kept only if it is asked for on its own."""
    channels, name = cube.channels, cube.facts.name
    asked: list[int] = list(range(len(channels))) if wanted is None else []
    insisted: set[int] = set()
    sound = Bands(replace(c.band, wavelength=None) if c.flaw else c.band for c in channels)
    for item in [] if wanted is None else items(wanted, cube.bands):
        # "nir" is the band in use, where a dropped one would fit too.
        single = (str(item).casefold() in COMMON_NAMES and one_band(sound, item)) or one_band(
            cube.bands, item
        )
        if not (found := single or in_range(cube.bands, item)):
            fix = f'It has {listing(cube.bands)}. Wavelengths are written as "865nm" or "400-900nm"'
            spectral = re.search(_UNIT, str(item)) or str(item).casefold() in COMMON_NAMES
            if spectral and cube.bands.wavelengths is None:
                fix = "Its wavelengths are unknown: state them with `wavelengths`"
            raise InputError(f"{name} has no band {item}. {fix}.")
        asked += found
        insisted.update(single)
    asked = list(dict.fromkeys(asked))
    kept = [index for index in asked if index in insisted or not channels[index].flaw]
    if not kept:
        raise InputError(f"No usable band of {name} is selected. Choose others with `bands`.")
    dropped = [(str(channels[index].band), channels[index].flaw) for index in sorted(set(asked) - set(kept))]
    return cube.pick(kept).with_channels(flaw="").knowing(dropped=(*cube.facts.dropped, *dropped))


def spelt_out(wanted: Any, bands: Bands) -> Any:
    """The selection with slices and pairs of wavelengths as text, which JSON can hold.

    A pair within a list is always in nm. A tuple on its own is, if it cannot be two band numbers.
    """
    if wanted is None or isinstance(wanted, str):
        return wanted
    if isinstance(wanted, tuple) and _is_pair(wanted) and not all(one_band(bands, n) for n in items(wanted)):
        wanted = [wanted]
    parts = wanted if isinstance(wanted, list | tuple) else [wanted]
    return [
        f"{item.start or 0}-{item.stop or 10**6}nm" if isinstance(item, slice) else item
        for part in parts
        for item in items(slice(*part) if _is_pair(part) else part, bands)
    ]


def _is_pair(item: Any) -> bool:
    return isinstance(item, list | tuple) and len(item) == 2 and all(isinstance(n, Real) for n in item)


def items(wanted: Any, bands: Iterable[Band] = ()) -> list:
    """One item or many as a list, with text split at commas unless it is a band's name."""
    if isinstance(wanted, str):
        whole = any(band.label == wanted for band in bands)
        return [wanted] if whole else [part.strip() for part in wanted.split(",") if part.strip()]
    if isinstance(wanted, Iterable):
        return [item for part in np.asarray(wanted, object).ravel() for item in items(part, bands)]
    return [wanted.item() if isinstance(wanted, np.generic) else wanted]


def named(bands: Bands, item: Any) -> int | None:
    """The band with this name or number."""
    if isinstance(item, str):
        key = Band(item).key
        for same in (lambda band: band.label == item, lambda band: band.key == key):
            if found := [index for index, band in enumerate(bands) if same(band)]:
                return found[0]
        item = int(item) if item.isdecimal() else None
    numbers = _numbers(bands)
    return numbers.index(item) if isinstance(item, int | float) and item in numbers else None


def by_common_name(bands: Bands, name: Any) -> int | None:
    """The band whose wavelength best fits a name such as "red" or "nir"."""
    ideal, low, high = COMMON_NAMES.get(str(name).casefold(), (0, 0, 0))
    fitting = {i: abs(nm - ideal) for i, nm in enumerate(bands.column("wavelength")) if low <= nm < high}
    return min(fitting, key=fitting.__getitem__, default=None)


def nanometres(item: Any) -> float | None:
    """A wavelength such as 650, "650nm" or "0.65um"."""
    found = re.fullmatch(rf"({_NUMBER})(?:{_UNIT})?", str(item), re.IGNORECASE)
    return _in_nm(found[1], found[2]) if found else None


def _in_nm(number: str | float, unit: str | None) -> float:
    return round(float(number) * (1 if (unit or "nm").lower() == "nm" else 1000), 6)


def _numbers(bands: Bands) -> list:
    return list(range(1, len(bands) + 1)) if bands.named else [band.label for band in bands]


def _on_each_date(bands: Bands, find: Any, item: Any) -> list[int]:
    first = Bands(band.undated for band in bands if band.date == bands.dates[0])
    labels = {first[index].label for index in find(first, item)}
    dated = [index for index, band in enumerate(bands) if band.date and band.undated.label in labels]
    layers = [index for index, band in enumerate(bands) if not band.date]
    return dated or [index for index in layers if bands[index].key == Band(item).key]


def one_band(bands: Bands, item: Any) -> list[int]:
    """The index of the band with this number, name or wavelength: on each date, or none."""
    if bands.dates and not any(band.label == item for band in bands):
        return _on_each_date(bands, one_band, item)
    if (index := named(bands, item)) is not None or (index := by_common_name(bands, item)) is not None:
        return [index]
    if isinstance(item, str) and item[-1:] in "mM" and (wavelength := nanometres(item)):
        distance = np.nan_to_num(abs(bands.column("wavelength") - wavelength), nan=np.inf)
        nearest = int(distance.argmin())
        return [nearest] if distance[nearest] <= max(bands[nearest].fwhm or 0, 20) else []
    return []


def in_range(bands: Bands, item: Any) -> list[int]:
    """The bands in "3-7" or "400-900nm". Both ends count."""
    if bands.dates:
        return _on_each_date(bands, in_range, item)
    if not (found := _RANGE.fullmatch(str(item))):
        return []
    if unit := found[4] or found[2]:
        low, high, values = (
            _in_nm(found[1], found[2] or unit),
            _in_nm(found[3], unit),
            bands.column("wavelength"),
        )
    else:
        low, high, values = float(found[1]), float(found[3]), np.array(_numbers(bands))
        if high > values.max():
            raise InputError(
                f"The bands {item} go past the last, {values.max()}. For wavelengths, write {item}nm."
            )
    return np.flatnonzero((values >= low) & (values <= high)).tolist()
