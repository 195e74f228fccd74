import json
import re
import runpy
import shutil
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "notebooks"
each_notebook = pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)


def outputs(notebook):
    return [output for cell in notebook["cells"] for output in cell.get("outputs", [])]


def pictures(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs(notebook))


@each_notebook
def test_it_is_saved_with_its_pictures_and_no_local_path(path):
    notebook = json.loads(path.read_text("utf-8"))
    assert pictures(notebook) >= 2
    for output in outputs(notebook):
        text = "".join(output.get("text") or output["data"]["text/plain"])
        assert not re.search(r"(?<![\w./])/\w+/|[A-Z]:\\", text)


@pytest.mark.system
@each_notebook
def test_it_runs(path, shipped, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND")  # so that the kernel shows its pictures
    shutil.copytree(shipped, tmp_path / "data")
    (tmp_path / "notebooks").mkdir()
    fresh = runpy.run_path(str(FOLDER / "refresh.py"))["run"](path, tmp_path / "notebooks")
    assert pictures(fresh) == pictures(json.loads(path.read_text("utf-8")))
