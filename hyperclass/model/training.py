"""The steps of training, in order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from .. import __version__
from ..classifier.learner import Learner
from ..classifier.metrics import metric_named
from ..classifier.metrics.for_libraries import Native
from ..classifier.metrics.interface import Metric
from ..classifier.recogniser import Recogniser
from ..classifier.season_trial import FEW_DATES, FEW_GROUPS, for_season, season_if_better
from ..classifier.srng import Settings
from ..classifier.transforms import Season, Transforms
from ..classifier.trials import capacities
from ..conformal.evidence import Validated, cross_validate
from ..core.addresses import paths_among
from ..core.bands import Bands
from ..core.errors import InputError, listing
from ..core.limits import MAX_CONTEXT
from ..core.palette import chosen_colours
from ..labels.renaming import Renaming
from ..labels.samples import Samples
from ..scenes.description import understood
from ..scenes.grouping import scenes_to_train
from ..scenes.scene import provenance_of
from .calibrated import Model
from .calibrating import calibrate, evidence_of
from .derived_features import feature_names, runs_of, series_of, transforms_for
from .legend_sources import given_legend
from .library_training import Transfer, check_library_scale, goes_by_shape
from .locations import Location
from .one_class import Detection
from .report_figures import note_weak_classes, suspects_among
from .scene_sample import SceneSample
from .seasons import drift_for, in_seasons, seen_dates
from .series_training import Tabled
from .surroundings import Surroundings
from .trained import Trained
from .training_inputs import (
    calibration_samples,
    locate,
    on_shared_bands,
    open_labels,
    scaled,
    training_samples,
)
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
    scene, labels = (None, scene) if labels is None else (scene, labels)
    context, seed, scenes = int(context), int(seed), [] if scene is None else scenes_to_train(scene)
    options = {
        "field": field,
        "group": group,
        "layer": layer,
        "crs": crs,
        "encoding": encoding,
        "min_cover": min_cover,
        "rename": (renaming := Renaming(rename)),
        "any_date": any_date,
    }
    features, given = feature_names(features), given_legend(legend)
    options["names"] = given.names if given.names_numbers else None
    if tabled := Tabled.of(scenes, labels, options):
        if context > 1 or calibration is not None:
            raise InputError("A table of time series has no scene for context or calibration. Use `adapt`.")
        scenes, (labels, options) = [tabled.stack()], tabled.labelled(options)
    opened = open_labels(scenes, labels, legend=given.names, training=True, **options)
    scenes = in_seasons(scenes, opened.periods)
    scenes = scenes if shared_with is None else on_shared_bands(scenes, shared_with)
    located = locate(scenes, opened)
    located = located if library_scale is None else scaled(located, library_scale)
    renaming.check()
    if context > 1 and opened.spectra:
        raise InputError("A library's spectra have no neighbours. Leave out context, or label the scene.")
    samples = training_samples(scenes, located, not normalise, seed)
    legend = {code: samples.legend[code] for code in np.unique(samples["code"]).tolist()}
    if context > 1 and len(legend) == 1:
        raise InputError("context chooses between classes, and there is only one. Leave it out.")
    normalise = goes_by_shape(samples, scenes) if normalise is None else normalise
    if not (normalise or samples.grids):
        check_library_scale(scenes[0], samples)
    colours = samples.colours | given.colours | chosen_colours(samples.legend, colours)
    notes, locations = samples.notes, Location.all_of(located.table, located.grids)
    used = set(samples.bands)
    if dropped := [str(band) for band in Bands.of(scenes[0]) if band not in used]:
        lack = "are not in the library" if opened.spectra else "have no data for the labels"
        notes.warn(f"{len(dropped)} bands {lack} and are not used: {listing(dropped)}.")
    if calibration is not None:  # read before training, so that a fault in it costs no time
        options |= {"legend": samples.legend, "layer": None, "group": None}
        located = locate(scenes, open_labels(scenes, calibration, **options))
        checks = calibration_samples(
            scenes, replace(located, notes=notes), locations, legend, samples.bands, seed
        )
        locations = locations + Location.all_of(located.table, located.grids)

    transforms = _with_season(samples, transforms_for(features, normalise, samples), measure, seed)
    labelled = [scenes[index] for index in np.unique(samples["scene"])]
    unlabelled = SceneSample.of(labelled, samples.bands, transforms, len(samples.legend), context)
    method: Detection | Transfer | None = None
    if len(legend) == 1:
        method = Detection.of(samples, unlabelled, transforms)
    elif samples.unplaced and context == 1:
        method = Transfer.if_needed(samples, unlabelled, transforms)
    else:
        unlabelled = unlabelled.changed(UsualRange(samples.values, samples["code"]).tamed)
    classifier, evidence, folds, cut, overlap = (
        method.validate(measure, seed)
        if method
        else _cross_validate(scenes, samples, unlabelled, transforms, measure, context, seed)
    )
    recogniser = Recogniser(classifier, transforms)
    if measure.aided and len(legend) > 1:  # the other metrics have a weight for each band
        recogniser = recogniser.with_bands_ranked(samples.values, np.searchsorted([*legend], samples["code"]))
    cap = method.cap(recogniser) if method else evidence.cap()
    counts = samples.table.groupby("code")["group"].agg(pixels="size", groups="nunique")
    if len(evidence.labels):
        note_weak_classes(counts.assign(name=pd.Series(legend)), cut, notes)
    settings = {"metric": metric, "context": context, "seed": seed, "min_cover": float(min_cover)}
    settings |= {"per_class": bool(per_class), "normalise": bool(normalise), "features": features}
    trained = Trained(
        legend=legend,
        colours={code: colour for code, colour in colours.items() if code in legend},
        bands=samples.bands,
        dropped=dropped,
        seen=seen_dates(scenes[0]),
        units=scenes[0].attrs.get("units", ""),
        value_range=value_range(samples.values),
        settings=settings | {"hyperclass": __version__, "prototypes": len(recogniser.classifier.prototypes)},
        recogniser=recogniser,
        cap=cap,
        locations=locations,
        counts=counts,
        suspects=suspects_among(samples, evidence, legend, cap),
        notes=list(notes),
        understood=understood(scenes[0], samples.bands)
        | ({"Features": "; ".join(features)} if features else {})
        | {"Class column": listing(samples.fields) or "none: a raster's values"},
        inputs=[
            *(file for scene in scenes for file in provenance_of(scene).files),
            *paths_among(labels, calibration),
        ],
    )
    if calibration is not None:
        evidence = evidence_of(trained, scenes, checks)
        split = f"Measured on the separate calibration sample: {evidence.size()}."
        if isinstance(method, Detection):
            return method.calibrate(trained, evidence, split)
        return calibrate(trained, evidence, split, unlabelled, "sample")
    split = f"Measured on {evidence.size()}, each group held out whole, in {folds} folds."
    if context > 1:
        split += f" The windows of {overlap:.0%} of them reach a pixel that their fold trained on."
    if special := method or tabled:
        return special.calibrate(trained, evidence, split)
    random, surveyed = samples["designed"][evidence.rows].all(), samples.grids or samples.unplaced
    return calibrate(
        trained, evidence, split, unlabelled if surveyed else None, "points" if random else "scene"
    )


def _with_season(samples: Samples, given: Transforms, metric: Metric, seed: int) -> Transforms:
    """Those that were asked for, and a season's features if they help."""
    if not metric.aided or len(series := series_of(samples.bands, given)) < FEW_DATES:
        return given
    values = given.of_samples(samples.values)
    return Transforms(
        given + season_if_better(values, samples["code"], samples["group"], series, Settings(), seed)
    )


