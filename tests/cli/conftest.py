import copy

import cases
import pytest
from typer.testing import CliRunner

from hyperclass.cli import app


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the command in the test's folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, status=0):
        outcome = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert outcome.exit_code == status, outcome.output
        return outcome

    return invoke


@pytest.fixture
def model_path(model, tmp_path):
    """A file of the clean model that leaves the shared one unsaved."""
    copy.copy(model).save(tmp_path / "crops.model")
    return tmp_path / "crops.model"


@pytest.fixture
def new_scene(tmp_path):
    def write(name, values=None):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        return cases.write_raster(
            path, cases.cube() if values is None else values, cases.NAMES, cases.WAVELENGTHS
        )

    return write
