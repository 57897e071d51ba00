"""Orthonormal rows over the samples, for the terms that a test allows for and those it tests."""

import numpy as np

from snpgrove.numerics.arrays import Floats

# A sum of squares below this is rounding noise: one odd genotype gives about 1.
LEAST_SQUARES = 1e-6
FEWEST_SUPPORTING_SAMPLES = 10


def without(rows: Floats, basis: Floats) -> Floats:
    """The rows, or a vector, less their projection on some orthonormal rows."""
    return rows - (rows @ basis.T) @ basis


def span(rows: Floats) -> Floats:
    """Orthonormal rows that span the given ones, which may be redundant."""
    squares, vectors = np.linalg.eigh(rows @ rows.T)
    kept = squares > LEAST_SQUARES
    return (vectors[:, kept] / np.sqrt(squares[kept])).T @ rows


def supported_directions(rows: Floats) -> Floats:
    """What each row adds to those before it, at length 1; zeros if it rests on a few samples.

    This is the guard against sparse cells. It needs no table, so it also suits dosages.
    """
    directions = np.zeros_like(rows)
    for place, row in enumerate(rows):
        added = without(row, directions[:place])
        squares = added**2
        total = squares.sum()
        if total > LEAST_SQUARES and total**2 >= FEWEST_SUPPORTING_SAMPLES * (squares @ squares):
            directions[place] = added / np.sqrt(total)
    return directions


def products(first: Floats, second: Floats) -> Floats:
    """Each of the first rows times each of the second, with the second varying fastest."""
    return (first[:, None] * second).reshape(-1, first.shape[1])
