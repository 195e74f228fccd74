"""Scenes on a real server on this machine, which fails in the ways that servers do."""

import logging
import signal
import subprocess
import sys
import traceback
from functools import partial
from pathlib import Path

import cases
import numpy as np
import pytest
import rasterio
from numpy.testing import assert_array_equal

from hyperclass import InputError, classify, open_map, open_scene, write
from hyperclass.geo import remote
from hyperclass.scenes.scene import provenance_of

VALUES = np.random.default_rng(0).integers(1, 9999, (3, 1024, 1024), "int16")
AREA = (*cases.TRANSFORM @ (300, 400), *cases.TRANSFORM @ (400, 300))


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("GDAL_HTTP_RETRY_DELAY", "0.01")
    path = cases.write_raster(tmp_path / "cog.tif", VALUES, driver="COG", blocksize=256, compress="none")
    command = [sys.executable, Path(__file__).parents[1] / "range_server.py", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        process.url = f"http://127.0.0.1:{process.stdout.readline().strip()}"
        yield process
        process.terminate()


def test_only_the_ranges_needed_are_fetched(server):
    url = f"{server.url}/never/fail/a.tif"
    assert_array_equal(open_scene(url, aoi=AREA), VALUES[:, 300:400, 300:400])
    assert provenance_of(url).paths == [url] and provenance_of(f"{url}?token=secret").paths == []
    server.terminate()
    assert 0 < sum(map(int, server.stdout)) < VALUES.nbytes / 10


def test_band_files_on_a_server_with_their_side_files(tmp_path, monkeypatch, model):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    files = []
    for name, plane in zip(cases.NAMES, (cases.cube() * 1e4).astype("int16"), strict=True):
        files.append(cases.write_raster(tmp_path / f"{name}.tif", plane[None], compress="deflate"))
        band = '<PAMRasterBand band="1"><Scale>0.0001</Scale></PAMRasterBand>'
        (tmp_path / f"{name}.tif.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False), rasterio.open(files[1], "r+") as file:
        file.write_mask(cases.truth() > 1)
    command = [sys.executable, Path(__file__).parents[1] / "range_server.py", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            port = process.stdout.readline().strip()
            scene = open_scene([f"http://127.0.0.1:{port}/{file.name}" for file in files], chunks=32)
            write(classify(scene, model), tmp_path / "out/map.tif")
        finally:
            process.terminate()
        assert process.stderr.read().count('"HEAD') < 15 * len(files)
    assert_array_equal(open_map(tmp_path / "out/map.tif")["class"], classify(files, model)["class"])
    assert_array_equal(open_map(tmp_path / "out/map.tif")["class"].isnull(), cases.truth() == 1)


@pytest.mark.parametrize("when", ["open", "read"])
@pytest.mark.parametrize(
    ("fault", "said"), [("403", "403 Forbidden"), ("503", "503 Service"), ("cut", "connection failed")]
)
@pytest.mark.slow
def test_a_failure_names_the_status_and_never_the_token(server, caplog, capfd, when, fault, said):
    caplog.set_level(logging.INFO)
    url = f"{server.url}/{when}/{fault}/a.tif?sig=" + "SECRET"[::-1]
    with pytest.raises(InputError, match=f"{server.url}/{when}/{fault}/a.tif: .*{said}") as caught:
        open_scene(url, aoi=AREA).compute()
    everything = "".join([*traceback.format_exception(caught.value), caplog.text, *capfd.readouterr()])
    assert "TERCES" not in everything and "damaged" not in str(caught.value)


@pytest.mark.parametrize("fault", ["403", "503", "cut", "stall"])
def test_a_passing_fault_changes_nothing(server, monkeypatch, fault):
    monkeypatch.setitem(remote.REMOTE_SETTINGS, "GDAL_HTTP_LOW_SPEED_TIME", 1)
    assert_array_equal(open_scene(f"{server.url}/once/{fault}/a.tif", aoi=AREA), VALUES[:, 300:400, 300:400])


@pytest.mark.parametrize(("when", "stop"), [("open", "SIGINT"), ("read", "SIGHUP")])
@pytest.mark.slow
def test_a_signal_ends_a_command_that_waits_for_a_server(server, when, stop):
    command = [sys.executable, "-m", "hyperclass", "info", f"{server.url}/{when}/stall/a.tif"]
    heeding = partial(signal.signal, getattr(signal, stop), signal.SIG_DFL)  # a background job ignores both
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heeding) as process:
        next(size for size in map(int, server.stdout) if when == "open" or size > 100_000)
        process.send_signal(getattr(signal, stop))
        assert process.wait(8) == 130 and "Interrupted" in process.stderr.read()


def test_labels_at_a_url_are_refused_without_its_token(scene_path):
    with pytest.raises(InputError, match="does not exist") as caught:
        open_scene(scene_path, aoi="https://ann:SECRET@127.0.0.1:9/a.gpkg?sig=SECRET")
    assert "SECRET" not in str(caught.value)
