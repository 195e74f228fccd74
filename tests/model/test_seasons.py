"""Stacks of dates, whose classes differ in what no linear map can see."""

import cases
import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import hyperclass as hc
from hyperclass.classifier.transforms import Season, Transforms
from hyperclass.core import threads
from hyperclass.scenes.dask_arrays import chunks_per_core

DATES, SIDE = 24, 24


@pytest.fixture(scope="module")
def meadows():
    """Two bands. In class 2 the first dips once, on any date, as when a meadow is mown."""
    rng = np.random.default_rng(0)
    truth, mown = rng.integers(1, 3, (SIDE, SIDE)), rng.integers(DATES, size=(SIDE, SIDE))
    values = rng.normal(0.7, 0.05, (DATES, 2, SIDE, SIDE)) + rng.normal(0, 0.05, (SIDE, SIDE))
    values[:, 0] -= 0.3 * (truth == 2) * (np.arange(DATES)[:, None, None] == mown)
    coords = {"time": pd.date_range("2024-01-01", periods=DATES, freq="10D"), "band": ["ndvi", "nir"]}
    return xr.DataArray(values.astype("float32"), coords, ("time", "band", "y", "x")), truth


def points(truth, count):
    rows, cols = np.unravel_index(np.arange(count), truth.shape)
    columns = {"class": truth[rows, cols], "place": np.arange(count)}
    return gpd.GeoDataFrame(columns, geometry=gpd.points_from_xy(cols + 0.5, rows + 0.5))


def test_a_stack_gets_the_features_of_a_season_and_keeps_them(meadows, tmp_path):
    stack, truth = meadows
    trained = hc.train(stack, points(truth, 120), field="class", group="place")
    model = hc.load_model(trained.save(tmp_path / "m.model"))
    result = hc.classify(stack, model)
    assert np.mean(result["class"].values[5:] == truth[5:]) > 0.9
    assert result.equals(hc.classify(stack.chunk(x=5, y=7), trained))
    assert model.prototypes.shape[1] == len(hc.explain(stack, model, 3, 3).spectrum) == 2 * DATES
    assert float(model.prototypes.sel(band=model.bands[1].label).mean()) == pytest.approx(0.7, abs=0.05)
    assert float(model.relevances.sum()) == pytest.approx(1) and model.relevances[::2].sum() > 0.6


@pytest.mark.slow
def test_threads_that_share_a_large_chunk_give_the_same_map(meadows, tmp_path, monkeypatch):
    stack, truth = meadows
    for date, values in zip(stack.indexes["time"].date, stack.values, strict=True):
        cases.write_raster(tmp_path / f"scene_{date}.tif", values, ["ndvi", "nir"])
    files = str(tmp_path / "scene_*.tif")
    model = hc.train(files, np.where(np.arange(SIDE) < 2, truth, 0))
    alone = hc.classify(files, model, p_values=True).compute()
    monkeypatch.setattr(threads, "SHARED_BYTES", 0)
    shared = hc.classify(files, model, p_values=True)
    assert chunks_per_core(shared["class"].data) == 0.5
    hc.write(shared, tmp_path / "map.tif")
    assert shared.equals(alone) and hc.open_map(tmp_path / "map.tif")["class"].equals(alone["class"])


def test_a_few_places_cannot_show_that_a_season_helps(meadows):
    stack, truth = meadows
    assert not hc.train(stack, points(truth, 30), field="class", group="place").recogniser.transforms


def test_an_estimator_takes_the_dates_of_its_columns(meadows):
    stack, truth = meadows
    X, y, dates = stack.values.reshape(2 * DATES, -1).T, truth.ravel(), np.repeat(stack["time"].values, 2)
    dated, plain = hc.SRNG(dates=dates, random_state=0), hc.SRNG(prototypes_per_class=16, random_state=0)
    scores = [srng.fit(X[:120], y[:120]).score(X[120:], y[120:]) for srng in (dated, plain)]
    assert scores[0] > max(0.9, scores[1] + 0.1) and dated.prototypes_.shape[1] == 2 * DATES
    with pytest.raises(hc.InputError, match="same bands"):
        hc.SRNG(dates=[0, *range(2 * DATES - 1)]).fit(X, y)


def test_the_features_of_a_season():
    season = Transforms([Season(np.full((1, 4), 3, "float32"), np.array([[2], [0], [1]]))])
    features = season.of_samples(np.array([[1, 4, 7, 9], [1, np.nan, 7, 9]], "float32"))
    np.testing.assert_allclose(features[0], [1, 4, 7, 9, 3, 4, 7, 9, 1, 7, 6**0.5, 4.5], rtol=1e-6)
    assert np.isnan(features[1]).all() and season.features(4) == 12
    np.testing.assert_allclose(season.credit(np.ones(12)), [2 + 4 / 3] * 3 + [2])
    with pytest.raises(ValueError, match="other bands"):
        season.features(3)


@given(st.integers(2, 9), st.integers(1, 3), st.integers(1, 70))
def test_a_season_s_summaries_are_numpy_s(dates, bands, width):
    rng = np.random.default_rng(width)
    values = rng.normal(size=(dates * bands, 2, width)).astype("float32")
    series = rng.permutation(len(values)).reshape(dates, bands)
    by_date = values[series]
    steps = np.abs(np.diff(by_date, axis=0)).mean(axis=0)
    expected = np.concatenate([values, by_date.min(axis=0), by_date.max(axis=0), by_date.std(axis=0), steps])
    season = Season(np.empty((0, len(values)), "float32"), series)
    np.testing.assert_allclose(season(values, None), expected, rtol=1e-5, atol=1e-6)
