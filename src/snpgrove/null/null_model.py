"""A trait under the null hypothesis: fixed effects, a whole-genome model, kinship and noise."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from snpgrove.cohort.model import Trait
from snpgrove.execution.runner import Runner
from snpgrove.null.choices import Choice
from snpgrove.null.codings import centred_codings
from snpgrove.null.covariance import Covariance, covariance_of, fit_covariance
from snpgrove.null.design import GENOME, SampleDesign
from snpgrove.null.fixed_effects import TraitMean
from snpgrove.null.heritability import MOST_HERITABILITY, Components
from snpgrove.null.local_model import LocalModel
from snpgrove.null.missing_calls import Filler
from snpgrove.null.noise import binary_noise, quantitative_noise
from snpgrove.null.whole_genome.background import Background, fit_background
from snpgrove.numerics.arrays import Floats, Indices, evenly_spaced
from snpgrove.options import Options

# No dispersion is taken to be below this share of what the covariates leave. Without it, a trait
# that genotypes determine would turn rounding errors and stray calls into loci.
LEAST_DISPERSION = 1e-3
GAIN_MARKERS = 16


@dataclass(frozen=True)
class Solution:
    """Some residuals of a trait, each solved under one group's covariance."""

    groups: Indices
    outcomes: Floats  # (residuals, samples) float32: V⁻¹ times each
    dispersions: Floats
    risks: Floats | None  # (residuals, samples), under the logit link
    gain: float  # x'V⁻¹x over a marker's whitened sum of squares


@dataclass(frozen=True)
class NullFit:
    """All that is estimated for a trait, as plain arrays that can be saved."""

    mean: TraitMean
    unit: float
    background: Background
    components: Components | None  # None without a mixed model
    solution: Solution  # for each group, then the genome


@dataclass(frozen=True)
class NullModel:
    trait: Trait
    design: SampleDesign
    fit: NullFit

    @property
    def covariance(self) -> Covariance:
        return covariance_of(self.design, self.fit.components)

    @property
    def is_mixed(self) -> bool:
        return self.fit.components is not None

    @property
    def varies_by_group(self) -> bool:
        return self.is_mixed or len(self.fit.background.model.variants) > 0

    @property
    def choices(self) -> list[Choice]:
        link = Choice("trait_link", "identity" if self.fit.mean.log_odds is None else "logit")
        return [*self.design.choices, link, *self.fit.background.choices, *_describe_kinship(self)]

    def local(self, group: int) -> LocalModel:
        """The model that tests a group's variants. GENOME's holds all of the whole-genome model."""
        return self._local(self.fit.solution, group)

    def given(self, predictions: Floats, groups: Indices, runner: Runner) -> list[LocalModel]:
        """Models in which each row of predictions stands for the whole-genome model's."""
        solution = _solve(self, predictions, groups, runner, self.design.markers[:0])
        solution = replace(solution, gain=self.fit.solution.gain)
        return [self._local(solution, row) for row in range(len(groups))]

    def _local(self, solution: Solution, row: int) -> LocalModel:
        design, group = self.design, int(solution.groups[row])
        whitener = self.covariance.whitener(group)
        outcome = whitener.shrink(solution.outcomes[row].astype(np.float64), -1)
        # Fitting shrinks the residuals of samples with high leverage, which is undone here.
        leverage = np.square(whitener.fixed_effects).sum(axis=0)
        predictions = self.fit.background.predictions
        signal = whitener.whiten(predictions[GENOME] - predictions[group])
        sizes, signal = np.array([outcome, signal]) / np.sqrt(np.maximum(1 - leverage, 0.05))
        risks = None if solution.risks is None else solution.risks[row].astype(np.float64)
        if risks is None:
            noise = quantitative_noise(sizes, design.partitions, signal)
        else:
            noise = binary_noise(sizes, risks, design.partitions, signal)
        modelled = solution.dispersions[row] * solution.gain
        return LocalModel(
            source=design.source,
            whitener=whitener,
            filler=Filler.of(whitener, design.subspaces[group] if design.subspaces else None),
            outcome=outcome.astype(np.float32),
            dispersion=max(float(modelled), design.relatives.score_variance(outcome)),
            gain=solution.gain,
            unit=self.fit.unit,
            noise=noise,
        )


