"""What an assessment found, for a terminal, a notebook, a spreadsheet or a program."""

import csv
import io
import json
import re
import textwrap
from contextlib import suppress
from dataclasses import dataclass, field, fields
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import InputError, printable
from ..core.files import PathLike, check_output, replacing
from ..core.spreadsheets import as_text, save_sheet

_WIDTH = 100
_FOR_PAPERS = ("average_accuracy", "kappa")


@dataclass(frozen=True, repr=False, eq=False)
class Assessment:
    """Accuracy and area. A margin is half the width of a 95% interval, and needs a probability sample.

    `classes` has a row for each class code. The confusion tables have the reference class in rows and the
    mapped class in columns: as pixels, as kept pixels, and as shares (of the area, for a probability
    sample). Areas are in `unit`: "ha" or, for a map without a CRS, "px".
    """

    overall_accuracy: float
    kept_accuracy: float
    kept_share: float
    classes: pd.DataFrame
    confusion: pd.DataFrame
    confusion_kept: pd.DataFrame
    confusion_shares: pd.DataFrame
    sampling: str | None
    unit: str
    mapped_area: float
    rejected_area: float
    unmapped_area: float  # in the area of interest or, without one, in the map's frame
    notes: list[str]
    overall_accuracy_margin: float | None = None
    kept_accuracy_margin: float | None = None
    inputs: list[PathLike] = field(default_factory=list)
    changed_area: float | None = None  # of a change, from a probability sample
    changed_area_margin: float | None = None

    @property
    def average_accuracy(self) -> float:
        """The mean of the producer's accuracies of the classes that the reference has."""
        return float(self.classes["producers_accuracy"].mean())

    @property
    def kappa(self) -> float:
        """Cohen's kappa, from `confusion_shares`. NaN if there is only one class."""
        shares = self.confusion_shares.to_numpy()
        chance = shares.sum(axis=0) @ shares.sum(axis=1)
        return float((shares.trace() - chance) / (1 - chance)) if chance < 1 - 1e-12 else np.nan

    def to_dict(self) -> dict[str, Any]:
        """Everything as plain values that JSON can hold. What is undefined is None.

        Returns a dict with a key for each attribute.

        >>> found = hc.assess(result, "data/north_carolina/points.gpkg")
        >>> found.to_dict()["confusion"]["rows"]
        'reference'
        """
        facts = {name: value for name, value in vars(self).items() if name != "inputs"}
        facts |= {name: getattr(self, name) for name in _FOR_PAPERS}
        for name, value in facts.items():
            if name.startswith("confusion"):
                facts[name] = {"rows": "reference", "columns": "mapped"}
                facts[name] |= {"codes": value.index.tolist(), "values": value.to_numpy().tolist()}
        facts["classes"] = self.classes.reset_index().to_dict("records")
        return json.loads(json.dumps(facts), parse_constant=lambda _: None)

    def save(self, path: PathLike, *, overwrite: bool = False) -> Path:
        """Write everything to a .json file, or the classes, their totals and confusion to a .csv file.

        It replaces an earlier assessment that is unchanged, and with `overwrite` any other file.

        Returns the file's path.

        >>> found = hc.assess(result, "data/north_carolina/points.gpkg")
        >>> found.save("out/accuracy.csv").name
        'accuracy.csv'
        """
        suffix = Path(path).suffix.lower()
        if suffix not in (".csv", ".json"):
            raise InputError(f"An assessment is saved as .csv or .json, but {path} is neither.")
        path = check_output(path, self.inputs, is_assessment, overwrite)
        with replacing(path) as partial:
            if suffix == ".json":
                partial.write_text(_as_json(self.to_dict()), "utf-8")
            else:
                save_sheet(self._sheet(), partial)
        return path

    def __str__(self) -> str:
        tables = [f"{title}\n{table.to_string()}" for title, table in self._tables().items()]
        notes = "\n".join(textwrap.fill(note, _WIDTH, subsequent_indent="  ") for note in self.notes)
        return printable("\n\n".join(filter(None, ["\n".join(self._headlines()), *tables, notes])))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        headlines = "<br>".join(map(escape, self._headlines()))
        tables = "".join(f"<h4>{title}</h4>{table.to_html()}" for title, table in self._tables().items())
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{headlines}</p>{tables}{notes}</div>'

    def _headlines(self) -> list[str]:
        pixels = self.classes["pixels"].sum()
        basis = f"a {self.sampling} sample of {pixels:,}" if self.sampling else f"{pixels:,} reference"
        overall = _percent(self.overall_accuracy, self.overall_accuracy_margin)
        lines = [f"Overall accuracy: {overall}%, from {basis} pixels"]
        if self.rejected_area:
            kept = _percent(self.kept_accuracy, self.kept_accuracy_margin)
            lines.append(f"Among the {self.kept_share:.1%} that were kept: {kept}%")
        if not np.isnan(self.kappa):
            lines.append(f"Average accuracy: {_percent(self.average_accuracy)}%, kappa: {self.kappa:.3f}")
        areas = {"Mapped": self.mapped_area, "of which rejected": self.rejected_area}
        lines.append(", ".join(f"{what}: {amount(area)} {self.unit}" for what, area in areas.items() if area))
        if self.unmapped_area:
            lines.append(f"Never mapped: {amount(self.unmapped_area)} {self.unit}")
        if self.changed_area is not None:
            margin = amount(self.changed_area_margin or 0)
            lines.append(f"Changed: {amount(self.changed_area)} ± {margin} {self.unit}")
        return lines + ["± gives 95% intervals."] * bool(self.sampling)

    def _tables(self) -> dict[str, pd.DataFrame]:
        classes, unit = self.classes, self.unit
        rows = classes.to_dict("records")
        names = [name if name == str(code) else f"{code} {name}" for code, name in classes["name"].items()]

        def percents(column: str) -> list[str]:
            return [_percent(row[column], row.get(f"{column}_margin")) for row in rows]

        shown: dict[str, Any] = {"pixels": classes["pixels"].tolist()}
        shown |= {"user's %": percents("users_accuracy"), "producer's %": percents("producers_accuracy")}
        shown["F1 %"] = [_percent(row["f1"]) for row in rows]
        if self.rejected_area:
            shown["user's, kept"] = [_percent(row["users_accuracy_kept"]) for row in rows]
            shown["producer's, kept"] = [_percent(row["producers_accuracy_kept"]) for row in rows]
        areas = {"mapped": [amount(row[f"mapped_{unit}"]) for row in rows]}
        if self.rejected_area:
            areas["of which rejected"] = [amount(row[f"rejected_{unit}"]) for row in rows]
        tables = {"Accuracy": pd.DataFrame(shown, names)}
        if self.sampling:
            areas["estimated"] = [
                f"{amount(row[f'area_{unit}'])} ± {amount(row[f'area_{unit}_margin'])}" for row in rows
            ]
            tables[f"Area in {unit}"] = pd.DataFrame(areas, names)
        tables["Confusion in pixels"] = self.confusion.set_axis(pd.Index(names, name="reference"))
        return tables

    def _sheet(self) -> pd.DataFrame:
        names = {code: as_text(name) for code, name in self.classes["name"].items()}
        counts = self.confusion.rename(columns=lambda code: f"pixels_mapped_as_{code}")
        sheet = self.classes.assign(name=pd.Series(names)).join(counts)
        summed = ["pixels", *counts, *(c for c in sheet if c.endswith(f"_{self.unit}"))]
        overall = {"name": "all classes", **sheet[summed].sum(), f"unmapped_{self.unit}": self.unmapped_area}
        for name in ("overall_accuracy", "kept_accuracy"):
            overall |= {
                key: getattr(self, key) for key in (name, f"{name}_margin")[: 1 + bool(self.sampling)]
            }
        overall |= {name: getattr(self, name) for name in _FOR_PAPERS}
        if self.changed_area is not None:
            changed = f"changed_{self.unit}"
            overall |= {changed: self.changed_area, f"{changed}_margin": self.changed_area_margin}
        return pd.concat([sheet, pd.DataFrame([overall], [""])]).rename_axis("code")


