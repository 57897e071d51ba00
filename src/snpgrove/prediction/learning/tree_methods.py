"""Boosting and a random forest on the calls themselves, and on the covariates."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from snpgrove.numerics.arrays import Floats, Indices, evenly_spaced
from snpgrove.prediction.learning.lessons import Lesson, Stages
from snpgrove.prediction.learning.working_set import UNITS
from snpgrove.prediction.parts import LEAF, Score, SplitTrees
from snpgrove.prediction.tree_walks import DEEPEST, tree_sums
from snpgrove.trees.binning import Binned, bin_columns
from snpgrove.trees.boosting import BoostingSettings, fit_boosting
from snpgrove.trees.forest import ForestSettings, fit_forest
from snpgrove.trees.layout import NONE, Trees

STRONGEST, SPREAD = 1000, 1000  # the variants that trees may split on
BINS = 16
TREE_COUNTS = (10, 30, 60, 100, 150, 200, 300)
BOOSTING = BoostingSettings(TREE_COUNTS[-1], shrinkage=0.04, splits=5, keep_trees=True)
# No leaf is smaller than five samples, so none gives away a sample's trait.
FOREST = ForestSettings(120, min_leaf_size=5, max_depth=DEEPEST, max_leaves=128, keep_trees=True)
TRIED_SHARE = 1 / 8  # of the features, at a node of the forest


@dataclass(frozen=True)
class _Offered:
    inputs: Indices  # sorted
    binned: Binned  # the training samples
    thresholds: Floats  # each bin's upper edge, on the scale of the centred input
    held_out: list[Floats]  # the held-out samples' values, in runs


def fit_trees(lesson: Lesson, slopes: Floats) -> tuple[Stages, Stages]:
    """Boosting and the forest. `slopes` show which variants deserve a place among many."""
    offered = _offer(lesson, slopes)
    # Weights would need the engine's exact search, at many times the cost. The stack has them.
    outcome = lesson.unit * lesson.outcome[~lesson.is_held_out]
    seed = int(lesson.stream("trees").integers(2**31))
    boosted = fit_boosting(offered.binned, outcome, BOOSTING, seed).trees
    settings = replace(FOREST, mtry=int(np.ceil(TRIED_SHARE * len(offered.inputs))))
    forest = fit_forest(offered.binned, outcome, settings, seed).trees
    assert boosted is not None and forest is not None
    forest = replace(forest, values=forest.values / len(forest))
    return (
        _stages(lesson, offered, boosted, TREE_COUNTS),
        _stages(lesson, offered, forest, (len(forest),)),
    )


def _offer(lesson: Lesson, slopes: Floats) -> _Offered:
    working, first, training = lesson.working, lesson.n_columns, ~lesson.is_held_out
    allowed = np.append(np.arange(working.n_spread), lesson.picks)
    if len(allowed) > STRONGEST + SPREAD:
        best = allowed[np.argsort(-np.abs(slopes[first + allowed]), kind="stable")[:STRONGEST]]
        allowed = np.union1d(best, evenly_spaced(np.arange(working.n_spread), SPREAD))
    means = working.means[allowed, None]
    units = working.rows[allowed].take(np.flatnonzero(training), axis=1)
    units += np.rint(UNITS * means).astype(np.int8)
    # Dosages, and the means that stand for missing calls, go to the nearest call.
    calls = (units > UNITS // 2).view(np.int8) + (units > 3 * UNITS // 2).view(np.int8)
    pieces = [bin_columns(lesson.inputs.covariates[:, training], BINS), bin_columns(calls, BINS)]
    binned = Binned(*map(np.concatenate, zip(*(vars(p).values() for p in pieces), strict=True)))
    inputs = np.append(np.arange(first), first + allowed)
    held_out = []
    if not training.all():
        held = lesson.held_out_inputs
        held_out = [held.for_trees(inputs, piece) for _, piece in held.runs(inputs)]
    return _Offered(inputs, binned, np.vstack([pieces[0].edges, pieces[1].edges - means]), held_out)


def _stages(lesson: Lesson, offered: _Offered, grown: Trees, counts: tuple[int, ...]) -> Stages:
    trees = _as_split_trees(grown, offered.thresholds)
    steps = [
        np.hstack([[], *(tree_sums(trees, run, slice(*span)) for run in offered.held_out)])
        for span in pairwise((0, *counts))
    ]
    inputs = np.where(trees.inputs == LEAF, LEAF, offered.inputs[trees.inputs]).astype(np.int32)
    trees = replace(trees, inputs=inputs)
    scores = [Score(0.0, lesson.no_slopes(), trees=trees.first(count)) for count in counts]
    return Stages(np.cumsum(steps, axis=0), scores)


def _as_split_trees(trees: Trees, thresholds: Floats) -> SplitTrees:
    nodes, roots = trees.nodes, np.repeat(trees.starts[:-1], np.diff(trees.starts))
    is_leaf = nodes["left"] == NONE
    features, bins = (np.where(is_leaf, 0, nodes[name]) for name in ("feature", "bin"))
    return SplitTrees(
        roots=trees.starts[:-1].astype(np.int32),
        inputs=np.where(is_leaf, LEAF, features).astype(np.int32),
        thresholds=np.where(is_leaf, 0, thresholds[features, bins]).astype(np.float32),
        lefts=np.where(is_leaf, 0, roots + nodes["left"]).astype(np.int32),
        shares=(nodes["weight"] / nodes["weight"][roots]).astype(np.float32),
        values=np.where(is_leaf, trees.values[:, 0], 0).astype(np.float32),
    )
