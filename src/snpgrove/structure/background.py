"""What traits with the same samples and covariates have in common."""

import hashlib
from dataclasses import dataclass, field

import numpy as np

from snpgrove.arrays import Floats, Indices, evenly_spaced
from snpgrove.cohort.filters import usable_variants
from snpgrove.cohort.model import Cohort, Trait
from snpgrove.execution.runner import Runner
from snpgrove.io.source import GenotypeSource, Selection
from snpgrove.options import Options
from snpgrove.structure.adjustment import Adjustment
from snpgrove.structure.ancestry import Ancestry
from snpgrove.structure.fixed_effects import FEWEST_DEGREES_OF_FREEDOM, fixed_covariates
from snpgrove.structure.groups import Groups, chromosome_groups
from snpgrove.structure.heterozygosity import Heterozygosity, survey_heterozygosity
from snpgrove.structure.kinship import MOST_MARKERS, Kinship, Spectrum
from snpgrove.structure.relatives import Relatives, find_relatives
from snpgrove.structure.strata import ancestry_strata

# A shorter --structure-extract list is a panel for ancestry, and too coarse for the kinship.
FEWEST_LISTED_MARKERS = 1000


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
    adjusts_heterozygosity: bool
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
    cohort: Cohort, trait: Trait, ancestry: Ancestry, markers: Markers, options: Options
) -> Background:
    everyone = len(trait.samples) == cohort.source.n_samples
    source = cohort.source if everyone else Selection(cohort.source, trait.samples)
    covariates = fixed_covariates(trait, ancestry)
    adjustment = Adjustment.for_covariates(covariates)
    rates = None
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
        adjusts_heterozygosity=rates is not None,
        strata=strata,
        kinship=Kinship(source, adjustment, markers.variants),
        groups=chromosome_groups(cohort.chromosomes, markers.variants),
    )


def _sexes(cohort: Cohort, heterozygosity: Heterozygosity) -> Floats:
    """Indicators of male, by the record or else by X, and of a recorded female. 0 without X."""
    codes = cohort.samples["SEX"].to_numpy()
    is_male = np.where(codes == 0, heterozygosity.haploid, codes == 1)
    return np.column_stack([is_male, codes == 2]) * float(heterozygosity.on_x.any())
