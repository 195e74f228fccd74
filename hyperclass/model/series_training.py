"""A table of time series, laid out as a stack with a point on each pixel, to train on like any other."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import geopandas as gpd
import numpy as np
import pandas as pd
import xarray as xr

from ..conformal.evidence import Evidence
from ..core.addresses import listed
from ..core.bands import Band, Bands
from ..core.errors import InputError
from ..core.periods import dates_of, days_of
from ..geo.tables import column_like
from ..labels.columns import class_column, named_column
from ..labels.series_tables import SeriesTable, series_table
from ..scenes.scene import open_scene
from .calibrated import Model
from .calibrating import calibrate
from .locations import Location
from .scene_sample import SceneSample
from .seasons import on_season
from .trained import Trained

PLACE = "the place"


@dataclass(frozen=True, eq=False)
class Tabled:
    table: SeriesTable
    order: np.ndarray  # shuffled, or a row would learn its class from the rows beside it
    scene: xr.DataArray | None  # that is to be mapped

    @classmethod
    def of(cls, scenes: list[xr.DataArray], labels: Any, options: dict[str, Any]) -> Self | None:
        """None unless the labels are such a table, and the scene is a stack of its bands or is left out."""
        offered = Bands(band.undated for band in Bands.of(scenes[0]) if band.date) if scenes else Bands()
        alone = len(listed(labels)) == 1 and (offered or not scenes)
        table = series_table(listed(labels)[0], options["layer"], options["encoding"]) if alone else None
        if table is None:
            if not scenes:
                raise InputError(
                    "Give a scene and its labels. Only a table of time series needs no scene. Its columns "
                    "are named as t01_NDVI or NDVI_2024-04-01."
                )
            return None
        names = table.values["band"].values
        if shared := [name for name in names if Band(name).key in {band.key for band in offered}]:
            table = table._replace(values=table.values.sel(band=shared))
        elif scenes and len(names) != len(set(offered)):
            return None
        order = np.random.default_rng(0).permutation(len(table.attributes))
        return cls(table, order, scenes[0] if scenes else None)

    def stack(self) -> xr.DataArray:
        return open_scene(
            self.table.values[..., self.order].rename(row="x").expand_dims("y", 2), nodata=np.nan
        )

    def labelled(self, options: dict[str, Any]) -> tuple[gpd.GeoDataFrame, dict[str, Any]]:
        """The points, and the options that read them. One place is one group, whatever the year."""
        name, rows = self.table.name, self.table.attributes.iloc[self.order]
        group = options["group"] and named_column(rows, options["group"], name)
        dates = [column_like(rows, [column]) for column in ("start_date", "end_date", "from", "to")]
        field = class_column(rows, options["field"], name, ignore=[group, *dates])
        places = rows.geometry.to_wkb() if "geometry" in rows else pd.Series(None, rows.index, object)
        values = pd.util.hash_pandas_object(pd.DataFrame(self.stack().values[:, 0].T), index=False)
        own = pd.factorize(places.fillna(values.set_axis(rows.index).astype(str)))[0]
        points = gpd.GeoDataFrame(
            pd.DataFrame(rows).drop(columns="geometry", errors="ignore").assign(**{PLACE: own}),
            geometry=gpd.points_from_xy(np.arange(len(rows)) + 0.5, np.full(len(rows), 0.5)),
        )
        return points, options | {"field": field, "group": group or PLACE, "any_date": True, "crs": None}

    def calibrate(self, trained: Trained, evidence: Evidence, split: str) -> Model:
        """For the scene, if one was given and it is of one season. Otherwise for series like the table's."""
        bands, unlabelled = trained.bands, None
        facts = {"Table": self.table.name, "Bands used": trained.understood["Bands used"]}
        notes = [*trained.notes, *filter(None, [self.table.assumed])]
        trained = replace(trained, locations=[], notes=notes, understood=facts)
        with suppress(InputError):
            if self.scene is not None:
                scene = on_season(self.scene, bands.dates, trained.seen)
                unlabelled = SceneSample.of(
                    [scene], bands, trained.recogniser.transforms, len(trained.legend), 1
                )
        return replace(calibrate(trained, evidence, split, unlabelled), locations=self._locations(), id="")

    def _locations(self) -> list[Location]:
        rows, span = self.table.attributes, np.ptp(days_of(self.table.values["time"].values.tolist()))
        if not isinstance(rows, gpd.GeoDataFrame) or not rows.crs:
            return []
        points = rows.geometry.to_crs(4326).set_axis(self.table.first_days).get_coordinates()
        return [
            Location.of_points(
                here["x"], here["y"], "/".join(dates_of([day, day + span])) if day > -np.inf else ""
            )
            for day, here in points.groupby(level=0)
        ]
