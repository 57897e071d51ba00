"""Each of the engine's inner loops alone, beside the least time that the machine allows.

Floors in cycles assume a core that does four 512-bit operations and two vector loads a cycle.
"""

import time

import numpy as np
import pandas as pd
from numba import njit

from benchmarks.engine import simulate
from snpgrove.trees.binning import bin_columns
from snpgrove.trees.descent import branches, find_leaves
from snpgrove.trees.forest import ForestSettings, fit_forest
from snpgrove.trees.layout import NODE, as_features
from snpgrove.trees.splits import bit_search, byte_search
from snpgrove.trees.splits.bit_table import bit_table
from snpgrove.trees.splits.counting import BLOCK, COUNTED, HEAVY, list_rows, sum_block
from snpgrove.trees.splits.scoring import Totals
from validation.markdown import markdown

SAMPLES, VARIANTS = 2_235, 3_000
BAG, SMALL = 1_117, 64  # rows of a large node and of a small one
REPEATS = 200


def seconds(function, *arguments):
    """The least CPU time of a call, in ten."""
    times = []
    for _ in range(10):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return min(times)


@njit
def _square_often(number, times):
    for _ in range(times):
        number *= number  # three cycles, one after another
    return number


@njit
def _read(words, times):
    total = 0
    for _ in range(times):
        for place in range(len(words)):
            total += words[place]
    return total


@njit
def _add_rows(table, rows, values):
    list_rows(table.lists, rows, values, np.empty(0), SAMPLES)
    for _ in range(REPEATS):
        sum_block(table.bits[0], table.lists, 0, BLOCK, table.tallies[0], 0, False)


@njit
def _add_packed(table, rows, packed):
    best = 0.0
    for first in range(REPEATS):
        totals = Totals(0, SMALL, SMALL, 1)
        best += bit_search._best_packed(table, rows, packed, first % 2, 2 * BLOCK, totals)[0]
    return best


@njit
def _fill_histograms(search, codes, rows):
    for feature in range(REPEATS):
        byte_search._tally(search, codes[feature], rows, 255)


@njit
def _compare_rows(search, features, candidates, rows, packed, nodes):
    totals = Totals(0, SMALL, SMALL, 1)
    byte_search._compare_pairs(search, features, candidates, rows, packed, totals, nodes[0])


def measurements(cycle, cached_byte, memory_byte):
    """Each loop's name, unit, seconds per unit, floor in seconds, and what sets the floor."""
    random = np.random.default_rng(0)
    calls, adjusted, trait = (array[:SAMPLES] for array in simulate(SAMPLES, VARIANTS))
    binned, many = bin_columns(calls.T, 3), as_features(bin_columns(adjusted.T, 255))
    order, search = np.arange(VARIANTS), byte_search.byte_search(SAMPLES)
    table = bit_table(as_features(binned), order)
    rows = np.sort(random.choice(SAMPLES, BAG, replace=False)).astype(np.int32)
    values = random.normal(0, 80, BAG).astype(np.int32)
    few, packed = rows[:: BAG // SMALL][:SMALL].copy(), (values << 16) + 257

    taken = seconds(_add_rows, table, rows, values)
    taken /= REPEATS * (table.lists.bounds[HEAVY, 0] - table.lists.bounds[COUNTED, 0])
    yield "Carry-save adding", "row × 512 splits", taken, 64 * cached_byte, "L2 bandwidth"
    taken = seconds(_add_packed, table, few, packed) / (REPEATS * SMALL * 2 * BLOCK / 16)
    yield "Masked adding", "row × 16 splits", taken, cycle / 2, "mask loads"
    taken = seconds(_fill_histograms, search, many.codes, rows) / (REPEATS * BAG)
    yield "Histogram", "row × feature", taken, cycle, "one update a cycle"
    taken = seconds(_compare_rows, search, many, order, few, packed, np.zeros(1, NODE))
    taken /= SMALL**2 * VARIANTS / 16
    yield "Comparing rows", "pair × 16 features", taken, cycle / 2, "compare and add"

    trees = fit_forest(binned, trait, ForestSettings(8, 300, 1, keep_trees=True), 0).trees
    walk = branches(trees), trees.starts, binned.codes, np.ones((8, SAMPLES), bool)
    taken = seconds(find_leaves, *walk) / (trees.nodes["depth"][find_leaves(*walk)] + 1).sum()
    yield "Walking", "step", taken, 4 * cycle, "eight stores"
    for name, moved_bytes, *call in (
        ("Bit table, calls", 1.25, bit_table, as_features(binned), order),
        ("Binning, calls", 2, bin_columns, calls.T, 3),
        ("Binning, floats to 8 bins", 5, bin_columns, adjusted.T, 8),
    ):
        yield name, "genotype", seconds(*call) / calls.size, moved_bytes * memory_byte, "memory"


def main():
    cycle = seconds(_square_often, 3, 10**7) / (3 * 10**7)
    cached_byte = seconds(_read, np.ones(50_000, np.int64), 500) / 2e8
    memory_byte = seconds(_read, np.ones(25_000_000, np.int64), 1) / 2e8
    print(
        f"Measured: {1e-9 / cycle:.2f} GHz; {1e-9 / cached_byte:.0f} GB/s from L2 and "
        f"{1e-9 / memory_byte:.0f} GB/s from memory.\n"
    )
    rows = [
        (name, unit, taken / cycle, floor / cycle, f"{taken / floor:.1f}×", cause)
        for name, unit, taken, floor, cause in measurements(cycle, cached_byte, memory_byte)
    ]
    columns = "Loop", "Unit", "Cycles", "Floor", "Distance", "Floor set by"
    print(markdown(pd.DataFrame(rows, columns=columns)))


if __name__ == "__main__":
    main()
