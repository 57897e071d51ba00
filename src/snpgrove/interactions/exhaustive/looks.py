"""The two looks at a pair: a rough one at the extreme samples, and one at its whole table."""

import numpy as np

from snpgrove.interactions.exhaustive.words import BitRows, Words
from snpgrove.numerics.arrays import Array, Floats, Indices
from snpgrove.numerics.jit import kernel, routine
from snpgrove.numerics.lanes import (
    NATIVE,
    Lanes,
    as_bits,
    as_floats,
    count_ones,
    load,
    multiply_add,
    padded,
    repeat,
    total,
    trailing_zeros,
)

# What the first look needs of a variant. A coding is its steps times the two bits, less its centre.
STEP, FIRST_STEP, SECOND_STEP, CENTRE, OTHER_CENTRE, SUM, OTHER_SUM, PENALTY = range(8)


def summaries(rows: BitRows, words: Words, penalties: Floats) -> Floats:
    """(variants, 8). `penalties` raise the limits of each variant's pairs."""
    steps, centres = np.diff(rows.values), -rows.values[:, :, 0]
    # With half of the centres' own product on each side, the two sides take the same form.
    sums = np.vecdot(steps, rows.early_totals[:, None, 1:]) - centres * rows.early_totals[:, :1] / 2
    return np.column_stack([steps[:, 0, 0], steps[:, 1], centres, sums, penalties]).astype("f4")


