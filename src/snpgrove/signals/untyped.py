"""What a signal would look like if its causal variant had not been genotyped.

Its lead would then lie some way off, and a second tag would take up what the lead leaves. How far
and how much depend on the local LD, so the variants around the lead stand in for the untyped one.
And as it has two alleles, the haplotypes of two tags would fall into two groups by their effects.
"""

from itertools import combinations

import numpy as np
from scipy.special import ndtr

from snpgrove.numerics.arrays import Array, Floats, Indices
from snpgrove.signals.conditioning import Lead
from snpgrove.signals.neighbourhood import LEAST_SHARE, Neighbourhood
from snpgrove.signals.posterior import COVERAGE
from snpgrove.signals.stepwise import Stepwise, without

# Variants on each side of the lead: those that stand in, and those that may tag them.
STAND_INS, TAGS = 48, 128
TIE = 1e-6
LARGEST_SHARE = 0.7  # above this, what a tag explains of a trait is no sure bound on its r²
TYPED_CHANCE = 0.25  # the prior that the causal variant was genotyped
# Two leads are one signal if one untyped variant gives so strong a second tag this often. The
# chance is first cut by e for each MISFIT_SCALE of their variance that two alleles cannot give.
# Both were set by simulation on real LD, so that under 5% of untyped loci keep a second row.
ONE_SIGNAL_CHANCE = 7e-4
MISFIT_SCALE = 0.03
LEAK_ERROR = 0.12  # the share by which a second tag's z may differ from any stand-in's
LUCK = 1.0  # standard deviations that the best of several second tags owes to noise


class StandIns:
    """The variants around a lead, each hidden in turn. Rows are those of the neighbourhood."""

    def __init__(self, hood: Neighbourhood, row: int, share: float, far: int) -> None:
        """For a lead that explains this share of the outcome, with other tags also near `far`."""
        self.hood, self.rows = hood, _near(hood, row, STAND_INS)
        self.others = np.union1d(_near(hood, row, TAGS), _near(hood, far, STAND_INS))
        self.links = hood.correlations(self.rows, self.others)
        distances = np.abs(self.others - self.rows[:, None])
        self.is_typed = distances > 0
        # Of equally good tags, the nearest is taken.
        self.best = (self.is_typed * self.links**2 - TIE * distances).argmax(axis=1)
        self.tags = self.others[self.best]
        self.r_squared = _at(self.is_typed * self.links, self.best)[:, 0] ** 2
        # A poorly tagged variant needs a larger effect, which is rarer, and cannot pass the whole.
        is_possible = self.r_squared > min(share, LARGEST_SHARE)
        weights = (1 - TYPED_CHANCE) * self.r_squared * is_possible
        # That the causal variant is like each. The rest is the chance that it was genotyped.
        self.chances = weights / (weights.sum() + TYPED_CHANCE * len(self.rows))

    def chance_of_second(self, first: float, second: float, distance: int) -> float:
        """That a lead with the first chi-square has a second tag as strong, and about as far."""
        tags, places = np.unique(self.tags, return_inverse=True)
        between = self.hood.correlations(tags, self.others)[places]
        left = np.maximum(1 - between**2, LEAST_SHARE)
        gains = (self.links - _at(self.links, self.best) * between) ** 2 / left
        gains *= self.is_typed & (2 * np.abs(self.others - self.tags[:, None]) >= distance)
        expected = np.sqrt(first * gains.max(axis=1) / (self.r_squared + 1e-12))
        errors = np.hypot(1, LEAK_ERROR * expected)
        return float(self.chances @ ndtr((expected + LUCK - np.sqrt(second)) / errors))


def _at(table: Floats, columns: Indices) -> Floats:
    return np.take_along_axis(table, columns[:, None], axis=1)


def _near(hood: Neighbourhood, row: int, count: int) -> Indices:
    return np.arange(max(row - count, 0), min(row + count + 1, len(hood.variants)))


