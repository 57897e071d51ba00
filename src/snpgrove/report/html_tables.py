"""The report's tables: cells to read, the keys that sort them, and full rows to download."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import pandas as pd
from markupsafe import Markup

from snpgrove.files.formatting import formatted_rows
from snpgrove.report.charts import shortened
from snpgrove.report.evidence import Material
from snpgrove.scan.variants import SMALLEST_P

LONGEST_CELL = 60  # an insertion's ID or allele can run to thousands of bases
MOST_ROWS, MOST_BYTES = 1000, 400_000
FILE_ROW = re.compile(r'(?:(?:"(?:[^"]|"")*"|[^\t\n]*)\t)*(?:"(?:[^"]|"")*"|[^\t\n]*)\n')
SKIPPED = {
    "CONSTANT": "The same in every sample",
    "LOW_MAF": "Minor allele frequency below {maf:g}",
    "HIGH_MISSING": "Missing in over {geno:.0%} of samples",
    "LOW_INFO": "Imputation r² below {min_info:g}",
    "HWE": "Out of Hardy-Weinberg equilibrium, with p below {hwe:g}",
    "HET_ARTEFACT": "Associated only through too many or too few heterozygotes",
    "EXPLAINED_BY_COVARIATES": "Explained by the covariates",
}


@dataclass(frozen=True)
class PageTable:
    headings: dict[str, bool]  # whether each column holds numbers
    rows: list[Markup]  # each also carries its line of the file
    file_header: str
    length: int  # of the whole table, of which these may be only the first rows


def page_table(
    table: pd.DataFrame, columns: Sequence[str], links: Sequence[str] = (), *, room: int = 1
) -> PageTable:
    """Shows those of the columns that have values. `room` multiplies the usual bounds on size."""
    first = pd.DataFrame(table[: room * MOST_ROWS])  # without attrs, which every step would copy
    shown = first.filter(columns).dropna(axis="columns", how="all")
    lines = FILE_ROW.findall(formatted_rows(first).decode()) if len(first) else []
    rows, size = [], 0
    for number, (line, values) in enumerate(zip(lines, shown.to_numpy(object), strict=True)):
        cells = [
            _cell(values[0], links[number] if number < len(links) else None),
            *map(_cell, values[1:]),
        ]
        row = f'<tr data-line="{escape(line)}">{"".join(cells)}</tr>'
        if (size := size + len(row.encode())) > room * MOST_BYTES:
            break
        rows.append(Markup(row))
    headings = {name: pd.api.types.is_numeric_dtype(shown[name]) for name in shown.columns}
    return PageTable(headings, rows, "\t".join(table.columns) + "\n", len(table))


def _cell(value: Any, link: str | None = None) -> str:
    if isinstance(value, str):
        text = escape(shortened(value, LONGEST_CELL))
        return f'<td><a href="{escape(link)}">{text}</a></td>' if link else f"<td>{text}</td>"
    if pd.isna(value):
        return "<td>NA</td>"
    text = f"{value:.3g}" if isinstance(value, float) else f"{value:,}"
    return f'<td data-number="{value:.12g}">{"&lt;" * int(value == SMALLEST_P)}{text}</td>'


def sample_ledger(material: Material) -> dict[str, int]:
    analysed, reasons = material.record["samples"], material.dropped_samples["REASON"]
    dropped = {f"Dropped: {reason}": count for reason, count in reasons.value_counts().items()}
    return {"Genotyped": analysed + len(reasons), **dropped, "Analysed": analysed}


def variant_ledger(material: Material) -> dict[str, int]:
    counts = material.run_record["variants"]
    ledger = {"Read": counts["read"]}
    if outside := counts["read"] - counts["scanned"]:
        ledger["Outside --chr, --extract or --exclude"] = outside
    for code, count in material.record["variants_skipped"].items():
        ledger[skip_reason(material, code)] = count
    return ledger | {"Tested": material.record["variants_tested"]}


def skip_reason(material: Material, code: str) -> str:
    return f"{SKIPPED[code].format(**material.run_record['options'])} ({code})"
