import os
from pathlib import Path

import cases
import numpy as np
import pytest
import xarray as xr
from affine import Affine

import hyperclass as hc
from hyperclass.core.results import MapInfo


def scenes_by_map(folder):
    maps = (path.with_suffix(".tif") for path in Path(folder).glob("*.qlr"))
    return {path.name: MapInfo.of(hc.open_map(path)).scene for path in maps}


def test_a_bad_scene_does_not_stop_the_rest(run, new_scene, model_path, result):
    new_scene("in/a.tif"), new_scene("in/c.tif")
    Path("in/b.tif").write_bytes(Path("in/a.tif").read_bytes()[:20_000])
    outcome = run("classify", "in/*.tif", "absent.tif", model_path, "-o", "maps", status=1)
    assert "2 of 4 scenes" in outcome.stdout and outcome.stderr.count("Error: ") == 2
    assert scenes_by_map("maps") == {"a.tif": ["in/a.tif"], "c.tif": ["in/c.tif"]}
    xr.testing.assert_equal(hc.open_map("maps/c.tif"), result)


def test_scenes_of_one_name_get_maps_of_their_own(run, new_scene, model_path):
    for year in ("x", "y", "z"):
        new_scene(f"{year}/scene.tif")
    run("classify", "z/scene.tif", model_path, "-o", "maps")
    run("classify", "x/scene.tif", model_path, "-o", "maps")
    run("classify", "[xy]/scene.tif", model_path, "-o", "maps")
    assert scenes_by_map("maps") == {
        "scene.tif": ["z/scene.tif"],
        "x_scene.tif": ["x/scene.tif"],
        "y_scene.tif": ["y/scene.tif"],
    }


@pytest.mark.slow
def test_a_rerun_skips_only_what_is_up_to_date(run, new_scene, model_path):
    def redone(*options):
        printed = run("classify", "?.tif", model_path, "-o", "maps", "--skip-finished", *options).stdout
        return "".join(name for name in "ab" if f"{name}.tif is up to date" not in printed)

    new_scene("a.tif"), new_scene("b.tif")
    assert [redone(), redone()] == ["ab", ""]
    os.utime(new_scene("b.tif", cases.cube()[:, ::-1]), (0, 0))
    assert redone() == "b"
    for options in (
        ["--min-confidence", "0.7"],
        ["--cog"],
        ["--classes"],
        ["--rgb", "4,3,2"],
        ["--nodata", "9"],
    ):
        assert [redone(*options), redone(*options)] == ["ab", ""]
    assert redone() == "ab"
    hc.train("a.tif", cases.polygons(), seed=1, metric="euclidean").save(model_path)
    assert redone() == "ab"


def test_outputs_that_cannot_serve_are_refused(run, new_scene, model_path):
    new_scene("a.tif"), new_scene("b.tif")
    assert "Give a folder" in run("classify", "?.tif", model_path, "-o", "map.tif", status=1).stderr
    assert "one of the inputs" in run("classify", "?.tif", model_path, "-o", ".", status=1).stderr


def test_band_files_are_one_scene(run, model_path, result):
    for name, band in zip(cases.NAMES, cases.cube(), strict=True):
        cases.write_raster(f"june_{name}.tif", band[None], [name])
    run("classify", "june_*.tif", model_path, "-o", "maps")
    xr.testing.assert_equal(hc.open_map("maps/june.tif"), result)


def test_train_takes_several_scenes(run, labels_path):
    for name, rows in {"north": slice(0, 32), "south": slice(32, 64)}.items():
        transform = cases.TRANSFORM @ cases.TRANSFORM.translation(0, rows.start)
        cases.write_raster(f"{name}.tif", cases.cube()[:, rows], cases.NAMES, transform=transform)
    run("train", "*.tif", labels_path, "-o", "both.model")
    assert hc.load_model("both.model").report.classes["groups"].sum() == 30


@pytest.mark.slow
def test_dates_stack(run, new_scene, labels_path):
    cloudy = np.where(np.arange(64) < 32, np.nan, cases.cube()).astype("float32")
    for year in (2023, 2024):
        new_scene(f"{year}-04-01.tif"), new_scene(f"{year}-07-01.tif", cloudy)
    run("train", "2023*", labels_path, "-o", "stack.model", "--stack")
    printed = run("classify", "2024*", "stack.model", "-o", "map.tif").stdout
    assert "about 25% of the stack" in printed and "4,096 with data" in printed


def test_tiles_make_one_map_or_one_each(run, model_path, result):
    for col in (0, 32):
        corner, part = cases.TRANSFORM @ Affine.translation(col, 0), cases.cube()[..., col : col + 32]
        cases.write_raster(f"tile_{col}.tif", part, cases.NAMES, cases.WAVELENGTHS, transform=corner)
    run("classify", "tile_*.tif", model_path, "-o", "whole.tif")
    assert hc.open_map("whole.tif").equals(result)
    run("classify", "tile_*.tif", model_path, "-o", "maps/")
    assert hc.open_map("maps/tile_32.tif").equals(result.isel(x=slice(32, None)))
