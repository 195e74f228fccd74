import cases
import pytest

import hyperclass as hc


@pytest.fixture(scope="session")
def mixed_up(scene_path):
    """Labels of which a quarter are wrong, so that confidence varies and there are errors to expect."""
    labels, path = cases.polygons(), scene_path.with_name("mixed_up.gpkg")
    labels.loc[::4, "class"] = labels["class"][::4] % 3 + 1
    labels.to_file(path)
    return path


@pytest.fixture(scope="session")
def doubter(scene_path, mixed_up):
    return hc.train(scene_path, mixed_up)


@pytest.fixture(scope="session")
def doubts(scene_path, doubter):
    return hc.classify(scene_path, doubter).compute()
