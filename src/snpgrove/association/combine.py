"""One valid p-value from the three tests, and its false discovery rate."""

import numpy as np
from scipy.special import owens_t

from snpgrove.numerics.arrays import Floats, Mask
from snpgrove.numerics.chi_square import chi_square_from_log_p

# To reach a given P_TREES, a split other than the slope needs more chi-square than the trend test
# does: its handicap, and the price of choosing among the splits. Together those three splits add no
# more than this many separate strips would, with this excess, at any genotype frequencies.
OTHER_STRIPS, OTHER_STRIP_EXCESS = 2, 2.4
# Trees seldom beat both score tests, so at equal weight they would cost more power than they add.
TREES_DISCOUNT = 1.5
SMALLEST_EXACT_LOG_P = -200.0


def combined_log_p(
    trend: Floats, genotypic: Floats, has_dominance: Mask, trees: Floats | None
) -> Floats:
    """The chance under the null of so small a weighted minimum. All p-values are logarithms.

    In the plane of a variant's two scores, the genotypic test rejects outside a circle, the trend
    test outside a strip, and the trees at most outside a wider strip for each other split.
    """
    smallest = np.minimum(trend, genotypic)
    if trees is not None:
        smallest = np.minimum(smallest, trees + np.log(TREES_DISCOUNT))
    circle = np.clip(smallest, SMALLEST_EXACT_LOG_P, -1e-6)
    strip = chi_square_from_log_p(circle)
    factor = 1 + _inside_circle(strip, circle)
    if trees is not None:
        wider = chi_square_from_log_p(circle - np.log(TREES_DISCOUNT)) + OTHER_STRIP_EXCESS
        factor += OTHER_STRIPS * _inside_circle(wider, circle)
    return np.minimum(smallest + has_dominance * np.log(factor), 0)


def _inside_circle(strip: Floats, level: Floats) -> Floats:
    """The mass beyond a strip's chi-square yet inside the circle, over the mass outside it."""
    tangent = np.sqrt(np.maximum(-2 * level / strip - 1, 0))
    return 4 * owens_t(np.sqrt(strip), tangent) / np.exp(level) - np.arctan(tangent) * 2 / np.pi


def false_discovery_rates(p_values: Floats) -> Floats:
    """Benjamini and Hochberg's adjusted p-values."""
    order = np.argsort(-p_values, kind="stable")
    ranks = np.arange(len(p_values), 0, -1)
    rates = np.empty(len(p_values))
    rates[order] = np.minimum.accumulate(p_values[order] * len(p_values) / ranks)
    return rates
