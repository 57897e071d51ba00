"""One valid p-value from the three tests, and its false discovery rate."""

import numpy as np
from scipy.special import owens_t

from snpgrove.arrays import Floats, Mask
from snpgrove.scan.chi_square import chi_square_from_log_p

# Against 1 for each single-variant test. The trees mostly repeat them, so they get a small share.
TREES_WEIGHT = 0.15
SMALLEST_EXACT_LOG_P = -200.0


def combined_log_p(
    trend: Floats, genotypic: Floats, has_dominance: Mask, trees: Floats | None
) -> Floats:
    """The chance under the null of so small a weighted minimum. All p-values are logarithms.

    The joint null of the two score tests is exact; the trees' share is added as by Bonferroni.
    """
    smallest = np.minimum(trend, genotypic)
    weight = 0.0
    if trees is not None:
        weight = TREES_WEIGHT
        smallest = np.minimum(smallest, trees - np.log(weight))
    factor = np.where(has_dominance, _either_test_factor(smallest), 1)
    return np.minimum(smallest + np.log(factor + weight), 0)


def _either_test_factor(log_p: Floats) -> Floats:
    """P(either test has a p-value below p) / p: the mass outside a circle or a strip, over p."""
    log_p = np.clip(log_p, SMALLEST_EXACT_LOG_P, -1e-6)
    strip, circle = chi_square_from_log_p(log_p), -2 * log_p
    tangent = np.sqrt(circle / strip - 1)
    return 1 + 4 * owens_t(np.sqrt(strip), tangent) / np.exp(log_p) - np.arctan(tangent) * 2 / np.pi


def false_discovery_rates(p_values: Floats) -> Floats:
    """Benjamini and Hochberg's adjusted p-values."""
    order = np.argsort(-p_values, kind="stable")
    ranks = np.arange(len(p_values), 0, -1)
    rates = np.empty(len(p_values))
    rates[order] = np.minimum.accumulate(p_values[order] * len(p_values) / ranks)
    return rates
