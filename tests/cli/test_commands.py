import json
import os
import re
import subprocess
import sys
from pathlib import Path

import cases
import geopandas as gpd
import numpy as np
import pytest
import typer
import xarray as xr

import hyperclass as hc
from hyperclass.cli import app
from hyperclass.core.results import MapInfo
from hyperclass.plot import report_page


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_map_agrees_with_the_api_and_writes_everything(run, scene_path, labels_path, model, result):
    printed = run("map", scene_path, labels_path, "-o", "out/map.tif").stdout
    xr.testing.assert_equal(hc.open_map("out/map.tif"), result)
    assert hc.load_model(MapInfo.of(hc.open_map("out/map.tif")).model).id == model.id
    ends = "qlr tif qml rejections.vrt rgb.tif classes.tif classes.qml model png html"
    assert set(contents("out")) == {f"map.{end}" for end in ends.split()}
    assert printed.startswith(f"Open {Path('out/map.qlr')} in QGIS")
    unknown = float((result["credibility"] < model.thresholds.min_credibility).mean())
    assert f"{unknown:.1%}  unknown" in printed and f"{model.report.accuracy:.1%} held-out" in printed
    assert "broadly unlike" not in printed
    assert re.search(r"Grid +64 rows.*EPSG:32633.*Bands used +6: blue.*clouds are not masked", printed, re.S)
    assert re.search(r"Left out.*Class column +'class'", printed, re.S)
    assert "&#x27;class&#x27; of fields.gpkg" in Path("out/map.html").read_text()


def test_a_failure_at_the_last_step_leaves_every_earlier_file(run, scene_path, labels_path, monkeypatch):
    Path("out").mkdir()
    for end in ("tif", "qml", "qlr", "model", "png", "html"):
        Path(f"out/map.{end}").write_text("earlier")
    before = contents("out")

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(report_page, "write_report", interrupt)
    assert (
        "Interrupted"
        in run("map", scene_path, labels_path, "-o", "out/map.tif", "--overwrite", status=130).stderr
    )
    assert contents("out") == before


@pytest.mark.filterwarnings("ignore:.*clipped")
def test_options_reach_the_library(run, scene_path, labels_path):
    box = "500000,5798080,501500,5800000"
    opening = ["--bands", "2-5", "--aoi", box, "--scale", "2"]
    run("train", scene_path, labels_path, "-o", "m", *opening, "--metric", "relevance", "--seed", "3")
    scene = hc.open_scene(scene_path, bands="2-5", aoi=box, scale=2)
    model = hc.train(scene, labels_path, metric="relevance", seed=3)
    assert hc.load_model("m").id == model.id

    limits = ["--min-confidence", "1=0.99,2=0.5", "--min-confidence", "3=0", "--min-credibility", "0.2"]
    run("classify", scene_path, "m", "-o", "map.tif", *opening, *limits, "--p-values", "--colours", "2=navy")
    expected = hc.classify(
        scene, model, min_confidence={1: 0.99, 2: 0.5, 3: 0}, min_credibility=0.2, p_values=True
    )
    xr.testing.assert_equal(hc.open_map("map.tif"), expected)
    assert "#000080" in Path("map.qml").read_text()


def test_rethreshold_in_place_without_the_scene(run, new_scene, scene_path, model, model_path):
    run("classify", scene := new_scene("scene.tif"), model_path, "-o", "map.tif", "--composite")
    scene.unlink()
    run("rethreshold", "map.tif", "-o", "map.tif", "--max-error", "0.2", "--min-credibility", "0.3")
    expected = hc.classify(scene_path, model, max_error=0.2, min_credibility=0.3)
    xr.testing.assert_equal(hc.open_map("map.tif"), expected)
    assert "./map.rgb.tif" in Path("map.qlr").read_text() and Path("map.rgb.tif").exists()


