"""Blocks of calls or dosages as centred floats, with missing values at the mean."""

import numpy as np

from snpgrove.numerics.arrays import Array, Floats, Indices, Mask
from snpgrove.numerics.jit import kernel

# Fixed point keeps a sum of dosages exact, so that it vectorises without fastmath.
FIXED_POINT = 2**24


def allele_counts(block: Array) -> tuple[Floats, Indices]:
    """Each variant's sum of ALT alleles and number of observed samples."""
    totals, observed = np.empty(len(block), np.float64), np.empty(len(block), np.int64)
    (_count_calls if block.dtype == np.int8 else _count_dosages)(block, totals, observed)
    return totals, observed


def centred(block: Array) -> Floats:
    """The block as float32, less each variant's mean; a missing value becomes 0."""
    totals, observed = allele_counts(block)
    return less_means(block, (totals / np.maximum(observed, 1)).astype(np.float32))


def less_means(block: Array, means: Floats) -> Floats:
    result = np.empty(block.shape, np.float32)
    _subtract(block, means, result)
    return result


def squared_lengths(rows: Floats) -> Floats:
    """For C-ordered float32 rows. NumPy's `vecdot` holds the GIL unless they are many."""
    squares = np.empty(len(rows), np.float32)
    _fill_squares(rows, squares)
    return squares


def is_constant(block: Array) -> Mask:
    """Whether each variant's observed values are all alike."""
    constant = np.ones(len(block), np.bool_)
    _clear_varying(block, constant)
    return constant


@kernel
def _count_calls(block: Array, totals: Floats, observed: Indices) -> None:
    for variant in range(len(block)):
        row = block[variant]
        # Numba widens every sum to 64 bits; narrowing it again doubles the vector lanes.
        total, missing = np.int32(0), np.int32(0)
        for sample in range(len(row)):
            total = np.int32(total + max(row[sample], np.int8(0)))
            missing = np.int32(missing + (row[sample] < 0))
        totals[variant], observed[variant] = total, len(row) - missing


@kernel
def _count_dosages(block: Array, totals: Floats, observed: Indices) -> None:
    for variant in range(len(block)):
        row = block[variant]
        total, count = np.int64(0), 0
        for sample in range(len(row)):
            present = row[sample] >= 0  # false for NaN
            total += np.int32(np.float32(row[sample]) * np.float32(FIXED_POINT)) if present else 0
            count += present
        totals[variant], observed[variant] = total / FIXED_POINT, count


@kernel
def _subtract(block: Array, means: Floats, result: Floats) -> None:
    for variant in range(len(block)):
        row, target, mean = block[variant], result[variant], means[variant]
        for sample in range(len(row)):
            value = np.float32(row[sample])
            target[sample] = value - mean if value >= np.float32(0) else np.float32(0)


@kernel
def _fill_squares(rows: Floats, squares: Floats) -> None:
    for row in range(len(rows)):
        squares[row] = np.dot(rows[row], rows[row])


@kernel
def _clear_varying(block: Array, constant: Mask) -> None:
    for variant in range(len(block)):
        seen = -1.0
        for value in block[variant]:
            if value >= 0 and value != seen:
                if seen >= 0:
                    constant[variant] = False
                    break
                seen = value
