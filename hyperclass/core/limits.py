"""Sizes past which input is refused at once. Each is well above real use."""

from .errors import InputError

MAX_BANDS = 4096
MAX_CLASSES = 1000
MAX_CLASS_CODE = 2**24  # the largest whole number that a float32 map holds exactly
MAX_CONTEXT = 101
MAX_MODEL_BYTES = 2**30


def check_band_count(count: int, name: str) -> None:
    if count > MAX_BANDS:
        raise InputError(f"{name} has {count:,} bands, and the limit is {MAX_BANDS:,}. Keep fewer.")
