"""The one place where GDAL opens a raster. Its settings last only while our own work runs."""

import logging
import os
import re
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, cast

import rasterio
import rasterio.shutil
from rasterio._err import CPLE_BaseError
from rasterio.env import get_gdal_config, set_gdal_config
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from ..core.addresses import is_url
from ..core.errors import InputError, printable
from ..core.files import PathLike
from ..core.threads import interruptibly, thread_pool
from . import envi, paths
from .control import control_of
from .grid import Grid
from .remote import files_asked_for, remote_settings

# By default GDAL fills a twentieth of the machine's memory with blocks that are never read again.
CACHE_BYTES = 32 * 2**20
AT_ONCE = 32  # requests for headers
SETTINGS = {
    "VRT_SHARED_SOURCE": False,
    # Without these, a JPEG, PNG or raw file that is cut short reads as zeros.
    "GDAL_ERROR_ON_LIBJPEG_WARNING": True,
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": False,
    "GDAL_ONE_BIG_READ": False,
}


class _ProcessSettings:
    """GDAL's cache size, and the filters of warnings and logs, belong to the whole process, not to a thread.

    So the first thread that enters changes them, and the last one that leaves puts them back.
    """

    def __init__(self) -> None:
        self._lock, self._inside, self._undo = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            self._inside += 1
            if self._inside > 1:
                return
            # A scene without georeferencing is no cause for alarm. `catch_warnings` is not safe in threads.
            quiet, filters = (
                ("ignore", re.compile(""), NotGeoreferencedWarning, None, 0),
                cast(list, warnings.filters),
            )
            filters.insert(0, quiet)
            self._undo.callback(lambda: filters.remove(quiet) if quiet in filters else None)
            for logger in map(logging.getLogger, ("rasterio._env", "rasterio._err", "tifffile")):
                logger.addFilter(_fit_to_log)
                self._undo.callback(logger.removeFilter, _fit_to_log)
            if "GDAL_CACHEMAX" not in os.environ:
                self._undo.callback(set_gdal_config, "GDAL_CACHEMAX", get_gdal_config("GDAL_CACHEMAX"))
                set_gdal_config("GDAL_CACHEMAX", CACHE_BYTES)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._undo.close()


def _fit_to_log(record: logging.LogRecord) -> bool:
    """GDAL logs URLs with their tokens, and tifffile complains of a no-data tag that we do not use."""
    record.msg, record.args = printable(record.getMessage()), ()
    return "GDAL_NODATA" not in record.msg


_process_settings = _ProcessSettings()


@contextmanager
def environment(path: str = "", **settings: Any) -> Iterator[None]:
    """GDAL's settings for work on this file. The user's environment variables come first."""
    settings |= SETTINGS | (remote_settings(path) if is_url(path) else {})
    with (
        rasterio.Env(**{key: value for key, value in settings.items() if key not in os.environ}),
        _process_settings,
    ):
        yield


def open_dataset(path: str, advice: str = "", **options: Any) -> DatasetReader:
    """A dataset to use inside `environment`, and to close. `advice` is for a file that does not open."""
    try:
        return rasterio.open(path, **options)
    except RasterioError as error:
        cause = str(error).replace(path, paths.name(path)).rstrip(". ")
        usual = f"Is it a raster? {paths.REDOWNLOAD}"
        raise InputError(f"Cannot open {paths.shown(path)}: {cause}. {advice or usual}") from error


@contextmanager
def opened(
    path: PathLike, advice: str = "", settings: dict[str, Any] | None = None, **options: Any
) -> Iterator[DatasetReader]:
    """Either file of an ENVI pair will do."""
    path = envi.data_file(os.fspath(path))
    with environment(path, **settings or {}), open_dataset(path, advice, **options) as dataset:
        yield dataset


def open_ahead(sources: Iterable[str]) -> None:
    """Ask at once for all that opening these URLs will ask for in turn. GDAL remembers the answers."""

    def ask(request: tuple[str, str]) -> None:
        with suppress(RasterioError, CPLE_BaseError), environment(request[0]):  # opening it will say why
            rasterio.shutil.exists(request[1])

    requests = [(path, file) for path in sources for file in files_asked_for(path)]
    if len(requests) > 1:
        requests.sort(key=lambda request: request[0] != request[1])  # an image takes two answers
        with thread_pool(AT_ONCE) as pool:
            interruptibly(list, pool.map(ask, requests))


def grid_of(dataset: DatasetReader) -> Grid:
    return Grid(dataset.height, dataset.width, dataset.transform, dataset.crs, control_of(dataset))
