"""The markers that infer ancestry: common, spread over the genome and free of LD."""

from dataclasses import replace

import numpy as np

from snpgrove.cohort.filters import marker_variants
from snpgrove.cohort.model import Cohort
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import Selection
from snpgrove.linkage.correlation import CentredSource, linkage_samples
from snpgrove.linkage.pruning import prune
from snpgrove.numerics.arrays import Floats, Indices, Mask, evenly_spaced
from snpgrove.options import Options

# A small cohort needs more markers to resolve the same structure, and can afford them.
MARKER_CELLS = 80_000_000
MARKER_LIMITS = (20_000, 50_000)
UNADJUSTED_MARKERS = 5_000  # the axes then serve only plots and the negative control
CANDIDATES_PER_MARKER = 2
LEAST_FREQUENCY = 0.01  # standardising a rarer allele makes an axis of its few carriers
PROBED_VARIANTS = 500
PRUNING_WINDOW = 100
PRUNING_R_SQUARED = 0.2
LISTED_R_SQUARED = 0.5  # lets a list through that its author has already pruned
CHANCE_CHI_SQUARED = 16.0  # unlinked pairs reach an r² of this over the samples by chance

# An axis is local when a run of neighbouring markers holds this share of its variance, and its
# markers weigh on average this many times as much as the others.
LOCAL_SHARE = 0.2
LOCAL_ENRICHMENT = 6.0
WIDEST_REGION = 2 / 3  # of the markers
REGION_WIDTHS = 24
FEWEST_LOCATED_MARKERS = 200  # among fewer, a true axis also rests on a handful
HEAVY_LOADING = 2.0  # times the mean share


def choose_markers(cohort: Cohort, options: Options, runner: Runner) -> Indices:
    """LD-pruned variants in genome order: the user's list, or an even sample of the genome."""
    source, candidates = cohort.source, cohort.structure_variants
    is_listed = options.structure_extract is not None and options.structure != "none"
    if is_listed:
        limit, r_squared = len(candidates), LISTED_R_SQUARED
    else:
        limit, r_squared = _marker_limit(source.n_samples, options), PRUNING_R_SQUARED
        options = replace(options, maf=max(options.maf, LEAST_FREQUENCY))
        candidates = _thin(cohort, CANDIDATES_PER_MARKER * limit, options, runner)
    usable = marker_variants(source, candidates, options, runner)
    kept = prune(
        CentredSource(Selection(source, samples=linkage_samples(source.n_samples))),
        usable,
        cohort.chromosomes,
        runner,
        window=PRUNING_WINDOW,
        r_squared=max(r_squared, CHANCE_CHI_SQUARED / source.n_samples),
    )
    return evenly_spaced(kept, limit)


def long_range_markers(shares: Floats, chromosomes: Indices) -> Mask:
    """The markers, as (markers, axes), by which one region drives an axis.

    `shares` holds each marker's share of each axis, and `chromosomes` each marker's chromosome.
    """
    heavy = np.zeros(shares.shape, bool)
    if len(shares) >= FEWEST_LOCATED_MARKERS:
        for axis, column in enumerate(shares.T):
            region = _dominant_region(column, chromosomes)
            heavy[region, axis] = column[region] > HEAVY_LOADING / len(column)
    return heavy


def _dominant_region(shares: Floats, chromosomes: Indices) -> slice:
    """The run of markers on one chromosome that makes this axis local; empty if none does."""
    cumulative = np.concatenate([[0], np.cumsum(shares)])
    starts = np.arange(len(shares))
    boundaries = np.append(np.flatnonzero(np.diff(chromosomes)) + 1, len(shares))
    chromosome_ends = boundaries[np.searchsorted(boundaries, starts, side="right")]
    region, most_excess = slice(0), 0.0
    for width in np.geomspace(1, WIDEST_REGION * len(shares), REGION_WIDTHS).astype(int):
        ends = np.minimum(starts + width, chromosome_ends)
        held = cumulative[ends] - cumulative[starts]
        weight = LOCAL_ENRICHMENT * (ends - starts)
        needed = weight / (weight + len(shares) - (ends - starts))
        excess = (held - needed) * (held >= LOCAL_SHARE)
        best = excess.argmax()
        if excess[best] > most_excess:
            region, most_excess = slice(best, ends[best]), excess[best]
    return region


def _marker_limit(n_samples: int, options: Options) -> int:
    if options.structure == "none":
        return UNADJUSTED_MARKERS
    return int(np.clip(MARKER_CELLS // n_samples, *MARKER_LIMITS))


def _thin(cohort: Cohort, wanted: int, options: Options, runner: Runner) -> Indices:
    """Evenly spaced variants of which about `wanted` pass the filters, however many are rare."""
    variants = cohort.structure_variants
    if len(variants) <= wanted:
        return variants
    probed = evenly_spaced(variants, PROBED_VARIANTS)
    passed = marker_variants(cohort.source, probed, options, runner)
    return evenly_spaced(variants, wanted * len(probed) // max(len(passed), 1))
