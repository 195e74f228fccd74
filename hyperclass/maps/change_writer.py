"""A change as a styled GeoTIFF and a from-to table."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..core.files import PathLike, check_output, replacing, together
from ..core.palette import chosen_colours
from ..core.provenance import Provenance
from ..core.spreadsheets import as_text, save_sheet
from ..geo.grid import Grid
from .block_stream import stream
from .geotiff import Shape, Tile, creating, encode
from .geotiff_header import Header
from .map_reader import part_tags
from .markup import element, save
from .ownership import is_ours
from .receipts import has_receipt, receipts
from .side_files import PART_TAG, Layout, caches_of
from .styles import raster_style
from .transitions import CHANGE_LAYERS, CHANGE_TAG, UNTOLD, UNTOLD_NAME, Transitions


def write_change(
    change: xr.Dataset, path: PathLike, colours: Mapping[Any, str] | None, cog: bool, overwrite: bool
) -> tuple[list[Path], pd.DataFrame]:
    """Returns the files and the table."""
    from ..geo.hectares import Hectares  # GeoPandas is slow to import

    transitions, grid, layout = Transitions.of(change), Grid.of(change), Layout.checked(path)
    transitions = replace(
        transitions, colours=transitions.colours | chosen_colours(transitions.legend, colours)
    )
    path, style, sheet = layout.map, layout.style, layout.map.with_suffix(".csv")
    for file, ours in ((path, _is_our_change), (style, is_ours), (sheet, partial(has_receipt, style))):
        check_output(file, Provenance.of(change).files, ours, overwrite)
    tags = {PART_TAG: "change", CHANGE_TAG: transitions.to_json()}
    header = Header(grid, ["transition", *CHANGE_LAYERS], tags=tags)
    areas, pixels, ground = Hectares(grid), Counter[int](), dict[tuple[int, int], pd.Series]()

    with together(path) as batch:
        with creating(path, header, cog=cog) as writer:

            def receive(outcome: tuple[list[Tile], pd.Series, pd.Series]) -> None:
                tiles, counts, sums = outcome
                writer.add(tiles)
                pixels.update(counts.to_dict())
                ground[tiles[0].row, tiles[0].col] = sums

            layers = [change[name].transpose("y", "x").data for name in CHANGE_LAYERS]
            work = partial(_encode_block, transitions, areas, header.tile)
            stream(layers, work, receive, align=header.tile, step="Comparing")
        totals = pd.concat([ground[corner] for corner in sorted(ground)]).groupby(level=0).sum()
        table = _table(transitions, pixels, totals if areas.unit == "ha" else None)
        with replacing(sheet) as unfinished:
            save_sheet(
                table.assign(**{side: table[side].map(as_text) for side in ("from", "to")}), unfinished
            )
        names, fills = (
            {code: of(code) for code in table.index} for of in (transitions.name, transitions.colour)
        )
        save(style, element("qgis", raster_style(names, fills), *receipts(style, {sheet: unfinished})))
        batch.stale += caches_of(path)
    return [path, style, sheet], table


def _encode_block(
    transitions: Transitions, areas: Any, tile: Shape, row: int, col: int, *blocks: np.ndarray
) -> tuple[list[Tile], pd.Series, pd.Series]:
    layers = [np.asarray(block, np.float32) for block in blocks]
    codes = transitions.codes(*layers)
    has_data = ~np.isnan(codes)
    codes[has_data & np.isnan(layers[2])] = UNTOLD
    area = areas.of_pixels((slice(row, row + codes.shape[0]), slice(col, col + codes.shape[1])))
    counts, sums = (pd.Series(np.bincount(codes[has_data].astype(int), by)) for by in (None, area[has_data]))
    return encode([codes, *layers], row, col, tile), counts[counts > 0], sums[counts > 0]


def _table(transitions: Transitions, pixels: Mapping[int, int], hectares: pd.Series | None) -> pd.DataFrame:
    """A row for each pair that occurs, and last the ground of which nothing can be told."""
    codes = pd.Index(sorted(pixels, key=lambda code: (code == UNTOLD, code)), int, name="code")
    names = [
        [UNTOLD_NAME] * 2 if code == UNTOLD else [transitions.legend[own] for own in transitions.pairs[code]]
        for code in codes
    ]
    table = pd.DataFrame(names, codes, ["from", "to"]).assign(pixels=[pixels[code] for code in codes])
    return table if hectares is None else table.assign(hectares=hectares.reindex(codes))


def _is_our_change(path: Path) -> bool:
    return is_ours(path) and bool(part_tags(path, "change"))