def _cross_validate(
    scenes: list[xr.DataArray],
    samples: Samples,
    unlabelled: SceneSample,
    transforms: Transforms,
    metric: Metric,
    context: int,
    seed: int,
) -> Validated:
    labels = np.unique(samples["code"], return_inverse=True)[1]
    around = Surroundings(scenes, samples, transforms, context) if context > 1 else None
    features = around.features() if around else transforms.of_samples(samples.values)
    taught = metric.aided and bool(samples.grids)
    if metric.aided and not (taught or transforms.keeps_scale):
        metric = Native()
    patches = unlabelled.changed(lambda image: transforms(image)[0]).patches() if taught else None
    learner = Learner(features, labels, seed, context, samples["weight"] * samples["designed"], patches)
    settings = Settings(metric, runs=runs_of(samples.bands, features.shape[-1]), steady=taught)
    if any(isinstance(step, Season) for step in transforms):
        settings = for_season(settings, len(labels))
    drift = drift_for(samples, transforms) if metric.aided else None
    candidates = capacities(replace(settings, drift=drift), labels, taught)
    if drift is not None and len(set(samples["group"])) >= FEW_GROUPS:  # it goes if it proves to do harm
        candidates.append(replace(candidates[0], drift=None))
    weights = samples["weight"] * samples["calibrates"]
    return cross_validate(learner, samples["group"], samples.places(), weights, candidates, around)
