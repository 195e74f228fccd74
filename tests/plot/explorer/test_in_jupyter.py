"""The explorer in real JupyterLab, driven through headless Chromium."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import cases
import numpy as np
import pytest

import hyperclass as hc
from hyperclass.core.palette import AMBIGUOUS, UNKNOWN, class_colours, to_rgb

pytestmark = pytest.mark.system

PATIENCE = 120_000  # ms
# Without these, Chromium tries to reach its maker.
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]
OPENING = "import hyperclass as hc\nscene = hc.open_scene('scene.tif')\n"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@contextmanager
def jupyter_lab(folder):
    """A server on the loopback interface, with settings of its own. Yields its address and token."""
    home, token = folder / "jupyter", secrets.token_hex()
    places = {f"JUPYTER_{name}_DIR": str(home / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--LabApp.news_url=None"]
    options += ["--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    environment = os.environ | places | {"JUPYTER_TOKEN": token, "IPYTHONDIR": str(home)}
    with subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options], cwd=folder, env=environment
    ) as server:
        try:
            while not list(home.glob("RUNTIME/jpserver-*.html")):
                assert server.poll() is None, "JupyterLab did not start"
                time.sleep(0.2)
            yield json.loads(next(home.glob("RUNTIME/jpserver-*.json")).read_text())["url"], token
        finally:
            server.terminate()


@contextmanager
def notebook(browser, folder, *cells):
    """A page that has run the first cell. It must raise no error, and ask nothing of another host."""
    import nbformat
    from playwright.sync_api import expect

    book = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    book.metadata["kernelspec"] = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(book, folder / "explore.ipynb")
    with (
        jupyter_lab(folder) as (address, token),
        browser.new_page(viewport={"width": 1400, "height": 1400}) as page,
    ):
        faults = []
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: "blob:" in error.stack and faults.append(error))
        page.route(
            lambda url: not url.startswith(address),
            lambda route: (faults.append(route.request.url), route.abort()),
        )
        page.goto(f"{address}lab/tree/explore.ipynb?token={token}")
        expect(page.locator("#jp-main-statusbar")).to_contain_text("Idle")
        run(page, 0)
        expect(page.locator(".kept")).to_contain_text("kept")
        yield page
        assert faults == []


def run(page, index):
    cell = page.locator(".jp-CodeCell").nth(index)
    cell.locator(".cm-content").click()
    page.keyboard.press("Control+Enter")
    return cell.locator(".jp-OutputArea-output")


def drawn(page, pane, side):
    """The colours (side, side, 3) at the middles of a square canvas's cells."""
    script = """(canvas, side) => {
        const {data, width, height} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        const at = (index, size) => Math.floor((index + 0.5) * size / side);
        return Array.from({length: side * side}, (_, i) => {
            const start = 4 * (at(Math.floor(i / side), height) * width + at(i % side, width));
            return [...data.slice(start, start + 3)];
        });
    }"""
    return np.reshape(page.locator(f"canvas.{pane}").evaluate(script, side), (side, side, 3))


def expected(result, model, min_confidence, min_credibility):
    colours = {code: to_rgb(colour) for code, colour in class_colours(model.legend).items()}
    picture = np.array([[colours[code] for code in row] for row in result["class"].values])
    picture[result["confidence"].values < min_confidence] = to_rgb(AMBIGUOUS)
    picture[result["credibility"].values < min_credibility] = to_rgb(UNKNOWN)
    return picture


def slide(page, name, value):
    page.locator(f"input[type=range][name={name}]").fill(str(value))


def point(page, row, col, side):
    box = page.locator("canvas.map").bounding_box()
    return box["x"] + (col + 0.5) * box["width"] / side, box["y"] + (row + 0.5) * box["height"] / side


