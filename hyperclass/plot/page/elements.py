"""Pieces of HTML. Plain strings are escaped, so the user's words stay text."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape

import numpy as np
from PIL import Image


class Html(str):
    """Text that is markup already."""


def joined(*parts: object) -> Html:
    return Html("".join(part if isinstance(part, Html) else escape(str(part)) for part in parts))


def tag(name: str, *parts: object, **attributes: str) -> Html:
    """`kind` stands for the attribute `class`."""
    names = {"kind": "class", "label": "data-label"}
    stated = "".join(
        f' {names.get(key, key)}="{escape(value)}"' for key, value in attributes.items() if value
    )
    return Html(f"<{name}{stated}>{joined(*parts)}</{name}>")


def paragraphs(*texts: object) -> Html:
    return joined(*(tag("p", text) for text in texts if text))


def bullets(items: Iterable[object], name: str = "ul") -> Html:
    return tag(name, *(tag("li", item) for item in items))


def swatch(colour: str, name: str) -> Html:
    return joined(tag("i", style=f"background:{colour}"), name)


def table(
    headings: Sequence[object], rows: Iterable[Sequence[object]], kind: str = "", names: Sequence[str] = ()
) -> Html:
    """Each cell carries its heading, or its entry of `names`, to show where the rows are stacked."""
    labels = [*names] or [*map(str, headings)]
    lines = (
        tag("tr", *(tag("td", cell, label=label) for cell, label in zip(row, labels, strict=True)))
        for row in rows
    )
    head = tag("thead", tag("tr", *(tag("th", heading) for heading in headings)))
    return tag("table", head, tag("tbody", *lines), kind=kind)


def definitions(entries: Iterable[tuple[object, object]]) -> Html:
    return tag("dl", *(joined(tag("dt", term), tag("dd", meaning)) for term, meaning in entries))


def picture(image: Image.Image, title: str, *caption: object) -> Html:
    stored = io.BytesIO()
    image.convert("RGB").save(stored, "png")
    source = f"data:image/png;base64,{base64.b64encode(stored.getvalue()).decode()}"
    shown = Html(f'<img alt="{escape(title)}" src="{source}">')
    return tag("figure", tag("h3", title), shown, tag("figcaption", *caption))


def percent(share: float) -> str:
    """Whole, but never 0% for some or 100% for not all."""
    if np.isnan(share):
        return "\N{EN DASH}"
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"
