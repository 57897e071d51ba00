"""Centred values as one byte each, and their products with vectors over the samples.

The fits sweep a matrix hundreds of times, so their speed is that of the memory that holds it.
"""

import numpy as np

from snpgrove.numerics.arrays import Array, Floats, Indices
from snpgrove.numerics.jit import kernel, routine
from snpgrove.numerics.lanes import NATIVE, as_floats, load, multiply_add, repeat, store, total
from snpgrove.prediction.variant_sums import widened

LARGEST = 127


def as_bytes(values: Floats) -> tuple[Array, Floats]:
    """Rows of any size as padded bytes, and the value of each row's unit."""
    units = np.maximum(np.abs(values).max(axis=1, initial=0), 1e-30) / LARGEST
    return widened(np.rint(values / units[:, None]), np.int8), units


@kernel
def products_with(rows: Array, chosen: Indices, vector: Floats) -> Floats:
    """rows[chosen] @ vector"""
    products = np.empty(len(chosen))
    for place, row in enumerate(chosen):
        products[place] = dot(rows, row, vector)
    return products


@kernel
def combined(rows: Array, chosen: Indices, factors: Floats) -> Floats:
    """factors @ rows[chosen]"""
    result, ones = np.zeros(rows.shape[1], np.float32), np.ones(rows.shape[1], np.float32)
    for place, row in enumerate(chosen):
        add_row(result, factors[place], ones, rows, row)
    return result


@kernel
def weighted_squares(rows: Array, chosen: Indices, weights: Floats) -> Floats:
    """rows[chosen] ** 2 @ weights"""
    squares, scaled = np.empty(len(chosen)), np.empty(len(weights), np.float32)
    for place, row in enumerate(chosen):
        scaled[:] = 0
        add_row(scaled, 1.0, weights, rows, row)
        squares[place] = dot(rows, row, scaled)
    return squares


@routine
def dot(rows: Array, row: int, vector: Floats) -> float:
    start = row * rows.shape[1]
    first = second = third = fourth = repeat(np.float32(0), NATIVE)
    for at in range(0, rows.shape[1], 4 * NATIVE):
        first = _add_product(first, rows, start, vector, at)
        second = _add_product(second, rows, start, vector, at + NATIVE)
        third = _add_product(third, rows, start, vector, at + 2 * NATIVE)
        fourth = _add_product(fourth, rows, start, vector, at + 3 * NATIVE)
    return total((first + second) + (third + fourth))


@routine
def add_row(target: Floats, factor: float, weights: Floats, rows: Array, row: int) -> None:
    """target += factor × weights × rows[row]"""
    start = row * rows.shape[1]
    for at in range(0, rows.shape[1], NATIVE):
        values = as_floats(load(rows, start + at, NATIVE)) * load(weights, at, NATIVE)
        store(target, at, multiply_add(np.float32(factor), values, load(target, at, NATIVE)))


@routine
def _add_product(sums: Array, rows: Array, start: int, vector: Floats, at: int) -> Array:
    return multiply_add(as_floats(load(rows, start + at, NATIVE)), load(vector, at, NATIVE), sums)
