"""The items in a STAC item, item collection or static catalogue."""

from http.client import HTTPException
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import urlopen

import pystac
from pystac.stac_io import DefaultStacIO

from ..core.addresses import is_url
from ..core.errors import InputError, warn
from ..geo import paths
from ..geo.remote import refusal

MOST_ITEMS = 2000


def items_in(source: Any) -> list[pystac.Item]:
    href = source if isinstance(source, str) else None
    name, files = paths.shown(href) if href else "The STAC that was given", _Files(href)
    try:
        found: Any = files.read_json(href) if href else source
        if isinstance(found, dict) and found.get("type") == "FeatureCollection":
            if any(link.get("rel") == "next" for link in found.get("links", ())):
                warn(f"{name} is one page of several, and only its own items are used.")
            found = [pystac.Item.from_dict(feature) for feature in found["features"]]
            for item in found:
                if href and not item.get_self_href():  # relative assets start from there
                    item.set_self_href(href)
        elif isinstance(found, dict):
            found = pystac.read_dict(found, href, stac_io=files)
        if isinstance(found, pystac.Catalog):
            found = found.get_items(recursive=True)
        items = [found] if isinstance(found, pystac.Item) else list(islice(found, MOST_ITEMS + 1))
        for asset in (asset for item in items for asset in item.assets.values()):
            files.check(asset.get_absolute_href() or asset.href)
    except InputError:
        raise
    except (
        pystac.STACError,
        pystac.STACTypeError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
    ) as error:
        if isinstance(error.__cause__, InputError):
            raise error.__cause__ from None
        raise InputError(
            f"{name} is not a valid STAC item, item collection or catalogue ({str(error)[:200]}). Check it."
        ) from None
    if not items:
        raise InputError(
            f"{name} lists no items. If it belongs to an API, search that and give the items found."
        )
    if len(items) > MOST_ITEMS:
        raise InputError(f"{name} has over {MOST_ITEMS:,} items. Give those of your place and season.")
    return items


class _Files(DefaultStacIO):
    """Gives up on a server that stalls, and never shows a URL's token."""

    def __init__(self, start: str | None) -> None:
        super().__init__()
        self._remote = bool(start and is_url(start))

    def check(self, href: str) -> None:
        if self._remote and not is_url(href):
            raise InputError(
                f"A catalogue on a server points to {href}, which is no URL. Download and mend it."
            )

    def read_text_from_href(self, href: str) -> str:
        self.check(href)
        try:
            if not href.lower().startswith(("http://", "https://")):
                return Path(href.removeprefix("file://")).read_text("utf-8-sig")
            with urlopen(href, timeout=10) as answer:
                return answer.read().decode("utf-8-sig")
        except HTTPError as error:
            cause = refusal(error.code)
        except (OSError, HTTPException) as error:
            cause = f"{getattr(error, 'strerror', None) or error}. Check the address, and try again."
        raise InputError(f"Cannot read {paths.shown(href)}: {cause}")
