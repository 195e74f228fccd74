"""A quality layer is a mask and never a feature, however it arrives. Nor are labels."""

import cases
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from affine import Affine
from numpy.testing import assert_allclose, assert_array_equal
from pyproj import Transformer

import hyperclass as hc
from hyperclass import InputError, InputWarning, open_scene, train
from hyperclass.geo.grid import Grid
from hyperclass.scenes.dates import date_in
from hyperclass.scenes.description import describe
from hyperclass.scenes.previews import colour_bands
from hyperclass.scenes.sources import split_sources

NAMES = ["B2", "B3", "B4", "B8", "B11", "B12"]
STORED = (cases.cube() * 1e4).round().clip(1).astype("uint16")
CLOUDY = np.indices((64, 64))[0] < 8
MASKED = np.where(CLOUDY, np.nan, STORED)
LAYERS = {
    "SCL": (4, 9),
    "QA60": (0, 1024),
    "QA_PIXEL": (21824, 22280),
    "Fmask": (64, 66),
    "cloud_mask": (0, 1),
}


def layer(name, cloudy=CLOUDY):
    return np.where(cloudy, *LAYERS[name][::-1]).astype("uint16")[None]


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize(
    "form", ["band", "float band", "variable", "lazy variable", "file", "file beside bands"]
)
def test_a_quality_layer_masks(tmp_path, name, form):
    values, names = np.concatenate([STORED, layer(name), STORED[:1]]), [*NAMES, name, "AOT"]
    source = tmp_path
    if form.endswith("band"):
        source = cases.write_raster(
            tmp_path / "a.tif", values.astype("float32" if "float" in form else "uint16"), names
        )
    elif form.endswith("variable"):
        source = xr.Dataset({name: (("y", "x"), band) for name, band in zip(names, values, strict=True)})
        source = source.chunk(20) if "lazy" in form else source
    else:
        cases.write_raster(tmp_path / f"site_{name}.tif", layer(name))
        for label, bands in (
            {"all": STORED}.items() if form == "file" else zip(NAMES, STORED[:, None], strict=True)
        ):
            cases.write_raster(tmp_path / f"site_{label}.tif", bands)
    scene = open_scene(source)
    assert_array_equal(scene, MASKED)
    assert describe(scene)["Masks"] == name
    assert_array_equal(open_scene(source, keep_clouds=True), STORED)
    assert "clouds are not masked" in describe(open_scene(source, keep_clouds=True))["Masks"]


def test_a_quality_band_is_listed_and_can_be_asked_for(tmp_path):
    path = cases.write_raster(tmp_path / "a.tif", np.concatenate([STORED, layer("SCL")]), [*NAMES, "SCL"])
    assert describe(path)["Left out"] == "SCL (a quality layer)"
    assert_array_equal(open_scene(path, bands="SCL,B2", keep_clouds=True), [layer("SCL")[0], STORED[0]])
    assert colour_bands(path) == (2, 1, 0) and colour_bands(path).true_colour


@pytest.mark.parametrize("form", ["files", "folders", "variables", "toBands"])
def test_each_date_has_its_own_mask(tmp_path, form):
    dates, source = ["2024-05-01", "2024-05-11", "2024-05-21"], str(tmp_path / "**/*.tif")
    truth = np.array([STORED[0] + 100 * n for n in range(3)])
    seen, masks = truth.copy(), np.concatenate([layer("SCL", CLOUDY & (n == 1)) for n in range(3)])
    seen[1, CLOUDY] = 9000
    if form == "variables":
        dims = ("time", "y", "x")
        source = xr.Dataset({"ndvi": (dims, seen), "scl": (dims, masks)}, {"time": pd.to_datetime(dates)})
    elif form == "toBands":
        names = [
            f"{date.replace('-', '')}T101031_T33UUU_{name}" for name in ("NDVI", "SCL") for date in dates
        ]
        cases.write_raster(tmp_path / "a.tif", np.concatenate([seen, masks]), names)
    for date, band, mask in zip(dates, seen, masks, strict=True) if form in ("files", "folders") else ():
        (tmp_path / date).mkdir()
        pattern = f"S2_{{}}_{date}.tif" if form == "files" else f"{date}/{{}}.tif"
        cases.write_raster(tmp_path / pattern.format("NDVI"), band[None])
        cases.write_raster(tmp_path / pattern.format("CLOUD"), (mask[None] == 9).astype("uint8"))
    assert_allclose(open_scene(source), truth)


