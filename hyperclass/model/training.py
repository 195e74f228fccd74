"""The steps of training, in order."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from .. import __version__
from ..classifier.srng import Settings
from ..conformal.calibration import Calibration, cap_for
from ..conformal.held_out import HeldOut
from ..core.bands import Bands
from ..core.errors import InputError, listing, warn
from ..core.limits import MAX_CONTEXT
from ..core.palette import chosen_colours
from .learning import Learned, Unseen, judge, learn
from .report_figures import report
from .trained import Model
from .training_inputs import calibration_sample, files_of, gather, legend_of, open_scenes
from .value_range import value_range


def train(
    scene: Any,
    labels: Any,
    *,
    field: str | None = None,
    metric: str = "matrix",
    context: int = 1,
    seed: int = 0,
    group: str | None = None,
    layer: str | None = None,
    crs: Any = None,
    min_cover: float = 0.5,
    calibration: Any = None,
    per_class: bool = False,
    normalise: bool = False,
    colours: Mapping[Any, str] | None = None,
) -> Model:
    """Train a classifier on the labelled pixels of a scene, and calibrate it on held-out groups.

    Parameters
    ----------
    scene
        Anything that `open_scene` takes, or a list of several scenes.
    labels
        A vector file, GeoDataFrame, table of points, label raster, integer array on the scene's grid
        (0 is unlabelled) or spectral library; or a list of them.
    field, group, layer, crs
        The column of classes; a column whose equal values are one piece of evidence, such as a field's
        name; the layer of a file that has several; and the CRS of labels that state none.
    metric
        "matrix", "relevance", "functional" or "euclidean".
    context
        The widest window around a pixel to use, an odd number of pixels. 1 is the pixel alone.
    seed
        The same inputs and seed give the same model.
    min_cover
        The share of a pixel that a class must cover to label it.
    calibration
        Other labels to calibrate on, best a random sample of the whole map.
    per_class
        Calibrate each class on its own samples, so that sets cover every class and not just the whole.
    normalise
        Divide each spectrum by its brightness, here and in every scene that the model maps.
    colours
        By class name or code, such as `{"water": "navy"}`.
    """
    Settings(metric)  # refuses an unknown metric before anything is read
    if context not in range(1, MAX_CONTEXT + 1, 2):
        raise InputError(f"context is an odd number of pixels from 1 to {MAX_CONTEXT}, not {context!r}.")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed is a whole number from 0, not {seed!r}.")
    context, seed, scenes = int(context), int(seed), open_scenes(scene)
    options = {"field": field, "group": group, "layer": layer, "crs": crs, "min_cover": min_cover}
    labelling, examples = gather(scenes, labels, options, context, normalise, seed)
    legend, notes = legend_of(labelling, examples), labelling.notes
    colours = labelling.colours | chosen_colours(labelling.legend, colours)
    dropped = [str(band) for band in Bands.of(scenes[0]) if band not in set(examples.bands)]
    if dropped:
        notes.append(
            f"{len(dropped)} bands have no data for the labels and are not used: {listing(dropped)}."
        )
        warn(notes[-1])
    codes, locations = np.array(list(legend)), labelling.locations
    if calibration is not None:
        checks, checked = calibration_sample(scenes, calibration, options, labelling, examples, legend, seed)
        locations = locations + checks.locations

    learned = learn(scenes, examples, metric, context, normalise, seed)
    unseen = learned.unseen if calibration is None else judge(scenes, checked, learned.recogniser, codes)
    calibrated, held = _calibrate(learned, unseen, legend, per_class)
    stranger = calibrated.judge(np.full((len(codes), 1), 1e30, np.float32), codes)[2, 0]
    thresholds = held.default_thresholds(unseen.distances.min(axis=0), float(stranger))
    split = _split(learned, unseen, context)
    settings = {"metric": metric, "context": context, "seed": seed, "min_cover": float(min_cover)}
    settings |= {"per_class": bool(per_class), "normalise": bool(normalise), "hyperclass": __version__}
    return Model(
        legend=legend,
        colours={code: colour for code, colour in colours.items() if code in legend},
        bands=examples.bands,
        dropped=dropped,
        units=scenes[0].attrs.get("units", ""),
        value_range=value_range(examples.values),
        settings=settings | {"prototypes": len(learned.recogniser.classifier.prototypes)},
        thresholds=thresholds,
        recogniser=learned.recogniser,
        calibration=calibrated,
        held_out=held,
        locations=locations,
        report=report(legend, examples, learned, unseen, calibrated, held, thresholds, split, notes),
        inputs=files_of(scenes, labels, calibration),
    )


def _calibrate(
    learned: Learned, unseen: Unseen, legend: dict[int, str], per_class: bool
) -> tuple[Calibration, HeldOut]:
    if unseen.table.empty:
        raise InputError(
            "No label can be held out to calibrate on. Label at least two separate places of each class; "
            "points suggested by `sample` do not count."
        )
    weights, codes = unseen.column("weight"), np.array(list(legend))
    cap = cap_for(learned.unseen.distances, learned.unseen.column("weight"))
    calibration = Calibration.of(unseen.distances, unseen.column("label"), weights, cap, per_class)
    calibration.check_classes(list(legend.values()))
    mapped, confidence, credibility = calibration.judge(unseen.distances, codes)
    held = HeldOut(
        unseen.column("code"), mapped.astype(int), confidence, credibility, unseen.column("group"), weights
    )
    return calibration, held


def _split(learned: Learned, unseen: Unseen, context: int) -> str:
    size = f"{len(unseen.table):,} samples in {unseen.table['group'].nunique():,} groups"
    if unseen is not learned.unseen:
        return f"Measured on the separate calibration sample: {size}."
    split = f"Measured on {size}, each group held out whole, in {learned.folds} folds."
    if context > 1:
        split += f" The windows of {learned.overlap:.0%} of them reach a pixel that their fold trained on."
    return split
