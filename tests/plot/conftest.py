import numpy as np
import pytest
from matplotlib import pyplot


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def varied(result):
    """The clean case is confident everywhere."""
    confidence = np.random.default_rng(0).integers(2048, 4097, (64, 64)) / np.float32(4096)
    return result.assign(confidence=(("y", "x"), confidence.astype("float32")))
