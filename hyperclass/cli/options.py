"""Groups of options that several commands share. Each group gives the keywords of one library function."""

import functools
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

type Keywords = dict[str, Any]


def option(help: str, metavar: str | None = None, *names: str) -> Any:
    return Option(*names, help=help, metavar=metavar, show_default=False)


def argument(metavar: str, help: str) -> Any:
    return Argument(metavar=metavar, help=help)


def output(help: str, metavar: str) -> Any:
    return option(help, metavar, "--output", "-o")


def flag(name: str, help: str) -> Any:
    return Option(name, help=help)


Scenes = Annotated[list[str], argument("SCENE", "Files, products, URLs or globs.")]
Map = Annotated[Path, argument("MAP", "A map's GeoTIFF.")]
Aoi = Annotated[str | None, option("Area of interest: polygons, or west,south,east,north.", "AREA")]
Mask = Annotated[str | None, option("Raster or polygons of what to leave out.", "FILE")]
Overwrite = Annotated[bool, flag("--overwrite", "Also replace files that are yours, or that you changed.")]
Json = Annotated[bool, flag("--json", "Print progress and results as lines of JSON.")]
Cog = Annotated[bool, flag("--cog", "Write cloud-optimised GeoTIFFs.")]
SceneFiles = Annotated[list[str] | None, option("The map's scene, if it has moved.", "FILE", "--scene")]
Seed = Annotated[int | None, option("Seed of the random numbers (0).", "N")]


def scene_options(
    bands: Annotated[
        str | None, option("Bands to use, such as 1-5,7 or red,nir or 450-900nm.", "LIST")
    ] = None,
    aoi: Aoi = None,
    mask: Mask = None,
    keep_clouds: Annotated[bool, flag("--keep-clouds", "Do not apply the product's cloud mask.")] = False,
    scale: Annotated[str | None, option("Physical value = stored value x scale + offset.", "X")] = None,
    offset: Annotated[str | None, option("Like the scale, one number or one for each band.", "X")] = None,
    nodata: Annotated[float | None, option("Stored value that means no data.", "X")] = None,
    wavelengths: Annotated[str | None, option("Centre of each band in nm.", "LIST")] = None,
    units: Annotated[str | None, option("What the values are, such as reflectance.", "TEXT")] = None,
    stack: Annotated[bool, flag("--stack", "The scenes are dates of one place: join them.")] = False,
    dates: Annotated[str | None, option("Stack under these dates: 2024-04-01,2024-06-30.", "LIST")] = None,
    season: Annotated[
        str | None, option("A stack's first and last day: 2023-09-01,2024-08-31.", "DAYS")
    ] = None,
    step: Annotated[int | None, option("Days between a stack's regular steps.", "N")] = None,
) -> Keywords:
    return given(
        bands=bands,
        aoi=aoi,
        mask=mask,
        keep_clouds=keep_clouds or None,
        scale=scale,
        offset=offset,
        nodata=nodata,
        wavelengths=wavelengths,
        units=units,
        dates=dates or stack or None,
        season=season,
        step=step,
    )


def vector_options(
    layer: Annotated[str | None, option("Layer, in a file that has several.", "NAME")] = None,
    crs: Annotated[
        str | None, option("CRS of a file that states none, such as EPSG:32633.", "CRS", "--crs")
    ] = None,
    encoding: Annotated[
        str | None, option("Of a Shapefile or table, such as utf-8 or cp1250.", "NAME")
    ] = None,
) -> Keywords:
    return given(layer=layer, crs=crs, encoding=encoding)


def label_options(
    field: Annotated[str | None, option("Column that holds the class.", "NAME")] = None,
    min_cover: Annotated[float | None, option("Share of a pixel that a label must cover (0.5).", "X")] = None,
    rename: Annotated[
        list[str] | None, option("Rename, merge or drop classes: oak=forest,unsure=none.", "OLD=NEW")
    ] = None,
    any_date: Annotated[bool, flag("--any-date", "Use every label, whatever its dates say.")] = False,
) -> Keywords:
    names = _pairs(rename or [], "--rename")
    renamed = {old: None if new.strip().lower() == "none" else new for old, new in names.items()}
    return given(field=field, min_cover=min_cover, rename=renamed or None, any_date=any_date or None)


def training_options(
    metric: Annotated[
        str | None, option("The distance to learn (matrix).", "matrix|relevance|functional|euclidean")
    ] = None,
    context: Annotated[int | None, option("Widest window in pixels (1, the pixel alone).", "N")] = None,
    group: Annotated[str | None, option("Column that tells which labels share a field.", "NAME")] = None,
    calibration: Annotated[str | None, option("Separate labels to calibrate on.", "FILE")] = None,
    per_class: Annotated[bool, flag("--per-class", "Calibrate each class on its own.")] = False,
    normalise: Annotated[
        bool | None, flag("--normalise/--no-normalise", "Ignore brightness; the default for a library.")
    ] = None,
    features: Annotated[
        list[str] | None, option("Indices and formulas to add: ndvi,nir/red.", "LIST")
    ] = None,
    legend: Annotated[
        str | None, option("Take the codes from a model or map, or as 1=water,2=forest.", "SOURCE")
    ] = None,
    library_scale: Annotated[float | None, option("Factor for a library's values.", "X")] = None,
    shared_with: Annotated[str | None, option("Use only bands that this scene has too.", "SCENE")] = None,
    seed: Seed = None,
) -> Keywords:
    listed = legend and "=" in legend and not Path(legend).exists()
    return given(
        library_scale=library_scale,
        shared_with=shared_with,
        features=features,
        legend=names_by_code([str(legend)], "--legend") if listed else legend,
        metric=metric,
        context=context,
        group=group,
        calibration=calibration,
        per_class=per_class or None,
        normalise=normalise,
        seed=seed,
    )


