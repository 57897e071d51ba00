"""How much of a finished model rests on each variant, and the loci that it is explained by."""

from collections.abc import Sequence

import numpy as np

from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.prediction.learning.byte_rows import products_with, weighted_squares
from snpgrove.prediction.learning.sparse_effects import linked_loci
from snpgrove.prediction.learning.working_set import UNITS, WorkingSet
from snpgrove.prediction.parts import LEAF, Score
from snpgrove.prediction.predictor import NO_LOCUS
from snpgrove.prediction.variant_sums import widened

MOST_LOCI = 40


def variant_shares(
    working: WorkingSet, scores: list[Score], predicted: Sequence[Floats]
) -> tuple[Floats, Indices]:
    """Shares that add up to 1, and each variant's lead. `predicted` are the scores' genetic parts.

    A share follows the size of the variant's covariance with the prediction. Its square alone
    would understate a locus whose effect is spread over many variants.
    """
    rows, count = np.arange(len(working.variants)), len(predicted[0])
    squares = weighted_squares(working.rows, rows, widened(np.ones(count)))
    deviations = np.sqrt(squares / count) / UNITS
    sizes = np.zeros(len(rows))
    for score, values in zip(scores, predicted, strict=True):
        first = len(score.slopes) - len(rows)
        along = products_with(working.rows, rows, widened(values - values.mean()))
        covariances = np.abs(along) / np.sqrt(np.maximum(squares, 1) * count)
        sizes += covariances * (np.abs(score.slopes[first:]) * deviations + _steps(score)[first:])
        # A product of two variants. One with a covariate is left to the variant's own slope.
        is_genetic = (score.products.inputs >= first).all(axis=1)
        pairs = score.products.inputs[is_genetic] - first
        variances = (score.products.weights[is_genetic] * deviations[pairs].prod(axis=1)) ** 2
        np.add.at(sizes, pairs, variances[:, None] / 2)
    leads = np.full(len(rows), NO_LOCUS, np.int32)
    for members in linked_loci(working, squares, sizes, MOST_LOCI):
        leads[members] = members[0]
    if not sizes.any():
        sizes[: working.n_kept] = 1
    return (sizes / sizes.sum()).astype(np.float32), leads


def _steps(score: Score) -> Floats:
    """For each input, the summed standard deviations of the steps at its splits."""
    trees = score.trees
    inner = np.flatnonzero(trees.inputs != LEAF)
    lefts, totals = trees.lefts[inner], trees.values * trees.shares
    while not np.array_equal(totals[inner], sums := totals[lefts] + totals[lefts + 1]):
        totals[inner] = sums
    means, shares = totals / trees.shares, trees.shares
    steps = np.abs(means[lefts] - means[lefts + 1]) * np.sqrt(shares[lefts] * shares[lefts + 1])
    return np.bincount(trees.inputs[inner], steps, len(score.slopes)).astype(float)
