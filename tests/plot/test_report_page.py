import base64
import io
import re
import shutil
from html import unescape

import cases
import pytest
from matplotlib import pyplot
from PIL import Image

import hyperclass as hc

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


def rows(path):
    lines = (re.findall(r"<td>(?:<i .*?</i>)?(.*?)</td>", row) for row in words(path).split("<tr>"))
    return {unescape(cells[0]): cells[1:] for cells in lines if cells}


def test_the_tables_count_the_map(job):
    result, model, table = (
        hc.open_map(job / "map.tif").compute(),
        hc.load_model(job / "map.model"),
        rows(job / "map.html"),
    )
    for code, name in model.legend.items():
        kept = int(((result["class"] == code) & (result["rejected"] == 0)).sum())
        assert table[name] == [str(code), f"{kept:,}", f"{kept / int(result['class'].count()):.1%}"]
    unknown = int((result["credibility"] < model.thresholds.min_credibility).sum())
    assert table["Unknown: no class fits"][1] == f"{unknown:,}"
    assert table["Ambiguous: two classes fit"][1] == f"{int(result['rejected'].sum()) - unknown:,}"
    assert (table["metric"], table["min_confidence"], table["hyperclass"]) == (
        ["matrix"],
        ["0.998"],
        [hc.__version__],
    )
    assert f"{model.report.accuracy:.1%} overall" in words(job / "map.html")


def test_the_page_stands_alone_and_keeps_secrets(job):
    pictures = re.findall(r'src="data:image/png;base64,([^"]+)"', (job / "map.html").read_text("utf-8"))
    assert [Image.open(io.BytesIO(base64.b64decode(picture))).width > 1000 for picture in pictures] == [
        True,
        True,
    ]
    page = words(job / "map.html")
    assert all(name in page for name in ("scene.tif", "fields.gpkg", "mask.gpkg"))
    assert not re.search(r'private|Données|\.\./|<script|href=|://|src="[^"]', page)
    assert pyplot.get_fignums() == []


def test_a_map_without_its_model_has_no_accuracy_section(scene_path, result, tmp_path):
    by_class = cases.forgetting(hc.rethreshold(result, min_confidence={2: 0.999}))
    path = hc.write_report(by_class, tmp_path / "page.html", scene=scene_path)
    assert "Held-out accuracy" not in words(path)
    assert rows(path)["min_confidence for 2"] == ["0.999"]


@pytest.mark.parametrize("name", ["map.tif", "map.model", "scene.tif", "mask.gpkg"])
def test_inputs_are_not_overwritten(job, name):
    with pytest.raises(hc.InputError, match="one of the inputs"):
        hc.write_report(job / "map.tif", job / name)


def test_another_model_is_refused(job, model):
    with pytest.raises(hc.InputError, match="not the model that made"):
        hc.write_report(job / "map.tif", job / "other.html", model=model)
