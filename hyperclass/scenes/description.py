"""Tell the user what was understood of a scene."""

from collections import defaultdict
from typing import Any

import numpy as np

from ..core.bands import Bands
from ..core.errors import listing
from ..geo.cube import Cube
from ..geo.grid import Grid
from .clear_dates import filled_share
from .pixels import sample
from .scene import cube_of


def describe(scene: Any) -> dict[str, str]:
    """Headings and their text: sensor, grid, bands, units, and what was dropped and why."""
    cube = cube_of(scene)
    facts, pixels = cube.facts, sample(cube)
    empty = [band for band, values in zip(cube.bands, pixels.T, strict=True) if np.isnan(values).all()]
    lines = {
        "Source": facts.name,
        "Sensor or format": facts.kind,
        "Dates": listing(cube.bands.dates, 12) or facts.date,
        **_grid(cube.grid),
        **_bands(cube),
        "Units": facts.units or "not stated",
        "Values": f"{np.nanmin(pixels):.5g} to {np.nanmax(pixels):.5g} in a sample"
        if len(pixels)
        else "no valid pixel found",
        **_layers(cube, Bands()),
        "Empty": f"{listing(empty)}; training drops these" if empty and len(pixels) else "",
        "Filled": f"about {share:.0%} of values, along time" if (share := filled_share(scene)) else "",
        "Notes": " ".join(facts.notes),
    }
    return {heading: text for heading, text in lines.items() if text}


def understood(scene: Any, used: Bands) -> dict[str, str]:
    """What every run lists: the grid, the bands that are `used`, the masks applied and what was left out."""
    cube, wanted = cube_of(scene), set(used)
    grid = _grid(cube.grid)
    lines = {"Grid": f"{grid['Grid']}, CRS {grid['CRS']}", "Bands used": _names(used)}
    lines |= _layers(cube, cube.bands.where(band not in wanted for band in cube.bands))
    return {heading: text for heading, text in (lines | {"Also": " ".join(cube.facts.notes)}).items() if text}


def _grid(grid: Grid) -> dict[str, str]:
    size = f"{grid.height:,} rows x {grid.width:,} columns"
    if not grid.georeferenced:
        return {"Grid": size, "CRS": "none"}
    t = grid.transform
    unit = (
        ""
        if not grid.crs
        else " degrees"
        if grid.crs.is_geographic
        else " m"
        if grid.crs.units_factor[1] == 1
        else f" {grid.crs.linear_units}"
    )
    size += f" of {np.hypot(t.a, t.d):.6g} x {np.hypot(t.b, t.e):.6g}{unit}"
    turned = f", rotated by {np.degrees(np.arctan2(t.d, t.a)):.4g} degrees" if grid.rotated else ""
    crs = grid.crs.to_string() if grid.crs else "none"
    return {
        "Grid": size + turned,
        "CRS": crs.split('"')[1] if '"' in crs else crs,
        "Bounds": ", ".join(f"{edge:.10g}" for edge in grid.bounds),
    }


def _bands(cube: Cube) -> dict[str, str]:
    bands, centres = cube.bands, cube.bands.wavelengths
    rules = dict.fromkeys(
        f"{cube.reader.dtype}"
        + (f" x {channel.scale:.6g}" if channel.scale != 1 else "")
        + (f" {channel.offset:+.6g}" if channel.offset else "")
        + ("" if np.isnan(channel.nodata) else f" with no-data {channel.nodata:.10g}")
        for channel in cube.channels
    )
    return {
        "Bands": _names(bands),
        "Wavelengths": "unknown" if centres is None else f"{centres.min():g} to {centres.max():g} nm",
        "Stored as": listing(rules, 3),
    }


def _names(bands: Bands) -> str:
    dates, layers = bands.dates, [band for band in bands if not band.date]
    names = dict.fromkeys(band.undated for band in bands if band.date or not dates)
    text = f"{len(bands)}: {listing(names, 13 if len(names) <= 13 else 3)}"
    if dates:
        text += f", on {len(dates)} dates from {dates[0]} to {dates[-1]}"
    return f"{text}; and {listing(layers)}" if dates and layers else text


def _layers(cube: Cube, unused: Bands) -> dict[str, str]:
    reasons = defaultdict(list)
    for layer, reason in (*cube.facts.dropped, *((band, "not used by the model") for band in unused)):
        reasons[reason].append(layer)
    masks = [*cube.facts.masked_by, *cube.facts.user_masks]
    clouds = [] if cube.facts.masked_by else ["clouds are not masked"]
    left_out = (f"{listing(layers, 6)} ({reason})" for reason, layers in reasons.items())
    return {
        "Masks": "; ".join(filter(None, [listing(masks) or "none", *clouds])),
        "Left out": "; ".join(left_out) or "nothing",
    }
