"""What a scene's values measure. Values in other units look plausible to a classifier, and map wrongly."""

import re

from .errors import InputError

UNKNOWN_OFFSET = "digital numbers of unknown offset"
_KINDS = {
    "": r"^(1|-|none|unknown|unitless|dimensionless)?$",
    UNKNOWN_OFFSET: UNKNOWN_OFFSET,
    "top-of-atmosphere reflectance": r"\b(toa|top.of.(the.)?atmosphere|apparent)\b.*refl",
    "reflectance": "refl",
    "radiance": r"radiance|w.*\bsr|sr\b.*w",
    "digital numbers": r"^(dn|digital.numbers?|counts?)$",
}


def check_units(first: str, units: str, second: str, other_units: str, *, same_scene: bool = False) -> None:
    """Refuse to use the things called `first` and `second` together unless their units may be the same."""
    kinds = {_kind(units), _kind(other_units)}
    if UNKNOWN_OFFSET in kinds and not same_scene:
        raise InputError(
            f"{first} and {second} may differ by the 1,000 that Sentinel-2 has added to its values "
            "since 2022, and the files do not say. Give whole products, or state `scale` and `offset` "
            "for each: 0.0001, and -0.1 where the 1,000 is still in the values or else 0."
        )
    if len(kinds - {""}) > 1:
        raise InputError(
            f"The values of {first} are {units}, and those of {second} are {other_units}. "
            "Use data of one kind or, if one is labelled wrongly, state its `units`."
        )


def _kind(units: str) -> str:
    text = units.strip().casefold().replace("_", " ")
    return next(
        (kind for kind, pattern in _KINDS.items() if re.search(pattern, text)), re.sub(r"\W", "", text)
    )
