"""The variants that the search starts from. Only main effects choose them."""

import numpy as np

from snpgrove.arrays import Indices
from snpgrove.cohort.model import Cohort
from snpgrove.inference.analysis import Analysis
from snpgrove.inference.loci import find_clumps

MOST_LEADS = 20
SHORTLIST = 50
# The runners-up are the leads of the clumps among this many of the best remaining variants.
RUNNER_UP_POOL = 150


def choose_leads(analysis: Analysis) -> Indices:
    """The strongest loci that hold given the stronger ones, best first."""
    loci = analysis.loci
    return loci.index[loci["INDEPENDENT"] == "Y"].to_numpy(np.int64)[:MOST_LEADS]


def choose_shortlist(cohort: Cohort, analysis: Analysis, leads: Indices) -> Indices:
    """The leads, then one variant from each of the next best clumps."""
    numbers, log_p = analysis.assessed["number"], analysis.assessed["log_p"]
    taken = [found.members for found in analysis.clumps if found.lead in leads]
    free = np.flatnonzero(~np.isin(numbers, np.concatenate([leads, *taken])))
    best = free[np.argsort(log_p[free], kind="stable")[:RUNNER_UP_POOL]]
    pool = {"number": numbers[best], "log_p": log_p[best]}
    runners_up = [found.lead for found in find_clumps(cohort, analysis.scan, pool, 1.0)]
    return np.array([*leads, *runners_up][:SHORTLIST], np.int64)
