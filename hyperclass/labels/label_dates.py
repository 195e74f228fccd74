"""When each label holds, by the dates in its table."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from ..core.errors import InputError
from ..core.periods import YEAR, Period, year_around
from ..geo.tables import BLANK, column_like

_SPANS = (("from", "to"), ("start_date", "end_date"), ("valid_from", "valid_to"))
_YEAR = r"(?:19|20)\d\d"
_YEAR_LAST = r"\d\d?[./-]\d\d?[./-](?:19|20)?\d\d(?:[ T].*)?"
_LIKE_A_DATE = rf"{_YEAR}(?:\d{{4}})?(?:\D.*)?|{_YEAR_LAST}|.*[a-zA-Z]{{3}}.*\b{_YEAR}"


def periods_of(table: pd.DataFrame, source: str, ignore: Collection = ()) -> Period:
    """The first and last day of each row, without end where the table says nothing."""
    table = table.drop(columns=[column for column in ignore if column])

    def days(name: str) -> np.ndarray | None:
        column = column_like(table, [name])
        return None if column is None else _days(table[column], f"The column '{column}' of {source}")

    first = last = np.full(len(table), np.nan)
    for start, end in _SPANS:
        if (begins := days(start)) is not None:
            first, last = begins[0], begins[0] + YEAR if (ends := days(end)) is None else ends[1]
            break
    else:
        if (seen := days("date")) is not None:
            first, last = year_around((seen[0], seen[1]))
        if (years := days("year")) is not None:
            first, last = np.where(np.isnan(years), [first, last], years)
    if len(backward := np.flatnonzero(last < first)):
        raise InputError(
            f"{source}, row {table.index[backward[0]]}, ends before it begins. Correct its dates."
        )
    return np.nan_to_num(first, nan=-np.inf), np.nan_to_num(last, nan=np.inf)


def _days(column: pd.Series, what: str) -> np.ndarray | None:
    """(2, rows): where each cell's day, month or year begins and ends. None if it holds other things."""
    index, values = pd.factorize(column)
    texts = pd.Series([*map(_as_text, values)], dtype=object)
    texts = texts[~texts.str.casefold().isin({*BLANK, "0"})]
    if not texts.str.fullmatch(_LIKE_A_DATE).sum() > len(texts) / 2:
        return None
    # A crop year, such as 2011/12, runs from the middle of one year to that of the next.
    years = texts.str.extract(rf"^({_YEAR})[/-](?:19|20)?(\d\d)$").astype(float)
    crop_years = ((years[0] + 1) % 100 == years[1]).all()
    start = _parsed(texts.str[:4] + "-07-01" if crop_years else texts, what)
    length = np.select(
        [crop_years | texts.str.fullmatch(_YEAR), texts.str.fullmatch(rf"{_YEAR}\D\d\d?")],
        [365, start.dt.days_in_month],
        1,
    )
    first = (start.dt.normalize() - pd.Timestamp(0, tz="UTC")).dt.days
    return np.array([each.reindex(index).to_numpy(float) for each in (first, first + length)])


def _as_text(cell: object) -> str:
    """A spreadsheet may have left a date as its count of days, and Earth Engine as one of milliseconds."""
    text = re.sub(r"\.0$", "", str(cell).strip())
    if re.fullmatch(r"[2-5]\d{4}(\.\d+)?", text):
        return str(np.datetime64("1899-12-30") + np.timedelta64(int(text[:5]), "D"))
    return str(np.datetime64(int(text), "ms")) if re.fullmatch(r"1\d{12}", text) else text


def _parsed(texts: pd.Series, what: str) -> pd.Series:
    day_first = False
    if len(parts := texts[texts.str.fullmatch(_YEAR_LAST)].str.extract(r"(\d+)(\D)(\d+)")):
        one, other = parts[0].astype(int), parts[2].astype(int)
        day_first = one.max() > 12 or (parts[1] == ".").all()
        if not day_first and other.max() <= 12 and (one != other).any():
            raise InputError(
                f"{what} has dates such as {texts[(one != other).idxmax()]}, which could begin with the "
                "day or the month. Write them as 2024-06-30, or set any_date to ignore them."
            )
    reordered = texts.str.replace(r"^(\d\d?)\D(\d\d?)\D", r"\2/\1/", regex=True) if day_first else texts
    parsed = pd.to_datetime(reordered, format="mixed", errors="coerce", utc=True)
    if len(unread := texts[parsed.isna() | ~texts.str.fullmatch(_LIKE_A_DATE)]):
        raise InputError(
            f"{what} has '{unread.iloc[0]}', which is not a date. Write it as 2024-06-30, leave it blank, or "
            "set any_date to ignore the dates."
        )
    return parsed
