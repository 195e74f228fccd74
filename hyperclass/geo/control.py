"""Ground control points and RPCs, which place a raster that has no map grid. They pass on to its map."""

import json
from typing import Any

from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.io import DatasetReader
from rasterio.rpc import RPC

from .grid import Grid


def control_of(dataset: DatasetReader) -> str:
    """As JSON, which can travel in an attribute; "" if the raster has none, or needs none."""
    if dataset.crs or not dataset.transform.is_identity:
        return ""
    points, crs = dataset.gcps
    if not points and not dataset.rpcs:
        return ""
    gcps = [(point.col, point.row, point.x, point.y, point.z or 0) for point in points]
    return json.dumps(
        {"gcps": gcps, "crs": crs and crs.to_wkt(), "rpcs": dataset.rpcs and dataset.rpcs.to_dict()}
    )


def control_points(grid: Grid) -> dict[str, Any]:
    """Rasterio's keywords `gcps`, `crs` and `rpcs` for this grid, which may be a part of the raster."""
    if not grid.control or grid.crs:
        return {}
    stated, to_own = json.loads(grid.control), ~grid.transform
    found: dict[str, Any] = {}
    if stated["gcps"]:
        found["gcps"] = [
            GroundControlPoint(*(to_own @ (col, row))[::-1], *place) for col, row, *place in stated["gcps"]
        ]
        found["crs"] = CRS.from_wkt(stated["crs"]) if stated["crs"] else CRS()
    if rpcs := stated["rpcs"]:  # which count from the first pixel's centre
        col, row = to_own @ (rpcs["samp_off"] + 0.5, rpcs["line_off"] + 0.5)
        rpcs |= {"samp_off": col - 0.5, "samp_scale": rpcs["samp_scale"] * to_own.a}
        found["rpcs"] = RPC(**rpcs | {"line_off": row - 0.5, "line_scale": rpcs["line_scale"] * to_own.e})
    return found
