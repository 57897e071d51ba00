"""The engine or the user's own learner, with its settings, and the fits of some parts."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.cohort.model import Trait
from snpgrove.execution.runner import Runner
from snpgrove.importance.any_learner import learner_importances, learner_name
from snpgrove.importance.fits import FitSummary
from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.options import Options
from snpgrove.trees.binning import ONE_THREAD, Binned
from snpgrove.trees.boosting import BoostingSettings, fit_boosting
from snpgrove.trees.forest import ForestSettings, fit_forest

DEFAULT_BINS = 8


@dataclass(frozen=True)
class Learner:
    """A strategy gives the settings that suit it, and `with_options` lets the user's win."""

    trait: Trait
    options: Options
    ancestry: Adjustment  # for the links that adjust genotypes
    boosting: BoostingSettings
    forest: ForestSettings
    bins: int = DEFAULT_BINS
    classifies: bool = False
    custom: Any = None  # the user's own, in place of the trees

    def with_options(self) -> "Learner":
        options = self.options
        shared = {"n_trees": options.trees, "min_node_size": options.min_node_size}
        names = ("shrinkage", "splits", "bag_fraction")
        boosting = shared | {name: getattr(options, name) for name in names}
        forest = shared | {
            "importance": options.importance,
            "class_weights": tuple(map(float, options.class_weights)),
            "cutoffs": tuple(map(float, options.cutoff)),
        }
        return replace(
            self,
            boosting=replace(self.boosting, **_given(boosting)),
            forest=replace(self.forest, **_given(forest)),
            bins=options.bins or self.bins,
        )

    def fit_parts(
        self,
        binned: Binned,
        parts: list[Indices],
        outcome: Floats,
        stream: np.random.Generator,
        entry_gains: Floats | None = None,
        runner: Runner = ONE_THREAD,
    ) -> tuple[Floats, FitSummary]:
        """Each column's importance, summed over the parts. The predictors are the last columns."""
        totals: Floats = np.zeros(len(binned.codes))
        predictors = np.arange(len(totals) - len(self.trait.predictor_names), len(totals))
        parts = [np.append(part, predictors) for part in parts]
        if self.custom is None and self.options.model == "gbm":
            settings, seed = self.boosting, int(stream.integers(2**31))
            fit = fit_boosting(
                binned, outcome, settings, seed, entry_gains=entry_gains, parts=parts
            )
            totals, n_trees = fit.importance, fit.n_trees
            oob_error = math.nan if fit.oob_error is None else fit.oob_error
        else:
            n_trees, oob_error = 0, 0.0
            for part in parts:
                is_whole = len(parts) == 1 and len(part) == len(totals)
                entries = None if entry_gains is None else entry_gains[part]
                importance, trees, error = self._fit_alone(
                    binned if is_whole else binned.take(part), entries, outcome, stream, runner
                )
                totals[part] += importance
                n_trees, oob_error = n_trees + trees, oob_error + error
        return totals, FitSummary(len(parts), n_trees, oob_error, totals[predictors])

    def record(self) -> dict[str, Any]:
        options = self.options
        if self.custom is not None:
            return {"name": "learner", "bins": options.bins, "learner": learner_name(self.custom)}
        # A part's own width decides a forest's count, so the rule is what is recorded.
        forest = asdict(self.forest) | {"mtry": options.mtry or "sqrt"}
        settings = asdict(self.boosting) if options.model == "gbm" else forest
        return {"name": options.model, "bins": self.bins} | settings

    def _fit_alone(
        self,
        binned: Binned,
        entries: Floats | None,
        outcome: Floats,
        stream: np.random.Generator,
        runner: Runner,
    ) -> tuple[Floats, int, float]:
        """A forest or the user's learner: its importances, its trees and its out-of-bag error."""
        seed, n_columns = int(stream.integers(2**31)), len(binned.codes)
        if self.custom is not None:
            return learner_importances(self.custom, binned, outcome, seed), 0, math.nan
        mtry = self.options.mtry or math.isqrt(n_columns)
        tried = int(np.clip(mtry * n_columns if mtry < 1 else mtry, 1, n_columns))
        settings, classes = replace(self.forest, mtry=tried), 2 * self.classifies
        forest = fit_forest(
            binned, outcome, settings, seed, classes=classes, entry_gains=entries, runner=runner
        )
        return forest.importance, settings.n_trees, forest.oob_error


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value}
