"""Installed outside the checkout, the package maps a scene."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import hyperclass as hc

ROOT = Path(__file__).parents[1]

pytestmark = pytest.mark.system


def run(*words, **options):
    return subprocess.run(
        list(map(str, words)), check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


def assert_maps(command, folder, **options):
    data = ROOT / "data/north_carolina"
    said = run(
        *command, "map", data / "B[1-5].tif", data / "training.gpkg", "-o", "map.tif", cwd=folder, **options
    )
    assert "held-out accuracy" in said
    assert hc.open_map(folder / "map.tif")["class"].count() == 183_418


def test_from_a_git_url_with_only_its_own_requirements(tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", "-q", "--no-compile", f"git+{ROOT.as_uri()}")
    assert_maps([tmp_path / "venv/bin/hyperclass"], tmp_path)


def test_from_a_wheel_where_nothing_can_be_cached(tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("hyperclass_eo-*.whl")
    data = {
        f"hyperclass/{name}"
        for name in ("py.typed", "__init__.pyi", "plot/__init__.pyi", "qgis_plugin/icon.svg")
    }
    assert data <= set(zipfile.ZipFile(wheel).namelist())
    site = tmp_path / "site"
    run(sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile", "--target", site, wheel)
    # A file in each cache folder's place stops even root from writing there.
    for package in list(site.rglob("__init__.py")):
        package.with_name("__pycache__").touch()
    (tmp_path / "home").touch()
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA", "XDG"))}
    environment = inherited | {"PYTHONPATH": str(site), "HOME": str(tmp_path / "home")}
    assert_maps([sys.executable, "-m", "hyperclass"], tmp_path, env=environment)
    assert str(site) in run(
        sys.executable, "-c", "import hyperclass as h; print(h)", env=environment, cwd=tmp_path
    )
