"""Several traits at a glance."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote

import numpy as np
import pandas as pd

from snpgrove.report import charts
from snpgrove.report.charts import Chart, Dots, Panel
from snpgrove.report.evidence import Material
from snpgrove.report.html_tables import MOST_ROWS
from snpgrove.report.phrases import file_prefix, p_text, place
from snpgrove.report.plots.genome_axis import GenomeLine
from snpgrove.report.plots.manhattan import height_axis, locus_links
from snpgrove.report.summary import explained_parts

VERDICTS = {True: "passed", False: "FAILED", None: "not run"}
MOST_TIPS = 300


@dataclass(frozen=True)
class Overview:
    traits: pd.DataFrame  # failed controls first, then by the best locus
    trait_links: list[str]
    loci: pd.DataFrame  # only the best, since a page lists no more
    locus_links: list[str]
    genome: GenomeLine
    places: np.ndarray  # of every locus, best first
    p_values: np.ndarray

    @classmethod
    def of(cls, materials: Sequence[Material]) -> "Overview":
        traits = pd.DataFrame(map(_trait_row, materials))
        traits = traits.iloc[np.lexsort((traits["BEST_P"], traits["CONTROL"] != "FAILED"))]
        genome = GenomeLine.of(materials[0].variants)  # all traits have the same rows
        leads = np.concatenate([trait.evidence.leads for trait in materials])
        p_values = np.concatenate([trait.loci["P"].to_numpy(float) for trait in materials])
        owners = np.repeat(np.arange(len(materials)), [len(trait.loci) for trait in materials])
        order = np.argsort(p_values, kind="stable")
        loci, links = _best_loci(materials, owners, order[:MOST_ROWS])
        pages = [_page_of(materials[number]) for number in traits.index]
        return cls(traits, pages, loci, links, genome, genome.places[leads[order]], p_values[order])

    def chart(self, width: float) -> Chart:
        """Every trait's lead variants along the genome, so that shared loci stand in columns."""
        (box,) = charts.stacked(width, [260], 0)
        x, y = self.places, charts.minus_log(self.p_values)
        tips = [
            f"{charts.shortened(lead['TRAIT'], 80)}\n{place(lead)}\n{p_text(lead['P'])}"
            for lead in self.loci[:MOST_TIPS].to_dict("records")
        ]
        marks = [
            Dots(x[MOST_TIPS:], y[MOST_TIPS:], charts.SKY, 5),
            Dots(x[:MOST_TIPS], y[:MOST_TIPS], charts.BLUE, 7, None, tips, self.locus_links),
        ]
        y_axis = height_axis("−log₁₀ P", y.max(initial=0))
        return Chart(
            "The loci of all traits", [Panel(box, self.genome.axis(box.width), y_axis, marks)]
        )


def outlines(materials: Iterable[Material]) -> list[Material]:
    """The first whole, and of the others only what an overview uses, which bounds its memory."""
    return [_outline(material) if place else material for place, material in enumerate(materials)]


def _outline(material: Material) -> Material:
    evidence = replace(material.evidence, regions=[], ld_scores=np.empty(0), axes=np.empty((0, 2)))
    return replace(material, variants=material.variants.nsmallest(1, "P"), evidence=evidence)


def _page_of(material: Material) -> str:
    name = f"{file_prefix(material.run_record)}.{material.file_stem}.html"
    return quote(name, safe="", errors="surrogateescape")


def _trait_row(material: Material) -> dict[str, object]:
    record, parts = material.record, explained_parts(material)
    return {
        "TRAIT": material.name,
        "TYPE": record["type"],
        "SAMPLES": record["samples"],
        "LOCI": len(material.loci),
        "BEST_P": material.variants["P"].min(),
        "PAIRS": record["pairs"] if record["pair_search"] else np.nan,
        "EXPLAINED": sum(parts.values()) if parts else np.nan,
        "INFLATION": record["genomic_inflation"],
        "CONTROL": VERDICTS[record["negative_control"]["passed"]],
    }


def _best_loci(
    materials: Sequence[Material], owners: np.ndarray, best: np.ndarray
) -> tuple[pd.DataFrame, list[str]]:
    """Those rows of all the traits' loci end to end, and where each trait's page shows them."""
    chosen = [materials[number] for number in np.unique(owners[best])]
    rows = np.searchsorted(np.flatnonzero(np.isin(owners, owners[best])), best)
    table = pd.concat([trait.loci for trait in chosen or materials[:1]], ignore_index=True)
    names = [trait.name for trait in chosen for _ in range(len(trait.loci))]
    links = [_page_of(trait) + link for trait in chosen for link in locus_links(trait.loci)]
    return table.assign(TRAIT=names).iloc[rows], [links[row] for row in rows]
