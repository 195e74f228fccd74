import os
import shutil

import numpy as np
import pytest

# Without these, Chromium tries to reach its maker.
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def varied(result):
    """The clean case is confident everywhere."""
    confidence = np.random.default_rng(0).integers(2048, 4097, (64, 64)) / np.float32(4096)
    return result.assign(confidence=(("y", "x"), confidence.astype("float32")))
