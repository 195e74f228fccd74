"""Time series of crops and clearing, on held-out places, beside a forest, a tuned SVM and LightGBM."""

import geopandas as gpd
import numpy as np
import pandas as pd
import sets
import xarray as xr
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import hyperclass as hc

TABLES = {
    "Mato Grosso": "mato_grosso_crops",
    "Amazon clearing": "amazon_clearing",
    "MODIS NDVI": "modis_ndvi",
}


def stack(table):
    """The table's rows as the pixels of a stack of dates that is one row high."""
    bands = table.columns.str[4:].unique()
    values = table.to_numpy("float32").reshape(len(table), -1, len(bands)).transpose(1, 2, 0)[:, :, None]
    dates = pd.date_range("2020-09-01", periods=len(values), freq="16D")
    return xr.DataArray(values, {"time": dates, "band": list(bands)}, ("time", "band", "y", "x"))


def ours(X, y, places, X_test):
    centres = gpd.points_from_xy(np.arange(len(y)) + 0.5, np.full(len(y), 0.5))
    points = gpd.GeoDataFrame({"class": y, "place": places}, geometry=centres)
    model = hc.train(stack(X), points, field="class", group="place")
    return {"hyperclass": hc.classify(stack(X_test), model)["class"].values[0]}


def peers(X, y, places, X_test):
    grid = {"svc__C": [1, 10, 100], "svc__gamma": np.array([0.3, 1, 3]) / X.shape[1]}
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), grid, cv=StratifiedGroupKFold(3))
    return {
        "forest": RandomForestClassifier(200, random_state=0).fit(X, y).predict(X_test),
        "SVM": search.fit(X, y, groups=places).predict(X_test),
        "LightGBM": LGBMClassifier(verbose=-1, n_jobs=1).fit(X, y).predict(X_test),
    }


def accuracies(name, methods=(peers, ours)):
    table = pd.read_csv(sets.DATA / f"series/{name}.csv")
    X, y = table.filter(regex=r"^t\d\d_"), np.unique(table["label"], return_inverse=True)[1] + 1
    places = table.groupby(["longitude", "latitude"]).ngroup().to_numpy()
    right = []
    for train, test in StratifiedGroupKFold(5, shuffle=True, random_state=0).split(X, y, places):
        found = [method(X.iloc[train], y[train], places[train], X.iloc[test]) for method in methods]
        right.append(pd.concat(map(pd.DataFrame, found), axis=1).eq(y[test], axis=0))
    return 100 * pd.concat(right).mean()


if __name__ == "__main__":
    results = pd.DataFrame({title: accuracies(name) for title, name in TABLES.items()}).T
    results["lead"] = results["hyperclass"] - results.drop(columns="hyperclass").max(axis=1)
    results.loc["mean"] = results.mean()
    print(results.round(2).to_string())
