"""Writes this folder's files: two simulated years of cloudy farmland. Nothing in them was measured."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely
from affine import Affine
from rasterio.features import rasterize
from scipy.ndimage import gaussian_filter

HERE, SIDE, CRS = Path(__file__).parent, 72, "EPSG:32633"
TRANSFORM = Affine(20, 0, 500_000, 0, -20, 5_300_000)
BANDS = {"blue": 492, "green": 560, "red": 665, "nir": 833}
SOIL, LEAF, WATER = np.array([[0.09, 0.13, 0.17, 0.24], [0.03, 0.07, 0.03, 0.48], [0.06, 0.07, 0.04, 0.02]])
COVER = {  # the share of the ground that is green, by the day of the year
    "wheat": ([60, 120, 165, 200, 280, 330], [0.3, 0.85, 0.9, 0.1, 0.1, 0.3]),
    "maize": ([130, 190, 240, 280], [0.05, 0.85, 0.9, 0.1]),
    "barley": ([80, 140, 175, 210], [0.05, 0.8, 0.85, 0.1]),
    "grass": ([60, 130, 160, 190, 300], [0.45, 0.9, 0.55, 0.8, 0.55]),
    "forest": ([90, 140, 260, 310], [0.35, 0.9, 0.85, 0.35]),
    "water": ([0], [0]),
}
ROTATING = ["wheat", "maize", "barley"]
rng = np.random.default_rng(0)


def smooth(sigma):
    noise = gaussian_filter(rng.normal(size=(SIDE, SIDE)), sigma)
    return (noise - noise.mean()) / noise.std()


def write(path, values, names):
    path.parent.mkdir(exist_ok=True)
    profile = {"crs": CRS, "transform": TRANSFORM, "compress": "deflate", "predictor": 2}
    with rasterio.open(path, "w", "GTiff", SIDE, SIDE, len(values), dtype=values.dtype, **profile) as file:
        file.write(values)
        file.descriptions, file.scales = names, [0.004 if name in BANDS else 1 for name in names]
        for number, name in enumerate(names, 1):
            if name in BANDS:
                file.update_tags(number, wavelength=BANDS[name], wavelength_units="nm")


frame = shapely.box(*TRANSFORM @ (0, SIDE), *TRANSFORM @ (SIDE, 0))
centres = shapely.multipoints(np.column_stack(TRANSFORM @ rng.uniform(0, SIDE, (2, 90))))
fields = shapely.intersection(shapely.get_parts(shapely.voronoi_polygons(centres)), frame)
field = rasterize(zip(fields, range(len(fields)), strict=True), (SIDE, SIDE), transform=TRANSFORM)
height = 300 + 25 * smooth(14)
write(HERE / "elevation.tif", height[None].astype("int16"), ["elevation"])
rank = pd.Series(height.ravel()).groupby(field.ravel()).mean().rank(pct=True).to_numpy()
lasting = np.select(
    [rank < 0.08, rank > 0.82, rng.random(len(fields)) < 0.2], ["water", "forest", "grass"], ""
)

surveys = []
for year, count, late in ((2023, 20, 0), (2024, 15, 7)):
    crops = np.where(lasting == "", rng.choice(ROTATING, len(fields)), lasting)
    delay, vigour = late + rng.normal(0, 7, len(fields)), rng.normal(1, 0.07, len(fields))
    for day in np.linspace(62, 318, count).astype(int) + rng.integers(-4, 5, count):
        green = np.array([np.interp(day - delay[i], *COVER[crop]) for i, crop in enumerate(crops)]) * vigour
        green = (green[field] + 0.04 * smooth(1))[..., None]
        ground = np.where((crops == "water")[field, None], WATER, green * LEAF + (1 - green) * SOIL)
        ground = gaussian_filter(ground, (0.5, 0.5, 0)) * rng.normal(1, 0.04) + rng.normal(
            0, 0.005, ground.shape
        )
        cloud = smooth(9) > rng.normal(1.2, 1.2)
        stored = np.where(cloud[..., None], 200, ground / 0.004).round().clip(1, 255).transpose(2, 0, 1)
        date = pd.Timestamp(year, 1, 1) + pd.Timedelta(days=day)
        write(
            HERE / f"{year}/{date.date()}.tif",
            np.vstack([stored, [cloud]]).astype("uint8"),
            [*BANDS, "cloud"],
        )
    survey = gpd.GeoDataFrame({"crop": crops, "year": year}, geometry=shapely.buffer(fields, -25), crs=CRS)
    surveys.append(survey[survey.area > 1200].groupby("crop").sample(frac=0.55, random_state=year))
pd.concat(surveys, ignore_index=True).to_file(HERE / "fields.geojson", COORDINATE_PRECISION=0)
