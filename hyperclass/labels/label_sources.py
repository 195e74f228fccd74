"""From whatever the user gives as labels to samples."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import xarray as xr

from ..core.addresses import LAYER_MARK, listed
from ..core.errors import InputError, Notes
from ..core.periods import Period, dates_of, period_of
from ..geo import envi
from ..geo.grid import Grid
from ..geo.matlab import is_matlab
from ..geo.rasters import is_raster
from ..geo.tables import column_like, is_wavelength_heading
from ..geo.vectors import existing, open_table, source_name
from .class_rasters import ClassRaster
from .features import Design, Layer, label_features
from .groups import joined_on_the_ground
from .labelled_pixels import labelled_pixels
from .legend import Legend
from .libraries import Library, envi_library, label_spectra, profile_libraries, table_library
from .omissions import tell_omissions, why_none
from .overlay import Overlay
from .profiles import profile_column
from .raster_labels import RasterLabels
from .renaming import Renaming
from .samples import Samples
from .shapes import Shapes


def read_labels(labels: Any, *grids: Grid, dates: Sequence[str] = (), **options: Any) -> Samples:
    """Labels as pixels of the scenes with these grids and dates or, if they have no place, as spectra.

    The options are those of `Labels`, which may be given open.
    """
    opened = labels if isinstance(labels, Labels) else Labels(labels, **options)
    if opened.spectra is not None and not opened.placed:
        return _settled(opened.spectra, *opened.legend.settle(opened.spectra["code"].tolist()))
    dates = dates or [""] * len(grids)
    overlays = [opened.over(grid, date) for grid, date in zip(grids, dates, strict=True)]
    tables = [
        labelled_pixels(overlay, opened.notes).assign(scene=scene, date=dates[scene] or opened.date)
        for scene, overlay in enumerate(overlays)
    ]
    final, legend, colours = opened.finish(overlays)
    table = pd.concat([table for table in tables if len(table)], ignore_index=True)
    if len(grids) > 1:
        table["group"] = joined_on_the_ground(table, grids, opened.dated)
        table["feature"] = table["feature"].where(table["part"] >= 0, table["group"] + 1)
    table = table.assign(code=table["code"].map(final), weight=table["weight"] / table["weight"].mean())
    table = table.drop(columns=["part", "named"])
    known = opened.notes, opened.legend.fields, opened.legend.worded
    library = opened.spectra and _settled(opened.spectra, final, legend, colours)
    return Samples(table, list(grids), legend, colours, *known, library=library)


def _settled(
    spectra: Samples, final: dict[int, int], legend: dict[int, str], colours: dict[int, str]
) -> Samples:
    table = spectra.table.assign(code=spectra.table["code"].map(final))
    return replace(spectra, table=table, legend=legend, colours=colours)


class Labels:
    """A vector file, table, label raster, array or spectral library, or a list of them, under one legend.

    `field` and `group` name columns, and `crs` states the labels' CRS. A pixel is labelled when a class
    covers `min_cover` of it. With `legend`, classes are coded as it codes them, and new ones after it.
    `names` say what the labels' own numbers mean, and `rename` gives classes other names.
    Labels with dates hold only then, unless `any_date`.
    Only for `training` may spectra be joined with other labels, and is an EnMAP-Box library more than points.
    """

    def __init__(
        self,
        labels: Any,
        *,
        field: str | None = None,
        layer: str | None = None,
        crs: Any = None,
        encoding: str | None = None,
        group: str | None = None,
        min_cover: float = 0.5,
        legend: Mapping[int, str] | None = None,
        names: Mapping[int, str] | None = None,
        rename: Renaming | None = None,
        any_date: bool = False,
        training: bool = False,
    ) -> None:
        if not 0 <= min_cover <= 1:
            raise InputError(f"min_cover is a share of a pixel, from 0 to 1, not {min_cover}.")
        if not (sources := listed(labels)):
            raise InputError("No labels were given.")
        opened = [
            _open(source, layer, encoding, field, group, len(sources) == 1, training) for source in sources
        ]
        self._crs, self._min_cover, self.notes = crs, min_cover, Notes()
        self.legend = Legend(legend, self.notes, names, rename)
        self.spectra: Samples | None = None
        self._layers: dict[int, Layer] = {}
        libraries = [library for source in opened if isinstance(source, list) for library in source]
        self.placed = not all(isinstance(source, list) for source in opened)
        if libraries and self.placed and not training:
            raise InputError(f"{libraries[0].name} holds spectra, which cannot be joined with these labels.")
        if not self.placed:
            self.spectra = label_spectra(libraries, field, group, self.legend, self.notes, len(sources) == 1)
            return

        self._rasters = {i: raster for i, raster in enumerate(opened) if isinstance(raster, ClassRaster)}
        tables = {index: table for index, table in enumerate(opened) if isinstance(table, pd.DataFrame)}
        if group and not (tables or libraries):
            raise InputError(f"A raster has no column '{group}' to group by. Its patches are its groups.")
        for raster in self._rasters.values() if tables else ():  # so that a table's names find its codes
            for value in raster.names:
                raster.code(value, self.legend)
        grouped = [
            index for index, table in tables.items() if group and column_like(table, [group])
        ] or tables
        titles = [source_name(source) for source in sources]
        titles = [
            f"{name} (source {i})" if titles.count(name) > 1 else name for i, name in enumerate(titles, 1)
        ]
        self._layers = {
            i: label_features(
                table,
                titles[i],
                field,
                group if i in grouped else None,
                crs,
                self.legend,
                self.notes,
                any_date,
            )
            for i, table in tables.items()
        }
        if libraries:
            self.spectra = label_spectra(libraries, field, group, self.legend, self.notes, alone=False)

    @property
    def design(self) -> Design | None:
        """How `sample` drew them. Joined with other labels, a random sample is one no longer."""
        designs = [layer.design for layer in self._layers.values()]
        if len(designs) == 1 and not self._rasters:
            return designs[0]
        return next((design for design in designs if design and design.kind == "targeted"), None)

    @property
    def periods(self) -> Period:
        """The first and last day of each feature, which are infinite if it has no dates."""
        days = [layer.table[["first", "last"]].to_numpy() for layer in self._layers.values()]
        return tuple(np.vstack([np.empty((0, 2)), *days]).T)

    @property
    def dated(self) -> bool:
        return bool(np.isfinite(self.periods).any())

    @property
    def date(self) -> str:
        """The time in which they all hold, as a scene's is written; "" if there is none, or no end to it."""
        first, last = self.periods[0].max(initial=-np.inf), self.periods[1].min(initial=np.inf)
        return "/".join(dates_of(np.floor([first, last]))) if 1 < last - first < np.inf else ""

    def over(self, grid: Grid, date: str = "") -> Overlay:
        first, last = self.periods
        if not period_of(date) and last.min(initial=np.inf) - first.max(initial=-np.inf) <= 1:
            self.notes.warn(
                "The labels hold at different times, but the scene's date is not known, so all were used. "
                "State it with `dates`, or give only the labels of its time."
            )
        rasters = [
            RasterLabels(raster, i, grid, self._crs, self.legend) for i, raster in self._rasters.items()
        ]
        return Overlay(
            grid, Shapes(self._layers, grid, date) if self._layers else None, rasters, self._min_cover
        )

    def finish(
        self, overlays: Sequence[Overlay], whole: bool = True
    ) -> tuple[dict[int, int], dict[int, str], dict[int, str]]:
        """Say what was left out. Returns the final code for each provisional one, the legend and colours."""
        if not (present := set[int]().union(*(overlay.present for overlay in overlays))):
            raise InputError(why_none(overlays[-1]))
        tell_omissions(overlays, self.legend, self.notes, whole)
        return self.legend.settle([*present, *(self.spectra["code"].tolist() if self.spectra else ())])


