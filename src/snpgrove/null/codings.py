"""The two columns that span a variant's three genotypes."""

import numpy as np

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.numerics.arrays import Array, Floats
from snpgrove.numerics.jit import kernel

FIXED_POINT = 2**22


def centred_codings(block: Array) -> Floats:
    """(2, variants, samples): allele counts and heterozygosity, centred; missing calls are 0."""
    codings = np.empty((2, *block.shape), np.float32)
    _fill_centred(block, codings[0], codings[1])
    return codings


def adjusted_codings(block: Array, adjustment: Adjustment) -> Floats:
    codings = centred_codings(block)
    adjustment.apply(codings.reshape(-1, block.shape[1]))
    return codings


def inner_products(codings: Floats, weights: Floats | None = None) -> Floats:
    """(variants, 2, 2): the products of each variant's two codings, with float32 weights."""
    products = np.empty((codings.shape[1], 2, 2))
    weights = np.empty(0, np.float32) if weights is None else weights
    _fill_products(np.ascontiguousarray(codings, np.float32), weights, products)
    return products


@kernel
def _fill_products(codings: Floats, weights: Floats, products: Floats) -> None:
    """Each variant is fetched from memory once. NumPy's `vecdot` would also hold the GIL."""
    weighted = np.empty(len(weights), np.float32)
    for variant in range(len(products)):
        for first in range(2):
            row = codings[first, variant]
            for sample in range(len(weights)):
                weighted[sample] = row[sample] * weights[sample]
            row = weighted if len(weights) else row
            for second in range(first, 2):
                product = np.dot(row, codings[second, variant])
                products[variant, first, second] = products[variant, second, first] = product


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