def fit_null_model(
    trait: Trait, design: SampleDesign, pool: Indices, options: Options, runner: Runner
) -> NullFit:
    """`pool` holds the variants from which the whole-genome model may choose."""
    mean, nothing = TraitMean.fit(trait, design.covariates, options), design.sexes[:, :0]
    first, _ = mean.residual(np.zeros(design.n_samples), nothing)
    unit = float(design.fixed.whiten(first).std())
    background = fit_background(trait, design, first, pool, options, runner)
    groups = np.append(np.arange(len(design.groups)), GENOME)
    left, _ = _residuals(mean, design, background.predictions, groups)
    # What the model is unsure of stays in, or its overfitting would hide part of the heritability.
    adjusted = design.fixed.whiten(left + background.uncertainty) / unit
    components = fit_covariance(design, adjusted, runner, with_axes=options.pcs == "auto")
    unsolved = Solution(groups, background.predictions, np.ones(len(groups)), None, 1.0)
    null = NullModel(trait, design, NullFit(mean, unit, background, components, unsolved))
    is_whole = design.is_exact or components is None
    probes = evenly_spaced(design.markers, 0 if is_whole else GAIN_MARKERS)
    return replace(null.fit, solution=_solve(null, background.predictions, groups, runner, probes))


def null_model_of(
    trait: Trait, design: SampleDesign, options: Options, runner: Runner
) -> NullModel:
    """The whole-genome model may use any variant, so no p-value depends on what is scanned."""
    pool = np.arange(design.source.n_variants)
    fit = partial(fit_null_model, trait, design, pool, options, runner)
    return NullModel(trait, design, runner.stage(f"null-{trait.name}", fit))


def _solve(
    null: NullModel, predictions: Floats, groups: Indices, runner: Runner, probes: Indices
) -> Solution:
    """The probes are markers that measure the gain, in the same passes."""
    design, fit, count = null.design, null.fit, len(groups)
    extras = [design.extra_covariates(group) for group in groups]
    residuals, risks = _residuals(fit.mean, design, predictions, groups)
    markers = centred_codings(design.source.read(probes))[0]
    rows = design.fixed.whiten(np.vstack([residuals / fit.unit, markers]))
    owners = np.append(groups, design.groups.labels[probes])
    solved = null.covariance.solve(rows, owners, runner)
    forms = np.vecdot(rows, solved)
    degrees = design.fixed.degrees_of_freedom - np.array([_rank(extra) for extra in extras])
    return Solution(
        groups=groups,
        outcomes=solved[:count].astype(np.float32),
        dispersions=np.maximum(forms[:count] / np.maximum(degrees, 1), LEAST_DISPERSION),
        risks=risks,
        gain=_gain(null.covariance, markers, owners[count:], forms[count:]),
    )


def _residuals(
    mean: TraitMean, design: SampleDesign, predictions: Floats, groups: Indices
) -> tuple[Floats, Floats | None]:
    extras = map(design.extra_covariates, groups)
    residuals, risks = zip(*map(mean.residual, predictions, extras), strict=True)
    return np.array(residuals), None if risks[0] is None else np.array(risks, np.float32)


def _rank(columns: Floats) -> int:
    return int(np.linalg.matrix_rank(columns - columns.mean(axis=0))) if columns.size else 0


def _gain(covariance: Covariance, markers: Floats, groups: Indices, forms: Floats) -> float:
    pairs = zip(markers, groups, strict=True)
    squares = np.array([np.sum(covariance.whitener(g).whiten(row) ** 2) for row, g in pairs])
    varies = squares > 1
    return float(np.mean(forms[varies] / squares[varies])) if varies.any() else 1.0


def _describe_kinship(null: NullModel) -> list[Choice]:
    if (components := null.fit.components) is None:
        return [Choice("heritability", None)]
    capped = ", the most allowed" * (components.share == MOST_HERITABILITY)
    kinship = (
        f"In the linear mixed model, the kinship explained {components.share:.0%} of the variance "
        f"that remained{capped}."
    )
    variances = components.axis_variances[GENOME]
    values = null.design.subspaces[GENOME].values[: len(variances)]
    count = int(np.count_nonzero(variances > 1 + components.ratio * values))
    axes = (
        f"The trait varied more than relatedness predicts along {count} of the kinship's "
        f"{len(values)} leading principal components, and each such component was given a variance "
        "of its own."
    )
    return [
        Choice("heritability", components.share, kinship),
        Choice("followed_axes", count, axes * (count > 0)),
    ]
