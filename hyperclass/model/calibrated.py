"""A model is a trained classifier and its calibration, which can be done anew at any time."""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..conformal.calibration import Calibration
from ..conformal.evidence import Evidence
from ..conformal.held_out import HeldOut
from ..core.errors import InputError
from ..core.files import PathLike, check_output
from ..core.results import ErrorCurve, Thresholds
from . import schema
from .model_file import fingerprint, is_model_file, reading_model_file, write_model_file
from .report import Report
from .report_figures import report_on
from .trained import Trained


@dataclass(eq=False, repr=False, kw_only=True)
class Model(Trained):
    """A calibrated classifier. Make one with `train` or `load_model`."""

    calibration: Calibration
    held_out: HeldOut
    thresholds: Thresholds  # the defaults
    report: Report
    id: str = ""  # the same for two models only if they make the same maps
    path: Path | None = None  # once it is saved or loaded

    def __post_init__(self) -> None:
        self.id = self.id or fingerprint(*self._encoded())

    @cached_property
    def curve(self) -> ErrorCurve:
        """The held-out samples' error against the share kept, for a grid of thresholds."""
        return self.held_out.curve(self.thresholds)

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
        return schema.encode(self, self.calibration, self.held_out, self.thresholds, self.report)

    def __repr__(self) -> str:
        return (
            f"<hyperclass Model: {len(self.legend)} classes, {len(self.bands)} bands, {self.metric} metric, "
            f"{self.report.accuracy:.1%} held-out accuracy>"
        )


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


def calibrate(trained: Trained, evidence: Evidence, split: str) -> Model:
    """A new model from samples that the classifier has not seen. `split` tells the user which they were."""
    if not len(evidence.labels):
        raise InputError(
            "No label can be held out to calibrate on. Label at least two separate places of each class; "
            "points suggested by `sample` do not count."
        )
    calibration = Calibration.of(evidence, trained.cap, trained.settings["per_class"])
    calibration.check_classes(list(trained.legend.values()))
    held_out, thresholds = HeldOut.judged(evidence, calibration, trained.codes)
    return Model(
        **{part.name: getattr(trained, part.name) for part in fields(Trained)},
        calibration=calibration,
        held_out=held_out,
        thresholds=thresholds,
        report=report_on(trained, evidence, calibration, held_out, thresholds, split),
    )
