"""Gains from whole-number sums, many candidate splits at a time.

The fast searches round a node's residuals to whole numbers. A candidate split is a column, which
stands for the rows whose code of one feature is above one bin. Its sums over those rows are held
in a tally for a large node, and packed into a single number for a small one.
"""

from typing import NamedTuple

import numpy as np

from snpgrove.numerics.arrays import Array
from snpgrove.numerics.jit import routine
from snpgrove.numerics.lanes import (
    NATIVE,
    Lanes,
    as_floats,
    lane_numbers,
    largest,
    load,
    repeat,
    store,
    where,
)
from snpgrove.trees.layout import Work
from snpgrove.trees.splits.exact import COUNT, ROUNDING, SUM, WEIGHT

MEAN_STEPS = 64  # the mean size of a large node's rounded residuals
PACKED_STEPS = 30_000  # the summed size of a small node's, to fit 16 bits
PACKED_WEIGHT = 255  # the most weight, and so rows, that fits 8 bits
FEW_ROWS = 16  # some candidate often splits so few as well as they can be split
TIED = 1 - 1e-5  # gains this near the best differ by float32 rounding alone
NO_GAIN = np.float32(-1)


class Totals(NamedTuple):
    """A node's own sums, and the fewest rows that a child may have."""

    sum: int
    weight: int
    rows: int
    min_leaf_size: int


@routine
def round_residuals(work: Work, count: int, scale: float) -> None:
    """Fill `work.rounded`, which then sums to zero.

    Each row hands its rounding error to the next, so that equal residuals share no bias.
    """
    residuals, running, before = work.residuals[0], 2.0**40 + 0.5, 2**40
    for place in range(count):
        running += residuals[place] * scale
        work.rounded[place] = int(running) - before
        before = int(running)
    work.rounded[count - 1] -= before - 2**40


@routine
def pack_rows(work: Work, count: int, spread: float) -> float:
    """Put residual, 1 and weight in each row's `work.rounded`; return the residuals' scale."""
    round_residuals(work, count, PACKED_STEPS / spread)
    for place in range(count):
        work.rounded[place] = (work.rounded[place] << 16) + 256 + int(work.masses[place])
    return PACKED_STEPS / spread


@routine
def packed_gains(packed: Lanes, totals: Totals) -> Lanes:
    """Gains over the node's weight. Where a side is empty, 0 / 0 fails every comparison."""
    sums, weights = as_floats(packed >> 16), as_floats(packed & 255)
    gains = sums * sums / (weights * (totals.weight - weights))
    if totals.min_leaf_size > 1:
        gains = where(_leaves_fit(packed >> 8 & 255, totals), gains, NO_GAIN)
    return gains


@routine
def gain_ceiling(packed: Array, count: int, totals: Totals) -> float:
    """The most that any split of these packed rows can gain: the best cut of their residuals.

    A search that reaches it can stop. With many rows none does, and it is not worked out.
    """
    if count > FEW_ROWS:
        return np.inf
    rows, above = load(packed, 0, FEW_ROWS), repeat(np.int32(0), FEW_ROWS)
    for row in packed[:count]:
        is_above = (rows & 255) * (row >> 16) > (rows >> 16) * (row & 255)
        above = where(is_above, above + row, above)
    gains = packed_gains(above, Totals(0, totals.weight, count, 1))
    return largest(where(gains > 0, gains, 0))


@routine
def _leaves_fit(counts: Lanes, totals: Totals) -> Lanes:
    return (counts >= totals.min_leaf_size) & (totals.rows - totals.min_leaf_size >= counts)


@routine
def first_of_best(gains: Lanes, labels: Lanes) -> tuple[float, int]:
    """The largest gain, and the least label that has it."""
    best = largest(gains)
    return best, -largest(where(gains >= best, 0 - labels, -(2**31)))


@routine
def score_tally(
    tally: Array, factors: Array, start: int, stop: int, totals: Totals, gains: Array
) -> float:
    """Write these columns' gains over the node's weight, and return the largest."""
    best, mean = repeat(NO_GAIN, NATIVE), totals.sum / totals.weight
    counts = tally[COUNT if totals.min_leaf_size > 1 and totals.rows < totals.weight else WEIGHT]
    if totals.min_leaf_size == 1:
        totals = Totals(totals.sum, totals.weight, totals.weight, 1)
    for first in range(start - start % NATIVE, stop, NATIVE):
        above = load(tally[WEIGHT], first, NATIVE)
        sums = as_floats(load(tally[SUM], first, NATIVE)) - as_floats(above) * mean
        gain = sums * sums / (as_floats(above) * as_floats(totals.weight - above))
        valid = _leaves_fit(load(counts, first, NATIVE), totals)
        gain = where(valid, gain * load(factors, first, NATIVE), NO_GAIN)
        if first < start or first + NATIVE > stop:
            columns = lane_numbers(NATIVE) + first
            gain = where((columns >= start) & (stop > columns), gain, NO_GAIN)
        store(gains, first, gain)
        best = where(gain > best, gain, best)
    return largest(best)


@routine
def tallied_line_gain(tally: Array, first: int, means: Array, totals: Totals) -> float:
    """Like a gain of `score_tally`, for a line through one feature's bins at the root."""
    product = level = square = below = 0.0
    for code in range(1, len(means)):
        position, weight = np.float64(means[code]) - means[0], tally[WEIGHT, first + code - 1]
        product += (position - below) * tally[SUM, first + code - 1]
        level += (position - below) * weight
        square += (position * position - below * below) * weight
        below = position
    spread = square - level * level / totals.weight
    return product * product / (spread * totals.weight) if spread > ROUNDING * square else -1.0
