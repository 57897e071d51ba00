"""The HTML pages: a trait's report, its short form for a notebook, and several traits' overview."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from snpgrove.report import html_tables, summary
from snpgrove.report.charts import PHONE_WIDTH, WIDTH, shortened
from snpgrove.report.citations import cited_in
from snpgrove.report.command import repeat_command
from snpgrove.report.evidence import Material
from snpgrove.report.html_tables import MOST_ROWS, page_table
from snpgrove.report.lookup import build_lookup
from snpgrove.report.methods import methods
from snpgrove.report.notices import notices
from snpgrove.report.overview import Overview
from snpgrove.report.phrases import counted, file_prefix, find_link, p_text
from snpgrove.report.plots import checks
from snpgrove.report.plots.gene_track import genes_between
from snpgrove.report.plots.locus_plot import REGION_WIDTH, by_genotype, regionals
from snpgrove.report.plots.manhattan import MOST_DRAWN_LOCI, locus_links, manhattan
from snpgrove.report.plots.pair_plot import interaction, pair_sentence
from snpgrove.report.power import things_to_try
from snpgrove.report.svg import as_svg

# These keep the page small however many results there are; the files hold them all.
MOST_PAIR_PLOTS = 12
MOST_RANKED = 10
MOST_SKIPPED = 100
MOST_NAMES = 200  # of an interval's genes, of merged samples, and of skipped traits
ROOM_FOR_TRAITS = 6
P_VALUE = re.compile(r"P\w* (=|&lt;) [\d.e-]*\d")
LOCUS_COLUMNS = [
    *("ID", "#CHROM", "POS", "GENE", "P", "MODE", "A1", "A1_FREQ", "BETA", "PIP", "CS_SIZE"),
    "INDEPENDENT",
]
VARIANT_COLUMNS = ["ID", "#CHROM", "POS", "A1", "A1_FREQ", "BETA", "P", "Q", "RANK", "SCORE"]
PAIR_COLUMNS = ["ID1", "CHROM1", "POS1", "ID2", "CHROM2", "POS2", "P_ADJ", "BETA", "SE"]
OVERVIEW_COLUMNS = ["TRAIT", "ID", "#CHROM", "POS", "GENE", "P", "MODE", "BETA", "PIP", "CS_SIZE"]


def report_page(material: Material) -> str:
    text, version = methods(material), material.run_record["versions"]["snpgrove"]
    return _render(
        "report.html",
        material.run_record,
        **_opening(material),
        **_tables(material),
        explained=summary.explained_sentence(material),
        advice=list(things_to_try(material)) if material.loci.empty else [],
        phone_manhattan=manhattan(material, PHONE_WIDTH),
        lookup=build_lookup(material),
        drawn_loci=[
            _drawn_locus(material, index, lead)
            for index, lead in enumerate(material.loci[:MOST_DRAWN_LOCI].to_dict("records"))
        ],
        drawn_pairs=[
            (interaction(material, pair), pair_sentence(material, pair))
            for pair in material.pairs[:MOST_PAIR_PLOTS].to_dict("records")
        ],
        qq=checks.qq(material),
        qq_ceiling=checks.QQ_CEILING,
        importance=checks.importance(material),
        ancestry=checks.ancestry(material),
        methods=text.split("\n\n"),
        references=cited_in(text, version),
        command=repeat_command(material.run_record["options"]),
    )


def notebook_view(material: Material) -> str:
    loci = page_table(summary.top_loci(material), summary.LOCUS_COLUMNS)
    return _render("notebook.html", material.run_record, **_opening(material), loci=loci)


def overview_page(materials: Sequence[Material]) -> str:
    overview = Overview.of(materials)
    traits = overview.traits
    return _render(
        "overview.html",
        materials[0].run_record,
        overview=overview,
        with_loci=int((traits["LOCI"] > 0).sum()),
        failed=int((traits["CONTROL"] == "FAILED").sum()),
        traits=page_table(traits, list(traits), overview.trait_links, room=ROOM_FOR_TRAITS),
        loci=page_table(overview.loci, OVERVIEW_COLUMNS, overview.locus_links),
        charts=[overview.chart(width) for width in (WIDTH, PHONE_WIDTH)],
    )


def _opening(material: Material) -> dict[str, Any]:
    return {
        "trait": material,
        "findings": summary.findings(material),
        "notices": list(notices(material)),
        "manhattan": manhattan(material),
    }


def _tables(material: Material) -> dict[str, Any]:
    loci, pairs, hits = material.loci, material.pairs, material.evidence.filtered_hits
    pair_links = [f"#pair-{number + 1}" for number in range(min(len(pairs), MOST_PAIR_PLOTS))]
    best = {}
    if loci.empty:
        best["The variants with the smallest P"] = _best_variants(material.variants, "P")
    if not material.has_decoys:
        best["The variants that the trees rank highest"] = _best_variants(material.variants, "RANK")
    return {
        "loci": page_table(loci, LOCUS_COLUMNS, locus_links(loci[:MOST_ROWS])),
        "pairs": page_table(pairs, PAIR_COLUMNS, pair_links),
        "best_variants": best,
        "skipped": page_table(hits[:MOST_SKIPPED], list(hits)),
        "ledgers": {
            "Samples": html_tables.sample_ledger(material),
            "Variants": html_tables.variant_ledger(material),
        },
    }


def _best_variants(variants: pd.DataFrame, column: str) -> html_tables.PageTable:
    best = variants.loc[variants[column].dropna().nsmallest(MOST_RANKED).index]
    places = zip(best["#CHROM"], best["POS"], strict=True)
    return page_table(best, VARIANT_COLUMNS, [find_link(f"{name}:{at}") for name, at in places])


def _drawn_locus(material: Material, index: int, lead: dict[Any, Any]) -> dict[str, Any]:
    genes = genes_between(material, lead["#CHROM"], lead["CS_START"], lead["CS_END"])
    return {
        "lead": lead,
        "genes": genes.sort_values("START")["NAME"].unique().tolist() if len(genes) else [],
        "zoom": find_link(f"{lead['#CHROM']}:{lead['POS']}"),
        "regions": list(regionals(material, index, [REGION_WIDTH, PHONE_WIDTH])),
        "genotypes": by_genotype(material, index),
    }


def _unbroken(text: str) -> Markup:
    """A browser would break a line within 1e-05."""
    return Markup(P_VALUE.sub(r'<span class="unbroken">\g<0></span>', str(escape(text))))


def _render(template: str, run_record: dict[str, Any], **values: Any) -> str:
    page = _templates().get_template(template)
    return page.render(run=run_record, prefix=file_prefix(run_record), **values)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("snpgrove.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["most_names"] = MOST_NAMES
    templates.filters |= {
        "svg": lambda chart: Markup(as_svg(chart)),
        "thousands": "{:,}".format,
        "percent": "{:.1%}".format,
        "counted": counted,
        "p_text": p_text,
        "unbroken": _unbroken,
        "shortened": shortened,
    }
    return templates
