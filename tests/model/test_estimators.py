import numpy as np
import pandas as pd
import pytest
import reference
from crepes import ConformalClassifier
from sklearn.datasets import make_blobs, make_moons
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import hyperclass as hc
from hyperclass.classifier.metrics import METRICS

QUICK = {"prototypes_per_class": 3, "steps": 100, "random_state": 0}


@pytest.fixture(scope="module")
def blobs():
    return make_blobs(3000, n_features=5, centers=3, cluster_std=6, random_state=0)


@parametrize_with_checks([hc.SRNG(steps=50), hc.ConformalSRNG(**QUICK), hc.SRNG("functional", **QUICK)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [hc.SRNG, hc.ConformalSRNG])
def test_grid_search_over_a_pipeline(estimator):
    X, y = make_moons(300, noise=0.1, random_state=0)
    pipeline = make_pipeline(StandardScaler(), estimator(steps=300, random_state=0))
    name = f"{estimator.__name__.lower()}__prototypes_per_class"
    search = GridSearchCV(pipeline, {name: [1, 8]}, cv=3).fit(X, np.array(["a", "b"])[y])
    assert search.best_params_ == {name: 8}
    assert search.best_score_ > 0.97


@pytest.mark.parametrize("metric", list(METRICS)[:3])
def test_prototypes_and_relevances_give_the_distances(metric, blobs):
    X, y = blobs
    srng = hc.SRNG(metric, **QUICK).fit(X, y)
    weights = srng.relevances_

    def distance(u):
        return reference.functional(weights * u) if metric == "functional" else np.sum(weights * u**2)

    expected = reference.class_distances(X[:30], srng.prototypes_, srng.prototype_labels_, distance).T
    ratio = srng.distances(X[:30]) / expected
    np.testing.assert_allclose(ratio, ratio.mean(), rtol=1e-3)
    assert weights.sum() == pytest.approx(1)
    assert (np.ptp(weights) < 1e-9) == (metric == "euclidean")


@pytest.mark.parametrize("metric", list(METRICS)[1:])
def test_relevance_goes_to_the_band_that_matters(metric):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 8)), rng.integers(2, size=400)
    X[:, 5] += 4 * y
    X[:, 0] = 3  # a constant band
    srng = hc.SRNG(metric, prototypes_per_class=2, random_state=0).fit(X, y)
    assert srng.relevances_[5] > 0.5
    np.testing.assert_allclose(srng.prototypes_[:, 5], 4 * srng.prototype_labels_, atol=1.5)


def test_functional_metric_follows_wavelength_not_column_order(blobs):
    X, y = blobs
    order, wavelengths = np.array([3, 0, 4, 1, 2]), np.array([400, 410, 420, 430, 900])
    plain = hc.SRNG("functional", wavelengths=wavelengths, noise=0, **QUICK).fit(X, y)
    mixed = hc.SRNG("functional", wavelengths=wavelengths[order], noise=0, **QUICK).fit(X[:, order], y)
    np.testing.assert_allclose(mixed.relevances_, plain.relevances_[order], atol=1e-3)


def test_capacity_grows_when_held_out_samples_call_for_it():
    X = np.random.default_rng(0).uniform(0, 8, (4000, 2))
    srng = hc.SRNG(steps=1000, random_state=0).fit(X, X.astype(int).sum(axis=1) % 2)
    assert len(srng.prototypes_) > 2 * 16


@pytest.mark.parametrize("nonconformity", ["capped", "ratio"])
@pytest.mark.parametrize("per_class", [False, True])
def test_p_values_equal_those_of_crepes(blobs, nonconformity, per_class):
    X, y = blobs
    srng = hc.ConformalSRNG(nonconformity=nonconformity, per_class=per_class, **QUICK).fit(X[:500], y[:500])
    held, labels = X[500:1000], y[500:1000]
    tested = np.vstack([X[1000:1200], held[:20], 100 * X[:5]])  # new, tied and far off
    srng.calibrate(held, labels)

    own = reference.scores(srng.distances(held), srng.cap_)[np.arange(500), labels]
    scores = reference.scores(srng.distances(tested), srng.cap_)
    oracle = ConformalClassifier().fit(own, bins=labels if per_class else None)
    for c in range(3):
        expected = oracle.predict_p(
            scores, bins=np.full(len(scores), c) if per_class else None, smoothing=False
        )
        np.testing.assert_allclose(srng.p_values(tested)[:, c], expected[:, c], rtol=1e-12)
    assert (srng.p_values(tested)[np.arange(225), srng.predict(tested)] == srng.p_values(tested).max(1)).all()


