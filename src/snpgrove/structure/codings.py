"""The two columns that span a variant's three genotypes."""

import numpy as np

from snpgrove.arrays import Array, Floats
from snpgrove.jit import kernel
from snpgrove.structure.adjustment import Adjustment

FIXED_POINT = 2**22


def adjusted_codings(block: Array, adjustment: Adjustment) -> Floats:
    """(2, variants, samples): allele counts and heterozygosity, adjusted; missing at the mean."""
    codings = np.empty((2, *block.shape), np.float32)
    _fill_centred(block, codings[0], codings[1])
    adjustment.apply(codings.reshape(-1, block.shape[1]))
    return codings


@kernel
def _fill_centred(block: Array, additive: Floats, heterozygous: Floats) -> None:
    """A dosage d is heterozygous to the degree 1 − |d − 1|, as in PLINK."""
    zero, one, unit = np.float32(0), np.float32(1), np.float32(FIXED_POINT)
    for variant in range(len(block)):
        row, counts, mixed = block[variant], additive[variant], heterozygous[variant]
        # Integer sums vectorise without changing the order of floating-point additions.
        count_total, mixed_total, observed = np.int64(0), np.int64(0), np.int64(0)
        for sample in range(len(row)):
            value = np.float32(row[sample])
            observed += value >= zero
            value = value if value >= zero else zero
            count_total += np.int32(value * unit)
            mixed_total += np.int32((one - abs(value - one)) * unit)
        divisor = float(FIXED_POINT * max(int(observed), 1))
        count_mean, mixed_mean = (
            np.float32(count_total / divisor),
            np.float32(mixed_total / divisor),
        )
        for sample in range(len(row)):
            value = np.float32(row[sample])
            counts[sample] = value - count_mean if value >= zero else zero
            mixed[sample] = one - abs(value - one) - mixed_mean if value >= zero else zero
