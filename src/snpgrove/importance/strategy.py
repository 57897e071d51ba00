"""The one protocol through which the scan gets importances."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from snpgrove.association.measure import Measures
from snpgrove.execution.runner import Runner
from snpgrove.importance.fits import FitSummary
from snpgrove.importance.tree_null import Contenders
from snpgrove.null.local_model import LocalModel
from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.numerics.columnar import Columnar


@dataclass(frozen=True)
class Importances(Columnar):
    """A row for each scanned variant; only the usable ones' mean anything."""

    importance: Floats
    n_subsets: Indices
    score: Floats  # corrected for allele frequency
    log_p: Floats  # NaN where the strategy gives none


@dataclass(frozen=True)
class RegionFit:
    """What was fitted while a region's genotypes were at hand."""

    importance: Floats
    decoys: list[Contenders] = field(default_factory=list)
    fits: FitSummary = field(default_factory=FitSummary)


@dataclass(frozen=True)
class Scanned:
    """All regions, in order."""

    numbers: Indices  # of the variants, in the cohort
    measures: Measures
    regions: list[RegionFit]


class Strategy(Protocol):
    def fit_region(self, model: LocalModel, variants: Indices, measures: Measures) -> RegionFit:
        """Runs in the region's task."""
        ...

    def finish(
        self, scanned: Scanned | None, runner: Runner
    ) -> tuple[Importances, dict[str, Any]] | None:
        """The importances and their record. None in and out for one job of an array."""
        ...
