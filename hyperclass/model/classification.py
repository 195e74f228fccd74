"""Classify a scene lazily, chunk by chunk."""

import uuid
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.layers import ArraySliceDep

from ..classifier.context import halo
from ..classifier.probabilities import probabilities
from ..classifier.recogniser import Recogniser
from ..classifier.transforms import Fill, Transforms
from ..conformal.calibration import Calibration
from ..conformal.thresholds import Target, choose_thresholds, rejection
from ..core.addresses import paths_among
from ..core.coding import Coding, without_collar
from ..core.files import PathLike
from ..core.provenance import Provenance
from ..core.results import LAYERS, MapInfo, Thresholds
from ..core.threads import in_threads, sharers
from ..scenes.pixels import probe
from ..scenes.scene import cube_of, date_of, encoded, is_foreign, provenance_of, unfilled
from .calibrated import Model, load_model, survey_in
from .scene_match import ScaleCheck, notice_if_unlike, open_for, recogniser_for
from .value_range import check_scale


def classify(
    scene: Any,
    model: Model | PathLike,
    *,
    min_confidence: Target = None,
    min_credibility: float | None = None,
    max_error: Target = None,
    min_precision: Target = None,
    min_recall: Target = None,
    p_values: bool = False,
    probabilities: bool = False,
) -> xr.Dataset:
    """Map a scene: a lazy Dataset of float32 `class`, `confidence`, `credibility` and `rejected`.

    All four are NaN where the scene has no data. A rejected pixel keeps its best class.

    Parameters
    ----------
    min_confidence, min_credibility
        A pixel under the first is rejected as ambiguous, and one under the second as unknown.
        The defaults are the model's.
    max_error
        Keep the most pixels with at most this share of them wrong, about nine times in ten.
    min_precision
        The same for the pixels mapped as each class. Like the other targets and `min_confidence`,
        it is one number for all classes, or `{class: number}` by name or code.
    min_recall
        Reject the most while this share of each class's true pixels is still mapped as it and kept.
    p_values
        Add `p_value` (label, y, x), with the class codes as `label`.
    probabilities
        Add `probability` (label, y, x): the chance of each class, given that the pixel is of one of them.

    Returns
    -------
    A Dataset of four layers (y, x) on the scene's grid.

    Examples
    --------
    >>> hc.classify(scene, model, p_values=True)["p_value"].shape
    (6, 443, 489)
    """
    scene = open_for(scene, model := load_model(model))
    recogniser, indices = recogniser_for(scene, model)
    thresholds = choose_thresholds(
        model.legend,
        model.thresholds,
        model.witnesses,
        min_confidence=min_confidence,
        min_credibility=min_credibility,
        max_error=max_error,
        min_precision=min_precision,
        min_recall=min_recall,
    )
    sharpness = survey_in(model, "to give probabilities").sharpness if probabilities else None
    check = ScaleCheck(scene, indices, model.value_range) if recogniser.transforms.keeps_scale else None
    cube, unlike = cube_of(scene), False
    if not is_foreign(cube):
        pixels = probe(cube, indices)
        if check:
            check_scale(scene, indices, model.value_range, pixels)
        check, unlike = None, notice_if_unlike(scene, model, recogniser, pixels)

    by_class = [name for name, wanted in (("p_value", p_values), ("probability", probabilities)) if wanted]
    every = by_class or model.calibration.per_class or model.context > 1 or recogniser.handicaps is not None
    if not every and len(model.codes) > 1:
        recogniser = replace(recogniser, trained=recogniser.classifier.for_two_nearest)
    depth = len(LAYERS) + len(by_class) * len(model.codes)
    if model.context > 1:
        stored = encoded(cube, indices, halo(model.context), depth)
    else:
        stored, filling = unfilled(cube, indices, depth)
        steps = Transforms([Fill(filling), *recogniser.transforms]) if filling else recogniser.transforms
        recogniser = replace(recogniser, transforms=steps)
    task = _Task(
        recogniser,
        model.calibration,
        model.codes,
        thresholds,
        stored.coding,
        stored.collar,
        p_values,
        sharpness,
        check,
    )
    stack = _blocks(task, stored.values, stored.cores)

    layers: dict[str, Any] = {name: (("y", "x"), _part(stack, index)) for index, name in enumerate(LAYERS)}
    coords = cube.grid.coords()
    for name, first in zip(by_class, count(len(LAYERS), len(model.codes)), strict=False):
        layers[name] = ("label", "y", "x"), stack[first : first + len(model.codes)]
        coords["label"] = model.codes
    return _tagged(xr.Dataset(layers, coords), scene, model, thresholds, unlike)


