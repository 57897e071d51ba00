"""Gradient boosting, with gbm's conventions and units."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from snpgrove.arrays import Array, Floats, random_stream
from snpgrove.jit import kernel, routine
from snpgrove.trees.binning import Binned
from snpgrove.trees.chance import random_below
from snpgrove.trees.exact import best_of_feature
from snpgrove.trees.grower import centre, grow_tree, open_node
from snpgrove.trees.layout import (
    NODE,
    NONE,
    UNLIMITED,
    Features,
    Rules,
    Sample,
    Trees,
    Work,
    as_features,
    new_work,
)
from snpgrove.trees.search import Search, boosting_search

NODES_AT_ONCE = 1024  # between them, Python can be interrupted
MAX_ODDS = 1e100


@dataclass(frozen=True)
class BoostingSettings:
    n_trees: int = 100  # a cap: boosting stops at the first round with no split
    shrinkage: float = 0.1
    splits: int = 2  # gbm's interaction.depth
    bag_fraction: float = 0.5
    min_leaf_size: int = 10  # gbm's n.minobsinnode
    min_node_size: int = 1  # a node this small is not split
    loss: str = "gaussian"  # or "bernoulli", for an outcome of 0 and 1
    slopes: bool = False  # the root may fit a line in the bins' means instead of a step
    min_gain: float = 0.0
    keep_trees: bool = False
    max_depth: int | None = None
    track_oob: bool = False  # compute oob_error, if the bag leaves samples out
    exact: bool = False  # search with unrounded residuals, as any weights but 1 need


@dataclass(frozen=True)
class BoostingFit:
    importance: Floats  # gbm's relative influence: summed gains
    n_trees: int
    oob_error: float | None  # the first deviance less each tree's out-of-bag improvement
    trees: Trees | None  # their values are already shrunk
    baseline: float  # the score before any tree: the mean or the log odds


class _Model(NamedTuple):
    truth: Array
    state: Array  # (samples,) the current prediction, or its odds
    bernoulli: bool
    shrinkage: float
    bag_size: int
    track_oob: bool
    leaves: Array  # (samples,) int32 scratch
    steps: Array  # float64 scratch, for each node or bin


def fit_boosting(
    binned: Binned,
    outcome: Array,
    settings: BoostingSettings,
    seed: int,
    *,
    weights: Floats | None = None,
    entry_gains: Floats | None = None,
) -> BoostingFit:
    """Boost on one thread. Weights are positive.

    With `entry_gains`, each feature's gains are multiplied by the factor that makes its best
    root gain on the initial outcome equal to its entry. An entry of NaN leaves them as they are.
    """
    count, samples = binned.codes.shape
    truth = np.array(outcome, np.float64)
    weights = np.ones(samples) if weights is None else np.array(weights, np.float64)
    bernoulli = settings.loss == "bernoulli"
    mean = float(np.average(truth, weights=weights))
    start = min(max(mean, 1e-15) / max(1 - mean, 1e-15), MAX_ODDS) if bernoulli else mean
    bag_size = max(1, int(settings.bag_fraction * samples))
    rules = Rules(
        mtry=count,
        min_node_size=int(settings.min_node_size),
        min_leaf_size=int(settings.min_leaf_size),
        max_depth=int(settings.max_depth or UNLIMITED),
        max_leaves=min(int(settings.splits) + 1, bag_size),
        min_gain=max(float(settings.min_gain), float(np.finfo(float).tiny)),
        slopes=bool(settings.slopes),
    )
    tree_size = 2 * rules.max_leaves - 1
    model = _Model(
        truth, np.full(samples, start), bernoulli, float(settings.shrinkage), bag_size,
        settings.track_oob and bag_size < samples, np.empty(samples, np.int32),
        np.empty(max(tree_size, 256)),
    )  # fmt: skip
    features = as_features(binned)
    work = new_work(features, 1, random_stream(seed, "boosting"))
    rows = np.arange(samples, dtype=np.int32)
    sample = Sample((truth - mean)[None], weights, np.ones(samples, np.int32), rows)
    if entry_gains is not None:
        gains = np.zeros(count)
        _root_gains(features, sample, rules, work, np.empty(1, NODE), np.empty(1), gains)
        factors = np.divide(entry_gains, gains, out=np.zeros(count), where=gains > 0)
        factors[np.isnan(entry_gains)] = 1.0
        features = as_features(binned, factors)
    search = boosting_search(features, settings.exact or bool((weights != 1).any()))
    groups, improvement = [], 0.0
    step = max(1, NODES_AT_ONCE // tree_size)
    for done in range(0, settings.n_trees, step):
        rounds = min(step, settings.n_trees - done)
        nodes, values = np.empty(rounds * tree_size, NODE), np.empty((rounds * tree_size, 1))
        starts = np.zeros(rounds + 1, np.int64)
        grown, fall = _boost(search, features, sample, rules, work, model, nodes, values, starts)
        groups.append(Trees(nodes[: starts[grown]], values[: starts[grown]], starts[: grown + 1]))
        improvement += fall
        if grown < rounds:
            break
    trees = groups[0] if len(groups) == 1 else Trees.joined(groups)
    oob_error = None
    if model.track_oob:
        oob_error = _first_deviance(truth, weights, start, bernoulli) - improvement
    return BoostingFit(
        trees.gains(count), len(trees), oob_error, trees if settings.keep_trees else None,
        float(np.log(start)) if bernoulli else start,
    )  # fmt: skip


def _first_deviance(truth: Floats, weights: Floats, state: float, bernoulli: bool) -> float:
    losses = 2 * (np.log1p(state) - truth * np.log(state)) if bernoulli else (truth - state) ** 2
    return float(np.average(losses, weights=weights))


@kernel
def _root_gains(
    features: Features,
    sample: Sample,
    rules: Rules,
    work: Work,
    nodes: Array,
    value: Array,
    gains: Array,
) -> None:
    open_node(sample, nodes[0], value, 0, len(sample.rows), 0)
    if centre(sample, rules, work, nodes[0], value):
        for feature in range(len(gains)):
            gains[feature], _ = best_of_feature(
                features, feature, sample.rows, rules, work, nodes[0]
            )


@kernel
def _boost(
    search: Search,
    features: Features,
    sample: Sample,
    rules: Rules,
    work: Work,
    model: _Model,
    nodes: Array,
    values: Array,
    starts: Array,
) -> tuple[int, float]:
    """Add trees; return their number, and their summed fall in out-of-bag deviance."""
    fall = 0.0
    bag = Sample(sample.outcome, sample.weights, sample.copies, sample.rows[: model.bag_size])
    for done in range(len(starts) - 1):
        _set_gradients(model, sample.outcome[0])
        _draw_bag(work.random, sample.rows, model.bag_size)
        start = starts[done]
        size = grow_tree(search, features, bag, rules, work, nodes[start:], values[start:])
        tree, steps = nodes[start : start + size], values[start : start + size, 0]
        if tree[0].feature == NONE:
            return done, fall
        if size == 1:
            size = _fit_line(features, bag, model, tree[0], steps)
        else:
            _fit_leaves(features, bag, model, tree, steps)
        if model.bernoulli:  # odds are multiplied: one exponential for a leaf, none for a sample
            for leaf in range(size):
                model.steps[leaf] = np.exp(model.steps[leaf])
        if model.track_oob:
            fall += _deviance_fall(model, sample.weights, sample.rows[model.bag_size :])
        _take_steps(model)
        starts[done + 1] = start + len(tree)
    return len(starts) - 1, fall


@routine
def _set_gradients(model: _Model, gradients: Array) -> None:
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
def _curvature(model: _Model, row: int) -> float:
    odds = model.state[np.uint32(row)]
    return odds / ((1 + odds) * (1 + odds)) if model.bernoulli else 1.0


@routine
def _fit_leaves(features: Features, bag: Sample, model: _Model, tree: Array, steps: Array) -> None:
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
def _fit_line(features: Features, bag: Sample, model: _Model, node: Any, steps: Array) -> int:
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
def _deviance_fall(model: _Model, weights: Array, rows: Array) -> float:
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
def _take_steps(model: _Model) -> None:
    state, steps = model.state, model.steps
    for row in range(len(state)):
        step = steps[np.uint32(model.leaves[row])]
        state[row] = _moved_odds(state[row], step) if model.bernoulli else state[row] + step
