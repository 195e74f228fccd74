import cases
import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio
import xarray as xr
from affine import Affine
from rasterio.warp import calculate_default_transform, reproject

from hyperclass import InputError, InputWarning
from hyperclass.geo.grid import Grid
from hyperclass.labels import raster_labels
from hyperclass.labels.label_sources import read_labels

pytestmark = pytest.mark.filterwarnings("error::hyperclass.InputWarning")
NAMES = {1: "soil", 2: "forest", 3: "water"}


@pytest.fixture
def image(clean, paint):
    return paint(clean).astype("uint8")


@pytest.fixture
def save(tmp_path):
    return lambda values, name="labels.tif", **profile: cases.write_raster(
        tmp_path / name, values[None], **profile
    )


def test_arrays(image, grid, assert_same):
    assert_same(read_labels(image.astype(">i2"), grid))
    assert_same(read_labels(np.where(image, image, np.nan)[None], grid))
    assert_same(read_labels(np.ma.masked_equal(np.where(image, image, 9), 9), grid))
    located = xr.DataArray(image, grid.coords(), ("y", "x"))
    assert_same(read_labels(located.T.chunk(20), grid))
    assert_same(read_labels(located[::-1, 1:], grid))


def test_raster_of_a_larger_extent(image, grid, save, assert_same):
    wider = np.pad(image, 7, constant_values=2)
    assert_same(read_labels(save(wider, transform=cases.TRANSFORM @ Affine.translation(-7, -7)), grid))


@pytest.mark.parametrize("min_cover", [0.3, 0.5, 0.75])
def test_finer_raster_labels_what_it_covers(grid, save, paint, min_cover, monkeypatch):
    monkeypatch.setattr(raster_labels, "_MOST_READ", 9000)
    fine = np.random.default_rng(0).choice(3, (190, 192), p=[0.2, 0.5, 0.3]).astype("uint8")
    path = save(fine, transform=cases.TRANSFORM @ Affine.scale(1 / 3))
    ones, twos = (np.pad(fine == k, ((0, 2), (0, 0))).reshape(64, 3, 64, 3).mean((1, 3)) for k in (1, 2))
    expected = np.select([(ones > twos) & (ones >= min_cover), (twos > ones) & (twos >= min_cover)], [1, 2])
    assert (paint(read_labels(path, grid, min_cover=min_cover)) == expected).all()


def test_coarser_raster(grid, save, paint):
    path = save(cases.truth()[::8, ::8].astype("uint8"), transform=cases.TRANSFORM @ Affine.scale(8))
    assert (paint(read_labels(path, grid)) == cases.truth()).all()


def test_raster_in_another_crs(image, grid, save, assert_same):
    transform, *size = calculate_default_transform(grid.crs, 4326, 64, 64, *grid.bounds, resolution=5e-5)
    warped = np.zeros(size[::-1], "uint8")
    reproject(image, warped, grid.transform, src_crs=grid.crs, dst_transform=transform, dst_crs="EPSG:4326")
    assert_same(read_labels(save(warped, transform=transform, crs="EPSG:4326"), grid))


def test_zero_is_a_class_only_when_named(image, grid, save, assert_same):
    path = save(image, nodata=255)
    with pytest.warns(InputWarning, match="took 3016 pixels of 0 as unlabelled"):
        assert_same(read_labels(path, grid))
    path.with_suffix(".qml").write_text('<qgis><paletteEntry value="0" label="sea" color="#0000ff"/></qgis>')
    samples = read_labels(path, grid)
    assert len(samples) == 64 * 64 and samples.legend[0] == "sea" and samples.colours == {0: "#0000ff"}


def test_colour_table_and_envi_names(image, grid, save):
    with rasterio.open(path := save(image), "r+") as file:
        file.write_colormap(1, {1: (255, 0, 0), 2: (0, 255, 0), 3: (0, 0, 255)})
    assert read_labels(path, grid).colours == {1: "#ff0000", 2: "#00ff00", 3: "#0000ff"}
    header = save(image, "classes.img", driver="ENVI").with_suffix(".hdr")
    header.write_text(header.read_text() + "class names = {Unclassified, soil, forest, water}\n")
    assert read_labels(header, grid).legend == NAMES


