import errno
import os
import resource
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cases
import pytest
import rasterio
import xarray as xr

import hyperclass as hc
from hyperclass.core import progress
from hyperclass.core.provenance import ATTRIBUTE
from hyperclass.core.results import MapInfo, Thresholds


@pytest.fixture
def earlier(made_up, tmp_path, contents):
    """The bytes of an earlier map and of everything beside it."""
    hc.write(made_up(legend={7: "old", 8: "older"}), tmp_path / "map.tif", classes=True)
    (tmp_path / "map.tif.aux.xml").write_text("<PAMDataset/>")
    return contents()


def test_an_interrupt_leaves_the_earlier_map(made_up, tmp_path, earlier, contents):
    def interrupt(step, done, total):
        if done == 2:
            raise KeyboardInterrupt

    with progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        hc.write(made_up((600, 600)).chunk(256), tmp_path / "map.tif")
    assert contents() == earlier


def test_a_full_disk_leaves_the_earlier_map(made_up, tmp_path, earlier, contents):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"/map\.(classes\.)?tif'"):
            hc.write(made_up((600, 600)), tmp_path / "map.tif")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents() == earlier


def test_a_kill_leaves_the_earlier_map_and_the_next_run_tidies_up(made_up, tmp_path, earlier, contents):
    script = """if True:
        import os, signal, hyperclass as hc, hyperclass.core.progress as progress
        with progress.listening(lambda step, done, total: done and os.kill(os.getpid(), signal.SIGKILL)):
            hc.write("map.tif", "map.tif", colours={"old": "red"})
    """
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGKILL
    assert contents().items() > earlier.items()
    written = hc.write(made_up(), tmp_path / "map.tif")
    assert sorted(tmp_path.iterdir()) == sorted(written.files)


def test_a_corrupt_block_is_named_and_leaves_the_earlier_map(made_up, tmp_path, earlier, contents):
    source = tmp_path / "in" / "damaged.tif"
    hc.write(made_up((1300, 100)), source)
    with rasterio.open(source) as file:
        offset = int(file.get_tag_item("BLOCK_OFFSET_0_4", "TIFF", bidx=2))
    with source.open("r+b") as file:
        file.seek(offset)
        file.write(bytes(100))
    with pytest.raises(hc.InputError, match=r"damaged\.tif is damaged.*row 1024"):
        hc.write(source, tmp_path / "map.tif")
    assert contents() == earlier


@pytest.mark.parametrize("locked", ["map.tif", "map.classes.tif"])
def test_a_locked_map_stays_and_the_new_one_is_kept(
    made_up, tmp_path, earlier, contents, monkeypatch, locked
):
    def as_on_windows(source, target, replace=os.replace):
        if locked in (Path(source).name, Path(target).name):
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    with pytest.raises(hc.InputError, match=r"kept as .*map\.new\.tif"):
        hc.write(made_up(), tmp_path / "map.tif")
    assert {name: data for name, data in contents().items() if ".new." not in name} == earlier
    xr.testing.assert_equal(hc.open_map(tmp_path / "map.new.tif"), made_up())
    layers = (tmp_path / "map.new.qlr").read_text()
    assert "./map.new.tif" in layers and "./map.tif" not in layers


@pytest.mark.parametrize(
    ("name", "message"),
    [("file/map.tif", "Cannot write"), ("taken.tif", "folder"), ("map.png", "ending in .tif")],
)
def test_an_unwritable_output_is_found_before_the_work(made_up, tmp_path, name, message):
    (tmp_path / "file").touch()
    (tmp_path / "taken.qlr").mkdir()
    with progress.listening(lambda *_: pytest.fail("began")), pytest.raises(hc.InputError, match=message):
        hc.write(made_up(), tmp_path / name)


@pytest.mark.parametrize("name", ["map.tif", "map.classes.tif", "map.rgb.tif"])
def test_the_scene_is_never_overwritten(made_up, tmp_path, contents, name):
    scene = cases.write_raster(tmp_path / name, cases.cube())
    before, every = contents(), {"classes": True, "composite": True, "overwrite": True}
    with pytest.raises(hc.InputError, match="one of the inputs"):
        hc.write(made_up(scene=[str(scene)]), tmp_path / "map.tif", **every)
    with pytest.raises(hc.InputError, match="one of the inputs"):
        hc.write(made_up(), tmp_path / "map.tif", scene=scene, **every)
    assert contents() == before


def test_a_class_raster_does_not_replace_its_map(tmp_path, earlier):
    with pytest.raises(hc.InputError, match="one of the inputs"):
        hc.write_classes(tmp_path / "map.tif", tmp_path / "map.tif")


def test_a_map_can_be_rewritten_in_place(made_up, tmp_path):
    path = tmp_path / "map.tif"
    hc.write(made_up((1300, 100)), path)
    opened = hc.open_map(path)
    stricter = opened.assign(rejected=(opened["confidence"] < 0.9).astype("float32"))
    stricter.attrs = {ATTRIBUTE: replace(MapInfo.of(opened), thresholds=Thresholds(0.9, 0)).to_json()}
    expected = stricter.compute()
    hc.write(stricter, path)
    xr.testing.assert_equal(hc.open_map(path), expected)
    xr.testing.assert_equal(stricter, expected)
    with pytest.raises(hc.InputError, match="rewritten since it was opened"):
        opened["rejected"].compute()


def test_what_is_not_a_map_is_refused(tmp_path, scene_path):
    (tmp_path / "text.tif").write_text("text")
    cases.write_raster(tmp_path / "tagged.tif", cases.cube()[:4])
    with rasterio.open(tmp_path / "tagged.tif", "r+") as file:
        file.update_tags(hyperclass='{"format": 1')
    for path, message in [
        (tmp_path / "absent.tif", "no map at"),
        (tmp_path / "text.tif", "not a GeoTIFF"),
        (tmp_path / "tagged.tif", "are damaged"),
        (scene_path, "not a hyperclass map"),
    ]:
        with pytest.raises(hc.InputError, match=message):
            hc.open_map(path)
