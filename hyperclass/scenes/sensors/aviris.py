"""Flight lines of AVIRIS, AVIRIS-NG, -3 and -5: ENVI files whose headers leave things out, or netCDF."""

import re
from dataclasses import replace

from affine import Affine
from rasterio.crs import CRS

from ...core.errors import InputError
from ...core.wavelengths import number_list
from ...geo.cube import Cube
from ...geo.grid import Grid
from ...geo.masks import Blank
from ...geo.rasters import open_raster
from ...geo.readers import hdf5
from .product_cubes import WATER_VAPOUR, filled_with, iso_date, leaving_out, matching, reflectance

_FLIGHT = r"((?P<instrument>ang|AV[35])(?P<day>\d{8})t\d{6}(_\d{3}(?=_))?|f(?P<old>\d{6})t\d\dp\d\dr\d\d)"
_SIDE = r".*[_.](h2o|atm|glt|igm|loc|obs|eph|unc|uncert|bandmask|ql|gain|rcc|spc|plog|readme)(?![a-z])"
_ENDING = r"(\.(hdr|img|bin|nc))?"
_REFLECTANCE = "corr|rfl|refl"
PRODUCT = rf"(?P<id>{_FLIGHT}(?!{_SIDE})[^.]*({_REFLECTANCE}|rdn)[^.]*){_ENDING}"
RANKED = tuple(
    rf"(?P<id>{_FLIGHT}){kind}"
    for kind in (
        rf"(?!{_SIDE})[^.]*({_REFLECTANCE})[^.]*{_ENDING}",
        rf"(?!{_SIDE})[^.]*rdn[^.]*{_ENDING}",
        rf"{_SIDE}.*",
    )
)
KINDS = {"": "AVIRIS", "ang": "AVIRIS-NG", "av3": "AVIRIS-3", "av5": "AVIRIS-5"}
FILL, CLASSIC_FILL = -9999, -50


def read(path: str) -> Cube:
    name = matching(PRODUCT, path)
    assert name
    cube = filled_with(_netcdf(path) if path.lower().endswith(".nc") else open_raster(path), FILL)
    if not any(channel.flaw for channel in cube.channels):
        cube = cube.without_ranges(WATER_VAPOUR)
    if name["old"]:  # in a single band, the same value is only noise
        spread = list(range(0, len(cube.channels), max(1, len(cube.channels) // 16)))
        cube = replace(cube, masks=(*cube.masks, Blank(cube.reader, spread, CLASSIC_FILL)))
    day = name["day"] or ("19" if name["old"] > "8" else "20") + name["old"]
    cube = cube.knowing(kind=KINDS[(name["instrument"] or "").lower()], date=iso_date(day))
    if re.search(_REFLECTANCE, name.string, re.IGNORECASE):
        scaled = cube.reader.dtype.kind == "f" or cube.channels[0].scale != 1
        return cube.knowing(units="reflectance" if scaled else "")
    return cube.knowing(units="radiance")


def _netcdf(path: str) -> Cube:
    with hdf5.opened(path) as file:
        quantity = "radiance" if "radiance" in file else "reflectance"
        group, table = file[quantity], file.get("geolocation_lookup_table/line")
        reader = hdf5.reader(group[quantity], "byx")
        if table is not None and table.shape != reader.shape[1:]:
            raise InputError(f"{path} is an AVIRIS swath, which has no map grid. Use the RFL_ORT file.")
        mapping = file["projection" if "projection" in file else "transverse_mercator"].attrs
        transform = Affine.from_gdal(*number_list(hdf5.plain(mapping["GeoTransform"])))
        grid = Grid(*reader.shape[1:], transform, CRS.from_wkt(hdf5.plain(mapping["spatial_ref"])))
        widths = group["fwhm"][()] if "fwhm" in group else ()
        cube = reflectance(reader, grid, path, "", group["wavelength"][()], widths)
        others = [name for name in ("aerosol_optical_thickness", "water_vapor") if name in file]
        return leaving_out(cube, others, f"not {quantity}")
