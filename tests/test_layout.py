"""The package's shape, and what it leaves alone in the process that imports it."""

import ast
import graphlib
import subprocess
import sys
from collections import Counter
from importlib.util import resolve_name
from pathlib import Path

import cases
import pytest

import hyperclass as hc

PACKAGE = Path(hc.__file__).parent
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imported_by(name):
    """Also inside functions, where an import could hide a cycle."""
    package = name if MODULES[name].stem == "__init__" else name.rpartition(".")[0]
    for node in ast.walk(ast.parse(MODULES[name].read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (
                f"{base}.{item.name}" if f"{base}.{item.name}" in MODULES else base for item in node.names
            )


def test_no_two_modules_share_a_name():
    assert [name for name, uses in Counter(name.split(".")[-1] for name in MODULES).items() if uses > 1] == []


def test_imports_form_no_cycle():
    order = list(
        graphlib.TopologicalSorter({name: set(imported_by(name)) - {name} for name in MODULES}).static_order()
    )
    assert order.index("hyperclass.core.errors") < order.index("hyperclass.cli.jobs")


@pytest.mark.slow
def test_the_process_is_left_as_it_was(tmp_path):
    cases.write_raster(tmp_path / "bare.tif", cases.cube(), crs=None, transform=None, compress="deflate")
    script = """if True:
        import warnings, numpy, numba.core.event, rasterio, hyperclass as hc
        hc.train, hc.write, hc.classify  # the libraries that these import add filters of their own

        def state():
            listeners = sum(map(len, numba.core.event._registered.values()))
            ours = [entry for entry in warnings.filters if "rasterio" in entry[2].__module__]
            return rasterio.env.get_gdal_config("GDAL_CACHEMAX"), ours, listeners

        rasterio.env.set_gdal_config("GDAL_CACHEMAX", 123_000_000)
        labels = numpy.repeat([1, 2], 2048).reshape(64, 64)
        hc.write(hc.classify(hc.open_scene("bare.tif", chunks=16), hc.train("bare.tif", labels)), "map.tif")
        print(state())
    """
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.strip() == "(123000000, [], 0)" and "NotGeoreferenced" not in done.stderr
