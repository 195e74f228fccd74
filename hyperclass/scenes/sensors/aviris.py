"""AVIRIS and AVIRIS-NG flight lines: ENVI files whose headers leave things out, or netCDF."""

import re

import numpy as np
from affine import Affine
from rasterio.crs import CRS

from ...core.wavelengths import number_list
from ...geo import paths
from ...geo.cube import Cube
from ...geo.grid import Grid
from ...geo.rasters import open_raster
from ...geo.readers import hdf5
from .product_cubes import WATER_VAPOUR, reflectance

_FLIGHT = r"(ang\d{8}t\d{6}|f\d{6}t\d\dp\d\dr\d\d)"
_SIDE_PRODUCT = r"(?!.*_(h2o|glt|igm|loc|obs|eph|unc|uncert|readme)(?![a-z]))"
PRODUCT = rf"(?P<id>{_FLIGHT}{_SIDE_PRODUCT}[^.]*(corr|rfl|rdn)[^.]*)(\.(hdr|img|bin|nc))?"
FILL = -9999


def read(path: str) -> Cube:
    name = paths.name(path).lower()
    cube = _netcdf(path) if name.endswith(".nc") else open_raster(path)
    if np.isnan(cube.channels[0].nodata):
        cube = cube.with_channels(nodata=FILL)
    if not any(channel.flaw for channel in cube.channels):
        cube = cube.without_ranges(WATER_VAPOUR)
    kind = "AVIRIS-NG" if name.startswith("ang") else "AVIRIS"
    if re.search("corr|rfl", name):
        scaled = cube.reader.dtype.kind == "f" or cube.channels[0].scale != 1
        return cube.knowing(kind=kind, units="reflectance" if scaled else "")
    return cube.knowing(kind=kind, units="radiance")


def _netcdf(path: str) -> Cube:
    with hdf5.opened(path) as file:
        group, mapping = file["reflectance"], file["transverse_mercator"].attrs
        reader = hdf5.reader(group["reflectance"], "byx")
        transform = Affine.from_gdal(*number_list(hdf5.plain(mapping["GeoTransform"])))
        grid = Grid(*reader.shape[1:], transform, CRS.from_wkt(hdf5.plain(mapping["spatial_ref"])))
        return reflectance(
            reader, grid, path, "", group["wavelength"][()], group["fwhm"][()] if "fwhm" in group else ()
        )
