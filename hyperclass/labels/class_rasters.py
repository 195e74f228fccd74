"""One band of class codes, from a file or an array: labels, or another tool's map."""

from pathlib import Path

import numpy as np
import xarray as xr

from ..core.errors import InputError
from ..geo.cube_reader import CubeReader
from ..geo.datasets import opened
from ..geo.grid import Window
from ..geo.matlab import is_matlab, open_matlab
from ..geo.rasters import open_raster
from ..geo.xarrays import from_plane
from .categories import read_categories
from .legend import Legend


class ClassRaster:
    def __init__(self, source: Path | np.ndarray | xr.DataArray) -> None:
        self.names: dict[int, str] = {}
        self.colours: dict[int, str] = {}
        if isinstance(source, Path) and is_matlab(source):
            self.name, cube = source.name, open_matlab(source, plane=True)
        elif isinstance(source, Path):
            self.name, cube = source.name, open_raster(source)
            if len(cube.channels) != 1:
                raise InputError(
                    f"{source} has {len(cube.channels)} bands, but a raster of classes has one. "
                    + (
                        "If its colours are classes, convert it to one band with a colour table, as GDAL's "
                        "rgb2pct does. If not, check the order of the inputs."
                        if len(cube.channels) in (3, 4) and cube.reader.dtype == "uint8"
                        else "Check the order of the inputs."
                    )
                )
            with opened(source) as dataset:
                self.names, self.colours = read_categories(dataset)
        else:
            self.name, cube = "the array", from_plane(source, "An array of classes")
        self.grid, self.nodata = cube.grid, cube.channels[0].nodata
        self.bare = np.isnan(self.nodata) and not isinstance(
            source, Path
        )  # with no way to state a background
        self._values = CubeReader(cube.with_channels(scale=1, offset=0))

    def read(self, window: Window) -> np.ma.MaskedArray:
        """The stored codes, masked where there is no data."""
        stored = self._values.whole(*(slice(span.start, span.stop, 1) for span in window))
        codes = np.ma.MaskedArray(stored[0], np.isnan(self._values.coding.decode(stored)[0]))
        if codes.dtype.kind == "f" and len(fractions := codes[codes != np.floor(codes)].compressed()):
            raise InputError(
                f"{self.name} holds {fractions[0]:.6g}, but classes are whole numbers. "
                "If it was resampled, do that again with nearest neighbour."
            )
        return codes

    def code(self, value: int, legend: Legend) -> int:
        """The code that the legend gives to a value of this raster."""
        code = legend.code(value, self.name, self.names.get(value))
        if value in self.colours:
            legend.colours.setdefault(code, self.colours[value])
        return code
