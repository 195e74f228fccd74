"""The colours that QGIS, the pictures and the explorer share."""

import colorsys
import math
import re
from collections.abc import Mapping
from typing import Any

from PIL import ImageColor

from .errors import InputError, listing

AMBIGUOUS = "#ffb000"
UNKNOWN = "#ff00d4"

# Evenly spaced stops of viridis and cividis, which colour-blind readers can follow.
CONFIDENCE_RAMP = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")
CREDIBILITY_RAMP = ("#00224e", "#434e6c", "#7d7c78", "#bcae6c", "#fee838")

# Any two of these, the rejection colours, black and white are at least 23 CIELAB units apart.
CLASS_COLOURS = (
    "#2b6cc4", "#1b7837", "#e8d77a", "#c8372d", "#8fd16a", "#8a5a2b", "#7b4fa3", "#45c2c0", "#8c8c8c",
    "#f4a6b8", "#8f9a27", "#b5dcf7", "#6c0c30", "#d83c84", "#f090fc", "#004860", "#00fcc0", "#f09060",
    "#303c18", "#00a8e4", "#a89cd8", "#a86078", "#b4f0c0", "#242490", "#9c0084", "#24786c", "#78a878",
    "#546000", "#781800", "#d8b490",
)  # fmt: skip

# Readers expect blue water and green forest. The shortest name with such a word gets the colour.
CUSTOMARY = {
    "#2b6cc4": r"water|lakes?|rivers?|sea",
    "#1b7837": r"forests?|woods?|woodlands?|trees?",
    "#e8d77a": r"crops?|croplands?|agriculture|agricultural|arable",
    "#c8372d": r"urban|built|developed|settlements?|impervious",
    "#8fd16a": r"grass|grasslands?|herbaceous|pastures?|meadows?",
    "#8f9a27": r"shrubs?|shrublands?|scrub",
    "#45c2c0": r"wetlands?|marsh",
    "#b5dcf7": r"snow|ice",
    "#d8b490": r"bare|barren|soil|sand|sediment",
}
# A blue whose turn comes for a class that is not water gives way to a colour as distinct as the rest.
NOT_BLUE = {
    "#2b6cc4": "#603c60", "#45c2c0": "#b49048", "#b5dcf7": "#fcd8fc", "#004860": "#544848",
    "#00a8e4": "#787848", "#242490": "#3c1818",
}  # fmt: skip
WATERY = "|".join(CUSTOMARY[blue] for blue in NOT_BLUE if blue in CUSTOMARY) + "|oceans?|ponds?|reservoirs?"
CONFUSABLE = 40  # a distance in 8-bit RGB


def class_colours(legend: Mapping[int, str], chosen: Mapping[Any, str] | None = None) -> dict[int, str]:
    """A "#rrggbb" for every class code: the chosen ones, and for the rest colours unlike them."""
    colours = chosen_colours(legend, chosen)
    taken = [to_rgb(colour) for colour in colours.values()]

    def is_free(colour: str) -> bool:
        return all(math.dist(to_rgb(colour), other) > CONFUSABLE for other in taken)

    free = list(filter(is_free, CLASS_COLOURS))
    codes = sorted(legend)
    for colour, words in CUSTOMARY.items():
        for code in sorted(codes, key=lambda code: len(legend[code])):
            if _has_word(legend[code], words) and code not in colours and colour in free:
                colours[code] = colour
                free.remove(colour)
    for index, code in enumerate(code for code in codes if code not in colours):
        colour = free[index] if index < len(free) else _further_colour(index)
        if colour in NOT_BLUE and not _has_word(legend[code], WATERY):
            colour = NOT_BLUE[colour] if is_free(NOT_BLUE[colour]) else _further_colour(index)
        colours[code] = colour
    return {code: colours[code] for code in legend}


def chosen_colours(legend: Mapping[int, str], chosen: Mapping[Any, str] | None) -> dict[int, str]:
    """The user's CSS colours, given by class name or code, as "#rrggbb" by code."""
    colours = {}
    for key, colour in (chosen or {}).items():
        try:
            red, green, blue = to_rgb(colour.strip())
        except ValueError, AttributeError:
            raise InputError(
                f"{colour!r} is not a colour. Give a name such as navy, or a code such as #1f78b4."
            ) from None
        colours[class_code(legend, key)] = f"#{red:02x}{green:02x}{blue:02x}"
    return colours


def class_code(legend: Mapping[int, str], key: int | str) -> int:
    """The code of the class that the user named by its name or its code."""
    if not isinstance(key, str) and key in legend:
        return int(key)
    for spelling in (legend.get, lambda code: legend[code].casefold(), str):
        for code in legend:
            if spelling(code) in (key, str(key).strip().casefold()):
                return code
    raise InputError(f"There is no class {key!r}. The classes are: {listing(legend.values(), 30)}.")


def to_rgb(colour: str) -> tuple[int, ...]:
    return ImageColor.getrgb(colour)[:3]


def _has_word(name: str, words: str) -> bool:
    return bool(re.search(rf"(?<![a-z])({words})(?![a-z])", name.lower()))


def _further_colour(index: int) -> str:
    """Steps of the golden angle keep neighbouring codes apart, however many there are."""
    hue, value = index * 0.381966 % 1, 0.5 + 0.1 * (index % 5)
    if 0.47 < hue < 0.72:  # the blues are spread over the other hues, in shades of their own
        hue, value = (0.72 + 3 * (hue - 0.47)) % 1, value + 0.05
    shade = colorsys.hsv_to_rgb(hue, 0.35 + 0.15 * (index % 3), value)
    return "#" + bytes(round(255 * part) for part in shade).hex()
