"""Tables that a spreadsheet reads as they were meant."""

import re
from pathlib import Path

import pandas as pd


def as_text(name: str) -> str:
    """Mark what a spreadsheet would take for a formula, a number or a date. A class code may be a number."""
    misread = re.match(r"[=+\-@]|\d[\d\s.,:/%eE+-]*$", name) and not re.fullmatch(r"0|-?[1-9]\d{,7}", name)
    return f"'{name}" if misread else name


def save_sheet(table: pd.DataFrame, path: Path) -> None:
    table.to_csv(
        path, encoding="utf-8-sig", float_format="%.10g"
    )  # the byte-order mark makes Excel read accents
