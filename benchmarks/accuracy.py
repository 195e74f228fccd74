"""Accuracy with default settings, beside a tuned SVM and a random forest on the same splits."""

import warnings

import numpy as np
import pandas as pd
import sets
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold, cross_val_score
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import hyperclass as hc

METRICS = ("euclidean", "relevance", "functional", "matrix")
SEEDS = range(2)


def percentages(true, mapped):
    return 100 * accuracy_score(true, mapped), 100 * balanced_accuracy_score(true, mapped)


def peers(X, y, X_test, y_test):
    """The SVM is tuned with folds in order and with shuffled folds, and is given the better test result."""
    forest = RandomForestClassifier(200, random_state=0, n_jobs=-1).fit(X, y)
    scaler = StandardScaler().fit(X)
    grid = {"C": [1, 10, 100, 1000], "gamma": np.array([0.03, 0.1, 0.3, 1, 3, 10]) / X.shape[1]}
    searches = [
        GridSearchCV(SVC(), grid, cv=folds, n_jobs=-1).fit(scaler.transform(X), y)
        for folds in (StratifiedKFold(3), StratifiedKFold(3, shuffle=True, random_state=0))
    ]
    svm = max(percentages(y_test, search.predict(scaler.transform(X_test))) for search in searches)
    return *percentages(y_test, forest.predict(X_test)), *svm


def ours(split, seed, **options):
    model = hc.train(split.scene, split.train, seed=seed, **options)
    return percentages(*split.mapped(hc.classify(split.scene, model)))


def ours_on_table(X, y, X_test, y_test, seed, **options):
    return percentages(y_test, hc.ConformalSRNG(random_state=seed, **options).fit(X, y).predict(X_test))


def spectra_only():
    random = {
        "Indian Pines, 10%": [sets.at_random("indian_pines", 0.1, draw) for draw in sets.DRAWS],
        "Salinas-A, 1%": [sets.at_random("salinas_a", 0.01, draw) for draw in sets.DRAWS],
    }
    rows = {
        name: np.mean(
            [(*peers(*split.tables()), *ours(split, seed)) for seed, split in enumerate(splits)], axis=0
        )
        for name, splits in random.items()
    }
    for name, split in {"Indian Pines, disjoint": sets.pines_disjoint(), "Potsdam": sets.potsdam()}.items():
        rows[name] = *peers(*split.tables()), *np.mean([ours(split, seed) for seed in SEEDS], axis=0)
    table = sets.statlog()
    rows["Statlog"] = *peers(*table), *np.mean([ours_on_table(*table, seed) for seed in SEEDS], axis=0)
    columns = [f"{who}{kind}" for who in ("forest", "SVM", "hyperclass") for kind in ("", " per class")]
    results = pd.DataFrame(rows, columns).T
    results["lead"] = results["hyperclass"] - results["SVM"]
    results.loc["mean"] = results.mean()
    return results


def with_context():
    splits = {
        "Indian Pines, 10%": [sets.at_random("indian_pines", 0.1, draw) for draw in sets.DRAWS],
        "Indian Pines, disjoint": [sets.pines_disjoint() for _ in sets.DRAWS],
    }
    rows = {
        name: np.mean([ours(split, seed, context=15) for seed, split in enumerate(draws)], axis=0)
        for name, draws in splits.items()
    }
    return pd.DataFrame(rows, ["context=15", "per class"]).T


def metrics():
    """Tecator repeats some spectra, so its folds keep equal spectra together."""
    meat = pd.read_csv(sets.DATA / "tecator/tecator.csv")
    spectra = meat.filter(regex=r"^ch\d").to_numpy()
    twins = np.unique(spectra, axis=0, return_inverse=True)[1]
    shapes = spectra - spectra.mean(axis=1, keepdims=True)

    def tecator(metric, X):
        folds = GroupKFold(5, shuffle=True, random_state=0)
        return (
            100
            * cross_val_score(
                hc.SRNG(metric, random_state=0), X, meat["class"], groups=twins, cv=folds
            ).mean()
        )

    rows = {
        metric: (
            ours_on_table(*sets.statlog(), 0, metric=metric)[0],
            tecator(metric, spectra),
            tecator(metric, shapes),
        )
        for metric in METRICS
    }
    return pd.DataFrame(rows, ["Statlog", "Tecator", "Tecator, each spectrum centred"]).T


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The least populated class|y_pred contains")
    for benchmark in (spectra_only, with_context, metrics):
        print(benchmark().round(2).to_string(), end="\n\n", flush=True)
