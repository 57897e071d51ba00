"""Walk samples down finished trees."""

import numpy as np

from snpgrove.numerics.arrays import Array, Floats, Indices, Mask
from snpgrove.numerics.jit import kernel, routine
from snpgrove.trees.layout import NONE, Trees

# A sample on its way down a tree. At splits on `feature` it shows `code` instead of its own.
WALKER = np.dtype([(name, np.uint32) for name in ("row", "node", "feature", "code")])
BRANCH = np.dtype([(name, np.uint32) for name in ("feature", "bin", "left", "moves")])
NO_FEATURE = 2**32 - 1
LEAVES_AT_ONCE = 2**22


def branches(trees: Trees) -> Array:
    """The nodes in a form for walking without jumps: a leaf leads to itself."""
    compact = np.empty(len(trees.nodes), BRANCH)
    _compact(trees.nodes, trees.starts, compact)
    return compact


def find_leaves(forks: Array, roots: Indices, codes: Array, wanted: Mask) -> Indices:
    """(trees, samples): the leaf of each wanted sample among all nodes; NONE for the others."""
    leaves = np.full(wanted.shape, NONE, np.int32)
    _find_leaves(forks, roots, codes, wanted, np.empty((2, codes.shape[1] + 1), WALKER), leaves)
    return leaves


def summed_predictions(trees: Trees, codes: Array) -> Floats:
    """The sum of all trees' leaf values, (samples, outputs). The trees have no slopes."""
    samples = codes.shape[1]
    forks, sums = branches(trees), np.zeros((samples, trees.values.shape[1]))
    step = max(1, LEAVES_AT_ONCE // sums.size)
    for start in range(0, len(trees), step):
        roots = trees.starts[:-1][start : start + step]
        leaves = find_leaves(forks, roots, codes, np.ones((len(roots), samples), bool))
        sums += trees.values[leaves].sum(axis=0)
    return sums


@routine
def descend(forks: Array, codes: Array, walkers: Array, count: int, arrived: Array) -> None:
    """Take the first `count` walkers to their leaves, and list them in `arrived`.

    All take one step before any takes the next, so that their waits for memory overlap.
    """
    done = 0
    while count:
        moving = 0
        for place in range(count):
            walker = walkers[place]
            row, feature, code = walker.row, walker.feature, walker.code
            fork = forks[walker.node]
            own = codes[fork.feature, row]
            node = fork.left + np.uint32((code if fork.feature == feature else own) > fork.bin)
            for next_place in walkers[np.uint64(moving)], arrived[np.uint64(done)]:
                next_place.row, next_place.node = row, node
                next_place.feature, next_place.code = feature, code
            moving += fork.moves
            done += 1 - fork.moves
        count = moving


@kernel
def _compact(nodes: Array, starts: Array, forks: Array) -> None:
    for tree in range(len(starts) - 1):
        for index in range(starts[tree], starts[tree + 1]):
            node, fork = nodes[index], forks[index]
            inner = node.left != NONE
            fork.feature, fork.bin = max(node.feature, 0), node.bin if inner else 255
            fork.left, fork.moves = starts[tree] + node.left if inner else index, inner


@kernel
def _find_leaves(
    forks: Array, roots: Array, codes: Array, wanted: Array, walkers: Array, leaves: Array
) -> None:
    for tree in range(len(wanted)):
        count = 0
        for row in range(codes.shape[1]):
            walker = walkers[0, count]
            walker.row, walker.node, walker.feature = row, roots[tree], NO_FEATURE
            count += wanted[tree, row]
        descend(forks, codes, walkers[0], count, walkers[1])
        for place in range(count):
            leaves[tree, walkers[1, place].row] = walkers[1, place].node
