"""How results are written in the tables' cells."""

import numpy as np
from scipy import stats

from snpgrove.numerics.arrays import Floats, Mask

FORESTS_WITH_SUBSETS = ("RF Gini + subsets", "RF MDA + subsets")


def chi_square_cell(statistic: float, significant: bool, published: float | None) -> str:
    text = f"**{statistic:.1f}**" if significant else f"{statistic:.1f}"
    return text if published is None else f"{text} [{published:.1f}]"


def mean_cell(values: Floats) -> str:
    """The mean over replicates, and half of its 95% interval."""
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    decimals = max(1 - int(np.floor(np.log10(margin))), 0) if margin > 0 else 2
    return f"{values.mean():.{decimals}f} ± {margin:.{decimals}f}"


def rate_cell(detected: Mask, published: float | None) -> str:
    """The rate with its Clopper-Pearson 95% interval."""
    low, high = stats.binomtest(int(detected.sum()), len(detected)).proportion_ci(method="exact")
    text = f"{detected.mean():.2f} ({low:.2f}–{high:.2f})"
    return text if published is None else f"{text} [{published:.2f}]"
