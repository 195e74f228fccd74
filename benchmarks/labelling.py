"""Suggested points against random ones on Indian Pines, for the same number of added labels.

    python benchmarks/labelling.py [draws]

Both kinds are drawn among the pixels whose class is known, and accuracy is measured on those that
neither the first labels nor the added ones hold.
"""

import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import hyperclass as hc

FOLDER = Path(__file__).parents[1] / "data" / "indian_pines"
ADDED, ROUNDS = 50, 5
RANDOM_DRAWS = 2  # for each draw of the first labels
LEFT_OUT = (5, 6, 8, 13, 14, 15, 16)
SEARCHED, SEARCH_DRAWS = 300, 2

warnings.simplefilter("ignore")
TRUTH = hc.open_scene(FOLDER / "labels.tif")[0].fillna(0).values.astype(int)
SCENE = hc.open_scene(FOLDER / "scene.tif", mask=TRUTH == 0)


def polygons(rng):
    """Two pieces of each class's fields, cut along a 6-pixel grid."""
    rows, cols = np.indices(TRUTH.shape) // 6
    pieces = (rows * 100 + cols) * 100 + TRUTH
    return np.isin(pieces, [rng.choice(np.unique(pieces[code == TRUTH]), 2, False) for code in range(1, 17)])


def points(rng):
    """Ten pixels of each class."""
    return marked([rng.choice(np.flatnonzero(code == TRUTH), 10, False) for code in range(1, 17)])


def marked(pixels):
    return np.isin(np.arange(TRUTH.size), pixels).reshape(TRUTH.shape)


def mapped(labelled):
    return hc.classify(SCENE, hc.train(SCENE, TRUTH * labelled)).compute()


def accuracy(result, labelled):
    return 100 * (result["class"].values == TRUTH)[(TRUTH > 0) & ~labelled].mean()


def suggested(result, size):
    places = hc.sample(result, purpose="training", size=size, scene=SCENE).geometry
    return np.ravel_multi_index(((-places.y).astype(int), places.x.astype(int)), TRUTH.shape)


def gains(first, rng):
    result = mapped(first)
    before, free = accuracy(result, first), np.flatnonzero((TRUTH > 0) & ~first)

    def gain(pixels):
        labelled = first | marked(pixels)
        return accuracy(mapped(labelled), labelled) - before

    chance = np.mean([gain(rng.choice(free, ADDED, False)) for _ in range(RANDOM_DRAWS)])
    at_once, labelled = gain(suggested(result, ADDED)), first
    for _ in range(ROUNDS):
        labelled = labelled | marked(suggested(result, ADDED // ROUNDS))
        result = mapped(labelled)
    in_rounds = accuracy(result, labelled) - before
    return {"before": before, "random": chance, "at once": at_once, "in rounds": in_rounds}


def search(code, rng):
    """The labels spent until one is of a class that training lacked. For random points, the expectation."""
    first = polygons(rng) & (code != TRUTH)
    found = np.flatnonzero(TRUTH.ravel()[suggested(mapped(first), SEARCHED)] == code)
    free, wanted = ((TRUTH > 0) & ~first).sum(), (code == TRUTH).sum()
    return {"random": (free + 1) / (wanted + 1), "suggested": found[0] + 1 if len(found) else SEARCHED}


def mean(trial, draws):
    return pd.DataFrame([trial(np.random.default_rng(seed)) for seed in range(draws)]).mean()


def gains_from(start, draws):
    return mean(lambda rng: gains(start(rng), rng), draws)


def main(draws=6):
    table = pd.DataFrame({start.__name__: gains_from(start, draws) for start in (polygons, points)}).T
    ratios = table[["at once", "in rounds"]].div(table["random"], axis=0)
    print(f"Overall accuracy in %, and its gain from {ADDED} more labels, over {draws} draws")
    print(table.join(ratios, rsuffix=" / random").round(2).to_string(), end="\n\n", flush=True)

    table = pd.DataFrame({code: mean(partial(search, code), SEARCH_DRAWS) for code in LEFT_OUT}).T
    table.loc["mean"] = table.mean()
    print("Labels until the class left out of training is found")
    print(table.round(1))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
