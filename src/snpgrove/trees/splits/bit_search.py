"""The search for a node's best split in a table of bits."""

from typing import Any, NamedTuple

import numpy as np

from snpgrove.numerics.arrays import Array
from snpgrove.numerics.jit import routine
from snpgrove.numerics.lanes import (
    NATIVE,
    WIDE,
    add_where_set,
    as_bits,
    lane_numbers,
    load,
    prefetch,
    repeat,
    store,
    trailing_zeros,
    where,
)
from snpgrove.trees.chance import random_below
from snpgrove.trees.layout import NONE, Features, Rules, Sample, Work
from snpgrove.trees.splits.bit_table import BitTable
from snpgrove.trees.splits.counting import BLOCK, WORDS, list_rows, sum_block
from snpgrove.trees.splits.exact import COUNT, best_of_feature
from snpgrove.trees.splits.scoring import (
    MEAN_STEPS,
    NO_GAIN,
    PACKED_WEIGHT,
    TIED,
    Totals,
    first_of_best,
    gain_ceiling,
    pack_rows,
    packed_gains,
    round_residuals,
    score_tally,
    tallied_line_gain,
)

ROOT, SMALLER_CHILD, OTHER = 0, 1, 2  # places in BitTable.tallies
LEAST_SHARED_STEPS = MEAN_STEPS / 2  # below it, a child rounds its own residuals afresh


class WindowSearch(NamedTuple):
    """A node's candidates are `mtry` neighbouring slots of a table in shuffled order."""

    table: BitTable


class FullSearch(NamedTuple):
    """Every node tries every feature of the part, and every weight is 1."""

    table: BitTable
    part: Array  # (2,) its first slot, and the slot after its last
    rounded: Array  # (samples,) int32, the root's rounded residuals by row
    scale: Array  # (1,) what they were multiplied by
    divided: Array  # (1,) whether the smaller child's tally has been taken from the root's


@routine
def search_window(
    search: WindowSearch, features: Features, sample: Sample, rules: Rules, work: Work, node: Any
) -> None:
    table, rows = search.table, sample.rows[node.start : node.stop]
    slot = random_below(work.random, len(features.sizes))
    start, stop = table.firsts[slot], table.firsts[slot + rules.mtry]
    totals = Totals(0, int(node.weight), len(rows), rules.min_leaf_size)
    if totals.weight <= PACKED_WEIGHT:
        scale = pack_rows(work, len(rows), node.spread)
        gain, column = _best_packed(table, rows, work.rounded, start, stop, totals)
    else:
        scale = MEAN_STEPS * len(rows) / node.spread
        round_residuals(work, len(rows), scale)
        _tally(table, rows, work, start, stop, totals, table.tallies[OTHER])
        gain, column = _best_tallied(table, table.tallies[OTHER], start, stop, totals, work.random)
    if gain >= 0:
        _choose(table, column, gain * totals.weight / (scale * scale), node)


@routine
def search_all(
    search: FullSearch, features: Features, sample: Sample, rules: Rules, work: Work, node: Any
) -> None:
    """The root's smaller child is tallied, and the larger gets the rest of the root's tally."""
    table, rows = search.table, sample.rows[node.start : node.stop]
    scale, total = search.scale[0], 0
    start, stop = table.firsts[search.part[0]], table.firsts[search.part[1]]
    inherits = node.depth == 1 and node.spread * scale >= LEAST_SHARED_STEPS * len(rows)
    if inherits:
        middle = node.start or node.stop
        left_is_smaller = 2 * middle < len(sample.rows)
        counted = sample.rows[:middle] if left_is_smaller else sample.rows[middle:]
        target, total = SMALLER_CHILD, _inherit_rounding(search, counted, work)
        which, total = (target, total) if left_is_smaller == (node.start == 0) else (ROOT, -total)
    else:
        counted, scale = rows, MEAN_STEPS * len(rows) / node.spread
        which = target = OTHER if node.depth else ROOT
        round_residuals(work, len(rows), scale)
    if target == ROOT:
        _bequeath_rounding(search, rows, work, scale)
    if not (inherits and search.divided[0]):
        unweighted = Totals(0, len(counted), len(counted), 1)
        _tally(table, counted, work, start, stop, unweighted, table.tallies[target])
        if inherits:
            _divide_root(search, start, stop)
    tally, totals = table.tallies[which], Totals(total, len(rows), len(rows), rules.min_leaf_size)
    gain, column = _best_tallied(table, tally, start, stop, totals, work.random)
    if gain >= 0:
        _choose(table, column, gain * totals.weight / (scale * scale), node)
    if rules.slopes and node.depth == 0:
        line, feature = _best_line(search, features, totals, work.random)
        if line * TIED > gain and feature != NONE:
            line, node.bin = best_of_feature(features, feature, rows, rules, work, node)
            node.feature, node.gain = feature, line * features.factors[feature]