def test_sliders_clicks_and_zoom(browser, tmp_path, scene_path, mixed_up, doubter, doubts):
    from playwright.sync_api import expect

    shutil.copy(scene_path, tmp_path)
    shutil.copy(mixed_up, tmp_path)
    first = (
        "result = hc.classify(scene, hc.train(scene, 'mixed_up.gpkg'))\nexplorer = hc.explore(scene, result)"
    )
    second = "explorer.write('chosen.tif')\nprint(explorer.thresholds)"
    with notebook(browser, tmp_path, f"{OPENING}{first}\nexplorer", second) as page:
        np.testing.assert_array_equal(
            drawn(page, "map", 64), expected(doubts, doubter, **vars(doubter.thresholds))
        )

        confidence = round(float(doubts["confidence"].mean()), 3)
        slide(page, "min_confidence", confidence)
        page.locator("input[type=number][name=min_credibility]").click(click_count=3)
        page.keyboard.type("0.6\n")
        np.testing.assert_array_equal(drawn(page, "map", 64), expected(doubts, doubter, confidence, 0.6))
        kept = ((doubts["confidence"] >= confidence) & (doubts["credibility"] >= 0.6)).values
        expect(page.locator(".kept")).to_have_text(f"{kept.mean():.1%} of the map kept")
        expect(page.locator(".error")).to_have_text(re.compile(r"expected error \d"))

        row, col = divmod(int(doubts["credibility"].values.argmin()), 64)
        page.mouse.click(*point(page, row, col, 64))
        expect(page.locator(".verdict")).to_contain_text(f"Row {row}, column {col}. Rejected as unknown")
        p_values = sorted(hc.explain(scene_path, doubter, row, col).p_values.values(), reverse=True)
        shown = page.locator(".evidence td:nth-child(2)").all_inner_texts()
        np.testing.assert_allclose(np.array(shown, float), p_values, atol=1e-4)
        page.wait_for_function("document.querySelector('.evidence img').naturalWidth > 0")

        expect(run(page, 1)).to_contain_text(f"'min_confidence': {confidence}, 'min_credibility': 0.6")
        np.testing.assert_array_equal(hc.open_map(tmp_path / "chosen.tif")["rejected"], ~kept)

        slide(page, "swipe", 0.5)
        scene, swiped = drawn(page, "scene", 64), drawn(page, "map", 64)
        assert (swiped == scene)[:, :32].all() and (swiped != scene)[:, 32:].any(axis=2).mean() > 0.95

        slide(page, "opacity", 0)
        page.mouse.move(*point(page, 20, 20, 64))
        page.mouse.wheel(0, -200)
        page.mouse.down()
        page.mouse.move(*point(page, 30, 40, 64), steps=3)
        page.mouse.up()
        moved = drawn(page, "scene", 64)
        assert (moved != scene).mean() > 0.5
        np.testing.assert_array_equal(drawn(page, "map", 64), moved)


def test_zooming_into_a_large_south_up_map_fetches_its_own_pixels(browser, tmp_path, model):
    from playwright.sync_api import expect

    south_up = cases.TRANSFORM * cases.TRANSFORM.scale(1, -1)
    rows, cols = np.indices((2560, 2560), sparse=True)
    stripes = np.array(list(cases.SPECTRA.values()), "float32").T[:, np.where(rows < 1280, cols % 2, 2)]
    path = cases.write_raster(
        tmp_path / "scene.tif", stripes, cases.NAMES, cases.WAVELENGTHS, transform=south_up
    )
    hc.write(hc.classify(path, model, min_confidence=0, min_credibility=0), tmp_path / "map.tif")
    colours = {to_rgb(colour): code for code, colour in class_colours(model.legend).items()}

    def classes(picture):
        return {colours[tuple(colour)] for colour in picture.reshape(-1, 3).tolist()}

    with notebook(browser, tmp_path, f"{OPENING}hc.explore(scene, 'map.tif')") as page:
        whole = drawn(page, "map", 16)
        assert (classes(whole[:8]), classes(whole[8:])) == ({3}, {1})  # thinning skips the odd columns
        page.mouse.move(*point(page, 12, 8, 16))
        for _ in range(5):
            page.mouse.wheel(0, -200)
        page.wait_for_function(
            """colour => {
                const canvas = document.querySelector("canvas.map");
                const line = canvas.getContext("2d").getImageData(0, 9, canvas.width, 1);
                return line.data.join().includes(colour);
            }""",
            arg=",".join(map(str, to_rgb(class_colours(model.legend)[2]))),
        )
        assert classes(drawn(page, "map", 37)) == {1, 2}
        page.mouse.click(*point(page, 8, 8, 16))
        expect(page.locator(".verdict")).to_contain_text("Kept as")
