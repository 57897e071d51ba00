"""The whole-genome model as the background of the tests: its prediction without each group."""

from dataclasses import dataclass, replace

import numpy as np

from snpgrove.cohort.filters import Thresholds
from snpgrove.cohort.model import Trait
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.centring import centred
from snpgrove.null.choices import Choice
from snpgrove.null.codings import centred_codings
from snpgrove.null.covariance import covariance_of, fit_covariance
from snpgrove.null.design import GENOME, SampleDesign
from snpgrove.null.heritability import axis_multiples
from snpgrove.null.missing_calls import Filler
from snpgrove.null.whitening import Whitener
from snpgrove.null.whole_genome.candidates import MOST_CELLS, find_candidates
from snpgrove.null.whole_genome.genome_model import LIKELY, GenomeModel, Training, fit_genome_model
from snpgrove.null.whole_genome.slopes import Slopes
from snpgrove.numerics.arrays import Floats, Indices, Mask, evenly_spaced, random_stream
from snpgrove.options import Options

FOLDS = 5
FEWEST_SAMPLES = 50  # with fewer, no fold can judge a model
MOST_SEARCHED = 300_000
SAMPLED_MARKERS = 384
# A variant this close to a candidate in another group may be that locus, misplaced on the map.
MISPLACED_R_SQUARED = 0.5
NEGLIGIBLE_CHANCE = 0.02


@dataclass(frozen=True)
class Background:
    model: GenomeModel
    predictions: Floats  # (groups + 1, samples): without each group, and last with all of them
    main_effects: Floats  # the last, less its interactions that involve a variant
    uncertainty: Floats  # a draw of the slopes' posterior error
    explained: dict[str, float] | None  # out of sample, as shares of the trait's variance
    choices: list[Choice]


def fit_background(
    trait: Trait,
    design: SampleDesign,
    residual: Floats,
    pool: Indices,
    options: Options,
    runner: Runner,
) -> Background:
    """`residual` is the trait less its mean, or less its risk given the covariates."""
    if options.background == "none" or design.fixed.degrees_of_freedom < FEWEST_SAMPLES:
        zeros = np.zeros((len(design.groups) + 1, design.n_samples), np.float32)
        choices = [Choice("background", "none")]
        return Background(GenomeModel.empty(), zeros, zeros[0], zeros[0], None, choices)
    training = _gather(trait, design, residual, evenly_spaced(pool, MOST_SEARCHED), options, runner)
    training = _given_loci(design, training, residual)
    model = fit_genome_model(training, runner, with_trees=options.background == "auto")
    everything = np.ones((1, len(model.variants)), bool)
    inputs = model.inputs(training.codings, training.covariates)
    explained = _explained(trait, design, residual, model)
    return Background(
        model=model,
        predictions=_predictions(model, design, training, inputs),
        main_effects=model.predict(inputs, everything, interactions=False)[0],
        uncertainty=_errors(model.slopes) @ training.codings[0],
        explained=explained,
        choices=[_describe(model, explained, options.background)],
    )


