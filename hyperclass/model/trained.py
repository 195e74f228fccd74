"""What training gives, and classifying needs."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ..classifier.recogniser import Recogniser
from ..conformal.calibration import Calibration
from ..conformal.held_out import HeldOut
from ..core.bands import Bands
from ..core.files import PathLike
from ..core.results import ErrorCurve, Thresholds
from ..geo.grid import Grid
from .report import Report


class Location(NamedTuple):
    """Where labels lay on one scene."""

    grid: Grid
    rows: np.ndarray
    cols: np.ndarray


@dataclass(eq=False, repr=False)
class Model:
    """A calibrated classifier. Make one with `train` or `load_model`."""

    legend: dict[int, str]  # class code to name, by code
    colours: dict[int, str]  # where the user chose one
    bands: Bands
    dropped: list[str]  # bands without data, which no scene needs to have
    units: str
    value_range: tuple[float, float]  # of the training pixels' brightness
    settings: dict[str, Any]
    thresholds: Thresholds  # the defaults
    recogniser: Recogniser
    calibration: Calibration
    held_out: HeldOut
    locations: list[Location]
    report: Report
    path: Path | None = None  # once it is saved or loaded
    inputs: list[str] = field(default_factory=list)  # the files trained on, which `save` will not overwrite

    @property
    def codes(self) -> np.ndarray:
        return np.array(list(self.legend))

    @property
    def metric(self) -> str:
        return self.recogniser.classifier.metric

    @property
    def context(self) -> int:
        return self.recogniser.context

    @property
    def prototypes(self) -> xr.DataArray:
        """The prototypes as spectra (prototype, band), with each one's class code as `label`."""
        classifier = self.recogniser.classifier
        coords = self.bands.coords() | {"label": ("prototype", self.codes[classifier.owners])}
        units = "relative to brightness" if self.recogniser.normalise else self.units
        return xr.DataArray(classifier.spectra, coords, ("prototype", "band"), attrs={"units": units})

    @property
    def relevances(self) -> xr.DataArray:
        """Each band's share of the metric."""
        return xr.DataArray(self.recogniser.classifier.relevances, self.bands.coords(), "band")

    @cached_property
    def curve(self) -> ErrorCurve:
        return self.held_out.curve(self.thresholds)

    @cached_property
    def id(self) -> str:
        """The same for two models only if they make the same maps."""
        from .model_file import fingerprint

        return fingerprint(self)

    def save(self, path: PathLike) -> Path:
        """Write the model as one file of arrays and JSON. An earlier file is replaced only by a whole one."""
        from .model_file import save_model

        self.path = save_model(self, path)
        return self.path

    def __repr__(self) -> str:
        return (
            f"<hyperclass Model: {len(self.legend)} classes, {len(self.bands)} bands, {self.metric} metric, "
            f"{self.report.accuracy:.1%} held-out accuracy>"
        )