def credible_interval(
    hood: Neighbourhood, positions: Floats, chances: Floats, row: int, share: float
) -> Floats:
    """The positions between which the causal variant lies, genotyped or not.

    Each row has its chance of being the best tag, and a position that is NaN off the lead's contig.
    """
    stand_ins = StandIns(hood, row, share, row)
    offsets = np.nan_to_num(positions[stand_ins.rows] - positions[stand_ins.tags])
    offsets = np.concatenate([offsets, -offsets, [0]])
    weights = np.append(np.tile(stand_ins.chances / 2, 2), 1 - stand_ins.chances.sum())
    rows = np.flatnonzero((chances > 1e-4 * chances.max()) & ~np.isnan(positions))
    rows = np.union1d(rows, [row])
    places, masses = np.add.outer(positions[rows], offsets), np.outer(chances[rows], weights)
    tails = [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]
    ends = np.quantile(places.ravel(), tails, weights=masses.ravel(), method="inverted_cdf")
    return np.clip(ends, np.nanmin(positions), np.nanmax(positions))


def without_second_tags(search: Stepwise, leads: list[Lead]) -> tuple[list[Lead], list[int]]:
    """One lead for any two that one untyped variant explains; and the variants that gave way."""
    dropped: list[int] = []
    while len(leads) > 1:
        order = np.argsort([lead.variant for lead in leads])
        # Tags of one variant may have another signal between them, but seldom two.
        pairs = [(order[a], order[b]) for a, b in combinations(range(len(leads)), 2) if b - a <= 2]
        merges = [_merged(search, leads, *pair) for pair in pairs]
        best = int(np.argmax([chance for chance, _ in merges]))
        if merges[best][0] < ONE_SIGNAL_CHANCE:
            break
        dropped += [leads[place].variant for place in pairs[best]]
        leads = [merges[best][1], *without(leads, *pairs[best])]
    return (search.settled(leads) if dropped else leads), dropped


def _merged(search: Stepwise, leads: list[Lead], first: int, second: int) -> tuple[float, Lead]:
    """How well one untyped variant explains two leads, and the one lead that it would have."""
    hood, rest = search.hood, without(leads, first, second)
    neither, both = hood.given(rest), hood.given(leads)
    among = search.places(leads[first], neither) | search.places(leads[second], neither)
    one = hood.given([single := search.likeliest(neither, among), *rest])
    row, *pair = hood.rows([single.variant, leads[first].variant, leads[second].variant])
    far = max(pair, key=lambda other: abs(other - row))
    gains = np.maximum(np.diff([neither.explained, one.explained, both.explained]), 0)
    share = 1 - one.dispersion / neither.dispersion
    stand_ins = StandIns(hood, row, share, far)
    own, added = gains / both.dispersion
    chance = stand_ins.chance_of_second(own, added, abs(far - row))
    variants = np.array([leads[first].variant, leads[second].variant])
    effects = hood.coefficients([*(Lead(int(at), False) for at in variants), *rest])[0, :2]
    misfit = 1 - two_allele_share(hood.model.source.read(variants), effects)
    return chance * np.exp(-misfit / MISFIT_SCALE), single


def two_allele_share(block: Array, effects: Floats) -> float:
    """How much of the variance of two variants' effects one split of their haplotypes explains."""
    calls = block[:, (block >= 0).all(axis=0)].astype(np.float64)
    if not calls.size or not np.ptp(calls, axis=1).all():
        return 0.0
    alleles = [np.array([1 - frequency, frequency]) for frequency in calls.mean(axis=1) / 2]
    # Genotypes correlate as their haplotypes do, however inbred the samples are.
    excess = np.asarray(np.corrcoef(calls))[0, 1] * np.sqrt(np.prod(alleles))
    shares = np.maximum(np.outer(*alleles).ravel() + excess * np.array([1, -1, -1, 1]), 1e-9)
    shares, values = shares / shares.sum(), np.add.outer([0, effects[0]], [0, effects[1]]).ravel()
    order, values = np.argsort(values), values - shares @ values
    below, sums = np.cumsum(shares[order])[:-1], np.cumsum((shares * values)[order])[:-1]
    return float(np.max(sums**2 / (below * (1 - below))) / (shares @ values**2 + 1e-300))
