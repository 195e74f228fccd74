"""Train a classifier on window means."""

from dataclasses import replace

import numpy as np

from .context import ContextClassifier, reduced
from .fitting import Settings, fit, lifted
from .projection import Projection
from .spaces import whitened

NOISE = 0.3  # window means are far smoother than pixels, and easier to overfit


def fit_in_context(
    context: int, samples: np.ndarray, labels: np.ndarray, settings: Settings, seed: int
) -> ContextClassifier:
    """`samples` are (samples, 1 + windows, bands). Spectra and relevances are over the bands."""
    pixels = samples[:, 0].astype(np.float64)
    count, bands = samples.shape[1] - 1, samples.shape[2]
    if settings.metric == "matrix":
        space = whitened(pixels, labels, settings.rank)
        reduction = Projection(space.centre, space.omega @ space.basis.T)
    else:
        reduction = Projection(pixels.mean(axis=0), np.eye(bands))
        order = [*(settings.order or range(bands)), -1]  # each window is a spectrum of its own
        settings = replace(
            settings, order=tuple(b if b < 0 else b + w * bands for w in range(count) for b in order)
        )
    features = reduced(reduction, samples)
    classifier = fit(features, labels, settings, seed)
    if settings.metric == "matrix":
        maps = classifier.projection.matrix.reshape(-1, len(reduction.matrix)) @ reduction.matrix
        weights = ((maps * pixels.std(axis=0)) ** 2).sum(axis=0)
    else:
        weights = classifier.relevances.reshape(count, bands).sum(axis=0)
    classifier = replace(lifted(classifier, features, labels, pixels), relevances=weights / weights.sum())
    return ContextClassifier(context, reduction, classifier)
