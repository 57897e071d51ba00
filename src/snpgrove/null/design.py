"""What traits with the same samples, covariates and weights have in common."""

import hashlib
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.ancestry.inference import Ancestry
from snpgrove.ancestry.strata import ancestry_partitions, ancestry_strata
from snpgrove.cohort.model import Cohort, Trait
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import GenotypeSource, Selection
from snpgrove.linkage.groups import Groups
from snpgrove.null.choices import Choice
from snpgrove.null.kinship import Kinship
from snpgrove.null.marker_survey import Markers
from snpgrove.null.relatives import Relatives, find_relatives
from snpgrove.null.subspaces import Subspace, all_directions, leading_directions
from snpgrove.null.whitening import Scaling, Whitener
from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.options import Options

GENOME = -1  # in place of a group: nothing is left out
# Up to here, decomposing each group's kinship costs no more than iterating.
MOST_EXACT = 600
FEWEST_DEGREES_OF_FREEDOM = 3


@dataclass(frozen=True)
class SampleDesign:
    key: str
    covariates: Floats  # (samples, columns): the fixed effects, less the intercept
    kinship: Kinship  # adjusted for those
    adjustment: Adjustment  # for those and every ancestry axis, by which LD is measured
    sexes: Floats  # (samples, columns): more fixed effects, for the sex-linked groups
    groups: Groups
    strata: Indices  # of like ancestry and sex, within which decoys are shuffled
    partitions: Indices  # (partitions, samples): labels among which the noise may differ
    choices: list[Choice]
    subspaces: list[Subspace]  # for each group, then the genome; none without a mixed model
    relatives: Relatives

    @property
    def n_samples(self) -> int:
        return self.source.n_samples

    @property
    def source(self) -> GenotypeSource:
        """Over the traits' samples."""
        return self.kinship.source

    @property
    def fixed(self) -> Whitener:
        return self.kinship.fixed

    @property
    def markers(self) -> Indices:
        return self.kinship.markers

    @property
    def left_out(self) -> Indices:
        """For each group, then the genome: the range of the markers that its kinship lacks."""
        return np.searchsorted(self.markers, np.vstack([self.groups.spans, [0, 0]]))

    @property
    def is_exact(self) -> bool:
        return self.n_samples <= MOST_EXACT

    def extra_covariates(self, group: int) -> Floats:
        is_sex_linked = group != GENOME and self.groups.sex_linked[group]
        return self.sexes if is_sex_linked else self.sexes[:, :0]


def design_key(trait: Trait) -> str:
    digest = hashlib.sha256(repr([factor.ratio for factor in trait.factors]).encode())
    levels = (factor.levels for factor in trait.factors)
    for values in (trait.samples, trait.covariates, trait.weights, *levels):
        digest.update(values.tobytes())
    return digest.hexdigest()[:16]


def build_design(
    cohort: Cohort,
    trait: Trait,
    ancestry: Ancestry,
    markers: Markers,
    options: Options,
    runner: Runner,
) -> SampleDesign:
    design = _fixed_design(cohort, trait, ancestry, markers, options)
    if not markers.correction.is_mixed:
        return design
    design = replace(design, kinship=design.kinship.holding())
    find = partial(_kinship_structure, design, runner)
    subspaces, relatives = runner.stage(f"kinship-{design.key}", find)
    return replace(design, subspaces=subspaces, relatives=relatives)


def fixed_covariates(trait: Trait, ancestry: Ancestry, markers: Markers) -> Floats:
    axes = ancestry.covariates[trait.samples] if markers.correction.fixes_axes else None
    return trait.covariates if axes is None else np.hstack([axes, trait.covariates])


def _fixed_design(
    cohort: Cohort, trait: Trait, ancestry: Ancestry, markers: Markers, options: Options
) -> SampleDesign:
    samples, correction = trait.samples, markers.correction
    own_axes = ancestry.covariates[samples] * correction.has_genome
    adjustment = Adjustment.for_covariates(np.hstack([own_axes, trait.covariates]))
    inbreeding: Floats = np.empty((len(samples), 0))
    if options.may_be_mixed and adjustment.degrees_of_freedom > FEWEST_DEGREES_OF_FREEDOM:
        inbreeding = markers.inbreeding(samples, adjustment)
    covariates = np.hstack([fixed_covariates(trait, ancestry, markers), inbreeding])
    scaling = Scaling(np.sqrt(trait.weights, dtype=np.float32), trait.factors)
    fixed = Whitener.for_fixed_effects(covariates, scaling)
    axes = ancestry.axes[samples] * ancestry.lengths * correction.has_genome
    # Genotypes on X vary more in the sex that has one copy, so it matters whether its trait does.
    sex = cohort.is_single[samples].astype(np.int64)
    strata = np.unique(2 * ancestry_strata(axes) + sex, return_inverse=True)[1]
    source = Selection(cohort.source, samples)
    return SampleDesign(
        key=design_key(trait),
        covariates=covariates,
        kinship=Kinship(source, fixed, markers.variants, markers.weights),
        adjustment=Adjustment.for_covariates(np.hstack([own_axes, covariates])),
        sexes=np.column_stack([cohort.is_single, cohort.sexes])[samples],
        groups=markers.groups,
        strata=strata,
        partitions=np.array([sex, strata, *ancestry_partitions(axes)]),
        choices=[*correction.choices, _describe_inbreeding(inbreeding.shape[1] > 0)],
        subspaces=[],
        relatives=Relatives.none(),
    )


def _describe_inbreeding(is_covariate: bool) -> Choice:
    reason = "Samples differed in genome-wide heterozygosity, so it was a covariate."
    return Choice("heterozygosity_covariate", is_covariate, reason * is_covariate)


def _kinship_structure(design: SampleDesign, runner: Runner) -> tuple[list[Subspace], Relatives]:
    if design.is_exact:
        return all_directions(design.kinship, design.left_out, runner), Relatives.none()
    subspaces = leading_directions(design.kinship, design.left_out, runner)
    return subspaces, find_relatives(design.kinship, subspaces[GENOME], runner)
