"""The places most worth labelling next.

A label teaches the classifier about pixels like it. So each suggestion is typical of a large amount of
doubtful ground, and unlike the labels and suggestions so far. The most doubtful pixels themselves would be
a poor choice: they are rare oddities, and resemble each other.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from ..core.errors import InputError, warn
from ..geo.grid import Grid
from ..maps.map_reader import scene_of
from ..model.locations import TrainedPixels, moved
from ..scenes.pixels import read_pixels
from .class_map import Block, ClassMap
from .stratified_draw import draw

MAX_SUGGESTIONS = 1000
_CANDIDATES = 1000  # of each kind
_REASONS = np.array(["unknown: no class fits", "ambiguous: two classes fit", "uncertain: far from any label"])
_AXES = 8
_NEAR = 0.02  # the share of the candidates that a label is taken to speak for


def suggested_points(map: ClassMap, size: int, scene: Any, model: Any, seed: int) -> pd.DataFrame:
    if map.result is None or map.info is None:
        raise InputError(f"{map.name} has no confidence to suggest labels from. Give a hyperclass map.")
    if size > MAX_SUGGESTIONS:
        raise InputError(
            f"Up to {MAX_SUGGESTIONS} points are suggested at once. Label those, then map again."
        )
    scene, thresholds = scene_of(map.result, scene), map.info.thresholds
    trained = map.trained_pixels(model) or TrainedPixels([], map.grid)

    def kind(block: Block) -> np.ndarray:
        return np.where(block.rejected, ~thresholds.unknown(block.others["credibility"]), 2)

    pool, areas = draw(map, kind, 3, _CANDIDATES, seed, ["confidence", "credibility"])
    # A rare kind counts for more than its area, so that a small missing class is not passed over.
    share = (areas / areas.sum()) ** 0.5 / np.bincount(pool["stratum"], minlength=3).clip(1)
    doubt = pool["confidence"].rank(ascending=False, pct=True).where(pool["stratum"] > 0, 1)
    pool["worth"] = share[pool["stratum"]] * doubt
    pool = pool[~trained(pool["pixel"].to_numpy())]

    pixel = np.concatenate([pool["pixel"], trained.some(2 * _CANDIDATES)])
    spectra = _spectra(scene, pixel, map.grid)
    valid = np.isfinite(spectra).all(axis=1)
    if (pool := pool[valid[: len(pool)]]).empty:
        raise InputError(
            "No unlabelled pixel of the map has data in the scene. Check that they belong together."
        )
    if len(pool) < size:
        warn(f"Only {len(pool)} pixels are left to suggest.")
    places = np.column_stack(np.divmod(pixel[valid], map.grid.width))
    features = np.hstack([_unit(_principal(spectra[valid]), len(pool)), _unit(places, len(pool))])
    chosen = pool.iloc[_cover(features[: len(pool)], features[len(pool) :], pool["worth"].to_numpy(), size)]
    return pd.DataFrame(
        {
            "pixel": chosen["pixel"],
            "reason": _REASONS[chosen["stratum"]],
            "map_class": np.array(list(map.legend.values()))[chosen["mapped"]],
            "design": "targeted",
        }
    )


def _spectra(scene: Any, pixel: np.ndarray, grid: Grid) -> np.ndarray:
    own = Grid.of(scene)
    there = moved(pixel, grid, own)
    values = read_pixels(scene, *np.divmod(there.clip(0), own.width)).astype(float)
    values[there < 0] = np.nan
    present = np.isfinite(values).any(axis=0)
    return values[:, present] if present.any() else values


def _principal(spectra: np.ndarray) -> np.ndarray:
    """The leading axes, half whitened so that brightness does not drown the rest."""
    spread = spectra.std(axis=0)
    standard = (spectra - spectra.mean(axis=0)) / np.where(spread > 0, spread, 1)
    scores, strengths, _ = np.linalg.svd(standard, full_matrices=False)
    return (scores * np.sqrt(strengths))[:, :_AXES]


def _unit(features: np.ndarray, candidates: int) -> np.ndarray:
    return features / (np.sqrt(features[:candidates].var(axis=0).sum()) or 1)


def _cover(candidates: np.ndarray, labelled: np.ndarray, worth: np.ndarray, size: int) -> list[int]:
    """Greedily raise the worth-weighted likeness of every candidate to its most alike label."""
    distances = cdist(candidates, candidates, "sqeuclidean").astype(np.float32)
    reach = np.quantile(distances[::7, 3::7] if len(worth) > 500 else distances, min(_NEAR, 3 / size)) or 1
    likeness = np.exp(-(distances / reach).clip(max=30))
    covered = np.exp(-cdist(candidates, labelled, "sqeuclidean").min(axis=1, initial=np.inf) / reach)
    gains, chosen = np.full(len(worth), np.inf), list[int]()
    while len(chosen) < min(size, len(worth)):
        # Gains only shrink, so a candidate that still leads once its gain is brought up to date is the best.
        best = int(gains.argmax())
        gains[best] = np.maximum(likeness[best] - covered, 0) @ worth
        if gains[best] >= gains.max():
            chosen.append(best)
            covered, gains[best] = np.maximum(covered, likeness[best]), -1
    return chosen
