"""A model is a trained classifier and its calibration, which can be done anew at any time."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..conformal.calibration import Calibration
from ..conformal.held_out import HeldOut
from ..conformal.survey import Survey
from ..core.errors import InputError
from ..core.files import PathLike, check_output
from ..core.results import ErrorCurve, Thresholds
from . import schema
from .model_file import fingerprint, is_model_file, reading_model_file, write_model_file
from .report import Report
from .trained import Trained


@dataclass(eq=False, repr=False, kw_only=True)
class Model(Trained):
    """A calibrated classifier. Make one with `train` or `load_model`."""

    calibration: Calibration
    held_out: HeldOut
    thresholds: Thresholds  # the defaults
    report: Report
    survey: Survey | None  # a model of one class, or of format 1, has none
    id: str = ""  # the same for two models only if they make the same maps
    path: Path | None = None  # once it is saved or loaded

    def __post_init__(self) -> None:
        self.id = self.id or fingerprint(*self._encoded())

    @cached_property
    def curve(self) -> ErrorCurve:
        """The error against the share kept, for a grid of thresholds."""
        return self.witnesses[0].curve(self.thresholds)

    @property
    def basis(self) -> str:
        """What thresholds, targets and sets rest on: "scene", "library" or another key of `BASES`."""
        return self.survey.outlook.basis if self.survey else "labels"

    @property
    def witnesses(self) -> list[HeldOut]:
        """The pixels by which targets are met. The first stand for the map."""
        if not self.survey or self.basis in ("sample", "labels"):
            return [self.held_out]
        return [self.survey.pixels, *[self.held_out] * (self.basis != "adapted")]

    def save(self, path: PathLike, *, overwrite: bool = False) -> Path:
        """Write the model as one file of arrays and JSON. It replaces an earlier model, and with
        `overwrite` any other file.

        Returns the file's absolute path.

        >>> model.save("out/map.model").name
        'map.model'
        """
        facts, arrays = self._encoded()
        self.path = write_model_file(
            check_output(path, self.inputs, is_model_file, overwrite), facts | {"id": self.id}, arrays
        )
        return self.path

    def _encoded(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return schema.encode(self, self.calibration, self.held_out, self.thresholds, self.report, self.survey)

    def __repr__(self) -> str:
        classes = f"{len(self.legend)} classes" if len(self.legend) > 1 else "1 class"
        held = f"{self.report.accuracy:.1%} held-out accuracy" if self.report.measured else "nothing held out"
        return f"<hyperclass Model: {classes}, {len(self.bands)} bands, {self.metric} metric, {held}>"


def load_model(source: PathLike | Model) -> Model:
    """Read a model that `Model.save` wrote. A Model passes through.

    Returns the `Model`, from a file of this or any earlier format.

    >>> hc.load_model(model.save("out/map.model")).id == model.id
    True
    """
    if isinstance(source, Model):
        return source
    with reading_model_file(path := Path(source).expanduser()) as (facts, arrays):
        return Model(**schema.decode(facts, arrays), path=path.absolute())


def survey_in(model: Model, purpose: str) -> Survey:
    if len(model.legend) == 1:
        raise InputError(f"A model needs two classes {purpose}, and this has one. Label another class.")
    if not model.survey:
        raise InputError(f"This model is from an earlier version, and too old {purpose}. Train it again.")
    return model.survey
