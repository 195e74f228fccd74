"""A scene before it becomes an array: a reader, and what its values mean."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..core.bands import Band, Bands
from ..core.provenance import Origin
from .gap_filling import fill_gaps
from .grid import Grid
from .readers.base import Reader, extent, take

FLOAT = np.dtype("float32")

# For a window of the reader, True where pixels are to be left out.
Mask = Callable[[slice, slice], np.ndarray]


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
class Facts:
    """What is known of a scene, beyond how to read it."""

    name: str = "the scene"
    kind: str = ""  # the sensor or format
    units: str = ""
    date: str = ""
    files: tuple[str, ...] = ()
    rgb: tuple[str | int, ...] = ()  # the labels of the bands that the file calls red, green and blue
    dropped: tuple[tuple[str, str], ...] = ()  # band and reason
    notes: tuple[str, ...] = ()
    origin: Origin | None = None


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
    chunks: tuple[int, int] | None = None  # if the user chose them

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


class Encoding:
    """Turns what a cube's reader gives for some bands into what the kernels take, and that into floats."""

    def __init__(self, cube: Cube, indices: Sequence[int] | None = None) -> None:
        wanted = list(range(len(cube.channels)) if indices is None else indices)
        needed = wanted
        self.dated = None
        if len(cube.bands.dates) > 1:  # a gap is filled from the same band on the other dates
            series = {cube.bands[index].undated.label for index in wanted}
            needed = [index for index, band in enumerate(cube.bands) if band.undated.label in series]
            self.dated = Bands(cube.bands[index] for index in needed)
            self.wanted = [needed.index(index) for index in wanted]
        channels = [cube.channels[index] for index in needed]
        self.stored_bands = [channel.index for channel in channels]
        self.masks = cube.masks + cube.clouds
        table = np.array([(channel.scale, channel.offset, channel.nodata) for channel in channels], float).T
        with np.errstate(over="ignore", invalid="ignore"):
            self.stored_rule = table.astype(FLOAT, order="C")
            fill = table[2].astype(cube.reader.dtype)
            storable = fill.dtype.kind == "f" or bool((fill == table[2]).all())
        self.fill = (fill if storable else self.stored_rule[2])[:, None, None]
        self.stored_dtype = self.fill.dtype if self.masks else cube.reader.dtype
        self.dtype = FLOAT if self.dated else self.stored_dtype
        plain = np.repeat(np.array([[1], [0], [np.nan]], FLOAT), len(wanted), axis=1)
        self.rule = plain if self.dated else self.stored_rule

    def encode(self, read: Callable[[], np.ndarray], rows: slice, cols: slice) -> np.ndarray:
        """The values of a window of the frame. `read` is not called if the masks hide all of it."""
        hidden = np.logical_or.reduce([mask(rows, cols) for mask in self.masks])
        if self.masks and hidden.all():
            values = np.empty((len(self.fill), *extent(rows, cols)), self.stored_dtype)
            values[:] = self.fill
        else:
            values = read().astype(self.stored_dtype, copy=False)
            if hidden.any():
                values = values if values.flags.writeable else values.copy("K")
                _hide(values, hidden, self.fill)
        if self.dated:
            return take(fill_gaps(_decode(values, self.stored_rule, "C"), self.dated), self.wanted)
        return values

    def decode(self, values: np.ndarray) -> np.ndarray:
        """Physical values, for any array whose first axis is the band."""
        return _decode(values, self.rule)


def _hide(values: np.ndarray, hidden: np.ndarray, fill: np.ndarray) -> None:
    if len(values) > 1 and values.strides[0] == values.itemsize:
        values.transpose(1, 2, 0)[hidden] = fill.ravel()
    else:
        np.copyto(values, fill, where=hidden)


def _decode(stored: np.ndarray, rule: np.ndarray, order: Any = "K") -> np.ndarray:
    scale, offset, nodata = rule
    per_band = (-1,) + (1,) * (stored.ndim - 1)
    with np.errstate(over="ignore", invalid="ignore"):
        values = stored.astype(FLOAT, order)
        missing = values == nodata.reshape(per_band)
        if (scale != 1).any() or offset.any():
            values *= scale.reshape(per_band)
            values += offset.reshape(per_band)
    if stored.dtype.kind == "f":
        missing |= np.isinf(values)
    np.copyto(values, np.nan, where=missing)
    return values


class CubeReader(Reader):
    """A cube's encoded values: cropped, masked and, along time, filled."""

    def __init__(self, cube: Cube, indices: Sequence[int] | None = None) -> None:
        self.cube = cube
        self.indices = list(range(len(cube.channels)) if indices is None else indices)
        self.encoding = Encoding(cube, self.indices)
        self.shape, self.dtype = (len(self.indices), *cube.grid.shape), self.encoding.dtype
        self.block, self.compressed = cube.reader.block, cube.reader.compressed

    def read(self, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray:
        everything = list(bands) == list(range(self.shape[0]))
        encoding = (
            self.encoding if everything else Encoding(self.cube, [self.indices[band] for band in bands])
        )
        window = self.cube.in_frame(rows, cols)
        values = encoding.encode(lambda: self.cube.reader.read(encoding.stored_bands, *window), *window)
        return values.astype(self.dtype, copy=False)

    def whole(self, rows: slice, cols: slice) -> np.ndarray:
        return self.read(range(self.shape[0]), rows, cols)
