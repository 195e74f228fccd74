import cases
import numpy as np
import pandas as pd
import pytest
import rioxarray
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from hyperclass import InputError, InputWarning, open_scene
from hyperclass.core.bands import Bands
from hyperclass.geo.grid import Grid
from hyperclass.scenes.pixels import read_pixels
from hyperclass.scenes.scene import encoded, is_foreign, provenance_of

STORED = (cases.cube() * 10_000).round().astype("int16")
STORED[:, 0, 0] = -9999
PHYSICAL = np.where(STORED == -9999, np.nan, STORED * np.float32(1e-4))


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    path = tmp_path_factory.mktemp("packed") / "a.tif"
    return cases.write_raster(path, STORED, cases.NAMES, cases.WAVELENGTHS, scale=1e-4, nodata=-9999)


def decoded(scene):
    values, coding, *_ = encoded(scene)
    values, scale, offset, nodata = (np.moveaxis(np.asarray(part), 0, -1) for part in (values, *coding))
    return np.moveaxis(np.where(values == nodata, np.nan, values.astype("float32") * scale + offset), -1, 0)


def set_in_place(scene):
    scene[1, 5:9] = 7
    return scene


def add_in_place(scene):
    scene += 1
    return scene


ALTERATIONS = [
    lambda scene: scene * 2,
    lambda scene: scene.where(scene.x > 500_500),
    lambda scene: scene.sel(band=["nir", "red"]),
    lambda scene: scene.isel(y=slice(None, None, -1), x=slice(5, 50)),
    lambda scene: scene.roll(x=3),
    lambda scene: scene.copy(data=scene.data[::-1]),
    lambda scene: scene.coarsen(x=2, y=2).mean(),
    lambda scene: add_in_place(scene.compute()),
    add_in_place,
    set_in_place,
]


@pytest.mark.parametrize("alter", ALTERATIONS)
def test_an_altered_scene_never_takes_the_fast_path(packed, alter):
    altered = alter(open_scene(packed))
    assert_array_equal(decoded(altered), altered)
    assert_array_equal(read_pixels(altered, [6, 20], [9, 30]), altered.values[:, [6, 20], [9, 30]].T)
    assert Bands.of(open_scene(altered)) == Bands.of(altered)
    assert Grid.of(open_scene(altered)) == Grid.of(altered)
    assert provenance_of(altered).paths == []


def test_altered_metadata_is_honoured(packed):
    scene = open_scene(packed)
    assert provenance_of(scene.copy()).paths == [str(packed)]
    assert not is_foreign(scene)
    assert is_foreign(scene + 1)
    moved = scene.rio.write_crs(32634).assign_coords(wavelength=scene.wavelength.variable + 5)
    assert (open_scene(moved).rio.crs, open_scene(moved).wavelength[0], provenance_of(moved).paths) == (
        "EPSG:32634",
        487,
        [],
    )
    assert np.isnan(decoded(scene.rio.write_nodata(PHYSICAL[0, 3, 3]))[0, 3, 3])


@pytest.mark.parametrize("options", [{}, {"masked": True}, {"mask_and_scale": True}])
@pytest.mark.parametrize("chunks", [None, True, {"band": 2, "y": 17}])
def test_what_rioxarray_opens(packed, options, chunks):
    raster = rioxarray.open_rasterio(packed, chunks=chunks, **options)
    scene = open_scene(raster)
    assert_allclose(scene, PHYSICAL, rtol=2e-7)
    assert_array_equal(decoded(raster), scene)
    assert (Bands.of(scene), Grid.of(scene)) == (Bands.of(open_scene(packed)), Grid.of(open_scene(packed)))
    assert open_scene(raster.sel(band=[4, 1])).band.values.tolist() == ["nir", "blue"]
    assert open_scene(raster.sel(band=4)).wavelength == 865
    assert "wavelength" not in open_scene(xr.concat([raster[:1], raster[:1]], "band")).coords


