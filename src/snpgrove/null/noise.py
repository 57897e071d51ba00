"""How a trait's residuals are distributed when no variant has an effect."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc, fdtrc

from snpgrove.numerics.arrays import Floats, Indices

UNEQUAL_VARIANCE_P = 0.05
# Added to a relative variance, so that samples which should not vary get a bounded weight.
VARIANCE_OFFSET = 0.2
# Of its expected variance, what a quiet neighbourhood keeps. The margin covers a shifted mean,
# which usually comes with the noise.
LEAST_LOCAL_SHARE = 0.75
PRIOR_SAMPLES = 0.25  # few, since admixed samples are scattered over small neighbourhoods
RISK_CLASSES = 12
POINTS_PER_TAIL = 16


@dataclass(frozen=True)
class Noise:
    """Sample i's residual is scales[i] times a draw from the distribution of its class."""

    # float32, relative to the mean residual square; None when they are equal. Tests use these,
    # and they may depart from what the distributions give.
    variances: Floats | None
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
    least = _group_means(squares, strata) / np.mean(outcome**2)
    return replace(noise, variances=np.maximum(noise.variances, least, dtype=np.float32))


def with_neighbourhoods(
    noise: Noise, residual: Floats, strata: Indices, neighbourhoods: Indices
) -> Noise:
    """Give small groups of samples their own variances, if some are noisier than expected.

    Admixed samples are such groups. Neither strata nor a regression on the axes can single them
    out, yet they carry nearly all the evidence on a variant that is fixed within populations.
    """
    expected = np.ones(len(residual)) if noise.variances is None else noise.variances
    relative = residual / np.sqrt(np.mean(residual**2))
    # Levene's test: in squares, a few outliers would drown the differences between groups.
    excess = (np.abs(relative) - _mean_sizes(noise)) / np.sqrt(expected + VARIANCE_OFFSET)
    # Differences between strata are left to the strata, whose estimates outliers disturb less.
    excess -= _group_means(excess, strata)
    if not _means_differ(excess, neighbourhoods):
        return noise
    sizes = np.bincount(neighbourhoods)[neighbourhoods]
    totals = np.bincount(neighbourhoods, relative**2)[neighbourhoods]
    local = (totals + PRIOR_SAMPLES * expected) / (sizes + PRIOR_SAMPLES)
    least = LEAST_LOCAL_SHARE * expected
    return replace(noise, variances=np.maximum(least, local, dtype=np.float32))


def _group_means(values: Floats, groups: Indices) -> Floats:
    """For each sample, the mean of its group."""
    return (np.bincount(groups, values) / np.bincount(groups))[groups]


def _mean_sizes(noise: Noise) -> Floats:
    """Each residual's expected absolute value, relative to the root of their mean square."""
    sizes, squares = (np.vecdot(noise.chances, np.abs(noise.points) ** n) for n in (1, 2))
    mean_square = np.mean(noise.scales**2 * squares[noise.classes])
    return noise.scales * sizes[noise.classes] / np.sqrt(mean_square)


def _means_differ(values: Floats, groups: Indices) -> bool:
    sizes, values = np.bincount(groups), values - values.mean()
    between = np.sum(np.bincount(groups, values) ** 2 / sizes)
    among, within = len(sizes) - 1, len(values) - len(sizes)
    if min(among, within) < 1:
        return False
    ratio = between / among / max((values @ values - between) / within, 1e-12)
    return bool(fdtrc(among, within, ratio) < UNEQUAL_VARIANCE_P)


def _local_variances(squares: Floats, strata: Indices) -> Floats | None:
    sizes, totals = np.bincount(strata), np.bincount(strata, squares)
    between = np.sum((totals - sizes) ** 2 / sizes) / max(squares.var(), 1e-12)
    if len(sizes) == 1 or chdtrc(len(sizes) - 1, between) > UNEQUAL_VARIANCE_P:
        return None
    variances = ((totals + 1) / (sizes + 1))[strata]  # one typical sample keeps it from zero
    return variances / variances.mean()
