"""Whether the features of a season help with these labels. With a few polygons they do harm."""

from dataclasses import replace

import numpy as np

from .folds import split
from .learner import Learner
from .srng import Settings
from .transforms import Season, Transforms
from .trials import trials_of

FEW_DATES = 4
FEW_GROUPS = 50  # with fewer, the folds could not tell
MOST_SAMPLES = 3000
MOST_STEPS = 1500
PROOF = 0.5  # standard errors, where the columns are not known to be dates


def for_season(settings: Settings, samples: int) -> Settings:
    """Each step on so many features costs more, and they need fewer."""
    return replace(
        settings, steps=settings.steps or int(np.clip(3 * samples, 600, MOST_STEPS)), runs=(), steady=True
    )


def season_if_better(
    samples: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    series: np.ndarray,
    settings: Settings,
    seed: int,
) -> Transforms:
    """A `Season` fitted to the samples if it does better on held-out groups, or else no transform."""
    season = Transforms([Season.of(samples, series)])
    if season.features(samples.shape[1]) == samples.shape[1] or len(np.unique(groups)) < FEW_GROUPS:
        return Transforms()
    rows = np.sort(np.random.default_rng(0).permutation(len(labels))[:MOST_SAMPLES])
    samples, labels, groups = samples[rows], np.unique(labels[rows], return_inverse=True)[1], groups[rows]
    settings = for_season(settings, len(rows))
    proof = 0 if series.size else PROOF
    with trials_of(Learner(samples, labels, seed), groups, split(labels, groups), 2) as trials:
        plain = trials.run(settings)
        trials.learner = Learner(season.of_samples(samples), labels, seed)
        return (
            season if trials.lead(trials.run(settings).distances, plain.distances) > proof else Transforms()
        )
