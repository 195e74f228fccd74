import re

import numpy as np
import pytest
from scipy.stats import beta

from hyperclass import InputError
from hyperclass.conformal.held_out import HeldOut
from hyperclass.conformal.targets import min_confidences

LEGEND = {1: "crop", 2: "water"}


def held_out(count, seed, group_size=1):
    """Samples that are right with a probability equal to their confidence."""
    rng = np.random.default_rng(seed)
    confidence, mapped = rng.uniform(0.2, 1, count), rng.integers(1, 3, count)
    true = np.where(rng.random(count) < confidence, mapped, 3 - mapped)
    columns = true, mapped, confidence, rng.random(count), np.arange(count), np.ones(count)
    return HeldOut(*(np.repeat(column, group_size) for column in columns))


def solve(held, max_error=None, min_precision=None, min_recall=None):
    return min_confidences([held], LEGEND, 0, max_error, min_precision or {}, min_recall or {})


def test_default_thresholds_lie_at_even_odds_and_at_the_strangest_two_percent():
    thresholds = held_out(20000, 0).default_thresholds(np.ones(20000), stranger=0.001)
    assert thresholds.min_confidence == pytest.approx(0.5, abs=0.03)
    assert thresholds.min_credibility == pytest.approx(0.02, abs=0.003)
    assert held_out(100, 0).default_thresholds(np.ones(100), stranger=0.3).min_credibility > 0.3


def test_outlying_samples_do_not_set_the_credibility():
    held = held_out(1000, 0)
    outlying = held.credibility < 0.1
    thresholds = held.default_thresholds(np.where(outlying, 500, 1), stranger=0)
    np.testing.assert_array_equal(thresholds.unknown(held.credibility), outlying)


def test_the_curve_is_exact_at_the_thresholds():
    held = held_out(2000, 0)
    thresholds = held.default_thresholds(np.ones(2000), 0)
    kept = ~thresholds.rejected(held.mapped, held.confidence, held.credibility)
    found = held.curve(thresholds).at(thresholds.min_confidence, thresholds.min_credibility)
    assert found == pytest.approx((kept.mean(), held.wrong[kept].mean()), abs=2e-4)


@pytest.mark.slow
def test_targets_hold_about_nine_times_in_ten():
    reached = []
    for seed in range(40):
        held = held_out(1000, seed)
        # Above a level t the true error is (1 - t) / 2, and the true recall (1 - t^2) / 1.6.
        accuracy = (1 + solve(held, max_error=0.2)[1]) / 2
        precision = (1 + solve(held, min_precision={2: 0.75})[2]) / 2
        recall = (1 - solve(held, min_recall={1: 0.4})[1] ** 2) / 1.6
        reached.append([accuracy - 0.8, precision - 0.75, recall - 0.4])
    assert (np.mean(np.greater_equal(reached, 0), axis=0) >= 0.8).all()
    assert (np.mean(reached, axis=0) < 0.08).all()  # and not by rejecting everything, or nothing


@pytest.mark.parametrize("group_size", [1, 50])
def test_flawless_groups_prove_only_the_clopper_pearson_bound(group_size):
    held = held_out(20, 0, group_size)
    flawless = HeldOut(held.mapped, *list(vars(held).values())[1:])
    with pytest.raises(InputError, match="cannot support") as refusal:
        solve(flawless, max_error=0.01)
    best = float(re.search(r"can is ([\d.]+)\.", str(refusal.value))[1])
    assert best == pytest.approx(beta.ppf(0.9, 1, 20), rel=0.1)
    assert solve(flawless, max_error=best) == {1: 0, 2: 0}


def test_refusals_name_the_class_and_the_best_it_can_do():
    held = held_out(800, 0)
    with pytest.raises(InputError, match="min_recall") as refusal:
        solve(held, min_recall={2: 0.9})
    found = held.mapped[held.true == 2] == 2
    best = float(re.search(r"([\d.]+) for water", str(refusal.value))[1])
    assert best == pytest.approx(beta.ppf(0.1, found.sum(), (~found).sum() + 1), abs=0.005)
    with pytest.raises(InputError, match=r"min_precision.* 0\.9\d* for crop"):
        solve(held, min_precision={1: 0.999})
    with pytest.raises(InputError, match=r"Beside the other targets.* for crop"):
        solve(held, min_precision={1: 0.85}, min_recall={1: 0.45})