@routine
def _choose(table: BitTable, column: int, gain: float, node: Any) -> None:
    slot = table.slots[column]
    node.feature, node.bin, node.gain = table.order[slot], column - table.firsts[slot], gain


@routine
def _best_packed(
    table: BitTable, rows: Array, packed: Array, start: int, stop: int, totals: Totals
) -> tuple[float, int]:
    """One masked addition for each row and column. The shuffle makes the first of a tie fair."""
    bits, ceiling = table.bits, gain_ceiling(packed, len(rows), totals)
    best, columns = repeat(NO_GAIN, NATIVE), repeat(np.int32(0), NATIVE)
    for first in range(start - start % WIDE, stop, WIDE):
        offset = first // BLOCK * bits.shape[1] * WORDS + first % BLOCK // 32
        if first % BLOCK == 0 and first + BLOCK < stop:
            for row in rows:
                prefetch(bits, offset + WORDS * (bits.shape[1] + row))
        sums = repeat(np.int32(0), WIDE)
        for place in range(len(rows)):
            sums = add_where_set(sums, packed[place], bits, offset + WORDS * rows[place])
        if first < start:  # a column with no rows has no gain
            sums = where(lane_numbers(WIDE) >= start - first, sums, 0)
        if first + WIDE > stop:
            sums = where(stop - first > lane_numbers(WIDE), sums, 0)
        store(table.sums, 0, sums)
        for lane in range(0, WIDE, NATIVE):
            gains = packed_gains(load(table.sums, lane, NATIVE), totals)
            columns = where(gains > best, repeat(np.int32(first + lane), NATIVE), columns)
            best = where(gains > best, gains, best)
        if as_bits(best >= ceiling):
            break
    return first_of_best(best, columns + lane_numbers(NATIVE))


@routine
def _tally(
    table: BitTable, rows: Array, work: Work, start: int, stop: int, totals: Totals, tally: Array
) -> None:
    """Sum `work.rounded` and the weights for these columns, and the rows if they are needed."""
    weighted = totals.rows < totals.weight
    weights, counts = work.masses[: len(rows) * weighted], weighted and totals.min_leaf_size > 1
    list_rows(table.lists, rows, work.rounded, weights, table.bits.shape[1] - 1)
    for block in range(start // BLOCK, (stop + BLOCK - 1) // BLOCK):
        first = block * BLOCK
        low, high = max(start - first, 0), min(stop - first, BLOCK)
        sum_block(table.bits[block], table.lists, low, high, tally, first, counts)


@routine
def _bequeath_rounding(search: FullSearch, rows: Array, work: Work, scale: float) -> None:
    search.scale[0], search.divided[0] = scale, False
    for place in range(len(rows)):
        search.rounded[np.uint32(rows[place])] = work.rounded[place]


@routine
def _inherit_rounding(search: FullSearch, rows: Array, work: Work) -> int:
    total = 0
    for place in range(len(rows)):
        work.rounded[place] = search.rounded[np.uint32(rows[place])]
        total += work.rounded[place]
    return total


@routine
def _divide_root(search: FullSearch, start: int, stop: int) -> None:
    search.divided[0] = True
    for quantity in range(COUNT):
        whole = search.table.tallies[ROOT, quantity, start:stop]
        part = search.table.tallies[SMALLER_CHILD, quantity, start:stop]
        for column in range(len(whole)):
            whole[column] -= part[column]


@routine
def _best_tallied(
    table: BitTable, tally: Array, start: int, stop: int, totals: Totals, random: Array
) -> tuple[float, int]:
    """The best gain and its column. Features that tie have equal chances."""
    best = score_tally(tally, table.factors, start, stop, totals, table.gains)
    chosen, last, ties = NONE, NONE, 0
    for first in range(start - start % NATIVE, stop if best >= 0 else 0, NATIVE):
        found = as_bits(load(table.gains, first, NATIVE) >= best * TIED)
        while found:
            column = first + trailing_zeros(found)
            found &= found - 1
            if table.slots[column] != last:
                last, ties = table.slots[column], ties + 1
                chosen = column if random_below(random, ties) == 0 else chosen
    return best, chosen


@routine
def _best_line(
    search: FullSearch, features: Features, totals: Totals, random: Array
) -> tuple[float, int]:
    table, best, chosen, ties = search.table, 0.0, NONE, 0
    for slot in range(search.part[0], search.part[1]):
        feature = table.order[slot]
        means = features.means[feature, : features.sizes[feature]]
        gain = tallied_line_gain(table.tallies[ROOT], table.firsts[slot], means, totals)
        gain *= features.factors[feature]
        if gain > best * TIED:
            ties = 1 if gain * TIED > best else ties + 1
            best = max(best, gain)
            chosen = feature if random_below(random, ties) == 0 else chosen
    return best, chosen
