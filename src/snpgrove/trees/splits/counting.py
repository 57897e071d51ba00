"""Weighted sums of rows of bits, 512 columns at a time, with no multiplication.

Each row's whole-number value is written as powers of two to add and to take away, and the rows
are listed by power. A list's rows are added by carry-save adders into planes, of which the k-th
holds bit k of all 512 sums. That takes about five bit operations for each entry of a list.

The rows must also be counted, and that gives the values' last bits at almost no cost. Rows are
counted in falling order of those bits, and the count so far is added to the sums at each step down.
"""

from typing import NamedTuple

import numpy as np

from snpgrove.numerics.arrays import Array
from snpgrove.numerics.jit import routine
from snpgrove.numerics.lanes import (
    WIDE,
    Lanes,
    add_where_set,
    as_bits,
    leading_zeros,
    load,
    padded,
    pick,
    prefetch,
    repeat,
    store,
)
from snpgrove.trees.splits.exact import COUNT, SUM, WEIGHT

WORDS = 16  # of 32 bits in a block's row: one cache line
BLOCK = 32 * WORDS  # columns
GROUP = 16  # entries added in one step
HELD = 8  # planes kept in registers
POWERS = 40  # room for int32 values, and for the planes above them that a step reads
OCTET = 8
ROWS_FOR_A_STEP = 128  # a step down costs as much as the entries that it saves among so many rows
MOST_LAST_BITS = 5
# The series of lists: all rows by their last bits; then by power of two, the rest of the values
# to add and to take away, and the weights less 1.
COUNTED, ADDED, TAKEN, HEAVY = range(4)

# For each byte, the places of its set bits and their number.
_BITS = np.arange(256)[:, None] >> np.arange(OCTET) & 1
_SET_BITS = np.argsort(-_BITS, kind="stable").astype(np.int32)
_BIT_COUNTS = _BITS.sum(axis=1)


class Lists(NamedTuple):
    """A node's n rows as offsets in a block. Each list is padded with an empty row."""

    entries: Array  # int32: n of scratch, the n rows in order, and then the lists
    bounds: Array  # (series, POWERS) where each list starts
    lengths: Array  # (series,) the lists in use
    heights: Array  # (2,) the planes that the sums and the weights need, with a sign
    places: Array  # (POWERS,) scratch
    planes: Array  # (3, POWERS, WORDS) int32 scratch for the first three series


def new_lists(samples: int) -> Lists:
    # Values that average at most 65 have under 5 digits on average, and weights under 3.
    return Lists(
        entries=np.empty(12 * samples + 4 * POWERS * GROUP, np.int32),
        bounds=np.empty((4, POWERS), np.int64),
        lengths=np.empty(4, np.int64),
        heights=np.empty(2, np.int64),
        places=np.empty(POWERS, np.int64),
        planes=padded((3, POWERS, WORDS), np.int32),
    )


@routine
def _bit_length(value: int) -> int:
    return 64 - leading_zeros(np.int64(value))


