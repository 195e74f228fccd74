"""A cell as a class, however it is written."""

import re
import unicodedata

import numpy as np
import pandas as pd

from ..geo.tables import BLANK

_NUMBER = re.compile(r"[+-]?\d+([.,]0{0,2}|\.0{4,})?")  # "1.000" may be a thousand


def class_of(value: object) -> int | str | None:
    """A cell as a class: a whole number however it is written, else its text, or None if it is blank."""
    if pd.isna(value):
        return None
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return int(value)
    text = " ".join(str(value).split())
    if _NUMBER.fullmatch(text):
        return int(re.split("[.,]", text)[0])
    return None if text.casefold() in BLANK else text


def classes_of(column: pd.Series) -> pd.Series:
    index, values = pd.factorize(column)
    return pd.Series(np.array([*map(class_of, values), None], object)[index], column.index, object)


def name_key(name: str) -> str:
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold().rstrip(".")
