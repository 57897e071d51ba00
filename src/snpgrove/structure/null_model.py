"""A trait under the null hypothesis: fixed effects, noise and, if needed, a polygenic term."""

from dataclasses import dataclass, replace

import numpy as np

from snpgrove.arrays import Floats
from snpgrove.cohort.model import Trait
from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.options import Options
from snpgrove.structure.background import RELATED_AXES, Background
from snpgrove.structure.fixed_effects import fit_fixed_effects
from snpgrove.structure.heritability import (
    FEWEST_MARKERS,
    Heritability,
    exact_heritability,
    lanczos_heritability,
    survey_kinship,
)
from snpgrove.structure.mixed import IterativeSolution, decorrelate, solve_iteratively
from snpgrove.structure.noise import Noise, binary_noise, quantitative_noise

# Among unrelated people V⁻¹ shrinks all variants alike, so the exact solution soon adds nothing.
MOST_EXACT_UNRELATED = 1000
# A lenient one-sided 10% test: a needless mixed model costs time, a missing one false hits.
EXCESS_THRESHOLD = 1.28


@dataclass(frozen=True)
class NullModel:
    structure: str  # the correction used, with `auto` resolved
    residual: Floats  # of the fixed effects, with a mean square of 1
    unit: float  # the size of 1 on that scale, in the trait's own units
    risks: Floats | None  # fitted under the logit link
    noise: Noise
    kinship_excess: float | None = None
    heritability: Heritability | None = None
    solution: IterativeSolution | None = None  # for a mixed model that is not solved exactly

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
    if background.leaves_axes_to_kinship:
        return _add_polygenic_term(model, background, is_exact=True, runner=runner)
    survey = survey_kinship(kinship, model.residual, runner)
    if options.structure == "auto":
        model = replace(model, kinship_excess=survey.excess)
        if survey.excess < EXCESS_THRESHOLD:
            return replace(model, structure="pca")
    is_exact = survey.is_small_and_related or len(model.residual) <= MOST_EXACT_UNRELATED
    return _add_polygenic_term(model, background, is_exact, runner)


def describe_null_model(model: NullModel, background: Background, options: Options) -> str:
    """The correction that was used and, under `auto`, why."""
    text = f"correction for structure: {model.structure}"
    if model.kinship_excess is not None:
        follows = "does not follow" if model.heritability is None else "follows"
        text += f", as the trait {follows} the kinship beyond the axes"
        text += f" (z = {model.kinship_excess:.1f})"
    elif background.leaves_axes_to_kinship:
        text += f", with the first {RELATED_AXES} axes, as the samples are families or lines"
    elif options.structure == "auto":
        text += f", as a kinship needs {FEWEST_MARKERS} usable variants"
    if background.adjusts_heterozygosity:
        text += "; genome-wide heterozygosity is a covariate, as samples differ in it"
    if model.heritability is not None:
        text += f"; the kinship explains {model.heritability.share:.0%} of the remaining variance"
    if model.binomial_variance is None and model.noise.variances is not None:
        text += "; the tests allow for variance that differs between groups of samples"
    return text + "."


def _fixed_effects(trait: Trait, background: Background, options: Options) -> NullModel:
    residual, risks = fit_fixed_effects(trait, background.adjustment, options)
    unit = float(residual.std())
    noise = _noise(residual / unit, background) if risks is None else binary_noise(risks)
    return NullModel(options.structure, residual / unit, unit, risks, noise)


def _add_polygenic_term(
    model: NullModel, background: Background, is_exact: bool, runner: Runner
) -> NullModel:
    kinship, residual, solution = background.kinship, model.residual, None
    if is_exact:
        spectrum = background.decompose(runner)
        degrees = background.adjustment.degrees_of_freedom
        heritability = exact_heritability(spectrum, residual, degrees)
        decorrelated = decorrelate(spectrum, heritability.ratio, residual)
    else:
        heritability = lanczos_heritability(kinship, residual, runner)
        groups = background.groups
        solution = solve_iteratively(kinship, groups, heritability.ratio, residual, runner)
        decorrelated = solution.outcomes.mean(axis=0, dtype=np.float64)
        factor = background.find_relatives(runner).variance_factor(decorrelated)
        observed = factor * (decorrelated @ decorrelated) / (decorrelated @ residual)
        solution = replace(solution, ratios=np.maximum(solution.ratios, observed))
    if model.binomial_variance is None:
        # The kinship already accounts for some differences in variance; they must not count twice.
        model = replace(model, noise=_noise(decorrelated, background))
    return replace(model, structure="mixed", heritability=heritability, solution=solution)


def _noise(residual: Floats, background: Background) -> Noise:
    """Fitting shrinks the residuals of samples with high leverage, which is undone here."""
    design = background.adjustment.design
    kept = np.maximum(1 - np.vecdot(design, design), 0.05)
    return quantitative_noise(residual / np.sqrt(kept), background.strata)
