"""A raster before it becomes an array: a reader, and what its values mean."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..core.bands import Band, Bands
from ..core.wavelengths import in_nanometres
from .grid import Grid
from .masks import Marks
from .readers.base import Reader

# For a window of the reader, True where pixels are to be left out.
type Mask = Callable[[slice, slice], np.ndarray]


@dataclass(frozen=True)
class Channel:
    """One stored band. Its physical value is `stored * scale + offset`."""

    index: int  # in the reader
    band: Band
    scale: float = 1.0
    offset: float = 0.0
    nodata: float = np.nan
    flaw: str = ""  # why it is dropped unless the user asks for it
    file: tuple[str, int] | None = None  # the path and band number, if GDAL reads it


@dataclass(frozen=True)
class QualityBand:
    index: int  # in the reader
    clouds: Marks
    fill: Marks | None  # what it still hides if clouds are kept
    covers: frozenset[int] | None = None  # the indices of the bands of its date; by default all


@dataclass(frozen=True)
class Facts:
    """What is known of a scene, beyond how to read it."""

    name: str = "the scene"
    kind: str = ""  # the sensor or format
    units: str = ""
    date: str = ""
    files: tuple[str, ...] = ()
    rgb: tuple[str | int, ...] = ()  # the labels of the bands that the file calls red, green and blue
    dropped: tuple[tuple[str, str], ...] = ()  # each band or layer that is left out, and the reason
    masked_by: tuple[str, ...] = ()  # the quality layers that are applied as cloud masks
    user_masks: tuple[str, ...] = ()  # the user's own mask and area of interest
    notes: tuple[str, ...] = ()
    time: str = ""  # as HHMMSS, where a sensor may see a place twice in a day


@dataclass(frozen=True, eq=False, repr=False)
class Cube:
    reader: Reader
    frame: Grid  # the reader's
    channels: tuple[Channel, ...]
    facts: Facts = field(default_factory=Facts)
    masks: tuple[Mask, ...] = ()
    clouds: tuple[Mask, ...] = ()
    if_clouds_kept: tuple[Mask, ...] = ()  # for the fill that the masks in `clouds` hide too
    window: tuple[slice, slice] = (slice(0, None), slice(0, None))  # the part of the frame that is the scene
    quality: tuple[QualityBand, ...] = ()  # masks among the reader's own bands
    collar: float | None = None  # the stored value that means no data where all bands have it
    chunks: tuple[int, int] | None = None  # if the user chose them
    observed: tuple[Channel, ...] = ()  # if the dated channels are steps: those that they are made from

    def __deepcopy__(self, memo: dict) -> Self:
        return self  # it never changes, and may hold a large array

    @cached_property
    def grid(self) -> Grid:
        return self.frame.window(*self.window)

    @cached_property
    def bands(self) -> Bands:
        return Bands(channel.band for channel in self.channels)

    def pick(self, indices: Sequence[int]) -> Self:
        return replace(self, channels=tuple(self.channels[index] for index in indices))

    def in_date_order(self) -> Self:
        return self.pick([index for date in self.bands.by_date() for index in date])

    @property
    def is_stack(self) -> bool:
        return bool(self.observed) or len(self.bands.dates) > 1

    def sources(self, indices: Sequence[int]) -> list[Channel]:
        """What must be read for these bands: of a stack, the same bands on every date."""
        channels = [self.channels[index] for index in indices]
        if not self.is_stack:
            return channels
        series = {channel.band.undated.label for channel in channels if channel.band.date}
        dated = [c for c in self.observed or self.channels if c.band.date and c.band.undated.label in series]
        return dated + [channel for channel in channels if not channel.band.date]

    def unfilled(self, indices: Sequence[int]) -> Self:
        """The `sources` with their gaps, as plain bands."""
        return replace(self, channels=tuple(self.sources(indices)), observed=()).with_channels(date=None)

    def crop(self, rows: slice, cols: slice) -> Self:
        return replace(self, window=self.in_frame(rows, cols))

    def in_frame(self, rows: slice, cols: slice) -> tuple[slice, slice]:
        top, left = self.window[0].start, self.window[1].start
        return (
            slice(rows.start + top, rows.stop + top, rows.step or 1),
            slice(cols.start + left, cols.stop + left, cols.step or 1),
        )

    def knowing(self, **facts: Any) -> Self:
        return replace(self, facts=replace(self.facts, **facts))

    def noting(self, note: str) -> Self:
        return self.knowing(notes=(*self.facts.notes, note))

    def with_channels(self, **columns: Any) -> Self:
        """Set fields of the channels or of their bands, each to one value for all or to one for each."""
        channels = list(self.channels)
        for name, values in columns.items():
            each = list(values) if isinstance(values, list | tuple | np.ndarray) else [values] * len(channels)
            for i, (channel, value) in enumerate(zip(channels, each, strict=True)):
                change = {name: value.item() if isinstance(value, np.generic) else value}
                if hasattr(channel.band, name):
                    change = {"band": replace(channel.band, **change)}
                channels[i] = replace(channel, **change)
        return replace(self, channels=tuple(channels))

    def flagging(self, flawed: Sequence[bool] | np.ndarray, flaw: str) -> Self:
        pairs = zip(self.channels, flawed, strict=True)
        return self.with_channels(flaw=[channel.flaw or (flaw if bad else "") for channel, bad in pairs])

    def with_wavelengths(self, centres: Any, widths: Any = (), unit: str | None = "nm") -> Self:
        return self.with_channels(band=in_nanometres(self.bands, centres, widths, unit, self.facts.name))

    def without_ranges(self, ranges: Sequence[Sequence[float]]) -> Self:
        centres = self.bands.column("wavelength")
        return self.flagging(
            np.any([(centres >= low) & (centres <= high) for low, high in ranges], 0), "water vapour"
        )