@dataclass(frozen=True, eq=False)
class _Task:
    """The parts of a model that a worker needs. The labels' positions are private, and are not sent."""

    recogniser: Recogniser
    calibration: Calibration
    codes: np.ndarray
    thresholds: Thresholds
    coding: Coding
    collar: float | None
    p_values: bool
    sharpness: float | None  # of the probabilities, if they are wanted
    check: ScaleCheck | None

    @property
    def layers(self) -> int:
        return len(LAYERS) + (self.p_values + bool(self.sharpness)) * len(self.codes)

    def __call__(self, block: np.ndarray, rows: slice, cols: slice) -> np.ndarray:
        """`rows` and `cols` are the block's own, without its halo, counted from the scene's corner."""
        block = without_collar(block, self.collar)
        if self.check:
            self.check.run_if_odd(block, self.coding)
        _, height, width = block.shape
        out = np.empty((self.layers, height, width), np.float32)
        count = min(sharers(block.nbytes), height) if self.recogniser.context == 1 else 1
        parts = zip(np.array_split(block, count, axis=1), np.array_split(out, count, axis=1), strict=True)
        in_threads(lambda part: self._classify(*part), list(parts))
        top, left = (min(own.start, halo(self.recogniser.context)) for own in (rows, cols))
        own_height, own_width = (own.stop - own.start for own in (rows, cols))
        return out[:, top : top + own_height, left : left + own_width]

    def _classify(self, values: np.ndarray, out: np.ndarray) -> None:
        for strip, distances in self.recogniser.distances_by_strip(values, self.coding):
            part = out[:, strip].reshape(len(out), -1, copy=False)
            part[3] = rejection(self.thresholds, *self.calibration.judge(distances, self.codes, part[:3]))
            if self.p_values:
                part[4 : 4 + len(self.codes)] = self.calibration.rounded_p_values(distances)
            if self.sharpness:
                part[-len(self.codes) :] = probabilities(distances, self.sharpness)


def _blocks(task: _Task, values: da.Array, cores: tuple[tuple[int, ...], ...]) -> da.Array:
    return da.blockwise(
        partial(_run, task),  # as an argument, Dask would compute the scene that the check holds
        "lyx",
        *(values, "byx", ArraySliceDep(cores), "yx"),
        new_axes={"l": task.layers},
        adjust_chunks=dict(zip("yx", cores, strict=True)),
        align_arrays=False,
        name=f"classify-{uuid.uuid4().hex}",
        meta=np.empty((0, 0, 0), np.float32),
    )


def _run(task: _Task, blocks: list[np.ndarray], window: tuple[slice, slice]) -> np.ndarray:
    return task(blocks[0], *window)


def _part(stack: da.Array, index: int) -> da.Array:
    """`stack[index]`, without the copy that Dask makes of each small slice."""
    return da.blockwise(_layer, "yx", stack, "lyx", index, None, meta=np.empty((0, 0), np.float32))


def _layer(blocks: list[np.ndarray], index: int) -> np.ndarray:
    return blocks[0][index]


def _tagged(
    result: xr.Dataset, scene: xr.DataArray, model: Model, thresholds: Thresholds, unlike: bool
) -> xr.Dataset:
    source = provenance_of(scene)
    info = MapInfo(
        legend=model.legend,
        thresholds=thresholds,
        curve=model.curve,
        colours=model.colours,
        scene=source.paths,
        scene_options=source.options,
        model=str(model.path) if model.path else None,
        model_id=model.id,
        date=date_of(scene),
        outlook=replace(model.survey.outlook, unlike=unlike) if model.survey else None,
    )
    files = [*source.files, *paths_among(model.path), *model.inputs]
    kept = scene.copy(deep=False) if source.paths else None
    return Provenance(files, scene=kept, model=model).attach(result, info.moved(Path(), Path()).to_json())
