import base64
import io
import re
import shutil
from html import unescape

import cases
import numpy as np
import pytest
from matplotlib import pyplot
from PIL import Image
from sklearn.metrics import precision_recall_fscore_support

import hyperclass as hc
from hyperclass.core.palette import class_colours, to_rgb
from hyperclass.plot.page.elements import percent

NAMES = {1: "<script>alert(1)</script>", 2: "forêt & $co$", 3: "water"}


@pytest.fixture(scope="module")
def job(tmp_path_factory, scene_path):
    """A folder with a scene, labels, a model, its map and the map's page."""
    folder = tmp_path_factory.mktemp("private") / "Données été"
    folder.mkdir()
    labels = cases.polygons()
    labels["class"] = labels["class"].map(NAMES)
    labels.loc[0, "class"] = None  # so that a note names the file
    labels.to_file(folder / "fields.gpkg")
    labels.tail(1).to_file(folder / "mask.gpkg")
    scene = hc.open_scene(shutil.copy(scene_path, folder), mask=folder / "mask.gpkg")
    with pytest.warns(hc.InputWarning):
        model = hc.train(scene, folder / "fields.gpkg")
    model.save(folder / "map.model")
    hc.write(hc.classify(scene, model, min_confidence=0.998), folder / "map.tif")
    hc.write_report(folder / "map.tif", folder / "map.html")
    return folder


def words(path):
    return re.sub(r"data:image/png;base64,[^\"]+", "", path.read_text("utf-8"))


def text(path, start="<body>", end="</body>"):
    return unescape(re.sub("<.*?>", "", words(path).partition(start)[2].partition(end)[0]))


def rows(path, index):
    table = words(path).split("<tbody>")[index + 1].partition("</tbody>")[0]
    lines = (re.findall(r"<td.*?>(.*?)</td>", row) for row in table.split("<tr>")[1:])
    return {
        name: cells for name, *cells in ([unescape(re.sub("<.*?>", "", c)) for c in row] for row in lines)
    }


def test_the_tables_count_the_map(job):
    result, model = hc.open_map(job / "map.tif").compute(), hc.load_model(job / "map.model")
    table = rows(job / "map.html", 0)
    for code, name in model.legend.items():
        kept = int(((result["class"] == code) & (result["rejected"] == 0)).sum())
        assert table[name] == [str(code), f"{kept:,}", f"{kept / int(result['class'].count()):.1%}"]
    unknown = int((result["credibility"] < model.thresholds.min_credibility).sum())
    assert table["Rejected as unknown"][1] == f"{unknown:,}"
    assert table["Rejected as ambiguous"][1] == f"{int(result['rejected'].sum()) - unknown:,}"
    assert all(
        fact in text(job / "map.html") for fact in ("metricmatrix", "min_confidence0.998", hc.__version__)
    )
    assert "<title>Land cover near 52.34° N, 15.01° E</title>" in words(job / "map.html")


@pytest.fixture(scope="module")
def troubled(tmp_path_factory, scene_path):
    """The page and model of a map with a threshold of its own for one class, and with awkward labels.

    Two classes are the same ground, one has a single place, and one lies on no data.
    """
    labels, scene = cases.polygons(), hc.open_scene(scene_path).compute()
    labels["class"] = labels["class"].map(
        {1: "soil", 2: "oak", 3: "a_lake_with_a_name_too_long_for_a_phone" * 2}
    )
    labels.loc[labels.index[labels["class"] == "oak"][::2], "class"] = "beech"
    labels.loc[[0, 29], "class"] = "lost", "lone"
    scene[:, :8, 16:24] = np.nan
    with pytest.warns(hc.InputWarning):
        model = hc.train(scene, labels)
    result = hc.classify(scene, model, min_confidence={"soil": 0.995})
    return hc.write_report(result, tmp_path_factory.mktemp("page") / "site.html", scene=scene), model


