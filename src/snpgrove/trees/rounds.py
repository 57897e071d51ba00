"""The rounds of boosting: gradients, a bag, a tree, and Newton steps."""

from typing import Any, NamedTuple

import numpy as np

from snpgrove.numerics.arrays import Array
from snpgrove.numerics.jit import kernel, routine
from snpgrove.trees.chance import random_below
from snpgrove.trees.grower import grow_tree
from snpgrove.trees.layout import (
    NONE,
    Features,
    Rules,
    Sample,
    Work,
)
from snpgrove.trees.splits.dispatch import Search

MAX_ODDS = 1e100


class Model(NamedTuple):
    """The fit so far, and how it is moved."""

    truth: Array
    first_state: float
    state: Array  # (samples,) the current prediction, or its odds
    bernoulli: bool
    shrinkage: float
    bag_size: int
    track_oob: bool
    leaves: Array  # (samples,) int32 scratch
    steps: Array  # float64 scratch, for each node or bin


class Parts(NamedTuple):
    """Sets of features that are boosted in turn, each from the first state."""

    ends: Array  # where each ends in `Work.order`, which lists them all
    most_trees: int  # in each
    current: Array  # (2,) the span of `Work.order` that is being boosted
    progress: Array  # (2,) the parts begun, and the trees that the current one may still add


@kernel
def boost(
    search: Search,
    features: Features,
    sample: Sample,
    rules: Rules,
    work: Work,
    model: Model,
    parts: Parts,
    nodes: Array,
    values: Array,
    starts: Array,
) -> tuple[int, float]:
    """Add trees until `starts` is full or the parts are done.

    Returns their number, and their summed fall in out-of-bag deviance.
    """
    done, fall = 0, 0.0
    bag = Sample(sample.outcome, sample.weights, sample.copies, sample.rows[: model.bag_size])
    while done < len(starts) - 1 and (parts.progress[1] > 0 or _begin_part(parts, model)):
        _set_gradients(model, sample.outcome[0])
        _draw_bag(work.random, sample.rows, model.bag_size)
        start, (first, last) = starts[done], parts.current
        own = Work(work.random, work.order[first:last], *work[2:])
        size = grow_tree(search, features, bag, rules, own, nodes[start:], values[start:])
        if nodes[start].feature == NONE:
            parts.progress[1] = 0
            continue
        _fit_steps(features, bag, model, nodes[start : start + size], values[start:, 0])
        if model.track_oob:
            fall += _deviance_fall(model, sample.weights, sample.rows[model.bag_size :])
        _take_steps(model)
        parts.progress[1] -= 1
        done += 1
        starts[done] = start + size
    return done, fall


@routine
def _begin_part(parts: Parts, model: Model) -> bool:
    """False when none is left."""
    number = parts.progress[0]
    if number == len(parts.ends):
        return False
    parts.current[0], parts.current[1] = parts.current[1], parts.ends[number]
    parts.progress[0], parts.progress[1] = number + 1, parts.most_trees
    for row in range(len(model.state)):
        model.state[row] = model.first_state
    return True


@routine
def _fit_steps(features: Features, bag: Sample, model: Model, tree: Array, steps: Array) -> None:
    count = len(tree)
    if count == 1:
        count = _fit_line(features, bag, model, tree[0], steps)
    else:
        _fit_leaves(features, bag, model, tree, steps)
    if model.bernoulli:  # odds are multiplied: one exponential for a leaf, none for a sample
        for leaf in range(count):
            model.steps[leaf] = np.exp(model.steps[leaf])


@routine
def _set_gradients(model: Model, gradients: Array) -> None:
    for row in range(len(gradients)):
        state = model.state[row]
        gradients[row] = model.truth[row] - (state / (1 + state) if model.bernoulli else state)


@routine
def _draw_bag(random: Array, rows: Array, size: int) -> None:
    """Put a sample without replacement first, in order, and the other rows after it."""
    taken, last = 0, len(rows) - 1
    for row in range(len(rows)):
        rows[np.uint32(taken)] = rows[np.uint32(last)] = row
        chosen = size == len(rows) or random_below(random, len(rows) - row) < size - taken
        taken += chosen
        last -= 1 - chosen


@routine
def _curvature(model: Model, row: int) -> float:
    odds = model.state[np.uint32(row)]
    return odds / ((1 + odds) * (1 + odds)) if model.bernoulli else 1.0


@routine
def _fit_leaves(features: Features, bag: Sample, model: Model, tree: Array, steps: Array) -> None:
    """Give each leaf its Newton step, and find every sample's leaf."""
    leaves = model.leaves
    for row in range(len(leaves)):
        leaves[row] = 0
    for index in range(len(tree)):
        node = tree[index]
        steps[index] *= model.shrinkage
        if node.left != NONE:
            codes, cut, left = features.codes[node.feature], node.bin, node.left
            for row in range(len(leaves)):
                leaves[row] += (leaves[row] == index) * (left - index + (codes[row] > cut))
        elif model.bernoulli:
            curvature = 0.0
            for row in bag.rows[node.start : node.stop]:
                curvature += bag.weights[np.uint32(row)] * _curvature(model, row)
            steps[index] *= node.weight / curvature
        model.steps[index] = steps[index]


@routine
def _fit_line(features: Features, bag: Sample, model: Model, node: Any, steps: Array) -> int:
    """Fit the root's line by a Newton step. Each bin acts as a leaf; returns their number."""
    codes, means = features.codes[node.feature], features.means[node.feature]
    total = first = second = level = product = 0.0
    for row in bag.rows:
        position = np.float64(means[codes[row]]) - means[0]
        curvature = bag.weights[row] * _curvature(model, row)
        pull = bag.weights[row] * bag.outcome[0, row]
        total += curvature
        first += curvature * position
        second += curvature * position * position
        level += pull
        product += pull * position
    spread = second - first * first / total
    slope = (product - level * first / total) / spread if spread > 0 else 0.0
    node.slope = model.shrinkage * slope
    steps[0] = model.shrinkage * ((level - slope * first) / total - slope * means[0])
    for code in range(features.sizes[node.feature]):
        model.steps[code] = steps[0] + node.slope * means[code]
    for row in range(len(codes)):
        model.leaves[row] = codes[row]
    return features.sizes[node.feature]


@routine
def _deviance_fall(model: Model, weights: Array, rows: Array) -> float:
    """Likelihood ratios of equal weight are multiplied, so that few logarithms are taken."""
    fall = total = weight = 0.0
    ratio = 1.0
    for row in rows:
        step, state = model.steps[np.uint32(model.leaves[row])], model.state[row]
        total += weights[row]
        if not model.bernoulli:
            fall += weights[row] * step * (2 * (model.truth[row] - state) - step)
            continue
        if weights[row] != weight or not 1 / MAX_ODDS < ratio < MAX_ODDS:
            fall, weight, ratio = fall + 2 * weight * np.log(ratio), weights[row], 1.0
        moved, case = _moved_odds(state, step), model.truth[row]
        ratio *= (1 + state) / (1 + moved) * (case * moved / state + (1 - case))
    return (fall + 2 * weight * np.log(ratio)) / total


@routine
def _moved_odds(odds: float, factor: float) -> float:
    return min(max(odds * factor, 1 / MAX_ODDS), MAX_ODDS)


@routine
def _take_steps(model: Model) -> None:
    state, steps = model.state, model.steps
    for row in range(len(state)):
        step = steps[np.uint32(model.leaves[row])]
        state[row] = _moved_odds(state[row], step) if model.bernoulli else state[row] + step
