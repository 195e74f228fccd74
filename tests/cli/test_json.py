import json
from pathlib import Path

import cases
import numpy as np
import pytest
import typer

import hyperclass as hc
from hyperclass.cli import app
from hyperclass.cli.events import json_lines, tell
from hyperclass.core.progress import announce


@pytest.fixture
def events(run):
    """Every line must be strict JSON, with nothing said elsewhere."""

    def invoke(*arguments, status=0):
        outcome = run(*arguments, "--json", status=status)
        assert outcome.stderr == "" and outcome.stdout.isascii()
        return [json.loads(line, parse_constant=pytest.fail) for line in outcome.stdout.splitlines()]

    return invoke


def test_every_command_takes_it():
    commands = typer.main.get_command(app).commands.values()
    assert all(any("--json" in option.opts for option in command.params) for command in commands)


def test_results_hold_the_figures_of_the_files(events, run, scene_path, labels_path, model_path, result):
    *steps, told = events("classify", scene_path, model_path, "-o", "été/map.tif")
    assert steps[-1] == {"event": "progress", "step": "Mapping", "done": 1, "total": 1}
    assert told["output"] == str(Path("été/map.tif").absolute())
    assert sorted(told["files"]) == sorted(map(str, Path("été").absolute().iterdir()))
    kept = result["class"].where(result["rejected"] == 0)
    assert {c["code"]: c["pixels"] for c in told["classes"]} == {c: (kept == c).sum() for c in (1, 2, 3)}
    assert told["expected_accuracy"]["overall"] == pytest.approx(hc.expected_accuracy(result).overall)

    def last(command, *rest):
        return events(command, "été/map.tif", *rest)[-1]

    assert last("expected-accuracy")["expected_accuracy"] == told["expected_accuracy"]
    assert last("rethreshold", "-o", "all.tif", "--min-confidence", "0")["ambiguous"] == 0
    assert last("sample", "-o", "points.gpkg", "--size", "20")["points"] == 20
    assert last("parcels", labels_path, "-o", "parcels.gpkg")["parcels"] == 30
    assert last("assess", labels_path, "--include-training")["overall_accuracy"] > 0.95
    assert Path(last("export", "-o", "finished.tif")["output"]).is_file()
    assert sum(row["pixels"] for row in last("change", "all.tif", "-o", "change.tif")["table"]) == 64 * 64
    described = events("info", "été/map.tif", model_path, scene_path)
    assert [entry["kind"] for entry in described] == ["map", "model", "scene"]
    assert run("info", model_path).stdout.split() == described[1]["text"].split()


def test_warnings_and_errors_are_events(events, new_scene, model_path):
    new_scene("dark.tif", cases.cube() * 0.5)
    told = events("classify", "dark.tif", "absent.tif", model_path, "-o", "maps", status=1)
    said = {entry["event"]: entry for entry in told}
    assert "unlike" in said["warning"]["message"] and "absent.tif does not exist" in said["error"]["message"]
    assert (told[-1]["scenes"], told[-1]["failed"]) == (2, 1)


def test_a_long_step_is_told_once_for_each_percent(capsys):
    with json_lines():
        for done in range(5001):
            announce("Counting", done, 5000)
    lines = capsys.readouterr().out.splitlines()
    assert [json.loads(line)["done"] for line in lines] == list(range(0, 5001, 50))


def test_an_unknown_figure_is_null(capsys):
    with json_lines():
        tell("Nothing is kept.", kept=np.float32("nan"))
    assert json.loads(capsys.readouterr().out)["kept"] is None
