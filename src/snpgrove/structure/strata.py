"""Small groups of samples with similar ancestry, for shuffling and for local variances."""

import numpy as np

from snpgrove.arrays import Floats, Indices, evenly_spaced

MOST_STRATA = 40
SAMPLES_PER_STRATUM = 40
MOST_TRAINING_SAMPLES = 10_000
ROUNDS = 10


def ancestry_strata(axes: Floats) -> Indices:
    """A label from 0 for each sample, by k-means on the axes, each at its own length."""
    count = min(MOST_STRATA, len(axes) // SAMPLES_PER_STRATUM)
    if axes.shape[1] == 0 or count < 2:
        return np.zeros(len(axes), np.int64)
    # Starts spread along the first axis put more centres where more samples lie.
    training = axes[evenly_spaced(np.argsort(axes[:, 0], kind="stable"), MOST_TRAINING_SAMPLES)]
    centres = training[(2 * np.arange(count) + 1) * len(training) // (2 * count)]
    for _ in range(ROUNDS):
        labels = _nearest(training, centres)
        centres = np.stack([training[labels == label].mean(axis=0) for label in np.unique(labels)])
    return np.unique(_nearest(axes, centres), return_inverse=True)[1]


def _nearest(points: Floats, centres: Floats) -> Indices:
    return np.argmin((centres**2).sum(axis=1) - 2 * points @ centres.T, axis=1)
