"""What a signal would look like if its causal variant had not been genotyped.

Its lead would then lie some way off, and a second tag would take up what the lead leaves. How far
and how much depend on the local LD, so the variants around the lead stand in for the untyped one.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import ndtr

from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.signals.conditioning import Lead
from snpgrove.signals.neighbourhood import LEAST_SHARE, Neighbourhood
from snpgrove.signals.posterior import COVERAGE
from snpgrove.signals.stepwise import Stepwise, without

# Variants on each side of the lead: those that stand in, and those that may tag them.
STAND_INS, TAGS = 48, 128
TWIN_R_SQUARED = 0.99  # a stand-in's twins are hidden with it
TYPED_CHANCE = 0.25  # the prior that the causal variant was genotyped
# Two leads are one signal if one untyped variant gives so strong a second tag this often.
ONE_SIGNAL_CHANCE = 0.03
LUCK = 1.0  # standard deviations that the best of several second tags owes to noise


@dataclass(frozen=True)
class StandIns:
    """Rows are those of the neighbourhood."""

    rows: Indices
    chances: Floats  # that the causal variant is like each; the rest is that it was genotyped
    tags: Indices  # each one's best
    others: Indices
    leaks: Floats  # (stand-ins, others): the z of a second tag, over that of the best

    @classmethod
    def around(cls, hood: Neighbourhood, row: int, share: float, far: int) -> "StandIns":
        """For a lead that explains this share of the outcome, with second tags also near `far`."""
        rows = _near(hood, row, STAND_INS)
        others = np.union1d(_near(hood, row, TAGS), _near(hood, far, STAND_INS))
        links = hood.correlations(rows, others)
        is_typed = links**2 < TWIN_R_SQUARED
        # Of equally good tags, the nearest is taken.
        best = (is_typed * links**2 - 1e-7 * np.abs(others - rows[:, None])).argmax(axis=1)
        tagged = np.take_along_axis(links * is_typed, best[:, None], axis=1)
        tags, places = np.unique(others[best], return_inverse=True)
        between = hood.correlations(tags, others)[places]
        left = np.maximum(1 - between**2, LEAST_SHARE)
        leaks = is_typed * np.abs(links - tagged * between) / np.sqrt(left * (tagged**2 + 1e-12))
        # A poorly tagged variant needs a larger effect, which is rarer, and cannot pass the whole.
        weights = (1 - TYPED_CHANCE) * tagged[:, 0] ** 2 * (tagged[:, 0] ** 2 > share)
        chances = weights / (weights.sum() + TYPED_CHANCE * len(rows))
        return cls(rows, chances, others[best], others, leaks)

    def chance_of_second(self, first: float, second: float, distance: int) -> float:
        """That a lead with the first chi-square has a second tag as strong, and about as far."""
        is_far = 2 * np.abs(self.others - self.tags[:, None]) >= distance
        expected = (self.leaks * is_far).max(axis=1) * np.sqrt(first)
        return float(self.chances @ ndtr(expected + LUCK - np.sqrt(second)))


def _near(hood: Neighbourhood, row: int, count: int) -> Indices:
    return np.arange(max(row - count, 0), min(row + count + 1, len(hood.variants)))


def credible_interval(hood: Neighbourhood, chances: Floats, row: int, share: float) -> Indices:
    """The first and last row between which the causal variant lies, genotyped or not."""
    stand_ins = StandIns.around(hood, row, share, row)
    offsets = np.append(stand_ins.rows - stand_ins.tags, 0)
    weights = np.append(stand_ins.chances, 1 - stand_ins.chances.sum())
    reach = np.abs(offsets).max()
    kernel = np.bincount(offsets + reach, weights, 2 * reach + 1)
    totals = np.cumsum(np.convolve(chances, kernel + kernel[::-1])) / 2
    ends = np.searchsorted(totals, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]) - reach
    return np.clip(ends, 0, len(chances) - 1)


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
    stand_ins = StandIns.around(hood, row, share, far)
    own, added = gains / both.dispersion
    return stand_ins.chance_of_second(own, added, abs(far - row)), single
