"""What a result is: four layers on a grid, and the facts that travel with them."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import xarray as xr

from .addresses import is_url, relative_path, without_secrets
from .errors import InputError
from .outlook import Outlook
from .provenance import ATTRIBUTE, PATH_OPTIONS, Provenance

LAYERS = ("class", "confidence", "credibility", "rejected")
FORMAT_VERSION = 2
STEPS = 4096  # confidence and credibility are multiples of 1 / STEPS, which compresses well


@dataclass(frozen=True)
class Thresholds:
    """A pixel under `min_credibility` is unknown. Any other under `min_confidence` is ambiguous."""

    min_confidence: float | dict[int, float]  # one for all, or one for each class code
    min_credibility: float

    def confidence_for(self, codes: np.ndarray) -> np.ndarray | float:
        if not isinstance(self.min_confidence, dict):
            return self.min_confidence
        known, limits = np.array(sorted(self.min_confidence.items())).T
        return limits[np.searchsorted(known, codes).clip(max=len(known) - 1)]

    def unknown(self, credibility: np.ndarray) -> np.ndarray:
        return credibility < self.min_credibility

    def rejected(self, codes: np.ndarray, confidence: np.ndarray, credibility: np.ndarray) -> np.ndarray:
        return self.unknown(credibility) | (confidence < self.confidence_for(codes))


@dataclass(frozen=True)
class ErrorCurve:
    """The share of pixels kept, and the share kept but wrong, as [confidence][credibility]."""

    min_confidence: list[float]
    min_credibility: list[float]
    kept: list[list[float]]
    wrong: list[list[float]]

    def at(self, min_confidence: float, min_credibility: float) -> tuple[float, float]:
        """The share kept under these thresholds, and the error among those kept (NaN if none is)."""
        kept, wrong = (
            np.interp(
                min_confidence,
                self.min_confidence,
                [np.interp(min_credibility, self.min_credibility, row) for row in table],
            )
            for table in (self.kept, self.wrong)
        )
        return float(kept), float(wrong / kept) if kept else np.nan


@dataclass(frozen=True)
class MapInfo:
    """Paths are relative: to the working directory in memory, and to the map in a file."""

    legend: dict[int, str]
    thresholds: Thresholds
    curve: ErrorCurve
    colours: dict[int, str] = field(default_factory=dict)  # "#rrggbb", where the user chose one
    scene: list[str] = field(default_factory=list)  # empty unless open_scene can open it again
    scene_options: dict[str, Any] = field(default_factory=dict)
    rgb: list[str] | None = None  # the bands to show it with, where the user chose them
    model: str | None = None
    model_id: str = ""  # tells whether the file at `model` is still the one that made this map
    outlook: Outlook | None = None  # a model or map of format 1 has none
    date: str = ""  # of the scene, or a stack's first and last, as "2024-04-01/2024-09-30"

    @classmethod
    def of(cls, result: xr.Dataset) -> Self:
        if ATTRIBUTE not in result.attrs:
            raise InputError("This is not a hyperclass result. Pass what classify returned, or a map's path.")
        return cls.from_json(result.attrs[ATTRIBUTE])

    @classmethod
    def from_json(cls, text: str) -> Self:
        facts = json.loads(text)
        if (version := facts.pop("format")) > FORMAT_VERSION:
            raise InputError(
                f"This map has format {version}; this hyperclass reads up to {FORMAT_VERSION}. Upgrade it."
            )
        thresholds = facts.pop("thresholds")
        if isinstance(thresholds["min_confidence"], dict):
            thresholds["min_confidence"] = _by_code(thresholds["min_confidence"])
        return cls(
            legend=_by_code(facts.pop("legend")),
            colours=_by_code(facts.pop("colours")),
            thresholds=Thresholds(**thresholds),
            curve=ErrorCurve(**facts.pop("curve")),
            outlook=(outlook := facts.pop("outlook", None)) and Outlook(**outlook),
            **facts,
        )

    def to_json(self) -> str:
        facts = vars(self._with_paths(without_secrets))
        return json.dumps({"format": FORMAT_VERSION, **facts}, default=vars, separators=(",", ":"))

    @property
    def signature(self) -> str:
        """Changes with anything that a report of the map shows, wherever its files lie."""
        shown = self._with_paths(lambda path: Path(path).name)
        return hashlib.sha256(replace(shown, model=None).to_json().encode()).hexdigest()[:16]

    def moved(self, old: Path, new: Path) -> Self:
        """With paths relative to the folder `new`, where they were relative to `old`."""
        return self._with_paths(lambda path: path if is_url(path) else relative_path(path, new, old))

    @property
    def scene_paths(self) -> list[str]:
        return [*self.scene, *self._path_options().values()]

    def _path_options(self) -> dict[str, str]:
        texts = {key: text for key in PATH_OPTIONS if isinstance(text := self.scene_options.get(key), str)}
        box = re.compile(r"([-+\d.eE\s]+[,\s]){3}")
        return {key: text for key, text in texts.items() if not box.match(text)}

    def _with_paths(self, convert: Callable[[str], str | None]) -> Self:
        """A scene or model is forgotten if a path of it converts to None."""
        model = self.model and convert(self.model)
        converted = {path: new for path in self.scene_paths if (new := convert(path))}
        if converted.keys() != set(self.scene_paths):
            return replace(self, scene=[], scene_options={}, model=model)
        options = self.scene_options | {key: converted[path] for key, path in self._path_options().items()}
        return replace(
            self, scene=[converted[path] for path in self.scene], scene_options=options, model=model
        )


def _by_code(mapping: dict[str, Any]) -> dict[int, Any]:
    return {int(code): value for code, value in mapping.items()}


def inputs_of(result: xr.Dataset) -> list[str]:
    """The files that a result was made from, which no output may replace."""
    info = MapInfo.of(result)
    return [*info.scene_paths, *filter(None, [info.model]), *Provenance.of(result).files]
