"""Fit a model to the scene in hand: the same bands, on the same scale."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from ..classifier.prototypes import as_image
from ..classifier.recogniser import Recogniser
from ..classifier.transforms import Transforms, resampling
from ..core.band_matching import match
from ..core.bands import Bands
from ..core.coding import Coding
from ..core.errors import InputError, warn
from ..core.units import check_units
from ..scenes.scene import cube_of, date_of, name_of, open_scene, provenance_of
from .appearance import FEW_PIXELS, UNLIKE
from .calibrated import Model
from .seasons import on_season
from .value_range import check_scale, fits


def open_for(scene: Any, model: Model) -> xr.DataArray:
    """The scene as the model takes it: a stack of another year is put on its steps."""
    return on_season(open_scene(scene), model.bands.dates, model.seen)


def recogniser_for(scene: xr.DataArray, model: Model) -> tuple[Recogniser, list[int]]:
    """The model's recogniser for this scene's bands, and the indices of those that it takes."""
    cube = cube_of(scene)
    offered = cube.bands
    trained_here = len(offered) == len(model.bands) + len(model.dropped) and set(model.bands) <= set(offered)
    trained_here &= any(location.grid == cube.grid for location in model.locations)
    same = {location.date for location in model.locations} == {date_of(cube) or None}
    same |= trained_here and (not model.units or set(provenance_of(scene).files) <= set(model.inputs))
    check_units(name_of(cube), scene.attrs.get("units", ""), "the model", model.units, same_scene=same)
    indices, resample = resampling(model.bands, offered, name_of(cube), quiet=trained_here)
    return replace(model.recogniser, transforms=Transforms(resample + model.recogniser.transforms)), indices


def notice_if_unlike(scene: xr.DataArray, model: Model, recogniser: Recogniser, pixels: np.ndarray) -> bool:
    """Whether the scene's `probe` lies further from the classes than the model's own scene did."""
    source = provenance_of(scene)
    if not model.appearance or (source.paths and source.files and set(source.files) <= set(model.inputs)):
        return False
    if len(pixels := pixels[np.isfinite(pixels).all(axis=1)]) < FEW_PIXELS:
        return False
    alone = replace(recogniser, trained=recogniser.classifier)
    if unlike := model.appearance.misfit(alone.distances(as_image(pixels))[:, 0]) > UNLIKE:
        warn(
            f"Much of {name_of(scene)} is unlike the scene that the model knows, so the map may be wrong "
            "even where it is kept, and no target holds. For another day or season of such ground, use "
            "`adapt`. Otherwise mask the clouds, or label this scene."
        )
    return unlike


@dataclass
class ScaleCheck:
    """Refuses a scene on another scale. One odd block may be cloud or water, so the whole scene decides."""

    scene: xr.DataArray
    indices: list[int]
    trained: tuple[float, float]
    passed: bool = False

    def run_if_odd(self, block: np.ndarray, coding: Coding) -> None:
        """For a scene that is the user's own Dask graph, which must not be computed before they ask."""
        spaced = block[:, :: -(-block.shape[1] // 16), :: -(-block.shape[2] // 16)]
        if not self.passed and not fits(coding.decode(spaced).reshape(len(block), -1).T, self.trained):
            check_scale(self.scene, self.indices, self.trained)
            self.passed = True


def bands_used(scene: xr.DataArray, model: Model | None) -> Bands:
    """The scene's bands that the model reads. Without the model, or of another scene, all of them."""
    offered = Bands.of(scene)
    with suppress(InputError):
        if model:
            return Bands(offered[index] for index in match(model.bands, offered, quiet=True).indices)
    return offered