@routine
def list_rows(lists: Lists, rows: Array, values: Array, weights: Array, empty_row: int) -> None:
    """List the rows for `sum_block`. `weights` are whole numbers from 1, or none if all are 1."""
    count, empty = len(rows), WORDS * empty_row
    digits, offsets = lists.entries[:count], lists.entries[count : 2 * count]
    for place in range(count):
        offsets[place] = WORDS * rows[place]
    last_bits = (1 << min(_bit_length(count // ROWS_FOR_A_STEP), MOST_LAST_BITS)) - 1
    _list_by_last_bits(lists, offsets, values, last_bits, empty)
    most = 0
    for series in range(ADDED, TAKEN + 1):
        sign = 1 if series == ADDED else -1
        for place in range(count):
            value = sign * (values[place] & ~last_bits)
            digits[place] = (3 * value & ~value) >> 1  # the non-adjacent form has fewest digits
        most = max(most, _list_by_power(lists, series, digits, offsets, empty))
    lists.heights[SUM] = _bit_length(most + count * last_bits) + 1
    for place in range(len(weights)):
        digits[place] = np.int32(weights[place]) - 1
    surplus = _list_by_power(lists, HEAVY, digits[: len(weights)], offsets, empty)
    lists.heights[WEIGHT] = _bit_length(count + surplus) + 1


@routine
def _list_by_last_bits(
    lists: Lists, offsets: Array, values: Array, last_bits: int, empty: int
) -> None:
    """A counting sort, with the highest first."""
    places, bounds = lists.places, lists.bounds[COUNTED]
    for step in range(last_bits + 1):
        places[step] = 0
    for place in range(len(offsets)):
        places[np.uint64(~values[place] & last_bits)] += 1
    lists.lengths[COUNTED], bounds[0] = last_bits + 1, 2 * len(offsets)
    for step in range(last_bits + 1):
        bounds[step + 1] = _close_list(
            lists.entries, bounds[step], bounds[step] + places[step], empty
        )
        places[step] = bounds[step]
    for place in range(len(offsets)):
        own = np.uint64(~values[place] & last_bits)
        lists.entries[np.uint64(places[own])] = offsets[place]
        places[own] += 1


@routine
def _list_by_power(lists: Lists, series: int, digits: Array, offsets: Array, empty: int) -> int:
    """List each row under the powers of two that its `digits` has, and return their sum."""
    used = total = 0
    for place in range(len(digits)):
        used |= digits[place]
        total += digits[place]
    bounds, lists.lengths[series] = lists.bounds[series], _bit_length(used)
    bounds[0] = lists.bounds[series - 1, lists.lengths[series - 1]]
    for power in range(lists.lengths[series]):
        end = bounds[power]
        for first in range(0, len(digits) if used >> power & 1 else 0, OCTET):
            found = as_bits(load(digits, first, OCTET) & 1 << power > 0)
            if first + OCTET > len(digits):
                found &= (1 << len(digits) - first) - 1
            places = load(_SET_BITS, OCTET * found, OCTET)
            store(lists.entries, end, pick(load(offsets, first, OCTET), places))
            end += _BIT_COUNTS[np.uint64(found)]
        bounds[power + 1] = _close_list(lists.entries, bounds[power], end, empty)
    return total


@routine
def _close_list(entries: Array, start: int, end: int, empty: int) -> int:
    store(entries, end, repeat(np.int32(empty), GROUP))
    return end + (start - end) % GROUP


@routine
def sum_block(
    block: Array, lists: Lists, start: int, stop: int, tally: Array, first: int, counts: bool
) -> None:
    """Tally the block's columns from `start` to `stop`, in whole vectors, from column `first` on.

    The sums and the weights are always written, and the counts if they are asked for.
    """
    planes, height, weight_height = lists.planes, lists.heights[SUM], lists.heights[WEIGHT]
    for series in range(len(planes)):
        for plane in range(max(height, weight_height) + HELD):
            store(planes[series], plane * WORDS, repeat(np.int32(0), WORDS))
    for step in range(lists.lengths[COUNTED]):
        if step:
            _add_planes(planes[ADDED], planes[COUNTED], height, 0)
        _add_list(block, lists, COUNTED, step, weight_height, planes[COUNTED])
    if counts:
        _write_numbers(planes[COUNTED], weight_height, start, stop, tally[COUNT, first:])
    for series in range(ADDED, HEAVY + 1):
        target, top = (COUNTED, weight_height) if series == HEAVY else (series, height)
        for power in range(lists.lengths[series]):
            _add_list(block, lists, series, power, top - power, planes[target, power:])
    _add_planes(planes[ADDED], planes[TAKEN], height, -1)
    _write_numbers(planes[ADDED], height, start, stop, tally[SUM, first:])
    _write_numbers(planes[COUNTED], weight_height, start, stop, tally[WEIGHT, first:])


@routine
def _add_planes(total: Array, other: Array, height: int, flip: int) -> None:
    """Add, or with a `flip` of −1 take away: a − b is a + ~b + 1."""
    carry = repeat(np.int32(flip), WORDS)
    for at in range(0, height * WORDS, WORDS):
        bits, carry = _add_three(carry, load(total, at, WORDS), load(other, at, WORDS) ^ flip)
        store(total, at, bits)


@routine
def _write_numbers(planes: Array, height: int, start: int, stop: int, numbers: Array) -> None:
    """The highest plane is the sign."""
    for first in range(start - start % WIDE, stop, WIDE):
        total = repeat(np.int32(0), WIDE)
        for plane in range(height):
            worth = 1 << plane if plane < height - 1 else -1 << plane
            total = add_where_set(total, worth, planes, plane * WORDS + first // 32)
        store(numbers, first, total)


@routine
def _add_list(
    block: Array, lists: Lists, series: int, number: int, height: int, planes: Array
) -> None:
    end = lists.bounds[series, number + 1]
    for start in range(lists.bounds[series, number], end, 2**HELD):
        carry = _add_stretch(block, lists.entries, start, min(start + 2**HELD, end), planes)
        for plane in range(HELD, height - 1):
            bits, carry = _add_two(load(planes, plane * WORDS, WORDS), carry)
            store(planes, plane * WORDS, bits)


@routine
def _add_stretch(block: Array, entries: Array, start: int, stop: int, planes: Array) -> Lanes:
    """Add rows to eight planes held in registers, and return the one carry that can leave them."""
    by1, by2 = load(planes, 0, WORDS), load(planes, WORDS, WORDS)
    by4, by8 = load(planes, 2 * WORDS, WORDS), load(planes, 3 * WORDS, WORDS)
    by16, by32 = load(planes, 4 * WORDS, WORDS), load(planes, 5 * WORDS, WORDS)
    by64, by128 = load(planes, 6 * WORDS, WORDS), load(planes, 7 * WORDS, WORDS)
    overflow = repeat(np.int32(0), WORDS)
    for entry in range(start, stop, GROUP):
        by1, by2, first = _add_four(block, entries, entry, by1, by2)
        by1, by2, second = _add_four(block, entries, entry + 4, by1, by2)
        by4, early = _add_three(by4, first, second)
        by1, by2, first = _add_four(block, entries, entry + 8, by1, by2)
        by1, by2, second = _add_four(block, entries, entry + 12, by1, by2)
        by4, late = _add_three(by4, first, second)
        by8, carry = _add_three(by8, early, late)
        by16, carry = _add_two(by16, carry)
        by32, carry = _add_two(by32, carry)
        by64, carry = _add_two(by64, carry)
        by128, carry = _add_two(by128, carry)
        overflow = overflow | carry
    for plane, bits in enumerate((by1, by2, by4, by8, by16, by32, by64, by128)):
        store(planes, plane * WORDS, bits)
    return overflow


@routine
def _add_four(
    block: Array, entries: Array, entry: int, ones: Lanes, twos: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    """Add four rows to the two lowest planes, and return those with the carry."""
    # A row is in two lists or more, so this asks for all the next block's rows, in order.
    ahead = np.uint64(entry) >> np.uint64(1)
    prefetch(block, block.size + entries[ahead])
    prefetch(block, block.size + entries[ahead + np.uint64(1)])
    ones, early = _add_three(ones, _row(block, entries, entry), _row(block, entries, entry + 1))
    ones, late = _add_three(ones, _row(block, entries, entry + 2), _row(block, entries, entry + 3))
    twos, carry = _add_three(twos, early, late)
    return ones, twos, carry


@routine
def _row(block: Array, entries: Array, entry: int) -> Lanes:
    return load(block, entries[np.uint64(entry)], WORDS)


@routine
def _add_two(total: Lanes, other: Lanes) -> tuple[Lanes, Lanes]:
    return total ^ other, total & other


@routine
def _add_three(total: Lanes, first: Lanes, second: Lanes) -> tuple[Lanes, Lanes]:
    """A full adder in every bit: the sum and the carry."""
    odd = first ^ second
    return total ^ odd, first ^ (first ^ total) & odd
