import json
import subprocess
import sys
from pathlib import Path

import cases
import pytest
from qgis_builds import BUILDS, command_in

import hyperclass as hc

# The desktop is to ask no server for news, fonts or updates.
PROFILE = """
[core]
NewsFeed\\httpsfeedqgisorg\\disabled=true
httpsfeedqgisorg\\disabled=true
[fonts]
downloadMissingFonts=false
[plugin-manager]
automatically-check-for-updates=false
"""


@pytest.fixture(scope="session")
def plugin_zip(tmp_path_factory):
    path = tmp_path_factory.mktemp("plugin") / "hyperclass.zip"
    subprocess.run([sys.executable, "-m", "hyperclass", "qgis-plugin", "-o", path], check=True)
    return path


@pytest.fixture(scope="session")
def job(tmp_path_factory, scene_path):
    """A scene with named labels, their model and its map, in a folder with an awkward name."""
    (folder := tmp_path_factory.mktemp("job") / "-é & $x 'co'").mkdir()
    (folder / "scene.tif").write_bytes(scene_path.read_bytes())
    fields = cases.polygons().rename(columns={"class": "cover"})
    fields["cover"] = fields["cover"].map({1: "bare <b>soil", 2: "forêt", 3: "water"})
    fields.assign(crop=list("ab") * 15).to_file(folder / "fields.gpkg", VERSION="1.2")
    model = hc.train(folder / "scene.tif", folder / "fields.gpkg", field="cover")
    model.save(folder / "map.model")
    hc.write(hc.classify(folder / "scene.tif", model), folder / "map.tif")
    return folder


@pytest.fixture(scope="module", params=BUILDS)
def build(request):
    return request.param


@pytest.fixture(scope="module")
def session(build, plugin_zip, tmp_path_factory):
    """QGIS's desktop, with the plugin installed from its ZIP. It does what in_desktop.py is asked."""
    home = tmp_path_factory.mktemp("qgis")
    (settings := home / "profiles/default/QGIS/QGIS3.ini").parent.mkdir(parents=True)
    settings.write_text(PROFILE)
    (home / "hyperclass.py").write_text("raise SystemExit('imported from where QGIS was started')")
    script = Path(__file__).with_name("in_desktop.py")
    options = ["--nologo", "--noversioncheck", "--profiles-path", home, "--code", script]
    command = ["xvfb-run", "-a", *command_in(build, "qgis", QT_QPA_PLATFORM="xcb"), *options]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=home
    ) as qgis:

        def ask(action, *arguments, **keywords):
            print(json.dumps([action, arguments, keywords], default=str), file=qgis.stdin, flush=True)
            for line in qgis.stdout:
                if line.startswith('{"answer"'):
                    answer = json.loads(line)
                    assert "failure" not in answer, answer["failure"]
                    return answer["answer"]
                print(line.strip(), end="")
            pytest.fail("QGIS has ended.")

        ask.home = home
        ask("install", plugin_zip)
        yield ask


@pytest.fixture
def desktop(session, job):
    """With a project that holds the layers `scene` and `fields`."""
    session("new_project", job / "scene.tif", job / "fields.gpkg")
    return session
