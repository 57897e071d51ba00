"""The whole-genome model of one trait, with its complexity chosen by held-out error."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from snpgrove.execution.runner import Runner
from snpgrove.null.whitening import Whitener
from snpgrove.null.whole_genome.candidates import Candidates
from snpgrove.null.whole_genome.nonlinear import ALONE, Ensemble, fit_ensemble
from snpgrove.null.whole_genome.slopes import Moments, Polygenes, Slopes, slope_path
from snpgrove.numerics.arrays import Floats, Indices, Mask

# Products are formed among this many of the strongest variants, and of the covariates.
MOST_PARTNERS = (24, 6)
LIKELY = 0.5  # the chance of an effect from which a variant counts as a locus


@dataclass(frozen=True)
class GenomeModel:
    """Its inputs are the variants' centred allele counts, their dominance, and the covariates."""

    variants: Indices
    slopes: Slopes  # for each allele, in the trait's units
    dominance_slopes: Floats  # dominance is centred heterozygosity less this times the count
    ensemble: Ensemble
    held_out: tuple[float, float]  # the sums of squares that the slopes and the trees explain

    @classmethod
    def empty(cls) -> "GenomeModel":
        return cls(
            np.empty(0, np.int64), Slopes.zeros(0), np.empty(0), Ensemble.empty(), (0.0, 0.0)
        )

    @property
    def loci(self) -> Indices:
        """The variants that probably have an effect."""
        return self.variants[self.slopes.chances > LIKELY]

    def used(self, least_chance: float) -> Indices:
        """The places in `variants` of those that a tree uses, or whose slope has this chance."""
        in_trees = map(self.variants_of, range(len(self.ensemble.trees)))
        return np.unique(
            np.concatenate([np.flatnonzero(self.slopes.chances > least_chance), *in_trees])
        )

    def variants_of(self, tree: int) -> Indices:
        """The places in `variants` of those that a tree uses."""
        inputs, count = self.ensemble.inputs_of(tree), len(self.variants)
        return np.unique(inputs[inputs < 2 * count] % max(count, 1))

    def is_interaction(self, tree: int) -> bool:
        """Whether a tree joins a variant to another, or to a covariate."""
        uses_covariate = self.ensemble.inputs_of(tree).max() >= 2 * len(self.variants)
        count = len(self.variants_of(tree))
        return bool(count and count + uses_covariate > 1)

    def inputs(self, codings: Floats, covariates: Floats) -> Floats:
        """From (2, variants, samples) centred codings and (samples, columns) covariates."""
        dominance = codings[1] - self.dominance_slopes[:, None].astype(np.float32) * codings[0]
        return np.vstack([codings[0], dominance, covariates.T], dtype=np.float32)

    def predict(self, inputs: Floats, kept: Mask, *, interactions: bool = True) -> Floats:
        """A row of predictions for each row of `kept`, without any term of the other variants."""
        trees = range(len(self.ensemble.trees))
        uses = [kept[:, self.variants_of(tree)].all(axis=1) for tree in trees]
        weights = np.array(uses, float).reshape(len(trees), len(kept)).T
        weights *= [interactions or not self.is_interaction(tree) for tree in trees]
        linear = (kept * self.slopes.means).astype(np.float32) @ inputs[: len(self.variants)]
        return linear + self.ensemble.sums(inputs, weights)


@dataclass(frozen=True)
class Training:
    """A trait and its candidates, as every fit sees them."""

    candidates: Candidates
    codings: Floats  # (2, candidates, samples), centred
    markers: Floats  # some others' centred allele counts, as a sample of the genome
    covariates: Floats  # (samples, columns), standardised
    outcomes: Floats  # (fits, samples): the whitened trait, as each fit adjusts it
    whitener: Whitener  # takes away ancestry, so that it cannot enter the model
    masks: Mask  # (fits, samples): each fold's training samples, and last all samples


