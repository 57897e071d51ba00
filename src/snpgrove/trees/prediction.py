"""Walk samples down finished trees."""

import numpy as np

from snpgrove.arrays import Array, Floats, Indices
from snpgrove.jit import kernel
from snpgrove.trees.binning import Binned
from snpgrove.trees.layout import NONE, Trees
from snpgrove.trees.routines import routine


def summed_predictions(trees: Trees, binned: Binned) -> Floats:
    """The sum of all trees' predictions, (samples, outputs)."""
    sums = np.zeros((binned.codes.shape[1], trees.values.shape[1]))
    _add_predictions(trees.nodes, trees.values, trees.starts, binned.codes, binned.means, sums)
    return sums


def out_of_bag_leaves(trees: Trees, codes: Array, copies: Indices) -> Indices:
    """(trees, samples): each left-out sample's leaf as an index into all nodes, else NONE."""
    leaves = np.full(copies.shape, NONE, np.int32)
    _find_leaves(trees.nodes, trees.starts, codes, copies, leaves)
    return leaves


@routine
def leaf_of(tree: Array, codes: Array, row: int) -> int:
    index = 0
    while tree[index].left != NONE:
        node = tree[index]
        index = node.left + (codes[node.feature, row] > node.bin)
    return index


@kernel
def _find_leaves(nodes: Array, starts: Array, codes: Array, copies: Array, leaves: Array) -> None:
    for tree in range(len(copies)):
        for row in range(codes.shape[1]):
            if copies[tree, row] == 0:
                leaves[tree, row] = starts[tree] + leaf_of(nodes[starts[tree] :], codes, row)


@kernel
def _add_predictions(
    nodes: Array, values: Array, starts: Array, codes: Array, means: Array, sums: Array
) -> None:
    for start in starts[:-1]:
        for row in range(len(sums)):
            index = start + leaf_of(nodes[start:], codes, row)
            for output in range(sums.shape[1]):
                sums[row, output] += values[index, output]
            feature = nodes[index].feature
            if feature != NONE:
                sums[row, 0] += nodes[index].slope * means[feature, codes[feature, row]]
