import cases
import numpy as np
import pytest
import xarray as xr
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scenes import products

from hyperclass import InputError, InputWarning, open_scene
from hyperclass.core.band_matching import match
from hyperclass.core.bands import Bands
from hyperclass.scenes.clear_dates import filled_share
from hyperclass.scenes.scene import encoded
from hyperclass.scenes.sources import split_sources

CLEAR = np.full((64, 64), 21824)


def band_files(folder, names):
    folder.mkdir(exist_ok=True)
    return [
        str(cases.write_raster(folder / f"{name}.tif", cases.cube()[[i]])) for i, name in enumerate(names)
    ]


def test_band_files_are_matched_by_name_however_they_sort(tmp_path):
    names = ["B02", "B03", "B08", "B8A", "B11", "B12"]
    files = band_files(tmp_path, [f"clip_{name}_v2" for name in names])
    listed, shuffled = open_scene(files), open_scene(sorted(files))
    assert listed.band.values.tolist() == names
    assert_array_equal(shuffled[match(Bands.of(listed), Bands.of(shuffled)).indices], cases.cube())


def test_a_label_raster_in_the_folder_is_no_band(tmp_path):
    band_files(tmp_path, ["x_10", "x_2", "x_labels"])
    with pytest.warns(InputWarning, match=r"x_labels\.tif"):
        assert_array_equal(open_scene(tmp_path), cases.cube()[[1, 0]])


def test_files_that_are_neither_bands_nor_dates(scene_path, tmp_path):
    copy = cases.write_raster(tmp_path / "b.tif", cases.cube(), cases.NAMES, cases.WAVELENGTHS)
    with pytest.raises(InputError, match="have the same bands"):
        open_scene([scene_path, copy])
    tile = cases.write_raster(
        tmp_path / "c.tif", cases.cube(), transform=cases.TRANSFORM @ Affine.translation(64, 0)
    )
    for dates, message in ((None, "different ground"), (True, "hardly overlap")):
        with pytest.raises(InputError, match=message):
            open_scene([scene_path, tile], dates=dates)


def test_split_sources(scene_path, tmp_path):
    first, second = band_files(tmp_path / "a", ["red", "nir"]), band_files(tmp_path / "b", ["red", "nir"])
    assert split_sources([*first, scene_path, "gone.tif"]) == [first, str(scene_path), "gone.tif"]
    assert split_sources([tmp_path / "?"]) == [str(tmp_path / "a"), str(tmp_path / "b")]
    assert split_sources([tmp_path / "*/*.tif"]) == [first[::-1], second[::-1]]
    folders = [
        products.landsat(tmp_path, np.ones((n, 64, 64)), CLEAR, name)
        for n, name in ((7, products.LANDSAT_8), (6, products.LANDSAT_7))
    ]
    assert split_sources([tmp_path]) == list(map(str, folders))


def test_dates_come_from_file_names_folder_names_or_the_user(tmp_path):
    expected = ["2024-04-01 nir", "2024-04-01 red", "2024-06-01 nir", "2024-06-01 red"]
    band_files(tmp_path / "flat", ["nir_20240601", "red_20240601", "nir_20240401", "red_20240401"])
    folders = [tmp_path / "2024-06-01", tmp_path / "2024-04-01"]
    for folder in folders:
        band_files(folder, ["red", "nir"])
    assert (
        open_scene(tmp_path / "flat").band.values.tolist()
        == open_scene(folders).band.values.tolist()
        == expected
    )
    assert open_scene(folders, dates="2025-01-01,2025-02-01", bands="red").band.values.tolist() == [
        "2025-01-01 red",
        "2025-02-01 red",
    ]
    assert (
        "date" not in open_scene(band_files(tmp_path / "layers", ["ndvi_20240301", "slope_20240517"])).coords
    )


def test_cloudy_landsat_dates_on_shifted_grids_give_a_whole_scene(tmp_path):
    for day, shift in ((1, 0), (9, 2), (25, 0)):
        quality = np.where(cases.truth() == 1, 22280, CLEAR) if day == 9 else CLEAR
        values = np.broadcast_to(10_000 + 100 * day + np.arange(shift, 64 + shift), (7, 64, 64))
        name = products.LANDSAT_8.replace("20240615", f"202406{day:02}")
        products.landsat(tmp_path, values, quality, name, cases.TRANSFORM @ Affine.translation(shift, 0))
    scene = open_scene(tmp_path, bands="B4,B5", chunks=30)
    expected = (10_000 + 100 * np.repeat([1, 9, 25], 2)[:, None, None] + np.arange(64)) * 2.75e-5 - 0.2
    assert_allclose(scene, np.broadcast_to(expected, (6, 64, 64)), atol=1e-6)
    assert_array_equal(encoded(scene, [3, 0]).values, scene.values[[3, 0]])
    gaps = (cases.truth()[:, :62] == 1).sum() + 2 * 64
    assert filled_share(scene) == pytest.approx(gaps / (3 * 64 * 64))
    assert filled_share(tmp_path / "*20240601*") is None


def test_landsat_7_and_8_stack_by_wavelength(tmp_path):
    numbered = np.arange(1, 8)[:, None, None] * np.ones((64, 64)) * 1000
    sources = [
        products.landsat(tmp_path, numbered, CLEAR),
        products.landsat(tmp_path, numbered[1:], CLEAR, products.LANDSAT_7),
    ]
    with pytest.warns(InputWarning, match="another sensor's"):
        scene = open_scene(sources)
    assert_array_equal(scene[:6], scene[6:])


@given(st.lists(st.integers(0, 365), min_size=2, max_size=8, unique=True), st.floats(0, 0.9), st.booleans())
def test_gaps_are_filled_as_numpy_interpolates(days, cloudiness, alike):
    rng, days = np.random.default_rng(days), np.sort(days)
    values = rng.random((len(days), 2, 3, 4)).astype("float32")
    values = np.where(rng.random((len(days), 1 if alike else 2, 3, 4)) < cloudiness, np.nan, values)

    def interpolated(series):
        seen = ~np.isnan(series)
        return np.interp(days, days[seen], series[seen]) if seen.any() else series.astype(float)

    raster = xr.DataArray(values, {"time": np.datetime64("2024-01-01") + days}, ("time", "band", "y", "x"))
    assert_allclose(
        open_scene(raster), np.apply_along_axis(interpolated, 0, values).reshape(-1, 3, 4), atol=1e-6
    )
