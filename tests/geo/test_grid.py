import cases
import numpy as np
import pytest
import rioxarray
import xarray as xr
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from rasterio.crs import CRS

from hyperclass import InputError
from hyperclass.geo.grid import Grid

UTM = CRS.from_string(cases.CRS)
ROTATED = cases.TRANSFORM @ Affine.rotation(30)
GRIDS = [
    Grid(9, 7, cases.TRANSFORM, UTM),
    Grid(9, 7, ROTATED, UTM),
    Grid(9, 7, Affine(30, 0, 500_000, 0, 30, 5_800_000), UTM),
    Grid(
        9, 7, Affine(0.000542232520256, 0, 61.6401745, 0, -0.000542232520256, 36.391612), CRS.from_epsg(4326)
    ),
    Grid(9, 7),
    Grid(1, 1, cases.TRANSFORM, UTM),
]


def on(grid):
    return xr.DataArray(np.zeros(grid.shape), grid.coords(), ("y", "x"))


@pytest.mark.parametrize("grid", GRIDS)
def test_coordinates_give_the_grid_back_exactly_and_rioxarray_reads_them(grid):
    assert Grid.of(on(grid)) == Grid.of(on(grid).to_dataset(name="a") + 1) == grid
    assert on(grid).rio.crs == grid.crs
    assert on(grid).rio.transform().almost_equals(grid.transform)


@given(st.sampled_from(GRIDS[:5]), st.integers(0, 8), st.integers(0, 6), st.sampled_from([1, 2, 3, -1]))
def test_a_slice_keeps_its_pixel_centres(grid, top, left, step):
    rows, cols = slice(top, None, step), slice(left, None, step)
    part = Grid.of(on(grid)[rows, cols])
    last = range(grid.width)[cols][-1] + 0.5, range(grid.height)[rows][-1] + 0.5
    assert part.transform @ (0.5, 0.5) == pytest.approx(grid.transform @ (left + 0.5, top + 0.5), abs=1e-8)
    assert part.transform @ (part.width - 0.5, part.height - 0.5) == pytest.approx(
        grid.transform @ last, abs=1e-8
    )
    assert step != 1 or part == grid.window(rows, cols)


@pytest.mark.parametrize("transform", [cases.TRANSFORM, ROTATED])
def test_slices_of_what_rioxarray_opens(tmp_path, transform):
    raster = rioxarray.open_rasterio(
        cases.write_raster(tmp_path / "a.tif", cases.cube(), transform=transform)
    )
    assert Grid.of(raster[:, 5:, 9:20]) == Grid(59, 11, transform @ Affine.translation(9, 5), UTM)


def test_stackstac_coordinates_are_corners():
    coords = {"y": 5_800_000 - 30 * np.arange(3), "x": 500_000 + 30 * np.arange(4)}
    attrs = {"spec": object(), "crs": cases.CRS, "transform": cases.TRANSFORM}
    assert Grid.of(xr.DataArray(np.zeros((3, 4)), coords, ("y", "x"), attrs=attrs)) == Grid(
        3, 4, cases.TRANSFORM, UTM
    )


@pytest.mark.parametrize(("rows", "message"), [([0, 1, 5], "not evenly spaced"), ([], "no pixels")])
def test_selections_that_are_no_grid_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        Grid.of(on(GRIDS[0]).isel(y=rows))
