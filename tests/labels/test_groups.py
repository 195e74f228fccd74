import tracemalloc

import cases
import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from hyperclass import InputError
from hyperclass.geo.grid import Grid
from hyperclass.labels import labelled_pixels
from hyperclass.labels.groups import patches
from hyperclass.labels.label_sources import read_labels


def same_partition(a, b):
    return (pd.factorize(a)[0] == pd.factorize(b)[0]).all()


def scipy_patches(image):
    labelled = [ndimage.label(image == code, np.ones((3, 3)))[0] for code in range(image.max() + 1)]
    return np.choose(image, labelled) * 100 + image


def points(rows, cols, classes, **columns):
    return gpd.GeoDataFrame({"class": classes, **columns}, geometry=shapely.points(cols + 0.5, rows + 0.5))


@given(
    arrays(
        int, st.tuples(st.integers(1, 9), st.integers(1, 9)), elements=st.integers(0, 3), fill=st.nothing()
    )
)
def test_patches_are_those_of_scipy(image):
    pixel = np.flatnonzero(image)
    found = patches(pixel, image.ravel()[pixel], image.shape[1])
    assert same_partition(found, scipy_patches(image).ravel()[pixel])


def test_patches_are_joined_across_strips(monkeypatch):
    monkeypatch.setattr(labelled_pixels, "_STRIP", 3 * 100)
    image = np.kron(np.random.default_rng(0).integers(0, 4, (20, 20)), np.ones((5, 5), int))
    samples = read_labels(image, Grid(100, 100))
    assert same_partition(samples["group"], scipy_patches(image)[image > 0])


def test_points_in_a_few_fields_are_a_few_groups():
    rng = np.random.default_rng(0)
    field = np.repeat(np.arange(12), 25)
    rows, cols = np.array(np.divmod(field, 4)) * 60 + rng.integers(0, 20, (2, len(field)))
    samples = read_labels(points(rows, cols, field % 2), Grid(200, 240))
    assert same_partition(samples["group"], field[samples["feature"]])


def test_scattered_points_stay_apart():
    rng = np.random.default_rng(0)
    samples = read_labels(points(*rng.integers(0, 5000, (2, 300)), rng.integers(1, 3, 300)), Grid(5000, 5000))
    assert len(set(samples["group"])) >= 297


@pytest.mark.parametrize("share", [0.02, 0.1, 0.25])
def test_a_dense_sample_does_not_chain_across_the_scene(share):
    halves = np.repeat([1, 2], 100) * np.ones((200, 1), int)
    samples = read_labels(halves * (np.random.default_rng(0).random((200, 200)) < share), Grid(200, 200))
    sizes = np.bincount(samples["group"])
    assert sizes.max() < 0.05 * len(samples) and sizes.mean() > 3
    assert (pd.Series(samples["code"]).groupby(samples["group"]).nunique() == 1).all()


def test_a_column_joins_groups_across_classes(grid):
    farms = [f"farm {i // 5}" for i in range(28)] + [None, None]
    samples = read_labels(cases.polygons().assign(Farm=farms), grid, group="farm")
    assert same_partition(samples["group"], np.array([*farms[:28], "a", "b"])[samples["feature"]])
    with pytest.raises(InputError, match="no column 'owner'"):
        read_labels(cases.polygons(), grid, group="owner")


def test_polygons_that_overlap_are_one_group_and_neighbours_are_two():
    shapes = shapely.box([0, 3, 8], 0, [5, 8, 12], 5)
    samples = read_labels(gpd.GeoDataFrame({"class": [1, 1, 1]}, geometry=shapes), Grid(20, 20))
    assert (samples["group"] == (samples["col"] >= 8)).all()


def test_too_many_pixels_are_thinned_evenly_and_rare_classes_kept(monkeypatch):
    monkeypatch.setattr(labelled_pixels, "MOST_SAMPLES", 8000)
    image = np.ones((300, 300), int)
    image[:, 100:120], image[-3:, -3:] = 2, 3
    whole = read_labels(image, Grid(300, 300))
    monkeypatch.setattr(labelled_pixels, "_STRIP", 3000)
    samples = read_labels(image, Grid(300, 300))

    assert (samples["row"] == whole["row"]).all() and (samples["col"] == whole["col"]).all()
    assert len(samples) == pytest.approx(8000, rel=0.03) and (samples["code"] == 3).sum() == 9
    stood_for = np.bincount(samples["group"], samples["weight"]) / len(samples) * image.size
    np.testing.assert_allclose(stood_for, [30000, 6000, 53991, 9], rtol=0.06)
    assert "Of 90,000 labelled pixels" in samples.notes[0]


def test_memory_follows_the_labels_not_the_scene():
    corners = gpd.GeoDataFrame(
        {"class": [1, 2]}, geometry=shapely.box(*np.add.outer([0, 0, 9, 9], [0, 39991]))
    )
    tracemalloc.start()
    samples = read_labels(corners, Grid(40_000, 40_000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(samples) == 162 and samples["row"][-1] == samples["col"][-1] == 39_999
    assert peak < 2e6


@pytest.mark.filterwarnings("error::hyperclass.InputWarning", "ignore:.*clipped")
@pytest.mark.parametrize("cut", [(slice(0, 44), slice(20, 64)), (slice(0, 36), slice(36, 64))])
@pytest.mark.parametrize("kind", ["raster", "polygons", "dissolved", "farms"])
def test_groups_on_two_scenes_are_those_on_the_ground(grid, clean, paint, kind, cut):
    labels, options = {
        "raster": (xr.DataArray(paint(clean), grid.coords(), ("y", "x")), {}),
        "polygons": (cases.polygons(), {}),
        "dissolved": (cases.polygons().dissolve("class", as_index=False), {}),
        "farms": (cases.polygons().assign(farm=np.arange(30) % 7), {"group": "farm"}),
    }[kind]
    whole, expected = read_labels(labels, grid, **options), np.zeros(grid.shape, int)
    expected[whole["row"], whole["col"]] = whole["group"]
    samples = read_labels(labels, *(grid.window(rows, slice(0, 64)) for rows in cut), **options)
    assert same_partition(samples["group"], expected[*samples.places().round().astype(int).T])
