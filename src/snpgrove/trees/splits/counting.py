"""Weighted sums of rows of bits, 512 columns at a time, with no multiplication.

Each row's whole-number value is written as powers of two to add and to take away, and the rows
are listed by power. A list's rows are added by carry-save adders into planes, of which the k-th
holds bit k of all 512 sums. That takes about three bit operations for each entry of a list.
"""

from typing import NamedTuple

import numpy as np

from snpgrove.numerics.arrays import Array
from snpgrove.numerics.jit import routine
from snpgrove.numerics.lanes import (
    WIDE,
    Lanes,
    as_bits,
    leading_zeros,
    load,
    load_flags,
    padded,
    pick,
    prefetch,
    repeat,
    store,
    where,
)

WORDS = 16  # of 32 bits in a block's row: one cache line
BLOCK = 32 * WORDS  # columns
GROUP = 16  # entries added in one step
HELD = 8  # planes kept in registers
POWERS = 40  # room for int32 values, and for the planes above them that a step reads
OCTET = 8

# For each byte, the places of its set bits and their number.
_BITS = np.arange(256)[:, None] >> np.arange(OCTET) & 1
_SET_BITS = np.argsort(-_BITS, kind="stable").astype(np.int32)
_BIT_COUNTS = _BITS.sum(axis=1)


class Lists(NamedTuple):
    """Rows listed by power of two. Series 2q adds to quantity q, and 2q + 1 takes away."""

    entries: Array  # int32, offsets of rows in a block; each list is padded with an empty row
    bounds: Array  # (series, POWERS) where each power's list starts
    powers: Array  # (series,) the lists in use
    heights: Array  # (quantities,) the planes that a sum needs, with its sign
    digits: Array  # (2, rows + OCTET) int32 scratch
    planes: Array  # (2, POWERS, WORDS) int32 scratch


def new_lists(samples: int) -> Lists:
    # Values that average at most 65 have under 5 digits on average; weights and counts, under 3.
    return Lists(
        entries=np.empty(12 * samples + 6 * POWERS * GROUP, np.int32),
        bounds=np.empty((6, POWERS), np.int64),
        powers=np.empty(6, np.int64),
        heights=np.empty(3, np.int64),
        digits=np.empty((2, samples + OCTET), np.int32),
        planes=padded((2, POWERS, WORDS), np.int32),
    )


@routine
def _bit_length(value: int) -> int:
    return 64 - leading_zeros(np.int64(value))


@routine
def list_rows(lists: Lists, quantity: int, rows: Array, values: Array, empty_row: int) -> None:
    """List the rows by the digits of their values. Quantities are listed in order from 0."""
    digits, offsets, most = lists.digits[0], lists.digits[1], 0
    for place in range(len(rows)):
        offsets[place] = WORDS * rows[place]
    for series in range(2 * quantity, 2 * quantity + 2):
        sign, used, total = 1 - 2 * (series % 2), 0, 0
        for place in range(len(rows)):
            value = sign * values[place]
            digits[place] = (3 * value & ~value) >> 1  # the non-adjacent form has fewest digits
            used |= digits[place]
            total += digits[place]
        store(digits, len(rows), repeat(np.int32(0), OCTET))
        most = max(most, total)
        end = lists.bounds[series - 1, lists.powers[series - 1]] if series else 0
        lists.bounds[series, 0], lists.powers[series] = end, _bit_length(used)
        for power in range(lists.powers[series]):
            for first in range(0, len(rows), OCTET):
                found = np.uint64(as_bits(load(digits, first, OCTET) & 1 << power > 0))
                places = load(_SET_BITS, OCTET * found, OCTET)
                store(lists.entries, end, pick(load(offsets, first, OCTET), places))
                end += _BIT_COUNTS[found]
            store(lists.entries, end, repeat(np.int32(WORDS * empty_row), GROUP))
            end += -end % GROUP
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
    for plane in range(height + HELD):
        store(planes, plane * WORDS, repeat(np.int32(0), WORDS))
    for power in range(len(bounds) - 1):
        for start in range(bounds[power], bounds[power + 1], 2**HELD):
            stop = min(start + 2**HELD, bounds[power + 1])
            carry = _add_stretch(block, entries, start, stop, planes[power:])
            for plane in range(power + HELD, height - 1):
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
    # A row is in about four lists, so this asks for most of the next block's rows about once.
    prefetch(block, block.size + entries[np.uint64(entry)])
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
