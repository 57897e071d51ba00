"""Other scales for a quantitative trait."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from snpgrove.cohort.traits import Outcome
from snpgrove.errors import InputError
from snpgrove.numerics.arrays import Floats, standardised

# From here on a transform gains much power; an exponential distribution has 2.
STRONG_SKEWNESS = 1.5
DESCRIPTIONS = {
    "none": "",
    "log": "The trait was analysed as its natural logarithm.",
    "rank-normal": "The trait was replaced by the normal quantiles of its ranks.",
}


def transformed(outcome: Outcome, transform: str) -> Outcome:
    if transform == "none" or outcome.case_label is not None:
        return outcome
    if transform == "rank-normal":
        ranks = pd.Series(outcome.values).rank()
        return replace(outcome, values=ndtri((ranks.to_numpy() - 0.5) / ranks.count()))
    if count := np.count_nonzero(outcome.values <= 0):
        raise InputError(
            f"--transform log needs values above 0, but {count:,} of {outcome.name}'s are not. "
            "Use --transform rank-normal."
        )
    return replace(outcome, values=np.log(outcome.values))


def skewness(values: Floats) -> float:
    return float(np.mean(standardised(values) ** 3))


def suggested_transform(values: Floats, residual: Floats) -> str | None:
    """Skew that covariates or large loci explain, and so the residual lacks, costs no power."""
    if min(abs(skewness(values)), abs(skewness(residual))) < STRONG_SKEWNESS:
        return None
    is_multiplicative = values.min() > 0 and abs(skewness(np.log(values))) < STRONG_SKEWNESS / 2
    return "log" if is_multiplicative else "rank-normal"
