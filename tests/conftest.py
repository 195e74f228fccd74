import os
from pathlib import Path

import cases
import pytest
from hypothesis import settings
from matplotlib import pyplot

import hyperclass as hc

os.environ["MPLBACKEND"] = "Agg"  # for the programs that tests start
pyplot.switch_backend("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="session")
def shipped():
    return Path(__file__).parents[1] / "data"


@pytest.fixture(scope="session")
def real():
    """The folder of real scenes that cannot ship with the project."""
    if not os.environ.get("HYPERCLASS_TEST_DATA"):
        pytest.skip("HYPERCLASS_TEST_DATA is not set")
    return Path(os.environ["HYPERCLASS_TEST_DATA"])


@pytest.fixture(scope="session")
def scene_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("clean") / "scene.tif"
    return cases.write_raster(path, cases.cube(), cases.NAMES, cases.WAVELENGTHS)


@pytest.fixture(scope="session")
def labels_path(scene_path):
    path = scene_path.with_name("fields.gpkg")
    cases.polygons().to_file(path)
    return path


@pytest.fixture(scope="session")
def clean_run(scene_path, labels_path):
    """Both at once, so that the result names no file, whichever test saves the model later."""
    model = hc.train(scene_path, labels_path)
    return model, hc.classify(scene_path, model)


@pytest.fixture(scope="session")
def model(clean_run):
    return clean_run[0]


@pytest.fixture(scope="session")
def result(clean_run):
    return clean_run[1].compute()
