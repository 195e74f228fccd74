"""MATLAB files, as scenes and as labels."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_array_equal

from hyperclass import InputError, classify, open_scene, train

TRUTH = np.repeat([[1] * 9 + [0] * 2 + [2] * 13], 20, 0).astype("uint8")
CUBE = np.random.default_rng(0).normal(1000.0 * TRUTH[..., None], 10, (*TRUTH.shape, 5)).astype("float32")
VALUES = CUBE.transpose(2, 0, 1)


def save(path, version, **variables):
    if not version.startswith("7.3"):
        scipy.io.savemat(
            path, variables, format="4" if version == "4" else "5", do_compression=version == "7"
        )
        return path
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            file.create_dataset(name, data=np.atleast_2d(value).T, compression=version[4:] or None)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    return path


@pytest.mark.parametrize("version", ["6", "7", "7.3", "7.3 gzip"])
def test_a_cube_and_its_truth_in_one_file(tmp_path, version):
    path = save(tmp_path / "site.MAT", version, cube=CUBE, truth=TRUTH, wavelength=np.arange(400, 900, 100))
    with pytest.warns(match="taken as nanometres"):
        scene = open_scene(path, chunks=7)
    assert_array_equal(scene, VALUES)
    assert scene.wavelength.values.tolist() == [400, 500, 600, 700, 800]
    assert_array_equal(open_scene(f"{path}|layername=truth")[0], TRUTH)


@pytest.mark.parametrize("version", ["4", "7", "7.3"])
@pytest.mark.parametrize("turned", [False, True])
def test_a_list_of_pixels_runs_down_the_columns(tmp_path, version, turned):
    pixels = CUBE.reshape(-1, 5, order="F")
    path = save(tmp_path / "a.mat", version, Y=pixels.T if turned else pixels, nRow=20, nCol=24)
    assert_array_equal(open_scene(path), VALUES)


def test_a_field_of_a_struct(tmp_path):
    assert_array_equal(open_scene(save(tmp_path / "a.mat", "7", hsi={"Data": CUBE, "name": "x"})), VALUES)


@pytest.mark.filterwarnings("ignore::hyperclass.InputWarning")
@pytest.mark.parametrize("version", ["4", "7.3"])
def test_training_on_named_variables(tmp_path, version):
    scene = f"{save(tmp_path / 'a.mat', '7.3', raw=CUBE[::-1, ::-1], corrected=CUBE)}|layername=corrected"
    labels = save(tmp_path / "b.mat", version, train=TRUTH.astype(float), test=3 - TRUTH)
    with pytest.raises(InputError, match=r"b.mat\|layername=NAME.*train \(20 x 24 x 1\)"):
        train(scene, labels)
    mapped = classify(scene, train(scene, f"{labels}|layername=train"))["class"].values
    assert_array_equal(mapped[TRUTH > 0], TRUTH[TRUTH > 0])


def test_refusals(tmp_path):
    path = save(tmp_path / "a.mat", "7", one=CUBE, other=CUBE)
    with pytest.raises(InputError, match=r"several variables.*one \(20 x 24 x 5\), other"):
        open_scene(path)
    with pytest.raises(InputError, match="no fitting variable third"):
        open_scene(f"{path}|layername=third")
    path.write_bytes(path.read_bytes()[:400])
    with pytest.raises(InputError, match=r"Cannot read the MATLAB file.*cut short"):
        open_scene(path)


def test_jasper_ridge(real):
    path = real / "jasper/Jasper.mat"
    with pytest.raises(InputError, match=r"Y \(100 x 100 x 198\)"):
        open_scene(path)
    # The file holds the fractions twice: as a cube, and as a list of pixels.
    assert_array_equal(open_scene(f"{path}|layername=A"), open_scene(f"{path}|layername=S_GT"))
    assert_array_equal(open_scene(f"{path}|layername=Y")[:, 3, 7], scipy.io.loadmat(path)["Y"][:, 703])


@pytest.mark.parametrize("release", ["4.2c_SOL2", "6.1_SOL2", "7.4_GLNX86"])
def test_files_that_matlab_wrote(release):
    path = Path(scipy.io.__file__).parent / f"matlab/tests/data/testmatrix_{release}.mat"
    if not path.exists():
        pytest.skip("this SciPy comes without its test data")
    assert_array_equal(open_scene(path)[0], [[1, 2, 3, 4, 5], [2, 0, 0, 0, 0], [3, 0, 0, 0, 0]])
