"""How a trait's whitened outcome is distributed when no variant has an effect."""

from dataclasses import dataclass

import numpy as np

from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.numerics.jit import kernel

# A group's variance is estimated as if it also held this much of a typical sample.
PRIOR_SAMPLES = 0.25
EVEN_SPREAD = 3.0  # the variance among groups at which a sample's own size counts as much as theirs
# In quiet samples the outcome is mostly the error of the fitted mean. That error is shared, and so
# adds up to more than their own sizes show. They keep this share of the average variance.
QUIETEST = 0.2
STACKING_SWEEPS = 30
RISK_CLASSES = 12
POINTS_PER_TAIL = 16


@dataclass(frozen=True)
class Noise:
    """Sample i's outcome is in proportion to scales[i] times a draw from its class."""

    variances: Floats | None  # float32, with a mean of about 1; None when they are equal
    scales: Floats  # float32
    classes: Indices
    points: Floats  # (classes, points), with mean 0
    chances: Floats  # (classes, points)
    skewness: float
    risks: Floats | None = None  # of a trait under the logit link


def binary_noise(
    outcome: Floats, risks: Floats, partitions: Indices, signal: Floats | None = None
) -> Noise:
    """Each outcome is 1 − risk or −risk, at the risk that gives it its local variance."""
    expected = risks * (1 - risks)
    variances = expected * _factors(outcome, signal, expected, partitions)
    variances *= expected.mean() / variances.mean()
    rarer = np.clip((1 - np.sqrt(np.maximum(1 - 4 * variances, 0))) / 2, 1e-4, 0.5)
    risks = np.where(risks > 0.5, 1 - rarer, rarer)
    log_odds = np.log(risks) - np.log1p(-risks)
    edges = np.linspace(log_odds.min(), log_odds.max(), RISK_CLASSES + 1)[1:-1]
    classes = np.unique(np.searchsorted(edges, log_odds), return_inverse=True)[1]
    means = np.bincount(classes, risks) / np.bincount(classes)
    own = (means * (1 - means))[classes]
    return Noise(
        variances=(variances / variances.mean()).astype(np.float32),
        scales=np.sqrt(variances / variances.mean() / own).astype(np.float32),
        classes=classes,
        points=np.column_stack([-means, 1 - means]),
        chances=np.column_stack([1 - means, means]),
        skewness=float((own * (1 - 2 * risks)).mean() / own.mean() ** 1.5),
        risks=risks,
    )


def quantitative_noise(outcome: Floats, partitions: Indices, signal: Floats | None = None) -> Noise:
    """The outcome's own distribution, after its local variance is divided out."""
    variances = _factors(outcome, signal, np.ones(len(outcome)), partitions)
    variances /= variances.mean()
    standard = outcome / np.sqrt(variances)
    standard = np.sort((standard - standard.mean()) / max(standard.std(), 1e-30))
    # The most extreme outcomes decide the tail, so they stay apart; inner ones are pooled.
    lower = np.geomspace(1, len(standard) / 2, POINTS_PER_TAIL).astype(np.int64)
    edges = np.unique([0, *lower, *(len(standard) - lower), len(standard)])
    sizes = np.diff(edges)
    points, chances = np.add.reduceat(standard, edges[:-1]) / sizes, sizes / len(standard)
    variances = np.maximum(variances, QUIETEST)
    return Noise(
        variances=variances.astype(np.float32) if np.ptp(variances) > 0 else None,
        scales=np.sqrt(variances).astype(np.float32),
        classes=np.zeros(len(outcome), np.int64),
        points=(points / np.sqrt(chances @ points**2 + 1e-30))[None],
        chances=chances[None],
        skewness=float(np.mean(standard**3)),
    )


def _factors(
    outcome: Floats, signal: Floats | None, expected: Floats, partitions: Indices
) -> Floats:
    """`signal` is what the tested group's own loci predict. As far as it is most of the outcome, it
    counts as even noise. A small one may itself be made of the noisy samples' chance values.
    """
    if signal is None:
        return _local_factors(outcome, expected, partitions)
    fitted = signal * (outcome @ signal) / (signal @ signal + 1e-30)
    trust = float(fitted @ fitted / (outcome @ outcome + 1e-30)) ** 2
    return 1 + (1 - trust) * (_local_factors(outcome - trust * fitted, expected, partitions) - 1)


def _local_factors(outcome: Floats, expected: Floats, partitions: Indices) -> Floats:
    """Each sample's variance over its expected one: a blend of its groups', coarse and fine.

    A partition counts as far as it predicts each sample's size from the others', so that equal
    noise costs nothing. Sizes judge it, since in squares a few outliers would drown the rest.
    """
    sizes, typical = np.abs(outcome), np.sqrt(expected)
    sizes, typical = sizes / max(sizes.mean(), 1e-30), typical / typical.mean()
    foretold = [typical * (_ratios(sizes, typical, labels, own=False) - 1) for labels in partitions]
    weights = _stacking_weights(np.array(foretold), sizes - typical)
    squares, expected = sizes**2 / max(np.mean(sizes**2), 1e-30), expected / expected.mean()
    local = np.array([_ratios(squares, expected, labels, own=True) for labels in partitions])
    factors = 1 + weights @ (local - 1)
    # The more the groups differ, the more so do their members, whom only their own sizes show.
    spread = np.average((factors - 1) ** 2, weights=expected)
    own = (squares + PRIOR_SAMPLES * factors * expected) / (expected + PRIOR_SAMPLES * expected)
    return factors + spread / (spread + EVEN_SPREAD) * (own - factors)


def _ratios(observed: Floats, expected: Floats, labels: Indices, *, own: bool) -> Floats:
    """For each sample, its group's observed total over the expected, with or without itself."""
    totals = [np.bincount(labels, x)[labels] - (0 if own else x) for x in (observed, expected)]
    is_partition = labels.max() > 0
    return 1 + is_partition * (totals[0] - totals[1]) / (totals[1] + PRIOR_SAMPLES)


def _stacking_weights(predictors: Floats, target: Floats) -> Floats:
    """Least squares with weights that are not negative and sum to at most 1."""
    weights = np.zeros(len(predictors))
    _descend(predictors @ predictors.T, predictors @ target, weights)
    return weights / max(weights.sum(), 1)


@kernel
def _descend(gram: Floats, products: Floats, weights: Floats) -> None:
    for _ in range(STACKING_SWEEPS):
        for place in range(len(weights)):
            gradient = products[place]
            for other in range(len(weights)):
                gradient -= gram[place, other] * weights[other]
            weights[place] = max(weights[place] + gradient / max(gram[place, place], 1e-9), 0.0)
