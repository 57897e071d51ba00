"""The default strategy: variants and decoys that pass the screen are fitted region by region."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from snpgrove.association.measure import Measures, measure
from snpgrove.association.screen import PASSING_GAIN
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import blocks
from snpgrove.importance.columns import bin_genotypes, bin_predictors, join_bins
from snpgrove.importance.decoys import DecoySource, plan_decoys
from snpgrove.importance.fits import FitSummary
from snpgrove.importance.learner import DEFAULT_BINS, Learner
from snpgrove.importance.strategy import Importances, RegionFit, Scanned
from snpgrove.importance.tree_null import Contenders, tree_log_p
from snpgrove.linkage.subsets import Subsets
from snpgrove.null.design import GENOME
from snpgrove.null.local_model import LocalModel
from snpgrove.null.null_model import NullModel
from snpgrove.numerics.arrays import Array, Floats, Indices, random_stream
from snpgrove.options import Options
from snpgrove.trees.binning import Binned
from snpgrove.trees.boosting import BoostingSettings
from snpgrove.trees.forest import ForestSettings

N_DECOYS = 10_000
# In a wider part, chance correlations would pass each column's credit to the others.
SAMPLES_PER_COLUMN = 20
PART_WIDTHS = (12, 64)
SMALLEST_LEAF_SHARE = 0.1
# Cochran's rule: the mean of this many samples for each unit of squared skewness is near normal.
SAMPLES_PER_SKEWNESS = 25
# With more, a forest would go on to split each genotype by ancestry, which is only noise.
FOREST_BINS = 3


@dataclass(frozen=True)
class ScreenedWithDecoys:
    learner: Learner
    subsets: Subsets
    decoys: DecoySource

    @classmethod
    def plan(cls, null: NullModel, subsets: Subsets, options: Options) -> "ScreenedWithDecoys":
        design, skewness = null.design, null.local(GENOME).noise.skewness
        leaf = SMALLEST_LEAF_SHARE * (options.bag_fraction or 1) * design.n_samples
        # Boost until no split is left that could pass the screen, however large the first locus is.
        boosting = BoostingSettings(
            n_trees=10_000,
            shrinkage=0.5,
            bag_fraction=1.0,
            min_leaf_size=math.ceil(max(leaf, SAMPLES_PER_SKEWNESS * skewness**2)),
            slopes=True,
            min_gain=0.999 * PASSING_GAIN,
            track_oob=True,
        )
        # A bootstrap doubles a null gain.
        forest = ForestSettings(n_trees=48, mtry=1, min_gain=2 * PASSING_GAIN)
        bins = FOREST_BINS if options.model == "rf" else DEFAULT_BINS
        learner = Learner(null.trait, options, design.adjustment, boosting, forest, bins)
        n_scanned = len(subsets.variants)
        decoys = plan_decoys(design.source, design.strata, n_scanned, N_DECOYS, options.seed)
        return cls(learner.with_options(), subsets, decoys)

    def fit_region(self, model: LocalModel, variants: Indices, measures: Measures) -> RegionFit:
        numbers = self.decoys.decoys_of(variants[measures.error == 0])
        if not len(numbers):
            return RegionFit(np.zeros(len(variants)))
        shuffled = model.for_shuffled_genotypes()
        decoys = measure(self.decoys.read, numbers, shuffled, self.learner.options, tests=False)
        origins = np.concatenate([variants, self.decoys.sources(numbers)])
        gains = np.concatenate([measures.entry_gain, decoys.entry_gain])
        passed = np.flatnonzero(gains)
        pieces = [
            *self._bin_passed(model.source.read, variants, measures, model),
            *self._bin_passed(self.decoys.read, numbers, decoys, model),
            bin_predictors(self.learner, model),
        ]
        stream = random_stream(self.learner.options.seed, "parts", int(variants[0]))
        importance = np.zeros(len(origins))
        importance[passed], fits = self._fit_subsets(
            model, join_bins(pieces), origins[passed], gains[passed], stream
        )
        counts = self.subsets.counts(origins)
        real, decoy = np.split(importance / counts, [len(variants)])
        contenders = _contenders(decoy, decoys, counts[len(real) :])
        return RegionFit(real, [contenders.take(decoys.error == 0)], fits)

    def finish(
        self, scanned: Scanned | None, runner: Runner
    ) -> tuple[Importances, dict[str, Any]] | None:
        if scanned is None:
            return None
        importance = np.concatenate([region.importance for region in scanned.regions])
        counts, log_p = self.subsets.counts(scanned.numbers), np.zeros(len(importance))
        decoys = [piece for region in scanned.regions for piece in region.decoys]
        if (usable := scanned.measures.error == 0).any():
            variants = _contenders(importance, scanned.measures, counts).take(usable)
            log_p[usable] = tree_log_p(variants, Contenders.joined(decoys))
        fits = sum((region.fits for region in scanned.regions), FitSummary())
        record = {
            "maf_correction": "decoy",
            "decoys": sum(len(piece.importance) for piece in decoys),
            "model": self.learner.record(),
            **fits.record(self.learner.trait.predictor_names),
        }
        return Importances(importance, counts, np.abs(log_p) / np.log(10), log_p), record

    def _bin_passed(
        self,
        read: Callable[[Indices], Array],
        numbers: Indices,
        measures: Measures,
        model: LocalModel,
    ) -> Iterator[Binned]:
        for rows in blocks(np.flatnonzero(measures.entry_gain), model.n_samples):
            yield bin_genotypes(read(numbers[rows]), self.learner, model, measures.split[rows])

    def _fit_subsets(
        self,
        model: LocalModel,
        binned: Binned,
        origins: Indices,
        gains: Floats,
        stream: np.random.Generator,
    ) -> tuple[Floats, FitSummary]:
        """Each column's importance, summed over its subsets. The predictors follow the columns."""
        if len(origins) == 0:
            return np.zeros(0), FitSummary()
        gains = np.append(gains, np.full(len(binned.codes) - len(gains), np.nan))
        width = int(np.clip(model.n_samples // SAMPLES_PER_COLUMN, *PART_WIDTHS))
        parts = list(_parts(self.subsets, origins, width, stream))
        outcome = model.outcome / math.sqrt(model.outcome_variance)  # so a gain is a chi-square
        totals, summary = self.learner.fit_parts(binned, parts, outcome, stream, gains)
        return totals[: len(origins)], summary


def _contenders(importance: Floats, measures: Measures, n_subsets: Indices) -> Contenders:
    return Contenders(importance, measures.entry_gain, measures.minor_frequency, n_subsets)


def _parts(
    subsets: Subsets, origins: Indices, width: int, stream: np.random.Generator
) -> Iterator[Indices]:
    """A decoy is in every subset that holds its source, and is dealt to parts like any variant."""
    for held in subsets.holds(origins):
        members = np.flatnonzero(held)
        if len(members) > width:
            yield from np.array_split(stream.permutation(members), math.ceil(len(members) / width))
        elif len(members):
            yield members
