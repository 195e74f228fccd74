"""`rename` and `legend`."""

import cases
import numpy as np
import pytest

import hyperclass as hc
from hyperclass.geo.grid import Grid
from hyperclass.labels.label_sources import read_labels
from hyperclass.labels.renaming import Renaming
from hyperclass.model.legend_sources import given_legend

GRID = Grid(64, 64, cases.TRANSFORM, cases.polygons().crs)
NAMES = {1: "soil", 2: "forest", 3: "water"}


def named():
    fields = cases.polygons()
    return fields.assign(**{"class": fields["class"].map(NAMES)})


def names_of(samples):
    """What each of the true classes has become."""
    true = cases.truth()[samples["row"], samples["col"]]
    return {
        int(t): (int(code), samples.legend[code]) for t, code in set(zip(true, samples["code"], strict=True))
    }


@pytest.mark.parametrize("source", [cases.polygons, cases.truth])
@pytest.mark.parametrize(
    ("rename", "expected"),
    [
        ({3: "dark", "2": "dark"}, {1: (1, "1"), 2: (2, "dark"), 3: (2, "dark")}),
        ({3: 1, 2: None}, {1: (1, "1"), 3: (1, "1")}),
        ({1: 2, 2: 1}, {1: (2, "2"), 2: (1, "1"), 3: (3, "3")}),
    ],
)
def test_numbers_are_renamed_merged_and_dropped(source, rename, expected):
    assert names_of(read_labels(source(), GRID, rename=Renaming(rename))) == expected


def test_names_are_renamed_merged_and_dropped(scene_path, recwarn):
    merged = read_labels(named(), GRID, rename=Renaming({"Soil": "land", "forest": "land"}))
    assert names_of(merged) == {1: (1, "land"), 2: (1, "land"), 3: (2, "water")}
    dropped = read_labels(named(), GRID, rename=Renaming({"forest": None}))
    assert names_of(dropped) == {1: (1, "soil"), 3: (2, "water")}
    assert not [warning for warning in recwarn if warning.category is hc.InputWarning]
    with pytest.raises(hc.InputError, match=r"'forrest', which the labels do not have.*forest"):
        hc.train(scene_path, named(), rename={"forrest": "wood"})


def test_a_class_keeps_its_code_and_colour_in_a_year_that_lacks_another(scene_path, tmp_path):
    quick = {"metric": "euclidean"}
    first = hc.train(scene_path, cases.polygons(), legend=NAMES, colours={"water": "navy"}, **quick)
    assert first.legend == NAMES
    hc.write(hc.classify(scene_path, first), tmp_path / "first.tif")
    assert given_legend(tmp_path / "first.tif") == given_legend(first.save(tmp_path / "first.model"))
    rename = {"forest": "burnt", "soil": None}
    second = hc.train(scene_path, named(), rename=rename, legend=tmp_path / "first.tif", **quick)
    assert second.legend == {3: "water", 4: "burnt"} and second.colours[3] == "#000080"
    truth = np.where(cases.truth() == 1, 0, cases.truth())
    with pytest.warns(hc.InputWarning, match="trained on"):
        found = hc.assess(hc.classify(scene_path, second), truth, reference_legend=NAMES, rename=rename)
    assert found.overall_accuracy > 0.99


@pytest.mark.parametrize("legend", [{1: "a", 2: "A"}, {"a": "b"}, "gone.model", 3])
def test_a_legend_that_is_none_is_refused(legend):
    assert given_legend({"b": 2, "a": 1}).names == {1: "a", 2: "b"}
    with pytest.raises(hc.InputError, match="legend"):
        given_legend(legend)
