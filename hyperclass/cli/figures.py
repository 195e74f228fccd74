"""The figures and files of a result, for --json."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from ..assessment.expectation import ExpectedAccuracy
from ..core.errors import printable
from ..core.palette import class_colours
from ..core.provenance import Provenance
from ..core.results import MapInfo
from ..maps.map_reader import is_map, open_map
from ..maps.map_writer import Written
from ..maps.side_files import Layout
from ..model.calibrated import Model
from ..scenes.description import describe
from .jobs import Outcome

type Figures = dict[str, Any]


def of_map(outcome: Outcome) -> Figures:
    written, info = outcome.written, outcome.info
    layout = Layout(written.files[1])
    return {
        "output": layout.map,
        "files": written.files,
        **{
            name: file
            for name in ("layers", "model", "report")
            if (file := vars(layout)[name]) in written.files
        },
        "expected_accuracy": outcome.expected and asdict(outcome.expected),
        "pixels": written.pixels,
        "ambiguous": written.ambiguous,
        "unknown": written.unknown,
        "classes": [
            entry | {"pixels": written.class_pixels[entry["code"]]}
            for entry in _classes(info.legend, info.colours)
        ],
        "thresholds": asdict(info.thresholds),
    }


def of_change(written: Written) -> Figures:
    assert written.table is not None
    table = written.table.reset_index().to_dict("records")
    return {"output": written.files[0], "files": written.files, "table": table}


def of_model(model: Model) -> Figures:
    outlook = model.survey.outlook if model.survey and model.appearance else None
    expected = outlook and ExpectedAccuracy.of(outlook)
    return {
        "classes": _classes(model.legend, model.colours),
        "expected_accuracy": expected and {name: vars(expected)[name] for name in ("overall", "low", "high")},
        "held_out_accuracy": None if model.basis == "adapted" else model.report.accuracy,
    }


def of_parcels(table: pd.DataFrame, source: Path) -> Figures:
    info = MapInfo.of(open_map(source)) if is_map(source) else None
    found = dict(sorted(table[["majority_code", "majority"]].dropna().itertuples(index=False)))
    return {
        "parcels": len(table),
        "classes": _classes(info.legend, info.colours) if info else _classes(found, {}),
    }


def of_anything(thing: Model | xr.Dataset | xr.DataArray) -> Figures:
    if isinstance(thing, Model):
        return {"kind": "model", "bands": list(map(str, thing.bands)), **of_model(thing)}
    if isinstance(thing, xr.DataArray):
        return {"kind": "scene", "facts": {name: printable(text) for name, text in describe(thing).items()}}
    info = MapInfo.of(thing)
    return {
        "kind": "map",
        "map": Provenance.of(thing).map,
        "classes": _classes(info.legend, info.colours),
        "thresholds": asdict(info.thresholds),
    }


def _classes(legend: Mapping[int, str], chosen: Mapping[int, str]) -> list[Figures]:
    colours = class_colours(legend, chosen)
    return [{"code": code, "name": name, "colour": colours[code]} for code, name in legend.items()]
