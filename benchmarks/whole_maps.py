"""The job that users have: a few pure polygons, and then the whole map. Beside a random forest."""

from itertools import combinations
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import sets
from scipy import ndimage
from sklearn.ensemble import RandomForestClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import hyperclass as hc

SHIPPED = Path(__file__).parents[1] / "data"


def right(classes, trial):
    tested = (trial.test > 0) & np.isfinite(classes)
    return 100 * np.mean(classes[tested] == trial.test[tested])


def ours(trial, **options):
    return hc.classify(trial.scene, hc.train(trial.scene, trial.train, **options))["class"].values


def forest(trial):
    """Its map, and the same after a 3 x 3 majority filter in which the pixel's own class breaks ties."""
    cube, (X, y, _, _) = trial.scene.values, trial.tables()
    valid, codes = np.isfinite(cube).all(axis=0), np.unique(y)
    classes = np.full(valid.shape, np.nan)
    classes[valid] = (
        RandomForestClassifier(200, random_state=0, n_jobs=-1).fit(X, y).predict(cube[:, valid].T)
    )
    window = np.ones((1, 3, 3))
    window[0, 1, 1] = 1.5
    votes = ndimage.convolve((classes == codes[:, None, None]) * 1.0, window, mode="constant")
    return classes, np.where(valid, codes[votes.argmax(axis=0)], np.nan)


def whole_maps():
    rows = {
        name: np.mean(
            [[right(m, t) for m in (*forest(t), ours(t), ours(t, context=7))] for t in draws], axis=0
        )
        for name, draws in sets.whole_maps().items()
    }
    table = pd.DataFrame(rows, ["forest", "filtered", "hyperclass", "context=7"]).T
    table["lead"] = table["hyperclass"] - table["forest"]
    table["lead in context"] = table["context=7"] - table["filtered"]
    table.loc["mean"] = table.mean()
    return table


def seeds(count=6):
    scene = hc.open_scene(SHIPPED / "north_carolina/B*.tif").load()
    models = [hc.train(scene, SHIPPED / "north_carolina/polygons.gpkg", seed=seed) for seed in range(count)]
    maps = [hc.classify(scene, model).to_dataframe().dropna() for model in models]
    changed = [100 * np.mean(one["class"] != other["class"]) for one, other in combinations(maps, 2)]
    shares = {"class changes": changed, "rejected": [100 * map["rejected"].mean() for map in maps]}
    return pd.DataFrame({name: pd.Series(own).agg(["mean", "min", "max"]) for name, own in shares.items()}).T


def with_height(trial, metres):
    """A simulated lidar band: each class's height, varied by 40% from place to place, on rolling ground."""
    rng, truth = np.random.default_rng(1), trial.train + trial.test

    def field(sigma):
        smooth = ndimage.gaussian_filter(rng.normal(size=truth.shape), sigma)
        return smooth / smooth.std()

    height = ndimage.gaussian_filter(np.array(metres)[truth] * np.exp(0.4 * field(3)), 0.5)
    cube = np.vstack([trial.scene.values, [height + 0.3 * field(0) + 0.7 * field(8)]]).astype("float32")
    return sets.Split(hc.open_scene(cube), trial.train, trial.test)


def layers():
    def svm(trial):
        X, y, X_test, y_test = trial.tables()
        scaled = StandardScaler().fit(X).transform
        return 100 * SVC(C=100, gamma=0.5 / X.shape[1]).fit(scaled(X), y).score(scaled(X_test), y_test)

    def both(trial):
        return np.array([svm(trial), right(ours(trial), trial)])

    trials, rows = sets.whole_maps(), {}
    for name, metres in {"Berlin": [0, 9, 0, 0.2, 12, 0], "Potsdam": [0, 9, 0, 0.3, 14, 0, 0]}.items():
        rows[name] = np.mean([both(with_height(t, metres)) - both(t) for t in trials[name]], axis=0)
    return pd.DataFrame(rows, ["SVM gains", "hyperclass gains"]).T


def designs(each=15):
    """Points stratified by the true class, with and without the columns that say so."""
    trials, rows = sets.whole_maps(), {}
    for name in ("North Carolina", "Slovenia, one date", "Potsdam"):
        trial, found = trials[name][0], []
        scene, truth = trial.scene.values, trial.test * np.isfinite(trial.scene.values).all(axis=0)
        for draw in range(3):
            rng, codes = np.random.default_rng(10 + draw), np.unique(truth[truth > 0])
            down, across = np.vstack([rng.permutation(np.argwhere(truth == code))[:each] for code in codes]).T
            plain = gpd.GeoDataFrame(
                {"class": truth[down, across]}, geometry=gpd.points_from_xy(across + 0.5, down + 0.5)
            )
            sizes = np.bincount(truth.ravel())[plain["class"]]
            stated = plain.assign(design="stratified", stratum=plain["class"], stratum_px=sizes)
            found.append([right(ours(sets.Split(scene, points, truth)), trial) for points in (plain, stated)])
        rows[name] = np.mean(found, axis=0)
    return pd.DataFrame(rows, ["plain points", "with their design"]).T


if __name__ == "__main__":
    for benchmark in (whole_maps, seeds, layers, designs):
        print(benchmark().round(2).to_string(), end="\n\n", flush=True)
