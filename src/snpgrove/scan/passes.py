"""Running a trait's tasks and gathering their results."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from snpgrove.association.measure import Measures, measure
from snpgrove.association.quality import QualityControl, shares_a_batch
from snpgrove.cohort.filters import HET_ARTEFACT
from snpgrove.execution.runner import Runner
from snpgrove.importance.strategy import Importances, RegionFit, Scanned, Strategy
from snpgrove.null.null_model import NullModel
from snpgrove.numerics.arrays import Indices
from snpgrove.options import Options
from snpgrove.scan.plan import Region, plan_regions, region_bytes


@dataclass(frozen=True)
class Findings:
    """A trait's scan, with a row for each variant."""

    numbers: Indices  # of the variants, in the cohort
    measures: Measures
    trees: Importances
    record: dict[str, Any]  # of the trees' settings and fits

    def usable(self) -> "Findings":
        rows = self.measures.error == 0
        measures, trees = self.measures.take(rows), self.trees.take(rows)
        return replace(self, numbers=self.numbers[rows], measures=measures, trees=trees)


def scan_genome(
    null: NullModel,
    strategy: Strategy,
    quality: QualityControl,
    variants: Indices,
    options: Options,
    runner: Runner,
) -> Findings | None:
    """None when this job of an array has computed only its share."""
    name, regions = null.trait.name, plan_regions(null.design, variants)
    results = runner.parts(
        f"regions-{name}",
        _scan_region,
        (null, strategy, quality, options),
        regions,
        label=f"Scanning {name}",
        task_bytes=region_bytes(null.design.n_samples, regions),
    )
    scanned = None
    if results is not None:
        numbers = np.concatenate([region.variants for region in regions])
        measures, fits = zip(*results, strict=True)
        joined = Measures.joined(measures)
        is_miscalled = shares_a_batch(joined.verdict, null.design.groups.labels[numbers])
        joined.error[is_miscalled] = HET_ARTEFACT
        scanned = Scanned(numbers, joined, list(fits))
    ranked = strategy.finish(scanned, runner)
    return (
        None if not (scanned and ranked) else Findings(scanned.numbers, scanned.measures, *ranked)
    )


def _scan_region(
    shared: tuple[NullModel, Strategy, QualityControl, Options], region: Region
) -> tuple[Measures, RegionFit]:
    null, strategy, quality, options = shared
    model = null.local(region.group)
    measures = measure(
        model.source.read, region.variants, model, options, tests=True, quality=quality
    )
    return measures, strategy.fit_region(model, region.variants, measures)
