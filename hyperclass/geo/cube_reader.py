"""A cube's values as the kernels take them: cropped, masked and, along time, filled."""

from collections.abc import Callable, Sequence

import numpy as np

from ..core.addresses import is_url
from ..core.bands import Bands
from ..core.coding import Coding, without_collar
from .cube import Cube
from .readers.base import Reader, extent

FLOAT = np.dtype("float32")


def filling_of(cube: Cube, indices: Sequence[int]) -> Callable[[np.ndarray, Coding], np.ndarray] | None:
    """What makes these bands of their `sources`, if the cube is a stack."""
    if not cube.is_stack:
        return None
    from ..core.gap_filling import Filling  # Numba is slow to import

    observed = Bands(channel.band for channel in cube.sources(indices))
    return Filling.of(Bands(cube.bands[index] for index in indices), observed)


class Encoding:
    """Turns what a cube's reader gives for some bands into values that `coding` describes."""

    def __init__(self, cube: Cube, indices: Sequence[int] | None = None) -> None:
        wanted = list(range(len(cube.channels)) if indices is None else indices)
        channels = cube.sources(wanted)
        self.filling = filling_of(cube, wanted)
        self.stored_bands = [channel.index for channel in channels] + [band.index for band in cube.quality]
        self.masks, self.quality, self.collar = cube.masks + cube.clouds, cube.quality, cube.collar
        self.hides = bool(self.masks or self.quality) or self.collar is not None
        table = np.array([(channel.scale, channel.offset, channel.nodata) for channel in channels], float).T
        own = (
            FLOAT if cube.reader.dtype in ("float16", "longdouble") else cube.reader.dtype
        )  # unknown to Numba
        with np.errstate(over="ignore", invalid="ignore"):
            self.stored_coding = Coding(*table.astype(FLOAT, order="C"))
            fill = table[2].astype(own)
            storable = fill.dtype.kind == "f" or bool((fill == table[2]).all())
        self.fill = (fill if storable else self.stored_coding.nodata)[:, None, None]
        hidden_dtype = FLOAT if self.collar is not None else self.fill.dtype
        self.stored_dtype = hidden_dtype if self.hides else own
        self.dtype = FLOAT if self.filling else self.stored_dtype
        self.coding = Coding.plain(len(wanted)) if self.filling else self.stored_coding

    def encode(self, read: Callable[[], np.ndarray], rows: slice, cols: slice) -> np.ndarray:
        """The values of a window of the frame. `read` is not called if the masks hide all of it."""
        hidden = np.logical_or.reduce([mask(rows, cols) for mask in self.masks])
        if self.masks and hidden.all():
            values = np.empty((len(self.fill), *extent(rows, cols)), self.stored_dtype)
            values[:] = self.fill
        else:
            values, layers = np.split(read(), [len(self.fill)])
            values = without_collar(values, self.collar).astype(self.stored_dtype, copy=False)
            marked = [
                (band.covers, band.clouds.among(layer))
                for band, layer in zip(self.quality, layers, strict=True)
            ]
            for covers, pixels in ((None, hidden), *marked):
                if pixels.any():
                    values = values if values.flags.writeable else values.copy("K")
                    self._hide(values, pixels, covers)
        return self.filling(values, self.stored_coding) if self.filling else values

    def _hide(self, values: np.ndarray, pixels: np.ndarray, covers: frozenset[int] | None) -> None:
        if covers is not None:
            for band, fill, index in zip(values, self.fill, self.stored_bands, strict=False):
                if index in covers:
                    np.copyto(band, fill, where=pixels)
        elif len(values) > 1 and values.strides[0] == values.itemsize:
            values.transpose(1, 2, 0)[pixels] = self.fill.ravel()
        else:
            np.copyto(values, self.fill, where=pixels)


class CubeReader(Reader):
    """Gives values that `coding` describes, in the cube's own rows and columns."""

    def __init__(self, cube: Cube, indices: Sequence[int] | None = None) -> None:
        self.cube = cube
        self.indices = list(range(len(cube.channels)) if indices is None else indices)
        self.encoding = Encoding(cube, self.indices)
        self.coding = self.encoding.coding
        self.shape, self.dtype = (len(self.indices), *cube.grid.shape), self.encoding.dtype
        self.block, self.compressed = cube.reader.block, cube.reader.compressed
        self.remote = any(map(is_url, cube.facts.files))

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

    def physical(self, rows: slice, cols: slice) -> np.ndarray:
        return self.coding.decode(self.whole(rows, cols))
