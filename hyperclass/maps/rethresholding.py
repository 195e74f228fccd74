"""Other thresholds for a map that is already made."""

from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

from ..conformal.thresholds import Target, choose_thresholds, rejection
from ..core.errors import InputError
from ..core.files import PathLike
from ..core.provenance import Provenance
from ..core.results import LAYERS, MapInfo
from ..model.calibrated import Model, load_model
from .map_reader import open_map


def rethreshold(
    result: xr.Dataset | PathLike,
    *,
    min_confidence: Target = None,
    min_credibility: float | None = None,
    max_error: Target = None,
    min_precision: Target = None,
    min_recall: Target = None,
    model: Model | PathLike | None = None,
) -> xr.Dataset:
    """The result or saved map with `rejected` drawn anew, without the scene. What is not given stays.

    The arguments are those of `classify`. The three targets need the model that made the map:
    `model`, or the file that the map names.

    Returns a lazy Dataset with the same layers (y, x).

    >>> int(hc.rethreshold(result, min_confidence=0, min_credibility=0)["rejected"].sum())
    0
    """
    result = open_map(result)
    info = MapInfo.of(result)
    targeted = any(target is not None for target in (max_error, min_precision, min_recall))
    thresholds = choose_thresholds(
        info.legend,
        info.thresholds,
        model_of(result, model).witnesses if targeted else (),
        min_confidence=min_confidence,
        min_credibility=min_credibility,
        max_error=max_error,
        min_precision=min_precision,
        min_recall=min_recall,
    )
    layers = [result[name] for name in LAYERS[:3]]
    rejected = xr.apply_ufunc(
        partial(rejection, thresholds), *layers, dask="parallelized", output_dtypes=[np.float32]
    )
    tag = replace(info, thresholds=thresholds).to_json()
    return Provenance.of(result).attach(result.assign(rejected=rejected.variable), tag)


def model_of(result: xr.Dataset | PathLike, model: Model | PathLike | None = None) -> Model:
    """The model that made a result: `model`, or without one the one in memory or on file."""
    result = open_map(result)
    info, own = MapInfo.of(result), Provenance.of(result).model
    model = model or (own if isinstance(own, Model) else None)
    if model is None and not (info.model and Path(info.model).is_file()):
        where = f"is no longer at {info.model}" if info.model else "had not been saved when the map was made"
        raise InputError(f"This needs the map's model, which {where}. Give the model as well.")
    found = load_model(model or info.model or "")
    if found.id != info.model_id:
        raise InputError(
            f"{found.path or 'That model'} is not the model that made this map. Give the one that did."
        )
    return found


def model_at_hand(result: xr.Dataset, model: Model | PathLike | None) -> Model | None:
    """The same, or None if none was given and the result's own is gone."""
    with suppress(InputError) if model is None else nullcontext():
        return model_of(result, model)
    return None
