"""What traits with the same samples and covariates have in common."""

import hashlib
from dataclasses import dataclass, field

import numpy as np

from snpgrove.arrays import Floats, Indices, evenly_spaced
from snpgrove.cohort.filters import usable_variants
from snpgrove.cohort.model import Cohort, Trait
from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.io.source import GenotypeSource, Selection
from snpgrove.options import Options
from snpgrove.structure.adjustment import Adjustment
from snpgrove.structure.ancestry import Ancestry
from snpgrove.structure.groups import Groups, chromosome_groups
from snpgrove.structure.kinship import MOST_MARKERS, Kinship, Spectrum
from snpgrove.structure.relatives import Relatives, find_relatives
from snpgrove.structure.strata import ancestry_strata

FEWEST_DEGREES_OF_FREEDOM = 3


@dataclass
class Background:
    key: str
    source: GenotypeSource  # over the traits' samples
    adjustment: Adjustment
    x_adjustment: Adjustment  # also for sex, where it is known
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


def kinship_candidates(cohort: Cohort, options: Options, runner: Runner) -> Indices:
    """Usable structure variants: all of them, or a spread that is ample for the kinship."""
    spread = evenly_spaced(cohort.structure_variants, 3 * MOST_MARKERS)
    return usable_variants(cohort.source, spread, options, runner)


def background_key(trait: Trait) -> str:
    return hashlib.sha256(trait.samples.tobytes() + trait.covariates.tobytes()).hexdigest()[:16]


def build_background(
    cohort: Cohort, trait: Trait, ancestry: Ancestry, candidates: Indices
) -> Background:
    everyone = len(trait.samples) == cohort.source.n_samples
    source = cohort.source if everyone else Selection(cohort.source, trait.samples)
    covariates = np.hstack([ancestry.covariates[trait.samples], trait.covariates])
    adjustment = Adjustment.for_covariates(covariates)
    if adjustment.degrees_of_freedom < FEWEST_DEGREES_OF_FREEDOM:
        raise InputError(
            f"Trait {trait.name} has {len(trait.samples)} usable samples, but its "
            f"{covariates.shape[1]} covariates and axes need at least "
            f"{covariates.shape[1] + 1 + FEWEST_DEGREES_OF_FREEDOM}. "
            "Use more samples, fewer covariates or a smaller --pcs."
        )
    markers = evenly_spaced(candidates, MOST_MARKERS)
    return Background(
        key=background_key(trait),
        source=source,
        adjustment=adjustment,
        x_adjustment=Adjustment.for_covariates(np.hstack([covariates, _sexes(cohort, trait)])),
        strata=ancestry_strata(ancestry.axes[trait.samples]),
        kinship=Kinship(source, adjustment, markers),
        groups=chromosome_groups(cohort.chromosomes, markers),
    )


def _sexes(cohort: Cohort, trait: Trait) -> Floats:
    """Indicators of male and female; those of unknown sex form a third class."""
    codes = cohort.samples["SEX"].to_numpy()[trait.samples]
    return (codes[:, None] == [1, 2]).astype(np.float64)
