"""Boosted trees for what slopes cannot hold: dominance, interactions and curved covariates.

Once the slopes are fitted, a tree gains nothing from its first split on either partner of a pair.
So it is offered products of inputs as well as the inputs themselves.
"""

from dataclasses import dataclass, replace

import numpy as np

from snpgrove.execution.runner import Runner
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask
from snpgrove.trees.binning import Binned, bin_columns, encode
from snpgrove.trees.boosting import BoostingSettings, fit_boosting
from snpgrove.trees.layout import NODE, NONE, Trees

ALONE = -1  # in place of a feature's second input
BINS = 32
LEAST_CHI_SQUARE = 8.0  # of a split; held-out error then says how many trees to keep
SETTINGS = BoostingSettings(
    n_trees=200, shrinkage=0.8, splits=2, bag_fraction=1.0, slopes=True, keep_trees=True
)
FEATURES_AT_ONCE = 64


@dataclass(frozen=True)
class Ensemble:
    """Trees over features, each of which is one input or the product of two."""

    factors: Indices  # (features, 2)
    edges: Floats  # of the features' bins
    means: Floats
    trees: Trees

    @classmethod
    def empty(cls) -> "Ensemble":
        bins = np.empty((0, BINS), np.float32)
        nothing = Trees(np.empty(0, NODE), np.empty((0, 1)), np.zeros(1, np.int64))
        return cls(np.empty((0, 2), np.int64), bins, bins, nothing)

    def inputs_of(self, tree: int) -> Indices:
        features = self.trees.nodes["feature"][slice(*self.trees.starts[tree : tree + 2])]
        return np.setdiff1d(self.factors[features[features != NONE]], ALONE)

    def sums(self, inputs: Floats, weights: Floats) -> Floats:
        """(rows of weights, samples): the trees' predictions, each times its column of weights."""
        total = np.zeros((len(weights), inputs.shape[1]))
        codes = encode(_features(inputs, self.factors), self.edges) if len(self.trees) else inputs
        for tree in range(len(self.trees)):
            total += weights[:, tree, None] * tree_prediction(self.trees, tree, codes, self.means)
        return total


def fit_ensemble(
    inputs: Floats,
    factors: Indices,
    allowed: Mask,
    residuals: Floats,
    training: Mask,
    weights: Floats,
    runner: Runner,
) -> tuple[Ensemble, float]:
    """The trees, and the sum of squares that they explain in held-out samples.

    `allowed`, `residuals` and `training` have a row for each fit; the last trains on all samples.
    """
    starts = range(0, len(factors), FEATURES_AT_ONCE)
    pieces = [
        bin_columns(_features(inputs, factors[s : s + FEATURES_AT_ONCE]), BINS) for s in starts
    ]
    binned = Binned(*map(np.concatenate, zip(*(vars(p).values() for p in pieces), strict=True)))
    tasks = list(zip(allowed, residuals, training, strict=True))
    size = 4 * binned.codes.size
    *folds, (trees, _) = runner.map(
        _boost, (binned, weights), tasks, label="Trees", task_bytes=size
    )
    count, explained = _best_count([gains for _, gains in folds])
    if not min(count, len(trees)):
        return Ensemble.empty(), 0.0
    return _compacted(_first(trees, count), factors, binned), explained


def tree_prediction(trees: Trees, tree: int, codes: Array, means: Floats) -> Floats:
    span = slice(*trees.starts[tree : tree + 2])
    nodes, values = trees.nodes[span], trees.values[span, 0]
    if len(nodes) == 1:
        feature = nodes["feature"][0]
        return values[0] + nodes["slope"][0] * means[feature][codes[feature]]
    places = np.zeros(codes.shape[1], np.int64)
    for place, node in enumerate(nodes):
        if node["left"] != NONE:
            here = places == place
            places[here] = node["left"] + (codes[node["feature"], here] > node["bin"])
    return values[places]


def _features(inputs: Floats, factors: Indices) -> Floats:
    rows, is_product = inputs[factors[:, 0]], factors[:, 1] != ALONE
    rows[is_product] *= inputs[factors[is_product, 1]]
    return rows


def _boost(shared: tuple[Binned, Floats], task: tuple[Mask, Floats, Mask]) -> tuple[Trees, Floats]:
    """One fit, with the fall in each held-out sample's squared error after each tree."""
    (binned, weights), (allowed, residual, training) = shared, task
    if not allowed.any():
        return Ensemble.empty().trees, np.zeros((1, np.count_nonzero(~training)))
    own = replace(binned, codes=binned.codes.compress(training, axis=1))
    variance = np.mean(weights * residual**2)
    settings = replace(SETTINGS, min_gain=LEAST_CHI_SQUARE * variance)
    parts = [np.flatnonzero(allowed)]
    trees = fit_boosting(
        own, residual[training], settings, 0, weights=weights[training], parts=parts
    ).trees
    assert trees is not None
    codes, held = binned.codes.compress(~training, axis=1), residual[~training]
    steps = [tree_prediction(trees, tree, codes, binned.means) for tree in range(len(trees))]
    predictions = np.cumsum([np.zeros(len(held)), *steps], axis=0)
    return trees, weights[~training] * predictions * (2 * held - predictions)


def _best_count(gains: list[Floats]) -> tuple[int, float]:
    """The number of trees whose held-out gain, less one standard error, is largest."""
    counts = np.arange(max(map(len, gains)))
    totals, squares = (
        sum(np.sum(fold**power, axis=1)[np.minimum(counts, len(fold) - 1)] for fold in gains)
        for power in (1, 2)
    )
    best = int(np.argmax(totals - np.sqrt(squares)))
    return best, float(np.asarray(totals)[best])


def _first(trees: Trees, count: int) -> Trees:
    starts = trees.starts[: count + 1]
    return Trees(trees.nodes[: starts[-1]].copy(), trees.values[: starts[-1]], starts)


def _compacted(trees: Trees, factors: Indices, binned: Binned) -> Ensemble:
    """With only the features that the trees use."""
    features = trees.nodes["feature"]
    used = np.unique(features[features != NONE])
    trees.nodes["feature"] = np.where(features == NONE, NONE, np.searchsorted(used, features))
    return Ensemble(factors[used], binned.edges[used], binned.means[used], trees)
