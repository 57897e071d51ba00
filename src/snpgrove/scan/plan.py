"""How a trait's scan is divided into tasks, and which strategy gives its importances."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from snpgrove.ancestry.adjustment import AdjustedSource, Adjustment
from snpgrove.ancestry.inference import Ancestry
from snpgrove.association.quality import QualityControl
from snpgrove.cohort.model import Cohort
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import Selection, block_cells
from snpgrove.importance.screened import ScreenedWithDecoys
from snpgrove.importance.strategy import Strategy
from snpgrove.importance.unscreened import WholeSubsets
from snpgrove.linkage.correlation import linkage_samples
from snpgrove.linkage.subsets import Subsets, build_subsets
from snpgrove.null.design import SampleDesign
from snpgrove.null.null_model import NullModel
from snpgrove.numerics.arrays import Indices
from snpgrove.options import Options

LONGEST_REGION = 4096
SHORTEST_REGION = 256
REGION_CELLS = 1 << 28  # bounds a region's bins even if every variant passes the screen
# A block is held as two float32 codings, and again while it is filled, weighted or binned.
BYTES_PER_BLOCK_CELL = 32


@dataclass(frozen=True)
class Region:
    """Consecutive variants of one group, and so under one local model."""

    variants: Indices
    group: int


def plan_subsets(cohort: Cohort, ancestry: Ancestry, options: Options, runner: Runner) -> Subsets:
    """Subsets by the LD of adjusted genotypes, so that ancestry does not pass for linkage."""
    samples = linkage_samples(cohort.source.n_samples) if options.subsets == "auto" else None
    covariates = ancestry.covariates if samples is None else ancestry.covariates[samples]
    source = AdjustedSource(
        Selection(cohort.source, samples), Adjustment.for_covariates(covariates)
    )
    return build_subsets(source, cohort.scanned, cohort.chromosomes, options, runner)


def uses_decoys(options: Options) -> bool:
    return options.maf_correction in ("auto", "decoy")


def plan_importance(
    null: NullModel,
    subsets: Subsets,
    quality: QualityControl,
    options: Options,
    learner: Any = None,
) -> Strategy:
    if uses_decoys(options):
        return ScreenedWithDecoys.plan(null, subsets, options)
    return WholeSubsets.plan(null, subsets, quality, options, learner)


def plan_regions(design: SampleDesign, variants: Indices) -> list[Region]:
    longest = np.clip(REGION_CELLS // design.n_samples, SHORTEST_REGION, LONGEST_REGION)
    labels = design.groups.labels
    return [
        Region(piece, int(labels[run[0]]))
        for run in np.split(variants, np.flatnonzero(np.diff(labels[variants])) + 1)
        for piece in np.array_split(run, -(-len(run) // longest))
    ]


def region_bytes(n_samples: int, regions: list[Region]) -> int:
    longest = max(len(region.variants) for region in regions)
    return BYTES_PER_BLOCK_CELL * block_cells(n_samples) + 2 * longest * n_samples
