"""Missing calls at their mean given the covariates, ancestry and relatives.

In a structured cohort the overall mean is a poor guess: its error hides loci, and makes false ones
where calls are missing by status. The values that leave a variant the least unexplained variance
make its test that of the called samples.
"""

from dataclasses import dataclass

import numpy as np

from snpgrove.null.subspaces import Subspace
from snpgrove.null.whitening import Whitener
from snpgrove.numerics.arrays import Array, Floats
from snpgrove.numerics.jit import kernel
from snpgrove.numerics.thin_products import row_products

MOST_STEPS = 30
TOLERANCE = 1e-6  # of the first squared gradient


@dataclass(frozen=True)
class Filler:
    """Genotypes are predicted along orthonormal directions, by a share of each."""

    rows: Floats  # float32: each direction times the root of its share
    columns: Floats  # the same, transposed
    roots: Floats  # of the samples' weights

    @classmethod
    def of(cls, fixed: Whitener, space: Subspace | None) -> "Filler":
        rows = fixed.fixed_effects
        if space is not None:
            count = len(space.axes)
            rest = space.mean_value - space.values[:count].sum() / fixed.n_samples
            # Squared, since a variant may differ along a true axis far more than the average does.
            shares = space.values**2 / (space.values**2 + max(rest, 0.05 * space.mean_value) ** 2)
            basis = fixed.without_fixed_effects(space.basis) * np.sqrt(shares)[:, None]
            rows = np.vstack([rows, basis], dtype=np.float32)
        return cls(rows, np.ascontiguousarray(rows.T), fixed.scaling.roots)

    def fill(self, codings: Floats, block: Array) -> Floats:
        """Change the zeros that stand for missing calls in centred codings, in place."""
        gappy = np.flatnonzero(~(block.min(axis=1, initial=0) >= 0))
        for coding in codings if len(gappy) and len(self.rows) > 1 else ():
            own = coding if len(gappy) == len(coding) else coding[gappy]
            loadings = row_products(own, self.rows * self.roots)
            _fill_rows(coding, block, gappy, loadings, self.columns, self.roots)
        return codings


@kernel
def _fill_rows(
    coding: Floats, block: Array, variants: Array, loadings: Floats, columns: Floats, roots: Floats
) -> None:
    places = np.empty(block.shape[1] + 1, np.int64)
    for number in range(len(variants)):
        calls, count = block[variants[number]], 0
        for sample in range(len(calls)):
            places[count] = sample
            count += not calls[sample] >= 0
        values = _predicted(columns[places[:count]], loadings[number])
        for place in range(count):
            coding[variants[number], places[place]] = values[place] / roots[places[place]]


@kernel
def _predicted(columns: Floats, loadings: Floats) -> Floats:
    """Solves (I − CC') x = C × loadings by conjugate gradients."""
    remainder = np.dot(columns, loadings)
    values, direction = np.zeros_like(remainder), remainder.copy()
    size = first = np.dot(remainder, remainder)
    for _ in range(MOST_STEPS):
        if size <= TOLERANCE * first:
            break
        image = direction - np.dot(columns, np.dot(direction, columns))
        curvature = np.dot(direction, image)
        # The missing samples may be all that a covariate describes, which leaves their mean open.
        if curvature <= np.float32(1e-4) * np.dot(direction, direction):
            break
        step = size / curvature
        for place in range(len(values)):
            values[place] += step * direction[place]
            remainder[place] -= step * image[place]
        previous, size = size, np.dot(remainder, remainder)
        for place in range(len(values)):
            direction[place] = remainder[place] + size / previous * direction[place]
    return values
