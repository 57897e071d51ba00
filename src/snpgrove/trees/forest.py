"""Random forests, with randomForest's conventions and units."""

from dataclasses import dataclass
from math import isqrt

import numpy as np

from snpgrove.execution.runner import Runner
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask, random_stream
from snpgrove.numerics.jit import kernel
from snpgrove.trees import correlated
from snpgrove.trees.binning import ONE_THREAD, Binned
from snpgrove.trees.descent import branches, find_leaves
from snpgrove.trees.entry_gains import with_entry_gains
from snpgrove.trees.grower import grow_tree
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
from snpgrove.trees.permutation import Scored, free_donors, loss_rises
from snpgrove.trees.splits.dispatch import Search, forest_search

# A batch of trees is one task, with one shuffle of the features.
BATCH_TREES = 4, 16  # the least and the most
WANTED_BATCHES = 8
MOST_BATCH_ROWS = 2**20
FEWEST_BATCH_CODES = 2**19  # over its trees; less would be mostly overhead
IMPORTANCES = "gain", "permutation", "permutation-scaled", "sandri", "meng", "conditional"

Sums = dict[str, Array]


@dataclass(frozen=True)
class ForestSettings:
    """None stands for randomForest's default, or for no limit."""

    n_trees: int = 500
    mtry: int | None = None  # √features for classes, features / 3 otherwise
    min_node_size: int | None = None  # a node this small is not split: 1 for classes, else 5
    min_leaf_size: int = 1  # in distinct samples
    max_depth: int | None = None
    max_leaves: int | None = None
    min_gain: float = 0.0
    class_weights: tuple[float, ...] | None = None  # the classes' priors
    class_chances: tuple[float, ...] | None = None  # of a sample's being drawn, relative
    cutoffs: tuple[float, ...] | None = None  # the class is the largest vote share / cutoff
    importance: str = "gain"  # one of IMPORTANCES
    keep_trees: bool = False  # under sandri, feature f + features is the copy of f
    count_copies: bool = True  # bootstrap duplicates add to a regression node's size
    partner_r2: float = 0.1  # features this correlated are partners, for meng and conditional
    exact: bool = False  # search with unrounded residuals, as weights and three classes need


@dataclass(frozen=True)
class ForestFit:
    importance: Floats  # the measure that the settings asked for
    gain: Floats  # IncNodePurity or MeanDecreaseGini
    permutation: Floats | None  # mean rise in out-of-bag squared error or share misclassified
    permutation_scaled: Floats | None  # the same over its standard error
    oob_error: float
    oob_prediction: Floats  # (samples,) or class shares (samples, classes); NaN if never left out
    trees: Trees | None


@dataclass(frozen=True)
class _Job:
    features: Features
    truth: Floats
    weights: Floats
    classes: int
    partners: Mask
    settings: ForestSettings
    seed: int


def fit_forest(
    binned: Binned,
    outcome: Array,
    settings: ForestSettings,
    seed: int,
    *,
    classes: int = 0,
    weights: Floats | None = None,
    entry_gains: Floats | None = None,
    runner: Runner = ONE_THREAD,
) -> ForestFit:
    """Fit to a quantitative outcome, or to class numbers below `classes`. Weights are positive."""
    features, samples = as_features(binned), len(outcome)
    truth = np.array(outcome, np.float64)
    weights = np.ones(samples) if weights is None else np.array(weights, np.float64)
    if settings.class_weights is not None:
        labels = truth.astype(np.intp)
        priors = np.array(settings.class_weights) / sum(settings.class_weights)
        weights *= priors[labels] * samples / np.bincount(labels)[labels]
        weights = np.ones(samples) if np.allclose(weights, 1, rtol=1e-9, atol=0) else weights
    rules = _rules(settings, len(features.sizes), classes)
    features = with_entry_gains(features, truth, weights, rules, entry_gains)
    partners = np.empty((0, 0), bool)
    if settings.importance in ("meng", "conditional"):
        partners = correlated.find_partners(features, settings.partner_r2)
    job = _Job(features, truth, weights, classes, partners, settings, seed)
    trees, step = range(settings.n_trees), _batch_size(settings.n_trees, binned)
    batches = [trees[start : start + step] for start in trees[::step]]
    totals: Sums = {}
    kept = []
    task_bytes = 4 * binned.codes.size + 4 * step * samples * NODE.itemsize
    for sums, grown in runner.map(
        _fit_batch, job, batches, label="Growing trees", task_bytes=task_bytes
    ):
        totals = {name: totals.get(name, 0) + value for name, value in sums.items()}
        kept += [] if grown is None else [grown]
    return ForestFit(
        *_importances(job, totals), *_out_of_bag(job, totals), Trees.joined(kept) if kept else None
    )


