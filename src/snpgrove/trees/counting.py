"""Weighted sums of rows of bits, 512 columns at a time, with no multiplication.

Each row's whole-number value is written as powers of two to add and to take away, and the rows
are listed by power. A list's rows are added by carry-save adders into planes, of which the k-th
holds bit k of all 512 sums. That takes about three bit operations for each entry of a list.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from snpgrove.arrays import Array
from snpgrove.jit import routine
from snpgrove.trees.lanes import (
    WIDE,
    Lanes,
    as_bits,
    load,
    load_flags,
    padded,
    repeat,
    store,
    where,
)

WORDS = 16  # of 32 bits in a block's row: one cache line
BLOCK = 32 * WORDS  # columns
GROUP = 16  # entries added in one step
POWERS = 40  # room for int32 values, and for the planes above them that a step reads


class Lists(NamedTuple):
    """Rows listed by power of two. Series 2q adds to quantity q, and 2q + 1 takes away."""

    entries: Array  # uint32, offsets of rows in a block; each list is padded with an empty row
    bounds: Array  # (series, POWERS) where each power's list starts
    powers: Array  # (series,) the lists in use
    heights: Array  # (quantities,) the planes that a sum needs, with its sign
    digits: Array  # (2, rows + WIDE) int32 scratch
    planes: Array  # (2, POWERS, WORDS) int32 scratch


def new_lists(samples: int) -> Lists:
    # Values that average at most 65 have under 5 digits on average; weights and counts, under 3.
    return Lists(
        entries=np.empty(12 * samples + 6 * POWERS * GROUP, np.uint32),
        bounds=np.empty((6, POWERS), np.int64),
        powers=np.empty(6, np.int64),
        heights=np.empty(3, np.int64),
        digits=np.empty((2, samples + WIDE), np.int32),
        planes=padded((2, POWERS, WORDS), np.int32),
    )


@routine
def _bit_length(value: int) -> int:
    return 64 - leading_zeros(np.int64(value))


@routine
def list_rows(lists: Lists, quantity: int, rows: Array, values: Array, empty_row: int) -> None:
    """List the rows by the digits of their values. Quantities are listed in order from 0."""
    adding, taking = lists.digits[0], lists.digits[1]
    for place in range(len(rows)):
        value = values[place]  # its non-adjacent form has the fewest digits
        adding[place], taking[place] = (3 * value & ~value) >> 1, (~(3 * value) & value) >> 1
    most = 0
    for series in range(2 * quantity, 2 * quantity + 2):
        digits, used, total = lists.digits[series % 2], 0, 0
        store(digits, len(rows), repeat(np.int32(0), WIDE))
        for place in range(len(rows)):
            used |= digits[place]
            total += digits[place]
        most = max(most, total)
        end = lists.bounds[series - 1, lists.powers[series - 1]] if series else 0
        lists.bounds[series, 0], lists.powers[series] = end, _bit_length(used)
        for power in range(lists.powers[series]):
            for first in range(0, len(rows), WIDE):
                found = as_bits(load(digits, first, WIDE) & 1 << power > 0)
                while found:
                    row = rows[np.uint64(first + trailing_zeros(found))]
                    lists.entries[np.uint64(end)] = WORDS * row
                    end += 1
                    found &= found - 1
            while end % GROUP:
                lists.entries[end] = WORDS * empty_row
                end += 1
            lists.bounds[series, power + 1] = end
    lists.heights[quantity] = _bit_length(most) + 1


@routine
def sum_block(
    block: Array, lists: Lists, quantity: int, start: int, stop: int, sums: Array
) -> None:
    """Write a quantity's sums for the block's columns from `start` to `stop`, in whole vectors."""
    height, planes = lists.heights[quantity], lists.planes
    for sign in range(2):
        series = 2 * quantity + sign
        bounds = lists.bounds[series, : lists.powers[series] + 1]
        _add_lists(block, lists.entries, bounds, height, planes[sign])
    carry = repeat(np.int32(-1), WORDS)  # a − b is a + ~b + 1
    for plane in range(height):
        added, taken = load(planes[0], plane * WORDS, WORDS), load(planes[1], plane * WORDS, WORDS)
        difference, carry = _add_three(carry, added, taken ^ -1)
        store(planes, plane * WORDS, difference)
    for first in range(start - start % WIDE, stop, WIDE):
        total = repeat(np.int32(0), WIDE)
        for plane in range(height):
            worth = 1 << plane if plane < height - 1 else -1 << plane
            total = where(load_flags(planes, plane * WORDS + first // 32), total + worth, total)
        store(sums, first, total)


@routine
def _add_lists(block: Array, entries: Array, bounds: Array, height: int, planes: Array) -> None:
    for plane in range(height + 4):
        store(planes, plane * WORDS, repeat(np.int32(0), WORDS))
    for power in range(len(bounds) - 1):
        at = power * WORDS
        ones, twos = load(planes, at, WORDS), load(planes, at + WORDS, WORDS)
        fours, eights = load(planes, at + 2 * WORDS, WORDS), load(planes, at + 3 * WORDS, WORDS)
        top = min(height - 1, power + _bit_length(bounds[power + 1] - bounds[0]))
        for entry in range(bounds[power], bounds[power + 1], GROUP):
            ones, twos, first = _add_four(block, entries, entry, ones, twos)
            ones, twos, second = _add_four(block, entries, entry + 4, ones, twos)
            fours, early = _add_three(fours, first, second)
            ones, twos, first = _add_four(block, entries, entry + 8, ones, twos)
            ones, twos, second = _add_four(block, entries, entry + 12, ones, twos)
            fours, late = _add_three(fours, first, second)
            eights, carry = _add_three(eights, early, late)
            for plane in range(power + 4, top):
                bits = load(planes, plane * WORDS, WORDS)
                store(planes, plane * WORDS, bits ^ carry)
                carry = bits & carry
        store(planes, at, ones)
        store(planes, at + WORDS, twos)
        store(planes, at + 2 * WORDS, fours)
        store(planes, at + 3 * WORDS, eights)


@routine
def _add_four(
    block: Array, entries: Array, entry: int, ones: Lanes, twos: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    """Add four rows to the two lowest planes, and return those with the carry."""
    ones, early = _add_three(ones, _row(block, entries, entry), _row(block, entries, entry + 1))
    ones, late = _add_three(ones, _row(block, entries, entry + 2), _row(block, entries, entry + 3))
    twos, carry = _add_three(twos, early, late)
    return ones, twos, carry


@routine
def _row(block: Array, entries: Array, entry: int) -> Lanes:
    return load(block, entries[np.uint64(entry)], WORDS)


@routine
def _add_three(total: Lanes, first: Lanes, second: Lanes) -> tuple[Lanes, Lanes]:
    """A full adder in every bit: the sum and the carry."""
    odd = first ^ second
    return total ^ odd, first ^ (first ^ total) & odd
