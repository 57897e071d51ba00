"""The options as engine settings, and one part's fit."""

import math
from dataclasses import dataclass

import numpy as np

from snpgrove.arrays import Floats
from snpgrove.execution.runner import Runner
from snpgrove.scan.any_learner import learner_importances
from snpgrove.scan.plan import Scan
from snpgrove.scan.screen import PASSING_GAIN
from snpgrove.structure.local_model import LocalModel
from snpgrove.trees.binning import Binned
from snpgrove.trees.boosting import BoostingSettings, fit_boosting
from snpgrove.trees.forest import ForestSettings, fit_forest

SMALLEST_LEAF_SHARE = 0.1
# Cochran's rule: the mean of this many samples for each unit of squared skewness is near normal.
SAMPLES_PER_SKEWNESS = 25


@dataclass(frozen=True)
class PartFit:
    importance: Floats
    oob_error: float  # NaN when no sample is left out of a tree
    n_trees: int


def fit_part(
    binned: Binned,
    scan: Scan,
    model: LocalModel,
    seed: int,
    entry_gains: Floats | None = None,
    runner: Runner | None = None,
) -> PartFit:
    outcome = _outcome(scan, model)
    if scan.learner is not None:
        return PartFit(learner_importances(scan.learner, binned, outcome, seed), math.nan, 0)
    if scan.options.model == "gbm":
        boosting = boosting_settings(scan)
        boosted = fit_boosting(binned, outcome, boosting, seed, entry_gains=entry_gains)
        error = math.nan if boosted.oob_error is None else boosted.oob_error
        return PartFit(boosted.importance, error, boosted.n_trees)
    settings = forest_settings(scan, len(binned.codes))
    classes = 2 if _classifies(scan) else 0
    forest = fit_forest(binned, outcome, settings, seed, classes=classes, runner=runner or Runner())
    return PartFit(forest.importance, forest.oob_error, settings.n_trees)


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
        shrinkage=options.shrinkage or 0.2,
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
        n_trees=options.trees or (500 if scan.decoys is None else 200),
        mtry=int(np.clip(mtry * n_columns if mtry < 1 else mtry, 1, n_columns)),
        min_node_size=options.min_node_size,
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
