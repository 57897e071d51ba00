"""Close relatives of a sample of people, to check the mixed model's variance in large cohorts.

With many samples, the noise in a kinship from a few thousand markers swamps the few related pairs,
and the mixed model leaves part of their resemblance in its outcome. That part is measured here.
"""

from dataclasses import dataclass, replace

import numpy as np

from snpgrove.execution.runner import Runner
from snpgrove.null.kinship import Kinship
from snpgrove.null.subspaces import Subspace
from snpgrove.numerics.arrays import Floats, Indices, evenly_spaced, random_stream

MARKERS = 4096
TILE = 256  # people in a task, and markers in a product
MOST_SURVEYED = 4096
# Squared relatedness for each person, about the share by which relatives can inflate a test. Below
# it in the first task, the survey ends. Counting pairs would not do: chance adds some in a biobank.
LEAST_EFFECT = 0.003
LEAST_RELATEDNESS = 0.1
CHANCE_DEVIATIONS = 5.5


@dataclass(frozen=True)
class Relatives:
    """Pairs whose first member was surveyed."""

    first: Indices
    second: Indices
    relatedness: Floats  # 0.5 for siblings
    n_surveyed: int

    @classmethod
    def none(cls) -> "Relatives":
        return cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), 0)

    def score_variance(self, outcome: Floats) -> float:
        """That of a null column of length 1 with this whitened outcome; 0 with no pairs to tell."""
        if not len(self.first):
            return 0.0
        shared = self.relatedness @ (outcome[self.first] * outcome[self.second])
        return float(np.mean(outcome**2) + shared / self.n_surveyed)


def find_relatives(kinship: Kinship, genome: Subspace, runner: Runner) -> Relatives:
    n_samples = kinship.source.n_samples
    beyond_axes = kinship.fixed.shrinking(genome.basis, np.zeros(len(genome.basis)))
    kinship = replace(kinship, fixed=beyond_axes, markers=evenly_spaced(kinship.markers, MARKERS))
    people = random_stream(0, "relatives").permutation(n_samples)[:MOST_SURVEYED]
    tasks = np.split(people, range(TILE, len(people), TILE))
    found: list[Relatives] = []
    for batch in (tasks[:1], tasks[1:]):
        size = 4 * 4 * TILE * n_samples
        found += runner.map(_relatives_of, kinship, batch, label="Relatives", task_bytes=size)
        if np.sum(found[0].relatedness ** 2) < LEAST_EFFECT * found[0].n_surveyed:
            return Relatives.none()
    first, second, relatedness, counts = zip(*(vars(part).values() for part in found), strict=True)
    return Relatives(
        np.concatenate(first), np.concatenate(second), np.concatenate(relatedness), sum(counts)
    )


def _relatives_of(kinship: Kinship, people: Indices) -> Relatives:
    positions = np.arange(len(kinship.markers))
    products = np.zeros((len(people), kinship.source.n_samples), np.float32)
    for tile in np.split(positions, range(TILE, len(positions), TILE)):
        block = kinship.rows(tile)
        products += block[:, people].T @ block
    selves = np.arange(len(people)), people
    products /= products[selves].mean()
    products[selves] = 0
    chance = 1.4826 * np.median(np.abs(products[:, :2048]))  # a robust standard deviation
    rows, others = np.nonzero(products > max(LEAST_RELATEDNESS, CHANCE_DEVIATIONS * chance))
    return Relatives(people[rows], others, products[rows, others], len(people))
