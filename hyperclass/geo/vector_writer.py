"""Polygons to a file batch by batch, so that they need not fit in memory."""

import json
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import pyogrio
import pyproj
from pyogrio.errors import DataLayerError, DataSourceError
from rasterio.crs import CRS

DRIVERS = {".gpkg": "GPKG", ".shp": "ESRI Shapefile", ".geojson": "GeoJSON", ".fgb": "FlatGeobuf"}
VECTOR_SUFFIXES = (*DRIVERS, ".parquet")
GEOMETRY = "geometry"  # the column of well-known binary


def write_polygons(
    path: Path, layer: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch], crs: CRS | None, many: bool
) -> None:
    """In the format of the suffix. With `many`, no index is made that would have to be built in memory."""
    system = pyproj.CRS.from_user_input(crs) if crs else None
    if (suffix := path.suffix.lower()) == ".parquet":
        _write_parquet(path, schema, batches, system)
        return
    options = {
        ".shp": {"ENCODING": "UTF-8", "2GB_LIMIT": "YES"},
        ".fgb": {"SPATIAL_INDEX": "NO" if many else "YES"},
        # The standard allows only longitude and latitude. Nine decimals are a tenth of a millimetre.
        ".geojson": {"RFC7946": "YES", "COORDINATE_PRECISION": "9"} if system and system.geodetic_crs else {},
    }
    failures: list[BaseException] = []

    def watched() -> Iterator[pa.RecordBatch]:
        try:
            yield from batches
        except BaseException as error:  # GDAL would report it as its own, Ctrl-C included
            failures.append(error)

    try:
        with warnings.catch_warnings(), _thrifty_index():
            warnings.filterwarnings("ignore", "'crs' was not provided")
            pyogrio.write_arrow(
                pa.RecordBatchReader.from_batches(schema, watched()),
                path,
                layer=layer,
                driver=DRIVERS[suffix],
                geometry_name=GEOMETRY,
                geometry_type="Polygon",
                crs=system and system.to_wkt(),
                dataset_options={"VERSION": "1.2"} if suffix == ".gpkg" else None,
                layer_options=options.get(suffix),
            )
    except (DataLayerError, DataSourceError) as error:
        limit = " A Shapefile holds at most 2 GB; a GeoPackage has no limit." if suffix == ".shp" else ""
        raise OSError(f"Cannot write {path.name}: {str(error).rstrip('.')}.{limit}") from error
    if failures:
        raise failures[0]


@contextmanager
def _thrifty_index() -> Iterator[None]:
    """Left alone, GDAL builds a GeoPackage's index as it goes, in up to a tenth of the machine's memory."""
    settings = {"OGR_GPKG_MAX_RAM_USAGE_RTREE": str(2**27), "OGR_GPKG_ALLOW_THREADED_RTREE": "NO"}
    unset = {name: value for name, value in settings.items() if pyogrio.get_gdal_config_option(name) is None}
    pyogrio.set_gdal_config_options(unset)
    try:
        yield
    finally:
        pyogrio.set_gdal_config_options(dict.fromkeys(unset))


def _write_parquet(
    path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch], crs: pyproj.CRS | None
) -> None:
    """GeoParquet, for which the GDAL that comes with pyogrio has no driver."""
    column = {"encoding": "WKB", "geometry_types": ["Polygon"], "crs": crs and crs.to_json_dict()}
    geo = {"version": "1.0.0", "primary_column": GEOMETRY, "columns": {GEOMETRY: column}}
    plain = [name for name in schema.names if name != GEOMETRY]
    with pyarrow.parquet.ParquetWriter(
        path, schema.with_metadata({"geo": json.dumps(geo)}), use_dictionary=plain, write_statistics=plain
    ) as writer:
        for batch in batches:
            writer.write_batch(batch)