def test_scenes_given_together_each_keep_their_mask(tmp_path):
    for site in ("north", "south"):
        cases.write_raster(tmp_path / f"{site}.tif", STORED, NAMES)
        cases.write_raster(
            tmp_path / f"{site}_cloud_mask.tif", layer("cloud_mask", CLOUDY & (site == "south"))
        )
    north, south = map(open_scene, split_sources(str(tmp_path / "*.tif")))
    assert_array_equal([north, south], [STORED, MASKED])


@pytest.mark.parametrize("name", ["ndvi_no_cloud", "cloud_free_ndvi", "s2cloudless_red"])
def test_a_word_in_a_name_makes_no_mask(tmp_path, name):
    paths = [cases.write_raster(tmp_path / f"{stem}.tif", STORED[:1]) for stem in (name, "height")]
    assert open_scene(paths).notnull().sum() == 2 * 64 * 64


def test_labels_never_become_a_band(tmp_path):
    bands = [cases.write_raster(tmp_path / f"b{n}.tif", band[None]) for n, band in enumerate(STORED)]
    cases.write_raster(tmp_path / "dem.tif", STORED[:1])
    sparse = cases.write_raster(tmp_path / "z.tif", (cases.truth() * CLOUDY)[None].astype("uint8"))
    for source in (tmp_path, tmp_path / "*.tif"):
        with pytest.warns(InputWarning, match=r"left out .*: z\.tif"):
            assert len(open_scene(source)) == 7
    with pytest.raises(InputError, match="among the bands of the scene"):
        train([*bands, sparse], sparse)


def test_real_cloud_files(real):
    scene, files = open_scene(real / "slovenia/2017"), sorted((real / "slovenia/2017").glob("*.tif"))
    cloud, ndvi = np.split(np.array([open_scene(file).values[0] for file in files]), 2)
    assert len(scene) == 36 and cloud.mean() > 0.2
    assert_array_equal(scene.values[cloud == 0], ndvi[cloud == 0])
    assert np.mean(scene.values[cloud == 1] > ndvi[cloud == 1]) > 0.8


@pytest.mark.parametrize(
    ("name", "date"),
    [
        ("x.2024167T101031.v2.tif", "2024-06-15"),
        ("MOD13Q1.A2024167.h18v03.tif", "2024-06-15"),
        ("MOD13Q1_NDVI_doy2024167_aid0001.tif", "2024-06-15"),
        ("PRS_L2D_20240615101031_20240615101035.tif", "2024-06-15"),
        ("plot_2024167.tif", ""),
        ("a_20240231.tif", ""),
    ],
)
def test_dates_in_names(name, date):
    assert date_in(name) == date


def test_a_date_that_lacks_bands_is_named(tmp_path):
    cases.write_raster(tmp_path / "2024-03-01.tif", STORED, NAMES)
    cases.write_raster(tmp_path / "2024-05-01.tif", STORED[:4], NAMES[:4])
    with pytest.warns(InputWarning, match=r"2024-05-01\.tif lacks B11, B12"):
        assert "B11, B12 (not on every date)" in describe(tmp_path)["Left out"]


def test_dates_beside_a_variable_without_one():
    series = cases.cube()[:3]
    series[1, 0, 0] = np.nan
    variables = {"dem": (("y", "x"), cases.cube()[4]), "red": (("time", "y", "x"), series)}
    scene = open_scene(xr.Dataset(variables, {"time": pd.date_range("2024-01-01", periods=3)}))
    assert scene.band.values.tolist() == ["2024-01-01 red", "2024-01-02 red", "2024-01-03 red", "dem"]
    assert scene[1, 0, 0] == pytest.approx(series[::2, 0, 0].mean()) and (scene[3] == cases.cube()[4]).all()
    model = train(scene + 0, cases.truth())
    assert hc.plot.prototypes(model).get_xlabel().startswith("Date. Not shown")


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize(
    ("crs", "transform"),
    [(cases.CRS, Affine(10, 0, 499_000, 0, -10, 5_801_000)), (4326, Affine(0.001, 0, 14.9, 0, -0.001, 52.5))],
)
def test_a_wider_layer_is_put_on_the_scenes_grid(scene_path, tmp_path, crs, transform, first):
    height = np.broadcast_to(np.arange(400, dtype="float32"), (1, 400, 400))
    dem = cases.write_raster(tmp_path / "dem.tif", height, ["height"], crs=crs, transform=transform)
    scene = open_scene([dem, scene_path] if first else [scene_path, dem])
    assert Grid.of(scene) == Grid.of(open_scene(scene_path))
    x, _ = Transformer.from_crs(cases.CRS, crs, always_xy=True).transform(*np.meshgrid(scene.x, scene.y))
    assert_array_equal(scene.sel(band="height"), (x - transform.c) // transform.a)
