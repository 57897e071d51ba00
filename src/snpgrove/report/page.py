"""The HTML report, and its short form for a notebook."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from snpgrove.report import checks, html_tables, summary
from snpgrove.report.citations import cited_in
from snpgrove.report.command import repeat_command
from snpgrove.report.evidence import Material
from snpgrove.report.locus_plot import locus
from snpgrove.report.manhattan import manhattan
from snpgrove.report.methods import methods
from snpgrove.report.pair_plot import interaction
from snpgrove.report.svg import as_svg

# These keep the page small however many results there are; the files hold them all.
MOST_ROWS = 1000
MOST_PAIR_PLOTS = 20
MOST_RANKED = 10
LOCUS_COLUMNS = [
    *("ID", "#CHROM", "POS", "GENE", "N_VARIANTS", "P", "P_TREES", "P_TREND", "MODE"),
    *("A1", "A1_FREQ", "BETA", "INDEPENDENT"),
]
RANKED_COLUMNS = ["RANK", "ID", "#CHROM", "POS", "A1_FREQ", "IMPORTANCE", "SCORE", "P_TREND", "P"]
PAIR_COLUMNS = ["ID1", "CHROM1", "POS1", "ID2", "CHROM2", "POS2", "P", "P_ADJ", "DF"]


def report_page(material: Material) -> str:
    paragraph = methods(material)
    ranks, pairs = material.variants["RANK"], material.pairs
    return _render(
        "report.html",
        material,
        most_rows=MOST_ROWS,
        loci=material.loci.filter(LOCUS_COLUMNS).dropna(axis="columns", how="all"),
        locus_plots=[locus(material, index) for index in range(len(material.evidence.regions))],
        ranked=material.variants.loc[
            ranks[ranks <= MOST_RANKED].sort_values().index, RANKED_COLUMNS
        ],
        pairs=pairs[PAIR_COLUMNS],
        pair_plots=[interaction(material, pair) for _, pair in pairs[:MOST_PAIR_PLOTS].iterrows()],
        qq=checks.qq(material),
        qq_ceiling=checks.QQ_CEILING,
        importance=checks.importance(material),
        ancestry=checks.ancestry(material),
        ledgers={
            "Samples": html_tables.sample_ledger(material),
            "Variants": html_tables.variant_ledger(material),
        },
        methods=paragraph,
        references=cited_in(paragraph),
        command=repeat_command(material.run_record["options"]),
    )


def notebook_view(material: Material) -> str:
    return _render("notebook.html", material, loci=summary.top_loci(material))


def _render(template: str, material: Material, **values: Any) -> str:
    return (
        _templates()
        .get_template(template)
        .render(
            trait=material,
            findings=summary.findings(material),
            notices=summary.notices(material),
            manhattan=manhattan(material),
            **values,
        )
    )


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("snpgrove.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "svg": lambda chart: Markup(as_svg(chart)),
        "cells": html_tables.cells,
        "thousands": "{:,}".format,
    }
    return templates
