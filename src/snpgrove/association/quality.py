"""A trait's filters on each block of the scan, and its check of hits that rest on heterozygotes.

Miscalling moves calls into or out of the heterozygous class. Where it is more common in a batch
that also differs in the trait, it leaves two marks: the heterozygotes' mean lies outside those of
both homozygotes, and the sample departs from equilibrium. True overdominance leaves only the first,
and a recessive locus among chosen cases only the second.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, chdtri

from snpgrove.association.equilibrium import Equilibrium, SampleGroup, certain_counts
from snpgrove.cohort.filters import (
    HWE,
    LOW_INFO,
    ROUNDING,
    USABLE,
    Thresholds,
    dosage_quality,
    variant_errors,
)
from snpgrove.cohort.model import Cohort, Trait
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import GenotypeSource, Selection, blocks
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask, evenly_spaced
from snpgrove.options import Options

SURVEYED_MARKERS = 1000
F_SLACK = 0.02  # with the default --hwe, no variant fails for an F within 0.1 of the cohort's
EXAMINED_P = 1e-4  # a variant whose genotypic p is larger can mislead no one
# A mark counts if its chi-square reaches both this value and this share of the variant's own.
MARK_CHI_SQUARE, MARK_SHARE = 4.0, 0.05
LONE_MARK = 3  # times as much, for a departure to condemn a variant with no other like it
MOST_DOUBTFUL_LOCI = 2  # more, on different chromosomes, show a faulty batch
# A doubtful hit has both marks, an odd one only a departure. Both stand unless a batch is shown.
SOUND, ODD, DOUBTFUL, MISCALLED = range(4)


@dataclass(frozen=True)
class QualityControl:
    """Masks over variants are indexed by the variants' numbers in the cohort."""

    thresholds: Thresholds
    hwe: float
    min_info: float
    ploidy: int
    stated_info: Floats | None
    sex_linked: Mask
    sex_limited: Mask
    is_diploid: Mask
    n_carriers: int
    equilibrium: Equilibrium
    # For autosomes and for X: all diploid samples, then those that were not chosen as cases.
    groups: tuple[tuple[SampleGroup, SampleGroup], ...]

    def errors(self, block: Array, variants: Indices) -> Array:
        """Each variant's index in ERRCODES."""
        possible = np.where(self.sex_limited[variants], self.n_carriers, block.shape[1])
        codes = variant_errors(block, self.thresholds, possible)
        if self.min_info:
            is_poor = self._info(block, variants) < self.min_info - ROUNDING
            codes[(codes == USABLE) & is_poor] = LOW_INFO
        if self.hwe and self.equilibrium.is_population:
            codes[self._fails_equilibrium(block, variants, codes == USABLE)] = HWE
        return codes

    def verdicts(
        self, block: Array, variants: Indices, scores: Floats, covariance: Floats
    ) -> Array:
        """From the two codes' scores: SOUND to MISCALLED, negated for a lack of heterozygotes."""
        if not (self.hwe and len(block)):
            return np.full(len(block), SOUND)
        whole, unselected = self._departures(block, variants, 0)
        total, dominance, outside = heterozygote_statistics(scores, covariance)
        mark = np.maximum(MARK_CHI_SQUARE, MARK_SHARE * total)
        departs, is_unexplained = whole**2 > mark, unselected**2 > mark
        is_doubtful = departs & (outside**2 > MARK_CHI_SQUARE)
        # Too many heterozygotes in the cases alone is also what an overdominant risk gives.
        may_be_true = (outside > 0) & (whole > 0) & ~is_unexplained
        is_clear = (outside**2 > mark) & (whole**2 > LONE_MARK * MARK_CHI_SQUARE)
        is_miscalled = is_doubtful & is_clear & ~may_be_true
        if self.equilibrium.is_population:
            # An allele that drops out mimics a recessive effect, but not its equilibrium.
            is_miscalled |= (unselected**2 > LONE_MARK * mark) & (dominance**2 > mark)
        # A lack in the cases alone is no oddity: a recessive risk always gives it.
        is_odd = departs & (is_unexplained | (whole > 0))
        levels = np.select([is_miscalled, is_doubtful, is_odd], [MISCALLED, DOUBTFUL, ODD], SOUND)
        return np.sign(whole) * levels

    def _info(self, block: Array, variants: Indices) -> Floats:
        found = dosage_quality(block, self.ploidy)
        if self.stated_info is None:
            return found
        return np.where(np.isnan(stated := self.stated_info[variants]), found, stated)

    def _fails_equilibrium(self, block: Array, variants: Indices, usable: Mask) -> Indices:
        limit, everyone = chdtri(1, self.hwe), self.groups[0][0]
        # Ancestry and the controls can only excuse a variant, so few need more than their counts.
        crude = self.equilibrium.departures(certain_counts(block, everyone.members), 0, F_SLACK)
        rows = np.flatnonzero(usable & ((crude**2 > limit) | self.sex_linked[variants]))
        return rows[self._departures(block[rows], variants[rows], F_SLACK)[1] ** 2 > limit]

    def _departures(self, block: Array, variants: Indices, slack: float) -> Floats:
        """The z of all samples, and the z nearest 0 of any mixture of them with the controls.

        The population from which cases and controls were chosen is one of those mixtures.
        """
        found = np.zeros((2, len(block)))
        for is_on_x, (everyone, controls) in enumerate(self.groups):
            rows = self.is_diploid[variants] & (self.sex_linked[variants] == is_on_x)
            found[:, rows] = self.equilibrium.test(block[rows], everyone, slack)
            if controls is not everyone:
                among_controls = self.equilibrium.test(block[rows], controls, slack)
                found[1, rows] = _nearest_zero(found[0, rows], among_controls)
        return found


