"""Sound files that are not read as scenes, and what to do with them."""

from pathlib import Path

from rasterio.drivers import raster_driver_extensions

from ...core.errors import InputError
from ...geo import paths
from .product_cubes import matching

HDF4 = b"\x0e\x03\x13\x01"


def refuse_unread(path: str, known: bool) -> None:
    """`known` says whether a sensor claims the file."""
    name = paths.shown(path)
    if not known and matching(r"(.*_)?MTL\.txt", path):
        raise InputError(
            f"{name} is Landsat metadata under a name that hyperclass does not know: renamed, of MSS, or "
            'from before 2012. Give its band files instead, such as "*_B[1-5]*.TIF", or download the scene '
            "again as Collection 2."
        )
    if matching(r"(ang|AV[35])\d{8}t\d{6}.*_(UNC|ATM)(_ORT)?(\.(hdr|img|bin|nc))?", path):
        raise InputError(f"{name} holds AVIRIS's uncertainty or atmosphere. Give the RFL file instead.")
    if matching(r".*\.(hdf4?|h4|he4)", path) and _is_hdf4(path) and "hdf" not in raster_driver_extensions():
        raise InputError(
            f"{name} is HDF4, as MODIS and ASTER products are, which this build of GDAL cannot read. "
            "Convert its bands to GeoTIFF with QGIS or gdal_translate -sds, or order them as GeoTIFF from "
            "NASA's AppEEARS."
        )


def _is_hdf4(path: str) -> bool:
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(len(HDF4)) == HDF4
