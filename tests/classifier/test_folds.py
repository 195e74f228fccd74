import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hyperclass.classifier import folds


@given(seed=st.integers(0, 10**6), count=st.integers(6, 40), mixed=st.booleans())
def test_no_group_lies_on_both_sides_of_a_fold(seed, count, mixed):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.arange(200) % count)
    labels = rng.integers(3, size=200) if mixed else groups % 3
    split = folds.split(labels, groups)
    assert sorted(np.concatenate([fold.test for fold in split])) == list(range(200))
    for train, test in split:
        assert not set(groups[train]) & set(groups[test])
        assert set(labels[train]) == {0, 1, 2}


def test_a_lone_group_is_cut_across_its_longer_side():
    places = np.array([(row, col) for row in range(2) for col in range(6)] + [(9, 9), (20, 20)])
    groups, cut = folds.cut_lone_groups(np.repeat([0, 1], [12, 2]), np.repeat([0, 1, 2], [12, 1, 1]), places)
    assert cut == [0]
    np.testing.assert_array_equal(groups[:12] != 0, places[:12, 1] >= 3)


def test_windows_are_kept_apart_as_far_as_each_class_survives():
    places = np.array([(0, col) for col in (0, 100, 1, 2, 50, 51, 101, 102)])
    labels = np.array([0, 1, 0, 0, 0, 0, 1, 1])
    fold, overlapping = folds.keep_apart(folds.Fold(np.arange(2, 8), np.arange(2)), labels, places, 7)
    assert fold.train.tolist() == [4, 5, 7]
    assert overlapping.tolist() == [False, True]


def test_a_sample_counts_as_far_as_its_fold_kept_its_class():
    groups = np.repeat([0, 1, 2, 3], [9, 1, 5, 5])
    labels = groups // 2
    np.testing.assert_allclose(
        folds.fold_weights(folds.split(labels, groups), labels), np.array([0.1, 0.9, 0.5, 0.5])[groups]
    )
