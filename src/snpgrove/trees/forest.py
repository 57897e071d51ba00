"""Random forests, with randomForest's conventions and units."""

from dataclasses import dataclass
from math import isqrt

import numpy as np

from snpgrove.arrays import Array, Floats, Indices, random_stream
from snpgrove.execution.runner import Runner
from snpgrove.jit import kernel
from snpgrove.trees.binning import Binned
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
from snpgrove.trees.permutation import loss_rises
from snpgrove.trees.prediction import out_of_bag_leaves


@dataclass(frozen=True)
class ForestSettings:
    """None stands for randomForest's default, or for no limit."""

    n_trees: int = 500
    mtry: int | None = None  # √features for classes, features / 3 otherwise
    min_node_size: int | None = None  # a node this small is not split: 1 for classes, else 5
    min_leaf_size: int = 1  # in distinct samples
    max_depth: int | None = None
    max_leaves: int | None = None
    class_weights: tuple[float, ...] | None = None  # the classes' priors
    cutoffs: tuple[float, ...] | None = None  # the class is the largest vote share / cutoff
    importance: str = "gain"
    keep_trees: bool = False
    count_copies: bool = True  # bootstrap duplicates add to a regression node's size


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
    outputs: Floats
    weights: Floats
    classes: int
    rules: Rules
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
    runner: Runner = Runner(),  # noqa: B008
) -> ForestFit:
    """Fit to a quantitative outcome, or to class numbers from 0 to `classes` − 1."""
    count, samples = binned.codes.shape
    truth = np.ascontiguousarray(outcome, np.float64)
    weights = np.ones(samples) if weights is None else np.asarray(weights, np.float64)
    if settings.class_weights is not None:
        labels = truth.astype(np.intp)
        priors = np.array(settings.class_weights) / sum(settings.class_weights)
        weights = weights * priors[labels] * samples / np.bincount(labels)[labels]
    outputs = truth[None] if classes <= 2 else (truth == np.arange(classes)[:, None]) * 1.0
    rules = _rules(settings, count, classes)
    job = _Job(as_features(binned), truth, outputs, weights, classes, rules, settings, seed)
    step = max(1, min(16, 2**20 // samples))
    starts = range(0, settings.n_trees, step)
    batches = [range(start, min(start + step, settings.n_trees)) for start in starts]
    totals: dict[str, Array] = {}
    kept = []
    for sums, trees in runner.map(_fit_batch, job, batches, label="Growing trees"):
        totals = {name: totals.get(name, 0) + value for name, value in sums.items()}
        kept += [trees] if trees is not None else []
    gain = totals["gain"] / settings.n_trees * (2 if classes == 2 else 1)
    raw = scaled = None
    if "rises" in totals:
        raw = totals["rises"] / settings.n_trees
        variance = np.maximum(totals["squares"] / settings.n_trees - raw**2, 0)
        error = np.sqrt(variance / settings.n_trees)
        scaled = raw / np.where(error < np.finfo(float).eps, 1, error)
    seen = totals["seen"] > 0
    prediction = totals["predictions"] / np.where(seen, totals["seen"], np.nan)[:, None]
    if classes:
        cutoffs = np.array(settings.cutoffs or 1.0)
        losses = np.argmax(totals["votes"] / cutoffs, axis=1) != truth
        prediction = class_shares(prediction)
    else:
        prediction = prediction[:, 0]
        losses = (prediction - truth) ** 2
    measures = {"gain": gain, "permutation": raw, "permutation-scaled": scaled}
    return ForestFit(
        measures[settings.importance], gain, raw, scaled, float(losses[seen].mean()), prediction,
        Trees.joined(kept) if kept else None,
    )  # fmt: skip


def class_shares(values: Floats) -> Floats:
    """One column for each class. Trees for two classes hold only the second's share."""
    return np.hstack([1 - values, values]) if values.shape[1] == 1 else values


def _rules(settings: ForestSettings, features: int, classes: int) -> Rules:
    mtry = settings.mtry or (isqrt(features) if classes else features // 3)
    return Rules(
        mtry=min(max(int(mtry), 1), features),
        min_node_size=int(settings.min_node_size or (1 if classes else 5)),
        min_leaf_size=int(settings.min_leaf_size),
        max_depth=int(settings.max_depth or UNLIMITED),
        max_leaves=int(settings.max_leaves or UNLIMITED),
        min_gain=0.0,
        slopes=False,
    )


def _fit_batch(job: _Job, batch: range) -> tuple[dict[str, Array], Trees | None]:
    random = random_stream(job.seed, "forest", batch.start)
    codes = job.features.codes
    count, samples = codes.shape
    draws = random.integers(samples, size=(len(batch), samples))
    copies = np.array([np.bincount(row, minlength=samples) for row in draws], np.int32)
    capacity = 2 * len(batch) * min(samples, job.rules.max_leaves)
    nodes, values = np.empty(capacity, NODE), np.empty((capacity, len(job.outputs)))
    starts = np.zeros(len(batch) + 1, np.int64)
    sample = Sample(job.outputs, np.empty(samples), *np.empty((2, samples), np.int32))
    work = new_work(job.features, len(job.outputs), random)
    count_copies = job.settings.count_copies and not job.classes
    _grow_trees(
        job.features, sample, job.rules, work, job.weights, copies, count_copies,
        nodes, values, starts,
    )  # fmt: skip
    trees = Trees(nodes[: starts[-1]], values[: starts[-1]], starts)
    leaves = out_of_bag_leaves(trees, codes, copies)
    out = leaves != NONE
    sums = {"gain": trees.gains(count), "seen": out.sum(axis=0)}
    sums["predictions"] = (trees.values[leaves] * out[..., None]).sum(axis=0)
    answers = trees.values[:, 0]
    if job.classes:
        shares = class_shares(trees.values)
        answers = np.argmax(shares + 1e-9 * random.random(shares.shape), axis=1).astype(float)
        votes = answers[leaves][..., None] == np.arange(job.classes)
        sums["votes"] = (votes & out[..., None]).sum(axis=0)
    if job.settings.importance != "gain":
        rises = loss_rises(trees, answers, codes, job.truth, leaves, job.classes, random)
        sums |= {"rises": rises.sum(axis=0), "squares": (rises**2).sum(axis=0)}
    return sums, trees if job.settings.keep_trees else None


@kernel
def _grow_trees(
    features: Features,
    sample: Sample,
    rules: Rules,
    work: Work,
    weights: Floats,
    copies: Indices,
    count_copies: bool,
    nodes: Array,
    values: Array,
    starts: Array,
) -> None:
    for tree in range(len(copies)):
        size = 0
        for row in range(len(weights)):
            sample.weights[row] = weights[row] * copies[tree, row]
            sample.copies[row] = copies[tree, row] if count_copies else 1
            sample.rows[size] = row
            size += sample.weights[row] > 0
        bag = Sample(sample.outcome, sample.weights, sample.copies, sample.rows[:size])
        start = starts[tree]
        grown = grow_tree(features, bag, rules, work, nodes[start:], values[start:])
        starts[tree + 1] = start + grown
