"""The search for a node's best split among features with many bins."""

from typing import Any, NamedTuple

import numpy as np

from snpgrove.numerics.arrays import Array
from snpgrove.numerics.jit import routine
from snpgrove.numerics.lanes import WIDE, lane_numbers, load, padded, repeat, where
from snpgrove.trees.chance import draw_next
from snpgrove.trees.layout import LINE, Features, Rules, Sample, Work
from snpgrove.trees.splits.exact import COUNT, SUM, WEIGHT, best_of_feature
from snpgrove.trees.splits.scoring import (
    MEAN_STEPS,
    NO_GAIN,
    PACKED_WEIGHT,
    TIED,
    Totals,
    first_of_best,
    pack_rows,
    packed_gains,
    round_residuals,
    score_tally,
    tallied_line_gain,
)

SIDE_BY_SIDE = 16  # features of a small node
SMALL_NODE = 80  # rows; comparing every pair of more costs more than a histogram's bins
FIELD = 19  # bits of a histogram's cell for the weight, and as many for the count
MOST_SAMPLES = 2**FIELD - 1


class ByteSearch(NamedTuple):
    """Scratch space. A node's candidates are drawn one by one, so the first of a tie is fair."""

    tile: Array  # (rows, SIDE_BY_SIDE) int32 codes of a small node
    factors: Array  # (SIDE_BY_SIDE,) float32
    cells: Array  # (samples,) int64, each row's rounded residual, 1 and weight
    histogram: Array  # (256,) int64, empty between uses
    tally: Array  # (3, 256) int32
    ones: Array  # (256,) float32
    gains: Array  # (256,) float32


def byte_search(samples: int) -> ByteSearch:
    ones = padded((256,), np.float32)
    ones[:] = 1
    return ByteSearch(
        padded((SMALL_NODE, SIDE_BY_SIDE), np.int32),
        padded((SIDE_BY_SIDE,), np.float32),
        np.empty(samples, np.int64),
        padded((256,), np.int64),
        padded((3, 256), np.int32),
        ones,
        padded((256,), np.float32),
    )


@routine
def search_bytes(
    search: ByteSearch, features: Features, sample: Sample, rules: Rules, work: Work, node: Any
) -> None:
    rows = sample.rows[node.start : node.stop]
    totals = Totals(0, int(node.weight), len(rows), rules.min_leaf_size)
    for drawn in range(min(rules.mtry, len(work.order))):
        draw_next(work.random, work.order, drawn)
    candidates, slopes = work.order[: rules.mtry], rules.slopes and node.depth == 0
    if len(rows) <= SMALL_NODE and totals.weight <= PACKED_WEIGHT and not slopes:
        scale = pack_rows(work, len(rows), node.spread)
        _compare_pairs(search, features, candidates, rows, work.rounded, totals, node)
    else:
        scale = MEAN_STEPS * len(rows) / node.spread
        round_residuals(work, len(rows), scale)
        for place in range(len(rows)):
            cell = (work.rounded[place] << FIELD) + 1
            search.cells[place] = (cell << FIELD) + int(work.masses[place])
        _scan_histograms(search, features, candidates, rows, totals, slopes, node)
    node.gain *= totals.weight / (scale * scale)
    if node.bin == LINE:
        gain, node.bin = best_of_feature(features, node.feature, rows, rules, work, node)
        node.gain = gain * features.factors[node.feature]


@routine
def _compare_pairs(
    search: ByteSearch,
    features: Features,
    candidates: Array,
    rows: Array,
    packed: Array,
    totals: Totals,
    node: Any,
) -> None:
    """Try a cut at every row's code, summing the rows above it: no sorting and no empty bins."""
    best, labels = repeat(NO_GAIN, WIDE), repeat(np.int32(0), WIDE)
    tile, factors, lanes = search.tile, search.factors, lane_numbers(WIDE) & SIDE_BY_SIDE - 1
    for first in range(0, len(candidates), SIDE_BY_SIDE):
        group = candidates[first : first + SIDE_BY_SIDE]
        for lane in range(len(group)):
            codes, factors[lane] = features.codes[group[lane]], features.factors[group[lane]]
            for place in range(len(rows)):
                tile[place, lane] = codes[np.uint32(rows[place])]
        scaling = repeat(load(factors, 0, SIDE_BY_SIDE), WIDE)
        for at in range(0, len(rows) * SIDE_BY_SIDE, WIDE):
            cuts, sums = load(tile, at, WIDE), repeat(np.int32(0), WIDE)
            for place in range(len(rows)):
                above = repeat(load(tile, place * SIDE_BY_SIDE, SIDE_BY_SIDE), WIDE) > cuts
                sums = where(above, sums + packed[place], sums)
            gains = packed_gains(sums, totals)
            gains = where(len(group) > lanes, where(gains >= 0, gains * scaling, NO_GAIN), NO_GAIN)
            better = gains > best
            best = where(better, gains, best)
            labels = where(better, (lanes + first) * 256 + cuts, labels)
        if len(rows) == 2 and first_of_best(best, labels)[0] >= 0:
            break
    gain, label = first_of_best(best, labels)
    if gain >= 0:
        node.feature, node.bin, node.gain = candidates[label >> 8], label & 255, gain


@routine
def _scan_histograms(
    search: ByteSearch,
    features: Features,
    candidates: Array,
    rows: Array,
    totals: Totals,
    slopes: bool,
    node: Any,
) -> None:
    best = -1.0
    for feature in candidates:
        size, factor = features.sizes[feature], features.factors[feature]
        _tally(search, features.codes[feature], rows, size)
        step = score_tally(search.tally, search.ones, 0, size - 1, totals, search.gains)
        line = -1.0
        if slopes:
            line = tallied_line_gain(search.tally, 0, features.means[feature, :size], totals) * TIED
        gain = max(step, line)
        if gain >= 0 and gain * factor * TIED > best:
            best, cut = gain * factor, 0
            while step >= line and search.gains[cut] != step:
                cut += 1
            node.feature, node.bin, node.gain = feature, cut if step >= line else LINE, best


@routine
def _tally(search: ByteSearch, codes: Array, rows: Array, size: int) -> None:
    histogram, tally = search.histogram, search.tally
    for place in range(len(rows)):
        histogram[codes[np.uint32(rows[place])]] += search.cells[place]
    above = 0
    for code in range(size - 1, -1, -1):
        cell = histogram[np.uint64(code)]
        histogram[np.uint64(code)] = above
        above += cell
    for code in range(size):
        cell, histogram[code] = histogram[code], 0
        tally[SUM, code] = cell >> 2 * FIELD
        tally[COUNT, code] = cell >> FIELD & MOST_SAMPLES
        tally[WEIGHT, code] = cell & MOST_SAMPLES
