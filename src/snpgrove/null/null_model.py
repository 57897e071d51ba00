"""A trait under the null hypothesis: fixed effects, noise and, if needed, a polygenic term."""

from dataclasses import dataclass, replace

import numpy as np

from snpgrove.cohort.model import Trait
from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.null.background import Background
from snpgrove.null.fixed_effects import fit_fixed_effects
from snpgrove.null.heritability import (
    FEWEST_MARKERS,
    MOST_HERITABILITY,
    Heritability,
    exact_heritability,
    fit_columns,
    kinship_excess,
    lanczos_heritability,
)
from snpgrove.null.mixed import IterativeSolution, decorrelate, solve_iteratively
from snpgrove.null.noise import (
    Noise,
    binary_noise,
    quantitative_noise,
    with_neighbourhoods,
    with_predictions,
)
from snpgrove.numerics.arrays import Floats
from snpgrove.options import Options

# Among unrelated people V⁻¹ shrinks all variants alike, so the exact solution soon adds nothing.
MOST_EXACT_UNRELATED = 1000
# A lenient one-sided 10% test: a needless mixed model costs time, a missing one false hits.
EXCESS_THRESHOLD = 1.28


@dataclass(frozen=True)
class NullModel:
    structure: str  # the correction used, with `auto` resolved
    residual: Floats  # of the fixed effects; its mean square is 1 once the axes are removed
    unit: float  # the size of 1 on that scale, in the trait's own units
    risks: Floats | None  # fitted under the logit link
    noise: Noise
    kinship_excess: float | None = None
    heritability: Heritability | None = None
    solution: IterativeSolution | None = None  # for a mixed model that is not solved exactly
    cofactors: Floats | None = None  # adjusted variants, one in each row, as more fixed effects

    @property
    def binomial_variance(self) -> float | None:
        return None if self.risks is None else float(np.mean(self.risks * (1 - self.risks)))

    @property
    def needs_spectrum(self) -> bool:
        return self.heritability is not None and self.solution is None


def fit_null_model(
    trait: Trait, background: Background, options: Options, runner: Runner
) -> NullModel:
    model = _fixed_effects(trait, background, options)
    if not options.may_be_mixed:
        return model
    kinship = background.kinship
    if len(kinship.markers) < FEWEST_MARKERS:
        if options.structure == "auto":
            return replace(model, structure="pca")
        raise InputError(
            f"A mixed model needs at least {FEWEST_MARKERS} usable variants for the kinship, "
            f"but there are {len(kinship.markers)}. Give more variants, or use --structure pca."
        )
    if background.fixed_axes is not None:
        return _exact_mixed_model(_with_axes_restored(model, trait, background), background, runner)
    if options.structure == "auto":
        excess = kinship_excess(kinship, background.spread(runner), model.residual, runner)
        model = replace(model, kinship_excess=excess)
        if excess < EXCESS_THRESHOLD:
            return replace(model, structure="pca")
    if len(model.residual) <= MOST_EXACT_UNRELATED or background.shows_families(runner):
        return _exact_mixed_model(model, background, runner)
    return _iterative_mixed_model(model, background, runner)


def with_cofactors(model: NullModel, cofactors: Floats, background: Background) -> NullModel:
    """An exact mixed model's heritability and noise, estimated again given these rows."""
    if not len(cofactors):
        return model
    degrees = background.kinship.adjustment.degrees_of_freedom - len(cofactors)
    heritability, products = fit_columns(background.spectrum, model.residual, cofactors, degrees)
    effects = np.linalg.solve(products[:-1, :-1], products[:-1, -1])
    rest = replace(model, residual=model.residual - effects @ cofactors)
    refitted = _with_heritability(rest, heritability, background)
    return replace(refitted, residual=model.residual, cofactors=cofactors)