def is_assessment(path: Path) -> bool:
    """These formats have no place for a checksum, so they must have our form, and no row or column more."""
    with suppress(ValueError, LookupError, TypeError):
        text = path.read_text("utf-8")
        if path.suffix.lower() == ".json":
            keys = {part.name for part in fields(Assessment)} - {"inputs"}
            earlier = {key for key in keys if not key.startswith("changed")}
            return (
                set(facts := json.loads(text)) - set(_FOR_PAPERS) in (keys, earlier)
                and _as_json(facts) == text
            )
        header, *rows, total = csv.reader(io.StringIO(text))
        ours = r"\ufeffcode|name|pixels(_mapped_as_.*)?|(\w+_(accuracy|ha|px)|f1|kappa)(_kept)?(_margin)?"
        codes = [name.rpartition("_")[2] for name in header if name.startswith("pixels_mapped_as_")]
        whole = [row[0] for row in rows] == codes and {len(row) for row in rows} == {len(header)}
        return whole and total[:2] == ["", "all classes"] and all(re.fullmatch(ours, name) for name in header)
    return False


def _as_json(facts: dict[str, Any]) -> str:
    return json.dumps(facts, indent=1, ensure_ascii=False)


def amount(area: float) -> str:
    return f"{area:,.{0 if area >= 100 or round(area, 2) == round(area) else 1 if area >= 10 else 2}f}"


def _percent(share: float, margin: float | None = None) -> str:
    if pd.isna(share):
        return "-"
    return f"{100 * share:.1f}" + ("" if margin is None else f" ± {100 * margin:.1f}")
