"""Running a trait's tasks and gathering their results."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from snpgrove.association.measure import Columns, join_columns
from snpgrove.cohort.model import Cohort
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import block_cells
from snpgrove.importance.fits import FitSummary
from snpgrove.importance.screened import RegionResult, scan_region
from snpgrove.importance.unscreened import PartResult, fit_whole_part, plan_parts
from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.scan.plan import Region, Scan, plan_regions

# A block is held as two float32 codings, and again while it is adjusted, weighted or whitened.
BYTES_PER_BLOCK_CELL = 32


@dataclass(frozen=True)
class Findings:
    """A trait's scan, before any p-value is given to the trees."""

    numbers: Indices  # of the variants, in the cohort
    variants: Columns
    decoys: Columns  # empty when there are none
    fits: FitSummary
    pseudocovariates: Floats | None = None  # (parts, frequencies)


def scan_genome(scan: Scan, cohort: Cohort, runner: Runner) -> Findings | None:
    """None when this job of an array has computed only its share."""
    name, regions = scan.trait.name, plan_regions(cohort, scan, cohort.scanned)
    results = runner.parts(
        f"regions-{name}",
        scan_region,
        scan,
        regions,
        label=f"Scanning {name}",
        task_bytes=region_bytes(scan.background.source.n_samples, regions),
    )
    findings = None if results is None else gather_regions(scan, regions, results)
    if scan.decoys is not None:
        return findings
    parts, shared = plan_parts(scan), (scan, cohort.sex_linked)
    fits: list[PartResult] | None
    if len(parts) > 1:
        # A part's bins exist in pieces, joined, and in the engine's own layouts.
        size = 4 * scan.background.source.n_samples * max(part.n_variants for part in parts)
        label = f"Fitting {name}"
        fits = runner.parts(
            f"fits-{name}", fit_whole_part, shared, parts, label=label, task_bytes=size
        )
    elif findings is not None:  # a lone forest shares out its trees instead
        fits = [runner.stage(f"fit-{name}", lambda: fit_whole_part(shared, parts[0], runner))]
    return None if findings is None or fits is None else _add_fits(findings, fits)


def region_bytes(n_samples: int, regions: list[Region]) -> int:
    longest = max(len(region.variants) for region in regions)
    return BYTES_PER_BLOCK_CELL * block_cells(n_samples) + 2 * longest * n_samples


def gather_regions(scan: Scan, regions: list[Region], results: Iterable[RegionResult]) -> Findings:
    results = list(results)
    numbers = np.concatenate([region.variants for region in regions])
    variants = join_columns(result.variants for result in results)
    decoys = [result.decoys for result in results if result.decoys]
    return Findings(
        numbers,
        variants | {"n_subsets": scan.subsets.counts(numbers)},
        join_columns(decoys) if decoys else {},
        sum((result.fits for result in results), FitSummary()),
    )


def _add_fits(findings: Findings, fits: list[PartResult]) -> Findings:
    totals = np.zeros(len(findings.numbers))
    for fit in fits:
        totals[np.searchsorted(findings.numbers, fit.variants)] += fit.importance
    drawn = [fit.pseudocovariates for fit in fits if len(fit.pseudocovariates)]
    return replace(
        findings,
        variants=findings.variants | {"importance": totals / findings.variants["n_subsets"]},
        fits=sum((fit.fits for fit in fits), FitSummary()),
        pseudocovariates=np.array(drawn) if drawn else None,
    )