def test_a_scale_factor_is_applied_once_whatever_the_user_did(packed):
    raster = rioxarray.open_rasterio(packed)
    assert_array_equal(open_scene(raster.where(raster != -9999)), PHYSICAL)
    with pytest.warns(InputWarning, match="taken as scaled"):
        assert_allclose(open_scene((raster * 1e-4).assign_attrs(raster.attrs)), PHYSICAL, rtol=2e-7)


@pytest.mark.parametrize("lazy", [False, True])
def test_other_shapes(scene_path, lazy):
    scene = open_scene(scene_path) if lazy else open_scene(scene_path).compute()
    variables = scene.drop_vars("wavelength").to_dataset("band")
    for raster in (scene.transpose("x", "y", "band"), variables, variables.assign(scl=variables.red * 0 + 4)):
        opened = open_scene(raster)
        assert_array_equal(opened, cases.cube())
        assert (opened.band.values.tolist(), Grid.of(opened)) == (cases.NAMES, Grid.of(scene))
    assert_array_equal(open_scene(scene.sel(band="red")), cases.cube()[2:3])


def test_masking_leaves_the_users_array_alone():
    values = cases.cube()
    for raster in (
        xr.DataArray(values, dims=("band", "y", "x")),
        xr.DataArray(values, dims=("band", "y", "x")).chunk(y=9),
    ):
        assert_array_equal(open_scene(raster, mask=cases.truth() == 1).isnull()[0], cases.truth() == 1)
        assert_array_equal(raster, cases.cube())
    assert Grid.of(open_scene(values)) == Grid(64, 64)


@pytest.mark.parametrize("as_dataset", [False, True])
def test_a_time_dimension_becomes_dates(scene_path, as_dataset):
    scene = open_scene(scene_path, bands="red,nir").compute()
    series = xr.concat(
        [scene + 3, scene, scene * np.nan],
        pd.to_datetime(["2024-05-31", "2024-05-01", "2024-05-11"]).rename("time"),
    )
    opened = open_scene(series.drop_vars("wavelength").to_dataset("band") if as_dataset else series)
    assert opened.band.values[:3].tolist() == ["2024-05-01 red", "2024-05-01 nir", "2024-05-11 red"]
    assert_allclose(opened, np.concatenate([scene, scene + 1, scene + 3]), atol=1e-6)
    assert Bands.of(open_scene(opened + 1)) == Bands.of(opened)


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("name", ["cube.nc", "cube.zarr"])
def test_netcdf_and_zarr_south_up_in_degrees(tmp_path, name):
    coords = {
        "lat": np.float32(40.005 + 0.01 * np.arange(64)),
        "lon": np.float32(7.005 + 0.01 * np.arange(64)),
    }
    coords["wavelength"] = ("wavelength", np.divide(cases.WAVELENGTHS, 1000), {"units": "um"})
    cube = xr.Dataset({"reflectance": (("lat", "lon", "wavelength"), PHYSICAL.transpose(1, 2, 0))}, coords)
    encoding = {"reflectance": {"dtype": "int16", "scale_factor": 1e-4, "_FillValue": -9999}}
    (cube.to_zarr if name.endswith("zarr") else cube.to_netcdf)(tmp_path / name, encoding=encoding)
    scene = open_scene(tmp_path / name, chunks=40)
    assert_array_equal(scene, PHYSICAL)
    assert encoded(scene).values.dtype == "int16"
    assert (scene.wavelength.values.tolist(), scene.rio.crs) == (cases.WAVELENGTHS, "EPSG:4326")
    assert Grid.of(scene).bounds == pytest.approx((7, 40, 7.64, 40.64))


def test_a_scene_saved_by_xarray_opens_as_it_was(scene_path, tmp_path):
    scene = open_scene(scene_path)
    scene.to_netcdf(tmp_path / "a.nc")
    xr.testing.assert_identical(open_scene(tmp_path / "a.nc"), scene)


def test_an_array_without_y_and_x_is_refused():
    with pytest.raises(InputError, match="dim_0, dim_1, but a scene needs y and x"):
        open_scene(xr.DataArray(np.zeros((3, 3))))
