"""How a model did on held-out samples, for a terminal, a notebook or a program."""

import json
import textwrap
from dataclasses import dataclass
from html import escape
from typing import Any, Self

import numpy as np
import pandas as pd

from ..core.errors import printable
from .report_cautions import CAUTIONS, cautions, losses

SHARES = {"precision", "recall", "coverage", "level", "observed", "kept", "accuracy", "relevance", "share"}
TABLES = ("classes", "confusion", "coverage", "tradeoff", "reliability", "bands", "suspects")
CLASSES = (
    "Classes (precision: how much of what is mapped as it is right; recall: how much of it is found;\n"
    "coverage: how often its 90% sets hold it)"
)
MOST_ROWS = 10  # of bands and suspects shown
MOST_CONFUSED = 30  # classes in a confusion table that is shown


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """Every figure is of held-out samples, and of all of them, rejected or not, unless it says otherwise."""

    accuracy: float  # NaN if nothing could be held out
    mean_class_accuracy: float
    split: str  # how the samples were held out
    classes: pd.DataFrame  # by code: name, pixels, groups, precision, recall, coverage of 90% sets
    confusion: pd.DataFrame  # pixels, weighted as in calibration: true class by mapped class
    coverage: pd.DataFrame  # level, observed, set_size
    tradeoff: pd.DataFrame  # min_confidence, kept, accuracy
    reliability: pd.DataFrame  # probability of the mapped class, accuracy, share
    bands: pd.DataFrame  # band, wavelength, relevance; the most relevant first
    suspects: pd.DataFrame  # source, feature, label, looks_like, share, pixels; the most suspect first
    notes: list[str]
    understood: dict[str, str]  # of the inputs: the grid, bands, masks, layers left out and class column

    @property
    def measured(self) -> bool:
        """Whether anything could be held out."""
        return not np.isnan(self.accuracy)

    def to_dict(self) -> dict[str, Any]:
        """The report as plain data that JSON can hold.

        Returns a dict with a key for each attribute. Tables are in pandas' "tight" form.

        >>> model.report.to_dict()["coverage"]["columns"]
        ['level', 'observed', 'set_size']
        """
        return {
            "accuracy": self.accuracy if self.measured else None,
            "mean_class_accuracy": self.mean_class_accuracy if self.measured else None,
            "split": self.split,
            **{name: _plain(getattr(self, name)) for name in TABLES},
            "notes": self.notes,
            "understood": self.understood,
        }

    @classmethod
    def from_dict(cls, facts: dict[str, Any]) -> Self:
        """Undo `to_dict`.

        Returns the `Report`.

        >>> model.report.from_dict(model.report.to_dict()).accuracy == model.report.accuracy
        True
        """
        tables = {name: pd.DataFrame.from_dict(facts[name], "tight") for name in TABLES}
        overall, mean = (
            np.nan if facts[n] is None else facts[n] for n in ("accuracy", "mean_class_accuracy")
        )
        return cls(
            overall,
            mean,
            facts["split"],
            notes=facts["notes"],
            understood=facts["understood"],
            **tables,
        )

    def __str__(self) -> str:
        parts = [textwrap.fill(text, 100) for text in (*losses(self.notes), self._headline())]
        parts += [f"{title}\n{table.to_string(index=False)}" for title, table in self._tables()]
        parts += ["\n".join(textwrap.fill(line, 100, subsequent_indent="  ") for line in self._inputs())]
        parts += [textwrap.fill(f"Note: {note}", 100, subsequent_indent="  ") for note in self._notes()]
        return printable("\n\n".join(filter(None, parts)))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        parts = [f"<p>{escape(text)}</p>" for text in (*losses(self.notes), self._headline())]
        parts += [
            f"<h4>{title}</h4>{table.to_html(index=False, border=0)}" for title, table in self._tables()
        ]
        parts += [f"<p>{'<br>'.join(map(escape, self._inputs()))}</p>"]
        parts += [f"<p><b>Note:</b> {escape(note)}</p>" for note in self._notes()]
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def _headline(self) -> str:
        if not self.measured:
            return self.split
        return (
            f"Held-out accuracy is {self.accuracy:.1%} overall, and {self.mean_class_accuracy:.1%} "
            f"as a mean of the classes. That is of the labels, and not of the map. {self.split}"
        )

    def _notes(self) -> list[str]:
        """Those that do not come first, and what the cautions mean."""
        marks = set(cautions(self.classes, self.split, self.notes)) if self.measured else set()
        meanings = [f'A class marked "{word}": {text}' for word, text in CAUTIONS.items() if word in marks]
        return [*meanings, *(note for note in self.notes if note not in losses(self.notes))]

    def _inputs(self) -> list[str]:
        return [f"{heading}: {text}" for heading, text in self.understood.items()]

    def _tables(self) -> list[tuple[str, pd.DataFrame]]:
        names = self.classes["name"]
        marks = cautions(self.classes, self.split, self.notes)
        classes = self.classes.assign(caution=marks) if self.measured and marks.any() else self.classes
        # Its pixels are weighted, so as counts they would not add up to those of the classes.
        percents = 100 * self.confusion.div(self.confusion.sum(axis=1), axis=0)
        confusion = percents.round().reset_index(drop=True).rename_axis(columns=None)
        confusion.insert(0, "true", [f"{names[code]} ({code})" for code in self.confusion.index])
        tables = {
            CLASSES: classes.reset_index(),
            "What each class was mapped as, in percent": confusion if len(names) <= MOST_CONFUSED else None,
            "Accuracy against the share kept": self.tradeoff.iloc[
                :: -(-len(self.tradeoff) // MOST_ROWS) or 1
            ],
            "Prediction sets": self.coverage[self.coverage["level"].isin([0.8, 0.9, 0.95])],
            "Bands that matter most": self.bands.head(MOST_ROWS).dropna(axis=1, how="all"),
            "Labels to check: held out, these look like another class": self.suspects.head(MOST_ROWS),
        }
        return [(title, worded(table)) for title, table in tables.items() if table is not None and len(table)]


def _plain(table: pd.DataFrame) -> dict[str, Any]:
    return json.loads(json.dumps(table.to_dict("tight")), parse_constant=lambda _: None)


def worded(table: pd.DataFrame) -> pd.DataFrame:
    def word(column: pd.Series) -> pd.Series:
        form = "{:.1%}" if column.name in SHARES else "{:.4g}" if column.dtype == np.float64 else "{}"
        return column.map(lambda value: "-" if pd.isna(value) else form.format(value))

    return pd.DataFrame({str(name).replace("_", " "): word(column) for name, column in table.items()})
