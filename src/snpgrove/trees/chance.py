"""Random numbers inside kernels."""

import numpy as np

from snpgrove.numerics.arrays import Array
from snpgrove.numerics.jit import routine


@routine
def random_below(state: Array, bound: int) -> int:
    """A whole number from 0 to bound − 1, by SplitMix64. The bound is below 2³²."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64(((bits >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32)))


@routine
def draw_next(state: Array, items: Array, drawn: int) -> int:
    """Draw without replacement: swap a random later item into place `drawn`, and return it."""
    other = drawn + random_below(state, len(items) - drawn)
    items[drawn], items[other] = items[other], items[drawn]
    return items[drawn]
