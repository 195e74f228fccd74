"""What the commands print."""

import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xarray as xr

from ..assessment.expectation import ExpectedAccuracy
from ..core.errors import listing, printable
from ..core.provenance import Provenance
from ..core.results import MapInfo
from ..maps.map_writer import Written
from ..model.calibrated import Model
from ..scenes.description import describe
from .console import warned
from .events import wants_json
from .jobs import Outcome

UNLIKE = 0.2  # a scene is called unlike if its unknown share is this far above the held-out labels'


def of_map(outcome: Outcome, model: Model | None = None) -> str:
    """With the model, its accuracy and notes too."""
    written, info = outcome.written, outcome.info
    layers, *others = written.files

    def share(pixels: int) -> str:
        return f"{pixels / max(written.pixels, 1):.1%}"

    lines = {"Accuracy": _wrapped(str(outcome.expected))} if outcome.expected else {}
    lines["Classes"] = "\n".join(
        f"{share(written.class_pixels[code]):>6}  {name}" for code, name in info.legend.items()
    )
    lines["Rejected"] = (
        f"{share(written.ambiguous):>6}  ambiguous (two classes fit)\n"
        f"{share(written.unknown):>6}  unknown (no class fits)"
    )
    lines["Pixels"] = f"{written.pixels:,} with data"
    lines["Thresholds"] = _thresholds(info)
    if outcome.expected:
        lines["Thresholds"] += f"\n{_wrapped(outcome.expected.promise)}"
    if outcome.filled is not None:
        lines["Filled"] = f"about {outcome.filled:.0%} of the stack's values, along time"
    lines |= _accuracy(model) if model else {}
    lines |= _understood((model.report.understood if model else {}) | outcome.understood)
    lines["Written"] = _wrapped(", ".join(file.name for file in others))
    notes = [*_verdict(outcome), *(model.report.notes if model else [])]
    return "\n".join([f"Open {layers} in QGIS.\n", _table(lines), *_notes(notes)])


def of_change(written: Written) -> str:
    table, (path, *others) = written.table, written.files
    assert table is not None
    unit, changed = table.columns[-1], table["from"] != table["to"]
    names = table["from"].mask(changed, table["from"] + " to " + table["to"])

    def rows(among: Any) -> str:
        areas = table[unit][among].sort_values(ascending=False)
        return "\n".join(
            f"{area:>12,.{2 * (unit == 'hectares')}f}  {names[code]}" for code, area in areas.items()
        )

    lines = {
        "Changed": rows(changed) or "nothing",
        "The rest": rows(~changed) or "nothing",
        "Areas": f"in {unit}, as mapped. `sample` and `assess` give them error bars.",
        "Written": ", ".join(file.name for file in others),
    }
    return f"Open {path} in QGIS.\n\n{_table(lines)}"


def of_model(model: Model, path: Path) -> str:
    lines = {
        **_expected(model),
        "Classes": _wrapped(listing(model.legend.values(), 30)),
        **_accuracy(model),
        **_understood(model.report.understood),
        "Written": str(path),
    }
    return "\n".join([_table(lines), *_notes(model.report.notes)])


def facts(thing: Model | xr.Dataset | xr.DataArray) -> str:
    if isinstance(thing, Model):
        return _model_facts(thing)
    return _map_facts(thing) if isinstance(thing, xr.Dataset) else _table(describe(thing))


def _model_facts(model: Model) -> str:
    lines = {
        "Model": model.id,
        **_expected(model),
        "Bands": _wrapped(f"{len(model.bands)}: {listing(model.bands, 12)}"),
        "Units": model.units or "not stated",
        "Settings": _wrapped(", ".join(f"{name}={value}" for name, value in model.settings.items())),
    }
    return f"{_table(lines)}\n\n{model.report}"


def _map_facts(result: xr.Dataset) -> str:
    info, path = MapInfo.of(result), str(Provenance.of(result).map)
    lines = {
        "Map": path,
        **{heading: text for heading, text in describe(path).items() if heading in ("Grid", "CRS", "Bounds")},
        "Classes": "\n".join(f"{code:>3}  {name}" for code, name in info.legend.items()),
        "Thresholds": _thresholds(info),
        "Scene": listing(info.scene, 3) or "not recorded",
        "Model": info.model or "not recorded",
    }
    return _table(lines)


def _table(lines: Mapping[str, str]) -> str:
    width = max(map(len, lines)) + 2
    return "\n".join(
        heading.ljust(width) + printable(text).replace("\n", "\n" + " " * width)
        for heading, text in lines.items()
    )


def _accuracy(model: Model) -> dict[str, str]:
    if not (report := model.report).measured:
        return {"Of the labels": _wrapped(report.split)}
    figures = (
        f"{report.accuracy:.1%} held-out accuracy, {report.mean_class_accuracy:.1%} as a mean over classes"
    )
    return {"Of the labels": f"{figures}\n{_wrapped(report.split)}"} if model.basis != "adapted" else {}


def _expected(model: Model) -> dict[str, str]:
    """Of a map of the model's own scene."""
    if not model.survey or not model.appearance:
        return {}
    return {"Accuracy": _wrapped(ExpectedAccuracy.of(model.survey.outlook).headline)}


def _understood(facts: Mapping[str, str]) -> dict[str, str]:
    return {heading: _wrapped(text) for heading, text in facts.items()}


def _thresholds(info: MapInfo) -> str:
    confidence = info.thresholds.min_confidence
    if isinstance(confidence, dict):
        text = ", ".join(f"{value:.3f} for {info.legend[code]}" for code, value in confidence.items())
    else:
        text = f"{confidence:.3f}"
    return _wrapped(f"confidence {text}; credibility {info.thresholds.min_credibility:.3f}")


def _verdict(outcome: Outcome) -> list[str]:
    written, info = outcome.written, outcome.info
    if not written.pixels:
        return [
            "The scene has no pixel with data, so the map is empty. Check its mask, clouds and no-data value."
        ]
    if len(info.legend) == 1:  # most of a scene is then meant to be unknown
        return []
    unknown = written.unknown / written.pixels
    expected = 1 - info.curve.at(0, info.thresholds.min_credibility)[0]
    if unknown < expected + UNLIKE or (info.outlook and info.outlook.unlike):  # which was said first
        return []
    return [
        f"This scene is broadly unlike the training data: {unknown:.0%} of it fits no class, where about "
        f"{expected:.0%} is expected. Cloud, another season or a missing class can do that. Label some of "
        "the unknown areas and train again."
    ]


def _notes(notes: list[str]) -> list[str]:
    fresh = [note for note in map(printable, notes) if not any(text.startswith(note) for text in warned)]
    return [f"\nNote: {note}" for note in fresh]


def _wrapped(text: str) -> str:
    if wants_json():  # the program that reads it knows its own width
        return text
    return textwrap.fill(text, 88, break_long_words=False, break_on_hyphens=False)
