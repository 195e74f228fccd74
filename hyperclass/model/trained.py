"""What training gives before calibration."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..classifier.recogniser import Recogniser
from ..core.bands import Bands
from .appearance import Appearance
from .locations import Location


@dataclass(eq=False, repr=False, kw_only=True)
class Trained:
    legend: dict[int, str]  # class code to name, by code
    colours: dict[int, str]  # where the user chose one
    bands: Bands
    dropped: list[str]  # bands without data, which no scene needs to have
    units: str
    value_range: tuple[float, float]  # of the training pixels' brightness
    settings: dict[str, Any]  # the options of `train`
    recogniser: Recogniser
    cap: float  # of the scores. It comes from the folds, so a separate sample keeps its exact guarantee
    locations: list[Location]
    counts: pd.DataFrame  # by code: the pixels and groups trained on
    suspects: pd.DataFrame  # as in the report
    notes: list[str]
    understood: dict[str, str]  # as in the report
    appearance: Appearance | None = None  # of the scene, if enough of it fits the classes
    seen: list[str] = field(default_factory=list)  # a season's dates that another year must cover
    inputs: list[str] = field(default_factory=list)  # the files trained on, which `save` will not overwrite

    @property
    def codes(self) -> np.ndarray:
        """The class codes (classes,), in the order of the legend."""
        return np.array(list(self.legend))

    @property
    def metric(self) -> str:
        """The metric's name."""
        return self.recogniser.classifier.metric.name

    @property
    def context(self) -> int:
        """The widest window that is used, in pixels."""
        return self.recogniser.context

    @property
    def season(self) -> tuple[str, str] | None:
        """The first and last step, if other years are brought onto them."""
        return (self.bands.dates[0], self.bands.dates[-1]) if self.seen else None

    @property
    def prototypes(self) -> xr.DataArray:
        """The prototypes as spectra (prototype, band), with each one's class code as `label`."""
        classifier = self.recogniser.classifier
        coords = self.bands.coords() | {"label": ("prototype", self.codes[classifier.owners])}
        units = self.recogniser.transforms.units(self.units)
        return xr.DataArray(self.recogniser.spectra, coords, ("prototype", "band"), attrs={"units": units})

    @property
    def relevances(self) -> xr.DataArray:
        """How much each band matters (band,), as shares."""
        return xr.DataArray(self.recogniser.relevances, self.bands.coords(), "band")
