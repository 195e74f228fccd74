"""When a stack saw the ground, from a sample of its pixels."""

from itertools import islice
from typing import Any

import numpy as np

from ..core.periods import days_of
from ..geo.cube import Cube
from ..geo.cube_reader import CubeReader
from .pixels import ENOUGH_PIXELS, looks
from .scene import cube_of


def clear_sample(cube: Cube, effort: int = 2) -> tuple[np.ndarray, np.ndarray]:
    """The days observed, and (days, pixels) whether each was clear, for pixels that some day saw."""
    first = [cube.bands.by_date()[0][0]]
    dates = [str(channel.band.date) for channel in cube.sources(first)]
    views, clear = looks(CubeReader(cube.unfilled(first))), np.empty((len(dates), 0), bool)
    while clear.shape[1] < ENOUGH_PIXELS and (
        blocks := [one for view in islice(views, effort) for one in view]
    ):
        clear = np.hstack([clear, *(np.isfinite(block).reshape(len(dates), -1) for block in blocks)])
        clear = clear[:, clear.any(axis=0)]
    return days_of(dates), clear


def seen_share(days: np.ndarray, clear: np.ndarray, steps: np.ndarray, reach: float) -> np.ndarray:
    """For each step, the share of the pixels that were clear on some day within reach of it."""
    near = np.abs(steps[:, None] - days) <= reach
    return (near.astype(np.float32) @ clear > 0).mean(axis=1) if clear.size else np.ones(len(steps))


def filled_share(scene: Any) -> float | None:
    """The share of a stack's observations that are gaps; None if it is no stack."""
    if not (cube := cube_of(scene)).is_stack or not cube.bands.dates:
        return None
    _, clear = clear_sample(cube)
    return float(1 - clear.mean()) if clear.size else 0.0
