"""Stacks on other dates than their own, with layers, and from files whose bands are dates."""

import cases
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from hyperclass import InputError, InputWarning, open_scene
from hyperclass.core.band_matching import match
from hyperclass.core.bands import Bands
from hyperclass.scenes.clear_dates import filled_share
from hyperclass.scenes.grouping import scenes_to_map, scenes_to_train
from hyperclass.scenes.previews import colour_bands

DAY = np.datetime64("2023-10-01")
HEIGHT = np.arange(64, dtype="float32").reshape(1, 8, 8)


def stack(days, values=None):
    values = np.ones((len(days), 1, 2, 2)) * np.reshape(days, (-1, 1, 1, 1)) if values is None else values
    return xr.DataArray(values, {"time": DAY + np.array(days)}, ("time", "band", "y", "x"))


@given(st.integers(0, 10**6), st.integers(3, 40), st.floats(0, 0.9), st.booleans())
def test_steps_are_as_numpy_interpolates_the_clear_dates(seed, step, cloudiness, lazy):
    rng = np.random.default_rng(seed)
    days = np.arange(0, 200, 12) + rng.integers(10, size=17)
    values = np.where(rng.random((17, 2, 2, 3)) < cloudiness, np.nan, rng.random((17, 2, 2, 3)))
    steps = np.arange(14, 183, step)

    def interpolated(series):
        seen = ~np.isnan(series)
        return np.interp(steps, days[seen], series[seen]) if seen.any() else steps * np.nan

    source = stack(days, values).chunk(x=2) if lazy else stack(days, values)
    scene = open_scene(source, season=("2023-10-15", "2024-03-31"), step=step)
    assert Bands.of(scene).dates == [str(day) for day in DAY + steps]
    assert_allclose(scene, np.apply_along_axis(interpolated, 0, values).reshape(-1, 2, 3), atol=1e-6)


@pytest.mark.parametrize(
    "season",
    [
        ("11-01", "02-28"),
        "2023-11,2024-02",
        "2023-11-01/2024-02-29",
        pd.to_datetime(["2023-11-01", "2024-02-29"]),
    ],
)
def test_a_season_however_it_is_written(season):
    scene = open_scene(open_scene(stack(range(0, 300, 20))), season=season)
    assert scene.values[:, 0, 0].tolist() == list(range(31, 152, 20))[: len(scene)] and len(scene) >= 6
    assert open_scene(scene, scale=2).values[0, 0, 0] == 62


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"step": 10}, "no date between 2023-10-31 and 2024-07-27"),
        ({"season": ("2022-01-01", "2022-06-30")}, "no date between 2022-01-01 and 2022-06-25"),
        ({"season": ("10-01", "10-25"), "step": 8}, "2 seasons.*--season 2024-10-01,2024-10-25"),
        ({"season": ("2024-05-01", "2024-01-01")}, "first and last day"),
        ({"season": "summer"}, "first and last day"),
        ({"step": 0}, "whole number of days"),
    ],
)
def test_a_season_that_the_stack_cannot_give_says_why(options, message):
    with pytest.raises(InputError, match=message):
        open_scene(stack([0, 15, 30, 300, 330, 370, 390]), **options)


def dated_files(folder, year=2024, months=(4, 5, 6, 7), bands=("red", "nir")):
    """Each band holds its month, and May is clouded."""
    folder.mkdir(exist_ok=True)
    for month in months:
        name = f"{year}-{month:02}-01.tif"
        values = np.full((len(bands), 8, 8), 99 if month == 5 else month, "int16")
        cases.write_raster(folder / f"s2_{name}", values, bands)
        cases.write_raster(folder / f"cloud_{name}", np.full((1, 8, 8), month == 5, "uint8"))
    return str(folder)