def _open(
    source: Any,
    layer: str | None,
    encoding: str | None,
    field: str | None,
    group: str | None,
    alone: bool,
    training: bool,
) -> ClassRaster | gpd.GeoDataFrame | list[Library]:
    if isinstance(source, np.ndarray | xr.DataArray):
        return ClassRaster(source)
    if not isinstance(source, pd.DataFrame):
        path = existing(source)
        if is_matlab(path):
            layer = str(source).partition(LAYER_MARK)[2] or layer
            return ClassRaster(Path(f"{path}{LAYER_MARK}{layer}") if layer else path)
        data = envi.data_file(str(path))
        header = envi.header_file(data) if Path(data).suffix.lower() in envi.DATA_SUFFIXES else None
        kind = envi.EnviHeader.read(header).get("file_type", "") if header else ""
        if data.lower().endswith(".sli") or "library" in kind.lower():
            return [envi_library(data)]
        if is_raster(data):
            return ClassRaster(Path(data))
    elif is_wavelength_heading(source.index.name):
        source = source.reset_index()
    table, name = open_table(source, layer, encoding, lone_layer=not alone), source_name(source)
    if training and (column := profile_column(table)):
        return profile_libraries(table, column, name)
    return table if isinstance(table, gpd.GeoDataFrame) else [table_library(table, name, field, group)]
