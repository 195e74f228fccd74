"""A model for another day's scene of the same kind of ground."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ..classifier.probabilities import probabilities
from ..classifier.recogniser import handicapped
from ..classifier.transforms import Relight, Transforms
from ..conformal.evidence import Evidence
from ..conformal.survey import Sample
from ..core.addresses import paths_among
from ..core.errors import InputError
from ..core.files import PathLike
from ..labels.renaming import Renaming
from ..scenes.description import understood
from ..scenes.scene import name_of, provenance_of
from .appearance import FEW_PIXELS, Appearance
from .calibrated import Model, load_model, survey_in
from .calibrating import evidence_of, model_from, on_scene, sample_of
from .locations import Location
from .scene_match import open_for, recogniser_for
from .scene_sample import SceneSample
from .training_inputs import calibration_samples, locate, open_labels
from .value_range import value_range

ROUNDS, STRANGE = 3, 20  # of matching, each without the pixels that lay so many times the median away
MOST_MISFIT = 3
DULLING, MORE_DOUBT = 0.9, 0.3  # of the sharpness, and in log odds: no correction is perfect
SHARE_ROUNDS, MOST_HANDICAP = 6, 10
SHARE_POINTS = 4  # the random points that the model's own idea of the classes' shares is worth


def adapt(
    model: Model | PathLike,
    scene: Any,
    labels: Any = None,
    *,
    field: str | None = None,
    layer: str | None = None,
    crs: Any = None,
    encoding: str | None = None,
    min_cover: float = 0.5,
    rename: Mapping[Any, Any] | None = None,
    any_date: bool = False,
) -> Model:
    """Fit a model to another scene of the same kind of ground, correcting for that day's light and season.

    A scene that is overcast, or of other ground, is refused.

    Parameters
    ----------
    labels
        A few points drawn at random on the scene, such as 40 from `sample`. The model then also learns the
        classes' shares, and is calibrated by the points. The other options are those of `train`.

    Returns
    -------
    A new `Model`, whose thresholds, targets and sets speak for this scene.

    Examples
    --------
    >>> hc.adapt(model, scene * 1.2 + 5).basis
    'adapted'
    """
    scene = open_for(scene, model := load_model(model))
    belief = survey_in(model, "to adapt").belief
    belief = replace(
        belief, sharpness=belief.sharpness * DULLING, doubt=float(np.hypot(belief.doubt, MORE_DOUBT))
    )
    recogniser_for(scene, model)  # refuses other bands and other units
    unlabelled = SceneSample.of(
        [scene], model.bands, model.recogniser.transforms, len(model.legend), model.context
    )
    # Undeclared fill is so far from every class that its distances would overflow.
    unlabelled = unlabelled.changed(lambda image: np.where(np.abs(image) < 1e9, image, np.float32(np.nan)))
    model = _relit(model, unlabelled, name_of(scene))
    sample = sample_of(model, unlabelled, belief)
    pixels, notes = unlabelled.patches().pixels, list(model.notes)
    model = replace(
        model,
        value_range=value_range(pixels[sample.credible]),
        understood=model.understood | understood(scene, model.bands),
        settings=model.settings | {"per_class": False},
        notes=notes,
        inputs=[*provenance_of(scene).files, *paths_among(labels, model.path)],
        path=None,
    )
    if labels is None:
        notes.append(
            "The model was adapted to this scene. Its held-out figures are those of its first scene."
        )
        model = replace(model, appearance=Appearance.of(pixels, sample.distances, sample.credible))
        report = replace(model.report, notes=list(notes), understood=model.understood)
        return replace(model, **on_scene(model, sample, "adapted")._asdict(), report=report, id="")

    options = {"field": field, "layer": layer, "crs": crs, "encoding": encoding, "min_cover": min_cover}
    options |= {"rename": Renaming(rename), "any_date": any_date}
    model, points = _with_points(model, scene, sample, labels, options)
    sample = sample_of(model, unlabelled, belief)
    sample.anchor(points)
    model = replace(model, appearance=Appearance.of(pixels, sample.distances, sample.credible))
    split = f"Measured on the points that it was adapted with: {points.size()}."
    return model_from(model, on_scene(model, sample, "points"), points, split)


def _relit(model: Model, scene: SceneSample, name: str) -> Model:
    """The model with each band of the scene brought to the median and spread that it knows, if that helps."""
    known, pixels, steps = model.appearance, scene.patches().pixels, model.recogniser.transforms
    if not known:
        raise InputError("This model has learned from no scene, so it cannot be adapted. Train it on one.")
    if len(pixels) < FEW_PIXELS:
        raise InputError(f"{name} has too few pixels with data to adapt to. Check its mask and clouds.")
    earlier = [step for step in steps if isinstance(step, Relight)]

    def tried(transforms: Transforms) -> _Attempt:
        changed = replace(model, recogniser=replace(model.recogniser, transforms=transforms, handicaps=None))
        distances = scene.changed(changed.recogniser.distances).patches().pixels.T
        nearest = distances.min(axis=0)
        ground = nearest <= STRANGE * np.median(nearest)
        return _Attempt(known.misfit(distances[:, ground]), changed, nearest, ground)

    attempts = [unchanged := tried(steps)]
    # Clouds would pull the levels up, so a second start leaves out the half that fits worse.
    for chosen in (np.ones(len(pixels), bool), unchanged.nearest <= np.median(unchanged.nearest)):
        for _ in range(ROUNDS):
            light = known.light(pixels[chosen])
            attempt = tried(Transforms([light.then(*earlier), *steps[len(earlier) :]]))
            chosen = attempt.ground
        if known.could_be(pixels[chosen]):
            attempts.append(attempt)
    best = min(attempts, key=lambda attempt: attempt.misfit)
    if best.misfit > MOST_MISFIT:
        raise InputError(
            f"{name} stays unlike the model's scene, whatever its light. It may be overcast or hazy, or show "
            "other ground. Mask its clouds, or label it and train anew."
        )
    # What no correction can remove must not make ordinary ground unknown.
    return replace(best.model, cap=model.cap * max(best.misfit, 1))


class _Attempt(NamedTuple):
    misfit: float
    model: Model
    nearest: np.ndarray  # each pixel's distance
    ground: np.ndarray  # whether it is near enough not to be cloud


def _with_points(
    model: Model, scene: xr.DataArray, sample: Sample, labels: Any, options: dict[str, Any]
) -> tuple[Model, Evidence]:
    """The model with the classes' shares that the points show, and the points as it then sees them."""
    located = locate([scene], open_labels([scene], labels, legend=model.legend, **options))
    checks = calibration_samples([scene], located, [], model.legend, model.bands, 0)
    points = evidence_of(model, [scene], checks)
    handicaps = _handicaps(sample.distances[:, sample.credible], points, sample.belief.sharpness)
    model = replace(
        model,
        recogniser=replace(model.recogniser, handicaps=handicaps),
        notes=[*model.notes, *checks.notes],
        locations=[*model.locations, *Location.all_of(located.table, located.grids)],
    )
    return model, points._replace(distances=handicapped(points.distances, handicaps))


def _handicaps(distances: np.ndarray, points: Evidence, sharpness: float) -> np.ndarray:
    """Factors on the classes' distances, under which the scene has the shares that the points have."""
    distances, handicaps = distances[:, :: distances.shape[1] // 4096 + 1], np.ones(len(distances))

    def shares() -> np.ndarray:
        return probabilities(handicapped(distances, handicaps), sharpness).mean(axis=1) + 1e-6

    counts = np.bincount(points.labels, points.weights / points.weights.mean(), len(distances))
    wanted = (counts + SHARE_POINTS * shares()) / (len(points.labels) + SHARE_POINTS)
    for _ in range(SHARE_ROUNDS):
        handicaps = (handicaps * (shares() / wanted) ** (1 / sharpness)).clip(
            1 / MOST_HANDICAP, MOST_HANDICAP
        )
    return handicaps
