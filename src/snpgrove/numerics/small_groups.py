"""What results may say of a few samples."""

import numpy as np

from snpgrove.numerics.arrays import Floats

FEWEST_IN_MEAN = 5  # a mean of fewer would come close to showing one person's value


def shown_mean(values: Floats) -> float:
    return float(values.mean()) if len(values) >= FEWEST_IN_MEAN else np.nan


def shown_deviation(values: Floats) -> float:
    return float(values.std(ddof=1)) if len(values) >= FEWEST_IN_MEAN else np.nan