def side_by_side(values: Array) -> Array:
    """(variants, any) as (groups, any, NATIVE), so that a vector holds as many variants."""
    whole = np.pad(values, [(0, -len(values) % NATIVE), (0, 0)])
    result = padded((len(whole) // NATIVE, values.shape[1], NATIVE), values.dtype)
    result[:] = whole.reshape(len(result), NATIVE, -1).mT
    return result


@kernel
def first_look(
    bits: Array,
    summary: Floats,
    columns: tuple[Array, Floats],
    weights: Floats,
    limits: Floats,
    first_group: int,
    found: Indices,
) -> int:
    """Fill `found` with the (row, column) that pass on one or on four degrees, and count them.

    `bits` has the rows' early words; `columns` has the same, and summaries, side by side.
    """
    column_bits, column_summary = columns
    count, length, zeros = 0, len(weights), repeat(np.float32(0), NATIVE)
    for group in range(first_group, len(column_bits)):
        start, place = group * 2 * length * NATIVE, group * 8 * NATIVE
        for row in range(len(bits)):
            sums = zeros, zeros, zeros, zeros
            for word in range(length):
                some = load(column_bits, start + word * NATIVE, NATIVE)
                both = load(column_bits, start + (length + word) * NATIVE, NATIVE)
                own = bits[row, word], bits[row, length + word]
                sums = _add_counts(sums, weights[word], _counts(own, some, both))
            simple, full = _rough_squares(sums, summary, row, column_summary, place)
            penalty = load(column_summary, place + PENALTY * NATIVE, NATIVE) + summary[row, PENALTY]
            passed = as_bits(simple > penalty + limits[0]) | as_bits(full > penalty + limits[1])
            while passed:
                found[count, 0], found[count, 1] = row, group * NATIVE + trailing_zeros(passed)
                count += 1
                passed &= passed - 1
    return count


@routine
def _counts(own: Lanes, some: Lanes, both: Lanes) -> Lanes:
    return (
        as_floats(count_ones(some & own[0])),
        as_floats(count_ones(both & own[0])),
        as_floats(count_ones(some & own[1])),
        as_floats(count_ones(both & own[1])),
    )


@routine
def _add_counts(sums: Lanes, weight: Lanes, counts: Lanes) -> Lanes:
    return (
        multiply_add(weight, counts[0], sums[0]),
        multiply_add(weight, counts[1], sums[1]),
        multiply_add(weight, counts[2], sums[2]),
        multiply_add(weight, counts[3], sums[3]),
    )


@routine
def _rough_squares(sums: Lanes, summary: Floats, row: int, columns: Floats, place: int) -> Lanes:
    """The squared score of count by count, and the sum of all four."""
    first, second = summary[row, FIRST_STEP], summary[row, SECOND_STEP]
    count = (sums[0] + sums[2]) * summary[row, STEP], (sums[1] + sums[3]) * summary[row, STEP]
    dominance = (
        multiply_add(first, sums[0], sums[2] * second),
        multiply_add(first, sums[1], sums[3] * second),
    )
    simple, mixed = _squares(count, summary[row, CENTRE], summary[row, SUM], columns, place)
    others = _squares(
        dominance, summary[row, OTHER_CENTRE], summary[row, OTHER_SUM], columns, place
    )
    return simple, simple + mixed + others[0] + others[1]


@routine
def _squares(sums: Lanes, centre: float, own_sum: float, columns: Floats, place: int) -> Lanes:
    """Of one of the row's codings with each of the columns' two."""
    count = (sums[0] + sums[1]) * _field(columns, place, STEP)
    count = multiply_add(-centre, _field(columns, place, SUM), count)
    count = multiply_add(-own_sum, _field(columns, place, CENTRE), count)
    dominance = sums[0] * _field(columns, place, FIRST_STEP)
    dominance = multiply_add(sums[1], _field(columns, place, SECOND_STEP), dominance)
    dominance = multiply_add(-centre, _field(columns, place, OTHER_SUM), dominance)
    dominance = multiply_add(-own_sum, _field(columns, place, OTHER_CENTRE), dominance)
    return count * count, dominance * dominance


@routine
def _field(columns: Floats, place: int, field: int) -> Lanes:
    return load(columns, place + field * NATIVE, NATIVE)


def second_look(left: BitRows, right: BitRows, pairs: Indices, words: Words) -> Floats:
    """(pairs, 2, 2) squared scores, each over the larger of its two estimates of variance."""
    squares = np.empty((len(pairs), 2, 2), np.float32)
    sides = [(rows.bits, rows.values, rows.totals) for rows in (left, right)]
    _fill_squares(sides[0], sides[1], np.ascontiguousarray(pairs), words.weightings, squares)
    return squares


@kernel
def _fill_squares(
    left: tuple[Array, Floats, Floats],
    right: tuple[Array, Floats, Floats],
    pairs: Indices,
    weightings: Floats,
    squares: Floats,
) -> None:
    cells = np.zeros((3, 4, 4), np.float32)
    for pair in range(len(pairs)):
        row, column = pairs[pair, 0], pairs[pair, 1]
        for kind in range(3):
            for copies in range(3):
                cells[kind, copies, 0] = left[2][row, kind, copies]
                cells[kind, 0, copies] = right[2][column, kind, copies]
        _joint_totals(left[0], row, right[0], column, weightings, cells)
        _separate(cells)
        for first in range(2):
            for second in range(2):
                score, modelled, observed = np.float32(0), np.float32(1e-6), np.float32(0)
                for one in range(3):
                    for other in range(3):
                        value = left[1][row, first, one] * right[1][column, second, other]
                        score += value * cells[0, one, other]
                        modelled += value * value * cells[1, one, other]
                        observed += value * value * cells[2, one, other]
                squares[pair, first, second] = score * score / max(modelled, observed)


@routine
def _joint_totals(
    left: Array, row: int, right: Array, column: int, weightings: Floats, cells: Floats
) -> None:
    length, zeros = weightings.shape[1], repeat(np.float32(0), NATIVE)
    first = second = third = zeros, zeros, zeros, zeros
    for word in range(0, length, NATIVE):
        ours, theirs = 2 * row * length + word, 2 * column * length + word
        own = load(left, ours, NATIVE), load(left, ours + length, NATIVE)
        counts = _counts(own, load(right, theirs, NATIVE), load(right, theirs + length, NATIVE))
        first = _add_counts(first, load(weightings, word, NATIVE), counts)
        second = _add_counts(second, load(weightings, length + word, NATIVE), counts)
        third = _add_counts(third, load(weightings, 2 * length + word, NATIVE), counts)
    for kind, sums in enumerate((first, second, third)):
        cells[kind, 1, 1], cells[kind, 1, 2] = total(sums[0]), total(sums[1])
        cells[kind, 2, 1], cells[kind, 2, 2] = total(sums[2]), total(sums[3])


@routine
def _separate(cells: Floats) -> None:
    """From totals over at least so many copies to totals over exactly so many."""
    for kind in range(3):
        for one in range(3):
            for other in range(3):
                beyond = cells[kind, one + 1, other] + cells[kind, one, other + 1]
                cells[kind, one, other] += cells[kind, one + 1, other + 1] - beyond
