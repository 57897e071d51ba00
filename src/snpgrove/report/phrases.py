"""Small pieces of wording that the plots, the summary and the methods share."""

from collections.abc import Sequence

import pandas as pd

from snpgrove.report.charts import shortened
from snpgrove.report.evidence import Material

GENOTYPES = ["0", "1", "2"]
TIP_COLUMNS = ["RANK", "P", "P_TREES", "P_TREND"]


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def place(variant: pd.Series) -> str:
    return f"{variant['ID']} at {variant['#CHROM']}:{variant['POS']:,}"


def copies_of(allele: str, variant: str) -> str:
    return f"Copies of {shortened(allele, 6)} at {shortened(variant, 16)}"


def trait_title(material: Material) -> str:
    return "Share of cases" if material.is_binary else shortened(material.name)


def variant_tips(variants: pd.DataFrame) -> list[str]:
    """What each of these variants says under the pointer."""
    columns = (variants[name].tolist() for name in ["ID", "#CHROM", "POS", *TIP_COLUMNS])
    return [
        f"{shortened(name, 80)}\n{chromosome}:{position:,}\nRANK {rank}"
        + "".join(
            f"\n{test} {p:.2g}" for test, p in zip(TIP_COLUMNS[1:], tests, strict=True) if p > 0
        )
        for name, chromosome, position, rank, *tests in zip(*columns, strict=True)
    ]
