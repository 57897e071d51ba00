"""What traits with the same samples and covariates have in common."""

import hashlib
from dataclasses import dataclass, field

import numpy as np

from snpgrove.arrays import Floats, Indices, Mask, evenly_spaced
from snpgrove.cohort.filters import usable_variants
from snpgrove.cohort.model import Cohort, Trait
from snpgrove.execution.runner import Runner
from snpgrove.io.source import GenotypeSource, Selection
from snpgrove.options import Options
from snpgrove.structure.adjustment import Adjustment
from snpgrove.structure.ancestry import Ancestry
from snpgrove.structure.fixed_effects import FEWEST_DEGREES_OF_FREEDOM, fixed_covariates
from snpgrove.structure.groups import Groups, chromosome_groups
from snpgrove.structure.heritability import FEWEST_MARKERS, MOST_EXACT_RELATED, survey_kinship
from snpgrove.structure.heterozygosity import Heterozygosity, survey_heterozygosity
from snpgrove.structure.kinship import MOST_MARKERS, Kinship, Spectrum
from snpgrove.structure.relatives import Relatives, find_relatives
from snpgrove.structure.strata import ancestry_strata

# A shorter --structure-extract list is a panel for ancestry, and too coarse for the kinship.
FEWEST_LISTED_MARKERS = 1000
# Among families and lines, later axes describe what the kinship does, and only absorb true effects.
RELATED_AXES = 5
INBRED_HETEROZYGOSITY = 0.05


@dataclass(frozen=True)
class Markers:
    """The variants for the kinship, and what they show of heterozygosity. All traits share them."""

    variants: Indices
    heterozygosity: Heterozygosity


@dataclass
class Background:
    key: str
    source: GenotypeSource  # over the traits' samples
    adjustment: Adjustment
    x_adjustment: Adjustment  # also for sex, as recorded or as X shows it
    is_male: Mask  # all False when there is no X
    adjusts_heterozygosity: bool
    leaves_axes_to_kinship: bool  # those after the first RELATED_AXES
    strata: Indices
    kinship: Kinship
    groups: Groups
    spectrum: Spectrum | None = field(default=None, init=False)
    _relatives: Relatives | None = field(default=None, init=False)

    def decompose(self, runner: Runner) -> Spectrum:
        """The kinship's spectrum, computed when a trait first needs it."""
        if self.spectrum is None:
            name = f"kinship-{self.key}"
            self.spectrum = runner.stage(name, lambda: self.kinship.decompose(runner))
        return self.spectrum

    def find_relatives(self, runner: Runner) -> Relatives:
        """Likewise."""
        if self._relatives is None:
            self._relatives = find_relatives(self.kinship, runner)
        return self._relatives


def survey_markers(cohort: Cohort, options: Options, runner: Runner) -> Markers:
    candidates = cohort.structure_variants
    if options.structure_extract is not None and len(candidates) < FEWEST_LISTED_MARKERS:
        candidates = np.union1d(candidates, np.flatnonzero(~cohort.on_x))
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
    runner: Runner,
) -> Background:
    everyone = len(trait.samples) == cohort.source.n_samples
    source = cohort.source if everyone else Selection(cohort.source, trait.samples)
    covariates = fixed_covariates(trait, ancestry)
    adjustment = Adjustment.for_covariates(covariates)
    n_axes, rates = ancestry.axes.shape[1], None
    leaves_axes = (
        options.may_be_mixed
        and options.pcs == "auto"
        and n_axes > RELATED_AXES
        and _is_families_or_lines(Kinship(source, adjustment, markers.variants), markers, runner)
    )
    if leaves_axes:
        covariates = np.delete(covariates, slice(RELATED_AXES, n_axes), axis=1)
        adjustment = Adjustment.for_covariates(covariates)
    if options.may_be_mixed and adjustment.degrees_of_freedom > FEWEST_DEGREES_OF_FREEDOM:
        rates = markers.heterozygosity.covariate(trait.samples, adjustment)
    if rates is not None:
        covariates = np.column_stack([covariates, rates])
        adjustment = Adjustment.for_covariates(covariates)
    sexes = _sexes(cohort, markers.heterozygosity)[trait.samples]
    strata = ancestry_strata(ancestry.axes[trait.samples])
    # Males' genotypes vary more on X, so it matters there whether their trait does too.
    strata = np.unique(2 * strata + (sexes[:, 0] > 0), return_inverse=True)[1]
    return Background(
        key=background_key(trait),
        source=source,
        adjustment=adjustment,
        x_adjustment=Adjustment.for_covariates(np.hstack([covariates, sexes])),
        is_male=sexes[:, 0] > 0,
        adjusts_heterozygosity=rates is not None,
        leaves_axes_to_kinship=leaves_axes,
        strata=strata,
        kinship=Kinship(source, adjustment, markers.variants),
        groups=chromosome_groups(cohort.chromosomes, markers.variants),
    )


def _is_families_or_lines(kinship: Kinship, markers: Markers, runner: Runner) -> bool:
    """And few enough for the exact mixed model, which sees whatever the axes leave."""
    n_samples = kinship.source.n_samples
    if len(kinship.markers) < FEWEST_MARKERS or n_samples > MOST_EXACT_RELATED:
        return False
    if np.median(markers.heterozygosity.halves) < INBRED_HETEROZYGOSITY:
        return True
    return survey_kinship(kinship, np.zeros(n_samples), runner).is_small_and_related


def _sexes(cohort: Cohort, heterozygosity: Heterozygosity) -> Floats:
    """Indicators of male, by the record or else by X, and of a recorded female. 0 without X."""
    codes = cohort.samples["SEX"].to_numpy()
    is_male = np.where(codes == 0, heterozygosity.haploid, codes == 1)
    return np.column_stack([is_male, codes == 2]) * float(heterozygosity.on_x.any())
