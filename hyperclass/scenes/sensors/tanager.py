"""Planet's Tanager, orthorectified surface reflectance."""

import re
from dataclasses import replace

from affine import Affine
from rasterio.crs import CRS

from ...core.errors import InputError
from ...core.wavelengths import number_list
from ...geo.cube import Cube
from ...geo.grid import Grid
from ...geo.masks import Flags
from ...geo.readers import hdf5
from .product_cubes import leaving_out, reflectance

PRODUCT = r".*\.h5"
GRID = "HDFEOS/GRIDS/HYP"
CLOUDS = ("beta_cloud_mask", "beta_cirrus_mask")


def read(path: str) -> Cube | None:
    with hdf5.opened(path) as file:
        if f"{GRID}/Data Fields/surface_reflectance" not in file:
            if GRID in file or "HDFEOS/SWATHS/HYP" in file:
                raise InputError(f"{path} is a Tanager swath or radiance product. Use the ortho_sr one.")
            return None
        fields = file[f"{GRID}/Data Fields"]
        data, layout = (
            fields["surface_reflectance"],
            hdf5.plain(file["HDFEOS INFORMATION/StructMetadata.0"][()]),
        )
        (west, north), (east, south) = (
            number_list(re.findall(rf"{key}=\((.*?)\)", layout)[0])
            for key in ("UpperLeftPointMtrs", "LowerRightMtrs")
        )
        _, height, width = data.shape
        transform = Affine((east - west) / width, 0, west, 0, (south - north) / height, north)
        grid = Grid(height, width, transform, CRS.from_epsg(int(hdf5.plain(file[GRID].attrs["epsg_code"]))))
        cube = reflectance(
            hdf5.reader(data, "byx"), grid, path, "Tanager", data.attrs["wavelengths"], data.attrs["fwhm"]
        )
        cube = cube.with_channels(nodata=hdf5.plain(data.attrs.get("_FillValue", -9999)))
        cube = cube.flagging(data.attrs["good_wavelengths"] == 0, "marked bad in the file")

        def flags(*names: str) -> tuple[Flags, ...]:
            return tuple(
                Flags(hdf5.reader(fields[name], "yx"), codes=[1]) for name in names if name in fields
            )

        clouds = tuple(name for name in CLOUDS if name in fields)
        others = [name for name in fields if name not in ("surface_reflectance", "nodata_pixels", *clouds)]
        cube = replace(cube, masks=flags("nodata_pixels"), clouds=flags(*clouds))
        return leaving_out(cube, others, "not reflectance").knowing(masked_by=clouds)
