"""Groups of samples with similar ancestry, for shuffling and for local variances."""

import numpy as np

from snpgrove.numerics.arrays import Floats, Indices, evenly_spaced

MOST_STRATA, SAMPLES_PER_STRATUM = 40, 40
MOST_NEIGHBOURHOODS, SAMPLES_PER_NEIGHBOURHOOD = 80, 8
N_SCALES = 6
REMOTENESS_SHARES = (0.5, 0.75, 0.875, 0.94)
MOST_TRAINING_SAMPLES = 10_000
ROUNDS = 10


def ancestry_strata(axes: Floats) -> Indices:
    """A label from 0 for each sample, by k-means on the axes, each at its own length."""
    return _k_means(axes, min(MOST_STRATA, len(axes) // SAMPLES_PER_STRATUM))


def ancestry_partitions(axes: Floats) -> list[Indices]:
    """Labels at several scales, down to groups that part the admixed from their populations.

    Squaring the axes' lengths spends the labels on the main axes, where admixture shows.
    """
    points, finest = axes * np.linalg.norm(axes, axis=0), len(axes) // SAMPLES_PER_NEIGHBOURHOOD
    counts = np.geomspace(2, max(min(finest, MOST_NEIGHBOURHOODS), 2), N_SCALES).astype(int)
    clusters = [_k_means(points, min(count, finest)) for count in np.unique(counts)]
    return clusters + [_by_remoteness(points, labels) for labels in clusters[1::2]]


def _by_remoteness(points: Floats, labels: Indices) -> Indices:
    """Classes of distance from the own cluster's centre, which gather the scattered admixed."""
    centres = np.array([points[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    distances = np.linalg.norm(points - centres[labels], axis=1)
    classes = np.searchsorted(np.quantile(distances, REMOTENESS_SHARES), distances)
    return np.unique(classes, return_inverse=True)[1]


def _k_means(points: Floats, count: int) -> Indices:
    if not points.any() or count < 2:
        return np.zeros(len(points), np.int64)
    # Starts spread along the first axis put more centres where more samples lie.
    training = points[evenly_spaced(np.argsort(points[:, 0], kind="stable"), MOST_TRAINING_SAMPLES)]
    centres = training[(2 * np.arange(count) + 1) * len(training) // (2 * count)]
    for _ in range(ROUNDS):
        labels = _nearest(training, centres)
        centres = np.stack([training[labels == label].mean(axis=0) for label in np.unique(labels)])
    return np.unique(_nearest(points, centres), return_inverse=True)[1]


def _nearest(points: Floats, centres: Floats) -> Indices:
    distances = points @ (-2 * centres.T)
    distances += (centres**2).sum(axis=1)
    return np.argmin(distances, axis=1)
