"""Whole jobs from files to files, as the commands run them.

Keywords come in groups, each for one function: `opening` for `open_scene`, `training` for `train`,
`classifying` for `classify` and `writing` for `write`.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import dask
import dask.threaded
import xarray as xr

from ..assessment.expectation import ExpectedAccuracy, expected_if_known
from ..core.errors import InputError, warn
from ..core.files import PathLike, check_output, replacing, together
from ..core.kernels import announcing_compilation
from ..core.progress import announce
from ..core.results import MapInfo
from ..geo.grid import Grid
from ..geo.mosaic import Mosaic
from ..maps.map_names import map_paths, names_one_file
from ..maps.map_reader import is_map, open_map
from ..maps.map_writer import Written, is_written, write
from ..maps.ownership import check_layout
from ..maps.side_files import Layout, style_of
from ..model.calibrated import Model, load_model
from ..model.classification import classify
from ..model.model_file import is_model_file
from ..model.scene_match import bands_used
from ..scenes.clear_dates import filled_share
from ..scenes.description import understood
from ..scenes.grouping import scenes_to_map, scenes_to_train
from ..scenes.previews import colour_bands
from ..scenes.scene import cube_of, open_scene, provenance_of
from .options import Keywords


@dataclass(frozen=True)
class Outcome:
    written: Written
    info: MapInfo
    expected: ExpectedAccuracy | None
    understood: dict[str, str]  # of the scene
    filled: float | None = None  # the share of a stack of dates


def map_scene(
    sources: Sequence[str],
    labels: Sequence[str],
    path: Path,
    *,
    opening: Keywords,
    training: Keywords,
    classifying: Keywords,
    writing: Keywords,
    report: bool = True,
) -> tuple[Model, Outcome]:
    """Train, classify, write and draw. Earlier files stay as they were unless all of it succeeds."""
    from ..model.training import train

    layout = Layout.checked(path)
    scene, overwrite = open_scene(sources, **opening), writing.get("overwrite", False)
    unwanted = [
        layout.map,
        layout.rgb_link,
        *[layout.p_values] * (not classifying.get("p_values")),
        *[layout.probabilities] * (not classifying.get("probabilities")),
        *[layout.report] * (not report),
    ]
    outputs = [file for file in layout.paths if file not in unwanted]
    check_layout(layout, outputs, _inputs([scene], labels, training), overwrite)
    colour_bands(scene, writing.get("rgb"))  # a wrong band is better refused before training

    model = train(scene, labels, **training)
    with together(layout.map) as batch:
        model.save(layout.model, overwrite=overwrite)
        result = classify(scene, model, **classifying)
        written = write(result, layout.map, scene=scene, classes=True, composite=True, **writing)
        announce("Drawing", 0, 1)
        from matplotlib.figure import Figure  # only now, when the scene's chunks have left memory

        from ..plot import report_page
        from ..plot.comparison import compare

        saved = open_map(batch.staged[layout.map]).assign_coords(Grid.of(scene).coords())
        expected = expected_if_known(saved)
        figure = compare(scene, saved, figure=Figure())
        with replacing(layout.picture, sealed=True) as partial:
            figure.savefig(partial, format="png")
        if report:
            report_page.write_report(
                saved,
                layout.report,
                scene=scene,
                model=model,
                figure=figure,
                written=written,
                expected=expected,
                overwrite=overwrite,
            )
        announce("Drawing", 1, 1)
    files = written.files + [
        file for file in (layout.model, layout.picture, layout.report) if file in batch.staged
    ]
    return model, _outcome(layout.map, replace(written, files=files), scene, model, expected)


def train_model(
    sources: Sequence[Any],
    labels: Sequence[str],
    path: Path,
    *,
    opening: Keywords,
    training: Keywords,
    separate: bool,
    overwrite: bool,
) -> Model:
    from ..model.training import train

    opened = scenes_to_train(sources, separate, **opening) if sources else []
    path = check_output(path, _inputs(opened, labels, training), is_model_file, overwrite)
    model = train(opened or None, labels, **training)
    model.save(path, overwrite=overwrite)
    return model


def adapt_model(
    model: Path,
    sources: Sequence[str],
    labels: str | None,
    path: Path,
    *,
    opening: Keywords,
    labelling: Keywords,
    overwrite: bool,
) -> Model:
    from ..model.adaptation import adapt

    scene = open_scene(sources, **opening)
    check_output(path, [model, *_inputs([scene], [labels or ""], {})], is_model_file, overwrite)
    adapted = adapt(model, scene, labels, **labelling)
    adapted.save(path, overwrite=overwrite)
    return adapted


def plan_maps(sources: Sequence[str], opening: Keywords, model: Model, output: str) -> list[tuple[Any, Path]]:
    """Each scene with the path of its map, none of which is another scene's file. Tiles may share one."""
    found = scenes_to_map(sources, model.bands, opening)
    (inputs,) = found.as_one().scenes
    if len(found.scenes) > 1 and names_one_file(output):
        with suppress(InputError):  # they are no tiles, and need a folder
            found = found.as_one() if isinstance(cube_of(inputs).reader, Mosaic) else found
    paths = map_paths(found.scenes, output)
    for path in paths:
        check_output(path, [*inputs, *found.layers])
    return list(zip(found.sources(), paths, strict=True))