def plan_quality(
    cohort: Cohort, trait: Trait, axes: Floats, markers: Indices, options: Options, runner: Runner
) -> QualityControl:
    """`axes` has a row for each of the cohort's samples."""
    axes, is_single = axes[trait.samples], cohort.is_single[trait.samples]
    groups = []
    for members in [np.ones_like(is_single), ~is_single][: 1 + cohort.sex_linked.any()]:
        everyone = SampleGroup.of(members, axes)
        controls = SampleGroup.of(members & (trait.values == 0), axes) if trait.binary else everyone
        groups.append((everyone, controls))
    source = Selection(cohort.source, trait.samples)
    # In a file of X alone, only the samples with two copies show what is normal.
    diploids, _ = groups[int(cohort.sex_linked[markers].any())]
    return QualityControl(
        thresholds=Thresholds(options.maf, options.geno),
        hwe=options.hwe if cohort.ploidy == 2 else 0,
        min_info=options.min_info,
        ploidy=cohort.ploidy,
        stated_info=cohort.variants["INFO"].to_numpy() if "INFO" in cohort.variants else None,
        sex_linked=cohort.sex_linked,
        sex_limited=cohort.sex_limited,
        is_diploid=~cohort.is_haploid,
        n_carriers=int(is_single.sum()),
        equilibrium=_survey(source, diploids, evenly_spaced(markers, SURVEYED_MARKERS), runner),
        groups=tuple(groups),
    )


def heterozygote_statistics(scores: Floats, covariance: Floats) -> tuple[Floats, Floats, Floats]:
    """The genotypic chi-square, the z of dominance, and that of lying outside both homozygotes."""
    errors = np.linalg.inv(covariance)
    effects = np.einsum("vij,vj->vi", errors, scores)
    # The heterozygote less the homozygotes' midpoint, less the REF one and less the ALT one.
    contrasts = np.array([[0.0, 1], [1, 1], [-1, 1]])
    variances = np.einsum("ci,vij,cj->cv", contrasts, errors, contrasts)
    dominance, over_ref, over_alt = contrasts @ effects.T / np.sqrt(variances)
    return np.vecdot(effects, scores), dominance, _nearest_zero(over_ref, over_alt)


def shares_a_batch(verdicts: Array, chromosomes: Indices) -> Mask:
    """The variants that depart in the same direction as doubtful ones all over the genome."""
    by_chance = len(verdicts) * EXAMINED_P * chdtrc(1, MARK_CHI_SQUARE)
    found = np.zeros(len(verdicts), np.bool_)
    for levels in (verdicts, -verdicts):
        if len(np.unique(chromosomes[levels >= DOUBTFUL])) > MOST_DOUBTFUL_LOCI + by_chance:
            found |= levels >= ODD
    return found


def _nearest_zero(first: Floats, second: Floats) -> Floats:
    """Of the values between the two."""
    return np.clip(0, np.minimum(first, second), np.maximum(first, second))


def _survey(
    source: GenotypeSource, group: SampleGroup, markers: Indices, runner: Runner
) -> Equilibrium:
    tasks = list(blocks(markers, source.n_samples))
    pieces = list(runner.map(_survey_block, (source, group), tasks, label="Hardy-Weinberg"))
    if not pieces:
        return Equilibrium()
    return Equilibrium.fit(*(np.concatenate(column) for column in zip(*pieces, strict=True)))


def _survey_block(
    shared: tuple[GenotypeSource, SampleGroup], variants: Indices
) -> tuple[Indices, Floats]:
    source, group = shared
    counts = certain_counts(block := source.read(variants), group.members)
    return counts, group.wahlund_shares(block, counts)
