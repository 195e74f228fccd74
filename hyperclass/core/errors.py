"""How the package tells users about their input."""

import re
import warnings
from collections.abc import Iterable


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause and the fix."""

    def __str__(self) -> str:
        return printable(super().__str__())


class InputWarning(UserWarning):
    """Part of the input was left out or had to be interpreted."""


def warn(message: str) -> None:
    warnings.warn(printable(message), InputWarning, stacklevel=2)


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join items for a message, which stays short however many there are."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


class Notes(list[str]):
    """What a report should say about the input. `warn` also tells the user at once."""

    def warn(self, message: str) -> None:
        self.append(message)
        warn(message)


def printable(text: str) -> str:
    """Without the escape codes that a terminal would obey, and without any URL's password or token.

    Messages quote names from the user's files, and what other libraries said.
    """
    text = re.sub(r"(://?)[^/\s]+@", r"\1", text)
    text = re.sub(r"(?<=\w)\?[\w%.-]+=[^\s'\"]*[^\s'\".,:]", "", text)
    return re.sub(
        r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "\N{REPLACEMENT CHARACTER}", text
    )
