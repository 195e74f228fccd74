"""Virtual rasters: views for QGIS that GDAL works out as it draws, and that cost no pixels on disk."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from ..geo.control import control_points
from ..geo.grid import Grid
from .markup import element


class Source(NamedTuple):
    path: str  # relative to the virtual raster
    band: int
    grid: Grid
    scale: float
    offset: float
    nodata: float


def rejections(map_path: Path, grid: Grid, min_credibility: float) -> Element:
    """0 where kept, 1 where ambiguous, 2 where unknown: `rejected` times a step in credibility."""
    limit = np.float32(min_credibility)
    step = f"{float(limit) - 1e-9!r}:2,{float(limit)!r}:1"
    band = _band(
        1,
        element("PixelFunctionType", text="mul"),
        element("PixelFunctionArguments", propagateNoData="true"),  # or GDAL 3.12 paints no-data as unknown
        element("SimpleSource", *_reference(map_path.name, 4, grid, grid)),
        element("ComplexSource", *_reference(map_path.name, 3, grid, grid), element("LUT", text=step)),
        subClass="VRTDerivedRasterBand",
    )
    return _dataset(grid, [band])


def stack(sources: Iterable[Source], grid: Grid) -> Element:
    """Bands of other files, in physical units, cut to the grid."""
    bands = (
        _band(
            number,
            element(
                "ComplexSource",
                *_reference(source.path, source.band, source.grid, grid),
                element("ScaleRatio", text=source.scale),
                element("ScaleOffset", text=source.offset),
                element("NODATA", text=source.nodata),
            ),
        )
        for number, source in enumerate(sources, 1)
    )
    return _dataset(grid, bands)


def _dataset(grid: Grid, bands: Iterable[Element]) -> Element:
    dataset = element("VRTDataset", *bands, rasterXSize=grid.width, rasterYSize=grid.height)
    if control := control_points(grid):
        if rpcs := control.get("rpcs"):
            items = (element("MDI", text=value, key=key) for key, value in rpcs.to_gdal().items())
            dataset.insert(0, element("Metadata", *items, domain="RPC"))
        points = [
            element("GCP", Pixel=p.col, Line=p.row, X=p.x, Y=p.y, Z=p.z) for p in control.get("gcps", ())
        ]
        if points:
            dataset.insert(0, element("GCPList", *points, Projection=control["crs"].to_wkt()))
    elif grid.georeferenced:
        dataset.insert(0, element("GeoTransform", text=",".join(map(str, grid.transform.to_gdal()))))
    if grid.crs:
        dataset.insert(0, element("SRS", text=grid.crs.to_wkt()))
    return dataset


def _band(number: int, *children: Element, **attributes: str) -> Element:
    nodata = element("NoDataValue", text="nan")
    return element("VRTRasterBand", nodata, *children, dataType="Float32", band=number, **attributes)


def _reference(path: str, band: int, source: Grid, grid: Grid) -> list[Element]:
    to_source = ~source.transform @ grid.transform
    left, top, width, height = (
        round(value, 6)
        for value in (to_source.c, to_source.f, to_source.a * grid.width, to_source.e * grid.height)
    )
    return [
        element("SourceFilename", text=path, relativeToVRT=1),
        element("SourceBand", text=band),
        element("SrcRect", xOff=left, yOff=top, xSize=width, ySize=height),
        element("DstRect", xOff=0, yOff=0, xSize=grid.width, ySize=grid.height),
    ]
