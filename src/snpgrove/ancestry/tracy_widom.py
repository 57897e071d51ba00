"""Tracy-Widom tests of the leading eigenvalues (Patterson, Price and Reich 2006)."""

import numpy as np
from scipy.special import airy

from snpgrove.numerics.arrays import Floats

FEWEST_EIGENVALUES = 10
QUADRATURE_NODES = 48
# Outside this range the upper tail is 1, or smaller than any float.
LOWEST_STATISTIC, HIGHEST_STATISTIC = -8.0, 100.0


def statistics(
    eigenvalues: Floats, rank: int, total: float, total_squares: float, credit: Floats | float = 1.0
) -> Floats:
    """Each leading eigenvalue's statistic against those after it; NaN where too few remain.

    `total` and `total_squares` are sums over all the `rank` positive eigenvalues. Only the
    share `credit` of each eigenvalue is tested.
    """
    count = rank - np.arange(len(eigenvalues))
    sums = total - np.cumsum(eigenvalues) + eigenvalues
    squares = total_squares - np.cumsum(eigenvalues**2) + eigenvalues**2
    with np.errstate(divide="ignore", invalid="ignore"):
        effective_markers = (count + 2) * sums**2 / (count * squares - sums**2)
        scaled = count * effective_markers * credit * eigenvalues / sums
        long_side = np.sqrt(np.maximum(effective_markers, count) - 1)
        short_side = np.sqrt(np.minimum(effective_markers, count))
        root = long_side + short_side
        values = (scaled - root**2) / (root * np.cbrt(1 / long_side + 1 / short_side))
    return np.where(count >= FEWEST_EIGENVALUES, values, np.nan)


def upper_tail(statistic: float) -> float:
    """P(TW1 > statistic), from the Fredholm determinant of the Airy kernel (Bornemann 2010)."""
    if np.isnan(statistic):
        return np.nan
    start = float(np.clip(statistic, LOWEST_STATISTIC, HIGHEST_STATISTIC))
    nodes, weights = np.polynomial.legendre.leggauss(QUADRATURE_NODES)
    half_width = 8.0 - min(start, 0.0)
    points = (nodes + 1) * half_width
    roots = np.sqrt(weights * half_width)
    rows, columns = np.tril_indices(QUADRATURE_NODES)
    operator = np.zeros((QUADRATURE_NODES, QUADRATURE_NODES))
    operator[rows, columns] = airy(start + (points[rows] + points[columns]) / 2)[0] / 2
    spectrum = np.linalg.eigvalsh(operator * np.outer(roots, roots))
    # Summing logarithms keeps the far tail's digits, which 1 - determinant would lose.
    return float(-np.expm1(np.log1p(-np.minimum(spectrum, 1 - 1e-15)).sum()))
