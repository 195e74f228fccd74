"""Examples to a recogniser, with the distances of examples that it had not seen."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from ..classifier.capacity import capacities, select
from ..classifier.folds import cut_lone_groups, keep_apart, likeness, split
from ..classifier.noise import spectral_order
from ..classifier.prototypes import as_image
from ..classifier.recogniser import Recogniser, normalised
from ..classifier.srng import Settings, fit, fit_in_context
from .sample_values import Examples
from .surroundings import Surroundings


@dataclass(frozen=True)
class Unseen:
    """Examples that were judged by a classifier that had not trained on their group."""

    table: pd.DataFrame  # the examples' rows, with `label` as the index of the class
    distances: np.ndarray  # (classes, examples)

    def column(self, name: str) -> np.ndarray:
        return self.table[name].to_numpy()


@dataclass(frozen=True)
class Learned:
    recogniser: Recogniser
    settings: Settings
    unseen: Unseen
    folds: int
    cut: list[int]  # the codes of classes whose one group was cut in two
    overlap: float  # the share of held-out examples whose window holds a training example


def learn(
    scenes: list[xr.DataArray], examples: Examples, metric: str, context: int, normalise: bool, seed: int
) -> Learned:
    codes, labels = np.unique(examples.column("code"), return_inverse=True)
    places = examples.places(scenes)
    groups, cut = cut_lone_groups(labels, examples.column("group"), places)
    folds = split(labels, groups, examples.column("calibrates"))
    candidates = capacities(
        Settings(metric, order=_order(examples) if metric == "functional" else None), labels
    )
    overlapping = np.zeros(len(labels), bool)
    if context == 1:
        samples = _spectra(examples, normalise)
        final, trial = select(fit, samples, labels, groups, folds, candidates, seed)
        distances = trial.distances
    else:
        for index, fold in enumerate(folds):
            folds[index], overlapping[fold.test] = keep_apart(fold, labels, places, context // 2)
        around = Surroundings(scenes, examples, context)
        learner = partial(fit_in_context, context)
        final, trial = select(learner, around.features(normalise), labels, groups, folds, candidates, seed)
        recognisers = [Recogniser(classifier, normalise) for classifier in trial.classifiers]
        judges = zip(recognisers, trial.known, (fold.test for fold in folds), strict=True)
        distances = around.distances(list(judges), len(codes))

    weights = examples.column("weight") * likeness(folds, labels)
    table = examples.table.assign(label=labels, group=groups, weight=weights)
    unseen = Unseen(table[weights > 0], np.ascontiguousarray(distances[:, weights > 0]))
    overlap = float(overlapping.sum() / max(len(unseen.table), 1))
    return Learned(
        Recogniser(final, normalise), trial.settings, unseen, len(folds), codes[cut].tolist(), overlap
    )


def judge(
    scenes: list[xr.DataArray], examples: Examples, recogniser: Recogniser, codes: np.ndarray
) -> Unseen:
    """A separate sample, as the final classifier sees it."""
    if recogniser.context == 1:
        distances = recogniser.classifier.sample_distances(_spectra(examples, recogniser.normalise))
    else:
        everything = recogniser, np.arange(len(codes)), np.arange(len(examples.values))
        distances = Surroundings(scenes, examples, recogniser.context).distances([everything], len(codes))
    return Unseen(examples.table.assign(label=np.searchsorted(codes, examples.column("code"))), distances)


def _spectra(examples: Examples, normalise: bool) -> np.ndarray:
    return (
        np.ascontiguousarray(normalised(as_image(examples.values))[:, 0].T) if normalise else examples.values
    )


def _order(examples: Examples) -> tuple[int, ...]:
    """By wavelength where it is known, and each date as a spectrum of its own."""
    bands, order = examples.bands, []
    wavelengths = np.arange(len(bands)) if bands.wavelengths is None else bands.wavelengths
    for date in dict.fromkeys(band.date for band in bands):
        own = np.flatnonzero([band.date == date for band in bands])
        order += [int(own[index]) if index >= 0 else -1 for index in spectral_order(wavelengths[own])] + [-1]
    return tuple(order[:-1])
