"""The model file: a ZIP of NumPy arrays, one of which is JSON. Loading it runs no code."""

import hashlib
import json
import zipfile
import zlib
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any

import numpy as np
from affine import Affine
from rasterio.crs import CRS

from ..classifier.context import ContextClassifier, windows
from ..classifier.metrics import METRICS
from ..classifier.projection import Projection
from ..classifier.prototypes import Classifier
from ..classifier.recogniser import Recogniser
from ..conformal.calibration import Calibration
from ..conformal.held_out import HeldOut
from ..core.bands import Band, Bands
from ..core.errors import InputError
from ..core.files import PathLike, check_output, replacing
from ..core.limits import MAX_BANDS, MAX_CLASSES, MAX_CONTEXT, MAX_MODEL_BYTES
from ..core.results import Thresholds
from ..geo.grid import Grid
from .report import Report
from .trained import Location, Model

FORMAT_VERSION = 1
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError, AttributeError)

Arrays = dict[str, np.ndarray]


def save_model(model: Model, path: PathLike) -> Path:
    path = check_output(path, model.inputs)
    facts = np.frombuffer(json.dumps(_facts(model), allow_nan=False).encode(), np.uint8)
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, facts=facts, **_arrays(model))
    return path.absolute()


def load_model(source: PathLike | Model) -> Model:
    """Read a model that `Model.save` wrote. A Model passes through."""
    if isinstance(source, Model):
        return source
    path = Path(source).expanduser()
    if not path.is_file():
        raise InputError(f"There is no model at {path}. Check the name.")
    try:
        arrays = _read(path)
        facts = json.loads(arrays["facts"].tobytes())
        if facts["format"] > FORMAT_VERSION:
            raise InputError(
                f"{path} has model format {facts['format']}, and this hyperclass reads up to format "
                f"{FORMAT_VERSION}. Upgrade hyperclass."
            )
        model = _model(facts, arrays)
        _check_shapes(model)
    except InputError:
        raise
    except (*_DAMAGE, OSError, RuntimeError, MemoryError) as error:
        raise InputError(
            f"{path} is cut short, damaged or not a hyperclass model. Give the file that training saved."
        ) from error
    model.path = path.absolute()
    return model


def fingerprint(model: Model) -> str:
    facts = _facts(model)
    digest = hashlib.sha256(json.dumps([facts[key] for key in ("legend", "colours", "bands")]).encode())
    for array in _arrays(model).values():
        digest.update(array.tobytes())
    return digest.hexdigest()[:16]


def _read(path: Path) -> Arrays:
    with zipfile.ZipFile(path) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > MAX_MODEL_BYTES:
            raise InputError(
                f"{path} unpacks to {size:,} bytes, and a model has at most {MAX_MODEL_BYTES:,}."
            )
        if archive.testzip():
            raise zipfile.BadZipFile
    with np.load(path, allow_pickle=False) as file:
        return dict(file)


def _facts(model: Model) -> dict[str, Any]:
    grids = [location.grid for location in model.locations]
    return {
        "format": FORMAT_VERSION,
        "legend": list(model.legend.items()),
        "colours": list(model.colours.items()),
        "bands": [astuple(band) for band in model.bands],
        "dropped": model.dropped,
        "units": model.units,
        "value_range": model.value_range,
        "settings": model.settings,
        "thresholds": asdict(model.thresholds),
        "grids": [[*grid.shape, grid.transform[:6], grid.crs and grid.crs.to_wkt()] for grid in grids],
        "report": model.report.to_dict(),
    }


def _classifiers(model: Model) -> dict[str, Classifier]:
    trained = model.recogniser.trained
    if isinstance(trained, ContextClassifier):
        return {"pixel": trained.classifier, "around": trained.around}
    return {"pixel": trained}


def _arrays(model: Model) -> Arrays:
    parts: dict[str, Any] = {"calibration": model.calibration, "held_out": model.held_out}
    for name, classifier in _classifiers(model).items():
        parts |= {name: classifier, f"{name}_projection": classifier.projection}
    arrays = {
        f"{name}.{field}": value
        for name, part in parts.items()
        for field, value in vars(part).items()
        if isinstance(value, np.ndarray)
    }
    arrays["cap"] = np.array(model.calibration.cap)
    for index, (_, rows, cols) in enumerate(model.locations):
        arrays[f"locations.{index}"] = np.stack([rows, cols]).astype(np.int32)
    return arrays


def _model(facts: dict[str, Any], arrays: Arrays) -> Model:
    def part(name: str) -> dict[str, Any]:
        return {
            key.removeprefix(f"{name}."): array for key, array in arrays.items() if key.startswith(f"{name}.")
        }

    def classifier(name: str, metric: str) -> Classifier:
        return Classifier(metric, Projection(**part(f"{name}_projection")), **part(name))

    settings = facts["settings"]
    pixel, context = classifier("pixel", settings["metric"]), settings["context"]
    trained = ContextClassifier(context, pixel, classifier("around", "matrix")) if context > 1 else pixel
    locations = [
        Location(
            Grid(height, width, Affine(*transform), crs and CRS.from_wkt(crs)), *arrays[f"locations.{index}"]
        )
        for index, (height, width, transform, crs) in enumerate(facts["grids"])
    ]
    return Model(
        legend=dict(facts["legend"]),
        colours=dict(facts["colours"]),
        bands=Bands(Band(*band) for band in facts["bands"]),
        dropped=facts["dropped"],
        units=facts["units"],
        value_range=tuple(facts["value_range"]),
        settings=settings,
        thresholds=Thresholds(**facts["thresholds"]),
        recogniser=Recogniser(trained, settings["normalise"]),
        calibration=Calibration(float(arrays["cap"]), per_class=settings["per_class"], **part("calibration")),
        held_out=HeldOut(**part("held_out")),
        locations=locations,
        report=Report.from_dict(facts["report"]),
    )


def _check_shapes(model: Model) -> None:
    """The kernels do not check their indices, so arrays that do not fit together must stop here."""
    features, classes, calibration = len(model.bands), len(model.legend), model.calibration
    fits: list[Any] = [
        features <= MAX_BANDS and 2 <= classes <= MAX_CLASSES and model.context <= MAX_CONTEXT,
        calibration.scores.shape == calibration.labels.shape == calibration.weights.shape,
        calibration.scores.dtype == np.float32 and np.isfinite(calibration.scores).all(),
        calibration.labels.min() >= 0 and calibration.labels.max() < classes,
    ]
    for classifier in _classifiers(model).values():
        projection, prototypes, starts = classifier.projection, classifier.prototypes, classifier.starts
        rank = len(projection.matrix)
        fits += [
            classifier.metric in METRICS,
            rank > 0 and projection.matrix.shape[1:] == projection.centre.shape == (features,),
            prototypes.shape == (starts[-1], rank) and classifier.spectra.shape == (starts[-1], features),
            starts.shape == (classes + 1,) and starts[0] == 0 and (np.diff(starts) > 0).all(),
            prototypes.dtype == np.float32 and np.isfinite(prototypes).all() and starts.dtype.kind == "i",
        ]
        features = rank * len(windows(model.context))
    if not all(fits):
        raise ValueError("The model's arrays do not fit together")
