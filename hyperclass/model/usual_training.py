"""Training on labels of the scene, or on spectra that could be its pixels."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from ..classifier.drift import is_outweighed
from ..classifier.learner import Learner
from ..classifier.metrics.for_libraries import Native
from ..classifier.metrics.interface import Metric
from ..classifier.recogniser import Recogniser
from ..classifier.season_trial import FEW_DATES, FEW_GROUPS, for_season, season_if_better
from ..classifier.srng import Settings
from ..classifier.transforms import Season, Transforms
from ..classifier.trials import capacities
from ..conformal.evidence import Evidence, Validated, cross_validate
from ..labels.samples import Samples
from .calibrated import Model
from .calibrating import calibrate
from .derived_features import runs_of, series_of
from .scene_sample import SceneSample
from .seasons import drift_for
from .surroundings import Surroundings
from .trained import Trained


@dataclass(frozen=True, eq=False)
class Usual:
    samples: Samples
    scenes: list[xr.DataArray]
    scene: SceneSample
    transforms: Transforms
    context: int

    def validate(self, metric: Metric, seed: int) -> Validated:
        samples, transforms, context = self.samples, self.transforms, self.context
        labels = np.unique(samples["code"], return_inverse=True)[1]
        around = Surroundings(self.scenes, samples, transforms, context) if context > 1 else None
        features = around.features() if around else transforms.of_samples(samples.values)
        taught = metric.aided and bool(samples.grids)
        if metric.aided and not (taught or transforms.keeps_scale):
            metric = Native()
        patches = self.scene.changed(lambda image: transforms(image)[0]).patches() if taught else None
        learner = Learner(features, labels, seed, context, samples["weight"] * samples["designed"], patches)
        settings = Settings(metric, runs=runs_of(samples.bands, features.shape[-1]), steady=taught)
        if any(isinstance(step, Season) for step in transforms):
            settings = for_season(settings, len(labels))
        drift = drift_for(samples, transforms) if metric.aided else None
        drifts = [drift]
        if drift is not None and len(set(samples["group"])) >= FEW_GROUPS:
            # So many groups can prove the second way better.
            drifts = [None, drift] if is_outweighed(drift, samples.values, labels) else [drift, None]
        candidates = capacities(replace(settings, drift=drifts[0]), labels, taught)
        candidates += [replace(candidates[0], drift=other) for other in drifts[1:]]
        weights = samples["weight"] * samples["calibrates"]
        return cross_validate(learner, samples["group"], samples.places(), weights, candidates, around)

    def cap(self, recogniser: Recogniser, evidence: Evidence) -> float:
        return evidence.cap()

    def calibrate(self, trained: Trained, evidence: Evidence, split: str) -> Model:
        scene = self.scene if self.samples.grids or self.samples.unplaced else None
        random = self.samples["designed"][evidence.rows].all()
        return calibrate(trained, evidence, split, scene, "points" if random else "scene")


def with_season(samples: Samples, given: Transforms, metric: Metric, seed: int) -> Transforms:
    """Those that were asked for, and a season's features if they help."""
    if not metric.aided or len(series := series_of(samples.bands, given)) < FEW_DATES:
        return given
    values = given.of_samples(samples.values)
    return Transforms(
        given + season_if_better(values, samples["code"], samples["group"], series, Settings(), seed)
    )
