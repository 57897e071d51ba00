"""One trait's interactions: the search finds candidates, and exact tests decide."""

import logging
import math

import pandas as pd

from snpgrove.cohort.model import Cohort
from snpgrove.execution.runner import Runner
from snpgrove.inference.analysis import Analysis
from snpgrove.interactions.baseline import fit_baselines
from snpgrove.interactions.decision import Judge, significant_pairs
from snpgrove.interactions.deep_trees import nested_splits
from snpgrove.interactions.modifiers import find_modifiers
from snpgrove.interactions.partners import Pair, gather_partners
from snpgrove.interactions.probes import make_probes
from snpgrove.interactions.proximity import Proximity
from snpgrove.interactions.selection import choose_leads, choose_shortlist
from snpgrove.interactions.table import describe_pair, pairs_table
from snpgrove.structure.adjustment import AdjustedSource
from snpgrove.structure.ancestry import Ancestry

logger = logging.getLogger(__name__)


def find_pairs(
    cohort: Cohort, ancestry: Ancestry, analysis: Analysis, runner: Runner
) -> pd.DataFrame:
    """The significant pairs, best first. Its `attrs["search"]` tells what was searched."""
    scan, variants = analysis.scan, analysis.assessed["number"]
    if not scan.options.pairs:
        return pairs_table([], None)
    partners = gather_partners(cohort, ancestry, scan)
    leads = choose_leads(analysis)
    shortlist = choose_shortlist(cohort, analysis, leads)
    anchors = leads.tolist() + partners.covariate_keys
    n_tests = len(anchors) * len(variants) + math.comb(len(shortlist), 2)
    threshold = scan.options.alpha / max(n_tests, 1)
    search = {
        "leads": len(leads),
        "covariates": [term.name for term in partners.terms],
        "shortlist": len(shortlist),
        "tests": n_tests,
        "threshold": threshold,
    }
    source = AdjustedSource(partners.source, partners.adjustment)
    proximity = Proximity(source, variants, cohort.chromosomes, cohort.variants["POS"].to_numpy())
    judge = Judge(partners, fit_baselines(scan, partners, leads, runner), proximity, shortlist)
    candidates = _candidates(analysis, judge, anchors, threshold, runner)
    found = significant_pairs(scan, judge, list(candidates), leads, threshold, runner)
    logger.info(
        f"{scan.trait.name}: interactions with P below {threshold:.3g}: {len(found):,}. The search "
        f"covered {n_tests:,} pairs: leads ({len(leads)}) and covariates ({len(partners.terms)}) "
        f"with every variant, and a shortlist of {len(shortlist)}."
    )
    rows = [
        describe_pair(cohort, scan.trait, partners, pair, verdict, n_tests)
        | {"FOUND_BY": candidates[pair]}
        for pair, verdict in found.items()
    ]
    return pairs_table(rows, search)


def _candidates(
    analysis: Analysis,
    judge: Judge,
    anchors: list[int],
    threshold: float,
    runner: Runner,
) -> dict[Pair, str]:
    """Each candidate once, with the search that proposed it."""
    baseline, partners, shortlist = judge.baselines[0], judge.partners, judge.shortlist
    residual = baseline.residual * baseline.roots
    proposals = {"trees": nested_splits(partners, shortlist, residual, analysis.scan.options.seed)}
    if anchors:
        probes = make_probes(partners, anchors, baseline)
        proposals["modifiers"] = find_modifiers(
            probes, analysis.assessed["number"], threshold, runner
        )
    ranks = {variant: rank for rank, variant in enumerate(shortlist.tolist())}

    def in_order(pair: Pair) -> Pair:
        """The stronger variant comes first, and a covariate last."""
        first, second = sorted(pair, key=lambda key: (key < 0, ranks.get(key, len(ranks))))
        return first, second

    return {in_order(pair): name for name, pairs in proposals.items() for pair in pairs}
