"""What a reader needs first: what the map shows, how good it is, which classes are weak and what to do."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...assessment.expectation import ExpectedAccuracy
from ...core.errors import listing
from ...core.results import MapInfo
from ...maps.map_writer import Written
from ...model.calibrated import Model
from ...model.report_cautions import losses
from .checks import WEAK_FOUND, WEAK_RIGHT, Checks
from .elements import Html, bullets, joined, paragraphs, percent, tag

MOST_LARGE, MOST_WEAK = 3, 5  # classes that are named
ALIKE = 0.05  # two accuracies that differ by less
MUCH_UNKNOWN, MUCH_AMBIGUOUS = 0.05, 0.15
REASONS = {  # why the labels' accuracy differs from the map's
    "higher": "labels tend to lie on pure ground, and a map also has edges and mixtures",
    "lower": "the map learned from all the labels at once, and has the classes in other shares",
    "chance": "a sample's figure varies by chance, and with where it was drawn",
}


@dataclass(frozen=True)
class Opening:
    info: MapInfo
    written: Written
    expected: ExpectedAccuracy | None
    model: Model | None
    checks: Checks | None

    def html(self) -> Html:
        parts = {
            "What it shows": self._contents(),
            "How good it is": self._accuracy(),
            "Weak classes": self._weaknesses(),
            "What to do next": bullets(self._advice(), "ol"),
        }
        sections = (tag("section", tag("h2", title), part) for title, part in parts.items())
        return tag("div", *sections, kind="opening")

    def _share(self, pixels: int) -> float:
        return pixels / max(self.written.pixels, 1)

    @property
    def _losses(self) -> list[str]:
        return losses(self.model.report.notes) if self.model else []

    def _contents(self) -> Html:
        written, legend = self.written, self.info.legend
        if not written.pixels:
            return paragraphs("The map is empty: its scene has no pixel with data.")
        kept = sorted(written.class_pixels.items(), key=lambda item: -item[1])
        largest = listing(f"{legend[code]} ({percent(self._share(n))})" for code, n in kept[:MOST_LARGE] if n)
        ambiguous, unknown = self._share(written.ambiguous), self._share(written.unknown)
        if len(legend) == 1:
            ((code, pixels),) = kept
            return paragraphs(
                f"Where {legend[code]} lies: {percent(self._share(pixels))} of {written.pixels:,} pixels "
                "with data. The rest is rejected as unknown, which here means anything else.",
                *self._losses,
            )
        absent = listing(legend[code] for code, pixels in kept if not pixels)
        return paragraphs(
            f"{len(legend)} classes, on {written.pixels:,} pixels with data."
            + (largest and f" The largest: {largest}."),
            f"{ambiguous + unknown:.1%} of the pixels are rejected, as too doubtful to use: {ambiguous:.1%} "
            f"are ambiguous (two classes fit), and {unknown:.1%} unknown (none fits). The rest are kept.",
            *(joined(tag("b", "A class is missing. "), note) for note in self._losses),
            absent and f"No pixel is kept as {absent}.",
        )

    def _accuracy(self) -> Html:
        if self.expected:
            headline = f"{self.expected} {self.expected.caveat}".strip()
            first, stop, rest = headline.partition(". ")
            return paragraphs(joined(tag("b", first, stop), rest), self._other_figure())
        unknown = "The accuracy of this map is not known. "
        return paragraphs(
            joined(tag("b", unknown), "Only a random sample of checked points can measure it."),
            self._other_figure(),
        )

    def _other_figure(self) -> str:
        """The held-out accuracy, and why it is not the map's."""
        if not (checks := self.checks):
            return ""
        model, expected = checks.model, self.expected
        if len(model.legend) == 1:
            return (
                f"{percent(checks.kept)} of {checks.subject} are found. Nothing tells how much else is kept."
            )
        accuracy, hidden = model.report.accuracy, model.basis not in ("sample", "points")
        how = "were hidden from training, a part at a time, and mapped" if hidden else "were mapped"
        said = [f"As a check, {checks.subject} {how}: {percent(accuracy)} came out right."]
        if not model.locations:
            said.append("That says little of the map: a scene's pixels are mixed, and differently lit.")
        elif model.basis == "adapted" or not expected or expected.unlike:
            said.append("That speaks for ground like theirs, and not for this map.")
        elif abs(accuracy - expected.overall) < ALIKE:
            said.append(f"That agrees with the map's {expected.overall:.0%}.")
        else:
            side = "higher" if accuracy > expected.overall else "lower"
            said.append(f"That is {side} than the map's {expected.overall:.0%}, since")
            said.append(f"{REASONS[side if hidden else 'chance']}. Go by the map's figure.")
        if (checks.classes["caution"] == "flattered").any():
            said.append("The check flatters the classes that were labelled in one place only.")
        return " ".join(said)

    def _weaknesses(self) -> Html:
        if not (checks := self.checks):
            why = "nothing could be held out of training" if self.model else "the map's model was not at hand"
            return paragraphs(f"These cannot be told, since {why}.")
        if len(checks.classes) == 1 and checks.weak.empty:
            return paragraphs("With one class, nothing shows what is mistaken for it.")
        weak, cautions = checks.weak, checks.classes.drop(checks.weak.index)
        doubtful = listing(cautions["name"][cautions["caution"] != ""])
        named = bullets(self._weakness(checks, row) for row in weak.head(MOST_WEAK).itertuples())
        more = listing(weak["name"].iloc[MOST_WEAK:])
        return joined(
            paragraphs(
                f"In the check on {checks.subject}:"
                if len(weak)
                else f"In the check on {checks.subject}, no class is weak."
            ),
            named if len(weak) else "",
            paragraphs(
                more and f"Also weak: {more}.",
                doubtful and f"Labelled in too few places to judge: {doubtful}.",
            ),
        )

    def _weakness(self, checks: Checks, row: Any) -> Html:
        said, samples = [], "pixels" if checks.model.locations else "spectra"
        if row.right < WEAK_RIGHT:
            said.append(
                f"Of the {samples} kept as it, {percent(row.right)} are right; many are really "
                f"{checks.mixed_with(row.Index)}."
            )
        if row.found < WEAK_FOUND:
            mistaken = 1 - row.found - row.rejected
            fate = "rejected" if row.rejected >= mistaken else f"taken for {checks.taken_for(row.Index)}"
            said.append(f"Of its true {samples}, {percent(row.found)} are found; many are {fate}.")
        return joined(tag("b", row.name, ". "), " ".join(said), row.caution and f" ({row.caution})")

    def _advice(self) -> Iterator[Html | str]:
        model, several = self.model, len(self.info.legend) > 1
        if not self.written.pixels:
            yield "Check the scene's mask, clouds and no-data value."
            return
        if self.expected and self.expected.unlike:
            yield joined("Fit the model to this scene with ", _command("adapt"), ", and map it again.")
            yield "If the scene is cloudy or shows other ground, mask the clouds, or label it and train anew."
            return
        if not several:
            yield "Compare the map with the scene. Raise min_credibility to keep less, or lower it for more."
            yield "Label some of what looks like it as a second class, so that the accuracy can be estimated."
        if self._losses:
            yield "Label the missing class where the scene has data, or leave out the bands that have gaps."
        if model and not model.locations:
            yield "Label a few places of each class on the scene itself, and train with those."
        elif self.checks:
            yield from self._labelling(self.checks)
        if several and self._share(self.written.unknown) > MUCH_UNKNOWN:
            yield "Look at the unknown pixels. Mask them if they are cloud; if they are ground, label some."
        by_pixel = model and model.locations and model.context == 1
        if by_pixel and self._share(self.written.ambiguous) > MUCH_AMBIGUOUS:
            yield joined(
                "To settle ambiguous pixels, add more dates, or let neighbours count with ",
                tag("code", "--context 7"),
                ".",
            )
        yield joined(
            "Before you publish, measure the accuracy and the areas: draw random points with ",
            _command("sample"),
            ", fill in their classes, and run ",
            _command("assess"),
            ".",
        )

    def _labelling(self, checks: Checks) -> Iterator[Html | str]:
        classes = checks.classes
        wanted = [*checks.weak["name"], *classes["name"][classes["caution"] != ""]]
        if wanted:
            yield joined(
                f"Label more small, separate places of {listing(dict.fromkeys(wanted), MOST_WEAK)}. ",
                _command("sample --purpose training"),
                " shows where.",
            )
        amounts, labelled = checks.amounts.to_numpy(), classes["labelled"].to_numpy()
        lost = amounts / np.where(labelled > 0, labelled, 1)[:, None] * (1 - np.eye(len(amounts)))
        if (both := lost + lost.T).max() > WEAK_FOUND / 2:
            one, other = classes["name"].iloc[list(np.unravel_index(both.argmax(), both.shape))]
            yield joined(
                f"The most confused classes are {one} and {other}. If you need not tell them apart, ",
                "merge them with ",
                tag("code", "--rename"),
                ".",
            )
        if count := len(checks.model.report.suspects):
            yield joined(
                f"Check the labels that look like another class ({count} in all). ",
                _command("info"),
                " on the model says which.",
            )


def _command(words: str) -> Html:
    return tag("code", f"hyperclass {words}")
