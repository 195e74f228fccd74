"""One year's model on another year, many years in one model, and tables of time series."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import hyperclass as hc
from hyperclass.labels.series_tables import series_table

pytestmark = pytest.mark.filterwarnings("ignore::hyperclass.InputWarning")


@pytest.fixture(scope="module")
def farm(shipped):
    return shipped / "simulated_farmland"


@pytest.fixture(scope="module")
def first_year(farm, tmp_path_factory):
    model = hc.train([farm / "2023", farm / "elevation.tif"], farm / "fields.geojson", features="ndvi")
    return hc.load_model(model.save(tmp_path_factory.mktemp("farm") / "2023.model"))


def dates(farm, year, keep=lambda month: True):
    return [
        *(file for file in sorted((farm / year).iterdir()) if keep(int(file.stem[5:7]))),
        farm / "elevation.tif",
    ]


def test_next_year_is_mapped_from_other_dates_and_assessed_on_its_own_labels(farm, first_year, tmp_path):
    scene = hc.open_scene(dates(farm, "2024")[::-1])
    result = hc.classify(scene, first_year)
    assert first_year.season == ("2023-03-08", "2023-11-16") and len(scene) == 15 * 4 + 1
    assert result.equals(hc.classify(hc.open_scene(scene, chunks=(13, 31)), first_year))
    assert len(hc.explain(scene, first_year, 3, 3).spectrum) == 20 * 4 + 1
    hc.write(result, tmp_path / "2024.tif")
    fields = gpd.read_file(farm / "fields.geojson")
    found = hc.assess(tmp_path / "2024.tif", fields)
    own = hc.assess(result, fields[fields["year"] == 2024].drop(columns="year"), include_training=True)
    assert found.overall_accuracy > 0.95 and found.confusion.equals(own.confusion)
    with pytest.raises(hc.InputError, match="Every reference pixel was used to train"):
        hc.assess(hc.classify(dates(farm, "2023"), first_year), fields)


def test_too_little_cover_is_refused_by_its_gap(farm, first_year):
    with pytest.raises(hc.InputError, match=r"no date between 2024-04-\d\d and 2024-08-\d\d"):
        hc.classify(dates(farm, "2024", lambda month: month not in (5, 6, 7)), first_year)
    with pytest.raises(hc.InputError, match="Missing: elevation"):
        hc.classify(farm / "2024", first_year)
    with pytest.raises(hc.InputError, match="covers 2 seasons"):
        hc.classify([farm / "2023", *dates(farm, "2024")], first_year)
    scene = hc.open_scene(dates(farm, "2024")).compute()
    clouded = scene.where(~scene["date"].str[5:7].isin(["05", "06", "07"]))
    with pytest.raises(hc.InputError, match=r"no clear date between 2024-04-\d\d and 2024-08-\d\d"):
        hc.classify(clouded, first_year)


def growing(days, peaks):
    """(days, ...) the greenness of crops that peak on these days."""
    return np.exp(-(((np.reshape(days, (-1, *[1] * np.ndim(peaks))) - peaks) / 50) ** 2))


def stack(times, values):
    noise = np.random.default_rng(0).normal(0, 0.03, values.shape)
    coords = {"time": times, "y": -np.arange(8) / 100 - 10.005, "x": np.arange(8) / 100 - 54.995}
    return (
        xr.DataArray(values + noise, coords, ("time", "y", "x")).rio.write_crs(4326).to_dataset(name="ndvi")
    )


def test_a_long_stack_is_cut_into_the_labels_seasons_which_cross_new_year():
    crops = np.random.default_rng(0).integers(1, 3, (3, 8, 8))
    times = pd.date_range("2020-09-05", "2023-08-30", freq="23D")
    year = times.year - 2020 - (times.month < 9)
    days = (times - pd.to_datetime([f"{2020 + each}-09-01" for each in year])).days
    long = stack(
        times, np.array([growing(day, 110 * crops[at])[0] for day, at in zip(days, year, strict=True)])
    )
    rows = [
        (
            float(long.x[col]),
            float(long.y[row]),
            f"{2020 + at}-09-01",
            f"{2021 + at}-09-01",
            crops[at, row, col],
        )
        for at, row, col in np.argwhere(crops[:2] > 0)[::3]
    ]
    labels = pd.DataFrame(rows, columns=["longitude", "latitude", "from", "to", "label"])
    model = hc.train(long, labels.assign(place=labels.index), group="place", metric="euclidean")
    assert [location.date[:7] for location in model.locations] == ["2020-09", "2021-09"]
    result = hc.classify(hc.open_scene(long, season=("2022-09-01", "2023-08-31")), model)
    assert (result["class"].values == crops[2]).all()


def series(count=23, rows=24):
    crops = np.arange(rows) % 2 + 1
    values = growing(np.arange(count) * 365 / count, 110 * crops) + np.random.default_rng(1).normal(
        0, 0.03, (count, rows)
    )
    columns = {"longitude": np.arange(rows) % 8 / 100 - 54.995, "latitude": -10.005, "label": crops}
    columns["start_date"] = [f"{2010 + row // 8}-09-01" for row in range(rows)]
    return pd.DataFrame(columns | {f"t{n + 1:02}_NDVI": own for n, own in enumerate(values)})


def test_a_table_of_series_trains_as_it_is(tmp_path):
    table = series()
    table.loc[3, "t05_NDVI"] = np.nan
    table.to_csv(tmp_path / "series.csv", sep=";", decimal=",", index=False)
    model = hc.load_model(hc.train(tmp_path / "series.csv").save(tmp_path / "m.model"))
    assert model.season == ("2010-09-01", "2011-08-19") and model.counts["groups"].tolist() == [4, 4]
    crops = np.indices((8, 8))[1] % 2 + 1
    for year, tested in ((2012, 56), (2019, 64)):
        times = pd.date_range(f"{year}-09-10", periods=14, freq="26D")
        result = hc.classify(stack(times, growing(9 + 26 * np.arange(14), 110 * crops)), model)
        found = hc.assess(result, crops)
        assert found.overall_accuracy == 1 and found.classes["pixels"].sum() == tested


@pytest.mark.parametrize(
    ("table", "dates"),
    [
        (series(12), ["2010-09-01", "2010-10-01", "2011-08-02"]),
        (series(4, 8).assign(end_date="2010-10-01"), ["2010-09-01", "2010-09-11", "2010-10-01"]),
        (series(3).drop(columns="start_date"), ["1", "2", "3"]),
        (
            series(3).rename(columns=lambda name: name.replace("t0", "2024-05-0")),
            ["2024-05-01", "2024-05-02", "2024-05-03"],
        ),
    ],
)
def test_the_steps_of_a_table(table, dates):
    assert series_table(table, None, None).values["time"].values[[0, 1, -1]].tolist() == dates


@pytest.mark.slow
def test_slovenia_s_model_maps_the_year_before(real):
    years = [[real / "slovenia" / name for name in (year, "dem.tif")] for year in ("2017", "2016")]
    model = hc.train(years[0], real / "slovenia/drawn_1.tif")
    assert hc.assess(hc.classify(years[1], model), real / "slovenia/truth.tif").overall_accuracy > 0.71