def test_an_unlike_scene_is_called_so(run, new_scene, model_path):
    scene = new_scene("odd.tif", cases.cube()[::-1])
    done = run("classify", scene, model_path, "-o", "map.tif")
    assert done.stderr.startswith("Warning: Much of") and "accuracy cannot be estimated" in " ".join(
        done.stdout.split()
    )
    values = cases.cube()
    values[:, :24] = 0.9
    assert (
        "broadly unlike"
        in run("classify", new_scene("cloudy.tif", values), model_path, "-o", "cloudy-map.tif").stdout
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("map absent.tif LABELS -o out/map.tif", "absent.tif does not exist"),
        ("map SCENE LABELS -o out/map.tif --field crop", "crop.*class"),
        ("map SCENE LABELS -o out/map.tif --rgb red,green,pink", "no band pink"),
        ("map SCENE LABELS -o SCENE", "one of the inputs"),
        ("map SCENE LABELS -o out", "ending in .tif"),
        ("train SCENE LABELS -o LABELS", "one of the inputs"),
        ("classify SCENE LABELS -o out/map.tif", "not a hyperclass model"),
        ("classify SCENE MODEL -o out/map.tif --bands 1-5", "swir2"),
        ("classify SCENE MODEL -o out/map.tif --min-precision rice=0.9", "no class 'rice'"),
        ("rethreshold SCENE -o out/map.tif", "not a hyperclass map"),
    ],
)
def test_bad_input_is_one_message(run, scene_path, labels_path, model_path, arguments, message):
    Path("out").mkdir()
    Path("out/map.tif").touch()
    files = {"SCENE": scene_path, "LABELS": labels_path, "MODEL": model_path}
    outcome = run(*(files.get(word, word) for word in arguments.split()), status=1)
    assert re.fullmatch(f"Error: .*{message}.*\n", outcome.stderr)
    assert contents("out") == {"map.tif": b""}


@pytest.mark.parametrize("value", ["0,9", "water=0,9", "water=high"])
def test_a_mistyped_target_is_refused(run, value):
    assert (
        "--min-recall" in run("rethreshold", "a.tif", "-o", "b.tif", "--min-recall", value, status=2).stderr
    )


def test_a_warning_is_shown_once_and_plainly(run, model_path):
    for name in "ab":
        cases.write_raster(f"{name}.tif", cases.cube())
    warnings = re.findall("^Warning: .*", run("classify", "?.tif", model_path, "-o", "maps").stderr, re.M)
    assert len(warnings) == len(set(warnings)) and any("file order" in line for line in warnings)


def test_info_tells_scenes_models_and_maps_apart(run, scene_path, model, model_path):
    run("classify", scene_path, model_path, "-o", "map.tif")
    assert "swir2" in run("info", scene_path).stdout
    assert model.id in run("info", model_path.rename("no-suffix")).stdout
    assert re.search(r"EPSG:32633.*Thresholds.*crops\.model", run("info", "map.tif").stdout, re.S)


@pytest.mark.filterwarnings("ignore:.*was trained on them")
def test_sample_assess_and_parcels(run, scene_path, labels_path, model_path):
    run("classify", scene_path, model_path, "-o", "map.tif")
    run("sample", "map.tif", "-o", "points.gpkg", "--size", "120", "--seed", "1")
    points = gpd.read_file("points.gpkg")
    assert points.geometry.values.equals(hc.sample("map.tif", size=120, seed=1).geometry.values)
    cols, rows = ~cases.TRANSFORM @ (points.geometry.x.values, points.geometry.y.values)
    points.assign(**{"class": cases.truth()[rows.astype(int), cols.astype(int)]}).to_file("filled.gpkg")
    run("assess", "map.tif", "filled.gpkg", "-o", "figures.json", "-o", "figures.csv")
    assert json.loads(Path("figures.json").read_text()) == hc.assess("map.tif", "filled.gpkg").to_dict()

    run("sample", "map.tif", "-o", "next.gpkg", "--purpose", "training", "--size", "5")
    assert gpd.read_file("next.gpkg")["reason"].notna().all()
    run("parcels", "map.tif", labels_path, "-o", "parcels.gpkg")
    parcels = gpd.read_file("parcels.gpkg")
    np.testing.assert_array_equal(parcels["majority_code"], parcels["class"])


