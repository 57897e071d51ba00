"""What `run` returns. Jinja and matplotlib are imported only when a page or figure is made."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from snpgrove.cohort.genome import listed_names
from snpgrove.errors import InputError
from snpgrove.files.writers import atomic_path
from snpgrove.report.charts import Chart
from snpgrove.report.evidence import Evidence, Material
from snpgrove.report.methods import methods
from snpgrove.report.overview import outlines
from snpgrove.report.plots import checks
from snpgrove.report.plots.locus_plot import locus
from snpgrove.report.plots.manhattan import manhattan
from snpgrove.report.plots.pair_plot import interaction
from snpgrove.report.summary import summary_text
from snpgrove.workflow.by_trait import ByTrait

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class TraitResult:
    """One trait's tables, with the columns of its files, and its plots.

    Each plot is a matplotlib figure, whose `savefig` writes PNG, SVG or PDF. The overall result of
    a categorical trait has variants alone; see its classes for the rest.
    """

    name: str
    file_stem: str
    variants: pd.DataFrame
    loci: pd.DataFrame | None = None
    pairs: pd.DataFrame | None = None
    dropped_samples: pd.DataFrame | None = None
    record: dict[str, Any] = field(default_factory=dict)  # the trait's entry in PREFIX.json
    run_record: dict[str, Any] = field(default_factory=dict)  # all of PREFIX.json
    evidence: Evidence | None = None
    sumstats: pd.DataFrame | None = None  # with that option

    def shortlist(self, count: int) -> list[str]:
        """The IDs of the best variants by RANK; CHROM:POS:REF:ALT for one with no ID."""
        ranked = self.variants.dropna(subset="RANK").nsmallest(count, "RANK")
        return listed_names(ranked.rename(columns={"#CHROM": "CHROM"})).tolist()

    def plot_manhattan(self) -> "Figure":
        """P above, and the trees mirrored below."""
        return _figure(manhattan(self.material))

    def plot_locus(self, row: int = 0) -> "Figure":
        """A row of `loci`: its region, credible set and genes, and the trait by genotype."""
        _check_row(row, len(self.material.evidence.regions), "loci")
        return _figure(locus(self.material, row))

    def plot_pair(self, row: int = 0) -> "Figure":
        """A row of `pairs`: the trait's mean for each combination."""
        pairs = self.material.pairs
        _check_row(row, len(pairs), "pairs")
        return _figure(interaction(self.material, pairs.iloc[row]))

    def plot_qq(self) -> "Figure":
        """The trait's p-values and the negative control's, against their null distribution."""
        return _figure(checks.qq(self.material))

    def plot_importance(self) -> "Figure":
        """Importance against allele frequency and LD, before and after correction."""
        return _figure(checks.importance(self.material))

    def plot_ancestry(self) -> "Figure":
        """The first two ancestry axes, the trait along the first, and the scree."""
        return _figure(checks.ancestry(self.material))

    def methods(self) -> str:
        """Paragraphs of methods with this run's settings."""
        return methods(self.material)

    def write_report(self, path: str | Path) -> None:
        """Write the self-contained HTML report."""
        from snpgrove.report.page import report_page

        _write_page(path, report_page(self.material))

    @property
    def material(self) -> Material:
        """All that the plots and the report are made from."""
        if self.evidence is None:
            raise InputError(
                f"{self.name} is a categorical trait, whose overall result has variants alone. "
                f"For plots and reports, take one of its classes, named {self.name}.CLASS."
            )
        return Material(**{part.name: getattr(self, part.name) for part in fields(Material)})

    def __repr__(self) -> str:
        if self.evidence is None:
            return f"{self.name}\n  One ranking of the variants, over all its classes."
        return summary_text(self.material)

    def _repr_html_(self) -> str | None:
        from snpgrove.report.page import notebook_view

        return None if self.evidence is None else notebook_view(self.material)


@dataclass(frozen=True, repr=False, eq=False)
class Result(ByTrait[TraitResult]):
    """Each trait's result by its name. It is empty after --dry-run, --prepare or --part.

    Printing it gives the summary that the command prints.
    """

    traits: Mapping[str, TraitResult] = field(default_factory=dict)
    record: dict[str, Any] = field(default_factory=dict)  # as in PREFIX.json
    files: list[Path] = field(default_factory=list)  # those written

    def write_overview(self, path: str | Path) -> None:
        """Write the HTML page that compares the traits, and links to their reports beside it."""
        from snpgrove.report.page import overview_page

        materials = outlines(trait.material for trait in self.values() if trait.evidence)
        if not materials:
            raise InputError("No trait was analysed, so there is no overview to write.")
        _write_page(path, overview_page(materials))

    def _repr_html_(self) -> str | None:
        return "".join(trait._repr_html_() or "" for trait in self.values()) or None


def _write_page(path: str | Path, page: str) -> None:
    with atomic_path(path) as temporary:
        # A path that is not UTF-8 may stand in the command that repeats the run.
        temporary.write_text(page, "utf-8", "backslashreplace")


def _figure(chart: Chart) -> "Figure":
    from snpgrove.report.figure import as_figure

    return as_figure(chart)


def _check_row(row: int, count: int, table: str) -> None:
    if not 0 <= row < count:
        available = f"rows 0 to {count - 1} do" if count else "no row does"
        raise InputError(f"Row {row} of the {table} has no plot; {available}.")
