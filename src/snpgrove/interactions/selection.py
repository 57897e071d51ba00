"""The space that is searched. Only main effects choose it, so it does not bias the tests."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from snpgrove.cohort.model import Cohort
from snpgrove.numerics.arrays import Indices
from snpgrove.signals.analysis import Analysis

MOST_LEADS = 20
SHORTLIST = 50
# The runners-up are the leads of the clumps among this many of the best remaining variants.
RUNNER_UP_POOL = 150


@dataclass(frozen=True)
class SearchSpace:
    """Each lead and covariate with every variant, and all pairs within the shortlist."""

    variants: Indices
    leads: Indices  # best first
    covariates: list[str]
    shortlist: Indices  # the leads, then the runners-up
    alpha: float

    @property
    def anchors(self) -> list[int]:
        """The keys of the partners that meet every variant."""
        return self.leads.tolist() + [~place for place in range(len(self.covariates))]

    @property
    def n_tests(self) -> int:
        return len(self.anchors) * len(self.variants) + math.comb(len(self.shortlist), 2)

    @property
    def threshold(self) -> float:
        return self.alpha / max(self.n_tests, 1)

    def record(self) -> dict[str, Any]:
        return {
            "leads": len(self.leads),
            "covariates": self.covariates,
            "shortlist": len(self.shortlist),
            "tests": self.n_tests,
            "threshold": self.threshold,
        }

    def describe(self) -> str:
        return (
            f"The search covered {self.n_tests:,} pairs: leads ({len(self.leads)}) and covariates "
            f"({len(self.covariates)}) with every variant, and a shortlist of {len(self.shortlist)}"
        )


def choose_space(cohort: Cohort, analysis: Analysis, covariates: list[str]) -> SearchSpace:
    """The leads are the strongest loci that hold given the stronger ones."""
    loci = analysis.loci
    leads = loci.index[loci["INDEPENDENT"] == "Y"].to_numpy(np.int64)[:MOST_LEADS]
    shortlist = np.array([*leads, *_runners_up(cohort, analysis, leads)][:SHORTLIST], np.int64)
    alpha = analysis.options.alpha
    return SearchSpace(analysis.usable.numbers, leads, covariates, shortlist, alpha)


def _runners_up(cohort: Cohort, analysis: Analysis, leads: Indices) -> list[int]:
    numbers, log_p = analysis.usable.numbers, analysis.usable.measures.log_p
    taken = [signal.hits for signal in analysis.signals if signal.lead.variant in leads]
    free = np.flatnonzero(~np.isin(numbers, np.concatenate([leads, *taken])))
    best = free[np.argsort(log_p[free], kind="stable")[:RUNNER_UP_POOL]]
    return numbers[best[:SHORTLIST]].tolist()
