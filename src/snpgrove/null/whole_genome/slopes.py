"""Shrunken slopes, by variational Bayes under a prior that gives most variants no effect."""

import math
from dataclasses import dataclass

import numpy as np

from snpgrove.linkage.correlation import inverse_lengths
from snpgrove.numerics.arrays import Floats, Mask
from snpgrove.numerics.jit import kernel

# The priors on the way from a few loci to many, as expected numbers of them.
EXPECTED_LOCI = (1, 4, 16, 64, 256)
FIRST_SLAB = 20.0  # the variance of a locus's z before any is seen
MOST_SWEEPS = 40
TOLERANCE = 0.01  # of a z


@dataclass(frozen=True)
class Slopes:
    """The posterior of each column's coefficient."""

    means: Floats
    variances: Floats
    chances: Floats  # of any effect

    @classmethod
    def zeros(cls, count: int) -> "Slopes":
        return cls(np.zeros(count), np.zeros(count), np.zeros(count))

    def scattered(self, places: Mask) -> "Slopes":
        """Among more columns, of which the others have no effect."""
        whole = np.zeros((3, len(places)))
        whole[:, places] = self.means, self.variances, self.chances
        return Slopes(*whole)


@dataclass(frozen=True)
class Moments:
    """All that least squares needs of some samples: their sums of squares and products."""

    gram: Floats
    products: Floats
    squares: float
    count: int

    @classmethod
    def of(cls, rows: Floats, outcome: Floats) -> "Moments":
        gram = (rows @ rows.T).astype(np.float64)
        products = (rows @ outcome.astype(np.float32)).astype(np.float64)
        return cls(gram, products, float(outcome @ outcome), len(outcome))

    def explained(self, slopes: Floats) -> float:
        return float(slopes @ (2 * self.products - self.gram @ slopes))


@dataclass(frozen=True)
class Polygenes:
    """Markers from all over the genome, which show how far small effects spread every score."""

    cross: Floats  # (markers, columns): products with the columns, at length 1 for each marker
    products: Floats  # likewise with the outcome

    @classmethod
    def of(cls, markers: Floats, rows: Floats, outcome: Floats) -> "Polygenes":
        factors = inverse_lengths(markers)
        return cls(markers @ rows.T * factors[:, None], markers @ outcome * factors)

    def inflation(self, moments: Moments, slopes: Floats) -> float:
        """Their mean chi-square given the slopes, and at least 1."""
        noise = max(moments.squares - moments.explained(slopes), 1e-6 * moments.squares)
        squares = np.sum((self.products - self.cross @ slopes) ** 2) / max(len(self.products), 1)
        return max(float(squares * moments.count / noise), 1.0)


def slope_path(
    moments: Moments, n_searched: int, polygenes: Polygenes | None = None
) -> list[Slopes]:
    """No slopes, then a fit for each of EXPECTED_LOCI. Columns have about the same length.

    With `polygenes`, a slope must stand out from the small effects, which a kinship models better.
    """
    gains = moments.products**2 / np.maximum(np.diag(moments.gram), 1e-6)
    order = np.argsort(-gains, kind="stable")
    gram, products = moments.gram[np.ix_(order, order)], moments.products[order]
    posterior, path = np.zeros((3, len(order))), [Slopes.zeros(len(order))]
    for expected in EXPECTED_LOCI:
        log_odds = math.log(expected / max(n_searched, expected))
        inflation = polygenes.inflation(moments, path[-1].means) if polygenes else 1.0
        _ascend(gram, products, moments.squares, moments.count / inflation, log_odds, posterior)
        path.append(Slopes(*posterior[:, np.argsort(order)]))
    return path


@kernel
def _ascend(
    gram: Floats, products: Floats, squares: float, count: float, log_odds: float, posterior: Floats
) -> None:
    """Coordinate ascent from the given posterior, which also estimates both variances."""
    means, variances, chances = posterior[0], posterior[1], posterior[2]
    left = products.copy()
    for column in range(len(left)):
        for other in range(len(left)):
            left[other] -= means[column] * gram[column, other]
    for _ in range(MOST_SWEEPS):
        noise, slab, loci, change = squares, 0.0, 1.0, 0.0
        for column in range(len(left)):
            noise -= means[column] * (products[column] + left[column])
            slab += means[column] ** 2 + variances[column]
            loci += chances[column]
        noise = max(noise, 1e-6 * squares) / count
        slab = (slab + FIRST_SLAB * noise) / loci
        for column in range(len(left)):
            variance = 1 / (gram[column, column] / noise + 1 / slab)
            mean = variance * (left[column] + gram[column, column] * means[column]) / noise
            evidence = (math.log(variance / slab) + mean**2 / variance) / 2
            chance = 1 / (1 + math.exp(-log_odds - evidence))
            step, chances[column] = chance * mean - means[column], chance
            means[column] = chance * mean
            variances[column] = chance * (variance + (1 - chance) * mean**2)
            change = max(change, step**2 / noise)
            for other in range(len(left)):
                left[other] -= step * gram[column, other]
        if change < TOLERANCE**2:
            break
