from colorsys import rgb_to_hsv
from itertools import combinations

import numpy as np
import pytest

from hyperclass import InputError
from hyperclass.core.palette import AMBIGUOUS, UNKNOWN, class_colours, to_rgb

XYZ_OF_SRGB = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def cielab(colour):
    rgb = np.array(to_rgb(colour)) / 255
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    x, y, z = np.cbrt(XYZ_OF_SRGB @ linear / XYZ_OF_SRGB.sum(axis=1))
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def test_thirty_classes_and_the_rejections_are_told_apart():
    colours = [*class_colours({code: f"forest {code}" for code in range(30)}).values(), AMBIGUOUS, UNKNOWN]
    assert min(np.linalg.norm(cielab(a) - cielab(b)) for a, b in combinations(colours, 2)) > 20


def test_a_thousand_classes_all_differ():
    assert len(set(class_colours({code: str(code) for code in range(1000)}).values())) == 1000


def test_water_is_blue_and_forest_green():
    colours = class_colours({1: "Dense_Forest", 2: "rice", 3: "open water"})
    assert [np.argmax(to_rgb(colours[code])) for code in (1, 3)] == [1, 2]


@pytest.mark.parametrize("count", [3, 16, 60])
def test_only_water_is_blue(count):
    def blues(legend):
        shades = {code: rgb_to_hsv(*to_rgb(colour)) for code, colour in class_colours(legend).items()}
        return [code for code, (hue, *_) in shades.items() if 175 < 360 * hue < 250]

    legend = {code: f"watermelon {code}" for code in range(count)}
    assert blues(legend) == [] and blues(legend | {2: "Water"}) == [2]


def test_the_other_colours_keep_their_places():
    assert list(class_colours(dict(enumerate("abcd"))).values())[1:] == ["#1b7837", "#e8d77a", "#c8372d"]


def test_chosen_colours_are_kept_and_not_imitated():
    legend = {1: "Soil", 2: "water", 3: "1", 4: "road"}
    colours = class_colours(legend, {"soil ": "#2C6CC4", "1": "navy", "4": "#f00"})
    assert [colours[code] for code in (1, 3, 4)] == ["#2c6cc4", "#000080", "#ff0000"]
    assert np.linalg.norm(cielab(colours[1]) - cielab(colours[2])) > 20


@pytest.mark.parametrize(
    ("chosen", "message"), [({"sea": "red"}, "no class 'sea'.*water"), ({1: "bleu"}, "bleu")]
)
def test_wrong_colours_are_refused(chosen, message):
    with pytest.raises(InputError, match=message):
        class_colours({1: "water"}, chosen)
