"""Reading from a server, which may refuse, stall or drop the connection."""

import re
import time
from collections.abc import Callable
from http.client import HTTPException, responses
from typing import Any
from urllib.error import HTTPError

import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.errors import RasterioError

from ..core.addresses import is_url, without_secrets
from ..core.errors import InputError
from ..core.threads import interruptibly

ATTEMPTS = 3
REMOTE_SETTINGS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": True,
    "GDAL_HTTP_MAX_RETRY": 1,
    "GDAL_HTTP_RETRY_DELAY": 1,
    "GDAL_HTTP_CONNECTTIMEOUT": 10,
    "GDAL_HTTP_LOW_SPEED_TIME": 10,  # seconds at under
    "GDAL_HTTP_LOW_SPEED_LIMIT": 100,  # bytes a second
}
# Left to itself, GDAL asks for some forty files beside an image, one after another. These are worth it:
# first those that it always asks for, after the image's name and after its stem, and then the rest.
_AFTER_NAME, _AFTER_STEM = (
    (".aux.xml", ".msk", ".MSK", ".ovr", ".OVR"),
    (".RPB", ".rpb", "_rpc.txt", "_RPC.TXT"),
)
_ENDINGS = (
    *_AFTER_NAME,
    *_AFTER_STEM,
    ".tif",
    ".tiff",
    ".jp2",
    ".tfw",
    ".tifw",
    ".tiffw",
    ".j2w",
    ".wld",
    ".tab",
)
_IMAGE = re.compile(r"(?i)((?:/vsi(?:curl|s3|gs|az)/|(?:https?|s3|gs|az)://)[^?]*)\.(?:tiff?|jp2)(\?.*)?")


def remote_settings(url: str) -> dict[str, Any]:
    few = {"CPL_VSIL_CURL_ALLOWED_EXTENSIONS": ",".join(_ENDINGS)}
    return REMOTE_SETTINGS | (few if _IMAGE.fullmatch(url) else {})


def files_asked_for(path: str) -> list[str]:
    """Those that GDAL looks for when it opens a GeoTIFF or JPEG 2000 on a server. None for any other path."""
    if not (image := _IMAGE.fullmatch(path)):
        return []
    beside = [path + ending for ending in _AFTER_NAME] + [image[1] + ending for ending in _AFTER_STEM]
    return [path] if image[2] else [path, *beside]


class ServerError(InputError):
    """Every attempt to read a URL has failed."""


def patiently(path: str, read: Callable[[], Any]) -> Any:
    """What `read` gives. If the path is a URL, it is tried again, and Ctrl-C does not wait for it."""
    return interruptibly(_attempts, path, read) if is_url(path) else read()


def _attempts(url: str, read: Callable[[], Any]) -> Any:
    for attempt in range(ATTEMPTS):
        try:
            # GDAL would serve a cut answer from its cache. This makes it forget a file on closing it.
            with rasterio.Env(**({"CPL_VSIL_CURL_NON_CACHED": "/vsi"} if attempt else {})):
                return read()
        except (InputError, RasterioError) as error:
            if isinstance(error, ServerError) or not isinstance(
                error.__cause__ or error, RasterioError | CPLE_BaseError
            ):
                raise
            cause = str(error.__cause__ or error)
        time.sleep(attempt / 2)
    # Raised out here, since a traceback would show GDAL's own error with the URL's token.
    raise ServerError(f"Cannot read {without_secrets(url)}: {_diagnosis(url, cause)}")


def _diagnosis(url: str, cause: str) -> str:
    stated = re.search(r"HTTP response code: ([45]\d\d)", cause)
    status = int(stated[1]) if stated else None if "CURL error" in cause else _status(url)
    if status is None:
        return (
            f"the connection failed or stalled, or it sent no whole raster ({cause.rstrip('. ')}). "
            "Check the address and the network, and try again."
        )
    return refusal(status)


def refusal(status: int) -> str:
    advice = {401: "Check your access.", 403: "Check your access: a signed link may have expired."}
    usual = "Check the address." if status < 500 and status != 429 else "Try again later."
    return f"the server answers {status} {responses.get(status, '')}. {advice.get(status, usual)}"


def _status(url: str) -> int | None:
    """When a read fails part way, GDAL does not pass the status on, so the server is asked once more."""
    from urllib.request import Request, urlopen

    if (url := url.removeprefix("/vsicurl/")).startswith("http"):
        try:
            urlopen(Request(url, headers={"Range": "bytes=-1"}), timeout=5).close()
        except HTTPError as error:
            return error.code if error.code != 416 else None
        except OSError, ValueError, HTTPException:
            pass
    return None
