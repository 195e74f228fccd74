"""The date in a file's name."""

import re
from contextlib import suppress
from datetime import datetime

from ..geo import paths

_YEAR = r"(?<!\d)((?:19|20)\d\d)"
_DAY = re.compile(rf"{_YEAR}([-_.]?)(0[1-9]|1[0-2])\2(0[1-9]|[12]\d|3[01])(?:\d{{6}})?(?!\d)")
# Seven digits can be anything, so they must be marked as HLS, MODIS and AppEEARS mark them.
_DAY_OF_YEAR = re.compile(rf"{_YEAR}([0-3]\d\d)T\d{{6}}|(?:(?<![A-Za-z])A|(?i:doy)){_YEAR}([0-3]\d\d)(?!\d)")


def date_in(path: str) -> str:
    """As 2024-06-30, from the name of the file or else of its folder; "" if neither has one."""
    for name in (paths.name(path), paths.name(paths.parent(path))):
        with suppress(ValueError):
            if found := _DAY_OF_YEAR.search(name):
                return datetime.strptime("".join(filter(None, found.groups())), "%Y%j").date().isoformat()
            if found := _DAY.search(name):
                return datetime.strptime(found[1] + found[3] + found[4], "%Y%m%d").date().isoformat()
    return ""


def without_date(name: str) -> str:
    return _DAY.sub(" ", _DAY_OF_YEAR.sub(" ", name))
