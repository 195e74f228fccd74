"""EMIT reflectance, masks and observation geometry, put on the map grid through their lookup table."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from affine import Affine
from rasterio.crs import CRS

from ...core.bands import Band
from ...core.errors import InputError
from ...geo import paths
from ...geo.cube import Channel, Cube, Facts
from ...geo.grid import Grid
from ...geo.readers import hdf5
from ...geo.readers.combined import LookedUp
from .band_files import Layers
from .product_cubes import iso_date, reflectance

# A granule's files share its time, but not their version: RFL_002 comes with MASK_003.
BAND_FILE = r"EMIT_L\d[A-Z]_(?P<layer>(?P<used>RFL|MASK)|[A-Z]+)_\d{3}_(?P<id>\d{8}T\d{6}).*\.nc"
LAYER_NAMES = {"mask": "mask_bands", "obs": "observation_bands"}
FILL = -9999
WATER_VAPOUR = ((1325, 1435), (1770, 1962))  # nm
CLOUD_LAYERS = r"(dilated |spectf-)?cloud flag|cirrus flag|spacecraft flag"  # the aggregate hides water too


def read_bands(files: list[str]) -> Cube:
    layers = Layers.named(sorted(files, key=paths.name), BAND_FILE)  # so that the newest version counts
    path = layers.given.get("RFL", files[0])
    cube = _cube(path, layers.get("MASK"))
    return layers.accounted(cube).knowing(date=iso_date(paths.name(path).split("_")[4][:8]))


def _cube(path: str, mask: str | None) -> Cube:
    kind = paths.name(path).split("_")[2].lower()
    if kind != "rfl" and kind not in LAYER_NAMES:
        raise InputError(f"{paths.shown(path)} is EMIT's {kind.upper()} file. Give the L2A RFL file instead.")
    with hdf5.opened(path) as file:
        swath = hdf5.reader(file["reflectance" if kind == "rfl" else kind], "yxb")
        height, width = file["location/glt_x"].shape
        transform = Affine.from_gdal(*np.ravel(file.attrs["geotransform"]).tolist())
        grid = Grid(height, width, transform, CRS.from_wkt(hdf5.plain(file.attrs["spatial_ref"])))
        bands = {name: dataset[()] for name, dataset in file["sensor_band_parameters"].items()}
    table = _Table(path, paths.stamp(path))
    reader = LookedUp(swath, grid.shape, table, FILL)
    if kind in LAYER_NAMES:
        names = map(hdf5.plain, bands[LAYER_NAMES[kind]])
        channels = tuple(Channel(index, Band(name), nodata=FILL) for index, name in enumerate(names))
        return Cube(reader, grid, channels, Facts(paths.shown(path), f"EMIT, {kind.upper()}", files=(path,)))
    cube = reflectance(reader, grid, path, "EMIT, Level 2A", bands["wavelengths"], bands["fwhm"])
    cube = cube.with_channels(nodata=FILL)
    if "good_wavelengths" in bands:
        cube = cube.flagging(bands["good_wavelengths"] == 0, "water vapour")
    else:
        cube = cube.without_ranges(WATER_VAPOUR)
    if mask is None:
        return cube
    clouds = _Clouds(mask, paths.stamp(mask), table)
    return replace(cube, clouds=(clouds,)).knowing(files=(path, mask), masked_by=("MASK",))


@dataclass(frozen=True)
class _Table:
    path: str
    version: object

    def __call__(self, rows: slice, cols: slice) -> tuple[np.ndarray, np.ndarray]:
        down, across = _positions(self)
        return down[rows, cols], across[rows, cols]


@dataclass(frozen=True)
class _Clouds:
    path: str
    version: object
    table: _Table

    def __call__(self, rows: slice, cols: slice) -> np.ndarray:
        return _cloudy(self)[self.table(rows, cols)]


# These planes are small, and may be compressed as one block, so each is read once.
@lru_cache(16)
def _positions(table: _Table) -> list[np.ndarray]:
    with hdf5.opened(table.path) as file:  # it counts from 1, with 0 for an empty cell
        return [(file[f"location/glt_{axis}"][()].clip(0) - 1).astype("int16") for axis in "yx"]


@lru_cache(16)
def _cloudy(clouds: _Clouds) -> np.ndarray:
    with hdf5.opened(clouds.path) as file:
        names = map(hdf5.plain, file["sensor_band_parameters/mask_bands"][()])
        layers = [index for index, name in enumerate(names) if re.fullmatch(CLOUD_LAYERS, name.lower())]
        return (file["mask"][()][..., layers] > 0).any(axis=2)
