"""A real cluster of processes on this machine."""

import os
import shutil
import signal
import sys
import time
import zipfile

import cases
import numpy as np
import pytest
import xarray as xr
from distributed import Client, Future, LocalCluster

import hyperclass as hc
from hyperclass.core import progress
from hyperclass.geo import paths
from hyperclass.maps import block_stream

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as running:
        yield running


@pytest.fixture
def wide_scene(new_scene):
    return new_scene("wide.tif", np.tile(cases.cube(), (1, 4, 160)))


def test_the_command_has_workers_do_the_work(run, cluster, wide_scene, model_path):
    def has_classified():
        return "hyperclass.model.classification" in sys.modules

    run("classify", wide_scene.name, model_path, "-o", "threads.tif")
    run(
        "classify", wide_scene.name, model_path, "-o", "cluster.tif", "--scheduler", cluster.scheduler_address
    )
    xr.testing.assert_identical(hc.open_map("cluster.tif"), hc.open_map("threads.tif"))
    with Client(cluster) as client:
        assert any(client.run(has_classified).values())


def test_a_killed_worker_changes_nothing(cluster, wide_scene, model, tmp_path):
    result = hc.classify(hc.open_scene(wide_scene, chunks=256), model)
    expected, queued = result.compute(), []

    def kill_one(step, done, total):
        queued.append(sum(key.startswith("encode") for key in map(str, list(cluster.scheduler.tasks))))
        if done == 5:
            os.kill(victim, signal.SIGKILL)

    with Client(cluster) as client, progress.listening(kill_one):
        victim, _ = client.run(os.getpid).values()
        hc.write(result, tmp_path / "map.tif")
        assert victim not in client.run(os.getpid).values()
    xr.testing.assert_equal(hc.open_map(tmp_path / "map.tif"), expected)
    assert len(queued) == 41 and max(queued) <= 24


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_workers_write_zarr(cluster, scene_path, model, result, tmp_path):
    with Client(cluster):
        hc.classify(hc.open_scene(scene_path, chunks=24), model).to_zarr(tmp_path / "map.zarr")
        hc.write(xr.open_zarr(tmp_path / "map.zarr"), tmp_path / "map.tif")
    xr.testing.assert_equal(hc.open_map(tmp_path / "map.tif"), result)


@pytest.mark.parametrize("finished", [False, True], ids=["at work", "with finished blocks"])
def test_losing_the_last_worker_is_an_error(wide_scene, model, tmp_path, monkeypatch, finished):
    def retire(step, done, total):
        if done == 1:
            while finished and any(client.processing().values()):
                time.sleep(0.05)
            own.scale(0)
            while client.nthreads():
                time.sleep(0.05)

    monkeypatch.setattr(block_stream, "PATIENCE", 2)
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as own,
        Client(own) as client,
        progress.listening(retire),
        pytest.raises(OSError, match="no worker for 2 s"),
    ):
        hc.write(hc.classify(hc.open_scene(wide_scene, chunks=32), model), tmp_path / "map.tif")
    assert not list(tmp_path.glob("*map*"))


def test_work_that_fails_or_is_cancelled_is_an_error(cluster):
    def stream(work):
        block_stream.stream([np.zeros((1024, 4096), np.uint8)], work, cancel, step="Trying", align=(1, 1))

    def cancel(_):
        client.cancel([Future(key, client) for key in list(client.futures)], force=True)

    with Client(cluster) as client:
        with pytest.raises(ZeroDivisionError):
            stream(lambda row, col, block: 1 / row)
        with pytest.raises(OSError, match="cancelled the work"):
            stream(lambda row, col, block: time.sleep(1))


@pytest.mark.parametrize("name", ["a.tif", "a.img", "a.nc", "inner.zip"])
def test_workers_unpack_an_archive_for_themselves(cluster, scene_path, model, tmp_path, name):
    (folder := tmp_path / "delivery").mkdir()
    if name == "a.nc":
        hc.open_scene(scene_path).to_dataset(name="values").to_netcdf(folder / name)
    elif name == "inner.zip":
        with zipfile.ZipFile(folder / name, "w") as inner:
            inner.write(scene_path, "a.tif")
    else:
        driver = "ENVI" if name == "a.img" else "GTiff"
        cases.write_raster(folder / name, cases.cube(), cases.NAMES, driver=driver)
    result = hc.classify(hc.open_scene(shutil.make_archive(folder, "gztar", folder), chunks=32), model)
    expected = result.compute()
    with Client(cluster) as client:
        # Only this process's copy goes, which workers on other machines would never have seen.
        shutil.rmtree(paths.origin(paths.members(f"{folder}.tar.gz")[0]).folder)
        xr.testing.assert_equal(result.compute(), expected)
        assert any(client.run(lambda: bool(paths._origins)).values())
