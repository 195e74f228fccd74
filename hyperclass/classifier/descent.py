"""Adam on noisy mini-batches, while the neighbourhood shrinks."""

from collections.abc import Callable

import numba
import numpy as np

from ..core.kernels import inner, kernel
from .cost import DISTANCES, SLOPES, gradient
from .lanes import zeros
from .metrics.interface import Metric

FINAL_GAMMA = 0.01


def descend(
    metric: Metric,
    samples: np.ndarray,
    labels: np.ndarray,
    batches: np.ndarray,
    noise: np.ndarray,
    prototypes: np.ndarray,
    omega: np.ndarray,
    starts: np.ndarray,
    gamma: float,
    beta: float,
    rates: tuple[float, float],
    anchor: float,
) -> None:
    """Train `prototypes` and `omega` in place. Each row of `batches` lists one step's samples.

    The rows of `noise` are added to the samples in turn: drawing fresh ones would cost more than the step.
    """
    pull = np.float32(2 * anchor / float(np.cumsum(omega * omega)[-1]) if anchor else 0)
    moments = np.zeros((2, *prototypes.shape), np.float32), np.zeros((2, *omega.shape), np.float32)
    arguments = metric.mixes, samples, labels, batches, noise, prototypes, omega, starts, gamma, beta, rates
    arguments += omega.copy(), pull, *moments  # type: ignore[assignment]
    _descend.compile((DISTANCES, SLOPES, *map(numba.typeof, arguments)))(
        metric.distances, metric.slopes, *arguments
    )


@kernel
def _descend(
    distances_to: Callable,
    slopes: Callable,
    mixes: bool,
    samples: np.ndarray,
    labels: np.ndarray,
    batches: np.ndarray,
    noise: np.ndarray,
    prototypes: np.ndarray,
    omega: np.ndarray,
    starts: np.ndarray,
    gamma: float,
    beta: float,
    rates: tuple[float, float],
    start: np.ndarray,
    pull: float,
    prototype_moments: np.ndarray,
    omega_moments: np.ndarray,
) -> None:
    steps, size = batches.shape
    batch, batch_labels = zeros(size, samples.shape[1]), np.empty(size, np.intp)
    for step in range(steps):
        for i in range(size):
            sample, jitter = samples[batches[step, i]], noise[(step * size + i) % len(noise)]
            batch_labels[i] = labels[batches[step, i]]
            for k in range(len(sample)):
                batch[i, k] = sample[k] + jitter[k]
        progress = step / steps
        reach = gamma * (FINAL_GAMMA / gamma) ** progress
        by_prototype, by_omega = gradient(
            distances_to, slopes, mixes, batch, batch_labels, prototypes, omega, starts, reach, beta
        )
        for i in range(len(omega)):
            for k in range(omega.shape[1]):
                by_omega[i, k] += pull * (omega[i, k] - start[i, k])
        pace = (1 + np.cos(np.pi * progress)) / 2
        _adam(prototypes, by_prototype, prototype_moments, pace * rates[0], step + 1.0)
        _adam(omega, by_omega, omega_moments, pace * rates[1], step + 1.0)


@inner
def _adam(values: np.ndarray, slopes: np.ndarray, moments: np.ndarray, rate: float, step: float) -> None:
    length = np.float32(rate * np.sqrt(1 - 0.999**step) / (1 - 0.9**step))
    floor = np.float32(1e-30)  # an idle prototype's moments would decay into slow subnormal numbers
    flat, slope, mean, square = values.flat, slopes.flat, moments[0].flat, moments[1].flat
    for i in range(values.size):
        mean[i] += np.float32(0.1) * (slope[i] - mean[i]) + floor
        square[i] += np.float32(0.001) * (slope[i] * slope[i] - square[i]) + floor
        flat[i] -= length * mean[i] / (np.sqrt(square[i]) + np.float32(1e-8))
