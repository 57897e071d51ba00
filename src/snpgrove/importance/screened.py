"""A region's task: test and screen its variants and decoys, then fit those that pass."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from snpgrove.association.measure import Columns, measure
from snpgrove.genotypes.source import blocks
from snpgrove.importance.columns import bin_genotypes, bin_predictors, join_bins
from snpgrove.importance.decoys import DecoySource
from snpgrove.importance.fits import FitSummary
from snpgrove.importance.learner import fit_parts
from snpgrove.linkage.subsets import Subsets
from snpgrove.null.local_model import LocalModel
from snpgrove.numerics.arrays import Array, Floats, Indices, random_stream
from snpgrove.scan.plan import Region, Scan
from snpgrove.trees.binning import Binned

# In a wider part, chance correlations would pass each column's credit to the others.
SAMPLES_PER_COLUMN = 20
PART_WIDTHS = (12, 64)


@dataclass(frozen=True)
class RegionResult:
    variants: Columns
    decoys: Columns = field(default_factory=dict)
    fits: FitSummary = field(default_factory=FitSummary)


def scan_region(scan: Scan, region: Region) -> RegionResult:
    model = scan.stretches.model(scan.background, region.stretch, region.on_x)
    variants = measure(
        scan.background.source.read, region.variants, model, scan.options, tests=True
    )
    usable = region.variants[variants["error"] == 0]
    if scan.decoys is None or len(usable) == 0:
        return RegionResult(variants | {"importance": np.zeros(len(region.variants))})
    return _fit_with_decoys(scan, scan.decoys, region, model, variants)


def _fit_with_decoys(
    scan: Scan, source: DecoySource, region: Region, model: LocalModel, variants: Columns
) -> RegionResult:
    numbers = source.decoys_of(region.variants[variants["error"] == 0])
    decoys = measure(
        source.read, numbers, model.for_shuffled_genotypes(), scan.options, tests=False
    )
    origins = np.concatenate([region.variants, source.sources(numbers)])
    gains = np.concatenate([variants["entry_gain"], decoys["entry_gain"]])
    passed = np.flatnonzero(gains)
    pieces = [
        *_bin_passed(scan.background.source.read, region.variants, variants, scan, model),
        *_bin_passed(source.read, numbers, decoys, scan, model),
        bin_predictors(scan, model.adjustment),
    ]
    importance = np.zeros(len(origins))
    importance[passed], fits = _fit_subsets(
        scan, region, model, join_bins(pieces), origins[passed], gains[passed]
    )
    counts = scan.subsets.counts(origins)
    real, decoy = np.split(importance / counts, [len(region.variants)])
    decoys |= {"importance": decoy, "n_subsets": counts[len(real) :]}
    kept = {name: decoys[name][decoys["error"] == 0] for name in decoys}
    return RegionResult(variants | {"importance": real}, kept, fits)


def _bin_passed(
    read: Callable[[Indices], Array],
    numbers: Indices,
    columns: Columns,
    scan: Scan,
    model: LocalModel,
) -> Iterator[Binned]:
    for rows in blocks(np.flatnonzero(columns["entry_gain"]), len(model.outcome)):
        yield bin_genotypes(read(numbers[rows]), scan, model.adjustment, columns["split"][rows])


def _fit_subsets(
    scan: Scan, region: Region, model: LocalModel, binned: Binned, origins: Indices, gains: Floats
) -> tuple[Floats, FitSummary]:
    """Each column's importance, summed over its subsets. The predictors follow the columns."""
    if len(origins) == 0:
        return np.zeros(0), FitSummary()
    gains = np.append(gains, np.full(len(binned.codes) - len(gains), np.nan))
    stream = random_stream(scan.options.seed, "parts", int(region.variants[0]))
    width = int(np.clip(len(model.outcome) // SAMPLES_PER_COLUMN, *PART_WIDTHS))
    parts = list(_parts(scan.subsets, origins, width, stream))
    totals, summary = fit_parts(binned, parts, scan, model, stream, gains)
    return totals[: len(origins)], summary


def _parts(
    subsets: Subsets, origins: Indices, width: int, stream: np.random.Generator
) -> Iterator[Indices]:
    """A decoy is in every subset that holds its source, and is dealt to parts like any variant."""
    for held in subsets.holds(origins):
        members = np.flatnonzero(held)
        if len(members) > width:
            yield from np.array_split(stream.permutation(members), math.ceil(len(members) / width))
        elif len(members):
            yield members
