"""From candidates to significant pairs: exact tests, then one pair at a time, strongest first."""

from dataclasses import dataclass

from snpgrove.execution.runner import Runner
from snpgrove.interactions.baseline import Baseline
from snpgrove.interactions.family_effects import Inflation, least_inflation, measure_inflation
from snpgrove.interactions.pair_test import PairEvidence, Verdict, weigh_pair
from snpgrove.interactions.partners import Pair, Partners
from snpgrove.interactions.probes import make_probes
from snpgrove.interactions.proximity import Proximity
from snpgrove.interactions.selection import SearchSpace
from snpgrove.null.null_model import NullModel

MOST_GIVEN_PAIRS = 12
# A pair of leads stands for its two loci unless other tags of them fit this much better.
LEAD_PREFERENCE = 1.1
CANDIDATES_IN_TASK = 10
BYTES_PER_SAMPLE = 3000


@dataclass(frozen=True)
class Judge:
    """What an exact test needs."""

    space: SearchSpace
    partners: Partners
    baselines: list[Baseline]
    proximity: Proximity

    def weigh(self, pair: Pair, given: list[Pair]) -> PairEvidence:
        first, second = pair
        others = [(self.partners[one], self.partners[other]) for one, other in given]
        sides = self.partners[first], self.partners[second]
        is_modifier = second >= 0 and second not in self.space.shortlist
        return weigh_pair(self.baselines, *sides, others, is_modifier=is_modifier)

    def same_loci(self, pair: Pair, other: Pair) -> bool:
        orders = other, other[::-1]
        return any(all(map(self.proximity.same_locus, pair, order)) for order in orders)

    def shares_chromosome(self, pair: Pair, other: Pair) -> bool:
        """A covariate counts as a chromosome of its own."""
        chromosomes = self.proximity.chromosomes
        ours, theirs = ({chromosomes[k] if k >= 0 else k for k in keys} for keys in (pair, other))
        return not ours.isdisjoint(theirs)


def significant_pairs(
    null: NullModel, judge: Judge, candidates: list[Pair], runner: Runner
) -> dict[Pair, Verdict]:
    starts = range(0, len(candidates), CANDIDATES_IN_TASK)
    results = runner.map(
        _weigh_unlinked,
        judge,
        [candidates[start : start + CANDIDATES_IN_TASK] for start in starts],
        label="Testing interactions",
        task_bytes=BYTES_PER_SAMPLE * len(null.trait.samples),
    )
    promising = {
        pair: evidence
        for result in results
        for pair, evidence in result.items()
        if evidence.verdict(least_inflation(null)).p < judge.space.threshold
    }
    if not promising:
        return {}
    keys = sorted({key for pair in promising for key in pair})
    probes = make_probes(judge.partners, keys, judge.baselines[0])
    return _accept_in_turn(judge, promising, measure_inflation(null, probes, runner))


def _weigh_unlinked(judge: Judge, pairs: list[Pair]) -> dict[Pair, PairEvidence]:
    return {pair: judge.weigh(pair, []) for pair in pairs if not judge.proximity.same_locus(*pair)}


def _accept_in_turn(
    judge: Judge, candidates: dict[Pair, PairEvidence], inflation: Inflation
) -> dict[Pair, Verdict]:
    """A true pair leaks into others that resemble it, so each must hold given those before it."""
    threshold, leads = judge.space.threshold, set(judge.space.leads)
    fits = {
        pair: evidence.fit() * (LEAD_PREFERENCE if leads.issuperset(pair) else 1)
        for pair, evidence in candidates.items()
    }
    accepted: dict[Pair, Verdict] = {}
    for pair in sorted(fits, key=lambda pair: -fits[pair]):
        related = [other for other in accepted if judge.shares_chromosome(pair, other)]
        if any(judge.same_loci(pair, other) for other in related):
            continue
        factors = inflation.of(pair)
        verdict = candidates[pair].verdict(factors)
        if accepted and verdict.p < threshold:
            given = related + [other for other in accepted if other not in related]
            verdict = judge.weigh(pair, given[:MOST_GIVEN_PAIRS]).verdict(factors)
        if verdict.p < threshold:
            accepted[pair] = verdict
    return accepted
