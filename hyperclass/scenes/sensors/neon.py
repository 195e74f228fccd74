"""Reflectance from NEON's Airborne Observation Platform."""

from affine import Affine
from rasterio.crs import CRS

from ...geo.cube import Cube
from ...geo.envi import anchored
from ...geo.grid import Grid
from ...geo.readers import hdf5
from .product_cubes import WATER_VAPOUR, leaving_out, reflectance

PRODUCT = r".*\.h5"


def read(path: str) -> Cube | None:
    with hdf5.opened(path) as file:
        site = next((name for name in file if f"{name}/Reflectance/Reflectance_Data" in file), None)
        if site is None:
            return None
        group = file[f"{site}/Reflectance"]
        data, system, spectral = (
            group[name]
            for name in ("Reflectance_Data", "Metadata/Coordinate_System", "Metadata/Spectral_Data")
        )
        map_info = hdf5.plain(system["Map_Info"][()])
        across, down = map(float, map_info.split(",")[5:7])
        crs = CRS.from_epsg(int(hdf5.plain(system["EPSG Code"][()])))
        grid = Grid(data.shape[0], data.shape[1], anchored(Affine.scale(across, -down), map_info), crs)
        widths = spectral["FWHM"][()] if "FWHM" in spectral else ()
        cube = reflectance(
            hdf5.reader(data, "yxb"), grid, path, "NEON AOP", spectral["Wavelength"][()], widths
        )
        cube = leaving_out(cube, group.get("Metadata/Ancillary_Imagery", ()), "not reflectance")
        divisor, fill = (
            float(hdf5.plain(data.attrs[name])) for name in ("Scale_Factor", "Data_Ignore_Value")
        )
        windows = [
            group.attrs.get(f"Band_Window_{n}_Nanometers", usual) for n, usual in enumerate(WATER_VAPOUR, 1)
        ]
    return cube.with_channels(scale=1 / divisor, nodata=fill).without_ranges(windows)
