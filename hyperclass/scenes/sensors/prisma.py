"""PRISMA Level 2D."""

import re
from dataclasses import replace

import numpy as np
from affine import Affine
from rasterio.crs import CRS

from ...core.errors import InputError
from ...geo import paths
from ...geo.cube import Cube
from ...geo.grid import Grid
from ...geo.masks import Blank
from ...geo.readers import hdf5
from ...geo.readers.combined import Joined
from .product_cubes import WATER_VAPOUR, iso_date, leaving_out, reflectance

PRODUCT = r".*\.he5"
FIELDS = "HDFEOS/SWATHS/PRS_L2D_HCO/Data Fields"
DETECTORS = ("Vnir", "Swir")
PIXEL = 30  # m


def read(path: str) -> Cube | None:
    with hdf5.opened(path) as file:
        if FIELDS not in file:
            if paths.name(path).startswith("PRS_"):
                raise InputError(f"{path} is a PRISMA swath, which has no map grid. Order Level 2D.")
            return None
        readers = [hdf5.reader(file[f"{FIELDS}/{name.upper()}_Cube"], "ybx") for name in DETECTORS]
        attrs, others = dict(file.attrs), [name for name in file[FIELDS] if not name.endswith("_Cube")]

    def per_band(key: str) -> np.ndarray:
        pairs = zip(DETECTORS, readers, strict=True)
        return np.concatenate(
            [np.broadcast_to(attrs[key.format(name)], part.shape[0]) for name, part in pairs]
        )

    east, north = (hdf5.plain(attrs[f"Product_ULcorner_{axis}"]) for axis in ("easting", "northing"))
    transform = Affine(PIXEL, 0, east - PIXEL / 2, 0, -PIXEL, north + PIXEL / 2)  # the corner is a centre
    grid = Grid(*readers[0].shape[1:], transform, CRS.from_epsg(hdf5.plain(attrs["Epsg_Code"])))
    centres, low, high = per_band("List_Cw_{}"), per_band("L2Scale{}Min"), per_band("L2Scale{}Max")
    cube = reflectance(Joined(readers), grid, path, "PRISMA, Level 2D", centres, per_band("List_Fwhm_{}"))
    cube = cube.with_channels(scale=(high.astype(float) - low) / 65535, offset=low)
    started = f"{hdf5.plain(attrs.get('Product_StartTime', ''))} {paths.name(path)}".replace("-", "")
    day = "".join(re.findall(r"20\d\d[01]\d[0-3]\d(?=T?\d\d)", started)[:1])
    cube = leaving_out(cube, others, "not reflectance").knowing(date=iso_date(day))

    # Bands are stored from long to short, with unused slots, and the detectors overlap.
    used = np.flatnonzero((centres > 0) & (per_band("List_Cw_{}_Flags") > 0))
    cube = cube.pick(used[np.argsort(centres[used], kind="stable")].tolist())
    cube = cube.with_channels(label=list(range(1, len(used) + 1))).without_ranges(WATER_VAPOUR)
    # Zero in one band is a measurement, and zero right across the spectrum is background.
    return replace(cube, masks=(Blank(cube.reader, used[:: max(1, len(used) // 16)].tolist()),))