def _batch_size(n_trees: int, binned: Binned) -> int:
    wanted = max(n_trees // WANTED_BATCHES, FEWEST_BATCH_CODES // binned.codes.size)
    return max(1, min(int(np.clip(wanted, *BATCH_TREES)), MOST_BATCH_ROWS // binned.codes.shape[1]))


def class_shares(values: Floats) -> Floats:
    """One column for each class. Trees for two classes hold only the second's share."""
    return np.hstack([1 - values, values]) if values.shape[1] == 1 else values


def draw_bootstraps(
    random: np.random.Generator, trees: int, samples: int, chances: Floats | None = None
) -> Indices:
    """(trees, samples): how often each sample is drawn for each tree."""
    shares = None if chances is None else chances / chances.sum()
    draws = random.choice(samples, (trees, samples), p=shares)
    return np.array([np.bincount(row, minlength=samples) for row in draws], np.int32)


def _importances(job: _Job, totals: Sums) -> tuple[Floats, Floats, Floats | None, Floats | None]:
    trees, measure, count = job.settings.n_trees, job.settings.importance, len(job.features.sizes)
    gains = totals["gain"] / trees * (2 if job.classes == 2 else 1)
    gain = gains[:count]
    if "rises" not in totals:
        return gain - gains[count:] if measure == "sandri" else gain, gain, None, None
    raw = totals["rises"] / trees
    error = np.sqrt(np.maximum(totals["squares"] / trees - raw**2, 0) / trees)
    scaled = raw / np.where(error < np.finfo(float).eps, 1, error)
    if measure == "meng":
        return correlated.mean_with_fewest_rivals(totals["by rivals"]), gain, raw, scaled
    return scaled if measure == "permutation-scaled" else raw, gain, raw, scaled


def _out_of_bag(job: _Job, totals: Sums) -> tuple[float, Floats]:
    seen = totals["seen"] > 0
    prediction: Floats = totals["predictions"] / np.where(seen, totals["seen"], np.nan)[:, None]
    if job.classes:
        # Tied votes go to a random class, as in randomForest.
        jitter = 1e-9 * random_stream(job.seed, "votes").random(totals["votes"].shape)
        votes = (totals["votes"] + jitter) / np.array(job.settings.cutoffs or 1.0)
        losses, prediction = np.argmax(votes, axis=1) != job.truth, class_shares(prediction)
    else:
        losses, prediction = (prediction[:, 0] - job.truth) ** 2, prediction[:, 0]
    return float(losses[seen].mean()) if seen.any() else np.nan, prediction


def _fit_batch(job: _Job, batch: range) -> tuple[Sums, Trees | None]:
    random = random_stream(job.seed, "forest", batch.start)
    features, samples = job.features, len(job.truth)
    by_class = job.settings.class_chances
    chances = None if by_class is None else np.take(by_class, job.truth.astype(np.intp))
    copies = draw_bootstraps(random, len(batch), samples, chances)
    if job.settings.importance == "sandri":
        features = correlated.with_permuted_copies(features, random)
    trees = _grow_batch(job, features, copies, random)
    forks, left_out = branches(trees), copies == 0
    leaves = find_leaves(forks, trees.starts, features.codes, left_out)
    sums = {"gain": trees.gains(len(features.sizes)), "seen": left_out.sum(axis=0)}
    sums["predictions"] = (trees.values.take(leaves, axis=0) * left_out[..., None]).sum(axis=0)
    answers = trees.values[:, 0]
    if job.classes:
        shares = class_shares(trees.values)
        answers = np.argmax(shares + 1e-9 * random.random(shares.shape), axis=1).astype(float)
        votes = np.where(left_out, answers[leaves], NONE)
        sums["votes"] = np.array([(votes == label).sum(axis=0) for label in range(job.classes)]).T
    if job.settings.importance not in ("gain", "sandri"):
        scored = Scored(forks, answers, features.codes, job.truth, job.classes > 0)
        sums |= _permute_batch(job, trees, scored, leaves, random)
    return sums, trees if job.settings.keep_trees else None


def _permute_batch(
    job: _Job, trees: Trees, scored: Scored, leaves: Indices, random: np.random.Generator
) -> Sums:
    measure, count = job.settings.importance, len(scored.codes)
    sums = {"rises": np.zeros(count), "squares": np.zeros(count)}
    if measure == "meng":
        sums["by rivals"] = np.zeros((2, job.partners.sum(axis=1).max() + 1, count))
    for index, root in enumerate(trees.starts[:-1]):
        tree, rows = (
            trees.nodes[root : trees.starts[index + 1]],
            np.flatnonzero(leaves[index] != NONE),
        )
        if len(rows) == 0:
            continue
        if measure == "conditional":
            donors = correlated.conditional_donors(tree, rows, scored.codes, job.partners, random)
        else:
            donors = free_donors(rows, count, random)
        rises = loss_rises(scored, root, len(tree), leaves[index], donors)
        sums["rises"] += rises
        sums["squares"] += rises**2
        if measure == "meng":
            correlated.rises_by_rivals(tree, rises, job.partners, sums["by rivals"])
    return sums


def _rules(settings: ForestSettings, features: int, classes: int) -> Rules:
    mtry = settings.mtry or (isqrt(features) if classes else features // 3)
    return Rules(
        mtry=min(max(int(mtry), 1), features),
        min_node_size=int(settings.min_node_size or (1 if classes else 5)),
        min_leaf_size=int(settings.min_leaf_size),
        max_depth=int(settings.max_depth or UNLIMITED),
        max_leaves=int(settings.max_leaves or UNLIMITED),
        min_gain=float(settings.min_gain),
        slopes=False,
    )


def _grow_batch(
    job: _Job, features: Features, copies: Indices, random: np.random.Generator
) -> Trees:
    settings, samples = job.settings, len(job.truth)
    rules = _rules(settings, len(job.features.sizes), job.classes)
    outputs = job.truth[None]
    if job.classes > 2:
        outputs = (job.truth == np.arange(job.classes)[:, None]).astype(np.float64)
    exact = settings.exact or len(outputs) > 1 or bool((job.weights != 1).any())
    search = forest_search(features, rules.mtry, exact, random)
    work = new_work(features, len(outputs), random)
    capacity = 2 * len(copies) * min(samples, rules.max_leaves)
    nodes, values = np.empty(capacity, NODE), np.empty((capacity, len(outputs)))
    starts = np.zeros(len(copies) + 1, np.int64)
    sizes = copies if settings.count_copies and not job.classes else np.ones_like(copies)
    weights, rows = copies * job.weights, np.empty(samples, np.int32)
    _grow_trees(search, features, rules, work, outputs, weights, sizes, rows, nodes, values, starts)
    return Trees(nodes[: starts[-1]], values[: starts[-1]], starts)


@kernel
def _grow_trees(
    search: Search,
    features: Features,
    rules: Rules,
    work: Work,
    outputs: Floats,
    weights: Floats,
    sizes: Indices,
    rows: Indices,
    nodes: Array,
    values: Array,
    starts: Array,
) -> None:
    for tree in range(len(weights)):
        size = 0
        for row in range(weights.shape[1]):
            rows[size] = row
            size += weights[tree, row] > 0
        bag = Sample(outputs, weights[tree], sizes[tree], rows[:size])
        start = starts[tree]
        grown = grow_tree(search, features, bag, rules, work, nodes[start:], values[start:])
        starts[tree + 1] = start + grown