def _gather(
    trait: Trait,
    design: SampleDesign,
    residual: Floats,
    pool: Indices,
    options: Options,
    runner: Runner,
) -> Training:
    # The stream is fixed, so that the single-variant tests do not depend on --seed.
    folds = random_stream(0, "folds").permutation(design.n_samples) % FOLDS
    masks = folds != np.arange(FOLDS + 1)[:, None]
    whitener = _ancestry_whitener(design, residual, with_axes=False)
    outcomes = _fold_outcomes(whitener, residual, masks)
    source, thresholds = design.source, Thresholds(options.maf, options.geno)
    candidates = find_candidates(source, whitener, masks * outcomes, pool, thresholds, runner)
    block = source.read(candidates.variants)
    filler = Filler.of(design.fixed, design.subspaces[GENOME] if design.subspaces else None)
    codings = filler.fill(centred_codings(block), block)
    sampled = evenly_spaced(design.markers, min(SAMPLED_MARKERS, MOST_CELLS // design.n_samples))
    markers = centred(source.read(sampled))
    return Training(candidates, codings, markers, trait.covariates, outcomes, whitener, masks)


def _fold_outcomes(whitener: Whitener, residual: Floats, masks: Mask) -> Floats:
    return np.array([whitener.as_trained(whitener.whiten(residual), mask) for mask in masks])


def _given_loci(design: SampleDesign, training: Training, residual: Floats) -> Training:
    """With the structure estimated again, since at first large loci pass for part of it.

    Only now may an axis have a variance of its own, which before would have swallowed them.
    """
    slopes = fit_genome_model(training, Runner(), with_trees=False).slopes
    # Many doubtful slopes could together stand for an axis, so only the likely ones are taken out.
    is_locus = slopes.chances > LIKELY
    left = residual + (is_locus * (_errors(slopes) - slopes.means)) @ training.codings[0]
    whitener = _ancestry_whitener(design, left, with_axes=True)
    outcomes = _fold_outcomes(whitener, residual, training.masks)
    return replace(training, whitener=whitener, outcomes=outcomes)


def _errors(slopes: Slopes) -> Floats:
    """As large as the slopes' posterior errors, with random signs."""
    signs = random_stream(0, "slope errors").choice([-1, 1], len(slopes.means))
    return signs * np.sqrt(slopes.variances)


def _ancestry_whitener(design: SampleDesign, residual: Floats, *, with_axes: bool) -> Whitener:
    """Takes away what ancestry and relatives explain, so that no term can stand in for them.

    In a large cohort it only flattens the trait to its noise along each of the kinship's axes.
    """
    adjusted = design.fixed.whiten(residual)
    if design.is_exact or not design.subspaces:
        components = fit_covariance(design, adjusted[None], Runner(), with_axes=with_axes)
        return covariance_of(design, components).whitener(GENOME)
    genome = design.subspaces[GENOME]
    axes = genome.basis[: len(genome.axes)]
    squares = (axes @ adjusted) ** 2
    noise = (adjusted @ adjusted - squares.sum()) / (design.fixed.degrees_of_freedom - len(axes))
    kept = axis_multiples(squares / max(noise, 1e-30), genome.values[: len(axes)])[0] ** -0.5
    matters = kept < 0.95
    return design.fixed.shrinking(axes[matters], kept[matters])


def _predictions(
    model: GenomeModel, design: SampleDesign, training: Training, inputs: Floats
) -> Floats:
    """Without each group, and last with all of them."""
    rows = training.whitener.apply(training.codings[0].copy())
    gram = (rows @ rows.T).astype(np.float64)
    kept = np.vstack([~_touches(design, model.variants, gram).T, np.ones(len(gram), bool)])
    handed_over = np.array([_handed_over(model.slopes, gram, own) for own in kept], np.float32)
    predictions = model.predict(inputs, kept) + handed_over @ training.codings[0]
    # Missing calls were predicted from every chromosome, which would bring the tested one back.
    used = model.used(NEGLIGIBLE_CHANCE)
    block = design.source.read(model.variants[used])
    if design.subspaces and not block.min(initial=0) >= 0:
        codings = training.codings.copy()
        for group, space in enumerate(design.subspaces[:GENOME]):
            codings[:, used] = Filler.of(design.fixed, space).fill(centred_codings(block), block)
            own = model.predict(model.inputs(codings, training.covariates), kept[[group]])
            predictions[group] = own[0] + handed_over[group] @ codings[0]
    return predictions.astype(np.float32)


def _touches(design: SampleDesign, variants: Indices, gram: Floats) -> Mask:
    """(variants, groups): whether a term of the variant could take from a locus in the group."""
    squares, groups = np.diag(gram), design.groups
    is_copy = gram**2 > MISPLACED_R_SQUARED * np.outer(squares, squares)
    homes = groups.labels[variants, None] == np.arange(len(groups))
    return groups.leaving_out(variants) | (is_copy @ homes)


def _handed_over(slopes: Slopes, gram: Floats, kept: Mask) -> Floats:
    """What the kept slopes gain when they are refitted without the others.

    Left as they are, they would remember the dropped variants, and inflate their tests.
    """
    active, gains = kept & (slopes.chances > NEGLIGIBLE_CHANCE), np.zeros(len(kept))
    penalties = np.diag(gram)[active] * (1 / slopes.chances[active] - 1 + NEGLIGIBLE_CHANCE)
    freed = gram[active] @ (slopes.means * ~kept)
    gains[active] = np.linalg.solve(gram[np.ix_(active, active)] + np.diag(penalties), freed)
    return gains


def _explained(
    trait: Trait, design: SampleDesign, residual: Floats, model: GenomeModel
) -> dict[str, float]:
    fixed = design.fixed
    total = float(np.sum(fixed.scaling.apply((trait.values - trait.values.mean())[None]) ** 2))
    adjusted = fixed.whiten(residual)
    left = float(adjusted @ adjusted)
    # Each fitted column costs about twice its degree of freedom in new samples.
    left_out_of_sample = left * ((design.n_samples - 1) / fixed.degrees_of_freedom) ** 2
    slopes, trees = model.held_out
    return {
        "covariates": float(max(1 - left_out_of_sample / total, 0)) * (not fixed.only_centres),
        "slopes": float(slopes / total),
        "trees": float(trees / total),
        "effective_samples": round(design.n_samples / max(1 - (slopes + trees) / left, 0.01)),
    }


def _describe(model: GenomeModel, explained: dict[str, float], name: str) -> Choice:
    parts = "Bayesian shrunken slopes for the additive effects"
    parts += " and boosted trees for dominance and interactions" * (name == "auto")
    method = f"A whole-genome model, with {parts}, was chosen by {FOLDS}-fold cross-validation."
    if not any(model.held_out):
        reason = f"{method} It predicted nothing in held-out samples, and was left out."
        return Choice("background", name, reason)
    trees = f" and its trees {explained['trees']:.1%}" * (name == "auto")
    reason = (
        f"{method} In held-out samples, its slopes explained {explained['slopes']:.1%} of the "
        f"trait's variance{trees}. Before a chromosome or region was tested, the model's "
        "prediction without it was subtracted from the trait."
    )
    return Choice("background", name, reason)
