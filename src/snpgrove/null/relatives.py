"""Close relatives of a sample of people, to check the mixed model's variance in large cohorts.

With many samples, the noise in a kinship from a few thousand markers swamps the few related pairs,
and the mixed model leaves part of their resemblance in its outcome. That part is measured here.
"""

from dataclasses import dataclass, replace

import numpy as np

from snpgrove.execution.runner import Runner
from snpgrove.null.kinship import Kinship
from snpgrove.null.subspaces import Subspace
from snpgrove.numerics.arrays import Floats, Indices, random_stream

MARKERS = 4096
TILE = 256  # people in a task, and markers in a product
MOST_SURVEYED = 4096
# Squared relatedness for each person, about the share by which relatives can inflate a test. Below
# it in the first task, the survey ends. Counting pairs would not do: chance adds some in a biobank.
LEAST_EFFECT = 0.003
LEAST_RELATEDNESS = 0.1
CHANCE_DEVIATIONS = 5.5
MOST_EXTRAPOLATION = 4.0


@dataclass(frozen=True)
class Relatives:
    """Pairs whose first member was surveyed."""

    first: Indices
    second: Indices
    relatedness: Floats  # 0.5 for siblings
    n_surveyed: int
    # Sums of squared relatedness, free of the markers' noise: of these pairs, and of all pairs.
    squares: Floats

    @classmethod
    def none(cls) -> "Relatives":
        return cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), 0, np.zeros(2))

    def score_variance(self, outcome: Floats) -> float:
        """That of a null column of length 1 with this whitened outcome; 0 with no pairs to tell."""
        if not len(self.first):
            return 0.0
        shared = self.relatedness @ (outcome[self.first] * outcome[self.second])
        # Distant relatives are taken to be alike in the same proportion as close ones.
        scale = np.clip(self.squares[1] / max(self.squares[0], 1e-12), 1, MOST_EXTRAPOLATION)
        return float(np.mean(outcome**2) + scale * shared / self.n_surveyed)


def find_relatives(kinship: Kinship, genome: Subspace, runner: Runner) -> Relatives:
    n_samples = kinship.source.n_samples
    beyond_axes = kinship.fixed.shrinking(genome.basis, np.zeros(len(genome.basis)))
    kinship = replace(kinship, fixed=beyond_axes).thinned(MARKERS)
    people = random_stream(0, "relatives").permutation(n_samples)[:MOST_SURVEYED]
    tasks = np.split(people, range(TILE, len(people), TILE))
    found: list[Relatives] = []
    for batch in (tasks[:1], tasks[1:]):
        size = 4 * 4 * TILE * n_samples
        found += runner.map(_relatives_of, kinship, batch, label="Relatives", task_bytes=size)
        if np.sum(found[0].relatedness ** 2) < LEAST_EFFECT * found[0].n_surveyed:
            return Relatives.none()
    *pairs, counts, squares = zip(*(vars(part).values() for part in found), strict=True)
    first, second, relatedness = map(np.concatenate, pairs)
    return Relatives(first, second, relatedness, sum(counts), np.sum(squares, axis=0))


def _relatives_of(kinship: Kinship, people: Indices) -> Relatives:
    halves = np.zeros((2, len(people), kinship.source.n_samples), np.float32)
    for half, own in zip(halves, np.array_split(np.arange(len(kinship.markers)), 2), strict=True):
        for tile in np.split(own, range(TILE, len(own), TILE)):
            block = kinship.rows(tile)
            half += block[:, people].T @ block
    selves = np.arange(len(people))
    halves /= halves[:, selves, people].mean(axis=1)[:, None, None] + 1e-30
    halves[:, selves, people] = 0
    products = halves.mean(axis=0)
    chance = 1.4826 * np.median(np.abs(products[:, :2048]))  # a robust standard deviation
    rows, others = np.nonzero(products > max(LEAST_RELATEDNESS, CHANCE_DEVIATIONS * chance))
    squares = np.array([np.vdot(*halves[:, rows, others]), np.vdot(*halves)], np.float64)
    return Relatives(people[rows], others, products[rows, others], len(people), squares)