@pytest.mark.slow
def test_a_shell_with_an_ascii_locale_and_other_names(tmp_path, new_scene):
    scene = new_scene("Données été/地图.tif")
    hc.train(scene, cases.polygons().replace({"class": {1: "forêt", 2: "水", 3: "[/b]"}})).save(
        tmp_path / "é"
    )
    script = (
        "import sys, hyperclass.cli as cli\ntry: cli.main()\nfinally: print(*sys.modules, file=sys.stderr)"
    )
    command = [sys.executable, "-c", script, "classify", scene, tmp_path / "é", "-o", scene.parent / "maps"]
    done = subprocess.run(
        command, env=os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    assert "水" in (scene.parent / "maps/地图.qml").read_text("utf-8")
    slow = {"sklearn", "geopandas", "matplotlib", "h5py", "distributed"}
    assert not slow & set(done.stderr.decode().split())


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "hyperclass", "--help"], capture_output=True
    )
    assert b"classify" in done.stdout
    assert not re.search(rb"\| +(numpy|rich|pydantic)$", done.stderr, re.M)


def test_version(run):
    assert run("--version").stdout == f"hyperclass {hc.__version__}\n"


@pytest.mark.slow
def test_export_and_change(run, new_scene, model_path):
    for name, values in (("a", cases.cube()), ("b", cases.cube()[:, ::-1])):
        run("classify", new_scene(f"scene_{name}.tif", values), model_path, "-o", f"{name}.tif")
    run("export", "a.tif", "-o", "a.gpkg", "--min-area", "2")
    assert 2 <= gpd.read_file("a.gpkg", layer="a")["hectares"].min() < 6
    said = run("change", "a.tif", "b.tif", "-o", "c.tif", "--level", "0.99").output
    xr.testing.assert_equal(hc.open_map("c.tif"), hc.change("a.tif", "b.tif", level=0.99))
    assert re.search(r"\d\.\d\d  1 to 2", said) and "c.csv" in said
    run("sample", "c.tif", "-o", "checks.gpkg")


def test_the_reference_lists_every_option():
    commands = typer.main.get_command(app).commands.values()
    options = {
        name for c in commands for option in c.params for name in (*option.opts, *option.secondary_opts)
    }
    text = (Path(__file__).parents[2] / "docs/commands.md").read_text("utf-8")
    documented = set(re.findall(r"--[a-z][-a-z]*", text)) - {"--help", "--version"}
    assert documented == {name for name in options if name.startswith("--")}


def test_escape_codes_in_class_names_do_not_reach_the_terminal(run, scene_path):
    cases.polygons().replace({"class": {1: "\x1b]0;title\x07a", 2: "\x1b[2Jb", 3: "\x9bc"}}).to_file("l.gpkg")
    outcomes = [
        run("map", scene_path, "l.gpkg", "-o", "m.tif", "--no-report"),
        run("info", "m.tif", "m.model"),
        run("assess", "m.tif", "l.gpkg", "--include-training"),
        run("rethreshold", "m.tif", "-o", "m.tif", "--min-confidence", "d=1", status=1),
    ]
    assert all(
        "[2Jb" in outcome.output and not re.search("[\x1b\x07\x9b]", outcome.output) for outcome in outcomes
    )


def test_assess_takes_names_for_either_side(run, scene_path):
    cases.write_raster("other.tif", cases.truth()[None].astype("uint8"))
    cases.write_raster("truth.tif", (4 - cases.truth()[None]).astype("uint8"))
    legends = ["--legend", "1=a,2=b,3=c", "--reference-legend", "1=c,2=b,3=a"]
    assert "Overall accuracy: 100.0%" in run("assess", "other.tif", "truth.tif", *legends).stdout


def test_files_that_are_still_open_at_the_end_cause_no_complaint(real):
    product = next((real / "products/sentinel2").glob("*T22HBD*"))
    done = subprocess.run([sys.executable, "-m", "hyperclass", "info", product], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_model_is_adapted_and_its_map_estimated(run, model):
    later = cases.write_raster(Path("later.tif"), cases.cube() * 1.4 + 0.08, cases.NAMES, cases.WAVELENGTHS)
    cases.polygons().assign(geometry=cases.polygons().centroid).to_file("points.gpkg")
    model.save("old.model")
    assert run("adapt", "old.model", later, "--labels", "points.gpkg", "-o", "new.model").stdout.startswith(
        "Accuracy"
    )
    printed = run("classify", later, "new.model", "--probabilities", "-o", "map.tif").stdout
    expected = hc.expected_accuracy("map.tif")
    assert (
        expected.overall > 0.9 and f"About {expected.overall:.0%} of the map" in printed.split("Classes")[0]
    )
    assert run("expected-accuracy", "map.tif").stdout == f"{expected}\n{expected.promise}\n"
    assert "probability" in hc.open_map("map.tif")
