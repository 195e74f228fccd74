"""Only what hyperclass wrote, and nobody has changed, is replaced or removed."""

import copy
import re
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from functools import partial
from pathlib import Path

import cases
import geopandas as gpd
import numpy as np
import pytest
import rasterio
from matplotlib.figure import Figure
from scenes import products

import hyperclass as hc
from hyperclass import cli
from hyperclass.core.results import MapInfo

RELEASED = Path(__file__).parents[1] / "stored/format-1/folder"


def contents(folder="."):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


@pytest.fixture(scope="module")
def mapped(scene_path, labels_path, tmp_path_factory):
    """Everything that `map` writes."""
    path = tmp_path_factory.mktemp("mapped") / "out/site.tif"
    cli.app(["map", str(scene_path), str(labels_path), "-o", str(path)], standalone_mode=False)
    return path.parent


@pytest.fixture
def folder(mapped, run):
    return Path(shutil.copytree(mapped, "out"))


@pytest.mark.parametrize(
    "end", ["tif", "png", "html", "qml", "qlr", "model", "rgb.tif", "classes.tif", "rejections.vrt"]
)
def test_the_users_file_is_refused_before_any_work(run, scene_path, labels_path, end):
    Path(f"site.{end}").write_text("mine")
    said = run("map", scene_path, labels_path, "-o", "site.tif", status=1).stderr
    assert f"site.{end} would be lost" in said and "--overwrite" in said and "Training" not in said
    assert contents() == {f"site.{end}": b"mine"}


def test_a_model_made_for_something_else_is_not_replaced(run, scene_path, labels_path, model_path):
    assert (
        "crops.model would be lost" in run("map", scene_path, labels_path, "-o", "crops.tif", status=1).stderr
    )


def test_a_scene_in_the_output_folder_stays_unless_overwrite_is_given(run, new_scene, model_path):
    old, new = new_scene("2023/scene.tif"), new_scene("2024/scene.tif")
    run("classify", old, model_path, "-o", "2024/", status=1)
    assert contents("2024") == {"scene.tif": old.read_bytes()}
    run("classify", old, model_path, "-o", "2024/", "--overwrite")
    assert hc.open_map(new)["class"].count() == 64 * 64
    assert "one of the inputs" in run("classify", old, model_path, "-o", old, "--overwrite", status=1).stderr


def test_files_that_are_not_needed_stay(run, result):
    mine = {
        f"site.{end}": b"mine"
        for end in ("rgb.vrt", "rgb.vrt.aux.xml", "png", "html", "p-values.tif", "model")
    }
    for name, data in mine.items():
        Path(name).write_bytes(data)
    for _ in range(2):
        hc.write(result, "site.tif", composite=True)
    assert contents().items() > mine.items()


@pytest.mark.parametrize("name", ["site.qml", "site.qlr", "site.classes.tif", "site.tif"])
def test_an_edited_output_is_the_users(folder, result, name):
    if name.endswith(".tif"):
        with rasterio.open(folder / name, "r+") as file:
            file.write(np.full((9, 9), 2, file.dtypes[0]), 1, window=((0, 9), (0, 9)))
    else:
        (folder / name).write_text((folder / name).read_text().replace("#1b7837", "#0000ff"))
    before = contents(folder)
    with pytest.raises(hc.InputError, match=f"{name} would be lost"):
        hc.write(result, folder / "site.tif", classes=True)
    assert contents(folder) == before


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize("damage", ["none", "cut short", "a block", "its start"])
def test_an_earlier_map_needs_no_option(run, mapped, result, released, damage):
    data = bytearray(
        (shutil.copytree(RELEASED if released else mapped, Path("out")) / "site.tif").read_bytes()
    )
    places = {"cut short": slice(500, None), "a block": slice(-900, -800), "its start": slice(100)}
    if damage in places:
        data[places[damage]] = bytes(100)
    Path("out/site.tif").write_bytes(data)
    Path("out/site.tif.aux.xml").write_text("<PAMDataset/>")
    written = hc.write(result, "out/site.tif")
    assert hc.open_map("out/site.tif").equals(result)
    assert set(contents("out")) == {"site.model", *(file.name for file in written.files)}
    assert {"site.rgb.tif", "site.classes.tif"} < set(contents("out"))


@pytest.mark.slow
def test_the_command_writes_over_a_released_folder(run, scene_path, labels_path, mapped):
    shutil.copytree(RELEASED, "out")
    run("map", scene_path, labels_path, "-o", "out/site.tif")
    assert contents("out").keys() == contents(mapped).keys()


