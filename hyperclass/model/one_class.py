"""Training for one class alone, whose only rival is the rest of the scene.

Its one distance is a ratio, of that to the class over that to the rest. No pixel is ambiguous: it is the
class, or unknown. Nothing says how much else is kept, so the model has no survey.
"""

from dataclasses import dataclass, fields, replace

import numpy as np

from ..classifier.background import Background
from ..classifier.band_ranking import ranked
from ..classifier.learner import Learner
from ..classifier.metrics import DEFAULT_METRIC
from ..classifier.metrics.interface import Metric
from ..classifier.projection import Projection
from ..classifier.prototypes import Classifier
from ..classifier.recogniser import Recogniser
from ..classifier.srng import GOLDEN, Settings
from ..classifier.starts import first_prototypes
from ..classifier.transforms import Transforms
from ..conformal.calibration import Calibration
from ..conformal.evidence import Evidence, Validated, cross_validate
from ..conformal.held_out import HeldOut
from ..core.errors import InputError
from ..core.results import STEPS, Thresholds
from ..core.whitening import leading, moments, whitening
from ..labels.samples import Samples
from .calibrated import Model
from .derived_features import runs_of
from .library_training import FEW_PIXELS, PROTOTYPES
from .report_figures import report_on_one_class
from .scene_sample import SceneSample
from .trained import Trained
from .wild_values import UsualRange

BACKGROUND, MOST_PIXELS = 1000, 8000  # of the scene: to train against, and to choose the threshold by
RIVAL_QUANTILE = 0.95  # of pixels' distance to the background. It is no rival beyond that
RIDGE = 0.03  # of the scene's variance. With less, the metric leans on what another instrument does not share
MATCH = 0.25  # the score up to which a pixel matches a library's spectrum
LEAST_RECALL = 0.5
# A threshold over 1 must keep this share of the scene, be worth this much where chance is worth 1, and do so
# many times better than any other.
ABUNDANT, LEAST_WORTH, PROOF = 0.2, 1.5, 2


