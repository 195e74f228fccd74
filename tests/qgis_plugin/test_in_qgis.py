"""The plugin in real QGIS: its dialogs, batches, models and qgis_process."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import cases
import geopandas as gpd
import numpy as np
import pytest
import rasterio.transform
import xarray as xr
from qgis_builds import command_in

import hyperclass as hc

pytestmark = pytest.mark.system

NAMES = ["bare <b>soil", "forêt", "water"]
STACK = ["Rejected", "Confidence", "Credibility", "Classes", "True colour"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_tools_take_layers(desktop):
    tools = desktop("tools")
    wanted = "map train classify adapt rethreshold sample assess parcels change export"
    assert set(wanted.split()) < set(tools)
    kinds = [tools["map"][name] for name in ("SCENE", "LABELS", "FIELD", "OUTPUT")]
    assert kinds == ["multilayer", "source", "field", "rasterDestination"]


def test_a_map_and_then_another_from_unsaved_edits(desktop, job, tmp_path):
    values = {"SCENE": ["scene"], "LABELS": "fields", "FIELD": "cover", "OUTPUT": tmp_path / "cover.tif"}
    done = desktop("run", "map", **values)
    xr.testing.assert_equal(hc.open_map(tmp_path / "cover.tif"), hc.open_map(job / "map.tif"))
    assert done["results"]["EXPECTED_ACCURACY"] == pytest.approx(
        hc.expected_accuracy(job / "map.tif").overall
    )
    assert [Path(done["results"][name]).name for name in ("MODEL", "REPORT")] == ["cover.model", "cover.html"]
    assert "\nTraining\n" in done["log"] and NAMES[0] in done["log"] and len(done["progress"]) > 3
    stack = dict(desktop("added")[1])
    assert (list(stack), stack["Classes"]) == (STACK, NAMES)

    edits = """
layer.startEditing()
for feature in layer.getFeatures("cover = 'water'"):
    layer.changeAttributeValue(feature.id(), 1, "a lake")
layer.changeAttributeValue(7, 1, None)
bow_tie = core.QgsVectorLayerUtils.createFeature(layer)
bow_tie.setGeometry(core.QgsGeometry.fromWkt("POLYGON((0 0, 90 90, 90 0, 0 90, 0 0))"))
bow_tie["cover"] = "forêt"
layer.addFeature(bow_tie)
"""
    desktop("change", "fields", edits)
    log = desktop("run", "map", **values, NO_REPORT=True, NORMALISE="no", SEED=0)["log"]
    assert "--no-normalise" in log and "--seed=0" in log
    assert "fields.gpkg: skipped 1 feature (id 7) with no class" in log and "outside" in log
    assert dict(desktop("added")[1])["Classes"] == ["a lake", *NAMES[:2]]
    assert set(gpd.read_file(job / "fields.gpkg")["cover"]) == set(NAMES)


def test_selections_and_filters(desktop, job, tmp_path):
    values = {"MAP": job / "map.tif", "PARCELS": "fields", "OUTPUT": tmp_path / "parcels.gpkg"}
    desktop("change", "fields", "layer.setSubsetString(\"crop = 'a'\"); layer.selectByIds([1, 3, 5])")
    desktop("run", "parcels", ["PARCELS"], **values)
    assert gpd.read_file(values["OUTPUT"]).geometry.equals(
        cases.polygons().geometry[0:5:2].reset_index(drop=True)
    )
    assert desktop("symbols", desktop("added")[0]) == list(gpd.read_file(values["OUTPUT"])["cover"])

    desktop("change", "fields", "layer.removeSelection()")
    assert "Nothing is selected in fields" in desktop("script", "parcels", ["PARCELS"], **values)
    table = gpd.read_file(desktop("script", "parcels", **values | {"OUTPUT": "TEMPORARY_OUTPUT"})["OUTPUT"])
    assert list(table["crop"]) == ["a"] * 15 and table["majority"].equals(table["cover"])


def test_an_area_from_a_scratch_layer_stays_with_the_map(desktop, job, tmp_path):
    scratch = """
