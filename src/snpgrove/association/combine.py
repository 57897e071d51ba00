"""One valid p-value from the two score tests, and its false discovery rate."""

import numpy as np
from scipy.special import owens_t

from snpgrove.numerics.arrays import Floats, Mask
from snpgrove.numerics.chi_square import chi_square_from_log_p

SMALLEST_EXACT_LOG_P = -200.0


def combined_log_p(trend: Floats, genotypic: Floats, has_dominance: Mask) -> Floats:
    """The chance under the null of so small a minimum. All p-values are logarithms.

    In the plane of a variant's two scores, the genotypic test rejects outside a circle, and the
    trend test outside a strip.
    """
    smallest = np.minimum(trend, genotypic)
    circle = np.clip(smallest, SMALLEST_EXACT_LOG_P, -1e-6)
    factor = 1 + _inside_circle(chi_square_from_log_p(circle), circle)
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