def describe_null_model(model: NullModel, background: Background, options: Options) -> str:
    """The correction that was used and, under `auto`, why."""
    text = f"correction for structure: {model.structure}"
    if model.kinship_excess is not None:
        follows = "does not follow" if model.heritability is None else "follows"
        text += f", as the trait {follows} the kinship beyond the axes"
        text += f" (z = {model.kinship_excess:.1f})"
    elif (count := background.fixed_axes) is not None:
        text += f", as the samples are families or lines (axes kept as fixed effects: {count})"
    elif options.structure == "auto":
        text += f", as a kinship needs {FEWEST_MARKERS} usable variants"
    if background.adjusts_heterozygosity:
        text += "; genome-wide heterozygosity is a covariate, as samples differ in it"
    if model.heritability is not None:
        text += f"; the kinship explains {model.heritability.share:.0%} of the remaining variance"
        text += ", the most allowed" * (model.heritability.share == MOST_HERITABILITY)
    if model.binomial_variance is None and model.noise.variances is not None:
        text += "; the tests allow for variance that differs between groups of samples"
    return text + "."


def _fixed_effects(trait: Trait, background: Background, options: Options) -> NullModel:
    residual, risks = fit_fixed_effects(trait, background.adjustment, options)
    unit = float(residual.std())
    noise = _noise(residual / unit, risks, background)
    return NullModel(options.structure, residual / unit, unit, risks, noise)


def _with_axes_restored(model: NullModel, trait: Trait, background: Background) -> NullModel:
    """The residual with its part along any axes that are not fixed effects."""
    held = background.kinship.adjustment.residuals(trait.values)
    along_axes = held - background.adjustment.residuals(held)
    return replace(model, residual=model.residual + along_axes / model.unit)


def _exact_mixed_model(model: NullModel, background: Background, runner: Runner) -> NullModel:
    spectrum = background.decompose(runner)
    degrees = background.kinship.adjustment.degrees_of_freedom
    heritability = exact_heritability(spectrum, model.residual, degrees)
    return _with_heritability(model, heritability, background)


def _with_heritability(
    model: NullModel, heritability: Heritability, background: Background
) -> NullModel:
    decorrelated = decorrelate(background.spectrum, heritability.ratio, model.residual)
    outcome = decorrelate(background.spectrum, heritability.ratio, decorrelated)
    return _as_mixed(replace(model, heritability=heritability), decorrelated, outcome, background)


def _iterative_mixed_model(model: NullModel, background: Background, runner: Runner) -> NullModel:
    residual, solver = model.residual, background.solver(runner)
    heritability = lanczos_heritability(background.kinship, residual, runner)
    solution = solve_iteratively(solver, background.groups, heritability.ratio, residual, runner)
    decorrelated = solution.outcomes.mean(axis=0, dtype=np.float64)
    factor = background.relatives(runner).variance_factor(decorrelated)
    observed = factor * (decorrelated @ decorrelated) / (decorrelated @ residual)
    solution = replace(solution, ratios=np.maximum(solution.ratios, observed))
    model = replace(model, heritability=heritability, solution=solution)
    return _as_mixed(model, decorrelated, decorrelated, background)


def _as_mixed(
    model: NullModel, decorrelated: Floats, outcome: Floats, background: Background
) -> NullModel:
    """The kinship already accounts for some differences in variance; they must not count twice."""
    noise = _noise(decorrelated, model.risks, background)
    noise = with_predictions(noise, model.residual, outcome, background.strata)
    return replace(model, structure="mixed", noise=noise)


def _noise(residual: Floats, risks: Floats | None, background: Background) -> Noise:
    if risks is not None:  # they stand in for variances by stratum, so all samples are one stratum
        strata = np.zeros_like(background.strata)
        return with_neighbourhoods(binary_noise(risks), residual, strata, background.neighbourhoods)
    # Fitting shrinks the residuals of samples with high leverage, which is undone here.
    design = background.kinship.adjustment.design
    residual = residual / np.sqrt(np.maximum(1 - np.vecdot(design, design), 0.05))
    noise = quantitative_noise(residual, background.strata)
    return with_neighbourhoods(noise, residual, background.strata, background.neighbourhoods)
