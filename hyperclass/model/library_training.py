"""Training on spectra of another instrument or day, or on one spectrum of each class.

What is held out of such a library says little of the map, so the scene's own pixels set the metric, what is
unknown, and the thresholds.
"""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from ..classifier.learner import Learner
from ..classifier.metrics.for_libraries import Foreign
from ..classifier.metrics.interface import Metric
from ..classifier.recogniser import Recogniser
from ..classifier.srng import Settings
from ..classifier.transforms import Transforms
from ..conformal.evidence import CAP_QUANTILE, Evidence, Validated, cross_validate
from ..conformal.held_out import UNKNOWN_SHARE
from ..conformal.scores import scores
from ..conformal.survey import Belief, usual_sharpness
from ..core.errors import InputError, warn
from ..core.whitening import moments, nearest_of, unit
from ..labels.samples import Samples
from ..scenes.pixels import probe
from ..scenes.scene import name_of
from .appearance import Appearance
from .calibrated import Model
from .calibrating import check_evidence, model_from, on_scene, sample_of
from .derived_features import runs_of
from .report_figures import without_figures
from .scene_sample import SceneSample
from .trained import Trained
from .value_range import brightness, fits, value_range

WIDEST_ANGLE = 0.3  # radians. A pixel that lies further from every spectrum is of something else
FEW_PIXELS, MOST_PIXELS = 20, 4000
TYPICAL = 0.8  # the nearer share of the pixels that fit, whose departures are the instrument's
FEW_BANDS, FEW_GROUPS, MOST_AXES = 4, 20, 20
NATIVE = 2.0  # times as much outside the library's main axes as its own spectra have
LOPSIDED = 0.95  # of the scene in one class
PROTOTYPES, GAMMA, MOST_STEPS = 40, 0.5, 600
# However many spectra there are, they prove no more of the scene than so many groups of labels on it.
PROVING_GROUPS, DOUBT = 25, 1.0
SHARPER = 1.4  # than usual, since what all pixels share of their distance tells no class from another


def goes_by_shape(samples: Samples, scenes: list[xr.DataArray]) -> bool:
    """Whether brightness is to be ignored. Slope and shade change it, which a library knows nothing of.

    It is kept for what may be a scene's own values in a few bands, or may be no light at all.
    """
    bands = samples.bands
    if not samples.unplaced or len(bands) < FEW_BANDS:
        return False
    if bands.wavelengths is None and not bands.spectral:
        return False
    if bands.wavelengths is not None and bands.spectral:
        return True
    pixels = SceneSample.of(scenes[:1], bands, Transforms(), 1, 1).patches().pixels
    return not _native(samples, resembling(samples.values, pixels)[0])


def check_library_scale(scene: xr.DataArray, library: Samples) -> None:
    """Where brightness counts, the two must be on one scale."""
    pixels, own = probe(scene, None), value_range(library.values)
    pixels = pixels[:, np.isfinite(pixels).any(axis=0)]
    if pixels.size and not fits(pixels, own):
        theirs = np.nanmedian(brightness(pixels))
        guess = 10.0 ** np.round(np.log10(theirs / np.median(brightness(library.values))))
        raise InputError(
            f"The library is on another scale than {name_of(scene)}: its spectra average {own[0]:.4g} to "
            f"{own[1]:.4g}, and the pixels about {theirs:.4g}. State its scale, perhaps with "
            f"library_scale={guess:g} or --library-scale {guess:g}, or else the scene's."
        )


