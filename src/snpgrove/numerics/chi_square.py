"""Tails of the one-degree chi-square, as logarithms so that they never underflow."""

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from snpgrove.numerics.arrays import Floats

LOG_TWO = np.log(2)


def log_p_from_chi_square(chi_squares: Floats) -> Floats:
    return LOG_TWO + log_ndtr(-np.sqrt(chi_squares))


def chi_square_from_log_p(log_p: Floats) -> Floats:
    return ndtri_exp(np.minimum(log_p, 0) - LOG_TWO) ** 2
