"""The page's tables, and the terms that they use."""

import pandas as pd

from ...core.palette import AMBIGUOUS, UNKNOWN, class_colours
from ...core.results import MapInfo
from ...maps.map_writer import Written
from ...model.report import MOST_ROWS, worded
from ...model.report_cautions import CAUTIONS
from .checks import WEAK_FOUND, WEAK_RIGHT, Checks
from .elements import Html, definitions, joined, paragraphs, percent, swatch, table, tag
from .pictures import charts

MOST_CONFUSED = 20  # classes in a table of mix-ups
TERMS = {
    "Kept, rejected": "A pixel is kept if it reaches both of the map's thresholds. A rejected pixel still "
    "holds its best class in the file, but should not be used.",
    "p-value": "How well a pixel fits a class, from 0 to 1. Near 0, the class is ruled out.",
    "Confidence": "1 less the p-value of the second best class. It is not the chance of being right. Under "
    "the threshold min_confidence, a pixel is ambiguous.",
    "Credibility": "The p-value of the best class. Under the threshold min_credibility, a pixel is unknown: "
    "cloud, shadow, or a class that nobody labelled.",
    "90% set": "The classes that a pixel may well be: those with a p-value over 0.1.",
    "Expected accuracy": "The mean of the pixels' chances of being right, told from their confidence and "
    "their neighbours. Its range is meant to hold the truth nine times in ten. It cannot see wrong labels.",
    "Labels": "The polygons, points or spectra of known class that the model learned from. Each separate one "
    "is a place, or group, however many pixels it has.",
    "Held out": "Hidden from training, and then mapped as a test. The labels are dealt into a few folds, and "
    "each fold is held out in turn.",
}


def shares(written: Written, info: MapInfo) -> Html:
    def row(colour: str, name: str, code: object, pixels: int, least: object = "") -> list[object]:
        cells = [swatch(colour, name), code, f"{pixels:,}", f"{pixels / max(written.pixels, 1):.1%}"]
        return [*cells, least] if by_class else cells

    colours, levels = class_colours(info.legend, info.colours), info.thresholds.min_confidence
    by_class = {code: f"{level:.4g}" for code, level in levels.items()} if isinstance(levels, dict) else {}
    rows = [
        *(
            row(colours[c], name, c, written.class_pixels[c], by_class.get(c))
            for c, name in info.legend.items()
        ),
        row(AMBIGUOUS, "Rejected as ambiguous", "", written.ambiguous),
        row(UNKNOWN, "Rejected as unknown", "", written.unknown),
    ]
    headings = ["Class", "Code", "Pixels", "Share", *["Least confidence"] * bool(by_class)]
    return joined(
        tag("h2", "Classes on the map"),
        table(headings, rows, "stacks" if by_class else ""),
        paragraphs(
            "A class counts its kept pixels only. Counting pixels is no estimate of area: that takes a "
            "random sample of checked points."
        ),
    )


def held_out(checks: Checks) -> Html:
    classes, report, weak = checks.classes, checks.model.report, checks.weak.index
    rows = (
        [
            row.name,
            f"{row.places:,}",
            *map(percent, (row.right, row.found, row.rejected, row.coverage)),
            tag("mark", remark)
            if (remark := ", ".join(filter(None, ["weak" * (row.Index in weak), row.caution])))
            else "",
        ]
        for row in classes.itertuples()
    )
    terms = {
        "Right": "Of what is kept as this class, the share that truly is it: precision, or user's accuracy.",
        "Found": "Of what truly is this class, the share that is kept as it: recall, or producer's accuracy.",
        "Coverage": "How often it is in the 90% set of its own pixels, whatever the thresholds.",
    }
    if len(weak):
        terms["weak"] = f"Under {WEAK_RIGHT:.0%} is right, or under {WEAK_FOUND:.0%} is found."
    terms |= {word: meaning for word, meaning in CAUTIONS.items() if word in set(classes["caution"])}
    several = len(classes) > 1
    outcome = (
        "Nothing is rejected here, since this map's thresholds belong to its own scene."
        if checks.model.basis == "adapted"
        else f"Under this map's thresholds, {percent(checks.kept)} of them are kept"
        + (f", and {percent(checks.right)} of those are right." if several and checks.kept else ".")
    )
    return joined(
        tag("h2", f"The check on {checks.subject}"),
        paragraphs(f"These figures are of {checks.subject}, and not of the map. {outcome}", report.split),
        table(["Class", "Places", "Right", "Found", "Rejected", "Coverage", "Remark"], rows, "stacks"),
        definitions(terms.items()),
        _mix_ups(checks) if 1 < len(classes) <= MOST_CONFUSED else "",
        charts(checks) if several else "",
    )


def _mix_ups(checks: Checks) -> Html:
    classes = checks.classes.query("labelled > 0")
    kept_as = (
        checks.amounts.loc[classes.index]
        .div(classes["labelled"], axis=0)
        .assign(rejected=classes["rejected"])
    )
    rows = (
        [
            f"{classes['name'][code]} ({code})",
            *(
                tag("b" if other == code else "span", percent(share)) if share >= 0.005 else ""
                for other, share in row.items()
            ),
        ]
        for code, row in kept_as.iterrows()
    )
    names = ["", *(f"as {name}" for name in checks.classes["name"]), "rejected"]
    return joined(
        tag("h3", "What each class was mapped as"),
        paragraphs("In shares of the true class, which add up to 100%."),
        table(["True class, kept as:", *checks.classes.index, "Rejected"], rows, "stacks matrix", names),
    )


def bands(ranked: pd.DataFrame) -> Html:
    shown = worded(ranked.head(MOST_ROWS).dropna(axis=1, how="all")).rename(
        columns={"wavelength": "wavelength (nm)"}
    )
    return joined(
        tag("h2", "Bands that matter most"),
        paragraphs("Relevance is a band's share in telling the classes apart."),
        table([name.capitalize() for name in shown], shown.to_numpy().tolist()),
    )