@pytest.mark.parametrize("bands", [("ndvi",), ("red", "nir")])
@pytest.mark.parametrize("name", ["dem", "dem_2019-04-01"])
def test_a_layer_lies_on_the_stack_s_grid_and_leaves_its_gaps_filled(tmp_path, bands, name):
    finer = np.kron(np.pad(HEIGHT, ((0, 0), (1, 1), (1, 1))), np.ones((3, 3), "float32"))
    transform = cases.TRANSFORM @ Affine.translation(-1, -1) @ Affine.scale(1 / 3)
    dem = cases.write_raster(tmp_path / f"{name}.tif", finer, transform=transform)
    scene = open_scene([dem, dated_files(tmp_path / "2024", bands=bands)], scale=2, bands=bands[-1])
    assert scene["band"].values[-1] == name and filled_share(scene) == 0.25
    assert_allclose(scene[:4, 0, 0], [8, 8 + 4 * 30 / 61, 12, 14])
    assert_array_equal(scene[4:], HEIGHT)
    assert len(set(colour_bands(scene))) == 3 and max(colour_bands(scene)) < 4


def test_a_model_finds_its_layer_beside_another_scene(tmp_path):
    def bands(scene, layer, *described):
        files = [
            cases.write_raster(tmp_path / f"{scene}.tif", cases.cube()[:, :8, :8], *described),
            cases.write_raster(tmp_path / f"{layer}.tif", HEIGHT),
        ]
        return Bands.of(open_scene(files[:: 1 if scene == "may" else -1]))

    for described in ((), (cases.NAMES, cases.WAVELENGTHS)):
        known = bands("may", "dem", *described)
        assert match(known, bands("june", "dem", *described)).indices == [1, 2, 3, 4, 5, 6, 0]
    with pytest.warns(InputWarning, match="take height for dem"):
        match(known, bands("june", "height", *described))
    with pytest.raises(InputError, match="Missing: dem"):
        match(known, Bands(known[:6]))


def test_the_same_files_make_the_same_scenes_for_every_command(tmp_path):
    first, second = (dated_files(tmp_path / str(year), year) for year in (2023, 2024))
    dem = str(cases.write_raster(tmp_path / "dem.tif", HEIGHT))
    files = sorted(map(str, (tmp_path / "2023").iterdir()))
    one_date = cases.write_raster(tmp_path / "one.tif", cases.cube()[:, :8, :8])
    for given_files in (files, [*files, dem], [dem, first], [str(one_date), dem]):
        (trained,), whole = scenes_to_train(given_files), open_scene(given_files)
        (mapped,) = scenes_to_map(given_files, Bands.of(whole), {}).sources()
        assert trained.equals(whole) and match(Bands.of(whole), Bands.of(open_scene(mapped))).weights is None
    years = scenes_to_train([first, second, dem])
    assert [len(year) for year in years] == [9, 9]
    assert scenes_to_map([first, dem, second], Bands.of(years[0]), {}) == ([first, second], [dem])
    assert len(scenes_to_train(files, separate=True)) == 4
    autumn = dated_files(tmp_path / "autumn", 2023, (10, 11))
    assert [len(scene) for scene in scenes_to_train([autumn, second])] == [12]


def test_files_whose_bands_are_dates(tmp_path):
    dates, values = (
        ["2024-06-01", "2024-04-01", "2024-05-01"],
        np.arange(6.0)[:, None, None] * np.ones((2, 2)),
    )
    values[2, 0, 0] = -1.7e308
    files = [
        cases.write_raster(tmp_path / f"site_{name}.tif", own, nodata=-1.7e308)
        for name, own in (("evi", values[:3]), ("nir", values[3:]))
    ]
    (tmp_path / "timeline").write_text("\r\n".join(["date", *dates]))
    listed = open_scene(files, dates=tmp_path / "timeline")
    assert listed["band"].values[:3].tolist() == ["2024-04-01 evi", "2024-04-01 nir", "2024-05-01 evi"]
    assert_allclose(listed[:, 0, 0], [1, 4, 31 / 61, 5, 0, 3])
    for pattern in ("{1}_{0}", "{0}_T33TWM_{1}", "X{0}.{1}"):
        names = [pattern.format(date, name) for name in ("evi", "nir") for date in dates]
        named = cases.write_raster(tmp_path / "named.tif", values, names, nodata=-1.7e308)
        assert open_scene(named).equals(listed)
    assert open_scene(named, dates=False)["band"].values.tolist() == names
