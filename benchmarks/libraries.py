"""Maps from spectral libraries, single spectra and one class, beside the spectral angle and ACE.

Name some of the functions in `TRIALS` to run only those.
"""

import sys

import numpy as np
import pandas as pd
import scipy.io
import sets
import spectral
from sklearn.metrics import roc_auc_score

import hyperclass as hc

WIDTH = 40  # of the image that spectra are laid out in


def as_scene(spectra, wavelengths):
    """In their own order, and padded with no data."""
    padded = np.pad(np.float32(spectra), ((0, -len(spectra) % WIDTH), (0, 0)), constant_values=np.nan)
    return hc.open_scene(padded.T.reshape(padded.shape[1], -1, WIDTH), wavelengths=wavelengths)


def as_library(spectra, classes, wavelengths):
    return pd.DataFrame(spectra, columns=[f"{nm:.3f}" for nm in wavelengths]).assign(**{"class": classes})


def layers(scene, model, count=None, **thresholds):
    """Each pixel's class by name, and whether it is kept."""
    result = hc.classify(scene, model, **thresholds).compute()
    codes, rejected = (result[name].values.ravel()[:count] for name in ("class", "rejected"))
    return pd.Series(codes).map(model.legend).to_numpy(), rejected == 0, result


def by_angle(spectra, classes, pixels):
    return np.asarray(classes)[spectral.spectral_angles(pixels[None], spectra)[0].argmin(axis=1)]


def beside_the_angle(spectra, classes, pixels, truth, wavelengths):
    scene = as_scene(pixels, wavelengths)
    model = hc.train(scene, as_library(spectra, classes, wavelengths))
    mapped, kept, result = layers(scene, model, len(truth))
    return {
        "angle": np.mean(by_angle(spectra, classes, pixels) == truth),
        "hyperclass": np.mean(mapped == truth),
        "expected": hc.expected_accuracy(result).overall,
        "kept": kept.mean(),
        "kept and wrong": np.mean(kept & (mapped != truth)),
    }


def urban():
    path = sets.DATA / "libraries/roberts2017_urban"
    library = spectral.envi.open(path.with_suffix(".hdr"), path.with_suffix(".sli"))
    good = np.array(library.metadata["bbl"]) == "1"
    wavelengths = 1000 * np.array(library.bands.centers)[good]
    return library.spectra[:, good] / 1e4, pd.read_csv(path.with_suffix(".csv")), wavelengths


def half_of_the_polygons(table, draw):
    polygons = pd.factorize(table["Polygon_Unit_ID"])[0]
    return np.random.default_rng(draw).random(polygons.max() + 1)[polygons] < 0.5


def field_spectra():
    spectra, table, wavelengths = urban()
    classes, field = table["Level_2"].to_numpy(str), (table["source"] == "asd").to_numpy()
    rows = {}
    for line in ("AVIRIS", "AVIRIS_r20", "AVIRIS_r21", "AVIRIS_r22"):
        flown = table["source"].str.startswith(line).to_numpy() & np.isin(classes, classes[field])
        rows[line] = beside_the_angle(
            spectra[field], classes[field], spectra[flown], classes[flown], wavelengths
        )
    return pd.DataFrame(rows).T


def without_groups():
    """Half of the polygons are the library, with no column that names them. The others are the scene."""
    spectra, table, wavelengths = urban()
    classes, rows = table["Level_2"].to_numpy(str), {}
    for draw in sets.DRAWS:
        own = half_of_the_polygons(table, draw)
        scene, truth = as_scene(spectra[~own], wavelengths), classes[~own]
        model = hc.train(scene, as_library(spectra[own], classes[own], wavelengths))
        mapped, _, result = layers(scene, model, len(truth))
        rows[draw] = {"true": np.mean(mapped == truth), "held out": model.report.accuracy}
        rows[draw]["expected"] = hc.expected_accuracy(result).overall
        for target in (0.1, 0.2):
            kept = layers(scene, model, len(truth), max_error=target)[1]
            rows[draw][f"error at max_error={target}"] = np.mean((mapped != truth)[kept])
    table = pd.DataFrame(rows).T
    return pd.concat([table, table.mean().to_frame("mean").T])


def minerals():
    """Every third specimen of each mineral is in the scene, 20 times, half as bright and with noise."""
    stored = scipy.io.loadmat(sets.DATA / "libraries/USGS_1995_Library.mat")
    spectra, wavelengths = stored["datalib"][:, 3:].T, 1000 * stored["datalib"][:, 0]
    names = pd.Series([bytes(name.astype("uint8")).decode().split()[0] for name in stored["names"][3:]])
    rows, rng = {}, np.random.default_rng(0)
    for fewest in (8, 5, 3):
        chosen = (names.groupby(names).transform("size") >= fewest).to_numpy()
        shown = chosen & (names.groupby(names).cumcount() % 3 == 2).to_numpy()
        pixels, truth = np.repeat(spectra[shown], 20, axis=0) / 2, np.repeat(names[shown].to_numpy(str), 20)
        pixels, own = pixels + rng.normal(0, 0.002, pixels.shape), chosen & ~shown
        rows[f"{names[chosen].nunique()} minerals"] = beside_the_angle(
            spectra[own], names[own].to_numpy(str), pixels, truth, wavelengths
        )
    return pd.DataFrame(rows).T