def threshold_options(
    min_confidence: Annotated[
        list[str] | None, option("Reject as ambiguous below this.", "[CLASS=]X")
    ] = None,
    min_credibility: Annotated[float | None, option("Reject as unknown below this.", "X")] = None,
    max_error: Annotated[
        list[str] | None, option("Largest error among the pixels kept.", "[CLASS=]X")
    ] = None,
    min_precision: Annotated[
        list[str] | None, option("Least precision of the pixels kept.", "[CLASS=]X")
    ] = None,
    min_recall: Annotated[
        list[str] | None, option("Least share of a class found and kept.", "[CLASS=]X")
    ] = None,
) -> Keywords:
    return given(
        min_confidence=_target(min_confidence, "--min-confidence"),
        min_credibility=min_credibility,
        max_error=_target(max_error, "--max-error"),
        min_precision=_target(min_precision, "--min-precision"),
        min_recall=_target(min_recall, "--min-recall"),
    )


def by_class_options(
    p_values: Annotated[bool, flag("--p-values", "Also write each class's p-values.")] = False,
    probabilities: Annotated[bool, flag("--probabilities", "Also write each class's probability.")] = False,
) -> Keywords:
    return {"p_values": p_values, "probabilities": probabilities}


def colour_options(
    colours: Annotated[list[str] | None, option("Such as water=navy,forest=#1b7837.", "CLASS=COLOUR")] = None,
) -> Keywords:
    return given(colours=colours and _pairs(colours, "--colours"))


def output_options(
    rgb: Annotated[str | None, option("Three bands to show as red, green and blue.", "LIST")] = None,
    cog: Cog = False,
    overwrite: Overwrite = False,
) -> Keywords:
    return given(rgb=rgb, cog=cog or None, overwrite=overwrite or None)


Scene = Annotated[Keywords, scene_options]
Vector = Annotated[Keywords, vector_options]
Labelling = Annotated[Keywords, label_options]
Training = Annotated[Keywords, training_options]
Thresholding = Annotated[Keywords, threshold_options]
Colouring = Annotated[Keywords, colour_options]
Writing = Annotated[Keywords, output_options]

MoreLabels = Annotated[list[str] | None, option("Further labels; may be repeated.", "FILE")]
ByClass = Annotated[Keywords, by_class_options]
Classes = Annotated[bool, flag("--classes", "Also write a one-band raster of the classes kept.")]
Scheduler = Annotated[str | None, option("Work on the cluster of this Dask scheduler.", "ADDRESS")]
ModelFile = Annotated[Path | None, option("The map's model, if it has moved.", "FILE", "--model")]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the options of each group in place of the parameter that is annotated with it."""
    parameters: list[inspect.Parameter] = []
    groups = {}
    for name, parameter in inspect.signature(command).parameters.items():
        if inspect.isfunction(group := parameter.annotation.__metadata__[0]):
            groups[name] = group, inspect.signature(group).parameters
            parameters += groups[name][1].values()
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def run(**values: Any) -> None:
        grouped = {name: group(*map(values.pop, members)) for name, (group, members) in groups.items()}
        command(**values, **grouped)

    return with_parameters(run, parameters)


def with_parameters(run: Callable[..., None], parameters: list[inspect.Parameter]) -> Callable[..., None]:
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])  # type: ignore[attr-defined]
    return run


def given(**values: Any) -> Keywords:
    """The library's own defaults apply to the rest."""
    return {name: value for name, value in values.items() if value is not None}


def _number(text: str, name: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise BadParameter(f"{text!r} is not a number such as 0.95.", param_hint=name) from None


def _pairs(texts: list[str], name: str) -> dict[str, str]:
    """A class's name may hold commas, so each pair ends at the first comma after its equals sign."""
    pair = r"(.+?)=([^,=]+)(?:,|$)"
    for text in texts:
        if re.sub(pair, "", text):
            raise BadParameter(f"{text!r} is not of the form CLASS=VALUE,CLASS=VALUE.", param_hint=name)
    return {key.strip(): value for text in texts for key, value in re.findall(pair, text)}


def names_by_code(texts: list[str] | None, name: str) -> dict[int, str] | None:
    try:
        return {int(code): text.strip() for code, text in _pairs(texts, name).items()} if texts else None
    except ValueError:
        raise BadParameter("Write it as CODE=NAME,CODE=NAME.", param_hint=name) from None


def _target(texts: list[str] | None, name: str) -> float | dict[str, float] | None:
    if not texts:
        return None
    if len(texts) == 1 and "=" not in texts[0]:
        return _number(texts[0], name)
    return {key: _number(value, name) for key, value in _pairs(texts, name).items()}
