"""The explorer in real JupyterLab, driven through headless Chromium. The tests share one notebook."""

import json
import os
import re
import secrets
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
BUSY = "import os, time\nprint('working')\nwhile os.path.exists('busy'): time.sleep(0.05)"


def expect(locator):
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE)
    return expect(locator)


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


@pytest.fixture(scope="module")
def folder(tmp_path_factory, doubter, doubts):
    folder = tmp_path_factory.mktemp("lab")
    doubter.save(folder / "map.model")
    hc.write(doubts, folder / "map.tif")
    return folder


@pytest.fixture(scope="module")
def notebook(browser, folder):
    """A page with a heading and three cells. It must raise no error, and ask nothing of another host."""
    import nbformat
    from nbformat import v4

    book = v4.new_notebook(cells=[v4.new_markdown_cell("# Heading"), *(v4.new_code_cell() for _ in range(3))])
    book.metadata["kernelspec"] = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(book, folder / "explore.ipynb")
    with jupyter_lab(folder) as (address, token), browser.new_page() as page:
        faults = []
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: "blob:" in error.stack and faults.append(error))
        page.route(
            lambda url: not url.startswith(address),
            lambda route: (faults.append(route.request.url), route.abort()),
        )
        page.goto(f"{address}lab/tree/explore.ipynb?token={token}")
        expect(page.locator("#jp-main-statusbar")).to_contain_text("Idle")
        page.keyboard.press("Control+b")  # hides the file browser
        yield page
        assert faults == []


@pytest.fixture
def page(notebook, folder):
    """The notebook, with a new explorer of `doubts`."""
    notebook.set_viewport_size({"width": 1400, "height": 1800})
    explore(notebook, "None, 'map.tif', model='map.model'")
    (folder / "busy").touch()
    yield notebook
    (folder / "busy").unlink(missing_ok=True)


def explore(page, arguments):
    page.evaluate("document.querySelector('.hyperclass-explorer')?.remove()")
    run(page, 0, f"import hyperclass as hc\nexplorer = hc.explore({arguments})\nexplorer")
    expect(page.locator(".kept")).to_contain_text("kept")
    page.wait_for_function("document.querySelector('canvas.map').height != 150")  # its size until it is drawn


def run(page, index, code):
    cell = page.locator(".jp-CodeCell").nth(index)
    cell.locator(".cm-content").click()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(code)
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


def box(page, name):
    return page.locator(f"input[type=number][name={name}]")


def enter(page, name, text):
    box(page, name).click(click_count=3)
    page.keyboard.press("Backspace")
    page.keyboard.type(f"{text}\n")


def point(page, row, col, side):
    box = page.locator("canvas.map").bounding_box()
    return box["x"] + (col + 0.5) * box["width"] / side, box["y"] + (row + 0.5) * box["height"] / side


def zoom(page, steps):
    page.keyboard.down("Control")
    for _ in range(steps):
        page.mouse.wheel(0, -200)
    page.keyboard.up("Control")


def kept_by(result, min_confidence, min_credibility):
    return ((result["confidence"] >= min_confidence) & (result["credibility"] >= min_credibility)).values


def test_sliders_clicks_and_zoom(page, folder, scene_path, doubter, doubts):
    np.testing.assert_array_equal(
        drawn(page, "map", 64), expected(doubts, doubter, **vars(doubter.thresholds))
    )
    expect(page.locator("figcaption")).to_have_text(["True colour", "Classes and rejected pixels"])

    confidence = round(float(doubts["confidence"].mean()), 3)
    slide(page, "min_confidence", confidence)
    enter(page, "min_credibility", 0.6)
    np.testing.assert_array_equal(drawn(page, "map", 64), expected(doubts, doubter, confidence, 0.6))
    kept = kept_by(doubts, confidence, 0.6)
    expect(page.locator(".kept")).to_have_text(f"{kept.mean():.1%} of the map kept")
    expect(page.locator(".error")).to_have_text(re.compile(r"expected error among those: \d"))

    row, col = divmod(int(doubts["credibility"].values.argmin()), 64)
    page.mouse.click(*point(page, row, col, 64))
    expect(page.locator(".verdict")).to_contain_text(f"Row {row}, column {col}. Rejected as unknown")
    page.wait_for_function("document.querySelector('.evidence img')?.naturalWidth > 0")
    p_values = sorted(hc.explain(scene_path, doubter, row, col).p_values.values(), reverse=True)
    shown = page.locator(".evidence td:nth-child(2)").all_inner_texts()
    np.testing.assert_allclose(np.array(shown, float), p_values, atol=1e-4)

    slide(page, "swipe", 0.5)
    scene, swiped = drawn(page, "scene", 64), drawn(page, "map", 64)
    assert (swiped == scene)[:, :32].all() and (swiped != scene)[:, 32:].any(axis=2).mean() > 0.95

    slide(page, "opacity", 0)
    page.mouse.move(*point(page, 20, 20, 64))
    zoom(page, 1)
    page.mouse.down()
    page.mouse.move(*point(page, 30, 40, 64), steps=3)
    page.mouse.up()
    moved = drawn(page, "scene", 64)
    assert (moved != scene).mean() > 0.5
    np.testing.assert_array_equal(drawn(page, "map", 64), moved)


