"""What a reader must not miss. It is told from a report's own words, which old models have too."""

import re

import pandas as pd

FEW_GROUPS = 3
CAUTIONS = {
    "flattered": "It was labelled in one place only, so half of that place was checked against the other.",
    "rough": f"It was checked in fewer than {FEW_GROUPS} separate places.",
    "unchecked": "None of it could be held out.",
}


def cautions(classes: pd.DataFrame, split: str, notes: list[str]) -> pd.Series:
    """By class code: a key of `CAUTIONS`, or "" where the figures can be taken as they stand."""
    own = "held out whole" in split  # and not a separate sample, whose groups the table does not count
    cut = own and any("was cut in two" in note for note in notes)
    return pd.Series("", classes.index).case_when(
        [
            (classes["recall"].isna(), "unchecked"),
            ((classes["groups"] == 1) & cut, "flattered"),
            ((classes["groups"] < FEW_GROUPS) & own, "rough"),
        ]
    )


def losses(notes: list[str]) -> list[str]:
    """The notes that tell of a class that was labelled, and that the model lacks."""
    return [
        note for note in notes if re.search("the map will not have it|^These classes label no pixel", note)
    ]
