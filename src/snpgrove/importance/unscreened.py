"""Fits on whole subsets, as in the papers: every usable variant, and perhaps pseudocovariates."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.association.scores import is_explained
from snpgrove.cohort.filters import variant_errors
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.centring import centred, squared_lengths
from snpgrove.genotypes.source import blocks
from snpgrove.importance.columns import bin_genotypes, bin_predictors, join_bins
from snpgrove.importance.fits import FitSummary
from snpgrove.importance.learner import fit_parts
from snpgrove.importance.pseudocovariates import draw_pseudocovariates
from snpgrove.null.local_model import local_model
from snpgrove.numerics.arrays import Floats, Indices, Mask, random_stream
from snpgrove.scan.plan import Scan
from snpgrove.trees.binning import ONE_THREAD, Binned

PART_CELLS = 1 << 30  # a larger subset is dealt into several parts
PARTS_OF_SMALLEST_GROUP = 3
NARROWEST_PART = 24


@dataclass(frozen=True)
class Part:
    """Every `n_shares`-th variant that a subset holds in [start, stop), from the `share`-th."""

    subset: int
    group: int
    start: int
    stop: int
    share: int
    n_shares: int
    n_variants: int


@dataclass(frozen=True)
class PartResult:
    variants: Indices
    importance: Floats
    pseudocovariates: Floats
    fits: FitSummary


def plan_parts(scan: Scan) -> list[Part]:
    """Only a mixed model has an outcome for each group; otherwise a part spans the genome."""
    source, groups = scan.background.source, scan.background.groups
    starts = [0] if scan.null.heritability is None else groups.starts.tolist()
    spans = list(pairwise([*starts, source.n_variants]))
    parts = []
    for subset in range(scan.subsets.n_subsets):
        sizes = [len(scan.subsets.members(subset, *span)) for span in spans]
        width = _part_width([size for size in sizes if size], source.n_samples)
        for group, (span, size) in enumerate(zip(spans, sizes, strict=True)):
            shares = math.ceil(size / width)
            parts += [
                Part(subset, group, *span, share, shares, math.ceil(size / shares))
                for share in range(shares)
            ]
    return parts


def _part_width(sizes: list[int], n_samples: int) -> int:
    """A variant gains more among fewer rivals, so groups are dealt into parts of one size."""
    widest = PART_CELLS // n_samples
    if len(sizes) < 2:
        return widest
    return min(widest, max(NARROWEST_PART, math.ceil(min(sizes) / PARTS_OF_SMALLEST_GROUP)))


def fit_whole_part(
    shared: tuple[Scan, Mask], part: Part, runner: Runner = ONE_THREAD
) -> PartResult:
    scan, on_x = shared
    model = local_model(scan.background, scan.null, part.group)
    members = scan.subsets.members(part.subset, part.start, part.stop)[part.share :: part.n_shares]
    usable = [
        *_bin_usable(scan, members[~on_x[members]], scan.background.adjustment),
        *_bin_usable(scan, members[on_x[members]], scan.background.x_adjustment),
    ]
    if not usable:
        return PartResult(members[:0], np.zeros(0), np.zeros(0), FitSummary())
    variants = np.concatenate([numbers for numbers, _ in usable])
    pieces = [bins for _, bins in usable]
    stream = random_stream(scan.options.seed, "part", part.subset, part.group, part.share)
    if scan.options.maf_correction == "pcv":
        drawn = draw_pseudocovariates(len(model.outcome), stream)
        pieces.append(bin_genotypes(drawn, scan, model.adjustment))
    columns = np.arange(sum(len(piece.codes) for piece in pieces))
    binned = join_bins([*pieces, bin_predictors(scan, model.adjustment)])
    importance, fits = fit_parts(binned, [columns], scan, model, stream, runner=runner)
    real, pseudo = np.split(importance[columns], [len(variants)])
    return PartResult(variants, real, pseudo, fits)


def _bin_usable(
    scan: Scan, variants: Indices, adjustment: Adjustment
) -> Iterator[tuple[Indices, Binned]]:
    source = scan.background.source
    for run in blocks(variants, source.n_samples):
        block = source.read(run)
        usable = variant_errors(block, scan.options) == 0
        if not adjustment.only_centres:
            squares = squared_lengths(adjustment.apply(centred(block)))
            usable &= ~is_explained(squares, source.n_samples)
        if usable.any():
            yield run[usable], bin_genotypes(block[usable], scan, adjustment)