@pytest.mark.parametrize("per_class", [False, True])
def test_a_map_s_rounded_verdicts_follow_the_exact_p_values(blobs, per_class):
    X, y = blobs
    srng = hc.ConformalSRNG(per_class=per_class, **QUICK).fit(X[:2000], y[:2000])
    exact = np.sort(srng.p_values(X[2000:]), axis=1)
    codes, confidence, credibility = srng.calibration_.judge(srng.distances(X[2000:]).T.copy(), srng.classes_)
    np.testing.assert_allclose(credibility, exact[:, -1], atol=0.007)
    np.testing.assert_allclose(confidence, 1 - exact[:, -2], atol=0.007)
    assert (credibility >= exact[:, -1] - 1e-9).all()
    assert np.mean(codes == srng.predict(X[2000:])) > 0.995


def test_sets_cover_as_promised_over_repeated_splits(blobs):
    X, y = blobs
    srng = hc.ConformalSRNG(**QUICK).fit(X[:300], y[:300])
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        held, tested = np.split(300 + rng.permutation(2700)[:599], [99])
        covered.append(
            srng.calibrate(X[held], y[held]).predict_set(X[tested])[np.arange(500), y[tested]].mean()
        )
    assert np.mean(covered) == pytest.approx(0.9, abs=0.007)


def test_only_the_cap_tells_strange_from_ambiguous(blobs):
    X, y = blobs
    capped, ratio = (hc.ConformalSRNG(nonconformity=kind, **QUICK).fit(X, y) for kind in ("capped", "ratio"))
    assert capped.p_values(1000 * X[:20]).max() == pytest.approx(1 / 3001)
    assert ratio.p_values(1000 * X[:20]).max(axis=1).min() > 0.01


def test_groups_keep_near_copies_from_vouching_for_each_other():
    rng = np.random.default_rng(0)
    fields, classes = rng.normal(size=(80, 10)), rng.integers(2, size=80)
    groups = np.repeat(np.arange(40), 10)
    X, y = fields[groups] + rng.normal(0, 0.01, (400, 10)), classes[groups]

    def coverage(groups):
        srng = hc.ConformalSRNG(steps=200, random_state=0).fit(X, y, groups)
        return srng.predict_set(fields[40:])[np.arange(40), classes[40:]].mean()

    assert coverage(None) < 0.5 < 0.75 < coverage(groups)


def test_a_level_beyond_the_calibration_is_refused(blobs):
    X, y = blobs
    srng = hc.ConformalSRNG(**QUICK).fit(X[10:], y[10:]).calibrate(X[:10], y[:10])
    assert srng.predict_set(X, 0.9).any()
    with pytest.raises(hc.InputError, match=r"needs 19 .* 10 were given.* 0\.909"):
        srng.predict_set(X, 0.95)


def test_a_class_missing_from_calibration(blobs):
    X, y = blobs[0], blobs[1] + 1
    with pytest.warns(hc.InputWarning, match="class 2"):
        pooled = hc.ConformalSRNG(**QUICK).fit(X, y).calibrate(X[y != 2], y[y != 2])
    assert pooled.p_values(X).shape == (3000, 3)
    with pytest.raises(hc.InputError, match=r"at least 9 .* class 2 has 0"):
        hc.ConformalSRNG(per_class=True, **QUICK).fit(X, y).calibrate(X[y != 2], y[y != 2])


def test_many_rows_are_predicted_as_few_are(blobs):
    X, y = blobs
    srng = hc.ConformalSRNG(**QUICK).fit(X, y)
    np.testing.assert_array_equal(srng.p_values(np.tile(X, (30, 1)))[-3000:], srng.p_values(X))


@pytest.mark.parametrize("metric", METRICS)
def test_every_metric_reaches_87_percent_on_statlog(real, metric):
    train, test = (pd.read_csv(real / f"statlog/{part}.csv") for part in ("train", "test"))
    srng = hc.SRNG(metric, prototypes_per_class=16, random_state=0).fit(train.iloc[:, :-1], train["class"])
    assert srng.score(test.iloc[:, :-1], test["class"]) >= 0.87
