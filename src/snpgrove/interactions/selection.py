"""The space that is searched, and the price of each pair in it.

Only main effects and allele frequencies shape it, so it does not bias the tests.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.ndimage import minimum_filter1d
from scipy.special import chdtri

from snpgrove.interactions.partners import Pair
from snpgrove.linkage.same_locus import LocusMap
from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.scan.variants import p_from_log
from snpgrove.signals.analysis import Analysis

SHORTLIST, MODIFIERS, ALL_PAIRS = "shortlist", "modifiers", "all-pairs"
# Of the error rate. A search that is not made leaves its share to the others.
SHARES = {SHORTLIST: 0.15, MODIFIERS: 0.4, ALL_PAIRS: 0.45}
SHORTLIST_LENGTH = 50
# The runners-up are the best peaks of the scan, each the best in this share of the genome.
PEAK_WIDTH, MOST_PEAKS = 1 / 800, 200
MOST_SHARED_R_SQUARED = 0.1  # with a stronger member of the shortlist


@dataclass(frozen=True)
class SearchSpace:
    """Three nested searches: within the shortlist, anchors with every variant, and all pairs."""

    variants: Indices
    weights: Floats  # of each variant's share of the error rate, with a mean of 1
    leads: Indices  # best first
    covariates: list[str]
    shortlist: Indices  # the leads, then the runners-up
    strengths: Floats  # of the shortlist's main effects, as chi-squares
    n_representatives: int | None  # in the search of all pairs, if it is made
    effective_tests: float  # of the single variants
    alpha: float

    @property
    def anchors(self) -> list[int]:
        """The keys of the partners that meet every variant."""
        return self.leads.tolist() + [~place for place in range(len(self.covariates))]

    @property
    def tests(self) -> dict[str, float]:
        """The independent tests that each search amounts to."""
        counts: dict[str, float] = {SHORTLIST: math.comb(len(self.shortlist), 2)}
        if anchors := len(self.anchors):
            counts[MODIFIERS] = anchors * self._effective_among(anchors)
        if self.n_representatives is not None:
            counts[ALL_PAIRS] = self._effective_among(self.effective_tests) ** 2 / 2
        return counts

    @property
    def thresholds(self) -> dict[str, float]:
        """For a typical pair of each search."""
        tests = self.tests
        rate = self.alpha / sum(SHARES[name] for name in tests)
        return {name: rate * SHARES[name] / max(count, 1) for name, count in tests.items()}

    def cheapest(self, pair: Pair) -> tuple[float, str]:
        """The number by which the pair's P is multiplied, and the search that allows it."""
        first, second = pair
        # With no main effect to go by, a pair of rare variants is the least likely to be found.
        both = self._weight(first) * self._weight(second) / self._mean_square_weight
        weights = {ALL_PAIRS: both**2}
        anchors, members = self._anchor_weights, self._shortlist_weights
        orders = pair, pair[::-1]
        weights[MODIFIERS] = sum(anchors.get(key, 0) * self._weight(other) for key, other in orders)
        weights[SHORTLIST] = members.get(first, 0) * members.get(second, 0)
        limits = {name: limit * weights[name] for name, limit in self.thresholds.items()}
        name = max(limits, key=limits.__getitem__)
        return max(self.alpha / max(limits[name], 1e-300), 1.0), name

    def record(self) -> dict[str, Any]:
        tests, thresholds = self.tests, self.thresholds
        return {
            "leads": len(self.leads),
            "covariates": self.covariates,
            "shortlist": len(self.shortlist),
            "tests": round(sum(tests.values())),
            "threshold": min(thresholds.values()),
            "exhaustive": self.n_representatives is not None,
            "representatives": self.n_representatives,
            "searches": {
                name: {"tests": round(tests[name]), "threshold": thresholds[name]} for name in tests
            },
        }

    @cached_property
    def _anchor_weights(self) -> dict[int, float]:
        """With a mean of 1. A large effect has more to be modified than a small one."""
        own = self.strengths[: len(self.leads)]
        weights = [*(own * len(own) / own.sum()), *[1.0] * len(self.covariates)]
        return dict(zip(self.anchors, weights, strict=True))

    @cached_property
    def _shortlist_weights(self) -> dict[int, float]:
        """Their products have a mean of 1 over the pairs."""
        own = self.strengths
        products = np.outer(own, own)[np.triu_indices(len(own), 1)]
        typical = math.sqrt(products.mean()) if len(products) else 1.0
        return dict(zip(self.shortlist.tolist(), own / typical, strict=True))

    @cached_property
    def _mean_square_weight(self) -> float:
        return float(np.mean(self.weights**2))

    def _weight(self, key: int) -> float:
        return float(self.weights[np.searchsorted(self.variants, key)]) if key >= 0 else 0.0

    def _effective_among(self, scans: float) -> float:
        """What one of so many scans of the genome amounts to, at the level that they share.

        Chance hits come in smaller clumps at a stricter level. Along a chromosome their number for
        each unit of p grows at most in proportion to the chi-square (Lander and Kruglyak 1995).
        """
        level = min(self.alpha, 0.05) / self.effective_tests
        growth = chdtri(1, max(level / (2 * scans), 1e-300)) / chdtri(1, max(level, 1e-300))
        return min(self.effective_tests * float(growth), len(self.variants))


def choose_space(
    analysis: Analysis, covariates: list[str], n_representatives: int | None
) -> SearchSpace:
    usable, leads = analysis.usable, analysis.loci.index.to_numpy(np.int64)
    # At a given effect for each allele, the evidence is in proportion to the genotypes' variance.
    variances = usable.measures.frequency * (1 - usable.measures.frequency)
    shortlist = _with_runners_up(leads, usable.numbers, usable.measures.log_p, analysis.locus_map)
    return SearchSpace(
        variants=usable.numbers,
        weights=variances / variances.mean(),
        leads=leads,
        covariates=covariates,
        shortlist=shortlist,
        strengths=_strengths(analysis, shortlist),
        n_representatives=n_representatives,
        effective_tests=analysis.effective_tests,
        alpha=analysis.options.alpha,
    )


def _strengths(analysis: Analysis, shortlist: Indices) -> Floats:
    """A lead is at least significant, though perhaps only given the others."""
    usable = analysis.usable
    p_values = p_from_log(usable.measures.log_p[np.searchsorted(usable.numbers, shortlist)])
    most = np.where(np.isin(shortlist, analysis.loci.index), min(analysis.threshold, 0.5), 0.5)
    return chdtri(1, np.minimum(p_values, most))


def _with_runners_up(leads: Indices, variants: Indices, log_p: Floats, loci: LocusMap) -> Indices:
    if len(leads) >= SHORTLIST_LENGTH:
        return leads
    width = 2 * int(PEAK_WIDTH * len(variants) / 2) + 1
    peaks = np.flatnonzero(log_p <= minimum_filter1d(log_p, width))
    pool = np.append(leads, variants[peaks[np.argsort(log_p[peaks], kind="stable")[:MOST_PEAKS]]])
    rows = loci.unit_rows(pool)
    is_linked = (rows @ rows.T) ** 2 > MOST_SHARED_R_SQUARED
    chosen = list(range(len(leads)))
    for place in range(len(leads), len(pool)):
        if not is_linked[place, chosen].any():
            chosen.append(place)
    return pool[chosen[:SHORTLIST_LENGTH]]
