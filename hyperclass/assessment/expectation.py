"""What a map's accuracy is likely to be, without reference data."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import xarray as xr

from ..core.errors import InputError
from ..core.files import PathLike
from ..core.outlook import BASES, Outlook
from ..core.results import MapInfo
from ..maps.map_reader import as_scene, checked_result
from ..maps.rethresholding import model_of
from ..model.calibrated import Model
from ..model.scene_match import notice_if_unlike, open_for, recogniser_for
from ..scenes.pixels import probe
from ..scenes.scene import open_scene
from ..scenes.windows import read_windows

MOST_PIXELS, SIDE = 2**18, 64


@dataclass(frozen=True)
class ExpectedAccuracy:
    """Shares from 0 to 1. Print it for the same in words."""

    overall: float  # of all pixels with data, a rejected one counting as its best class
    low: float  # with `high`, meant to hold the true accuracy 9 times in 10
    high: float
    kept: float  # the accuracy of the pixels that are kept, or NaN if none is
    kept_share: float
    basis: str  # what the map's thresholds, targets and sets rest on
    unlike: bool  # whether the scene is unlike the one that the model knows

    @classmethod
    def of(
        cls, outlook: Outlook, overall: float | None = None, kept: float = np.nan, share: float = 0
    ) -> Self:
        """By default, that of the model's own scene."""
        overall = outlook.overall if overall is None else overall
        return cls(overall, *outlook.range_of(overall), kept, share, outlook.basis, outlook.unlike)

    def __str__(self) -> str:
        told = self.kept_share and not self.unlike
        return self.headline + (
            f" Of the pixels kept, about {self.kept:.0%} should be right." if told else ""
        )

    @property
    def headline(self) -> str:
        if self.unlike:
            return (
                "The scene is unlike the one that the model knows, so the map's accuracy cannot be "
                f"estimated. It is probably under {self.high:.0%}."
            )
        if self.basis in ("library", "spectra"):
            return (
                f"If the library has every common material of the scene, about {self.overall:.0%} of the map "
                f"may be right ({self.low:.0%} to {self.high:.0%}). That is a rough estimate: only a random "
                "sample of checked points can measure it."
            )
        return (
            f"About {self.overall:.0%} of the map is expected to be right ({self.low:.0%} to "
            f"{self.high:.0%}). That is an estimate: only a random sample of checked points can measure it."
        )

    @property
    def caveat(self) -> str:
        """A warning, if no label on a scene stands behind the figure."""
        unchecked = self.basis in ("library", "spectra", "labels") and not self.unlike
        return "The model learned little or nothing from labels on the scene, so this is rough." * unchecked

    @property
    def promise(self) -> str:
        """In words, what the map's targets and sets rest on."""
        return f"Targets and sets rest on {BASES[self.basis]}."


def expected_accuracy(
    map: xr.Dataset | PathLike,
    *,
    aoi: Any = None,
    mask: Any = None,
    scene: Any = None,
    model: Model | PathLike | None = None,
) -> ExpectedAccuracy:
    """Estimate a map's accuracy from its pixels' confidence, and from how they agree with their neighbours.

    Of a large map it reads a sample. It cannot see labels that are wrong or out of date.

    Parameters
    ----------
    aoi, mask
        The area to speak for, and pixels to leave out, as for `open_scene`.
    scene, model
        The map holds all that is needed. A scene that is given is checked anew against the model's own.

    Returns
    -------
    `overall`, its range from `low` to `high`, the accuracy of the pixels `kept`, and their `kept_share`.

    Examples
    --------
    >>> expected = hc.expected_accuracy(result)
    >>> expected.low < expected.overall < expected.high
    True
    """
    result = checked_result(map)
    if len(MapInfo.of(result).legend) == 1:
        raise InputError(
            "A map of one class cannot tell its own accuracy, since no label shows what else is kept. "
            "Measure it with `sample` and `assess`."
        )
    if not (outlook := MapInfo.of(result).outlook):
        raise InputError(
            "This map or its model is from an earlier version, and too old to tell its accuracy. "
            "Train again, and make a new map."
        )
    found = model_of(result, model) if model is not None or scene is not None else None
    if found and scene is not None:
        recogniser, indices = recogniser_for(scene := open_for(scene, found), found)
        outlook = replace(outlook, unlike=notice_if_unlike(scene, found, recogniser, probe(scene, indices)))
    if not (expected := _expected(result, outlook, aoi, mask)):
        raise InputError("The map has no pixel with data there. Check the area, the mask and the scene.")
    return expected


def expected_if_known(result: xr.Dataset) -> ExpectedAccuracy | None:
    """None for a map that is empty, or too old."""
    outlook = MapInfo.of(result).outlook
    return _expected(result, outlook, None, None) if outlook else None


def _expected(result: xr.Dataset, outlook: Outlook, aoi: Any, mask: Any) -> ExpectedAccuracy | None:
    whole = as_scene(result)
    layers = open_scene(whole, aoi=aoi)
    if mask is not None:  # in a further band, since a pixel that is left out is still a neighbour
        shown = open_scene(whole, aoi=aoi, mask=mask)[:1].assign_coords(band=["shown"])
        layers = open_scene(xr.concat([layers, shown], "band"), nodata=np.nan)
    classes, parts = len(MapInfo.of(result).legend), []
    for window in read_windows(layers, MOST_PIXELS, SIDE):
        counted = np.isfinite(window).all(axis=0)
        parts.append([outlook.chances(window[:3], classes)[counted], window[3][counted]])
    chances, rejected = np.hstack(parts)
    if not len(chances):
        return None
    overall, kept = float(chances.mean()), rejected == 0
    right = float(chances[kept].mean()) if kept.any() else np.nan
    return ExpectedAccuracy.of(outlook, overall, right, float(kept.mean()))
