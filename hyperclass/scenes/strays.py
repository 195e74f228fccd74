"""Labels, masks and maps that a folder or glob catches along with a scene's bands.

Taken as a band, a label raster would give a perfect and worthless model.
"""

import re

import numpy as np

from ..core.errors import listing, warn
from ..geo import paths
from ..geo.datasets import opened
from ..geo.quality_layers import quality_file

_NAMES = re.compile(
    r"label|class(es|if|\b|_)|truth|train|mask|land_?cover|(?<![a-z])(qa|gt|map|roi)(?![a-z])", re.I
)
_FEW_VALUES = 64


def named_as_stray(path: str) -> bool:
    return bool(_NAMES.search(paths.name(path))) and not ((layer := quality_file(path)) and layer.clouds)


def strays_among(files: list[str]) -> list[str]:
    """One-band files that are named like labels, or named unlike the rest and hold sparse classes."""
    patterns = {
        file: re.sub(r"\d+a?", "#", paths.name(file).lower()) for file in files if not quality_file(file)
    }
    usual = max(patterns.values(), key=[*patterns.values()].count, default="")
    odd = [
        file
        for file, pattern in patterns.items()
        if pattern != usual or len(set(patterns.values())) == len(patterns)
    ]
    return [file for file in files if named_as_stray(file) or (file in odd and _holds_labels(file))]


def without(files: list[str], strays: list[str], where: str, quiet: bool) -> list[str]:
    if not strays or len(strays) == len(files):
        return files
    if not quiet:
        warn(
            f"Files that look like labels, masks or maps were left out of {where}: "
            f"{listing(map(paths.name, strays))}. To use them as bands, list the files."
        )
    return [file for file in files if file not in strays]


def _holds_labels(path: str) -> bool:
    with opened(path) as dataset:
        values = dataset.read(
            1, out_shape=tuple(min(side, 256) for side in dataset.shape), masked=True
        ).filled(0)
    return bool(
        np.mean(values == 0) > 0.5 and not (values % 1).any() and len(np.unique(values)) <= _FEW_VALUES
    )
