"""Every two variants around a lead, in its place.

One variant that tags two causal ones can fit better than either, and no single step leads from it
to them. So they are sought together, and allowed for even where the second is not significant.
"""

from dataclasses import dataclass

import numpy as np

from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.signals.neighbourhood import LEAST_SHARE, Neighbourhood, Remainder


@dataclass(frozen=True)
class Couples:
    """Additive fits, given the leads of a remainder."""

    rows: Indices  # of the neighbourhood
    deviates: Floats
    correlations: Floats

    @classmethod
    def around(
        cls, hood: Neighbourhood, variant: int, remainder: Remainder, dispersion: float
    ) -> "Couples":
        rows, products = hood.closest(variant)
        varies = remainder.shares[rows] > 0
        rows, products = rows[varies], products[np.ix_(varies, varies)]
        loadings, lengths = remainder.loadings[:, rows, 0], remainder.roots[rows, 0, 0]
        correlations = (products - loadings.T @ loadings) / np.outer(lengths, lengths)
        return cls(rows, remainder.parts[rows, 0] / np.sqrt(dispersion), correlations)

    def log_bayes_factors(self, width: float) -> Floats:
        """(rows, rows), for standardised effects with this prior variance; -inf for twins."""
        z, r, diagonal = self.deviates, self.correlations, 1 + 1 / width
        determinants = np.maximum(diagonal**2 - r**2, 1e-12)
        fits = (diagonal * np.add.outer(z**2, z**2) - 2 * r * np.outer(z, z)) / determinants
        factors = fits / 2 - np.log(width * np.sqrt(determinants))
        return np.where(r**2 < 1 - LEAST_SHARE, factors, -np.inf)
