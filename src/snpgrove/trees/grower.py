"""The one tree grower, for forests and for boosting.

It fits least-squares trees. Class indicators as outputs make the gain the fall in Gini impurity.
"""

from typing import Any

import numpy as np

from snpgrove.numerics.arrays import Array
from snpgrove.numerics.jit import routine
from snpgrove.numerics.lanes import prefetch
from snpgrove.trees.layout import LINE, NONE, UNLIMITED, Features, Rules, Sample, Work
from snpgrove.trees.splits.dispatch import Search, search_node

SAFE_SIZE = 1e150  # of residuals; beyond it their squares leave the range of float64
ROWS_AHEAD = 32  # whose codes are asked for as soon as a split is known


@routine
def grow_tree(
    search: Search,
    features: Features,
    sample: Sample,
    rules: Rules,
    work: Work,
    nodes: Array,
    values: Array,
) -> int:
    """Fill `nodes` and `values` from the start, and return the number of nodes.

    With a limit on leaves the best split is made first. Otherwise the order does not matter, and
    going depth first keeps a branch's rows in the cache.
    """
    open_node(sample, nodes[0], values[0], 0, len(sample.rows), 0)
    count, searched, waiting = 1, 0, 0
    while count + 1 < 2 * rules.max_leaves:
        for index in range(searched, count):
            node = nodes[index]
            if node.depth < rules.max_depth and centre(sample, rules, work, node, values[index]):
                search_node(search, features, sample, rules, work, node)
            if node.feature != NONE:
                for row in sample.rows[node.start : min(node.stop, node.start + ROWS_AHEAD)]:
                    prefetch(features.codes[node.feature], row)
                work.pending[waiting] = index
                waiting += 1
        searched = count
        if waiting == 0:
            break
        if rules.max_leaves != UNLIMITED:
            _move_best_last(nodes, work.pending[:waiting])
        waiting -= 1
        index = work.pending[waiting]
        if nodes[index].bin == LINE:
            _keep_if_worthwhile(nodes[index], nodes[index].gain, rules, NONE)
        else:
            gain = _split(features, sample, work, nodes, values, index, count)
            count += 2 * _keep_if_worthwhile(nodes[index], gain, rules, count)
    for index in work.pending[:waiting]:
        nodes[index].feature, nodes[index].gain = NONE, 0.0
    return count


@routine
def open_node(sample: Sample, node: Any, value: Array, start: int, stop: int, depth: int) -> None:
    """Make a leaf of these rows, with their weight and mean outcome."""
    weight = 0.0
    for output in range(len(value)):
        outcome = sample.outcome[output]
        weight = total = 0.0
        for row in sample.rows[start:stop]:
            weight += sample.weights[np.uint32(row)]
            total += sample.weights[np.uint32(row)] * outcome[np.uint32(row)]
        value[output] = total / weight
    node.feature = node.left = NONE
    node.bin, node.depth, node.start, node.stop = 0, depth, start, stop
    node.weight = weight
    node.spread = node.gain = node.slope = 0.0


@routine
def centre(sample: Sample, rules: Rules, work: Work, node: Any, value: Array) -> bool:
    """Lay out the node's residuals and weights for a search; false if it may not be split."""
    rows = sample.rows[node.start : node.stop]
    varied, size, spread = False, 0, 0.0
    for output in range(len(value)):
        outcome, residuals, mean = sample.outcome[output], work.residuals[output], value[output]
        first, size = outcome[rows[0]], 0
        for place in range(len(rows)):
            row = np.uint32(rows[place])
            work.masses[place] = sample.weights[row]
            residuals[place] = sample.weights[row] * (outcome[row] - mean)
            spread += abs(residuals[place])
            varied |= outcome[row] != first
            size += sample.copies[row]
    node.spread = spread
    return varied and 1 / SAFE_SIZE < spread < SAFE_SIZE and size > rules.min_node_size


@routine
def _move_best_last(nodes: Array, pending: Array) -> None:
    for place in range(len(pending) - 1):
        if nodes[pending[place]].gain > nodes[pending[-1]].gain:
            pending[place], pending[-1] = pending[-1], pending[place]


@routine
def _keep_if_worthwhile(node: Any, gain: float, rules: Rules, left: int) -> bool:
    if gain < rules.min_gain:
        node.feature, node.gain = NONE, 0.0
        return False
    node.gain, node.left = gain, left
    return True


@routine
def _split(
    features: Features,
    sample: Sample,
    work: Work,
    nodes: Array,
    values: Array,
    index: int,
    left: int,
) -> float:
    """Open the node's children at `left` and after it, and return the split's exact gain."""
    node = nodes[index]
    start, stop = node.start + 0, node.stop + 0  # as int64, so that open_node is compiled once
    middle = start + _partition(
        features.codes[node.feature], sample.rows[start:stop], work.spare, node
    )
    open_node(sample, nodes[left], values[left], start, middle, node.depth + 1)
    open_node(sample, nodes[left + 1], values[left + 1], middle, stop, node.depth + 1)
    squares = 0.0
    for output in range(values.shape[1]):
        squares += (values[left, output] - values[left + 1, output]) ** 2
    balance = nodes[left].weight * nodes[left + 1].weight / node.weight
    return squares * balance * features.factors[node.feature]


@routine
def _partition(codes: Array, rows: Array, spare: Array, node: Any) -> int:
    """Put the left child's rows first, in order, and move the cut to the middle of its gap."""
    first_right = node.bin + 1
    lefts = rights = farthest = 0
    nearest = 255
    for row in rows:
        distance = codes[np.uint32(row)] - first_right
        rows[np.uint64(lefts)] = spare[np.uint64(rights)] = row
        lefts -= distance >> 63  # arithmetic, since a jump here would be mispredicted
        rights += 1 + (distance >> 63)
        # Modulo 256, the lowest code on the right is nearest and the highest on the left farthest.
        nearest, farthest = min(nearest, distance & 255), max(farthest, distance & 255)
    tail = rows[lefts:]
    for place in range(rights):
        tail[place] = spare[place]
    node.bin = first_right + (nearest + farthest - 256) // 2
    return lefts