def classify_scene(
    source: Any,
    model: Model,
    path: Path,
    *,
    opening: Keywords,
    classifying: Keywords,
    writing: Keywords,
    skip_finished: bool = False,
) -> Outcome | None:
    """None if the map is skipped, being there already from the same scene, model and settings."""
    scene = open_scene(source, **opening)
    result = classify(scene, model, **classifying)
    if skip_finished and is_written(result, path, **writing):
        return None
    return _outcome(path, write(result, path, scene=scene, **writing), scene, model)


def rethreshold_map(
    source: Path, path: Path, *, model: Path | None, thresholds: Keywords, writing: Keywords
) -> Outcome:
    from ..maps.rethresholding import rethreshold

    check_output(path, [model] if model else [])
    result = rethreshold(source, model=model, **thresholds)
    return _outcome(path, write(result, path, **writing))


def identify(sources: Sequence[str], opening: Keywords) -> Iterator[Model | xr.Dataset | xr.DataArray]:
    """Open each argument as the model, map or scene that it is."""
    for source in scenes_to_map(sources, None, opening).scenes:
        if isinstance(source, str) and (
            source.endswith(".model") or is_model_file(Path(source).expanduser())
        ):
            yield load_model(source)
        elif isinstance(source, str) and is_map(source):
            yield open_map(source)
        else:
            yield open_scene(source, **opening)


@contextmanager
def working_on(scheduler: str | None) -> Iterator[None]:
    """Compute on the cluster at this address, or without one on this machine's threads."""
    if scheduler is None:
        # Left to choose, Dask imports `distributed` to look for a client, which is slow.
        local = dask.config.get("scheduler", None) or dask.threaded.get
        with dask.config.set(scheduler=local), announcing_compilation():
            yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError('A cluster needs an extra. In the clone, run: pip install ".[cluster]"') from error
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler}. Give the address that `dask scheduler` printed."
        ) from error
    with client, announcing_compilation():
        if not client.nthreads():
            warn(f"The scheduler has no workers yet. The job waits for `dask worker {scheduler}`.")
        yield


def _outcome(
    path: Path,
    written: Written,
    scene: xr.DataArray | None = None,
    model: Model | None = None,
    expected: ExpectedAccuracy | None = None,
) -> Outcome:
    saved = open_map(path)
    outcome = Outcome(written, MapInfo.of(saved), expected or expected_if_known(saved), {})
    if scene is None:
        return outcome
    return replace(
        outcome, understood=understood(scene, bands_used(scene, model)), filled=filled_share(scene)
    )


def _inputs(opened: Sequence[xr.DataArray], labels: Sequence[str], training: Keywords) -> list[PathLike]:
    """The files that a training job reads, with the QGIS styles that hold the labels' colours."""
    labelled = [
        Path(file)
        for file in (*labels, *map(training.get, ("calibration", "shared_with")))
        if file and Path(file).name
    ]
    files = [file for scene in opened for file in provenance_of(scene).files]
    return [*files, *labelled, *map(style_of, labelled)]
