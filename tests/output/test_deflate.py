import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hyperclass.output.deflate import REACH, RUN, compress


@given(
    seed=st.integers(0, 2**32),
    distinct=st.integers(1, 100_000),
    run=st.integers(1, 70),
    groups=st.integers(1, 4096),
)
def test_zlib_restores_any_bits(seed, distinct, run, groups):
    rng = np.random.default_rng(seed)
    words = rng.choice(rng.integers(0, 2**32, distinct, "uint32"), RUN * groups)
    tile = words.repeat(run)[: RUN * groups].view("float32")
    assert zlib.decompress(compress(tile)) == tile.tobytes()


@pytest.mark.parametrize("period", [1, 2, 3, 5, 64, 65, REACH - 1, REACH, REACH + 1])
def test_copies_from_every_reach(period):
    tile = (np.arange(256 * 256) % period).astype("float32")
    assert zlib.decompress(compress(tile)) == tile.tobytes()


def test_a_map_packs_about_as_well_as_with_zlib(made_up):
    layers = made_up((256, 256)).to_array().values
    assert sum(len(compress(layer)) for layer in layers) < 1.2 * sum(
        len(zlib.compress(layer, 1)) for layer in layers
    )
