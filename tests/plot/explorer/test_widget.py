"""The explorer's Python half, given what a browser would send."""

import sys

import cases
import numpy as np
import pytest
import xarray as xr
from dask.callbacks import Callback

import hyperclass as hc
from hyperclass.geo.grid import Grid


def click(explorer, row, col):
    explorer.set_state({"_clicked": [int(row), int(col)]})
    state = explorer.get_state()
    return state["_verdict"], state["_evidence"]


def test_sliders_and_clicks_classify_nothing(scene_path, doubter, doubts):
    explorer, graphs = hc.explore(scene_path, hc.classify(scene_path, doubter)), []
    level = float(doubts["confidence"].mean())
    with Callback(start=graphs.append):
        explorer.min_confidence, explorer.min_credibility = level, 0.3
        click(explorer, 5, 5)
    assert graphs == []
    assert explorer.kept == float(((doubts["confidence"] >= level) & (doubts["credibility"] >= 0.3)).mean())


def test_thresholds_go_back_into_code_and_maps(scene_path, doubter, doubts, tmp_path):
    explorer = hc.explore(scene_path, hc.rethreshold(doubts, min_confidence={2: 0.999}))
    assert explorer.min_confidence is None and explorer.thresholds["min_confidence"][2] == 0.999
    explorer.min_confidence = float(doubts["confidence"].mean())
    again = hc.classify(scene_path, doubter, **explorer.thresholds)
    written = explorer.write(tmp_path / "map.tif")
    xr.testing.assert_equal(hc.open_map(tmp_path / "map.tif")["rejected"], again["rejected"])
    assert sum(written.class_pixels.values()) / written.pixels == explorer.kept < 0.9


def test_expected_error_is_that_of_the_scene_s_sample_with_or_without_the_model(scene_path, doubter, doubts):
    held = doubter.survey.pixels
    level = float(np.quantile(held.confidence, 0.3))
    kept = (held.confidence >= level) & (held.credibility >= doubter.thresholds.min_credibility)
    error = np.average(held.wrong[kept], weights=held.weights[kept])
    assert error > 0.05
    for source, tolerance in ((doubts, 1e-6), (cases.forgetting(doubts), 0.01)):
        explorer = hc.explore(scene_path, source)
        explorer.min_confidence = level
        assert explorer.expected_error == pytest.approx(error, abs=tolerance)


def test_the_verdict_follows_the_sliders(scene_path, doubter, doubts):
    explorer = hc.explore(scene_path, doubts.isel(y=slice(10, None), x=slice(20, None)))
    explorer.min_confidence = explorer.min_credibility = 0
    verdict, evidence = click(explorer, 3, 4)
    p_values = hc.explain(scene_path, doubter, 13, 24).p_values
    best, second, _ = sorted(p_values, key=p_values.get, reverse=True)
    assert verdict.startswith(f"Row 3, column 4. Kept as {best}:")
    assert dict(evidence["p_values"]) == p_values and evidence["chart"].startswith(b"\x89PNG")
    explorer.min_confidence = 1
    assert f"ambiguous: {best} fits best, but {second} fits too" in explorer.get_state()["_verdict"]
    explorer.min_credibility = 1
    assert "Rejected as unknown" in explorer.get_state()["_verdict"]


def test_without_its_model_a_click_says_what_is_missing(scene_path, result):
    holed = cases.forgetting(result.where(result["x"] > result["x"][0]))
    explorer = hc.explore(scene_path, holed)
    assert "no data" in click(explorer, 0, 0)[0]
    verdict, evidence = click(explorer, 4, 4)
    assert "credibility" in verdict and "Give the model" in evidence["note"]


def test_another_model_is_refused(scene_path, result, doubter):
    with pytest.raises(hc.InputError, match="not the model that made"):
        hc.explore(scene_path, result, model=doubter)


def test_detail_is_the_maps_own_pixels(result):
    grid = Grid(40, 5000)
    codes = np.random.default_rng(0).integers(1, 4, grid.shape).astype("float32")
    layers = dict.fromkeys(result, (("y", "x"), codes))
    scene = xr.DataArray(np.stack([codes] * 3), grid.coords(), ("band", "y", "x"))
    explorer = hc.explore(scene, xr.Dataset(layers, grid.coords(), result.attrs))
    for window, step in (([3, 30, 4001, 4900], 1), ([0, 40, 1001, 4000], 4)):
        explorer.set_state({"_window": window})
        tile = explorer.get_state()["_detail"]
        left, top, width, height = tile["place"]
        assert top <= window[0] and left <= window[2] and [top + height, left + width] == window[1::2]
        expected = codes[top : top + height : step, left : left + width : step].ravel()
        np.testing.assert_array_equal(np.frombuffer(tile["classes"], "<u2"), expected)
        np.testing.assert_array_equal(
            np.unique(np.frombuffer(tile["scene"], "u1")[::4], return_inverse=True)[1], expected - 1
        )


def test_a_large_map_can_be_written_over_while_it_is_explored(scene_path, result, tmp_path, monkeypatch):
    monkeypatch.setattr("hyperclass.plot.explorer.widget.HELD_PIXELS", 0)
    hc.write(result, tmp_path / "map.tif")
    explorer = hc.explore(None, tmp_path / "map.tif")
    explorer.min_credibility = 1
    explorer.write(tmp_path / "map.tif")
    assert "Rejected as unknown" in click(explorer, 4, 4)[0]


def test_without_the_extra_the_install_line_is_given(scene_path, result, monkeypatch):
    monkeypatch.setitem(sys.modules, "anywidget", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[notebook\]"'):
        hc.explore(scene_path, result)
