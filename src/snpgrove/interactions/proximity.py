"""Whether two variants count as one locus.

Such a pair is never tested: together they can tag an untyped variant, whose additive effect then
looks like their interaction. Two pairs whose variants match in this way get one row.
"""

from dataclasses import dataclass

import numpy as np

from snpgrove.ancestry.adjustment import AdjustedSource
from snpgrove.linkage.correlation import chance_correlation, inverse_lengths
from snpgrove.numerics.arrays import Floats, Indices

NEAR = 1_000_000
# Two variants can share haplotypes while their own r is 0, so their neighbours are compared too.
FLANK = 10
FLANK_DEVIATIONS = 4.75  # chance passes this in one of a thousand comparisons of two flanks
FLANK_LIMITS = (0.05, 0.9)  # an |r| below these never links them, and one above always does
# Between chromosomes only a misplaced variant or a split contig matters, not shared ancestry.
LEAST_DISTANT_CORRELATION = 0.2


@dataclass(frozen=True)
class Proximity:
    source: AdjustedSource
    variants: Indices  # the usable ones, sorted
    chromosomes: Indices
    positions: Indices

    def same_locus(self, first: int, second: int) -> bool:
        """For two keys of partners. A covariate matches only itself."""
        if first == second or min(first, second) < 0:
            return first == second
        if self.chromosomes[first] != self.chromosomes[second]:
            rows = self._unit_rows(np.array([first, second]))
            least = max(LEAST_DISTANT_CORRELATION, chance_correlation(rows.shape[1]))
            return bool(abs(rows[0] @ rows[1]) > least)
        # Positions that merely count the variants are no map, and say nothing of distance.
        if abs(first - second) < abs(self.positions[first] - self.positions[second]) <= NEAR:
            return True
        left, right = (self._unit_rows(self._neighbours(variant)) for variant in (first, second))
        # Rare variants' r has long tails, which its own standard error allows for.
        limits = np.clip(FLANK_DEVIATIONS * np.sqrt(left**2 @ right.T**2), *FLANK_LIMITS)
        return bool(np.any(np.abs(left @ right.T) > limits))

    def _neighbours(self, variant: int) -> Indices:
        place = int(np.searchsorted(self.variants, variant))
        around = self.variants[max(place - FLANK, 0) : place + FLANK + 1]
        return around[self.chromosomes[around] == self.chromosomes[variant]]

    def _unit_rows(self, variants: Indices) -> Floats:
        rows = self.source.read(variants)
        return rows * inverse_lengths(rows)[:, None]
