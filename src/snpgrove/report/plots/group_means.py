"""Error bars for the trait's mean in groups of samples."""

import numpy as np
from scipy.special import stdtrit

from snpgrove.numerics.arrays import Floats

Z = 1.96


def mean_limits(
    counts: Floats, means: Floats, deviations: Floats, *, binary: bool
) -> tuple[Floats, Floats]:
    """The 95% limits, Wilson's for shares of cases. A mean that is withheld has none."""
    if not binary:
        reach = stdtrit(counts - 1, 0.975) * deviations / np.sqrt(np.maximum(counts, 1))
        return means - reach, means + reach
    centres = (counts * means + Z**2 / 2) / (counts + Z**2)
    reach = Z * np.sqrt(counts * means * (1 - means) + Z**2 / 4) / (counts + Z**2)
    return centres - reach, centres + reach
