"""The commands that look at what is there."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from ..core.files import check_output
from . import options
from .app import command
from .events import tell
from .options import Map, argument, flag, given, option, output


@command("assess")
def assess(
    source: Map,
    reference: Annotated[str, argument("REFERENCE", "Labels to check the map against.")],
    *,
    exports: Annotated[
        list[Path] | None, output("Save the figures; may be repeated.", "FILE.csv|.json")
    ] = None,
    labelling: options.Labelling,
    vector: options.Vector,
    sampling: Annotated[str | None, option("How the points were drawn.", "stratified|random")] = None,
    aoi: options.Aoi = None,
    model: options.ModelFile = None,
    include_training: Annotated[bool, flag("--include-training", "Count the training pixels too.")] = False,
    legend: Annotated[
        list[str] | None, option("Names of the map's codes, if it has none.", "CODE=NAME")
    ] = None,
    reference_legend: Annotated[
        list[str] | None, option("Names of the reference's numbers.", "CODE=NAME")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Measure a map's accuracy and the area of each class."""
    from ..assessment import accuracy, findings

    for path in exports or []:
        check_output(path, [source, reference], findings.is_assessment, overwrite)
    settings = given(sampling=sampling, aoi=aoi, model=model, include_training=include_training)
    settings["legend"] = options.names_by_code(legend, "--legend")
    settings["reference_legend"] = options.names_by_code(reference_legend, "--reference-legend")
    found = accuracy.assess(source, reference, **settings, **labelling, **vector)
    tell(str(found), **found.to_dict())
    for path in exports or []:
        tell(f"Written: {found.save(path, overwrite=overwrite)}", output=path)


@command("expected-accuracy")
def expected_accuracy(
    source: Map,
    *,
    aoi: options.Aoi = None,
    mask: options.Mask = None,
    scene: options.SceneFiles = None,
    model: options.ModelFile = None,
) -> None:
    """Estimate a map's accuracy, without reference data."""
    from ..assessment import expectation

    expected = expectation.expected_accuracy(source, aoi=aoi, mask=mask, scene=scene, model=model)
    tell(f"{expected}\n{expected.promise}", expected_accuracy=asdict(expected))


@command("sample")
def sample(
    source: Map,
    path: Annotated[Path, output("The points, to fill in with QGIS.", "POINTS.gpkg")],
    *,
    purpose: Annotated[
        str | None, option("To check the map (default), or to label next.", "validation|training")
    ] = None,
    size: Annotated[int | None, option("Number of points.", "N")] = None,
    standard_error: Annotated[float | None, option("Of overall accuracy; sets the size (0.02).", "X")] = None,
    aoi: options.Aoi = None,
    scene: options.SceneFiles = None,
    model: options.ModelFile = None,
    seed: options.Seed = None,
) -> None:
    """Choose points to validate the map, or to label next."""
    from ..assessment import sample_points

    settings = given(purpose=purpose, size=size, standard_error=standard_error, seed=seed)
    points = sample_points.sample(source, path, aoi=aoi, scene=scene, model=model, **settings)
    if purpose == "training":
        step = f"train again with --more-labels {shlex.quote(str(path))}"
    else:
        step = f"run: hyperclass assess {shlex.join(map(str, (source, path)))}"
    text = f"{len(points):,} points are in {path}. Fill in their column 'class' with QGIS, then {step}"
    tell(text, output=path, points=len(points))


@command("parcels")
def parcels(
    source: Map,
    shapes: Annotated[str, argument("PARCELS", "Polygons of fields or districts.")],
    path: Annotated[Path, output("The polygons with their new columns.", "SUMMARY.gpkg")],
    *,
    vector: options.Vector,
    overwrite: options.Overwrite = False,
) -> None:
    """Give each polygon its majority class and class areas."""
    from ..assessment.parcels import summarise_parcels
    from . import figures

    table = summarise_parcels(source, shapes, path, overwrite=overwrite, **vector)
    tell(f"{len(table):,} parcels are in {path}.", output=path, **figures.of_parcels(table, source))


@command("info")
def info(
    sources: Annotated[list[str], argument("FILE", "A scene's files, a model or a map.")],
    *,
    opening: options.Scene,
) -> None:
    """Show what hyperclass understands of a scene, model or map."""
    from . import figures, jobs, summary

    with jobs.working_on(None):
        for found in jobs.identify(sources, opening):
            tell(f"{summary.facts(found)}\n", **figures.of_anything(found))