@dataclass(frozen=True, eq=False)
class Transfer:
    samples: Samples
    scene: SceneSample
    transforms: Transforms
    pixels: np.ndarray  # (pixels, bands): those of the scene that resemble a spectrum, the nearest first
    nearest: np.ndarray  # the spectrum that each resembles

    @classmethod
    def if_needed(cls, samples: Samples, scene: SceneSample, transforms: Transforms) -> Transfer | None:
        """None where the spectra could be pixels of the scene, or where it has nothing to learn from."""
        pixels, nearest = resembling(samples.values, scene.patches().pixels)
        if len(pixels) >= FEW_PIXELS:
            return None if _native(samples, pixels) else cls(samples, scene, transforms, pixels, nearest)
        problem = (
            "Hardly any pixel of the scene resembles a spectrum. Check that both are reflectance, on the "
            "same bands, and that the classes lie in the scene."
        )
        if not _held_out(samples).any():
            raise InputError(problem)
        samples.notes.warn(problem)
        return None

    def validate(self, metric: Metric, seed: int) -> Validated:
        samples, typical = self.samples, int(TYPICAL * len(self.pixels))
        labels = np.unique(samples["code"], return_inverse=True)[1]
        spectra, pixels = map(self.transforms.of_samples, (samples.values, self.pixels[:typical]))
        if metric.aided:
            metric = Foreign(pixels, pixels - spectra[self.nearest[:typical]])
        runs = runs_of(samples.bands, spectra.shape[1])
        settings = Settings(
            metric, PROTOTYPES, gamma=GAMMA, steps=MOST_STEPS, runs=runs, support=1, steady=True
        )
        weights = samples["weight"] * _held_out(samples)
        if not weights.any():  # lone spectra would only push each other apart
            settings = replace(settings, pace=0, steps=1)
        found = cross_validate(
            Learner(spectra, labels, seed), samples["group"], samples.places(), weights, [settings]
        )
        # On the scale of the scene's distances, for the report's sets and for `per_class`.
        evidence, usual = found.evidence, np.median(found.classifier.sample_distances(pixels).min(axis=0))
        if len(evidence.labels):
            factor = np.float32(max(1, usual / evidence.nearest(0.5)))
            evidence = evidence._replace(distances=evidence.distances * factor)
        return found._replace(evidence=evidence, cut=[])

    def cap(self, recogniser: Recogniser, evidence: Evidence) -> float:
        return float(np.quantile(self._distances(recogniser).min(axis=0), CAP_QUANTILE))

    def calibrate(self, trained: Trained, evidence: Evidence, split: str) -> Model:
        best = scores(self._distances(trained.recogniser), trained.cap).min(axis=0)
        limit, classes = float(np.quantile(best, 1 - UNKNOWN_SHARE)), len(trained.legend)
        held = len(np.unique(evidence.groups))
        groups = int(np.clip(held, 1, PROVING_GROUPS))
        belief = Belief(SHARPER * usual_sharpness(classes), 0, limit, groups, DOUBT)
        sample = sample_of(trained, self.scene, belief)
        if per_class := trained.settings["per_class"]:
            check_evidence(trained, evidence)
        if (shares := np.bincount(sample.mapped) / len(sample.mapped)).max() > LOPSIDED:
            name = trained.legend[trained.codes[shares.argmax()]]
            warn(
                f"Nearly all of the scene is most like {name}. If that is not so, check that the scene is "
                "reflectance, and not radiance or digital numbers."
            )
        appearance = Appearance.of(self.scene.patches().pixels, sample.distances, sample.credible)
        trained = replace(trained, appearance=appearance, notes=[*trained.notes, FOREIGN if held else SINGLE])
        outcome = on_scene(trained, sample, "library" if held else "spectra", evidence if per_class else None)
        if held:
            return model_from(trained, outcome, evidence, split)
        model = model_from(trained, outcome, sample.evidence(), "")
        split = "Nothing can be held out of one spectrum for each class, so no accuracy was measured."
        return replace(model, report=without_figures(model.report, split), id="")

    def _distances(self, recogniser: Recogniser) -> np.ndarray:
        return recogniser.classifier.sample_distances(self.transforms.of_samples(self.pixels))


FOREIGN = (
    "The spectra are not of this scene's instrument or day. The map's expected accuracy and its thresholds "
    "are rough estimates. Do not choose settings by the held-out accuracy: it favours those that map worst."
)
SINGLE = (
    "With one spectrum for each class, a pixel gets the class that it is most like. Confidence and "
    "credibility rank the pixels, but the expected accuracy is a guess and no error can be promised."
)


def resembling(spectra: np.ndarray, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some of the pixels that lie near a spectrum in angle, the nearest first, and that spectrum's index."""
    pixels, shapes = pixels[:: len(pixels) // MOST_PIXELS + 1], unit(spectra)
    nearest = nearest_of(shapes, unit(pixels))
    cosines = np.sum(unit(pixels) * shapes[nearest], axis=1)
    order = np.argsort(-cosines, kind="stable")[: np.sum(cosines > np.cos(WIDEST_ANGLE))]
    return pixels[order], nearest[order]


def _held_out(samples: Samples) -> np.ndarray:
    """Which samples can be. Scans of a class's one specimen would only vouch for each other."""
    return samples.table.groupby("code")["group"].transform("nunique").to_numpy() > 1


def _native(samples: Samples, pixels: np.ndarray) -> bool:
    """Whether these pixels vary in just the ways that the spectra do. Another instrument's never do."""
    groups = np.unique(samples["group"], return_inverse=True)[1]
    if groups.max() < FEW_GROUPS or samples.resampled or not len(pixels) or _held_out(samples).mean() < 0.5:
        return False
    spectra, even = unit(samples.values), groups % 2 == 0
    main = min(groups.max() // 4, spectra.shape[1] // 2, MOST_AXES)
    minor = np.linalg.eigh(moments(spectra[even]))[1][:, : spectra.shape[1] - main]
    theirs, own = (np.median(np.sum((one @ minor) ** 2, axis=1)) for one in (unit(pixels), spectra[~even]))
    return bool(own / NATIVE**2 <= theirs <= NATIVE * own)
