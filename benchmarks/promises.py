"""Do the stated numbers hold for the whole map, on the scene that was trained on and on the next?"""

import sys
from itertools import permutations

import geopandas as gpd
import numpy as np
import pandas as pd
import scipy.io
import sets
from scipy import ndimage

import hyperclass as hc


def judged(result, truth):
    """The pixels that can be checked, whether each is right, and their 90% sets."""
    tested = (truth > 0) & np.isfinite(result["class"].values)
    sets90 = result["p_value"].values[:, tested] > 0.1
    held = (sets90 & (result["label"].values[:, None] == truth[tested])).any(axis=0)
    return tested, result["class"].values[tested] == truth[tested], held.mean(), sets90.sum(axis=0).mean()


def whole_map(trial):
    model = hc.train(trial.scene, trial.train)
    result = hc.classify(trial.scene, model, p_values=True, probabilities=True).compute()
    tested, right, coverage, size = judged(result, trial.test)
    expected, stated = (
        hc.expected_accuracy(result, mask=~tested),
        result["probability"].values.max(axis=0)[tested],
    )
    tenths = (stated * 10).astype(int)
    row = {
        "true": right.mean(),
        "held out": model.report.accuracy,
        "expected": expected.overall,
        "miss": abs(expected.overall - right.mean()),
        "in range": expected.low <= right.mean() <= expected.high,
        "probability off": np.abs(np.bincount(tenths, stated - right)).sum() / len(right),
        "sets hold": coverage,
        "set size": size,
        "rejected": result["rejected"].values[tested].mean(),
    }
    for target in (0.2, 0.3):
        try:
            kept = hc.rethreshold(result, max_error=target, model=model)["rejected"].values[tested] == 0
        except hc.InputError:
            kept = np.zeros(len(right), bool)
        row |= {
            f"kept {target}": kept.mean(),
            f"excess {target}": 1 - right[kept].mean() - target if kept.any() else np.nan,
        }
    return row


def whole_maps():
    rows = [
        {"trial": name} | whole_map(trial) for name, draws in sets.whole_maps().items() for trial in draws
    ]
    runs = pd.DataFrame(rows).set_index("trial").astype(float)
    table, excess = runs.groupby("trial", sort=False).mean(), runs.filter(like="excess").stack().dropna()
    table.loc["mean"] = table.mean()
    print(
        f"max_error holds in {(excess <= 0).sum()} of {len(excess)} granted; worst excess {excess.max():.3f}"
    )
    return table


def unknown(scene, model):
    return hc.classify(scene, model)["credibility"].values < model.thresholds.min_credibility


def strangers():
    """Berlin's lake has no label. Jasper Ridge is trained on a hundred pure pixels of each material."""
    berlin, rows = sets.whole_maps()["Berlin"], {}
    near, short = (
        berlin[0].scene.swap_dims(band="wavelength").sel(wavelength=nm, method="nearest").values
        for nm in (860, 1650)
    )
    scale = 1 if near.max() < 10 else 1e4
    patches = ndimage.label((near < 0.04 * scale) & (short < 0.02 * scale))[0]
    lake = (patches > 0) & (np.bincount(patches.ravel()) > 40)[patches]
    rows["lake unknown"] = [unknown(t.scene, hc.train(t.scene, t.train))[lake].mean() for t in berlin]

    stored = scipy.io.loadmat(sets.DATA / "jasper/Jasper.mat")
    scene, fractions = stored["Y"].reshape(198, 100, 100).transpose(0, 2, 1) / 5000, stored["S_GT"]
    pure, mixed = (
        (fractions.argmax(axis=2) + 1) * (fractions.max(axis=2) > 0.9),
        fractions.max(axis=2) <= 0.65,
    )
    rows["mixtures unknown"] = []
    for draw in range(3):
        labels, rng = np.zeros_like(pure), np.random.default_rng(draw)
        for code in range(1, 5):
            labels[*rng.permutation(np.argwhere(pure == code))[:100].T] = code
        rows["mixtures unknown"].append(unknown(scene, hc.train(scene, labels))[mixed].mean())
    return pd.DataFrame(rows).agg(["mean", "min", "max"]).T


def next_scene():
    """Each of Slovenia's three clear scenes, mapped with the model of each other one."""
    scenes = {n: hc.open_scene(sets.DATA / f"slovenia/scene_{n}.tif").values for n in range(1, 6)}
    rows, refused = [], []
    for draw, trial in enumerate(sets.whole_maps()["Slovenia, one date"]):
        models, rng = {n: hc.train(scenes[n], trial.train) for n in (3, 4, 5)}, np.random.default_rng(draw)
        for old, new in permutations(models, 2):
            down, across = rng.permutation(np.argwhere(trial.test))[:40].T
            points = gpd.GeoDataFrame(
                {"class": trial.test[down, across]}, geometry=gpd.points_from_xy(across + 0.5, down + 0.5)
            )
            ways = {"as it is": models[old], "retrained": models[new]}
            ways |= {
                "adapted": hc.adapt(models[old], scenes[new]),
                "with points": hc.adapt(models[old], scenes[new], points),
            }
            for way, model in ways.items():
                result = hc.classify(scenes[new], model, p_values=True).compute()
                _, right, coverage, _ = judged(result, trial.test)
                expected = hc.expected_accuracy(result)
                rows.append((way, right.mean(), expected.overall, coverage, expected.unlike))
        for model in models.values():
            for cloudy in (1, 2):
                try:
                    refused.append(not hc.adapt(model, scenes[cloudy]))
                except hc.InputError:
                    refused.append(True)
    print(f"The overcast and the hazy scene are refused {sum(refused)} times of {len(refused)}")
    table = pd.DataFrame(rows, columns=["way", "true", "expected", "sets hold", "called unlike"])
    return table.groupby("way", sort=False).agg(["mean", "min"])


if __name__ == "__main__":
    for benchmark in (whole_maps, strangers, next_scene):
        if benchmark.__name__ in sys.argv or len(sys.argv) == 1:
            print(benchmark().round(3).to_string(), end="\n\n", flush=True)
