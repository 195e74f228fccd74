"""Run the notebooks and save their outputs, and draw the README's picture anew."""

import base64
import io
import subprocess
import sys
import tempfile
from pathlib import Path

import nbclient
import nbformat
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
WIDGET = "application/vnd.jupyter.widget-view+json"


def run(path: Path, folder: Path) -> nbformat.NotebookNode:
    """The notebook as it is committed: with small pictures, and without widgets, which need a kernel."""
    notebook = nbformat.read(path, as_version=4)
    nbclient.execute(
        notebook, cwd=folder, record_timing=False, store_widget_state=False, coalesce_streams=True
    )
    for cell in notebook.cells:
        for shown in (output.get("data", {}) for output in cell.get("outputs", [])):
            shown.pop(WIDGET, None)
            if "image/png" in shown:
                shown["image/png"] = base64.b64encode(small(base64.b64decode(shown["image/png"]))).decode()
    return notebook


def small(png: bytes) -> bytes:
    picture, smaller = Image.open(io.BytesIO(png)).convert("RGB"), io.BytesIO()
    picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1000).save(smaller, "png", optimize=True)
    return smaller.getvalue()


def draw_comparison(scene: str, labels: str, name: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "hyperclass", "map", scene, labels, "-o", f"{folder}/map.tif"]
        subprocess.run(command, cwd=ROOT / "data", check=True)
        (ROOT / "docs" / "images" / name).write_bytes(small(Path(folder, "map.png").read_bytes()))


if __name__ == "__main__":
    draw_comparison("north_carolina/B[1-5].tif", "north_carolina/training.gpkg", "compare.png")
    draw_comparison("indian_pines/scene.tif", "indian_pines/fields.gpkg", "compare-indian-pines.png")
    for path in sorted(ROOT.glob("notebooks/*.ipynb")):
        nbformat.write(run(path, path.parent), path)
