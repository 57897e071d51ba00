"""The exact search for a node's best split, by a histogram of each candidate feature."""

from typing import Any

import numpy as np

from snpgrove.numerics.arrays import Array
from snpgrove.numerics.jit import routine
from snpgrove.trees.chance import draw_next
from snpgrove.trees.layout import LINE, NONE, Features, Rules, Sample, Work

SUM, WEIGHT, COUNT = 0, 1, 2  # a histogram's last axis
ROUNDING = 1e-10  # relative differences below this are rounding error


@routine
def search_exactly(
    search: None, features: Features, sample: Sample, rules: Rules, work: Work, node: Any
) -> None:
    """Set the node's feature, bin and gain. Candidates come in random order, so ties are fair."""
    best, rows = -1.0, sample.rows[node.start : node.stop]
    for drawn in range(min(rules.mtry, len(work.order))):
        feature = draw_next(work.random, work.order, drawn)
        gain, cut = best_of_feature(features, feature, rows, rules, work, node)
        if gain >= 0 and gain * features.factors[feature] > best * (1 + ROUNDING):
            best = gain * features.factors[feature]
            node.feature, node.bin, node.gain = feature, cut, best


@routine
def best_of_feature(
    features: Features, feature: int, rows: Array, rules: Rules, work: Work, node: Any
) -> tuple[float, int]:
    """One feature's best gain, negative if it cannot split, and the bin to cut after."""
    codes, size, histogram = features.codes[feature], features.sizes[feature], work.histogram
    for output in range(len(histogram)):
        cells, residuals = histogram[output], work.residuals[output]
        for code in range(size):
            cells[code, SUM] = cells[code, WEIGHT] = cells[code, COUNT] = 0.0
        for place in range(len(rows)):
            code = codes[np.uint32(rows[place])]
            cells[code, SUM] += residuals[place]
            cells[code, WEIGHT] += work.masses[place]
            cells[code, COUNT] += 1.0
    line = -1.0
    if rules.slopes and node.depth == 0:
        line = line_gain(histogram[0, :size], features.means[feature], node.weight)
    step, cut = _best_step(histogram, size, len(rows), node.weight, rules)
    return (line, LINE) if line > step * (1 + ROUNDING) else (step, cut)


@routine
def _best_step(
    histogram: Array, size: int, rows: int, weight: float, rules: Rules
) -> tuple[float, int]:
    best, cut = -1.0, NONE
    left = count = 0.0
    for code in range(size - 1):
        if histogram[0, code, COUNT] == 0:
            continue
        left += histogram[0, code, WEIGHT]
        count += histogram[0, code, COUNT]
        squares = 0.0
        for output in range(len(histogram)):
            if code > 0:  # the first cell gathers the sums so far
                histogram[output, 0, SUM] += histogram[output, code, SUM]
            squares += histogram[output, 0, SUM] ** 2
        is_heavy = min(left, weight - left) >= rules.min_leaf_weight
        is_large = min(count, rows - count) >= rules.min_leaf_size
        if is_heavy and is_large and weight - left > ROUNDING * weight:
            gain = squares * weight / (left * (weight - left))
            if gain > best:
                best, cut = gain, code
    return best, cut


@routine
def line_gain(cells: Array, means: Array, weight: float) -> float:
    """The fall in squared error from a line in the bins' means; negative if they do not vary."""
    product = first = second = 0.0
    for code in range(len(cells)):
        position = np.float64(means[code]) - means[0]
        product += position * cells[code, SUM]
        first += position * cells[code, WEIGHT]
        second += position * position * cells[code, WEIGHT]
    spread = second - first * first / weight
    return product * product / spread if spread > ROUNDING * second else -1.0
