"""From proposals to significant pairs: exact tests, then one pair at a time, strongest first."""

import math
from dataclasses import dataclass, replace

import numpy as np

from snpgrove.execution.runner import Runner
from snpgrove.interactions.pair_test import PairColumns, PairEvidence, Verdict, weigh_pair
from snpgrove.interactions.partners import Pair, Partners
from snpgrove.interactions.references import References
from snpgrove.interactions.scales import Scale
from snpgrove.interactions.selection import SearchSpace
from snpgrove.linkage.same_locus import LocusMap
from snpgrove.null.design import SampleDesign

# A pair that misses by this factor may still hold once the stronger ones have left less noise.
SECOND_CHANCE = 20
# A pair of leads stands for its two loci unless other tags of them fit this much better.
LEAD_PREFERENCE = 1.1
PAIRS_IN_TASK = 10
BYTES_PER_SAMPLE = 3000


@dataclass(frozen=True)
class Judge:
    """What an exact test needs."""

    space: SearchSpace
    partners: Partners
    scales: list[Scale]
    loci: LocusMap

    def columns(self, pair: Pair) -> PairColumns:
        first, second = pair
        whitener = self.partners.model.whitener
        return PairColumns.of(self.partners[first], self.partners[second], whitener)

    def weigh(self, pair: Pair) -> PairEvidence:
        return weigh_pair(self.scales, self.columns(pair))

    def given(self, pair: Pair) -> "Judge":
        """With the pair's main effects and interaction in the null hypothesis."""
        columns = self.columns(pair)
        rows = np.vstack([columns.main, columns.tested])
        return replace(self, scales=[scale.given(rows) for scale in self.scales])

    def passes(self, pair: Pair, verdict: Verdict, slack: float = 1) -> bool:
        return verdict.p * self.space.cheapest(pair)[0] < slack * self.space.alpha

    def same_locus(self, first: int, second: int) -> bool:
        """A covariate matches only itself."""
        return first == second or (min(first, second) >= 0 and self.loci.same_locus(first, second))

    def same_loci(self, pair: Pair, other: Pair) -> bool:
        return any(all(map(self.same_locus, pair, order)) for order in (other, other[::-1]))


def significant_pairs(
    judge: Judge, proposed: list[Pair], design: SampleDesign, runner: Runner
) -> dict[Pair, Verdict]:
    starts = range(0, len(proposed), PAIRS_IN_TASK)
    results = runner.map(
        _merits,
        judge,
        [proposed[start : start + PAIRS_IN_TASK] for start in starts],
        label="Testing interactions",
        task_bytes=BYTES_PER_SAMPLE * design.n_samples,
    )
    merits = {pair: merit for result in results for pair, merit in result.items()}
    if not merits:
        return {}
    references = References.of(design, judge.partners)
    return _accept_in_turn(judge, sorted(merits, key=lambda pair: -merits[pair]), references)


def _merits(judge: Judge, pairs: list[Pair]) -> dict[Pair, float]:
    """The fit of those that may be significant, less the price of the search for each."""
    merits = {}
    for pair in pairs:
        if judge.passes(pair, (evidence := judge.weigh(pair)).verdict(), SECOND_CHANCE):
            fit = evidence.fit() * (LEAD_PREFERENCE if judge.partners.leads.issuperset(pair) else 1)
            merits[pair] = fit - 2 * math.log(judge.space.cheapest(pair)[0])
    return merits


def _accept_in_turn(judge: Judge, pairs: list[Pair], references: References) -> dict[Pair, Verdict]:
    """A true pair leaks into others that resemble it, so each must hold given those before it.

    Two variants at one locus can together tag an untyped one, whose effect would pass for theirs.
    """
    accepted: dict[Pair, Verdict] = {}
    for pair in pairs:
        evidence = judge.weigh(pair)
        if not judge.passes(pair, verdict := evidence.verdict()) or judge.same_locus(*pair):
            continue
        fitted = judge.given(pair)
        verdict = evidence.verdict(
            references.inflation(pair, verdict.chi_square, fitted.scales[-1])
        )
        if judge.passes(pair, verdict) and not any(judge.same_loci(pair, p) for p in accepted):
            accepted[pair], judge = verdict, fitted
    return accepted
