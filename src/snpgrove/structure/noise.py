"""How a trait's residuals are distributed when no variant has an effect."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from snpgrove.arrays import Floats, Indices

UNEQUAL_VARIANCE_P = 0.05
RISK_CLASSES = 12
POINTS_PER_TAIL = 16


@dataclass(frozen=True)
class Noise:
    """Sample i's residual is scales[i] times a draw from the distribution of its class."""

    variances: (
        Floats | None
    )  # float32, relative to the mean residual square; None when they are equal
    scales: Floats  # float32
    classes: Indices
    points: Floats  # (classes, points), with mean 0
    chances: Floats  # (classes, points)
    skewness: float


def binary_noise(risks: Floats) -> Noise:
    """Each residual is 1 − risk or −risk. Samples are classed by their log odds."""
    log_odds = np.clip(np.log(risks + 1e-12) - np.log(1 - risks + 1e-12), -9, 9)
    edges = np.linspace(log_odds.min(), log_odds.max(), RISK_CLASSES + 1)[1:-1]
    classes = np.unique(np.searchsorted(edges, log_odds), return_inverse=True)[1]
    means = np.clip(np.bincount(classes, risks) / np.bincount(classes), 1e-9, 1 - 1e-9)
    variances = risks * (1 - risks)
    return Noise(
        variances=(variances / variances.mean()).astype(np.float32),
        scales=np.ones(len(risks), np.float32),
        classes=classes,
        points=np.column_stack([-means, 1 - means]),
        chances=np.column_stack([1 - means, means]),
        skewness=float((variances * (1 - 2 * risks)).mean() / variances.mean() ** 1.5),
    )


def quantitative_noise(residual: Floats, strata: Indices) -> Noise:
    """The residuals' own distribution, with a variance for each stratum if they differ."""
    variances = _local_variances(residual**2 / np.mean(residual**2), strata)
    scales = np.ones(len(residual)) if variances is None else np.sqrt(variances)
    standard = residual / scales
    standard = np.sort((standard - standard.mean()) / standard.std())
    # The most extreme residuals decide the tail, so they stay apart; inner ones are pooled.
    lower = np.geomspace(1, len(standard) / 2, POINTS_PER_TAIL).astype(np.int64)
    edges = np.unique([0, *lower, *(len(standard) - lower), len(standard)])
    sizes = np.diff(edges)
    points, chances = np.add.reduceat(standard, edges[:-1]) / sizes, sizes / len(standard)
    return Noise(
        variances=None if variances is None else variances.astype(np.float32),
        scales=scales.astype(np.float32),
        classes=np.zeros(len(residual), np.int64),
        points=(points / np.sqrt(chances @ points**2))[None],
        chances=chances[None],
        skewness=float(np.mean(standard**3)),
    )


def with_predictions(noise: Noise, residual: Floats, outcome: Floats, strata: Indices) -> Noise:
    """A mixed model's outcome holds its predictions, even where the trait itself hardly varies."""
    if noise.variances is None:
        return noise
    squares = (outcome - residual * (outcome @ residual) / (residual @ residual)) ** 2
    least = np.bincount(strata, squares) / np.bincount(strata) / np.mean(outcome**2)
    return replace(noise, variances=np.maximum(noise.variances, least[strata], dtype=np.float32))


def _local_variances(squares: Floats, strata: Indices) -> Floats | None:
    sizes, totals = np.bincount(strata), np.bincount(strata, squares)
    between = np.sum((totals - sizes) ** 2 / sizes) / max(squares.var(), 1e-12)
    if len(sizes) == 1 or chdtrc(len(sizes) - 1, between) > UNEQUAL_VARIANCE_P:
        return None
    variances = ((totals + 1) / (sizes + 1))[strata]  # one typical sample keeps it from zero
    return variances / variances.mean()