def test_only_a_class_that_fits_is_said_to(page, scene_path, doubter, doubts):
    enter(page, "min_confidence", 1)
    enter(page, "min_credibility", 0)
    for confidence, words in (
        (0.96, "{} fits best, and {} is unlikely"),
        (0.7, "{} fits best, but {} fits too"),
    ):
        row, col = divmod(int(abs(doubts["confidence"].values - confidence).argmin()), 64)
        p_values = hc.explain(scene_path, doubter, row, col).p_values
        page.mouse.click(*point(page, row, col, 64))
        ranked = sorted(p_values, key=p_values.get, reverse=True)
        expect(page.locator(".verdict")).to_contain_text(f"ambiguous: {words.format(*ranked)}")
    enter(page, "min_confidence", 0)
    expect(page.locator(".verdict")).to_contain_text(f"Kept as {ranked[0]}")


def test_what_is_shown_while_a_cell_runs_is_what_is_written(page, folder, doubts):
    expect(run(page, 1, BUSY)).to_contain_text("working")
    for confidence in (0.728, 0.8, 0.945):
        slide(page, "min_confidence", confidence)
    enter(page, "min_credibility", 0.3)
    printed = run(page, 2, "explorer.write('chosen.tif')\nprint(explorer.thresholds)")
    (folder / "busy").unlink()
    expect(printed).to_contain_text("min_confidence")
    assert printed.inner_text().strip() == "{'min_confidence': 0.945, 'min_credibility': 0.3}"
    np.testing.assert_array_equal(
        hc.open_map(folder / "chosen.tif")["rejected"], ~kept_by(doubts, 0.945, 0.3)
    )
    expect(box(page, "min_confidence")).to_have_value("0.945")
    expect(page.locator(".written")).to_have_text("chosen.tif was written with these thresholds.")
    slide(page, "min_confidence", 0.9)
    expect(page.locator(".written")).to_contain_text("other thresholds: min_confidence=0.945")
    run(page, 2, "explorer.min_confidence = 0.85")
    expect(box(page, "min_confidence")).to_have_value("0.85")


def assert_current_without_python(page, doubts, notice):
    enter(page, "min_credibility", 0)
    slide(page, "min_confidence", 0.9)
    assert page.locator(".kept").inner_text() == f"{kept_by(doubts, 0.9, 0).mean():.1%} of the map kept"
    row, col = divmod(int(doubts["confidence"].values.argmin()), 64)
    page.mouse.click(*point(page, row, col, 64))
    assert f"Row {row}, column {col}. Rejected as ambiguous" in page.locator(".verdict").inner_text()
    expect(page.locator(".notice")).to_contain_text(notice)
    assert "%" not in page.locator(".error").inner_text() and not page.locator(".evidence img").count()


def test_a_busy_kernel_leaves_nothing_stale(page, folder, doubts):
    page.mouse.click(*point(page, 3, 3, 64))
    expect(page.locator(".evidence img")).to_be_visible()
    expect(run(page, 1, BUSY)).to_contain_text("working")
    assert_current_without_python(page, doubts, "busy")
    (folder / "busy").unlink()
    expect(page.locator(".evidence img")).to_be_visible()
    expect(page.locator(".error")).to_contain_text("%")
    expect(page.locator(".notice")).to_be_hidden()


def test_the_controls_keep_their_keys(page):
    slide(page, "min_confidence", 0.9)
    page.locator("input[type=range][name=min_confidence]").press("ArrowLeft")
    assert box(page, "min_confidence").input_value() == "0.899"
    page.locator("select[name=layer]").press("r")
    assert page.locator("select[name=layer]").input_value() == "none"
    page.locator("input[name=rejections]").press(" ")
    assert not page.locator("input[name=rejections]").is_checked()
    for control in page.locator(".hyperclass-explorer :is(input, select, button)").all():
        for key in "mdd":  # to Markdown, and delete
            control.press(key)
    assert page.locator(".jp-CodeCell:visible").count() == 3


