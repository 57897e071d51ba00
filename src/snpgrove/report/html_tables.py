"""The report's tables, as text with the keys that sort it."""

from typing import Any, NamedTuple

import pandas as pd

from snpgrove.report.charts import shortened
from snpgrove.report.evidence import Material

LONGEST_CELL = 100  # an insertion's ID or allele can run to thousands of bases
SKIPPED = {
    "CONSTANT": "The same in every sample",
    "LOW_MAF": "Minor allele frequency below {maf:g}",
    "HIGH_MISSING": "Missing in a share of samples above {geno:g}",
    "LOW_INFO": "Imputation r² below {min_info:g}",
    "HWE": "Out of Hardy-Weinberg equilibrium, with p below {hwe:g}",
    "HET_ARTEFACT": "Associated only through too many or too few heterozygotes",
    "EXPLAINED_BY_COVARIATES": "Explained by the covariates and axes",
}


class Cell(NamedTuple):
    text: str
    number: float | None = None  # what a numeric cell sorts by


def cells(table: pd.DataFrame) -> list[list[Cell]]:
    return [[_cell(value) for value in row] for row in table.astype(object).to_numpy()]


def _cell(value: Any) -> Cell:
    if pd.isna(value):
        return Cell("NA")
    if isinstance(value, str):
        return Cell(shortened(value, LONGEST_CELL))
    return Cell(f"{value:.3g}" if isinstance(value, float) else f"{value:,}", value)


def sample_ledger(material: Material) -> dict[str, int]:
    analysed, reasons = material.record["samples"], material.dropped_samples["REASON"]
    dropped = {f"Dropped: {reason}": count for reason, count in reasons.value_counts().items()}
    return {"Genotyped": analysed + len(reasons), **dropped, "Analysed": analysed}


def variant_ledger(material: Material) -> dict[str, int]:
    counts, options = material.run_record["variants"], material.run_record["options"]
    ledger = {"Read": counts["read"]}
    if outside := counts["read"] - counts["scanned"]:
        ledger["Outside --chr, --extract or --exclude"] = outside
    for code, count in material.record["variants_skipped"].items():
        ledger[f"{SKIPPED[code].format(**options)} ({code})"] = count
    return ledger | {"Tested": material.record["variants_tested"]}
