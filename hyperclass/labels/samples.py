"""The one table that labels become."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from ..core.bands import Bands
from ..core.errors import Notes
from ..geo.grid import Grid

APART = 10**7  # pixels between the places of samples on grids that cannot be compared


@dataclass(frozen=True, eq=False)
class Samples:
    """One row of `table` for each labelled pixel of each scene, or for each spectrum of a library.

    code             the class
    group            samples of one group, such as a field, are one piece of evidence
    scene, row, col  the place, on `grids[scene]`. A library has no grids, and its rows count its spectra
    date             of the scene or else of the labels, or "" if neither is known
    source, feature  which of the given sources the label is in, and its id, row or patch there
    weight           how much ground the sample stands for
    designed         True for points of a random sample, whose weights give the classes' shares
    calibrates       False for points that were picked for being uncertain, and for a joined library
    """

    table: pd.DataFrame
    grids: list[Grid]
    legend: dict[int, str]
    colours: dict[int, str]  # "#rrggbb", where the user chose one
    notes: Notes
    fields: list[str]  # where the classes were found, such as "'crop' of fields.gpkg"
    worded: bool  # the classes came as text alone, so their codes mean nothing to the user
    # Float32 (samples, bands). A library comes with them, and other samples get them from their scenes.
    values: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.float32))
    bands: Bands = field(default_factory=Bands)
    resampled: bool = False  # whether a library's own bands were others, so that it is of another instrument
    library: Samples | None = None  # spectra that are still to be joined with these labels

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, column: str) -> np.ndarray:
        return self.table[column].to_numpy()

    @property
    def unplaced(self) -> bool:
        """Whether these are a library's spectra, or single pixels, which say as little of the scene."""
        return self.table["code"].is_unique if self.grids else not self.bands.dates

    def take(self, chosen: np.ndarray) -> Self:
        table = self.table.iloc[chosen].reset_index(drop=True)
        return replace(self, table=table, values=self.values[chosen] if self.bands else self.values)

    def recoded(self, codes: Mapping[int, int]) -> Self:
        return replace(
            self,
            table=self.table.assign(code=self.table["code"].map(codes)),
            legend=dict(sorted((codes[code], name) for code, name in self.legend.items())),
            colours={codes[code]: colour for code, colour in self.colours.items()},
        )

    def places(self) -> np.ndarray:
        """(samples, 2): where each lies on the ground, as a row and column of the first scene's grid."""
        places = self.table[["row", "col"]].to_numpy(float, copy=True)
        for scene, grid in enumerate(self.grids):
            first, own = [*map(grid.comparable, self.grids)].index(True), self["scene"] == scene
            if grid != self.grids[first]:
                places[own] = grid.positions_in(self.grids[first], *places[own].T).T.clip(-APART, APART) - 0.5
            places[own] += first * APART
        return np.nan_to_num(places)
