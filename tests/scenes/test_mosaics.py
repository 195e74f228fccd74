"""Tiles as one scene, against the array that they were cut from, and GDAL's warper."""

import pickle

import cases
import numpy as np
import pytest
import rasterio
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from rasterio.warp import reproject, transform

import hyperclass as hc
from hyperclass.geo.cube_reader import CubeReader
from hyperclass.geo.grid import Grid
from hyperclass.scenes.scene import cube_of

STORED = (cases.cube().clip(0.001) * 1e4).round().astype("uint16")


def tile(path, values, rows, cols, names=cases.NAMES, **options):
    path.parent.mkdir(exist_ok=True)
    corner = cases.TRANSFORM @ Affine.translation(cols[0], rows[0])
    return cases.write_raster(path, values[:, slice(*rows), slice(*cols)], names, transform=corner, **options)


@pytest.mark.parametrize(("bands", "names"), [(6, cases.NAMES), (6, ()), (1, ())])
def test_earth_engine_s_split_export(tmp_path, bands, names):
    for rows in (0, 40), (40, 64):
        for cols in (0, 40), (40, 64):
            tile(
                tmp_path / f"site-{rows[0]:010}-{cols[0]:010}.tif",
                STORED[:bands],
                rows,
                cols,
                names,
                nodata=0,
            )
    for source in (tmp_path, tmp_path / "site-*.tif"):
        scene = hc.open_scene(source, chunks=27)
        assert_array_equal(scene, STORED[:bands])
        assert Grid.of(scene).transform == cases.TRANSFORM and cube_of(scene).reader.dtype == "uint16"


@given(st.integers(0, 10**6))
def test_each_pixel_is_the_first_clearest_tile_s(tmp_path_factory, seed):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("tiles")
    boxes = [((0, 12), (0, 9)), ((7, 20), (6, 20)), [(start, start + 5) for start in rng.integers(0, 15, 2)]]
    expected, files = np.full((3, 20, 20), np.nan), []
    for number, (rows, cols) in enumerate(boxes):
        stored, scale = rng.integers(0, 6, expected.shape, "int16"), rng.choice([0.5, 0.5, 0.5, 2])
        files.append(tile(folder / f"{number}.tif", stored, rows, cols, "abc", scale=scale, nodata=0))
        for row, col in np.ndindex(20, 20):
            inside = rows[0] <= row < rows[1] and cols[0] <= col < cols[1]
            if (
                inside
                and np.count_nonzero(own := stored[:, row, col]) > np.isfinite(expected[:, row, col]).sum()
            ):
                expected[:, row, col] = np.where(own, own * scale, np.nan)
    scene = hc.open_scene(files, chunks=int(rng.integers(5, 21)))
    assert_array_equal(scene, expected)
    window = [slice(int(rng.integers(9)), 20, int(rng.integers(1, 9))) for _ in "yx"]
    reader = pickle.loads(pickle.dumps(CubeReader(cube_of(scene), [2])))
    assert_array_equal(reader.physical(*window), expected[2:, *window])


@pytest.mark.parametrize("mask", ["band", "file"])
def test_clear_pixels_are_preferred(tmp_path, mask):
    clouds = np.zeros((2, 1, 64, 64), "uint16")
    clouds[0, :, :20], clouds[1, :, 10:30] = 1, 1
    for name, cloud, cols in zip(("west", "east"), clouds, ((0, 40), (24, 64)), strict=True):
        seen = np.where(cloud, 9000, STORED)
        if mask == "band":
            tile(tmp_path / f"{name}.tif", np.vstack([seen, cloud]), (0, 64), cols, [*cases.NAMES, "cloud"])
        else:
            tile(tmp_path / f"{name}.tif", seen, (0, 64), cols)
            tile(tmp_path / f"{name}_cloud.tif", cloud, (0, 64), cols, ())
    expected = STORED.astype(float)
    expected[:, :10, :24] = expected[:, 10:20] = expected[:, 20:30, 40:] = np.nan
    assert_array_equal(hc.open_scene(tmp_path), expected)
    assert_array_equal(hc.open_scene(tmp_path, keep_clouds=True)[:, 10:20], 9000)


