"""Why one pixel got its class."""

from typing import Any, NamedTuple

import numpy as np

from ..classifier.context import halo
from ..core.errors import InputError
from ..core.files import PathLike
from ..scenes.pixels import read_window
from .calibrated import Model, load_model
from .scene_match import open_for, recogniser_for


class Explanation(NamedTuple):
    spectrum: np.ndarray  # on the model's bands, after its transforms, as its prototypes are
    p_values: dict[int, float]  # by class code, NaN where the pixel has no data
    nearest: dict[int, int]  # each class's nearest prototype, as an index into `Model.prototypes`


def explain(scene: Any, model: Model | PathLike, row: int, col: int) -> Explanation:
    """One pixel's spectrum, its p-value for each class, and each class's nearest prototype.

    Returns `spectrum` (bands,), and `p_values` and `nearest`, each a dict by class code.

    >>> hc.explain(scene, model, row=200, col=200).spectrum.tolist()
    [72.0, 54.0, 49.0, 58.0, 61.0, 40.0]
    """
    scene = open_for(scene, model := load_model(model))
    height, width = scene.shape[1:]
    if not (0 <= row < height and 0 <= col < width):
        raise InputError(f"Row {row}, column {col} is outside the scene's {height} rows and {width} columns.")
    recogniser, indices = recogniser_for(scene, model)
    margin = halo(model.context)
    window = read_window(scene, *(slice(at - margin, at + margin + 1) for at in (row, col)))[indices]
    row, col = min(row, margin), min(col, margin)

    p_values = model.calibration.rounded_p_values(recogniser.distances(window)[:, row, col : col + 1].copy())
    pixel, _ = recogniser.transforms(window[:, row : row + 1, col : col + 1], None)
    starts = recogniser.classifier.starts
    by_class = np.split(recogniser.classifier.prototype_distances(pixel)[:, 0], starts[1:-1])
    nearest = starts[:-1] + [distances.argmin() for distances in by_class]
    return Explanation(
        pixel[: len(model.bands), 0, 0],
        dict(zip(model.legend, p_values[:, 0].tolist(), strict=True)),
        dict(zip(model.legend, nearest.tolist(), strict=True)),
    )
