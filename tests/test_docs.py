"""The manual's examples run, and its links and names are real."""

import doctest
import inspect
import re
import shlex
import subprocess
import sys
from pathlib import Path

import geopandas as gpd
import pytest
import rasterio
from matplotlib import pyplot

import hyperclass as hc
from hyperclass.model.report import Report
from hyperclass.plot.explorer.widget import Explorer

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.fixture
def in_a_clone(shipped, tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(shipped)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_the_reference_has_every_name_and_the_real_arguments():
    text = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in hc.__all__ if not re.search(rf"`(hc\.)?{name}\b", text)] == []
    for name, arguments in re.findall(r"^\| `(\w+)\((.*?)\)`", text, re.MULTILINE):
        if name in hc.__all__:
            assert re.findall(r"\w+", arguments) == list(inspect.signature(getattr(hc, name)).parameters)


@pytest.mark.system
@pytest.mark.filterwarnings("ignore::hyperclass.InputWarning")
def test_the_python_examples_run(in_a_clone):
    from distributed import LocalCluster

    names = {}
    exec(*blocks(ROOT / "docs/guide.md", "python"), names)  # other pages take its scene, model and result
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        for page in PAGES:
            own = dict(names)
            for block in blocks(page, "python"):
                exec(re.sub(r"tcp://[\w.:-]+", cluster.scheduler_address, block), own)
    assert all(Path(name).exists() for name in ("out/map.qlr", "map.zarr", "map.html"))


@pytest.mark.system
def test_the_readme_s_first_map_is_clean(in_a_clone):
    words = shlex.split(blocks(ROOT / "README.md", "sh")[0].partition("&&")[2])
    said = subprocess.run([sys.executable, "-m", *words], check=True, capture_output=True, text=True)
    assert not re.search("Warning|Note", said.stdout + said.stderr)
    with rasterio.open("out/map.classes.tif") as classes, rasterio.open("out/map.rgb.tif") as colour:
        assert (
            len(set(classes.read(1, masked=True).compressed())) == gpd.read_file(words[3])["class"].nunique()
        )
        assert (colour.read(1) > 0).tolist() == hc.open_map("out/map.tif")["class"].notnull().values.tolist()


@pytest.mark.system
def test_the_guide_s_job_runs(in_a_clone):
    def fill_in(path):
        """In place of an analyst: each point gets the class that the map has there."""
        points, legend = gpd.read_file(path), hc.load_model("out/map.model").legend
        with rasterio.open("out/map.tif") as file:
            places = points.to_crs(file.crs).get_coordinates().to_numpy()
            points["class"] = [legend[code] for (code,) in file.sample(places, 1)]
        points.to_file(path, layer=gpd.list_layers(path)["name"][0])

    for block in blocks(ROOT / "docs/guide.md", "sh"):
        words = shlex.split(block)
        subprocess.run([sys.executable, "-m", *words], check=True)
        if words[1] == "sample":
            fill_in(words[-1])
    assert "area_ha" in Path("out/accuracy.csv").read_text("utf-8")


@pytest.mark.system
def test_the_job_of_two_years_runs(in_a_clone):
    for block in blocks(ROOT / "docs/seasons.md", "sh"):
        subprocess.run([sys.executable, "-m", *shlex.split(block)], check=True)
    assert gpd.read_file("out/2024.gpkg").area.sum() == pytest.approx(72**2 * 20**2)


def public_functions():
    found = [getattr(module, name) for module in (hc, hc.plot) for name in module.__all__]
    for kind in (*filter(inspect.isclass, found), Report, Explorer):
        found += [getattr(kind, name) for name in vars(kind) if not name.startswith("_")]
    called = filter(inspect.isroutine, filter(callable, found))
    return [item for item in called if item.__module__.startswith("hyperclass")]


def test_every_public_function_says_what_it_returns_and_has_an_example():
    texts = {item.__qualname__: item.__doc__ or "" for item in public_functions()}
    assert len(texts) > 35
    assert [name for name, text in texts.items() if "Returns" not in text or ">>>" not in text] == []


@pytest.mark.system
@pytest.mark.filterwarnings("ignore::hyperclass.InputWarning")
def test_the_docstrings_examples_run(in_a_clone):
    names, runner = {}, doctest.DocTestRunner()
    for item in (hc, hc.SRNG, *public_functions()):
        examples = doctest.DocTestParser().get_doctest(item.__doc__, names, item.__name__, None, None)
        runner.run(examples, clear_globs=False)
        names = examples.globs if item in (hc, hc.SRNG) else names
        pyplot.close("all")
    assert runner.failures == 0 and runner.tries > 40
