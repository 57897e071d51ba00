"""Missing calls at their mean given ancestry and relatives.

In a structured cohort the overall mean is a poor guess, and its error can hide a locus. The values
that minimise a'Pa make the test the same as on the called samples alone.
"""

import math

import numpy as np

from snpgrove.numerics.arrays import Floats, Mask
from snpgrove.numerics.jit import kernel

# The missing samples may be all that a covariate describes, which leaves their mean undefined.
RIDGE = 1e-4


def refill(codings: Floats, is_missing: Mask, precision: Floats) -> Floats:
    """Change the missing entries of (2, variants, samples) codings, in place."""
    _refill(codings, codings @ precision, is_missing, precision)
    return codings


@kernel
def _refill(codings: Floats, gradients: Floats, is_missing: Mask, precision: Floats) -> None:
    places = np.empty(is_missing.shape[1], np.uint32)
    for variant in range(len(is_missing)):
        count = 0
        for sample in range(len(places)):
            places[count] = sample
            count += is_missing[variant, sample]
        system = np.empty((count, count + 2))
        for row in range(count):
            for column in range(row, count):
                system[row, column] = precision[places[row], places[column]]
            system[row, row] += RIDGE
            for coding in range(2):
                system[row, count + coding] = gradients[coding, variant, places[row]]
        _solve(system)
        for row in range(count):
            for coding in range(2):
                codings[coding, variant, places[row]] -= system[row, count + coding]


@kernel
def _solve(system: Floats) -> None:
    """Cholesky on a symmetric upper triangle; the two columns after it become the solutions."""
    count = len(system)
    for pivot in range(count):
        source = system[pivot, pivot:]
        scale = 1 / math.sqrt(max(source[0], RIDGE / 2))
        for place in range(len(source)):
            source[place] *= scale
        for row in range(pivot + 1, count):
            target, source, factor = system[row, row:], system[pivot, row:], system[pivot, row]
            for place in range(len(target)):
                target[place] -= factor * source[place]
    for row in range(count - 1, -1, -1):
        for column in range(count, count + 2):
            for later in range(row + 1, count):
                system[row, column] -= system[row, later] * system[later, column]
            system[row, column] /= system[row, row]