def jasper():
    stored = scipy.io.loadmat(sets.DATA / "jasper/Jasper.mat")
    cube = np.float32(stored["Y"] / 5000).reshape(-1, 100, 100).transpose(0, 2, 1)
    names = np.array(["tree", "water", "soil", "road"])
    library = pd.DataFrame(stored["GT"], columns=[f"band_{band + 1}" for band in range(len(cube))])
    return cube, library, names, names[stored["S_GT"].argmax(axis=2).ravel()]


def single_spectra():
    cube, library, names, truth = jasper()
    mapped, kept, result = layers(cube, hc.train(cube, library.assign(**{"class": names})))
    angle = by_angle(library.to_numpy(), names, cube.reshape(len(cube), -1).T)
    row = {"angle": np.mean(angle == truth), "hyperclass": np.mean(mapped == truth)}
    row |= {"expected": hc.expected_accuracy(result).overall, "kept": kept.mean()}
    return pd.DataFrame({"Jasper Ridge": row | {"kept and wrong": np.mean(kept & (mapped != truth))}}).T


def detection(cube, labels, spectrum, wanted, tested):
    """AUROC beside ACE and the angle, and what the default threshold finds."""
    result = hc.classify(cube, hc.train(cube, labels)).compute()
    pixels = np.moveaxis(cube, 0, -1).astype(float)
    scores = {
        "angle": -spectral.spectral_angles(pixels, spectrum[None]),
        "ACE": spectral.ace(pixels, spectrum),
        "hyperclass": result["credibility"].values,
    }
    wanted, kept = wanted[tested], result["rejected"].values.ravel()[tested] == 0
    found = {name: roc_auc_score(wanted, score.ravel()[tested]) for name, score in scores.items()}
    return found | {"recall": kept[wanted].mean(), "precision": wanted[kept].mean()}


def one_class():
    """A tenth of one class is labelled, and the other labelled pixels test."""
    split, rows = sets.at_random("indian_pines", 0.1, 0), {}
    cube, test = hc.open_scene(split.scene).values, split.test.ravel()
    for code in (2, 5, 6, 8, 11, 14):
        own = split.train == code
        mean = cube[:, own].mean(axis=1, dtype=float)
        rows[f"Indian Pines {code}"] = detection(cube, split.train * own, mean, test == code, test > 0)
    return pd.DataFrame(rows).T


def one_spectrum():
    cube, library, names, truth = jasper()
    rows = {
        name: detection(
            cube, library.loc[[at]].assign(**{"class": name}), library.loc[at].to_numpy(), truth == name, ...
        )
        for at, name in enumerate(names)
    }
    return pd.DataFrame(rows).T


def top_ten():
    """Accuracy when trained anew on ten bands: the report's first, or ten at random, ten times over."""

    def compared(model, accuracy):
        rng, count = np.random.default_rng(0), len(model.bands)
        top = np.flatnonzero(model.relevances["band"].isin(model.report.bands["band"][:10].to_numpy()))
        drawn = [accuracy(np.sort(rng.choice(count, 10, replace=False))) for _ in range(10)]
        return {"top ten": accuracy(top), "random tens": np.mean(drawn)}

    spectra, table, wavelengths = urban()

    def of_library(bands=slice(None)):
        library = as_library(spectra[:, bands], table["Level_2"], wavelengths[bands])
        scene = as_scene(spectra[:, bands], wavelengths[bands])
        return hc.train(scene, library.assign(polygon=table["Polygon_Unit_ID"]), group="polygon")

    split = sets.at_random("indian_pines", 0.1, 0)
    pines = hc.open_scene(split.scene).load()

    def of_pines(bands):
        true, mapped = split.mapped(hc.classify(pines[bands], hc.train(pines[bands], split.train)))
        return np.mean(true == mapped)

    rows = {
        "urban library, held out": compared(of_library(), lambda bands: of_library(bands).report.accuracy),
        "Indian Pines": compared(hc.train(pines, split.train), of_pines),
    }
    return pd.DataFrame(rows).T


TRIALS = [field_spectra, without_groups, minerals, single_spectra, one_class, one_spectrum, top_ten]

if __name__ == "__main__":
    for trial in TRIALS:
        if trial.__name__ in (sys.argv[1:] or [trial.__name__]):
            print(f"\n{trial.__name__}, %\n{(100 * trial()).round(1).to_string()}")
