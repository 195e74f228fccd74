"""The labelled samples and what else is known, from which each fold and the final classifier are trained."""

from dataclasses import dataclass, replace

import numpy as np

from .committee import Committee
from .context import ContextClassifier, projected_means, windows
from .metrics import DEFAULT_METRIC
from .patches import Patches
from .prototypes import Classifier, as_image
from .srng import Lesson, Settings, fit, usual_steps
from .teaching import Teacher, Terms

CONTEXT_NOISE = 3.0  # window means are far smoother than pixels, and easier to overfit
DECISIVE_LEAD = 2.5  # standard errors
TELLING_GROUPS = 40, 90  # with fewer than the first, a lead on held-out groups is mostly chance
PLENTY_SHARE, PLENTY_PIXELS = 0.25, 20_000  # of the scene or in all, in cells that hold a label
OWN_VOTE = 3.0  # the pixel's own say beside its neighbours', where smoothing would only lose detail
# A lesson is learned gently, which steadies the map. The more the first classifier is trusted, the more its
# own settings hold.
GENTLE_BETA, GENTLE_PACE, GENTLE_STEPS, LESSON_WEIGHT = 4.0, 0.5, 1200, 5.0

type AnyClassifier = Classifier | ContextClassifier


@dataclass(frozen=True, eq=False)
class Learner:
    samples: np.ndarray  # (samples, bands); with context (samples, 1 + windows, bands): the pixel, its means
    labels: np.ndarray
    seed: int
    context: int = 1
    design: np.ndarray | None = None  # the weights of samples that were drawn at random, and 0 for the rest
    patches: Patches | None = None  # of the scene, to learn from as well

    def fit(self, rows: np.ndarray, settings: Settings) -> AnyClassifier:
        """From these samples alone. Only the pixel itself is measured by `settings.metric`."""
        pixels, labels, shares = self._take(rows)
        pixel = fit(pixels, labels, settings, self.seed, shares)
        return pixel if self.context == 1 else self._in_context(pixel, rows, settings)

    def committee(self, rows: np.ndarray, settings: Settings) -> Committee:
        return Committee.of(*self._take(rows)[:2], settings, self.seed)

    def trust(self, lead: float, groups: np.ndarray, places: np.ndarray) -> float:
        """In the first classifier, from its `lead` over the committee and from how much is labelled.

        Plentiful labels have mixed pixels among them, and about the true share of each class.
        """
        assert self.patches is not None
        plenty = min(PLENTY_SHARE, PLENTY_PIXELS / self.patches.scene_pixels)
        by_plenty = np.interp(self.patches.cover(places), [0.4 * plenty, plenty], [0, 1])
        by_lead = np.interp(lead, [0, DECISIVE_LEAD], [0, 1]) * np.interp(
            len(np.unique(groups)), TELLING_GROUPS, [0, 1]
        )
        return float(max(by_lead, by_plenty))

    def teach(
        self, rows: np.ndarray, settings: Settings, first: AnyClassifier, committee: Committee, terms: Terms
    ) -> AnyClassifier:
        """Anew, from these samples and the scene. `first` and `committee` must know these samples alone."""
        assert self.patches is not None
        pixels, labels, shares = self._take(rows)
        alone = first.classifier if isinstance(first, ContextClassifier) else first
        if not (teacher := Teacher.of(self.patches, alone, committee, terms, shares)):
            return first
        settings, weight = _for_lesson(settings, len(rows), terms.trust)
        pupils, classes = teacher.pupils, teacher.classes()
        pixel = fit(
            pixels, labels, settings, self.seed, shares, Lesson(self.patches.pixels[pupils], classes, weight)
        )
        if self.context == 1:
            return pixel
        points = pixel.projection.image(as_image(self.patches.pixels))[:, 0]
        means = self.patches.window_means(points, windows(self.context))[:, pupils].T
        both = self._in_context(
            pixel, rows, settings, Lesson(means, teacher.classes(in_context=True), weight)
        )
        return replace(both, own_vote=OWN_VOTE * (1 - teacher.speckle) * (1 - terms.trust))

    def pixels(self, rows: np.ndarray) -> np.ndarray:
        return self.samples[rows] if self.context == 1 else self.samples[rows, 0]

    def _in_context(
        self, pixel: Classifier, rows: np.ndarray, settings: Settings, lesson: Lesson | None = None
    ) -> ContextClassifier:
        _, labels, shares = self._take(rows)
        settings = replace(settings, metric=DEFAULT_METRIC, noise=CONTEXT_NOISE, runs=())
        means = self.samples.shape[1] - 1
        settings = settings.projected(lambda drift: np.tile(drift @ pixel.projection.matrix.T, means))
        around = fit(projected_means(pixel, self.samples[rows]), labels, settings, self.seed, shares, lesson)
        return ContextClassifier(self.context, pixel, around)

    def _take(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """The rows' own pixels, their classes counted anew, and the shares that a design gives those."""
        labels = np.unique(self.labels[rows], return_inverse=True)[1]
        return (
            self.pixels(rows),
            labels,
            None if self.design is None else class_shares(labels, self.design[rows]),
        )


def _for_lesson(settings: Settings, samples: int, trust: float) -> tuple[Settings, float]:
    """The settings to learn a lesson with, and its weight."""

    def between(gentle: float, usual: float) -> float:
        return gentle + trust * (usual - gentle)

    steps = settings.steps or usual_steps(settings.metric, samples)
    return replace(
        settings,
        beta=between(GENTLE_BETA, settings.beta),
        pace=between(GENTLE_PACE, settings.pace),
        steps=round(between(min(GENTLE_STEPS, steps), steps)),
    ), between(LESSON_WEIGHT, 1)


def class_shares(labels: np.ndarray, weights: np.ndarray) -> np.ndarray | None:
    """Each class's share of the weights, with one more sample of each so that none vanishes."""
    if not weights.any():
        return None
    counts = np.bincount(labels, weights) * np.count_nonzero(weights) / weights.sum() + 1
    return counts / counts.sum()
