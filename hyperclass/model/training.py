"""The steps of training, in order."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from .. import __version__
from ..classifier.metrics import metric_named
from ..classifier.recogniser import Recogniser
from ..classifier.transforms import Transforms
from ..core.errors import InputError, listing
from ..core.limits import MAX_CONTEXT
from ..core.palette import chosen_colours
from ..core.threads import return_memory
from ..labels.renaming import Renaming
from ..scenes.description import understood
from .calibrated import Model
from .calibrating import calibrate, evidence_of
from .derived_features import feature_names, transforms_for
from .legend_sources import given_legend
from .library_training import Transfer, check_library_scale, goes_by_shape
from .one_class import Detection
from .report_figures import note_weak_classes, suspects_among
from .scene_sample import SceneSample
from .seasons import seen_dates
from .trained import Trained
from .training_inputs import Inputs
from .usual_training import Usual, with_season
from .value_range import value_range
from .wild_values import UsualRange


def train(
    scene: Any,
    labels: Any = None,
    *,
    field: str | None = None,
    metric: str = "matrix",
    context: int = 1,
    seed: int = 0,
    group: str | None = None,
    layer: str | None = None,
    crs: Any = None,
    encoding: str | None = None,
    min_cover: float = 0.5,
    calibration: Any = None,
    per_class: bool = False,
    normalise: bool | None = None,
    colours: Mapping[Any, str] | None = None,
    features: str | Sequence[str] | None = None,
    rename: Mapping[Any, Any] | None = None,
    legend: Any = None,
    any_date: bool = False,
    library_scale: float | None = None,
    shared_with: Any = None,
) -> Model:
    """Train a classifier on the labelled pixels of a scene, and calibrate it on held-out groups.

    Parameters
    ----------
    scene
        Anything that `open_scene` takes, or a list of several scenes.
    labels
        A vector file, GeoDataFrame, table of points, label raster, integer array on the scene's grid
        (0 is unlabelled) or spectral library; or a list of them. Or a table of time series, which needs no
        scene: `train(table)`.
    field, group, layer, crs
        The column of classes; a column whose equal values are one piece of evidence, such as a field's
        name; the layer of a file that has several; and the CRS of labels that state none.
    encoding
        Of the text in a Shapefile or table that states none, such as "utf-8" or "cp1250".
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
        Divide each spectrum by its brightness, here and in every scene that the model maps. By default
        that is done for a library, and not for labels on the scene.
    colours
        By class name or code, such as `{"water": "navy"}`.
    features
        Further bands to compute, on each date: indices such as "ndvi", and formulas such as "nir / red".
    rename
        Other names for classes, such as `{"oak": "forest", "pine": "forest", "unsure": None}`. Classes of
        one name merge, and None drops a class.
    legend
        An earlier model or map, whose codes and colours the classes of the same name get; or a dict such
        as `{1: "forest"}`.
    any_date
        Use every label, whatever its dates say. Otherwise one that has dates holds only then, and a stack
        of several years is trained on season by season.
    library_scale
        The factor that brings a library's values to the scene's, such as 0.01 for percent.
    shared_with
        Another sensor's scene. Only the bands that it can give are used, so the model maps it too.

    Returns
    -------
    A `Model`, whose `report` has its accuracy on the groups that were held out.

    Examples
    --------
    >>> hc.train(scene, "data/north_carolina/polygons.gpkg", metric="relevance").metric
    'relevance'
    """
    measure = metric_named(metric)
    if context not in range(1, MAX_CONTEXT + 1, 2):
        raise InputError(f"context is an odd number of pixels from 1 to {MAX_CONTEXT}, not {context!r}.")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed is a whole number from 0, not {seed!r}.")
    context, seed, features, given = int(context), int(seed), feature_names(features), given_legend(legend)
    options = {"field": field, "group": group, "layer": layer, "crs": crs, "encoding": encoding}
    options |= {"min_cover": min_cover, "rename": Renaming(rename), "any_date": any_date}
    options |= {"legend": given.names, "names": given.names if given.names_numbers else None}
    inputs = Inputs.of(scene, labels, options, shared_with, library_scale, one_scale=not normalise, seed=seed)
    inputs.check_context(context)
    if calibration is not None:  # read before training, so that a fault in it costs no time
        inputs = inputs.with_checks(calibration, options, seed)
    scenes, samples, classes = inputs.scenes, inputs.samples, inputs.classes
    colours = samples.colours | given.colours | chosen_colours(samples.legend, colours)
    normalise = goes_by_shape(samples, scenes) if normalise is None else normalise
    if not (normalise or samples.grids):
        check_library_scale(scenes[0], samples)

    transforms = with_season(samples, transforms_for(features, normalise, samples), measure, seed)
    method, unlabelled = _method(inputs, transforms, context)
    classifier, evidence, folds, cut, overlap = method.validate(measure, seed)
    return_memory()
    recogniser = Recogniser(classifier, transforms)
    if measure.aided and len(classes) > 1:  # the other metrics have a weight for each band
        recogniser = recogniser.with_bands_ranked(
            samples.values, np.searchsorted([*classes], samples["code"])
        )

    cap = method.cap(recogniser, evidence)
    counts = samples.table.groupby("code")["group"].agg(pixels="size", groups="nunique")
    if len(evidence.labels):
        note_weak_classes(counts.assign(name=pd.Series(classes)), cut, samples.notes)
    settings = {"metric": metric, "context": context, "seed": seed, "min_cover": float(min_cover)}
    settings |= {"per_class": bool(per_class), "normalise": bool(normalise), "features": features}
    trained = Trained(
        legend=classes,
        colours={code: colour for code, colour in colours.items() if code in classes},
        bands=samples.bands,
        dropped=inputs.dropped,
        seen=seen_dates(scenes[0]),
        units=scenes[0].attrs.get("units", ""),
        value_range=value_range(samples.values),
        settings=settings | {"hyperclass": __version__, "prototypes": len(recogniser.classifier.prototypes)},
        recogniser=recogniser,
        cap=cap,
        locations=inputs.locations,
        counts=counts,
        suspects=suspects_among(samples, evidence, classes, cap),
        notes=list(samples.notes),
        understood=understood(scenes[0], samples.bands)
        | ({"Features": "; ".join(features)} if features else {})
        | {"Class column": listing(samples.fields) or "none: a raster's values"},
        inputs=inputs.files,
    )

    if inputs.checks is not None:
        evidence = evidence_of(trained, scenes, inputs.checks)
        split = f"Measured on the separate calibration sample: {evidence.size()}."
        if isinstance(method, Detection):
            return method.calibrate(trained, evidence, split)
        return calibrate(trained, evidence, split, unlabelled, "sample")
    split = f"Measured on {evidence.size()}, each group held out whole, in {folds} folds."
    if context > 1:
        split += f" The windows of {overlap:.0%} of them reach a pixel that their fold trained on."
    return (inputs.table or method).calibrate(trained, evidence, split)


def _method(
    inputs: Inputs, transforms: Transforms, context: int
) -> tuple[Detection | Transfer | Usual, SceneSample]:
    """The way to train that suits the labels, and the scenes' pixels that it learns from."""
    samples, labelled = inputs.samples, [inputs.scenes[index] for index in np.unique(inputs.samples["scene"])]
    scene = SceneSample.of(labelled, samples.bands, transforms, len(samples.legend), context)
    if len(inputs.classes) == 1:
        return Detection.of(samples, scene, transforms), scene
    if not samples.unplaced or context > 1:
        scene = scene.changed(UsualRange(samples.values, samples["code"]).tamed)
    elif transfer := Transfer.if_needed(samples, scene, transforms):
        return transfer, scene
    return Usual(samples, inputs.scenes, scene, transforms, context), scene
