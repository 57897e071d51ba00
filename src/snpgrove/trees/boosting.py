"""Gradient boosting, with gbm's conventions and units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from snpgrove.numerics.arrays import Array, Floats, Indices, random_stream
from snpgrove.trees.binning import MAX_BINS, Binned
from snpgrove.trees.entry_gains import with_entry_gains
from snpgrove.trees.layout import (
    NODE,
    UNLIMITED,
    Features,
    Rules,
    Sample,
    Trees,
    Work,
    as_features,
    new_work,
    whole_sample,
)
from snpgrove.trees.rounds import Model, Parts, boost
from snpgrove.trees.splits.dispatch import boosting_search

NODES_AT_ONCE = 1024  # between them, Python can be interrupted
FEATURES_AT_ONCE = 256  # small parts share one table of bits, up to about this size
LEAST_SHARE = 1e-15  # keeps the odds finite when all samples are of one class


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
    min_leaf_share: float = 0.0  # of the weight that a bag has on average


@dataclass(frozen=True)
class BoostingFit:
    importance: Floats  # gbm's relative influence: summed gains
    n_trees: int
    oob_error: float | None  # the first deviance less each tree's out-of-bag improvement
    trees: Trees | None  # their values are already shrunk
    baseline: float  # the score before any tree: the mean or the log odds


@dataclass(frozen=True)
class Boosting:
    """A fit under way: trees are grown only as `groups` is read."""

    baseline: float
    first_error: float | None  # the deviance before any tree, if out-of-bag falls are tracked
    groups: Iterator[tuple[Trees, float]]  # each with its fall in out-of-bag deviance


def fit_boosting(
    binned: Binned,
    outcome: Array,
    settings: BoostingSettings,
    seed: int,
    *,
    weights: Floats | None = None,
    entry_gains: Floats | None = None,
    parts: Sequence[Indices] | None = None,
) -> BoostingFit:
    """Boost on one thread. Weights are positive.

    With `parts`, each of those sets of features is boosted by itself, and the fit holds the sums.
    """
    boosting = start_boosting(binned, outcome, settings, seed, weights, entry_gains, parts)
    groups, falls = zip(*boosting.groups, strict=True)
    trees = Trees.joined(list(groups))
    oob_error = None if boosting.first_error is None else boosting.first_error - sum(falls)
    kept = trees if settings.keep_trees else None
    gains = trees.gains(len(binned.sizes))
    return BoostingFit(gains, len(trees), oob_error, kept, boosting.baseline)


def start_boosting(
    binned: Binned,
    outcome: Array,
    settings: BoostingSettings,
    seed: int,
    weights: Floats | None,
    entry_gains: Floats | None = None,
    parts: Sequence[Indices] | None = None,
) -> Boosting:
    count, samples = binned.codes.shape
    truth = np.array(outcome, np.float64)
    weights = np.ones(samples) if weights is None else np.array(weights, np.float64)
    mean = float(np.average(truth, weights=weights))
    sample = whole_sample(truth - mean, weights)
    features, model = as_features(binned), _first_model(truth, mean, settings)
    baseline = float(np.log(model.first_state)) if model.bernoulli else mean
    rules = _rules(settings, count, model.bag_size, weights)
    work = new_work(features, 1, random_stream(seed, "boosting"))
    features = with_entry_gains(features, truth - mean, weights, rules, entry_gains)
    parts = [np.arange(count)] if parts is None else parts
    groups = (
        group
        for batch in _batches(parts)
        for group in _add_trees(features, sample, rules, work, model, batch, settings)
    )
    if not model.track_oob:
        return Boosting(baseline, None, groups)
    first = mean_deviance(truth, weights, baseline, settings.loss)
    return Boosting(baseline, len(parts) * first, groups)


def mean_deviance(truth: Array, weights: Floats, scores: Floats | float, loss: str) -> float:
    if loss == "bernoulli":
        return 2 * float(np.average(np.logaddexp(0, scores) - truth * scores, weights=weights))
    return float(np.average((truth - scores) ** 2, weights=weights))


def _batches(parts: Sequence[Indices]) -> Iterator[list[Indices]]:
    labels = np.cumsum([len(part) for part in parts]) // FEATURES_AT_ONCE
    for label in np.unique(labels):
        yield [parts[number] for number in np.flatnonzero(labels == label).tolist()]


def _first_model(truth: Floats, mean: float, settings: BoostingSettings) -> Model:
    samples, bernoulli = len(truth), settings.loss == "bernoulli"
    bag_size = max(1, int(settings.bag_fraction * samples))
    odds = max(mean, LEAST_SHARE) / max(1 - mean, LEAST_SHARE)
    return Model(
        truth=truth,
        first_state=odds if bernoulli else mean,
        state=np.empty(samples),
        bernoulli=bernoulli,
        shrinkage=float(settings.shrinkage),
        bag_size=bag_size,
        track_oob=settings.track_oob and bag_size < samples,
        leaves=np.empty(samples, np.int32),
        steps=np.empty(max(2 * samples, MAX_BINS)),
    )


def _rules(settings: BoostingSettings, features: int, bag_size: int, weights: Floats) -> Rules:
    least_weight = float(settings.min_leaf_share * bag_size * weights.mean())
    return Rules(
        mtry=features,
        min_node_size=int(settings.min_node_size),
        min_leaf_size=max(int(settings.min_leaf_size), ceil(least_weight / weights.max())),
        max_depth=int(settings.max_depth or UNLIMITED),
        max_leaves=min(int(settings.splits) + 1, bag_size),
        min_gain=max(float(settings.min_gain), float(np.finfo(float).tiny)),
        slopes=bool(settings.slopes),
        min_leaf_weight=least_weight,
    )


def _add_trees(
    features: Features,
    sample: Sample,
    rules: Rules,
    work: Work,
    model: Model,
    batch: list[Indices],
    settings: BoostingSettings,
) -> Iterator[tuple[Trees, float]]:
    """Groups of trees, each with its fall in out-of-bag deviance."""
    order, ends = np.concatenate(batch), np.cumsum([len(part) for part in batch])
    parts = Parts(ends, int(settings.n_trees), np.zeros(2, np.int64), np.zeros(2, np.int64))
    exact = settings.exact or bool((sample.weights != 1).any())
    search = boosting_search(features, exact, order, parts.current)
    work = work._replace(order=order.astype(np.int32))
    tree_size = 2 * rules.max_leaves - 1
    grown = room = max(1, NODES_AT_ONCE // tree_size)
    while grown == room:
        nodes, values = np.empty(room * tree_size, NODE), np.empty((room * tree_size, 1))
        starts = np.zeros(room + 1, np.int64)
        grown, fall = boost(
            search, features, sample, rules, work, model, parts, nodes, values, starts
        )
        yield Trees(nodes[: starts[grown]], values[: starts[grown]], starts[: grown + 1]), fall
