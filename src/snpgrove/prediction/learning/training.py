"""From a cohort to a model of each trait, with its held-out predictions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, repeat

import numpy as np

from snpgrove.ancestry.inference import Ancestry
from snpgrove.association.quality import plan_quality
from snpgrove.cohort.model import Cohort
from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.labels import VARIANT_COLUMNS
from snpgrove.genotypes.source import Selection
from snpgrove.numerics.arrays import Floats, Indices, evenly_spaced
from snpgrove.options import Options
from snpgrove.prediction.applying import Inputs, predicted_values
from snpgrove.prediction.learning.cross_validation import COMPARED, OURS, Problem, Solved, solve
from snpgrove.prediction.learning.lessons import FixedFit
from snpgrove.prediction.learning.model_shares import variant_shares
from snpgrove.prediction.learning.targets import Target
from snpgrove.prediction.learning.working_set import (
    WorkingSet,
    distinct_variants,
    read_rows,
    spread_size,
    strongest_variants,
)
from snpgrove.prediction.predictor import Predictor
from snpgrove.prediction.variant_sums import Aligned

TARGETS_PER_PASS = 8  # their screens' results are all held until the pass ends


@dataclass(frozen=True)
class Trained:
    target: Target
    model: Predictor
    inputs: Inputs  # of all of the cohort's samples
    held_out: dict[str, Floats]  # (outcomes, the trait's samples) for each model compared
    weights: list[dict[str, float]]  # of the methods, for each outcome


@dataclass(frozen=True)
class Trainer:
    cohort: Cohort
    ancestry: Ancestry
    options: Options
    runner: Runner

    def train(self, targets: list[Target]) -> Iterator[Trained]:
        """Traits that are filtered alike share their passes, and come out together."""
        # Chosen cases depart from equilibrium at their true loci, so each status has its filter.
        batches = [[target] for target in targets if len(target.classes) == 1]
        batches += filter(None, [[target for target in targets if len(target.classes) != 1]])
        for batch in batches:
            pool = self._pool(batch[0])
            for start in range(0, len(batch), TARGETS_PER_PASS):
                group = batch[start : start + TARGETS_PER_PASS]
                for target, picks in zip(group, self._screen(group, pool), strict=True):
                    yield self._train(target, pool, picks)

    def _pool(self, target: Target) -> Indices:
        cohort, trait = self.cohort, target.trait
        if len(target.classes) != 1:
            trait = replace(trait, samples=np.arange(len(cohort.samples)), binary=False)
        axes, markers = self.ancestry.drift_axes, self.ancestry.markers
        quality = plan_quality(cohort, trait, axes, markers, self.options, self.runner)
        source = Selection(cohort.source, trait.samples)
        pool = distinct_variants(source, cohort.scanned, quality, self.runner)
        if not len(pool):
            raise InputError(
                "No variant passes --maf, --geno, --hwe and --min-info. Loosen the filters."
            )
        return pool

    def _screen(self, targets: list[Target], pool: Indices) -> list[list[list[Indices]]]:
        """For each target, outcome and fit: its strongest variants, if it has no room for all."""
        crowded = [t for t in targets if len(pool) > spread_size(len(t.trait.samples))]
        residuals = np.array([row for target in crowded for row in self._residuals(target)])
        source, runner = self.cohort.source, self.runner
        found = iter(strongest_variants(source, pool, residuals, runner) if crowded else [])
        picks = []
        for target in targets:
            own = found if target in crowded else repeat(pool[:0])
            picks.append([list(islice(own, len(target.fold_names) + 1)) for _ in target.values])
        return picks

    def _residuals(self, target: Target) -> Iterator[Floats]:
        """Each fit's, over the cohort. Ancestry is taken out, lest its markers crowd out loci."""
        samples = target.trait.samples
        columns = np.vstack([target.columns, self.ancestry.axes.T])[:, samples]
        for values in target.values:
            for fold in range(len(target.fold_names) + 1):
                weights = target.trait.weights * (target.folds != fold)
                row = np.zeros(len(self.cohort.samples))
                row[samples] = weights * FixedFit(columns, weights).residual(values)
                yield row / (np.abs(row).max() or 1)

    def _train(self, target: Target, pool: Indices, picks: list[list[Indices]]) -> Trained:
        samples = target.trait.samples
        working = self._working_set(samples, pool, picks)
        never = np.zeros(len(working.variants), bool)
        aligned = Aligned(
            self.cohort.source, working.variants, never, working.means, working.call_rates
        )
        own = Inputs(target.columns[:, samples], aligned.among(samples))
        solutions = []
        for values, chosen in zip(target.values, picks, strict=True):
            extra = working.variants[working.n_spread :]
            rows = [working.n_spread + np.flatnonzero(np.isin(extra, fit)) for fit in chosen]
            outcome = values, target.trait.weights, bool(target.classes), target.folds
            problem = Problem(working, own, *outcome, rows, self.options.seed)
            solutions.append(solve(problem, self.runner))
        held_out = {
            name: predicted_values(np.array([s.held_out[name] for s in solutions]), target.classes)
            for name in COMPARED
        }
        model, weights = self._model(target, working, solutions), [s.weights for s in solutions]
        return Trained(target, model, Inputs(target.columns, aligned), held_out, weights)

    def _working_set(
        self, samples: Indices, pool: Indices, picks: list[list[Indices]]
    ) -> WorkingSet:
        spread = evenly_spaced(pool, spread_size(len(samples)))
        kept = np.setdiff1d(np.concatenate([fits[-1] for fits in picks]), spread)
        others = np.concatenate([fit for fits in picks for fit in fits])
        variants = np.concatenate([spread, kept, np.setdiff1d(others, np.append(spread, kept))])
        source = Selection(self.cohort.source, samples)
        rows, (means, rates) = read_rows(source, variants, self.runner)
        sizes = len(spread), len(spread) + len(kept), len(pool)
        return WorkingSet(variants, rows, means, rates, self.cohort.chromosomes[variants], *sizes)

    def _model(self, target: Target, working: WorkingSet, solutions: list[Solved]) -> Predictor:
        kept, n_inputs = slice(working.n_kept), len(target.columns) + working.n_kept
        scores = [solved.score for solved in solutions]
        genetic = [solved.held_out[OURS] - solved.held_out["covariates"] for solved in solutions]
        importance, loci = variant_shares(working, scores, genetic)
        variants = self.cohort.variants[VARIANT_COLUMNS].iloc[working.variants[kept]]
        return Predictor(
            trait=target.name,
            file_stem=target.file_stem,
            classes=target.classes,
            n_samples=len(target.trait.samples),
            n_variants_read=len(self.cohort.variants),
            covariates=target.covariates,
            variants=variants.reset_index(drop=True),
            means=working.means[kept],
            call_rates=working.call_rates[kept],
            importance=importance[kept],
            loci=loci[kept],
            placement=solutions[0].placement,
            scores=[replace(score, slopes=score.slopes[:n_inputs]) for score in scores],
        )
