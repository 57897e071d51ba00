"""Zhao's correction: the residuals of traits and genotypes on axes and covariates."""

from dataclasses import dataclass

import numpy as np

from snpgrove.genotypes.centring import centred
from snpgrove.genotypes.source import GenotypeSource
from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.numerics.thin_products import add_combinations, row_products

RANK_TOLERANCE = 1e-7
# A tile is read twice, so it should stay in the cache.
TILE_CELLS = 1 << 19
FEWEST_TILE_ROWS = 32


def orthonormal_design(covariates: Floats) -> Floats:
    """An orthonormal (samples, rank) basis of the intercept, which is first, and the covariates."""
    n_samples = len(covariates)
    intercept = np.full((n_samples, 1), n_samples**-0.5)
    deviations = covariates - covariates.mean(axis=0)
    lengths = np.linalg.norm(deviations, axis=0)
    varying = lengths > RANK_TOLERANCE * np.linalg.norm(covariates, axis=0)
    vectors, sizes, _ = np.linalg.svd(deviations[:, varying] / lengths[varying], False)
    return np.hstack([intercept, vectors[:, sizes > RANK_TOLERANCE]])


@dataclass(frozen=True)
class Adjustment:
    """The projection away from the intercept and some covariates."""

    design: Floats  # orthonormal, float64, (samples, rank), the intercept first
    directions: Floats  # the other columns as float32 rows, for blocks that are already centred

    @classmethod
    def for_covariates(cls, covariates: Floats) -> "Adjustment":
        """From (samples, columns) covariates with no intercept. Redundant ones do no harm."""
        design = orthonormal_design(covariates)
        return cls(design, np.ascontiguousarray(design[:, 1:].T, np.float32))

    @property
    def degrees_of_freedom(self) -> int:
        return self.design.shape[0] - self.design.shape[1]

    @property
    def only_centres(self) -> bool:
        return len(self.directions) == 0

    def among(self, samples: Indices) -> "Adjustment":
        """For the same covariates in some of the samples."""
        return self.for_covariates(self.design[samples, 1:])

    def residuals(self, values: Floats) -> Floats:
        """Float64 residuals of a vector, or of each row of a matrix."""
        return values - (values @ self.design) @ self.design.T

    def apply(self, block: Floats) -> Floats:
        """Adjust the centred float32 rows of a block, in place."""
        return subtract_along(block, self.directions, np.float32(1))


def subtract_along(block: Floats, directions: Floats, shares: Floats | np.float32) -> Floats:
    """Take those shares of each float32 row's parts along orthonormal directions, in place."""
    step = max(FEWEST_TILE_ROWS, TILE_CELLS // block.shape[1])
    for start in range(0, len(block) if len(directions) else 0, step):
        tile = block[start : start + step]
        add_combinations(tile, -shares * row_products(tile, directions), directions)
    return block


@dataclass(frozen=True)
class AdjustedSource:
    """Adjusted genotypes, a block at a time, with missing calls at the mean."""

    source: GenotypeSource
    adjustment: Adjustment

    @property
    def n_samples(self) -> int:
        return self.source.n_samples

    def read(self, variants: Indices) -> Floats:
        return self.adjustment.apply(centred(self.source.read(variants)))
