"""The commands that make models and maps."""

from pathlib import Path
from typing import Annotated

import typer

from . import options
from .app import command
from .console import FAILURES, complain
from .events import tell
from .options import Map, Scenes, argument, flag, option, output

Labels = Annotated[str, argument("LABELS", "Polygons, points, a raster or spectra.")]


@command("map")
def map_scene(
    scenes: Scenes,
    labels: Labels,
    path: Annotated[Path, output("The map. The other files go beside it.", "MAP.tif")],
    *,
    labelling: options.Labelling,
    vector: options.Vector,
    more_labels: options.MoreLabels = None,
    opening: options.Scene,
    training: options.Training,
    thresholds: options.Thresholding,
    colouring: options.Colouring,
    writing: options.Writing,
    by_class: options.ByClass,
    no_report: Annotated[bool, flag("--no-report", "Skip the HTML report.")] = False,
    scheduler: options.Scheduler = None,
) -> None:
    """Train on labels, then map, draw and report on the scene."""
    from . import figures, jobs, summary

    with jobs.working_on(scheduler):
        model, outcome = jobs.map_scene(
            scenes,
            [labels, *(more_labels or [])],
            path,
            opening=opening,
            training=labelling | vector | training | colouring,
            classifying=thresholds | by_class,
            writing=writing,
            report=not no_report,
        )
    tell(summary.of_map(outcome, model), **figures.of_model(model) | figures.of_map(outcome))


@command("train")
def train(
    *,
    scenes: Annotated[list[str] | None, argument("SCENE", "Files, products, URLs or globs.")] = None,
    labels: Labels,
    path: Annotated[Path, output("The model's file.", "MODEL")],
    labelling: options.Labelling,
    vector: options.Vector,
    more_labels: options.MoreLabels = None,
    opening: options.Scene,
    training: options.Training,
    colouring: options.Colouring,
    separate: Annotated[bool, flag("--separate", "Take each date as a scene, and not as a season.")] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Train and calibrate a model on one scene or several."""
    from . import figures, jobs, summary

    with jobs.working_on(None):
        model = jobs.train_model(
            scenes or [],
            [labels, *(more_labels or [])],
            path,
            opening=opening,
            training=labelling | vector | training | colouring,
            separate=separate,
            overwrite=overwrite,
        )
    tell(summary.of_model(model, path), output=path, **figures.of_model(model))


@command("adapt")
def adapt(
    model_path: Annotated[Path, argument("MODEL", "What train or map saved.")],
    scenes: Scenes,
    path: Annotated[Path, output("The new model's file.", "MODEL")],
    *,
    labels: Annotated[str | None, options.option("Points drawn at random on this scene.", "FILE")] = None,
    labelling: options.Labelling,
    vector: options.Vector,
    opening: options.Scene,
    overwrite: options.Overwrite = False,
) -> None:
    """Fit a model to another day's scene."""
    from . import figures, jobs, summary

    with jobs.working_on(None):
        model = jobs.adapt_model(
            model_path,
            scenes,
            labels,
            path,
            opening=opening,
            labelling=labelling | vector,
            overwrite=overwrite,
        )
    tell(summary.of_model(model, path), output=path, **figures.of_model(model))


@command("classify")
def classify(
    scenes: Scenes,
    model_path: Annotated[Path, argument("MODEL", "What train or map saved.")],
    target: Annotated[str, output("The map, or a folder for a map of each scene.", "MAP.tif|FOLDER")],
    *,
    opening: options.Scene,
    thresholds: options.Thresholding,
    colouring: options.Colouring,
    writing: options.Writing,
    classes: options.Classes = False,
    composite: Annotated[bool, flag("--composite", "Copy true colour beside the map.")] = False,
    by_class: options.ByClass,
    skip_finished: Annotated[bool, flag("--skip-finished", "Skip maps that are up to date.")] = False,
    scheduler: options.Scheduler = None,
) -> None:
    """Map one scene or many with a saved model."""
    from ..maps.side_files import Layout
    from ..model.calibrated import load_model
    from . import figures, jobs, summary

    model, failed = load_model(model_path), 0
    plan = jobs.plan_maps(scenes, opening, model, target)
    with jobs.working_on(scheduler):
        for source, path in plan:
            try:
                outcome = jobs.classify_scene(
                    source,
                    model,
                    path,
                    opening=opening,
                    classifying=thresholds | by_class,
                    writing=colouring | writing | {"classes": classes, "composite": composite},
                    skip_finished=skip_finished,
                )
            except FAILURES as error:
                complain(error, f"{path.name} was not written. " if len(plan) > 1 else "")
                failed += 1
            else:
                if outcome:
                    tell(f"{summary.of_map(outcome)}\n", **figures.of_map(outcome))
                else:
                    tell(f"{path} is up to date.\n", output=path, files=[], layers=Layout(path).layers)
    if len(plan) > 1:
        tell(f"{len(plan) - failed} of {len(plan)} scenes are mapped.", scenes=len(plan), failed=failed)
    raise typer.Exit(1 if failed else 0)


@command("rethreshold")
def rethreshold(
    source: Map,
    path: Annotated[Path, output("The new map, which may replace the old.", "MAP.tif")],
    *,
    thresholds: options.Thresholding,
    model: options.ModelFile = None,
    colouring: options.Colouring,
    writing: options.Writing,
    classes: options.Classes = False,
) -> None:
    """Reject by other thresholds, without the scene."""
    from . import figures, jobs, summary

    writing |= colouring | {"classes": classes}
    with jobs.working_on(None):
        outcome = jobs.rethreshold_map(source, path, model=model, thresholds=thresholds, writing=writing)
    tell(summary.of_map(outcome), **figures.of_map(outcome))


@command("change")
def change(
    before: Annotated[Path, argument("BEFORE", "The earlier map.")],
    after: Annotated[Path, argument("AFTER", "The later map.")],
    path: Annotated[Path, output("The map of change. Its table goes beside it.", "CHANGE.tif")],
    *,
    level: Annotated[float, option("A higher one calls less change (0.9).", "X")] = 0.9,
    colouring: options.Colouring,
    cog: options.Cog = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Map what has changed between two maps, with a from-to table."""
    from ..maps import change_detection, map_writer
    from . import figures, jobs, summary

    with jobs.working_on(None):
        found = change_detection.change(before, after, level=level)
        written = map_writer.write(found, path, cog=cog, overwrite=overwrite, **colouring)
    tell(summary.of_change(written), **figures.of_change(written))


@command("export")
def export(
    source: Map,
    path: Annotated[Path, output("A .tif; .gpkg, .shp, .geojson, .fgb or .parquet; or .zip.", "FILE")],
    *,
    min_area: Annotated[
        float | None, option("Patches of fewer hectares join a neighbour.", "HECTARES")
    ] = None,
    scene: options.SceneFiles = None,
    model: options.ModelFile = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Finish a map for somebody else: a raster, polygons or an archive."""
    from ..plot import deliverables

    path = deliverables.export(source, path, min_area, scene=scene, model=model, overwrite=overwrite)
    tell(f"Written: {path}", output=path)