def test_across_utm_zones(tmp_path):
    (x,), (y,) = transform(cases.CRS, "EPSG:32634", *([value] for value in cases.TRANSFORM @ (50, 10)))
    other = {"crs": "EPSG:32634", "transform": Affine(30, 0, round(x), 0, -30, round(y))}
    files = [
        cases.write_raster(tmp_path / "a.tif", STORED, cases.NAMES, nodata=0),
        cases.write_raster(tmp_path / "b.tif", STORED[::-1] + 1, cases.NAMES[::-1], nodata=0, **other),
    ]
    grid = Grid.of(scene := hc.open_scene(files))
    # With a margin, to see that nothing is cut off.
    expected, corner = (
        np.zeros((6, grid.height + 10, grid.width + 10)),
        grid.transform @ Affine.translation(-5, -5),
    )
    for path, bands in ((files[1], [6, 5, 4, 3, 2, 1]), (files[0], [1, 2, 3, 4, 5, 6])):
        with rasterio.open(path) as file:
            place = {"dst_transform": corner, "dst_crs": cases.CRS, "init_dest_nodata": False}
            reproject(rasterio.band(file, bands), expected, **place)
    assert grid.crs == cases.CRS and grid.width > 110
    assert (scene.fillna(0).values == expected[:, 5:-5, 5:-5]).mean() > 0.995  # GDAL approximates
    assert np.count_nonzero(expected) == np.count_nonzero(expected[:, 5:-5, 5:-5])
    assert_array_equal(hc.open_scene(files, chunks=(17, 23)), scene)


def test_tiles_of_band_files(tmp_path):
    for place, cols in ("a", (0, 36)), ("b", (30, 64)):
        for band, name in enumerate(["B2", "B3", "B4"]):
            tile(tmp_path / place / f"{place}_{name}.tif", STORED[[band]], (0, 64), cols, ())
    scene = hc.open_scene(tmp_path / "*/*.tif", bands="B4,B2", scale=2)
    assert_array_equal(scene, 2 * STORED[[2, 0]])


def test_tiles_with_a_layer(tmp_path):
    files = [tile(tmp_path / f"{cols[0]}.tif", STORED, (0, 64), cols) for cols in ((0, 32), (32, 64))]
    layer = tile(tmp_path / "dem.tif", STORED[:1], (0, 64), (0, 64), ["height"])
    assert_array_equal(hc.open_scene([*files, layer]), STORED[[0, 1, 2, 3, 4, 5, 0]])


def test_tiles_in_a_stack_of_dates(tmp_path):
    for day, values, parts in (("01", 1, [(32, 64)]), ("11", 3, [(0, 32), (32, 64)]), ("21", 4, [(0, 32)])):
        for cols in parts:
            tile(tmp_path / f"2024-06-{day}_{cols[0]}.tif", STORED * values, (0, 64), cols, nodata=0)
    scene = hc.open_scene(tmp_path)
    west = np.arange(64) < 32
    assert_allclose(
        scene, np.vstack([STORED * np.where(west, 3, 1), STORED * 3, STORED * np.where(west, 4, 3)])
    )
    assert scene.band.values[6] == "2024-06-11 blue"


def test_tiles_of_different_days_are_a_mosaic_only_if_asked(tmp_path):
    files = [tile(tmp_path / f"2024060{n}.tif", STORED, (0, 64), (32 * n - 32, 32 * n)) for n in (1, 2)]
    with pytest.raises(hc.InputError, match=r"hardly overlap.*same date"):
        hc.open_scene(files)
    for dates in (False, ["2024-06-01"] * 2):
        assert_array_equal(hc.open_scene(files, dates=dates), STORED)


def test_what_is_no_mosaic(tmp_path):
    red = tile(tmp_path / "red.tif", STORED[:1], (0, 64), (0, 50), ())
    with pytest.raises(hc.InputError, match="different ground"):
        hc.open_scene([red, tile(tmp_path / "slope.tif", STORED[1:2], (0, 64), (14, 64), ())])
    assert len(hc.open_scene([red, tile(tmp_path / "dem.tif", STORED[1:2], (0, 64), (0, 64), ())])) == 2
    near = cases.write_raster(tmp_path / "near.tif", STORED, cases.NAMES)
    far = cases.TRANSFORM @ Affine.translation(2000, 2000)
    with pytest.raises(hc.InputError, match="too far apart"):
        hc.open_scene([near, cases.write_raster(tmp_path / "far.tif", STORED, cases.NAMES, transform=far)])