area = core.QgsVectorLayer("Polygon?crs=EPSG:32633", "north: 1/2", "memory")
box = core.QgsFeature()
box.setGeometry(core.QgsGeometry.fromRect(core.QgsRectangle(500000, 5799040, 501920, 5800000)))
area.dataProvider().addFeature(box)
project.addMapLayer(area)
"""
    desktop("change", "fields", scratch)
    values = {"SCENE": [job / "sc*.tif"], "MODEL": job / "map.model", "OUTPUT": tmp_path / "north.tif"}
    desktop("script", "classify", **values, AOI="north: 1/2", MIN_CONFIDENCE=0, MIN_CREDIBILITY=0)
    north = hc.open_map(tmp_path / "north.tif")
    assert north["class"].shape == (32, 64) and not north["rejected"].any()
    assert list((desktop.home / "profiles/default/hyperclass-areas").rglob("north_ 1_2.gpkg"))


def test_a_sample_is_checked_from_its_drop_down(desktop, job, tmp_path):
    desktop("new_project", job / "map.rejections.vrt")
    values = {"MAP": job / "map.tif", "OUTPUT": tmp_path / "checks.gpkg"}
    desktop("run", "sample", **values, SIZE=20, PURPOSE="validation")
    name, _ = desktop("added")
    assert desktop("symbols", name) == ["to do"] * 20
    points = gpd.read_file(values["OUTPUT"], fid_as_index=True)
    rows, cols = rasterio.transform.rowcol(cases.TRANSFORM, points.geometry.x, points.geometry.y)
    points["class"] = np.take(NAMES, cases.truth()[rows, cols] - 1)
    points.loc[1:3, "class"] = "water"
    assert desktop("fill_in", name, points["class"].to_dict())[1:4] == NAMES
    assert desktop("symbols", name) == ["done"] * 20

    done = desktop("run", "assess", MAP="map.rejections", REFERENCE=name, INCLUDE_TRAINING=True)
    expected = hc.assess(job / "map.tif", points, include_training=True).overall_accuracy
    assert done["results"]["OVERALL_ACCURACY"] == pytest.approx(expected) and expected < 1
    assert "a stratified sample of 20" in done["log"] and Path(done["results"]["OUTPUT"]).suffix == ".csv"


def test_cancelling_leaves_the_earlier_map(desktop, job, tmp_path):
    hc.write(job / "map.tif", tmp_path / "map.tif")
    before = contents(tmp_path)
    values = {"SCENE": ["scene"], "LABELS": "fields", "FIELD": "crop", "OUTPUT": tmp_path / "map.tif"}
    done = desktop("run", "map", **values, cancel_at="Drawing")  # when most files are already staged
    assert "Cancelled" in done["log"] and not done["results"]
    assert contents(tmp_path) == before and len(desktop("shown")) == 2


def test_a_batch_goes_on_after_a_failure(desktop, job, tmp_path):
    rows = [
        {"MAP": job / "map.tif", "MIN_CONFIDENCE": value, "OUTPUT": tmp_path / f"{name}.tif"}
        for name, value in {"bad": "high", "strict": "water=1"}.items()
    ]
    assert "'high' is not a number" in desktop("batch", "rethreshold", rows)["log"]
    expected = hc.rethreshold(job / "map.tif", min_confidence={"water": 1})
    xr.testing.assert_equal(hc.open_map(tmp_path / "strict.tif"), expected)
    assert list(dict(desktop("added")[1])) == STACK


def test_a_model_of_several_tools(desktop, job, tmp_path):
    steps = {
        "some": ["native:extractbyexpression", {"INPUT": "fields", "EXPRESSION": "cover != 'water'"}],
        "train": ["hyperclass:train", {"SCENE": ["scene"], "LABELS": ["some", "OUTPUT"], "FIELD": "cover"}],
        "adapt": ["hyperclass:adapt", {"SCENE": ["scene"], "MODEL": ["train", "OUTPUT"]}],
        "classify": ["hyperclass:classify", {"SCENE": ["scene"], "MODEL": ["adapt", "OUTPUT"]}],
        "change": ["hyperclass:change", {"BEFORE": job / "map.tif", "AFTER": ["classify", "OUTPUT"]}],
    }
    log = desktop("run_model", tmp_path / "chain.model3", steps)["log"]
    assert {"cannot tell", *NAMES[:2]} <= set(desktop("added")[1]), log


def test_qgis_s_variables_do_not_reach_the_command(desktop, job, tmp_path):
    for name in ("numpy.py", "libz.so.1", "proj.db"):
        (tmp_path / name).write_text("raise SystemExit('This belongs to QGIS.')")
    names = ("PYTHONHOME", "PYTHONPATH", "LD_LIBRARY_PATH", "PROJ_DATA", "PROJ_LIB", "GDAL_DATA")
    earlier = desktop("set_variables", **dict.fromkeys(names, tmp_path), GDAL_SKIP="GTiff GPKG")
    done = desktop("run", "export", MAP=job / "map.tif", OUTPUT=tmp_path / "finished.gpkg")
    desktop("set_variables", **earlier)
    assert gpd.read_file(tmp_path / "finished.gpkg", layer="finished").crs == cases.CRS, done["log"]
    assert desktop("added")[1] == [*NAMES, "unknown"]


def test_another_environment_and_what_goes_wrong(desktop, job, tmp_path):
    def outcome(environment):
        desktop("choose_environment", environment)
        return desktop("script", "expected_accuracy", MAP=tmp_path / "absent.tif")

    assert "There is no Python to run at" in outcome(tmp_path)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    assert "has no hyperclass" in (said := outcome(tmp_path)) and "Settings > Options" in said
    folders = [str(Path(hc.__file__).parents[1]), *sys.path]
    (next(tmp_path.glob("lib/*/site-packages")) / "ours.pth").write_text("\n".join(folders))
    assert "There is no map at" in outcome(tmp_path)
    desktop("choose_environment", "")


def test_qgis_process(build, plugin_zip, job, tmp_path):
    zipfile.ZipFile(plugin_zip).extractall(tmp_path / "profiles/default/python/plugins")
    program = command_in(build, "qgis_process", QGIS_CUSTOM_CONFIG_PATH=tmp_path)
    subprocess.run([*program, "plugins", "enable", "hyperclass_qgis"], check=True)
    for name, band in zip(cases.NAMES, cases.cube(), strict=True):
        cases.write_raster(tmp_path / f"{name}.tif", band[None], [name])
    values = [f"SCENE={name}.tif" for name in cases.NAMES] + [f"MODEL={job / 'map.model'}", "OUTPUT=out.tif"]
    said = subprocess.check_output(
        [*program, "--json", "run", "hyperclass:classify", "--", *values], cwd=tmp_path
    )
    assert Path(json.loads(said)["results"]["OUTPUT"]).name == "out.tif"
    xr.testing.assert_equal(hc.open_map(tmp_path / "out.tif"), hc.open_map(job / "map.tif"))


def test_a_table_with_a_calculated_column_and_a_label_raster(desktop, job, tmp_path):
    points = cases.polygons().set_geometry(cases.polygons().centroid)
    points.get_coordinates().set_axis(["a", "b"], axis=1).assign(kind=points["class"]).to_csv(
        tmp_path / "t.csv"
    )
    address = f"{(tmp_path / 't.csv').as_uri()}?xField=a&yField=b&crs={cases.CRS}"
    table = f"""
points = project.addMapLayer(core.QgsVectorLayer({address!r}, "points", "delimitedtext"))
points.addExpressionField("array_get(array{tuple(NAMES)}, kind - 1)", layer.fields().field("cover"))
"""
    desktop("change", "fields", table)
    common = {"MAP": job / "map.tif", "INCLUDE_TRAINING": True}
    done = desktop("script", "assess", **common, REFERENCE="points", FIELD="cover")
    assert done["OVERALL_ACCURACY"] > 0.9

    assert "Reference is empty" in desktop("script", "assess", **common)
    common["REFERENCE_RASTER"] = cases.write_raster(
        tmp_path / "truth.tif", cases.truth()[None].astype("uint8")
    )
    assert "not both" in desktop("script", "assess", **common, REFERENCE="points")
    legend = ",".join(f"{code}={name}" for code, name in enumerate(NAMES, 1))
    assert "from 4,096 reference pixels" in desktop("run", "assess", **common, REFERENCE_LEGEND=legend)["log"]
