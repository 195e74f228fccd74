import json
import pickle
import zipfile
from pathlib import Path

import cases
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hyperclass as hc
from hyperclass.core.results import LAYERS, MapInfo
from hyperclass.model import model_file

STORED = sorted((Path(__file__).parents[1] / "stored").glob("format-*"))


@pytest.fixture(scope="module")
def saved(scene_path, labels_path, tmp_path_factory):
    return hc.train(scene_path, labels_path).save(tmp_path_factory.mktemp("model") / "clean.model")


def rewritten(saved, path, **changes):
    with np.load(saved) as arrays, path.open("wb") as file:
        np.savez(file, **(dict(arrays) | changes))
    return path


@pytest.mark.slow
@settings(max_examples=8)
@given(
    names=st.lists(st.text(st.characters(categories=["L", "S", "P"]), min_size=1), min_size=3, max_size=3),
    metric=st.sampled_from(["relevance", "matrix"]),
    context=st.sampled_from([1, 3]),
    per_class=st.booleans(),
    normalise=st.booleans(),
)
def test_a_saved_model_is_the_same_model(scene_path, saved, names, **options):
    labels = cases.polygons()[:9]
    labels["class"] = [f"{code} {names[code - 1]}" for code in labels["class"]]
    model = hc.train(scene_path, labels, colours={1: "navy"}, **options)
    loaded = hc.load_model(model.save(saved.with_name("any.model")))
    assert (loaded.id, loaded.legend, loaded.colours) == (model.id, model.legend, {1: "#000080"})
    assert str(loaded.report) == str(model.report)
    assert loaded.locations[0].grid == model.locations[0].grid
    assert hc.classify(scene_path, loaded, p_values=True).identical(
        hc.classify(scene_path, model, p_values=True)
    )


@given(share=st.floats(0, 0.999), cut=st.booleans())
def test_a_damaged_file_is_refused_or_gives_the_same_model(saved, model, share, cut):
    data = bytearray(saved.read_bytes())
    at = int(share * len(data))
    data[at:] = b"" if cut else bytes([data[at] ^ 0x55]) + data[at + 1 :]
    damaged = saved.with_name("damaged.model")
    damaged.write_bytes(data)
    try:
        loaded = hc.load_model(damaged)
    except hc.InputError as error:
        assert "damaged.model" in str(error)
    else:  # a ZIP has bytes that nothing reads
        assert not cut and loaded.id == model.id


def test_a_later_format_is_refused_with_both_versions(saved, tmp_path):
    facts = np.frombuffer(json.dumps({"format": 7}).encode(), "uint8")
    with pytest.raises(hc.InputError, match=r"format 7.*format 2"):
        hc.load_model(rewritten(saved, tmp_path / "later.model", facts=facts))


def test_arrays_that_do_not_fit_together_are_refused(saved, tmp_path):
    with pytest.raises(hc.InputError, match="damaged"):
        hc.load_model(
            rewritten(saved, tmp_path / "odd.model", **{"pixel.starts": np.array([0, 1, 2, 10**6])})
        )


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_loading_unpickles_nothing(saved, tmp_path):
    (tmp_path / "pickled.model").write_bytes(pickle.dumps(Touch(tmp_path / "ran")))
    rewritten(saved, tmp_path / "inside.model", cap=np.array([Touch(tmp_path / "ran")]))
    for name in ("pickled.model", "inside.model"):
        with pytest.raises(hc.InputError, match="not a hyperclass model"):
            hc.load_model(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_a_model_past_the_size_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_MODEL_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "big.model", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("facts.npy", bytes(2000))
    with pytest.raises(hc.InputError, match="at most 1,000"):
        hc.load_model(tmp_path / "big.model")


def test_a_model_is_not_saved_over_what_it_was_trained_on(model, scene_path, labels_path):
    for path in (scene_path, labels_path):
        with pytest.raises(hc.InputError, match="one of the inputs"):
            model.save(path)


def test_the_current_format_has_stored_files():
    assert STORED[-1].name == f"format-{model_file.FORMAT_VERSION}"


@pytest.mark.parametrize("name", ["plain", "context"])
@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_files_of_every_released_format_open_whole(folder, name):
    """Never write these files again: they stand for the ones that users have kept."""
    model, stored = hc.load_model(folder / f"{name}.model"), hc.open_map(folder / f"{name}.tif")
    info = MapInfo.of(stored)
    assert model.legend == info.legend == {1: "bare soil", 2: "forêt", 3: "water"}
    assert (model.thresholds, model.id, model.colours) == (info.thresholds, info.model_id, {3: "#000080"})
    assert model.report.classes["groups"].sum() == 30 and len(model.locations[0].rows) == 30 * 36
    again = hc.classify(folder / "scene.tif", model)
    for layer in LAYERS:  # another processor may round a score into the next step
        assert np.isclose(again[layer], stored[layer], atol=0.005).mean() > 0.999
    assert hc.rethreshold(stored, max_error=0.2)["rejected"].mean() < 0.5


@pytest.mark.filterwarnings("ignore::hyperclass.InputWarning")
@pytest.mark.parametrize("name", ["season", "library", "one-class"])
def test_models_of_format_2_give_their_maps(name, shipped):
    """Never write these again either."""
    folder, farm = STORED[1], shipped / "simulated_farmland"
    scene = [farm / "2024", farm / "elevation.tif"] if name == "season" else folder / "scene.tif"
    again, stored = hc.classify(scene, folder / f"{name}.model"), hc.open_map(folder / f"{name}.tif")
    assert MapInfo.of(stored).date == MapInfo.of(again).date
    for layer in LAYERS:
        assert np.isclose(again[layer], stored[layer], atol=0.005).mean() > 0.999
