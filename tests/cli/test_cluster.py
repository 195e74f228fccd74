"""A real cluster of processes on this machine."""

import os
import signal
import sys

import cases
import numpy as np
import pytest
import xarray as xr
from distributed import Client, LocalCluster

import hyperclass as hc
from hyperclass.core import progress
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


def test_losing_the_last_worker_is_an_error(wide_scene, model, tmp_path, monkeypatch):
    monkeypatch.setattr(block_stream, "PATIENCE", 2)
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as own,
        Client(own),
        progress.listening(lambda step, done, total: done == 1 and own.scale(0)),
        pytest.raises(OSError, match="no worker for 2 s"),
    ):
        hc.write(hc.classify(hc.open_scene(wide_scene, chunks=32), model), tmp_path / "map.tif")
    assert not list(tmp_path.glob("*map*"))
