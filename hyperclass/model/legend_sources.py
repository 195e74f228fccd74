"""The codes and colours that a new model takes over from another model, a map or a dict."""

import os
from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import xarray as xr

from ..core.errors import InputError
from ..core.limits import MAX_CLASS_CODE
from ..core.palette import class_colours
from ..core.provenance import ATTRIBUTE
from ..core.results import MapInfo
from ..geo.datasets import opened
from ..labels.class_values import name_key
from .calibrated import Model, load_model
from .model_file import is_model_file


class GivenLegend(NamedTuple):
    names: dict[int, str]
    colours: dict[int, str]
    names_numbers: bool = False  # whether it also says what the labels' own numbers mean


def given_legend(source: Any) -> GivenLegend:
    if source is None:
        return GivenLegend({}, {})
    if isinstance(source, Mapping) and not isinstance(source, xr.Dataset):
        return GivenLegend(_by_code(source), {}, names_numbers=True)
    known = _model_or_map(source)
    return GivenLegend(known.legend, class_colours(known.legend, known.colours))


def _model_or_map(source: Any) -> Model | MapInfo:
    if isinstance(source, Model):
        return source
    if isinstance(source, xr.Dataset):
        return MapInfo.of(source)
    if isinstance(source, str | os.PathLike) and (path := Path(source).expanduser()).is_file():
        if is_model_file(path):
            return load_model(path)
        with opened(path) as file:
            if tag := file.tags().get(ATTRIBUTE):
                return MapInfo.from_json(tag)
    raise InputError(
        f'legend is a hyperclass model or map, or a dict such as {{1: "forest"}}. {source} is none.'
    )


def _by_code(legend: Mapping) -> dict[int, str]:
    """Written either way round."""
    pairs = [(key, value) if isinstance(value, str) else (value, key) for key, value in legend.items()]
    names = {
        int(code): str(name).strip()
        for code, name in pairs
        if (isinstance(code, Integral) or str(code).isdecimal()) and abs(int(code)) <= MAX_CLASS_CODE
    }
    if len({name_key(name) for name in names.values()} - {""}) < len(legend):
        raise InputError(
            f'legend gives each class one code up to {MAX_CLASS_CODE} and one name, as in {{1: "forest"}}. '
            "To merge classes, use rename."
        )
    return dict(sorted(names.items()))