@dataclass(frozen=True, eq=False)
class Detection:
    samples: Samples
    transforms: Transforms
    pixels: np.ndarray  # (pixels, features): of the scene, in an order that spreads evenly over it

    @classmethod
    def of(cls, samples: Samples, scene: SceneSample, transforms: Transforms) -> Detection:
        pixels = scene.patches().pixels
        pixels = pixels[np.argsort(np.arange(len(pixels)) * GOLDEN % 1)[:MOST_PIXELS]]
        if len(pixels) < FEW_PIXELS:
            raise InputError(
                "One class is told from the rest of the scene, which has too few pixels with data."
            )
        own = samples.values if samples.grids else pixels[:0]
        usual = UsualRange(np.vstack([own, pixels]), np.arange(len(own) + len(pixels)) < len(own))
        return cls(samples, transforms, transforms.of_samples(pixels[~usual.wild(pixels)]))

    def validate(self, metric: Metric, seed: int) -> Validated:
        samples, own = self.samples, self.transforms.of_samples(self.samples.values)
        if not samples.grids or samples.unplaced:
            nothing = Evidence(np.empty((1, 0), np.float32), *np.empty((4, 0), int))
            return Validated(self._matched(own), nothing, 0, [], 0)
        rest = self.pixels[:BACKGROUND]
        labels = np.repeat([0, 1], [len(own), len(rest)])
        learner = Learner(np.vstack([own, rest]), labels, seed, design=1 / np.bincount(labels)[labels])
        groups = np.append(samples["group"], samples["group"].max() + 1 + np.arange(len(rest)))
        places = np.pad(samples.places(), ((0, len(rest)), (0, 0)))
        weights = np.pad(samples["weight"] * samples["calibrates"], (0, len(rest)))
        runs = runs_of(samples.bands, own.shape[1])
        found = cross_validate(learner, groups, places, weights, [Settings(metric, runs=runs, steady=True)])

        both, held, count = found.classifier, found.evidence, found.classifier.starts[1]
        both = ranked(both, learner.samples, learner.samples, labels) if metric.aided else both
        rivals = both.sample_distances(self.pixels)[1], held.distances[1]
        limit = np.float32(max(np.quantile(one, RIVAL_QUANTILE) for one in rivals if len(one)))
        classifier = replace(
            both,
            prototypes=both.prototypes[:count],
            spectra=both.spectra[:count],
            starts=both.starts[:2],
            background=Background(both.prototypes[count:], np.array([0, limit], np.float32)),
        )
        ratios = held.distances[:1] / (np.minimum(held.distances[1], limit) + np.float32(1e-12))
        return found._replace(classifier=classifier, evidence=held._replace(distances=ratios))

    def cap(self, recogniser: Recogniser, evidence: Evidence) -> float:
        """Under which a score is the ratio itself."""
        return 1.0

    def calibrate(self, trained: Trained, evidence: Evidence, split: str) -> Model:
        name = next(iter(trained.legend.values()))
        if len(evidence.labels):
            scene = trained.recogniser.classifier.sample_distances(self.pixels)[0]
            calibration = _smoothed(evidence, scene)
            least = calibration.rounded_p_value(_best_cut(evidence, scene))
            split = f"With one class, that is the share of it that is kept. {split}"
            promise = (
                f"Keeping a credibility of 0.1 or more keeps about 90% of {name} like that labelled. Nothing "
                "tells how much else is kept, so the map's accuracy is unknown until it is assessed."
            )
        else:
            shares = (np.arange(STEPS) + 0.5) / STEPS
            calibration, least = _of_scores(MATCH * shares / (1 - shares), np.ones(STEPS)), 0.5
            split = "Nothing on the scene was held out, so no accuracy was measured."
            promise = (
                "Credibility ranks the pixels by likeness, and is no p-value. Nothing can be promised of "
                "what is kept or missed: look at the map, and choose min_credibility."
            )
        trained = replace(trained, notes=[*trained.notes, promise])
        # A model needs some witness. This one is a single group, which can prove no target.
        lone = Evidence(np.zeros((1, 1), np.float32), *np.array([[0], [0], [1], [0]]))
        held = HeldOut.of(evidence if len(evidence.labels) else lone, calibration, trained.codes)
        thresholds = Thresholds(0.0, max(least, 2 / STEPS))
        kept = held.share(held.credibility >= thresholds.min_credibility) if len(evidence.labels) else np.nan
        return Model(
            **{part.name: getattr(trained, part.name) for part in fields(Trained)},
            calibration=calibration,
            held_out=held,
            thresholds=thresholds,
            report=report_on_one_class(trained, kept, split),
            survey=None,
        )

    def _matched(self, spectra: np.ndarray) -> Classifier:
        """The spectra against the scene's mean, in a space where the scene varies alike in all directions."""
        centre = self.pixels.mean(axis=0, dtype=float)
        scene = moments(self.pixels - centre)
        basis = leading(whitening(scene, RIDGE), scene + moments(spectra - centre))
        basis /= np.sqrt(np.trace(basis.T @ scene @ basis)) or 1
        labels = np.zeros(len(spectra), int)
        shown, starts = first_prototypes(spectra, labels, PROTOTYPES, None, support=1)
        background = Background(np.zeros((1, basis.shape[1]), np.float32), np.array([1, np.inf], np.float32))
        contrast = np.mean(((spectra - centre) @ basis @ basis.T * (spectra - centre)) ** 2, axis=0) + 1e-30
        prototypes = ((shown - centre) @ basis).astype(np.float32)
        projection = Projection(centre, basis.T)
        relevances = contrast / contrast.sum()
        return Classifier(DEFAULT_METRIC, projection, prototypes, starts, shown, relevances, None, background)


def _smoothed(evidence: Evidence, scene: np.ndarray) -> Calibration:
    """The held-out scores, and the scene's as one more. These order the pixels that lie beyond all others."""
    marks = np.quantile(scene, np.linspace(0, 1, STEPS))
    weights = np.append(evidence.weights / evidence.weights.mean(), np.full(STEPS, 1 / STEPS))
    return _of_scores(np.append(evidence.distances[0], marks), weights)


def _of_scores(scores: np.ndarray, weights: np.ndarray) -> Calibration:
    return Calibration(1.0, scores.astype(np.float32), np.zeros(len(scores), int), weights, False)


def _best_cut(evidence: Evidence, scene: np.ndarray) -> float:
    """The score with the largest recall² over the share of the scene kept.

    That is in proportion to recall times precision, though precision itself cannot be known. Beyond 1 a pixel
    is more like the background, which only makes sense of a class that is much of the background too.
    """
    cuts = np.unique(np.append(np.quantile(evidence.distances[0], np.linspace(0, 1, 201)), 1))
    recall = (evidence.distances[0] <= cuts[:, None]) @ evidence.weights / evidence.weights.sum()
    kept = (np.searchsorted(np.sort(scene), cuts, "right") + 1) / len(scene)
    worth = recall**2 / kept
    worth[cuts > 1] *= ((kept > ABUNDANT) & (worth > LEAST_WORTH))[cuts > 1] / PROOF
    return float(cuts[np.argmax(np.where((recall >= LEAST_RECALL) | (cuts == 1), worth, -1))])
