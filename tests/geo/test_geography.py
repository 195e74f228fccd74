"""Longitudes count round, and a map keeps whatever places its scene."""

import os
from types import SimpleNamespace

import cases
import geopandas as gpd
import numpy as np
import pyproj
import pytest
import rasterio
import shapely
import xarray as xr
from affine import Affine
from numpy.testing import assert_allclose, assert_array_equal
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC
from rasterio.transform import GCPTransformer, RPCTransformer
from scenes import products

import hyperclass as hc
from hyperclass.geo.grid import Grid
from hyperclass.labels.label_sources import read_labels
from hyperclass.scenes import sources

EAST, NORTH = pyproj.Transformer.from_crs(4326, 32760, always_xy=True).transform(180, -16.8)
GRIDS = {
    "0 to 360": (4326, Affine(0.01, 0, 298, 0, -0.01, -12)),
    "degrees across 180": (4326, Affine(0.01, 0, 179.705, 0, -0.01, -16)),
    "degrees across -180": (4326, Affine(0.01, 0, -180.295, 0, -0.01, -16)),
    "UTM across 180": (32760, Affine(30, 0, round(EAST) - 900, 0, -30, round(NORTH))),
}
INSIDE = np.pad(np.ones((30, 30), bool), ((20, 14), (20, 14)))


def in_degrees(shapes, crs, transform):
    """From pixels to longitudes between -180 and 180."""
    placed = gpd.GeoSeries(shapes).affine_transform(transform.to_shapely()).set_crs(crs).to_crs(4326)
    return placed.transform(lambda xy: np.c_[(xy[:, 0] + 180) % 360 - 180, xy[:, 1]])


@pytest.mark.parametrize(("crs", "transform"), GRIDS.values(), ids=GRIDS)
def test_shapes_find_the_scene_whatever_its_longitudes(tmp_path, crs, transform):
    path = cases.write_raster(tmp_path / "a.tif", cases.cube(), crs=crs, transform=transform)
    area = gpd.GeoDataFrame(
        {"class": [1]}, geometry=in_degrees([shapely.box(20, 20, 50, 50)], crs, transform)
    )
    assert_array_equal(hc.open_scene(path, mask=area)[0].isnull(), INSIDE)
    assert_array_equal(hc.open_scene(path, aoi=area), cases.cube()[:, 20:50, 20:50])
    samples = read_labels(area, Grid.of(hc.open_scene(path)))
    assert len(samples) == 900 and INSIDE[samples["row"], samples["col"]].all()
    (west, north), (east, south) = (
        in_degrees(shapely.points([20, 50], [20, 50]), crs, transform).get_coordinates().values
    )
    assert hc.open_scene(path, aoi=(west, south, east, north)).shape == pytest.approx((6, 30, 30), abs=1)