def fit_genome_model(training: Training, runner: Runner, *, with_trees: bool) -> GenomeModel:
    counts, whitener = training.codings[0], training.whitener
    rows = whitener.apply(counts.copy())
    # At one length, a prior on the coefficients favours no allele frequency.
    lengths = np.maximum(np.linalg.norm(rows, axis=1), 1)
    rows /= lengths[:, None]
    fits, explained = _fit_slopes(rows, training)
    best = fits[-1]
    model = GenomeModel(
        variants=training.candidates.variants,
        slopes=Slopes(best.means / lengths, best.variances / lengths**2, best.chances),
        dominance_slopes=np.vecdot(training.codings[1], counts) / np.vecdot(counts, counts),
        ensemble=Ensemble.empty(),
        held_out=(explained, 0.0),
    )
    if not with_trees:
        return model
    fitted = np.array([fit.means for fit in fits], np.float32) @ rows
    residuals = training.outcomes - np.array(list(map(whitener.as_trained, fitted, training.masks)))
    return _with_trees(model, training, fits, residuals, runner)


def _fit_slopes(rows: Floats, training: Training) -> tuple[list[Slopes], float]:
    """Each fit under the prior that predicts best, and what that explains in held-out samples."""
    candidates, paths, explained = training.candidates, [], []
    markers = training.whitener.apply(training.markers.copy())
    for mask, outcome, allowed in zip(
        training.masks, training.outcomes, candidates.chosen[0], strict=True
    ):
        own = training.whitener.as_trained(rows[allowed], mask)
        fitted, held = (Moments.of(own.compress(m, axis=1), outcome[m]) for m in (mask, ~mask))
        polygenes = Polygenes.of(markers * mask, own, outcome.astype(np.float32))
        path = slope_path(fitted, candidates.n_searched, polygenes)
        explained.append([held.explained(fit.means) for fit in path])
        paths.append([fit.scattered(allowed) for fit in path])
    totals = np.sum(explained, axis=0)
    return [path[totals.argmax()] for path in paths], float(totals.max())


def _with_trees(
    model: GenomeModel, training: Training, fits: list[Slopes], residuals: Floats, runner: Runner
) -> GenomeModel:
    factors, allowed = _offered_features(training, fits)
    if not len(factors):
        return model
    roots = training.whitener.scaling.roots.astype(np.float64)
    # Whitened twice, a residual has no part that a tree on raw genotypes could owe to ancestry.
    twice = map(training.whitener.as_trained, training.whitener.shrink(residuals), training.masks)
    targets = np.array(list(twice)) / roots
    inputs = model.inputs(training.codings, training.covariates)
    ensemble, explained = fit_ensemble(
        inputs, factors, allowed, targets, training.masks, roots**2, runner
    )
    return replace(model, ensemble=ensemble, held_out=(model.held_out[0], explained))


def _offered_features(training: Training, fits: list[Slopes]) -> tuple[Indices, Mask]:
    """The features, and those that each fit may use, since its own samples chose them."""
    count, n_covariates = training.codings.shape[1], training.covariates.shape[1]
    is_locus = np.array([fit.chances > LIKELY for fit in fits])
    has_dominance = np.ptp(training.codings[1], axis=1) > 0
    dominance = (is_locus | training.candidates.chosen[1]) & has_dominance
    loci = np.flatnonzero(is_locus[-1])
    strongest = loci[np.argsort(-np.abs(fits[-1].means[loci]), kind="stable")[: MOST_PARTNERS[0]]]
    covariates = 2 * count + np.arange(n_covariates)
    partners = [*strongest, *covariates[: MOST_PARTNERS[1]]]
    others = [(covariate, second) for covariate in covariates for second in (ALONE, covariate)]
    others += combinations(partners, 2)
    used = np.flatnonzero(dominance.any(axis=0))
    factors = np.array([*((count + place, ALONE) for place in used), *others], np.int64)
    # Main effects chose the products, so they owe nothing to the samples that judge them.
    return factors, np.hstack([dominance[:, used], np.ones((len(fits), len(others)), bool)])
