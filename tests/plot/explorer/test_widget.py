"""The explorer's Python half, given what a browser would send."""

import sys
from dataclasses import replace

import cases
import numpy as np
import pytest
import rasterio.shutil
import xarray as xr
from dask.callbacks import Callback

import hyperclass as hc
from hyperclass.geo.grid import Grid


def ask(explorer, **values):
    explorer._handle_custom_msg({"values": values, "receipt": [0, 1]}, [])
    return explorer.get_state()


def click(explorer, row, col):
    return ask(explorer, _clicked=[row, col])["_evidence"]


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


def test_a_click_on_part_of_a_map_explains_the_scene_s_pixel_there(scene_path, doubter, doubts):
    explorer = hc.explore(scene_path, doubts.isel(y=slice(10, None), x=slice(20, None)))
    evidence = click(explorer, 3, 4)
    assert dict(evidence["p_values"]) == hc.explain(scene_path, doubter, 13, 24).p_values
    assert evidence["chart"].startswith(b"\x89PNG")


def test_a_click_says_what_is_missing(scene_path, model):
    scene = hc.open_scene(scene_path).compute()
    scene[:, 0, 0] = scene[4, 0, 1] = np.nan
    result = hc.classify(scene, replace(model, path=None))
    explorer = hc.explore(scene, cases.forgetting(result.where(result["y"] > result["y"][-1])))
    assert "no data" in click(explorer, 0, 0)["gap"]
    assert "lacks swir1 (1610 nm) here" in click(explorer, 0, 1)["gap"]
    assert "the map leaves it out" in click(explorer, 63, 0)["gap"]
    assert "Give the model" in click(explorer, 4, 4)["note"]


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
        tile = ask(explorer, _window=window)["_detail"]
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
    state = ask(explorer, _clicked=[4, 4])
    assert (state["_evidence"]["place"], state["_trouble"]) == ([4, 4], "")
    (tmp_path / "map.tif").unlink()
    assert "There is no map" in ask(explorer, _clicked=[5, 5])["_trouble"]


def test_a_map_with_gdal_s_overviews_is_thinned_to_its_own_pixels(result, tmp_path, monkeypatch):
    monkeypatch.setattr("hyperclass.plot.explorer.widget.HELD_PIXELS", 0)
    grid = Grid(41, 2051, cases.TRANSFORM)
    codes = np.random.default_rng(0).integers(1, 4, grid.shape).astype("float32")
    layers = dict.fromkeys(result, (("y", "x"), codes))
    scene = xr.DataArray(np.stack([codes] * 3), grid.coords(), ("band", "y", "x"))
    hc.write(xr.Dataset(layers, grid.coords(), result.attrs), tmp_path / "own.tif", scene=scene)
    rasterio.shutil.copy(
        tmp_path / "own.tif", tmp_path / "map.tif", driver="COG", overviews="ignore_existing"
    )
    sent = hc.explore(scene, tmp_path / "map.tif").get_state()["_overview"]["classes"]
    np.testing.assert_array_equal(np.frombuffer(sent, "<u2"), codes[::4, ::4].ravel())


def test_without_the_extra_the_install_line_is_given(scene_path, result, monkeypatch):
    monkeypatch.setitem(sys.modules, "anywidget", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[notebook\]"'):
        hc.explore(scene_path, result)
