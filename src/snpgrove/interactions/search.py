"""One trait's interactions: the searches propose pairs, and exact tests decide."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from snpgrove.ancestry.inference import Ancestry
from snpgrove.cohort.model import Cohort, Trait
from snpgrove.execution.runner import Runner
from snpgrove.interactions.decision import Judge, significant_pairs
from snpgrove.interactions.description import method, scope
from snpgrove.interactions.exhaustive.all_pairs import Screened
from snpgrove.interactions.pair_effects import pair_effects
from snpgrove.interactions.pair_test import Verdict
from snpgrove.interactions.partners import Pair, gather_partners
from snpgrove.interactions.proposals import propose_pairs
from snpgrove.interactions.scales import fit_scales
from snpgrove.interactions.selection import choose_space
from snpgrove.interactions.table import describe_pair, pairs_table
from snpgrove.signals.analysis import Analysis

logger = logging.getLogger(__name__)


def find_pairs(
    cohort: Cohort,
    ancestry: Ancestry,
    analysis: Analysis,
    screened: Screened | None,
    runner: Runner,
) -> pd.DataFrame:
    """The significant pairs, best first. Its `attrs["search"]` tells what was searched.

    `screened` comes from the search of all pairs, if that was made.
    """
    null, trait = analysis.null, analysis.null.trait
    if not analysis.options.pairs:
        return pairs_table([], None)
    judge = _prepare(cohort, ancestry, analysis, screened, runner)
    proposed = propose_pairs(judge.space, judge.partners, judge.scales[-1], screened, runner)
    found = significant_pairs(judge, proposed, null.design, runner)
    search = judge.space.record()
    search |= {"scope": scope(search), "method": method(search, binary=trait.binary)}
    logger.info(f"{trait.name}: significant interactions among {search['scope']}: {len(found):,}.")
    return pairs_table([_row(cohort, trait, judge, *entry) for entry in found.items()], search)


def _prepare(
    cohort: Cohort,
    ancestry: Ancestry,
    analysis: Analysis,
    screened: Screened | None,
    runner: Runner,
) -> Judge:
    null, design = analysis.null, analysis.null.design
    partners = gather_partners(cohort, ancestry, null, analysis.loci.index.to_numpy())
    count = None if screened is None else screened.n_representatives
    space = choose_space(analysis, [term.name for term in partners.terms], count)
    effects = [np.empty((0, design.n_samples)), *(partners[lead].codings for lead in space.leads)]
    return Judge(space, partners, fit_scales(null, np.vstack(effects), runner), analysis.locus_map)


def _row(
    cohort: Cohort, trait: Trait, judge: Judge, pair: Pair, verdict: Verdict
) -> dict[str, Any]:
    n_tests, search = judge.space.cheapest(pair)
    row = describe_pair(cohort, trait, judge.partners, pair, verdict, n_tests)
    return row | pair_effects(judge, trait, pair, verdict) | {"FOUND_BY": search}