def test_the_number_boxes_and_the_way_back(page, doubter):
    enter(page, "min_confidence", 0.9)
    box(page, "min_confidence").press("ArrowUp")
    assert box(page, "min_confidence").input_value() == "0.901"
    for text in ("90", "", "-1"):
        enter(page, "min_confidence", text)
        assert box(page, "min_confidence").input_value() == "0.901"
        expect(page.locator(".refusal")).to_contain_text("from 0 to 1")
    enter(page, "min_credibility", 0.5)
    page.locator("button[name=reset]").press("Enter")
    expect(page.locator(".refusal")).to_be_hidden()
    expect(run(page, 1, "print(explorer.thresholds)")).to_have_text(str(vars(doubter.thresholds)))

    explore(page, "None, hc.rethreshold('map.tif', min_confidence={2: 0.999})")
    own = page.locator(".kept").inner_text()
    slide(page, "min_confidence", 0.7)
    assert page.locator(".kept").inner_text() != own
    page.locator("button[name=reset]").click()
    assert (page.locator(".kept").inner_text(), box(page, "min_confidence").input_value()) == (own, "")
    expect(run(page, 1, "print(explorer.min_confidence, round(explorer.kept, 3))")).to_have_text(
        f"None {float(own.partition('%')[0]) / 100:.3g}"
    )


def test_it_fits_a_narrow_window_and_lets_the_page_scroll(page):
    page.mouse.click(*point(page, 3, 3, 64))
    expect(page.locator(".evidence img")).to_be_visible()
    page.set_viewport_size({"width": 390, "height": 700})
    whole = page.locator(".hyperclass-explorer")
    page.wait_for_function("document.querySelector('canvas.map').width < 390")
    assert whole.evaluate("el => el.scrollWidth <= el.clientWidth && el.getBoundingClientRect().right <= 390")
    page.locator("canvas.scene").hover()
    top = whole.bounding_box()["y"]
    page.mouse.wheel(0, 100)
    page.wait_for_function(
        f"document.querySelector('.hyperclass-explorer').getBoundingClientRect().y < {top}"
    )


@pytest.fixture(scope="module")
def large(folder, model):
    """A south-up scene of random classes, in which only the odd columns have class 2. Returns the classes."""
    codes = np.random.default_rng(0).choice([1, 3], (2500, 2500))
    codes[:1250, 1::2], codes[2000:] = 2, 3
    values = np.array(list(cases.SPECTRA.values()), "float32").T[:, codes - 1]
    south_up = cases.TRANSFORM @ cases.TRANSFORM.scale(1, -1)
    path = cases.write_raster(folder / "wide.tif", values, cases.NAMES, cases.WAVELENGTHS, transform=south_up)
    hc.write(hc.classify(path, model, min_confidence=0, min_credibility=0), folder / "large.tif")
    return codes


def test_a_large_map_explains_the_pixel_that_it_paints(page, large, model):
    colours = {to_rgb(colour): code for code, colour in class_colours(model.legend).items()}

    def classes(picture):
        return {colours[tuple(colour)] for colour in picture.reshape(-1, 3).tolist()}

    def check_clicks():
        script = """(canvas, [x, y]) => {
            const {left, top, width, height} = canvas.getBoundingClientRect();
            const at = [(x - left) * canvas.width / width, (y - top) * canvas.height / height];
            return [...canvas.getContext("2d").getImageData(...at.map(Math.floor), 1, 1).data.slice(0, 3)];
        }"""
        for step in range(12):
            place = [round(at) for at in point(page, 3 + step, 2 + step, 16)]
            painted = colours[tuple(page.locator("canvas.map").evaluate(script, place))]
            page.mouse.click(*place)
            said = page.locator(".verdict").inner_text()
            row, col, code = map(int, re.match(r"Row (\d+), column (\d+). Kept as (\d)", said).groups())
            assert painted == code == large[row, col]

    explore(page, "None, 'large.tif'")
    whole = drawn(page, "map", 16)
    assert (classes(whole[:3]), classes(whole[8:])) == ({3}, {1, 3})  # thinning skips the odd columns
    check_clicks()
    page.mouse.move(*point(page, 12, 8, 16))
    zoom(page, 4)
    page.wait_for_function(
        """colour => {
            const canvas = document.querySelector("canvas.map");
            const line = canvas.getContext("2d").getImageData(0, 9, canvas.width, 1);
            return line.data.join().includes(colour);
        }""",
        arg=",".join(map(str, to_rgb(class_colours(model.legend)[2]))),
    )
    check_clicks()


def test_a_restarted_kernel_is_announced(page, doubts):
    expect(run(page, 1, BUSY)).to_contain_text("working")
    slide(page, "min_confidence", 0.8)
    page.locator("[data-command='notebook:restart-kernel']").click()
    page.locator(".jp-Dialog .jp-mod-accept").click()
    expect(page.locator(".notice")).to_contain_text("restarted")
    assert_current_without_python(page, doubts, "Run its cell again")
    expect(page.locator("#jp-main-statusbar")).to_contain_text("Idle")
