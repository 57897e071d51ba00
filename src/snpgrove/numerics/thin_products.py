"""Matrix products of long float32 rows, when one side has few.

BLAS first copies both sides into a layout of its own, which for these shapes takes longer than the
arithmetic. NumPy also holds the GIL through a product whose result is small.
"""

import numpy as np

from snpgrove.numerics.arrays import Floats
from snpgrove.numerics.jit import kernel, routine
from snpgrove.numerics.lanes import NATIVE, Lanes, load, multiply_add, repeat, store, total

PAIR = 2 * NATIVE
STRETCH = 2048  # columns of four rows, which stay in the first-level cache


def row_products(left: Floats, right: Floats) -> Floats:
    """left @ right.T"""
    products = np.zeros((len(left), len(right)), np.float32)
    _add_products(_as_rows(left), _as_rows(right), products)
    return products


def add_combinations(target: Floats, weights: Floats, rows: Floats) -> None:
    """target += weights @ rows"""
    if target.dtype != np.float32 or not target.flags.c_contiguous:
        raise TypeError("the target must be C-ordered float32")
    _add_combinations(target, _as_rows(weights), _as_rows(rows))


def _as_rows(values: Floats) -> Floats:
    # Other layouts and read-only arrays would each be compiled again.
    return np.require(values, np.float32, ["C", "W"])


@kernel
def _add_products(left: Floats, right: Floats, products: Floats) -> None:
    """In tiles of 4 × 3 sums. At an edge a tile repeats the last row, and drops those sums."""
    length, zeros = left.shape[1], repeat(np.float32(0), NATIVE)
    whole = length - length % NATIVE
    for start in range(0, whole, STRETCH):
        for row in range(0, len(left), 4):
            a, b, c, d = _four_from(left, row)
            for column in range(0, len(right), 3):
                x, y, z, _ = _four_from(right, column)
                first = second = third = fourth = zeros, zeros, zeros
                for at in range(start, min(start + STRETCH, whole), NATIVE):
                    # 12 sums, these three and one more fill the 16 registers of AVX2.
                    values = (
                        load(right, x * length + at, NATIVE),
                        load(right, y * length + at, NATIVE),
                        load(right, z * length + at, NATIVE),
                    )
                    first = _add_three(first, values, load(left, a * length + at, NATIVE))
                    second = _add_three(second, values, load(left, b * length + at, NATIVE))
                    third = _add_three(third, values, load(left, c * length + at, NATIVE))
                    fourth = _add_three(fourth, values, load(left, d * length + at, NATIVE))
                _keep(products, row, column, first)
                _keep(products, row + 1, column, second)
                _keep(products, row + 2, column, third)
                _keep(products, row + 3, column, fourth)
    for row in range(len(left)):
        for column in range(len(right)):
            for at in range(whole, length):
                products[row, column] += left[row, at] * right[column, at]


@kernel
def _add_combinations(target: Floats, weights: Floats, rows: Floats) -> None:
    """Four rows of the target at a time. At the edge the last is repeated, to the same result."""
    length = target.shape[1]
    whole = length - length % PAIR
    step = max(PAIR, 4 * STRETCH // max(len(rows), 1) // PAIR * PAIR)
    for start in range(0, whole, step):
        for row in range(0, len(target), 4):
            a, b, c, d = places = _four_from(target, row)
            for at in range(start, min(start + step, whole), PAIR):
                sums = (
                    load(target, a * length + at, PAIR),
                    load(target, b * length + at, PAIR),
                    load(target, c * length + at, PAIR),
                    load(target, d * length + at, PAIR),
                )
                for term in range(len(rows)):
                    factors = weights[a, term], weights[b, term], weights[c, term], weights[d, term]
                    sums = _add_four(sums, factors, load(rows, term * length + at, PAIR))
                for place in range(4):
                    store(target, places[place] * length + at, sums[place])
    for row in range(len(target)):
        for term in range(len(rows)):
            for at in range(whole, length):
                target[row, at] += weights[row, term] * rows[term, at]


@routine
def _four_from(rows: Floats, first: int) -> tuple[int, int, int, int]:
    last = len(rows) - 1
    return first, min(first + 1, last), min(first + 2, last), min(first + 3, last)


@routine
def _add_three(sums: Lanes, factors: Lanes, vector: Lanes) -> Lanes:
    return (
        multiply_add(factors[0], vector, sums[0]),
        multiply_add(factors[1], vector, sums[1]),
        multiply_add(factors[2], vector, sums[2]),
    )


@routine
def _add_four(sums: Lanes, factors: Lanes, vector: Lanes) -> Lanes:
    first, second, third = _add_three(sums, factors, vector)
    return first, second, third, multiply_add(factors[3], vector, sums[3])


@routine
def _keep(products: Floats, row: int, column: int, sums: Lanes) -> None:
    for place in range(min(3, products.shape[1] - column) if row < len(products) else 0):
        products[row, column + place] += total(sums[place])