def test_attribute_tables(image, grid, save):
    table = pd.DataFrame(
        {"Value": NAMES.keys(), "Class_Name": NAMES.values(), "Red": 255, "Green": 0, "Blue": 9}
    )
    esri, gdal = save(image, "esri.tif"), save(image, "gdal.tif")
    pyogrio.write_dataframe(table, f"{esri}.vat.dbf", driver="ESRI Shapefile")
    fields = "".join(
        f"<FieldDefn><Name>{name}</Name><Type>2</Type><Usage>0</Usage></FieldDefn>" for name in table
    )
    rows = "".join(
        f'<Row index="{i}">{"".join(f"<F>{cell}</F>" for cell in row)}</Row>' for i, row in table.iterrows()
    )
    gdal.with_suffix(".tif.aux.xml").write_text(
        f'<PAMDataset><PAMRasterBand band="1"><GDALRasterAttributeTable>{fields}{rows}'
        "</GDALRasterAttributeTable></PAMRasterBand></PAMDataset>"
    )
    for path in (esri, gdal):
        samples = read_labels(path, grid)
        assert samples.legend == NAMES and samples.colours[3] == "#ff0009"


def test_names_join_a_raster_with_polygons(image, grid, save, paint):
    path = save(image * (image != 3))
    entries = "".join(f'<paletteEntry value="{code}" label="{name}"/>' for code, name in NAMES.items())
    path.with_suffix(".qml").write_text(f"<qgis>{entries}</qgis>")
    samples = read_labels([cases.polygons().replace({"class": NAMES}).query("`class` != 'soil'"), path], grid)
    assert (paint(samples) == image).all() and samples.legend == NAMES and len(set(samples["group"])) == 30


def test_rasters_that_cannot_be_labels(image, grid, save, scene_path):
    with pytest.raises(InputError, match="has 6 bands"):
        read_labels(scene_path, grid)
    with pytest.raises(InputError, match=r"holds 0\.5, but classes are whole numbers"):
        read_labels(save(np.full((64, 64), 0.5)), grid)
    with pytest.raises(InputError, match="60 x 64 pixels and the scene 64 x 64"):
        read_labels(image[:60], grid)
    with pytest.raises(InputError, match="more than 1000 classes"):
        read_labels(np.arange(4096).reshape(64, 64), grid)
    with pytest.raises(InputError, match=r"labels\.tif spans x 530000"):
        read_labels(save(image, transform=cases.TRANSFORM @ Affine.translation(1000, 0)), grid)
    with pytest.raises(InputError, match="holds nothing but 0"):
        read_labels(image * 0, grid)


@pytest.mark.parametrize(("name", "driver"), [("labels.tif", "GTiff"), ("labels.img", "ENVI")])
def test_raster_cut_short(image, grid, save, name, driver):
    path = save(image, name, driver=driver)
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(InputError, match=name):
        read_labels(path, grid)


def test_real_raster_on_a_larger_grid(real, paint):
    with rasterio.open(real / "potsdam_enmap/labels.tif") as file:
        grid, expected = Grid(*file.shape, file.transform, file.crs), file.read(1)
    samples = read_labels(real / "potsdam_enmap/enmap_landcover_unstyled.tif", grid)
    assert (paint(samples, grid.shape) == expected).all()


@pytest.mark.parametrize("background", [-1, -9999])
def test_a_negative_background_in_an_array_is_unlabelled(background):
    with pytest.warns(InputWarning, match="took 2 negative pixels as unlabelled"):
        samples = read_labels(np.array([[1, background], [background, 2]]), Grid(2, 2))
    assert samples["code"].tolist() == [1, 2]


def test_a_scene_with_its_bands_last_is_told_the_axis_order():
    with pytest.raises(InputError, match=r"\(band, y, x\)"):
        read_labels(np.ones((20, 30)), Grid(30, 6))


def test_labels_painted_in_colour_are_told_how_to_convert(image, grid, tmp_path):
    with pytest.raises(InputError, match="rgb2pct"):
        read_labels(cases.write_raster(tmp_path / "a.tif", np.stack([image] * 3)), grid)
