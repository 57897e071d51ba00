"""The options as engine settings, and the fits of some parts."""

import math

import numpy as np

from snpgrove.association.screen import PASSING_GAIN
from snpgrove.execution.runner import Runner
from snpgrove.importance.any_learner import learner_importances
from snpgrove.importance.fits import FitSummary
from snpgrove.null.local_model import LocalModel
from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.scan.plan import Scan
from snpgrove.trees.binning import ONE_THREAD, Binned
from snpgrove.trees.boosting import BoostingSettings, fit_boosting
from snpgrove.trees.forest import ForestSettings, fit_forest

SMALLEST_LEAF_SHARE = 0.1
# Cochran's rule: the mean of this many samples for each unit of squared skewness is near normal.
SAMPLES_PER_SKEWNESS = 25


def fit_parts(
    binned: Binned,
    parts: list[Indices],
    scan: Scan,
    model: LocalModel,
    stream: np.random.Generator,
    entry_gains: Floats | None = None,
    runner: Runner = ONE_THREAD,
) -> tuple[Floats, FitSummary]:
    """Each column's importance, summed over the parts. The predictors are the last columns."""
    outcome = _outcome(scan, model)
    totals: Floats = np.zeros(len(binned.codes))
    predictors = np.arange(len(totals) - len(scan.trait.predictor_names), len(totals))
    parts = [np.append(part, predictors) for part in parts]
    if scan.learner is None and scan.options.model == "gbm":
        settings, seed = boosting_settings(scan), int(stream.integers(2**31))
        fit = fit_boosting(binned, outcome, settings, seed, entry_gains=entry_gains, parts=parts)
        totals, n_trees = fit.importance, fit.n_trees
        oob_error = math.nan if fit.oob_error is None else fit.oob_error
    else:
        n_trees, oob_error = 0, 0.0
        for part in parts:
            columns = binned if len(parts) == 1 and len(part) == len(totals) else binned.take(part)
            entries = None if entry_gains is None else entry_gains[part]
            importance, trees, error = _fit_alone(columns, entries, outcome, scan, stream, runner)
            totals[part] += importance
            n_trees, oob_error = n_trees + trees, oob_error + error
    return totals, FitSummary(len(parts), n_trees, oob_error, totals[predictors])


def _fit_alone(
    binned: Binned,
    entries: Floats | None,
    outcome: Floats,
    scan: Scan,
    stream: np.random.Generator,
    runner: Runner,
) -> tuple[Floats, int, float]:
    """A forest or the user's learner: its importances, its trees and its out-of-bag error."""
    seed = int(stream.integers(2**31))
    if scan.learner is not None:
        return learner_importances(scan.learner, binned, outcome, seed), 0, math.nan
    settings, classes = forest_settings(scan, len(binned.codes)), 2 * _classifies(scan)
    forest = fit_forest(
        binned, outcome, settings, seed, classes=classes, entry_gains=entries, runner=runner
    )
    return forest.importance, settings.n_trees, forest.oob_error


def _classifies(scan: Scan) -> bool:
    """An adjusted trait is no longer two classes, so its trees are regression trees."""
    return scan.trait.binary and scan.is_unadjusted and scan.decoys is None


def _outcome(scan: Scan, model: LocalModel) -> Floats:
    if _classifies(scan):
        return scan.trait.values
    if scan.decoys is None:
        return model.outcome * scan.null.unit
    return model.outcome / math.sqrt(model.outcome_variance)  # so that a gain is a chi-square


def boosting_settings(scan: Scan) -> BoostingSettings:
    options = scan.options
    if scan.decoys is None:
        return BoostingSettings(
            n_trees=options.trees or 500,
            shrinkage=options.shrinkage or 0.02,
            splits=options.splits or 2,
            bag_fraction=options.bag_fraction or 0.5,
            min_node_size=options.min_node_size or 1,
            loss="bernoulli" if _classifies(scan) else "gaussian",
            track_oob=True,
        )
    # Boost until no split is left that could pass the screen, however large the first locus is.
    bag_fraction = options.bag_fraction or 1.0
    leaf = SMALLEST_LEAF_SHARE * bag_fraction * len(scan.trait.values)
    return BoostingSettings(
        n_trees=options.trees or 10_000,
        shrinkage=options.shrinkage or 0.5,
        splits=options.splits or 2,
        bag_fraction=bag_fraction,
        min_leaf_size=math.ceil(max(leaf, SAMPLES_PER_SKEWNESS * scan.null.noise.skewness**2)),
        min_node_size=options.min_node_size or 1,
        slopes=True,
        min_gain=0.999 * PASSING_GAIN,
        track_oob=True,
    )


def forest_settings(scan: Scan, n_columns: int) -> ForestSettings:
    options = scan.options
    mtry = options.mtry or math.isqrt(n_columns)
    class_weights, cutoffs = _class_shares(scan)
    return ForestSettings(
        n_trees=options.trees or (500 if scan.decoys is None else 48),
        mtry=int(np.clip(mtry * n_columns if mtry < 1 else mtry, 1, n_columns)),
        min_node_size=options.min_node_size,
        min_gain=0 if scan.decoys is None else 2 * PASSING_GAIN,  # a bootstrap doubles a null gain
        class_weights=class_weights,
        cutoffs=cutoffs,
        importance=options.importance,
    )


def _class_shares(scan: Scan) -> list[tuple[float, ...] | None]:
    given = (scan.options.class_weights, scan.options.cutoff)
    default = None
    if scan.options.preset == "walters2012" and _classifies(scan):
        cases = float(scan.trait.values.mean())
        default = (1 - cases, cases)
    return [tuple(map(float, shares)) or default for shares in given]
