"""Blocks of calls or dosages as centred floats, with missing values at the mean."""

import numpy as np

from snpgrove.arrays import Array, Floats, Indices
from snpgrove.jit import kernel


@kernel
def allele_counts(block: Array) -> tuple[Floats, Indices]:
    """Each variant's sum of ALT alleles and number of observed samples."""
    totals = np.empty(len(block), np.float64)
    observed = np.empty(len(block), np.int64)
    for variant in range(len(block)):
        row = block[variant]
        # Fixed point keeps the sum exact, so that it vectorises. NaN fails the test as -1 does.
        total, count = 0, 0
        for sample in range(len(row)):
            present = row[sample] >= 0
            total += np.int32(np.float32(row[sample]) * np.float32(2**24)) if present else 0
            count += present
        totals[variant], observed[variant] = total / 2**24, count
    return totals, observed


@kernel
def centred(block: Array) -> Floats:
    """The block as float32, less each variant's mean; a missing value becomes 0."""
    totals, observed = allele_counts(block)
    result = np.empty(block.shape, np.float32)
    for variant in range(len(block)):
        row, target = block[variant], result[variant]
        mean = np.float32(totals[variant] / max(observed[variant], 1))
        for sample in range(len(row)):
            value = np.float32(row[sample])
            target[sample] = value - mean if value >= 0 else np.float32(0)
    return result
