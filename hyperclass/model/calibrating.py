"""A trained classifier to a model, from samples that it has not seen and from a sample of its scene."""

from dataclasses import fields, replace
from typing import NamedTuple

import numpy as np
import xarray as xr

from ..classifier.recogniser import handicapped
from ..conformal.calibration import Calibration
from ..conformal.evidence import Evidence
from ..conformal.held_out import HeldOut
from ..conformal.survey import Belief, Sample, Survey, survey_of
from ..core.errors import InputError
from ..core.results import Thresholds
from ..labels.samples import Samples
from .appearance import Appearance
from .calibrated import Model
from .report_figures import report_on
from .scene_sample import SceneSample
from .surroundings import Surroundings
from .trained import Trained

LIBRARY_DOUBT = 1.5  # in log odds, where no scene has had its say
LIBRARY_GROUPS = 50  # that its spectra prove as much as, at most: they come from a few sites and days


def calibrate(
    trained: Trained, evidence: Evidence, split: str, scene: SceneSample | None = None, basis: str = "scene"
) -> Model:
    """`split` tells the user which samples these were, and `basis` is a key of `BASES`."""
    own = check_evidence(trained, evidence)
    if scene:
        patches = scene.patches()
        cover = sum(patches.cover(np.column_stack([at.rows, at.cols])) for at in trained.locations)
        belief = Belief.of(evidence, trained.cap, cover, _gauged(trained))
        if not trained.locations:  # neighbours make up for polygons on pure ground, and a library has none
            belief = replace(belief, neighbours=0, groups=min(belief.groups, LIBRARY_GROUPS))
        sample = sample_of(trained, scene, belief)
    if scene and sample.enough:
        if basis != "scene":
            sample.anchor(evidence)
        trained = replace(
            trained, appearance=Appearance.of(patches.pixels, sample.distances, sample.credible)
        )
        outcome = on_scene(trained, sample, basis, evidence if own.per_class or basis == "sample" else None)
    else:
        outcome = _on_labels(trained, evidence, own, basis if basis == "sample" else "labels")
    return model_from(trained, outcome, evidence, split)


def check_evidence(trained: Trained, evidence: Evidence) -> Calibration:
    """Its own calibration, if there is enough of it."""
    if not len(evidence.labels):
        raise InputError(
            "No label can be held out to calibrate on. Label at least two separate places of each class; "
            "points suggested by `sample` do not count."
        )
    own = Calibration.of(evidence, trained.cap, trained.settings["per_class"])
    own.check_classes(list(trained.legend.values()))
    return own


class Outcome(NamedTuple):
    calibration: Calibration
    thresholds: Thresholds
    survey: Survey


def model_from(trained: Trained, outcome: Outcome, evidence: Evidence, split: str) -> Model:
    """With a report on the evidence."""
    calibration, thresholds, survey = outcome
    held_out = HeldOut.of(evidence, calibration, trained.codes)
    return Model(
        **{part.name: getattr(trained, part.name) for part in fields(Trained)},
        **outcome._asdict(),
        held_out=held_out,
        report=report_on(trained, evidence, calibration, held_out, thresholds, survey, split),
    )


def sample_of(trained: Trained, scene: SceneSample, belief: Belief) -> Sample:
    return Sample(scene.changed(trained.recogniser.distances).patches(), trained.cap, belief)


def on_scene(trained: Trained, sample: Sample, basis: str, evidence: Evidence | None = None) -> Outcome:
    """The scene's pixels give the p-values, unless there is `evidence` to give them."""
    pixels = sample.evidence()
    if evidence:
        calibration = Calibration.of(evidence, trained.cap, trained.settings["per_class"])
        thresholds = HeldOut.judged(evidence, calibration, trained.codes, _gauged(trained))[1]
    else:
        calibration, min_credibility = sample.calibration(pixels)
        thresholds = Thresholds(sample.break_even(calibration, trained.codes), min_credibility)
    judged = HeldOut.of(pixels, calibration, trained.codes)
    survey = survey_of(pixels, judged, sample.belief, basis, thresholds.min_credibility)
    return Outcome(calibration, thresholds, survey)


def _on_labels(trained: Trained, evidence: Evidence, calibration: Calibration, basis: str) -> Outcome:
    """For a library, or a scene of which too little fits the classes."""
    judged, thresholds = HeldOut.judged(evidence, calibration, trained.codes, _gauged(trained))
    belief = replace(Belief.of(evidence, trained.cap, 0, _gauged(trained)), doubt=LIBRARY_DOUBT)
    survey = survey_of(evidence, judged, belief, basis, thresholds.min_credibility)
    return Outcome(calibration, thresholds, survey)


def evidence_of(trained: Trained, scenes: list[xr.DataArray], samples: Samples) -> Evidence:
    """From samples of these scenes that the classifier has not trained on."""
    recogniser, classes = trained.recogniser, np.arange(len(trained.legend))
    if trained.context == 1:
        distances = recogniser.classifier.sample_distances(recogniser.transforms.of_samples(samples.values))
    else:
        around = Surroundings(scenes, samples, recogniser.transforms, trained.context)
        distances = around.distances([(recogniser.trained, classes, np.arange(len(samples)))], len(classes))
    labels = np.searchsorted(trained.codes, samples["code"])
    return Evidence.of(
        handicapped(distances, recogniser.handicaps), labels, samples["group"], samples["weight"]
    )


def _gauged(trained: Trained) -> bool:
    return trained.recogniser.classifier.gauge is not None
