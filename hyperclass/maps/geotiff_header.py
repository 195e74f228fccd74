"""What a GeoTIFF says of itself. GDAL encodes that, in a file of one pixel."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import rasterio
import tifffile

from ..core.limits import TILE, fitted
from ..geo.control import control_points
from ..geo.datasets import environment
from ..geo.grid import Grid

NODATA_TAG = 42113
# Pixel scale, tie points, transformation, GeoKeys (three), GDAL's metadata and no-data value, and RPCs.
GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 42112, NODATA_TAG, 50844)


@dataclass(frozen=True)
class Header:
    grid: Grid
    names: Sequence[str]  # of the bands
    dtype: str = "float32"
    nodata: float = np.nan
    tags: Mapping[str, str] = field(default_factory=dict)
    colours: Mapping[int, str] | None = None  # the colour table of a one-band file
    rgb: bool = False
    side: int = TILE  # of a square tile
    overviews: bool = True

    @property
    def tile(self) -> tuple[int, int]:
        return fitted(self.side, self.grid.shape)


def geotiff_tags(header: Header) -> tuple[list[tuple], bool]:
    """The tags for tifffile, and whether they hold the CRS: GeoTIFF has no keys for some projections."""
    grid = header.grid
    # Given the identity transform, QGIS would draw the map upside down.
    place = {"crs": grid.crs, "transform": grid.transform if grid.georeferenced else None}
    with rasterio.MemoryFile() as memory, environment(GDAL_PAM_ENABLED=False):
        with memory.open(
            driver="GTiff",
            height=1,
            width=1,
            count=len(header.names),
            dtype=header.dtype,
            nodata=header.nodata,
            photometric="rgb" if header.rgb else "minisblack",
            endianness="little",
            **(control_points(grid) or place),
        ) as model:
            model.descriptions = tuple(header.names)
            model.update_tags(**header.tags)
        with memory.open() as model:
            holds_crs = model.crs is not None
        with tifffile.TiffFile(io.BytesIO(memory.read())) as tiff:
            tags = [tag.astuple() for tag in tiff.pages.first.tags if tag.code in GEO_TAGS]
    # Text may end in a spare null byte, of which GDAL would complain on every read.
    return [
        (code, kind, count, value.rstrip(b"\0") if kind == tifffile.DATATYPE.ASCII else value, once)
        for code, kind, count, value, once in tags
    ], holds_crs