def test_a_picture_or_report_made_for_the_new_map_stays(folder, result):
    hc.write(result, folder / "site.tif")
    Figure().savefig(folder / "site.png")
    hc.write_report(strict := hc.rethreshold(result, min_confidence=0.999), folder / "site.html")
    hc.write(strict, folder / "site.tif")
    assert {"site.png", "site.html"} < set(contents(folder))
    hc.write(result, folder / "site.tif")
    assert {"site.png", "site.html"} & set(contents(folder)) == {"site.png"}


@pytest.mark.filterwarnings("ignore::hyperclass.InputWarning")
@pytest.mark.parametrize("name", ["a.model", "a.html", "a.tif", "a.csv", "a.json", "a.gpkg", "a.zip"])
def test_every_writer_replaces_its_own_file_and_no_other(run, model, result, name):
    found = hc.assess(result, cases.truth())
    writer = {
        ".model": copy.copy(model).save,
        ".html": partial(hc.write_report, result),
        ".tif": partial(hc.write_classes, result),
        ".gpkg": partial(hc.summarise_parcels, result, cases.polygons()),
        ".zip": partial(hc.export, result),
    }.get(Path(name).suffix, found.save)
    Path(name).write_text("mine,and\nmore,too\n")
    with pytest.raises(hc.InputError, match="would be lost"):
        writer(name)
    writer(name, overwrite=True)
    writer(name)


@pytest.mark.parametrize(
    "change", ["ALTER TABLE parcel_summary ADD COLUMN owner TEXT", "DELETE FROM parcel_summary WHERE fid = 3"]
)
def test_a_summary_that_the_user_worked_on_stays(run, result, change):
    hc.summarise_parcels(result, cases.polygons(), "p.gpkg")
    with closing(sqlite3.connect("p.gpkg")) as database, database:
        database.execute(change)
    with pytest.raises(hc.InputError, match="would be lost"):
        hc.summarise_parcels(result, cases.polygons(), "p.gpkg")
    assert gpd.read_file("p.gpkg").shape != hc.summarise_parcels(result, cases.polygons()).shape


def test_the_tiles_of_a_vrt_in_a_vrt_are_inputs(run, new_scene, model_path):
    tile = new_scene("tile.tif")
    inner = products.vrt(Path("inner.vrt"), {tile: (0, 0, 64, 64)}, 6, 64, 64)
    products.vrt(Path("outer.vrt"), {inner: (0, 0, 64, 64)}, 6, 64, 64)
    assert (
        "one of the inputs"
        in run("classify", "outer.vrt", model_path, "-o", tile, "--overwrite", status=1).stderr
    )
    again = ["classify", "outer.vrt", model_path, "-o", "m.tif", "--skip-finished"]
    assert ["up to date" in run(*again).stdout for _ in range(2)] == [False, True]
    new_scene("tile.tif", cases.cube()[:, ::-1])
    assert "up to date" not in run(*again).stdout


@pytest.mark.parametrize("place", [slice(-900, None), slice(-900, -800)])
def test_an_unreadable_map_is_not_finished(run, scene_path, model_path, result, place):
    run(*(again := ["classify", scene_path, model_path, "-o", "m.tif", "--skip-finished"]))
    data = bytearray(Path("m.tif").read_bytes())
    data[place] = bytes(100)
    Path("m.tif").write_bytes(data)
    assert "up to date" not in run(*again).stdout and hc.open_map("m.tif").equals(result)


@pytest.mark.slow
def test_runs_on_one_output_take_turns(run, result):
    hc.write(result, "source.tif")
    script = """if True:
        import sys, hyperclass as hc
        for _ in range(15):
            hc.write("source.tif", "out/m.tif", colours={1: sys.argv[1]}, classes=sys.argv[1] == "#ff0000")
    """
    runs = [subprocess.Popen([sys.executable, "-c", script, colour]) for colour in ("#ff0000", "#0000ff")]
    assert [process.wait() for process in runs] == [0, 0]
    colour = MapInfo.of(hc.open_map("out/m.tif")).colours[1].encode()
    assert all(colour in contents("out")[name] for name in ("m.qml", "m.qlr", "m.classes.qml"))
    assert not [name for name in contents("out") if name.startswith(".")]


def test_an_export_has_all_but_the_model_and_no_path(run, folder, result, scene_path):
    run("export", "out/site.tif", "-o", "send.zip")
    with zipfile.ZipFile("send.zip") as archive:
        ends = "tif qlr qml rejections.vrt rgb.tif classes.tif classes.qml html"
        assert set(archive.namelist()) == {f"send.{end}" for end in ends.split()}
        archive.extractall("received")
    assert hc.open_map("received/send.tif").equals(result)
    assert not re.search(
        f"{scene_path.parent.name}|site.model".encode(), b"".join(contents("received").values())
    )
