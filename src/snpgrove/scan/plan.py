"""How a trait's scan is divided into tasks."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from snpgrove.ancestry.adjustment import AdjustedSource, Adjustment
from snpgrove.ancestry.inference import Ancestry
from snpgrove.cohort.model import Cohort, Trait
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import Selection
from snpgrove.importance.decoys import DecoySource, plan_decoys
from snpgrove.linkage.correlation import linkage_samples
from snpgrove.linkage.subsets import Subsets, build_subsets
from snpgrove.null.background import Background
from snpgrove.null.null_model import NullModel
from snpgrove.numerics.arrays import Indices
from snpgrove.option_checks import FLAGS
from snpgrove.options import Options
from snpgrove.scan.stretches import Stretches

N_DECOYS = 10_000
LONGEST_REGION = 4096
SHORTEST_REGION = 256
REGION_CELLS = 1 << 28  # bounds a region's bins even if every variant passes the screen


@dataclass(frozen=True)
class Scan:
    """All that one trait's tasks share."""

    trait: Trait
    background: Background
    null: NullModel  # without cofactors
    stretches: Stretches
    subsets: Subsets
    options: Options  # without the inputs, which workers must not be sent
    decoys: DecoySource | None  # without them there is no screen, and whole subsets are fitted
    learner: Any = None  # the user's own, in place of the trees

    @property
    def is_unadjusted(self) -> bool:
        return self.background.adjustment.only_centres and self.null.heritability is None


@dataclass(frozen=True)
class Region:
    """Consecutive scanned variants under one local model."""

    variants: Indices
    stretch: int
    on_x: bool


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


def plan_scan(
    trait: Trait,
    background: Background,
    null: NullModel,
    subsets: Subsets,
    options: Options,
    n_scanned: int,
    n_decoys: int = N_DECOYS,
) -> Scan:
    decoys = None
    if uses_decoys(options):
        strata = background.strata
        decoys = plan_decoys(background.source, strata, n_scanned, n_decoys, options.seed)
    inputs = [name for name, flag in FLAGS.items() if flag.kind in ("input", "inputs")]
    settings = replace(options, **{name: getattr(Options, name) for name in [*inputs, "scheduler"]})
    return Scan(
        trait, background, null, Stretches.under(null, background), subsets, settings, decoys
    )


def plan_regions(cohort: Cohort, scan: Scan, variants: Indices) -> list[Region]:
    n_samples = scan.background.source.n_samples
    longest = np.clip(REGION_CELLS // n_samples, SHORTEST_REGION, LONGEST_REGION)
    stretches, on_x = scan.stretches.of(variants), cohort.sex_linked[variants]
    changes = np.flatnonzero((np.diff(stretches) != 0) | np.diff(on_x)) + 1
    regions: list[Region] = []
    for places in np.split(np.arange(len(variants)), changes):
        region = partial(Region, stretch=int(stretches[places[0]]), on_x=bool(on_x[places[0]]))
        regions += map(region, np.array_split(variants[places], -(-len(places) // longest)))
    return regions
