"""Spaces in which what varies by chance counts the same in every direction."""

import numpy as np

RANK = 32


def moments(rows: np.ndarray) -> np.ndarray:
    """The covariance of (rows, bands) about 0."""
    return rows.T.astype(float) @ rows / len(rows)


def whitening(covariance: np.ndarray, ridge: float) -> np.ndarray:
    """(bands, bands). `ridge` is the share of the total variance that is first added in every direction."""
    variances, axes = np.linalg.eigh(covariance)
    return axes / np.sqrt(variances.clip(0) + ridge * (np.trace(covariance) or 1))


def leading(white: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """(bands, rank): the axes of a whitened space along which this covariance is largest."""
    return white @ np.linalg.eigh(white.T @ covariance @ white)[1][:, ::-1][:, :RANK]


def unit(rows: np.ndarray) -> np.ndarray:
    """Each row at length 1, so that the product of two is the cosine of their spectral angle."""
    return rows / np.maximum(np.linalg.norm(rows.astype(float), axis=1, keepdims=True), 1e-30)


def nearest_of(known: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each row, the index of the nearest of the `known`."""
    known = known.astype(float)
    halves, parts = (known**2).sum(axis=1) / 2, np.array_split(rows, len(rows) * len(known) // 2**22 + 1)
    return np.concatenate([(part @ known.T - halves).argmax(axis=1) for part in parts])
