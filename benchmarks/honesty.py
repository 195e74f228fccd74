"""Do the promises hold on pixels that the model has not seen? Coverage, targets and rejection."""

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import sets
import shapely
from scipy import ndimage
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

import hyperclass as hc


def new_fields(context, draws):
    rows = []
    for draw in range(draws):
        split, polygons = sets.pines_polygons(draw)
        model = hc.train(split.scene, polygons, context=context, seed=draw)
        result = hc.classify(split.scene, model, p_values=True).compute()
        true, mapped = split.mapped(result)
        p_values = result["p_value"].values[:, split.test > 0]
        own = p_values[np.searchsorted(model.codes, true), np.arange(len(true))]
        row = {"reported accuracy": model.report.accuracy, "accuracy": np.mean(true == mapped)}
        for level in (0.8, 0.9, 0.95):
            row[f"{level:.0%} sets hold"] = np.mean(own > 1 - level)
            row[f"{level:.0%} set size"] = np.mean(np.sum(p_values > 1 - level, axis=0))
        try:
            kept = hc.rethreshold(result, max_error=0.2, model=model)["rejected"].values[split.test > 0] == 0
            row |= {"max_error holds": np.mean((true != mapped)[kept]) <= 0.2, "max_error keeps": kept.mean()}
        except hc.InputError:
            row["max_error keeps"] = 0
        rows.append(row | {"max_error refused": "max_error holds" not in row})
    table = pd.DataFrame(rows).astype(float)
    return table.agg(["mean", "min", "max"]).T.assign(first_five=table.head().mean())


def class_targets(draws=10):
    """Statlog's rows are independent points, laid out here as an image of one row."""
    X, y, X_test, y_test = sets.statlog()
    scene, y = np.vstack([X, X_test]).T[:, None].astype("float32"), np.append(y, y_test)
    rows = []
    for draw in range(draws):
        chosen = np.random.default_rng(draw).random(len(y)) < 1 / 3
        numbers = np.flatnonzero(chosen)
        points = gpd.GeoDataFrame(
            {"class": y[chosen], "point": numbers},
            geometry=gpd.points_from_xy(numbers + 0.5, 0 * numbers + 0.5),
        )
        model = hc.train(scene, points, field="class", group="point", seed=draw)
        result = hc.classify(scene, model).compute()
        for code in model.legend:
            for name, target in (("min_precision", 0.9), ("min_recall", 0.75)):
                try:
                    judged = hc.rethreshold(result, model=model, **{name: {code: target}})
                except hc.InputError:
                    rows.append({"target": f"{name}={target}", "refused": 1})
                    continue
                kept = ((judged["class"] == code) & (judged["rejected"] == 0)).values[0, ~chosen]
                true = y[~chosen] == code
                reached = np.sum(kept & true) / np.sum(kept if name == "min_precision" else true)
                rows.append(
                    {
                        "target": f"{name}={target}",
                        "refused": 0,
                        "holds": reached >= target,
                        "reached": reached,
                    }
                )
    return pd.DataFrame(rows).astype({"holds": float}).groupby("target").mean()


def missing_classes():
    rows = {}
    for draw in range(2):
        split = sets.at_random("indian_pines", 0.1, draw)
        X, y, X_test, y_test = split.tables()
        for code in (5, 6, 8, 13, 14, 15, 16):
            model = hc.train(split.scene, split.train * (split.train != code), seed=draw)
            credibility = hc.classify(split.scene, model)["credibility"].values[split.test > 0]
            forest = RandomForestClassifier(200, random_state=draw, n_jobs=-1).fit(X[y != code], y[y != code])
            top = forest.predict_proba(X_test).max(axis=1)
            rows[code, draw] = [roc_auc_score(y_test != code, score) for score in (credibility, top)]
    table = pd.DataFrame(rows, ["credibility AUROC", "forest AUROC"]).T.groupby(level=0).mean()
    table.loc["mean"] = table.mean()
    return table


def clouds(polygons):
    """Train on squares of clear ground as Sentinel-2's own scene classes have it, with clouds left in."""
    product = next((sets.DATA / "products/sentinel2").glob("*T29UNU*"))
    scene = hc.open_scene(product, keep_clouds=True).load()
    with rasterio.open(next(product.rglob("*_SCL_60m.jp2"))) as file:
        classes, transform, crs = file.read(1), file.transform, file.crs
    clear = np.isin(classes, (4, 5, 6))
    centres = {
        code: np.argwhere(ndimage.binary_erosion(classes == code, np.ones((5, 5)))) for code in (4, 5, 6)
    }
    centres = {code: found for code, found in centres.items() if len(found)}
    rows = []
    for draw in range(10):
        rng = np.random.default_rng(draw)
        squares = [
            (code, shapely.box(*transform @ (col - 2, row + 3), *transform @ (col + 3, row - 2)))
            for code in np.resize(list(centres), polygons)
            for row, col in [rng.choice(centres[code])]
        ]
        labels = gpd.GeoDataFrame(squares, columns=["class", "geometry"], crs=crs)
        maps = [
            hc.classify(scene, hc.train(scene, labels, seed=seed))["rejected"].values for seed in range(3)
        ]
        cloud, ground = ([np.nanmean(rejected[part]) for rejected in maps] for part in (classes == 9, clear))
        rows.append([np.mean(cloud), np.mean(ground), np.ptp(ground)])
    columns = ["opaque cloud rejected", "clear ground rejected", "its range over seeds"]
    return pd.DataFrame(rows, columns=columns).agg(["mean", "min", "max"]).T


if __name__ == "__main__":
    benchmarks = {
        "New fields": lambda: new_fields(1, 10),
        "New fields, context=15": lambda: new_fields(15, 5),
        "Targets for a class": class_targets,
        "A class left out of training": missing_classes,
        "Clouds, 20 polygons": lambda: clouds(20),
        "Clouds, 100 polygons": lambda: clouds(100),
    }
    for title, benchmark in benchmarks.items():
        print(title, benchmark().round(3).to_string(), sep="\n", end="\n\n", flush=True)
