import numpy as np

from hyperclass.core.thinning import thin


def test_thinning_spares_small_groups_and_keeps_the_totals():
    groups = np.repeat([0, 1, 2, 3], [5000, 10, 3000, 4])
    kept, weights = thin(
        np.array([0, 0, 1, 2])[groups], groups, np.random.default_rng(0).permutation(len(groups)), 100
    )
    assert np.bincount(groups[kept]).tolist() == [38, 10, 48, 4]
    np.testing.assert_allclose(np.bincount(groups[kept], weights), np.bincount(groups))
