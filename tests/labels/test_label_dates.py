"""When a label holds, however its dates are written."""

import cases
import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

from hyperclass import InputError, InputWarning
from hyperclass.core.periods import coincide, period_of
from hyperclass.geo.grid import Grid
from hyperclass.labels.label_dates import periods_of
from hyperclass.labels.label_sources import read_labels

GRID = Grid(64, 64, cases.TRANSFORM, cases.polygons().crs)
SEASONS = ["2010-09-14/2011-08-29", "2011-09-14/2012-08-28", "2012-09-13/2013-08-29", "2012-03-01"]


@pytest.mark.parametrize(
    "columns",
    [
        {"from": "2011-09-01", "to": "2012-09-01"},
        {"From": "1.9.2011", "TO": "31.08.2012"},
        {"Start Date": "9/14/11", "End Date": "8/31/12"},
        {"start_date": "14/09/2011"},
        {"start_date": 20110901, "end_date": 20120831.0},
        {"valid_from": "2011-10", "valid_to": "2012/03"},
        {"from": pd.Timestamp("2011-09-01", tz="UTC"), "to": "30 Aug 2012"},
        {"year": 2012.0, "date": "2026-01-01"},
        {"Year": "2011/12"},
        {"from": 40787, "to": "1346371200000"},
        {"date": "2012-02-20T10:30:00"},
    ],
)
def test_a_label_holds_in_its_own_season(columns):
    periods = periods_of(pd.DataFrame([columns, dict.fromkeys(columns)]), "it")
    holds = np.array([coincide(periods, period_of(season)) for season in SEASONS])
    assert holds.T.tolist() == [[False, True, False, True], [True] * 4]


def test_columns_that_hold_no_dates_are_passed_over():
    table = pd.DataFrame({"from": ["forest"], "to": ["water"], "year": [3], "date": ["Medjool"]})
    assert np.isinf(periods_of(table, "it")).all()


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"date": ["01/09/2011"]}, "the day or the month"),
        ({"date": ["2011-09-01", "2011-09-02", "soon"]}, "'soon', which is not a date"),
        ({"from": ["2012"], "to": ["2010"]}, "ends before it begins"),
    ],
)
def test_doubtful_dates_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        periods_of(pd.DataFrame(columns), "it")


def test_each_year_gets_its_own_labels_and_a_place_is_one_group():
    fields = cases.polygons()
    both = gpd.GeoDataFrame(pd.concat([fields.assign(year=2011), fields.assign(year=2012, **{"class": 9})]))
    samples = read_labels(both, GRID, GRID, dates=["2011-06-01", "2012-06-01"])
    assert samples.table.groupby("scene")["code"].agg(set).tolist() == [{1, 2, 3}, {9}]
    assert samples.table.groupby("group")["scene"].agg(set).tolist() == [{0, 1}] * 30
    with pytest.raises(InputError, match=r"No label holds on 2016-06-01.*2011-01-01.*any_date"):
        read_labels(both, GRID, dates=["2016-06-01"])
    assert len(read_labels(both[:30], GRID, dates=["2016-06-01"], any_date=True)) == 30 * 36
    with pytest.warns(InputWarning, match="the scene's date is not known"):
        read_labels(both.iloc[10:40], GRID)