@pytest.mark.parametrize("turn", [-360, 0])
@pytest.mark.parametrize(("crs", "transform"), GRIDS.values(), ids=GRIDS)
def test_rasters_find_the_scene_whatever_their_longitudes(tmp_path, crs, transform, turn):
    scene = hc.open_scene(cases.write_raster(tmp_path / "a.tif", cases.cube(), crs=crs, transform=transform))
    lon, lat = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform(
        *np.meshgrid(scene.x, scene.y)
    )
    step, west = 0.03 if crs == 4326 else 0.001, lon[0, 0] % 360 - 0.0123
    columns = (np.arange(40) // 4 % 2 + 1).astype("uint8")
    own = Affine(step, 0, west + turn, 0, -1, lat.max() + 1)
    path = cases.write_raster(tmp_path / "l.tif", np.tile(columns, (1, 3, 1)), crs=4326, transform=own)
    expected = columns[((lon - west) % 360 // step).astype(int)]
    assert np.mean(hc.open_scene([scene, path]).values[-1] == expected) > 0.99
    samples = read_labels(path, Grid.of(scene))
    assert len(samples) == 64 * 64 and np.mean(samples["code"] == expected.ravel()) > 0.99


def test_a_shape_across_the_seam_of_a_global_grid_is_on_both_sides():
    grid = Grid(18, 36, Affine(10, 0, 0, 0, -10, 90), rasterio.CRS.from_epsg(4326))
    scene = xr.DataArray(np.ones((18, 36)), grid.coords(), ("y", "x"))
    hidden = hc.open_scene(scene, mask=gpd.GeoSeries([shapely.box(-20, 0, 10, 10)], crs=4326))[0].isnull()
    assert np.argwhere(hidden.values).tolist() == [[8, 0], [8, 34], [8, 35]]


def test_a_label_array_on_lat_and_lon_goes_by_its_coordinates():
    coords = {"lat": 50 - 0.01 * np.arange(64), "lon": (179.7 + 0.01 * np.arange(64) + 180) % 360 - 180}
    grid = Grid.of(hc.open_scene(xr.DataArray(cases.cube(), coords, ("band", "lat", "lon"))))
    samples = read_labels(xr.DataArray(cases.truth(), coords, ("lat", "lon")).sortby("lat").T, grid)
    assert_array_equal(samples["code"], cases.truth().ravel())


def test_backslashes_of_windows_do_not_merge_products(tmp_path, monkeypatch):
    folders = [
        products.landsat(tmp_path, np.ones((7, 4, 4)), np.ones((4, 4)), name)
        for name in (products.LANDSAT_8, products.LANDSAT_8.replace("192023", "192024"))
    ]
    files = [str(file) for file in tmp_path.rglob("*_B4.TIF")]
    monkeypatch.setattr(sources.glob, "glob", lambda *_, **__: [file.replace("/", "\\") for file in files])
    monkeypatch.setattr(sources, "os", SimpleNamespace(**vars(os) | {"sep": "\\"}))
    assert sorted(sources.resolve("*.TIF")) == sorted(files) and len(files) == len(folders)


@pytest.mark.parametrize("kind", ["gcps", "rpcs"])
def test_control_points_pass_to_a_part_of_the_map(tmp_path, model, kind):
    corners = [GroundControlPoint(r, c, *cases.TRANSFORM @ (c + r / 9, r)) for r in (0, 64) for c in (0, 64)]
    lon, lat, one = np.eye(20)[[1, 2, 0]].tolist()
    rpcs = RPC(0, 100, 52, 0.01, one, [-n for n in lat], 32, 32, 15, 0.01, one, lon, 32, 32)
    place = {"gcps": corners} if kind == "gcps" else {"rpcs": rpcs, "crs": None}
    path = cases.write_raster(tmp_path / "a.tif", cases.cube(), cases.NAMES, transform=None, **place)
    hc.write(hc.classify(path, model).isel(y=slice(10, 40), x=slice(5, None, 2)), tmp_path / "m.tif")
    hc.write(hc.rethreshold(tmp_path / "m.tif"), tmp_path / "again.tif")

    def position(file, row, col):
        with (
            rasterio.open(file) as own,
            GCPTransformer(own.gcps[0]) if kind == "gcps" else RPCTransformer(own.rpcs) as to,
        ):
            return to.xy(row, col)

    for name in ("m.tif", "m.rejections.vrt", "again.tif"):
        assert_allclose(position(tmp_path / name, 3, 4), position(path, 13, 13), rtol=1e-9)
    with pytest.raises(hc.InputError, match="gdalwarp"):
        hc.train(path, cases.polygons())


@pytest.mark.parametrize("cog", [False, True])
def test_a_crs_that_geotiff_has_no_keys_for(tmp_path, result, cog):
    crs = rasterio.CRS.from_string("+proj=eqearth +lon_0=150 +datum=WGS84")
    for _ in range(2):
        hc.write(result.rio.write_crs(crs), tmp_path / "m.tif", classes=True, composite=True, cog=cog)
    assert hc.open_map(tmp_path / "m.tif").rio.crs == hc.open_scene(tmp_path / "m.classes.tif").rio.crs == crs
    hc.write(result, tmp_path / "m.tif")
    assert hc.open_map(tmp_path / "m.tif").rio.crs == cases.CRS
