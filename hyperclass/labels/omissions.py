"""Tell the user which labels were left out, and why."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..core.errors import Notes, listing
from ..core.periods import dates_of
from ..geo.reprojection import crs_name, extent_text
from .features import counted
from .legend import Legend
from .overlay import Overlay

ON, ACROSS, OFF, ABSENT = range(4)  # a shape lies on the scene, across its edge, off it or in another time


def tell_omissions(overlays: Sequence[Overlay], legend: Legend, notes: Notes, whole: bool) -> None:
    """Unless the `whole` of each grid was read, a shape that labelled nothing is no news."""
    if shapes := overlays[0].shapes if whole else None:
        features = _fates(overlays)
        least = overlays[0].min_cover
        small = f"skipped {{}} covering less than {least:g} of any pixel; lower min_cover to use them"
        for fate, chosen in {
            "skipped {} whose dates are not the scene's": features["nearest"] == ABSENT,
            "skipped {} outside the scene": features["nearest"] == OFF,
            "clipped {} at the edge of the scene": (features["nearest"] < OFF) & (features["furthest"] > ON),
            small: (features["furthest"] == ON) & ~features["used"],
        }.items():
            for source, ids in features[chosen].groupby("source")["feature"]:
                notes.warn(f"{shapes.layers[source].name}: {fate.format(counted(ids))}.")
    if disputed := sum(overlay.disputed for overlay in overlays):
        sources = features[features["disputing"]].groupby("source")["feature"] if shapes else []
        whose = " and ".join(
            f"{counted(ids)} of {shapes.layers[source].name}" for source, ids in sources if shapes
        )
        notes.warn(
            f"Left out {disputed} pixels that are labelled with two classes{whose and ': see '}{whose}."
        )
    for placings in zip(*(overlay.rasters for overlay in overlays), strict=True):
        raster = placings[0].raster
        if negatives := sum(placed.negatives for placed in placings):
            notes.warn(
                f"{raster.name}: took {negatives} negative pixels as unlabelled. "
                "If they are a class, give it a positive code."
            )
        if (zeros := sum(placed.zeros for placed in placings)) and abs(raster.nodata) > 0:
            notes.warn(
                f"{raster.name}: took {zeros} pixels of 0 as unlabelled. "
                "If 0 is a class, name it in the raster's style or give it another code."
            )
    if shapes and (lost := set(shapes.codes.tolist()).difference(*(overlay.present for overlay in overlays))):
        names = listing(sorted(legend.names[code] for code in lost))
        notes.warn(f"These classes label no pixel of the scene: {names}.")


def why_none(overlay: Overlay) -> str:
    """Why no pixel of the grid is labelled."""
    shapes, grid = overlay.shapes, overlay.grid
    if overlay.disputed:
        return "Every labelled pixel is labelled with two classes. Remove the overlaps."
    if shapes and shapes.absent.all():
        days = shapes.table[["first", "last"]].to_numpy()
        first, last = dates_of(np.floor([days[np.isfinite(days)].min(), days[np.isfinite(days)].max()]))
        return (
            f"No label holds on {shapes.date.replace('/', ' to ')}: their dates run from {first} to "
            f"{last}. Give labels of that time or, if these still hold, set any_date."
        )
    if shapes and not (shapes.off | shapes.across | shapes.absent).all():
        return f"No label covers {overlay.min_cover:g} of a pixel. Lower min_cover, or draw larger polygons."
    if blank := [labels.raster.name for labels in overlay.rasters if labels.seen]:
        return f"On the scene, {blank[0]} holds nothing but 0 or no data, or too little of any class."
    places = [*(shapes.places if shapes else ()), *(labels.place for labels in overlay.rasters)]
    if shapes and (swapped := shapes.swapped_layers()):
        return (
            f"No label lies on the scene, but those of {listing(swapped)} would with x and y swapped. "
            "Exchange longitude and latitude, or their headings."
        )
    return (
        f"No label lies on the scene: {'; '.join(places)}; the scene spans {extent_text(grid.bounds)} "
        f"in {crs_name(grid.crs)}. Check that they belong together, and the labels' CRS."
    )


def _fates(overlays: Sequence[Overlay]) -> pd.DataFrame:
    """One row for each feature. Each of its parts counts as it fared on the scene that suited it best."""
    parts = pd.concat(
        shapes.table.assign(
            place=np.select([shapes.absent, shapes.off, shapes.across], [ABSENT, OFF, ACROSS], ON),
            used=shapes.used,
            disputing=overlay.disputing,
        )
        for overlay in overlays
        if (shapes := overlay.shapes)
    )
    parts["place"] = parts.groupby("part")["place"].transform("min")
    return parts.groupby(["source", "feature"], as_index=False).agg(
        nearest=("place", "min"),
        furthest=("place", "max"),
        used=("used", "any"),
        disputing=("disputing", "any"),
    )
