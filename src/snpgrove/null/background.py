"""What traits with the same samples and covariates have in common."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.ancestry.inference import Ancestry
from snpgrove.ancestry.strata import ancestry_neighbourhoods, ancestry_strata
from snpgrove.cohort.filters import usable_variants
from snpgrove.cohort.model import Cohort, Trait
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import GenotypeSource, Selection
from snpgrove.null.fixed_effects import FEWEST_DEGREES_OF_FREEDOM, fixed_covariates
from snpgrove.null.groups import Groups, chromosome_groups
from snpgrove.null.heritability import Spread, kinship_spread
from snpgrove.null.heterozygosity import Heterozygosity, survey_heterozygosity
from snpgrove.null.kinship import MOST_MARKERS, Kinship, Spectrum
from snpgrove.null.relatives import Relatives, find_relatives
from snpgrove.null.solver import Solver
from snpgrove.numerics.arrays import Floats, Indices, Mask, evenly_spaced
from snpgrove.options import Options

Value = TypeVar("Value")

# A shorter --structure-extract list is a panel for ancestry, and too coarse for the kinship.
FEWEST_LISTED_MARKERS = 1000
MOST_EXACT_RELATED = 3000


@dataclass(frozen=True)
class Markers:
    """The variants for the kinship, and what they show of heterozygosity. All traits share them."""

    variants: Indices
    heterozygosity: Heterozygosity


@dataclass(frozen=True)
class Background:
    key: str
    source: GenotypeSource  # over the traits' samples
    covariates: Floats  # the axes first
    sexes: Floats  # indicators of one X or Z, then of sex; all 0 when there is no X
    adjustment: Adjustment  # for the covariates
    x_adjustment: Adjustment  # also for sex, as recorded or as X shows it
    adjusts_heterozygosity: bool
    strata: Indices
    neighbourhoods: Indices
    kinship: Kinship  # its adjustment holds the fixed effects of the tests
    x_fixed_effects: Adjustment
    groups: Groups
    fixed_axes: int | None = None  # in families and lines, how many are fixed effects
    _known: dict[str, Any] = field(default_factory=dict, init=False)

    @property
    def is_male(self) -> Mask:
        return self.sexes[:, 0] > 0

    @property
    def spectrum(self) -> Spectrum:
        """For tasks, after `decompose`."""
        return self._known["kinship"]

    def decompose(self, runner: Runner) -> Spectrum:
        return self._once("kinship", Kinship.decompose, runner)

    def spread(self, runner: Runner) -> Spread:
        return self._once("spread", kinship_spread, runner)

    def shows_families(self, runner: Runner) -> bool:
        """And has few enough samples for the exact mixed model."""
        return self.source.n_samples <= MOST_EXACT_RELATED and self.spread(runner).shows_relatives

    def relatives(self, runner: Runner) -> Relatives:
        return self._once("relatives", find_relatives, runner)

    def solver(self, runner: Runner) -> Solver:
        return Solver(self.kinship, self._once("windows", Kinship.windows, runner))

    def _once(
        self, name: str, compute: Callable[[Kinship, Runner], Value], runner: Runner
    ) -> Value:
        """Computed when a trait first needs it."""
        if name not in self._known:
            self._known[name] = runner.stage(
                f"{name}-{self.key}", lambda: compute(self.kinship, runner)
            )
        return self._known[name]


def survey_markers(cohort: Cohort, options: Options, runner: Runner) -> Markers:
    candidates = cohort.structure_variants
    if options.structure_extract is not None and len(candidates) < FEWEST_LISTED_MARKERS:
        candidates = np.union1d(candidates, np.flatnonzero(~cohort.sex_linked & ~cohort.is_haploid))
    spread = evenly_spaced(candidates, 3 * MOST_MARKERS)
    variants = evenly_spaced(usable_variants(cohort.source, spread, options, runner), MOST_MARKERS)
    return Markers(variants, survey_heterozygosity(cohort, variants, runner))


def background_key(trait: Trait) -> str:
    return hashlib.sha256(trait.samples.tobytes() + trait.covariates.tobytes()).hexdigest()[:16]


def build_background(
    cohort: Cohort,
    trait: Trait,
    ancestry: Ancestry,
    markers: Markers,
    options: Options,
) -> Background:
    everyone = len(trait.samples) == cohort.source.n_samples
    source = cohort.source if everyone else Selection(cohort.source, trait.samples)
    covariates = fixed_covariates(trait, ancestry)
    rates = _heterozygosity_covariate(trait, covariates, markers, options)
    covariates = np.column_stack([covariates, *rates])
    sexes = np.column_stack([cohort.is_single, cohort.sexes])[trait.samples]
    adjustment, x_adjustment = adjustments(covariates, sexes)
    axes = ancestry.axes[trait.samples] * ancestry.lengths
    # Males' genotypes vary more on X, so it matters there whether their trait does too.
    strata = 2 * ancestry_strata(axes) + (sexes[:, 0] > 0)
    return Background(
        key=background_key(trait),
        source=source,
        covariates=covariates,
        sexes=sexes,
        adjustment=adjustment,
        x_adjustment=x_adjustment,
        adjusts_heterozygosity=bool(rates),
        strata=np.unique(strata, return_inverse=True)[1],
        neighbourhoods=ancestry_neighbourhoods(axes),
        kinship=Kinship(source, adjustment, markers.variants),
        x_fixed_effects=x_adjustment,
        groups=chromosome_groups(cohort.chromosomes, markers.variants),
    )


def _heterozygosity_covariate(
    trait: Trait, covariates: Floats, markers: Markers, options: Options
) -> list[Floats]:
    """One column or none."""
    adjustment = Adjustment.for_covariates(covariates)
    if not options.may_be_mixed or adjustment.degrees_of_freedom <= FEWEST_DEGREES_OF_FREEDOM:
        return []
    rates = markers.heterozygosity.covariate(trait.samples, adjustment)
    return [] if rates is None else [rates]


def adjustments(covariates: Floats, sexes: Floats) -> tuple[Adjustment, Adjustment]:
    """For the autosomes and for X."""
    autosomes = Adjustment.for_covariates(covariates)
    if not sexes.any():
        return autosomes, autosomes
    return autosomes, Adjustment.for_covariates(np.hstack([covariates, sexes]))
