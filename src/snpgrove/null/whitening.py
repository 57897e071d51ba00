"""The linear map after which samples are independent, so that every test is a plain regression."""

from dataclasses import dataclass, replace

import numpy as np

from snpgrove.ancestry.adjustment import RANK_TOLERANCE, subtract_along
from snpgrove.cohort.model import Factor
from snpgrove.numerics.arrays import Floats, Indices, Mask
from snpgrove.numerics.jit import kernel


@dataclass(frozen=True)
class Scaling:
    """Whitens the noise itself: weights from replication, then the effects of cages or blocks."""

    roots: Floats  # float32, of the weights
    factors: list[Factor]

    @property
    def is_identity(self) -> bool:
        return not self.factors and bool((self.roots == 1).all())

    def among(self, samples: Indices) -> "Scaling":
        factors = [replace(factor, levels=factor.levels[samples]) for factor in self.factors]
        return Scaling(self.roots[samples], factors)

    def apply(self, rows: Floats) -> Floats:
        """In place."""
        if not self.is_identity:
            rows *= self.roots
            for factor in self.factors:
                self._shrink(rows, factor)
        return rows

    def apply_transposed(self, rows: Floats) -> Floats:
        for factor in reversed(self.factors):
            self._shrink(rows, factor)
        rows *= self.roots
        return rows

    def _shrink(self, rows: Floats, factor: Factor) -> None:
        totals = np.maximum(np.bincount(factor.levels, self.roots**2), 1e-30)
        shares = (1 - (1 + factor.ratio * totals) ** -0.5) / totals
        _shrink_levels(rows, self.roots, factor.levels.astype(np.int64), shares)


@dataclass(frozen=True)
class Whitener:
    """The scaling, then a share of what lies along each of some directions is taken away."""

    scaling: Scaling
    directions: Floats  # orthonormal float32 rows; the fixed effects come first
    kept: Floats  # of a row's part along each: 0 for a fixed effect

    @classmethod
    def for_fixed_effects(cls, covariates: Floats, scaling: Scaling) -> "Whitener":
        """For an intercept and (samples, columns) covariates. Redundant ones do no harm."""
        nothing = cls(scaling, np.empty((0, len(covariates)), np.float32), np.empty(0))
        centred = covariates - covariates.mean(axis=0)
        return nothing.given(np.ones((1, len(covariates)))).given(centred.T)

    @property
    def n_samples(self) -> int:
        return self.directions.shape[1]

    @property
    def fixed_effects(self) -> Floats:
        return self.directions[self.kept == 0]

    @property
    def degrees_of_freedom(self) -> int:
        return self.n_samples - int(np.count_nonzero(self.kept == 0))

    @property
    def only_centres(self) -> bool:
        return len(self.directions) == 1 and self.scaling.is_identity

    def given(self, rows: Floats) -> "Whitener":
        """With more fixed effects. Any other direction must be orthogonal to them."""
        rows = self.scaling.apply(np.array(rows, np.float64, order="C"))
        rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
        _, sizes, added = np.linalg.svd(self.without_fixed_effects(rows), full_matrices=False)
        added = self.without_fixed_effects(added[sizes > 100 * RANK_TOLERANCE])
        return self.shrinking(added, np.zeros(len(added)))

    def shrinking(self, directions: Floats, kept: Floats) -> "Whitener":
        """With more orthonormal directions, which are orthogonal to those that it has."""
        directions = np.vstack([self.directions, directions], dtype=np.float32)
        return Whitener(self.scaling, directions, np.append(self.kept, kept))

    def apply(self, block: Floats) -> Floats:
        """Whiten float32 rows, in place."""
        shares = (1 - self.kept).astype(np.float32)
        return subtract_along(self.scaling.apply(block), self.directions, shares)

    def whiten(self, values: Floats) -> Floats:
        """A new float64 vector, or rows."""
        rows = self.scaling.apply(np.array(values, np.float64, ndmin=2, order="C"))
        return self.shrink(self.without_fixed_effects(rows)).reshape(values.shape)

    def shrink(self, rows: Floats, power: float = 1) -> Floats:
        """The step after the scaling, or a power of it."""
        factors = np.power(self.kept, power, out=np.zeros(len(self.kept)), where=self.kept > 0)
        return rows - (rows @ self.directions.T * (1 - factors)) @ self.directions

    def without_fixed_effects(self, rows: Floats) -> Floats:
        """For rows that are already scaled."""
        fixed = self.fixed_effects
        return rows - (rows @ fixed.T) @ fixed

    def as_trained(self, rows: Floats, training: Mask) -> Floats:
        """Whitened rows, with the fixed effects estimated from the training samples alone.

        Otherwise each fixed effect would carry a little of the held-out samples into the fit.
        """
        fixed = self.fixed_effects
        own = fixed * training
        inverse = np.linalg.pinv((own @ own.T).astype(np.float64), 1e-4, hermitian=True)
        return rows - (rows @ own.T @ inverse).astype(rows.dtype) @ fixed

    def fixed_among(self, samples: Indices) -> "Whitener":
        """The fixed effects alone, in some of the samples."""
        _, sizes, directions = np.linalg.svd(self.fixed_effects[:, samples], full_matrices=False)
        directions = np.ascontiguousarray(directions[sizes > 1e-4])
        return Whitener(self.scaling.among(samples), directions, np.zeros(len(directions)))


@kernel
def _shrink_levels(rows: Floats, roots: Floats, levels: Indices, shares: Floats) -> None:
    sums = np.empty(len(shares))
    for row in rows:
        sums[:] = 0
        for sample in range(len(row)):
            sums[levels[sample]] += roots[sample] * row[sample]
        for sample in range(len(row)):
            row[sample] -= roots[sample] * shares[levels[sample]] * sums[levels[sample]]
