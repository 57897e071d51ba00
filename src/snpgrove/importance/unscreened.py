"""The papers' strategy: whole subsets of every usable variant, perhaps with pseudocovariates."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from snpgrove.association.measure import Measures
from snpgrove.association.quality import QualityControl
from snpgrove.association.scores import is_explained
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.centring import centred, squared_lengths
from snpgrove.genotypes.source import blocks
from snpgrove.importance.columns import bin_genotypes, bin_predictors, join_bins
from snpgrove.importance.fits import FitSummary
from snpgrove.importance.learner import Learner
from snpgrove.importance.pseudocovariates import corrected_scores, draw_pseudocovariates
from snpgrove.importance.strategy import Importances, RegionFit, Scanned
from snpgrove.linkage.subsets import Subsets
from snpgrove.null.local_model import LocalModel
from snpgrove.null.null_model import NullModel
from snpgrove.numerics.arrays import Floats, Indices, random_stream
from snpgrove.options import Options
from snpgrove.trees.binning import ONE_THREAD, Binned
from snpgrove.trees.boosting import BoostingSettings
from snpgrove.trees.forest import ForestSettings

PART_CELLS = 1 << 30  # a larger subset is dealt into several parts
PARTS_OF_SMALLEST_GROUP = 3
NARROWEST_PART = 24


@dataclass(frozen=True)
class Part:
    """Every `n_shares`-th variant that a subset holds in some groups, from the `share`-th."""

    subset: int
    groups: tuple[int, ...]  # they have the first one's outcome
    share: int
    n_shares: int
    n_variants: int


@dataclass(frozen=True)
class PartResult:
    variants: Indices
    importance: Floats
    pseudocovariates: Floats
    fits: FitSummary


@dataclass(frozen=True)
class WholeSubsets:
    learner: Learner
    subsets: Subsets
    null: NullModel
    quality: QualityControl

    @classmethod
    def plan(
        cls,
        null: NullModel,
        subsets: Subsets,
        quality: QualityControl,
        options: Options,
        custom: Any = None,
    ) -> "WholeSubsets":
        trait, design = null.trait, null.design
        # An adjusted trait is no longer two classes, so its trees are regression trees.
        classifies = trait.binary and design.fixed.only_centres and not null.varies_by_group
        loss, priors = "bernoulli" if classifies else "gaussian", None
        if options.preset == "walters2012" and classifies:
            priors = (1 - float(trait.values.mean()), float(trait.values.mean()))
        boosting = BoostingSettings(n_trees=500, shrinkage=0.02, loss=loss, track_oob=True)
        forest = ForestSettings(n_trees=500, mtry=1, class_weights=priors, cutoffs=priors)
        learner = Learner(
            trait,
            options,
            design.adjustment,
            boosting,
            forest,
            classifies=classifies,
            custom=custom,
        )
        return cls(learner.with_options(), subsets, null, quality)

    def fit_region(self, model: LocalModel, variants: Indices, measures: Measures) -> RegionFit:
        return RegionFit(np.zeros(0))

    def finish(
        self, scanned: Scanned | None, runner: Runner
    ) -> tuple[Importances, dict[str, Any]] | None:
        name, parts, results = self.null.trait.name, self._plan_parts(), None
        if len(parts) > 1:
            # A part's bins exist in pieces, joined, and in the engine's own layouts.
            size = 4 * self.null.design.n_samples * max(part.n_variants for part in parts)
            results = runner.parts(
                f"fits-{name}", _fit_part, self, parts, label=f"Fitting {name}", task_bytes=size
            )
        elif scanned is not None:  # a lone forest shares out its trees instead
            results = [runner.stage(f"fit-{name}", lambda: _fit_part(self, parts[0], runner))]
        return None if scanned is None or results is None else self._gather(scanned, results)

    def members(self, subset: int, groups: tuple[int, ...]) -> Indices:
        members = self.subsets.members(subset)
        return members[np.isin(self.null.design.groups.labels[members], groups)]

    def _plan_parts(self) -> list[Part]:
        """A part spans the genome, unless each group has an outcome of its own."""
        design, parts = self.null.design, []
        everything = tuple(np.argsort(design.groups.sex_linked, kind="stable").tolist())
        spans = [(group,) for group in everything] if self.null.varies_by_group else [everything]
        for subset in range(self.subsets.n_subsets):
            owners = design.groups.labels[self.subsets.members(subset)]
            counts = np.bincount(owners, minlength=len(design.groups))
            sizes = [int(counts[list(span)].sum()) for span in spans]
            width = _part_width([size for size in sizes if size], design.n_samples)
            for span, size in zip(spans, sizes, strict=True):
                shares = math.ceil(size / width)
                parts += [
                    Part(subset, span, share, shares, math.ceil(size / shares))
                    for share in range(shares)
                ]
        return parts

    def _gather(
        self, scanned: Scanned, results: list[PartResult]
    ) -> tuple[Importances, dict[str, Any]]:
        totals, counts = np.zeros(len(scanned.numbers)), self.subsets.counts(scanned.numbers)
        for result in results:
            totals[np.searchsorted(scanned.numbers, result.variants)] += result.importance
        importance: Floats = totals / counts
        score = importance
        if drawn := [result.pseudocovariates for result in results if len(result.pseudocovariates)]:
            frequency = np.nan_to_num(scanned.measures.minor_frequency)
            score = corrected_scores(importance, frequency, np.array(drawn))
        fits = sum((result.fits for result in results), FitSummary())
        record = {
            "maf_correction": self.learner.options.maf_correction,
            "decoys": 0,
            "model": self.learner.record(),
            **fits.record(self.null.trait.predictor_names),
        }
        return Importances(importance, counts, score, np.full(len(score), np.nan)), record


def _part_width(sizes: list[int], n_samples: int) -> int:
    """A variant gains more among fewer rivals, so groups are dealt into parts of one size."""
    widest = PART_CELLS // n_samples
    if len(sizes) < 2:
        return widest
    return min(widest, max(NARROWEST_PART, math.ceil(min(sizes) / PARTS_OF_SMALLEST_GROUP)))


def _fit_part(strategy: WholeSubsets, part: Part, runner: Runner = ONE_THREAD) -> PartResult:
    learner, null, groups = strategy.learner, strategy.null, strategy.null.design.groups
    model = null.local(part.groups[0])
    members = strategy.members(part.subset, part.groups)[part.share :: part.n_shares]
    is_sex_linked = groups.sex_linked[groups.labels[members]]
    usable = list(_bin_usable(strategy, members[~is_sex_linked], model))
    if len(linked := members[is_sex_linked]):
        usable += _bin_usable(strategy, linked, null.local(groups.labels[linked[0]]))
    if not usable:
        return PartResult(members[:0], np.zeros(0), np.zeros(0), FitSummary())
    variants = np.concatenate([numbers for numbers, _ in usable])
    pieces = [bins for _, bins in usable]
    stream = random_stream(learner.options.seed, "part", part.subset, part.groups[0], part.share)
    if learner.options.maf_correction == "pcv":
        pieces.append(bin_genotypes(draw_pseudocovariates(model.n_samples, stream), learner, model))
    columns = np.arange(sum(len(piece.codes) for piece in pieces))
    binned = join_bins([*pieces, bin_predictors(learner, model)])
    outcome = null.trait.values if learner.classifies else model.outcome * model.unit
    importance, fits = learner.fit_parts(binned, [columns], outcome, stream, runner=runner)
    real, pseudo = np.split(importance[columns], [len(variants)])
    return PartResult(variants, real, pseudo, fits)


def _bin_usable(
    strategy: WholeSubsets, variants: Indices, model: LocalModel
) -> Iterator[tuple[Indices, Binned]]:
    for run in blocks(variants, model.n_samples):
        block = model.source.read(run)
        usable = strategy.quality.errors(block, run) == 0
        if not model.whitener.only_centres:
            squares = squared_lengths(model.whitener.apply(centred(block)))
            usable &= ~is_explained(squares, model.n_samples)
        if usable.any():
            yield run[usable], bin_genotypes(block[usable], strategy.learner, model)