def test_it_opens_with_what_is_missing_weak_and_to_be_done(troubled):
    page, model = troubled
    assert "<h1>site: Land cover near" in words(page)
    assert "A class is missing. No label of lost" in text(page, "What it shows", "How good it is")
    assert f"{model.report.accuracy:.0%} came out right. That " in text(
        page, "How good it is", "Weak classes"
    )
    weak = text(page, "Weak classes", "What to do next")
    assert "oak. Of" in weak and "beech. Of" in weak and "many are taken for oak" in weak
    assert not any("weak" in cells[-1] for name, cells in rows(page, 1).items() if "lake" in name)
    assert "most confused classes are" in text(page, "What to do next", "<figure>")
    assert "flattered" in rows(page, 1)["lone"][-1]
    printed = str(model.report)
    assert printed.startswith("No label of lost") and re.search("lone .* flattered", printed)


def test_the_figures_follow_the_map_s_thresholds(troubled):
    page, model = troubled
    held, soil = model.held_out, {name: code for code, name in model.legend.items()}["soil"]
    least = np.where(held.mapped == soil, 0.995, model.thresholds.min_confidence)
    kept = (held.confidence >= least) & (held.credibility >= model.thresholds.min_credibility)
    scores = precision_recall_fscore_support(
        held.true,
        held.mapped * kept,
        labels=model.codes,
        sample_weight=held.weights,
        zero_division=np.nan,
        average=None,
    )
    for name, right, found, *_ in zip(model.legend.values(), *scores, strict=True):
        assert rows(page, 1)[name][1:3] == [percent(right), percent(found)]
    assert scores[1][list(model.codes).index(soil)] < model.report.classes["recall"][soil] - 0.2
    assert rows(page, 0)["soil"][-1] == "0.995"
    for cells in rows(page, 2).values():
        assert sum(int(cell.strip("<>%") or 0) for cell in cells) == pytest.approx(100, abs=3)


@pytest.mark.system
@pytest.mark.parametrize("width", [320, 390, 700, 1200])
def test_nothing_is_clipped_and_pictures_stay_legible(browser, troubled, width):
    with browser.new_page(viewport={"width": width, "height": 800}) as page:
        page.goto(troubled[0].as_uri())
        overflowing = """all => all
            .filter(e => e.getBoundingClientRect().right > innerWidth || e.scrollWidth > e.clientWidth + 1)
            .map(e => e.outerHTML.slice(0, 80))"""
        assert page.locator("body *").evaluate_all(overflowing) == []
        sizes = page.locator("img").evaluate_all("all => all.map(e => e.clientWidth)")
        assert len(sizes) == 7 and min(sizes) > (0.85 * width if width < 400 else 200)


def test_the_page_stands_alone_and_keeps_secrets(job):
    pictures = re.findall(r'src="data:image/png;base64,([^"]+)"', (job / "map.html").read_text("utf-8"))
    images = [Image.open(io.BytesIO(base64.b64decode(picture))) for picture in pictures]
    colours = map(to_rgb, class_colours(hc.load_model(job / "map.model").legend).values())
    assert len(images) == 7 and {colour for _, colour in images[1].getcolors()} == {*colours, (255, 255, 255)}
    page = words(job / "map.html")
    assert all(name in page for name in ("scene.tif", "fields.gpkg", "mask.gpkg"))
    assert not re.search(r'private|Données|\.\./|<script|href=|://|src="[^"]', page)
    assert pyplot.get_fignums() == []


def test_a_map_without_its_model_has_no_accuracy_section(scene_path, result, tmp_path):
    by_class = cases.forgetting(hc.rethreshold(result, min_confidence={2: 0.999}))
    path = hc.write_report(by_class, tmp_path / "page.html", scene=scene_path)
    assert "The check on" not in words(path) and "model was not at hand" in words(path)
    assert rows(path, 0)["2"][-1] == "0.999"


@pytest.mark.parametrize("name", ["map.tif", "map.model", "scene.tif", "mask.gpkg"])
def test_inputs_are_not_overwritten(job, name):
    with pytest.raises(hc.InputError, match="one of the inputs"):
        hc.write_report(job / "map.tif", job / name)


def test_another_model_is_refused(job, model):
    with pytest.raises(hc.InputError, match="not the model that made"):
        hc.write_report(job / "map.tif", job / "other.html", model=model)
