"""Whether two variants count as one locus: whether both could be tags of one untyped variant."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from snpgrove.linkage.correlation import FloatSource, inverse_lengths
from snpgrove.numerics.arrays import Floats, Indices, Mask

# Variants this near are one locus whatever their LD. A short chromosome, as in yeast, recombines
# more for its length, so the distance is at most a share of that.
NEAR, NEAR_SHARE = 1_000_000, 0.1
# Two variants can share haplotypes while their own r is 0, so their neighbours are compared too.
FLANK = 10
DEVIATIONS = 4.75  # chance passes this in one of a thousand comparisons of two flanks
# An |r| below these never links two variants. Between chromosomes only a misplaced variant or a
# split contig matters, not shared ancestry.
LEAST_CORRELATION, LEAST_DISTANT_CORRELATION = 0.05, 0.2
SURE_CORRELATION = 0.9


@dataclass(frozen=True)
class LocusMap:
    source: FloatSource  # adjusted for ancestry
    variants: Indices  # the usable ones, sorted
    chromosomes: Indices  # these two cover every variant of the source
    positions: Indices

    def same_locus(self, first: int, second: int) -> bool:
        if self.chromosomes[first] != self.chromosomes[second]:
            rows = self.unit_rows(np.array([first, second]))
            return bool(are_misplaced(rows[:1], rows[1:]).item())
        # Positions that merely count the variants are no map, and say nothing of distance.
        distance = abs(self.positions[first] - self.positions[second])
        length = self.positions[self.chromosomes == self.chromosomes[first]].max()
        if first == second or abs(first - second) < distance <= min(NEAR, NEAR_SHARE * length):
            return True
        left, right = (self.unit_rows(self._neighbours(variant)) for variant in (first, second))
        return bool(_are_linked(left, right, LEAST_CORRELATION).any())

    def leads(self, ranked: Iterable[int]) -> list[int]:
        """Of these variants, best first, those that share no locus with a better lead."""
        leads: list[int] = []
        for variant in map(int, ranked):
            nearest = sorted(leads, key=lambda lead: abs(lead - variant))
            if not any(self.same_locus(lead, variant) for lead in nearest):
                leads.append(variant)
        return leads

    def unit_rows(self, variants: Indices) -> Floats:
        rows = self.source.read(variants)
        return rows * inverse_lengths(rows)[:, None]

    def _neighbours(self, variant: int) -> Indices:
        place = int(np.searchsorted(self.variants, variant))
        around = self.variants[max(place - FLANK, 0) : place + FLANK + 1]
        return around[self.chromosomes[around] == self.chromosomes[variant]]


def are_misplaced(left: Floats, right: Floats) -> Mask:
    """For adjusted rows of length 1: the pairs that are one locus even if the map parts them."""
    return _are_linked(left, right, LEAST_DISTANT_CORRELATION)


def _are_linked(left: Floats, right: Floats, least: float) -> Mask:
    # Rare variants' r has long tails, which its own standard error allows for.
    limits = np.clip(DEVIATIONS * np.sqrt(left**2 @ right.T**2), least, SURE_CORRELATION)
    return np.abs(left @ right.T) > limits
