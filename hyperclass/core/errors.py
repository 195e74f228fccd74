"""How the package tells users about their input."""

import warnings
from collections.abc import Iterable


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause and the fix."""


class InputWarning(UserWarning):
    """Part of the input was left out or had to be interpreted."""


def warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=2)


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
