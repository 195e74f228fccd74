import ast
import json
import re
import zipfile
from pathlib import Path

import typer
from typer.testing import CliRunner

from hyperclass.cli import app
from hyperclass.cli.tool_list import tools
from hyperclass.qgis_plugin import environments


def build(path):
    return CliRunner().invoke(app, ["qgis-plugin", "-o", str(path)], catch_exceptions=False)


def test_every_option_is_a_parameter_that_the_command_knows():
    commands = typer.main.get_command(app).commands
    assert {tool["command"] for tool in tools()} == set(commands) - {"qgis-plugin"}
    for tool in tools():
        specs, defined = tool["parameters"], commands[tool["command"]].params
        own = {
            name for option in defined for name in (*option.opts, *option.secondary_opts) if name[:2] == "--"
        }
        assert {spec[key] for spec in specs for key in ("option", "negation") if spec[key]} == own - {
            "--json"
        }
        assert len({spec["name"] for spec in specs}) == len(defined) - 1
        assert all(re.fullmatch(r"[A-Z_]+", spec["name"]) for spec in specs)
        assert not any(spec["advanced"] for spec in specs if spec["required"] or not spec["option"])
        assert all(spec["choices"] for spec in specs if spec["kind"] == "output")


def test_the_zip_stands_alone_and_holds_no_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("GDAL_HTTP_BEARER", "hush")
    monkeypatch.setenv("PYTHONPATH", "here")
    build(tmp_path / "plugin.zip")
    with zipfile.ZipFile(tmp_path / "plugin.zip") as archive:
        files = {
            name.removeprefix("hyperclass_qgis/"): archive.read(name).decode() for name in archive.namelist()
        }
    assert {"__init__.py", "metadata.txt", "icon.svg"} < set(files) and "hush" not in "".join(files.values())
    assert json.loads(files["tools.json"])["variables"]["PYTHONPATH"] == str(Path("here").absolute())
    for name in filter(lambda name: name.endswith(".py"), files):
        ast.parse(files[name], feature_version=(3, 9))
        assert not re.search(r"PyQt[56]", files[name])


def test_only_an_earlier_plugin_is_replaced(tmp_path):
    assert [build(tmp_path / "plugin.zip").exit_code for _ in range(2)] == [0, 0]
    with zipfile.ZipFile(tmp_path / "mine.zip", "w") as archive:
        archive.writestr("notes.txt", "mine")
    assert "would be lost" in build(tmp_path / "mine.zip").stderr
    assert "End it in .zip" in build(tmp_path / "plugin").stderr


def test_the_settings_for_servers_pass_and_those_for_qgis_s_libraries_do_not():
    passing = dict.fromkeys(
        ["HOME", "AWS_PROFILE", "HTTPS_PROXY", "GDAL_HTTP_PROXY", "NUMBA_CACHE_DIR"], "own"
    )
    leaking = dict.fromkeys(
        ["PATH", "PYTHONHOME", "GDAL_DRIVER_PATH", "PROJ_NETWORK", "DYLD_LIBRARY_PATH"], "qgis"
    )
    _, variables = environments.launch("elsewhere", passing | leaking)
    assert passing.items() <= variables.items() and "qgis" not in variables.values()
