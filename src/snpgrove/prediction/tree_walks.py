"""Saved trees' predictions, and each input's part in them by TreeSHAP (Lundberg et al. 2020).

`values` has a row for each input that the trees name, with NaN where it is missing.
"""

from typing import Any

import numpy as np

from snpgrove.numerics.arrays import Array, Floats, Indices
from snpgrove.numerics.jit import kernel, routine
from snpgrove.prediction.parts import LEAF, SplitTrees

DEEPEST = 24  # a tree's paths have no more splits than this


def tree_sums(trees: SplitTrees, values: Floats, roots: slice = slice(None)) -> Floats:
    """The sum of these trees for each sample."""
    sums = np.zeros(values.shape[1])
    _add_trees(trees.roots[roots], *trees.nodes, values, sums)
    return sums


def tree_contributions(trees: SplitTrees, values: Floats, groups: Indices, count: int) -> Floats:
    """(groups, samples): Shapley values, summed by each input's group. A missing input has none.

    They add up to `tree_sums` less its value for a sample with every input missing.
    """
    totals = np.zeros((count, values.shape[1]))
    # A Shapley value is an integral over the chance that each other input is known. Along a path
    # of d inputs the integrand has degree d − 1, so Gauss's rule with d / 2 points is exact.
    rules = np.zeros((DEEPEST // 2 + 1, 2, DEEPEST // 2))
    for size in range(1, len(rules)):
        points, masses = np.polynomial.legendre.leggauss(size)
        rules[size, :, :size] = (points + 1) / 2, masses / 2
    _add_contributions(*trees.nodes, values, groups, rules, totals)
    return totals


@kernel
def _add_trees(
    roots: Indices,
    inputs: Indices,
    thresholds: Floats,
    lefts: Indices,
    shares: Floats,
    leaves: Floats,
    values: Floats,
    sums: Floats,
) -> None:
    waiting, masses = np.empty(DEEPEST + 1, np.int64), np.empty(DEEPEST + 1)
    reached = np.empty(len(sums), np.uint32)
    for root in roots:
        reached[:] = root
        while len(values) and _step_down(inputs, thresholds, lefts, values, reached):
            pass
        for sample in range(len(sums)):
            waiting[0], masses[0], count = reached[sample], 1.0, 1
            while count:
                count -= 1
                node, mass = waiting[count], masses[count]
                while inputs[node] != LEAF:
                    value, left = values[inputs[node], sample], lefts[node]
                    if np.isnan(value):
                        waiting[count] = left + 1
                        masses[count] = mass * shares[left + 1] / shares[node]
                        mass = mass * shares[left] / shares[node]
                        count += 1
                    node = left + (value > thresholds[node])
                sums[sample] += mass * leaves[node]


@routine
def _step_down(
    inputs: Indices, thresholds: Floats, lefts: Indices, values: Floats, reached: Indices
) -> bool:
    """Move each sample one level, unless it is at a leaf or a missing input. Whether any moved.

    One sample's steps would wait for each other; those of many, with no branch, overlap.
    """
    moves = 0
    for sample in range(len(reached)):
        node = reached[sample]
        value = values[np.uint32(inputs[node] * (inputs[node] != LEAF)), sample]
        goes_on = (inputs[node] != LEAF) & (value == value)
        reached[sample] = node + goes_on * (lefts[node] + (value > thresholds[node]) - node)
        moves += goes_on
    return moves > 0


@kernel
def _add_contributions(
    inputs: Indices,
    thresholds: Floats,
    lefts: Indices,
    shares: Floats,
    leaves: Floats,
    values: Floats,
    groups: Indices,
    rules: Floats,
    totals: Floats,
) -> None:
    parents = np.full(len(inputs), -1)
    for node in np.flatnonzero(inputs != LEAF):
        parents[lefts[node]] = parents[lefts[node] + 1] = node
    used, unknown = np.empty(DEEPEST, np.int64), np.empty(DEEPEST)
    known, product = np.empty((DEEPEST, values.shape[1])), np.empty(values.shape[1])
    for leaf in np.flatnonzero(inputs == LEAF):
        # The chance of passing each input's splits on the way to the leaf, without it and with it.
        count, node = 0, leaf
        while parents[node] >= 0:
            parent, place = parents[node], 0
            while place < count and used[place] != inputs[parent]:
                place += 1
            if place == count:
                used[place], unknown[place], known[place] = inputs[parent], 1.0, 1.0
                count += 1
            share = np.float64(shares[node]) / shares[parent]
            unknown[place] *= share
            _pass(
                values[used[place]], thresholds[parent], node > lefts[parent], share, known[place]
            )
            node = parent
        size = (count + 1) // 2
        for point in range(size):
            chance, mass = rules[size, 0, point], rules[size, 1, point]
            product[:] = mass * leaves[leaf]
            for place in range(count):
                _include(product, chance, unknown[place], known[place])
            for place in range(count):
                _credit(totals[groups[used[place]]], product, chance, unknown[place], known[place])


@routine
def _pass(row: Floats, threshold: Any, is_right: bool, share: float, known: Array) -> None:
    for sample in range(len(row)):
        value = row[sample]
        known[sample] *= share if np.isnan(value) else 1.0 * ((value > threshold) == is_right)


@routine
def _include(product: Floats, chance: float, unknown: float, known: Floats) -> None:
    for sample in range(len(product)):
        product[sample] *= unknown + chance * (known[sample] - unknown)


@routine
def _credit(total: Floats, product: Floats, chance: float, unknown: float, known: Floats) -> None:
    for sample in range(len(product)):
        change = known[sample] - unknown
        total[sample] += product[sample] * change / (unknown + chance * change)
