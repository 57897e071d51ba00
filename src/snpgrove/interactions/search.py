"""One trait's interactions: the search finds candidates, and exact tests decide."""

import logging

import pandas as pd

from snpgrove.ancestry.adjustment import AdjustedSource
from snpgrove.ancestry.inference import Ancestry
from snpgrove.cohort.model import Cohort
from snpgrove.execution.runner import Runner
from snpgrove.interactions.baseline import fit_baselines
from snpgrove.interactions.decision import Judge, significant_pairs
from snpgrove.interactions.deep_trees import nested_splits
from snpgrove.interactions.modifiers import find_modifiers
from snpgrove.interactions.partners import Pair, gather_partners
from snpgrove.interactions.probes import make_probes
from snpgrove.interactions.proximity import Proximity
from snpgrove.interactions.selection import choose_space
from snpgrove.interactions.table import describe_pair, pairs_table
from snpgrove.signals.analysis import Analysis

logger = logging.getLogger(__name__)


def find_pairs(
    cohort: Cohort, ancestry: Ancestry, analysis: Analysis, runner: Runner
) -> pd.DataFrame:
    """The significant pairs, best first. Its `attrs["search"]` tells what was searched."""
    null, trait = analysis.null, analysis.null.trait
    if not analysis.options.pairs:
        return pairs_table([], None)
    partners = gather_partners(cohort, ancestry, null)
    space = choose_space(cohort, analysis, [term.name for term in partners.terms])
    source = AdjustedSource(partners.source, partners.adjustment)
    positions = cohort.variants["POS"].to_numpy()
    proximity = Proximity(source, space.variants, cohort.chromosomes, positions)
    judge = Judge(space, partners, fit_baselines(null, partners, space.leads, runner), proximity)
    candidates = _candidates(judge, analysis.options.seed, runner)
    found = significant_pairs(null, judge, list(candidates), runner)
    logger.info(
        f"{trait.name}: interactions with P below {space.threshold:.3g}: {len(found):,}. "
        f"{space.describe()}."
    )
    rows = [
        describe_pair(cohort, trait, partners, pair, verdict, space.n_tests)
        | {"FOUND_BY": candidates[pair]}
        for pair, verdict in found.items()
    ]
    return pairs_table(rows, space.record())


def _candidates(judge: Judge, seed: int, runner: Runner) -> dict[Pair, str]:
    """Each candidate once, with the search that proposed it."""
    space, partners, baseline = judge.space, judge.partners, judge.baselines[0]
    residual = baseline.residual * baseline.roots
    proposals = {"trees": nested_splits(partners, space.shortlist, residual, seed)}
    if space.anchors:
        probes = make_probes(partners, space.anchors, baseline)
        proposals["modifiers"] = find_modifiers(probes, space.variants, space.threshold, runner)
    ranks = {variant: rank for rank, variant in enumerate(space.shortlist.tolist())}

    def in_order(pair: Pair) -> Pair:
        """The stronger variant comes first, and a covariate last."""
        first, second = sorted(pair, key=lambda key: (key < 0, ranks.get(key, len(ranks))))
        return first, second

    return {in_order(pair): name for name, pairs in proposals.items() for pair in pairs}
