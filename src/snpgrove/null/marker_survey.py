"""The kinship's markers, and what they allow. All traits share them."""

from dataclasses import dataclass

import numpy as np

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.ancestry.inference import Ancestry
from snpgrove.cohort.filters import marker_variants
from snpgrove.cohort.model import Cohort
from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import GenotypeSource, Selection, blocks
from snpgrove.linkage.correlation import CentredSource, linkage_samples
from snpgrove.linkage.groups import Groups, plan_groups
from snpgrove.linkage.pruning import linkage_scores
from snpgrove.null.choices import Choice
from snpgrove.null.kinship import most_markers
from snpgrove.numerics.arrays import Floats, Indices, evenly_spaced
from snpgrove.options import Options

# A shorter --structure-extract list is a panel for ancestry, and too coarse for the kinship.
FEWEST_LISTED_MARKERS = 1000
FEWEST_MARKERS = 100
HALVES_AGREE_Z = 3.0
LINKED_MARKERS = 64  # on each side
EQUAL_SHARE = 0.25  # of the weight ignores LD, since long haplotypes hold more small effects


@dataclass(frozen=True)
class Correction:
    """How structure is corrected for, given the options and the markers."""

    has_genome: bool  # the markers can show ancestry: they are neither few nor all one region
    is_mixed: bool
    fixes_axes: bool  # the ancestry axes are fixed effects
    choices: list[Choice]


@dataclass(frozen=True)
class Markers:
    variants: Indices
    weights: Floats  # in the kinship
    groups: Groups
    correction: Correction
    heterozygosity: Floats  # (2, samples): the share of heterozygous calls in each half of them

    def inbreeding(self, samples: Indices, adjustment: Adjustment) -> Floats:
        """A column of heterozygosity if samples differ in it genome-wide, or else none.

        It confounds the heterozygous code, where additive axes and kinship cannot see it.
        """
        halves = self.heterozygosity[:, samples]
        first, second = adjustment.residuals(halves)
        limit = HALVES_AGREE_Z * np.linalg.norm(first) * np.linalg.norm(second) + 1e-9
        agree = first @ second * np.sqrt(adjustment.degrees_of_freedom) > limit
        return halves.mean(axis=0)[:, None][:, : int(agree and self.correction.has_genome)]


def survey_markers(cohort: Cohort, ancestry: Ancestry, options: Options, runner: Runner) -> Markers:
    candidates = cohort.structure_variants
    if options.structure_extract is not None and len(candidates) < FEWEST_LISTED_MARKERS:
        autosomal = np.flatnonzero(~cohort.sex_linked & ~cohort.is_haploid)
        candidates = np.union1d(candidates, autosomal)
    most = most_markers(cohort.source.n_samples)
    spread = evenly_spaced(candidates, 3 * most)
    variants = evenly_spaced(marker_variants(cohort.source, spread, options, runner), most)
    groups = plan_groups(cohort, variants)
    halves = [_heterozygosity(cohort.source, half, runner) for half in np.array_split(variants, 2)]
    correction = _correction(variants, groups, ancestry.axes.shape[1], options)
    weights = _weights(cohort, variants, runner)
    return Markers(variants, weights, groups, correction, np.array(halves))


def _weights(cohort: Cohort, variants: Indices, runner: Runner) -> Floats:
    """Markers in LD share most of one weight.

    Ancestry and genotyping batches show in unlinked markers, which long haplotypes would outweigh.
    """
    source = CentredSource(Selection(cohort.source, linkage_samples(cohort.source.n_samples)))
    shares = 1 / linkage_scores(source, variants, cohort.chromosomes, runner, window=LINKED_MARKERS)
    weights = EQUAL_SHARE / max(len(shares), 1) + (1 - EQUAL_SHARE) * shares / shares.sum()
    return weights.astype(np.float32)


def _correction(markers: Indices, groups: Groups, n_axes: int, options: Options) -> Correction:
    if options.structure == "mixed" and len(markers) < FEWEST_MARKERS:
        raise InputError(
            f"A mixed model needs at least {FEWEST_MARKERS} usable variants for the kinship, "
            f"but there are {len(markers)}. Give more variants, or use --structure pca."
        )
    is_region = groups.leaving_out(markers).all()
    is_enough = len(markers) >= FEWEST_MARKERS and not is_region
    is_mixed = options.may_be_mixed and is_enough
    fixes_axes = options.pcs != "auto" or (is_enough and not is_mixed)
    structure = "mixed" if is_mixed else "pca" if options.may_be_mixed else options.structure
    reason = ""
    if not (is_enough or fixes_axes or structure == "none"):
        cause = "A single region" if is_region else "So few variants"
        reason = f"{cause} cannot show ancestry or kinship, so neither was corrected for."
        structure = "none"
    kinship = (
        f"The kinship came from {len(markers):,} variants, each weighted down by its LD with its "
        "neighbours."
    )
    choices = [
        Choice("structure", structure, reason),
        Choice("fixed_axes", n_axes * fixes_axes),
        Choice("kinship_markers", len(markers) * is_mixed, kinship * is_mixed),
    ]
    return Correction(is_enough or fixes_axes, is_mixed, fixes_axes, choices)


def _heterozygosity(source: GenotypeSource, variants: Indices, runner: Runner) -> Floats:
    tasks = list(blocks(variants, source.n_samples))
    counts = runner.map(_count, source, tasks, label="Heterozygosity")
    heterozygous, called = sum(counts, np.zeros((2, source.n_samples)))
    return heterozygous / np.maximum(called, 1)


def _count(source: GenotypeSource, variants: Indices) -> Indices:
    block = source.read(variants)
    is_heterozygous = np.abs(block - 1) < 0.25 if source.has_dosages else block == 1
    return np.array([mask.sum(axis=0, dtype=np.int32) for mask in (is_heterozygous, block >= 0)])
