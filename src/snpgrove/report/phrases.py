"""Small pieces of wording that the plots, the summary and the methods share."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import quote

import pandas as pd

from snpgrove.report.charts import shortened
from snpgrove.report.evidence import Material
from snpgrove.scan.variants import SMALLEST_P

Row: TypeAlias = Mapping[Any, Any] | pd.Series
TIP_COLUMNS = ["P", "P_TREND", "P_TREES"]
LONGEST_ALLELE = 4  # in the name of a genotype


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def place(variant: Row) -> str:
    return f"{shortened(variant['ID'], 80)} at {variant['#CHROM']}:{variant['POS']:,}"


def p_text(p_value: float, name: str = "P") -> str:
    """The tables' smallest value stands for any below it."""
    return f"{name} {'<' if p_value <= SMALLEST_P else '='} {p_value:.2g}"


def find_link(query: str) -> str:
    """The address within the page that looks something up."""
    return f"#find={quote(query, safe=':')}"


def genotype_names(reference: str, counted_allele: str, ploidy: int = 2) -> list[str]:
    """For each number of copies, such as CC, CT and TT; the number itself without two alleles."""
    alleles = [shortened(allele, LONGEST_ALLELE) for allele in (reference, counted_allele)]
    if {".", "0"} & set(alleles) or alleles[0] == alleles[1] or ploidy > 4:
        return [str(copies) for copies in range(ploidy + 1)]
    joint = "" if len(reference) == len(counted_allele) == 1 else "/"
    return [joint.join(alleles[:1] * (ploidy - n) + alleles[1:] * n) for n in range(ploidy + 1)]


def trait_title(material: Material) -> str:
    return "Share of cases" if material.is_binary else shortened(material.name)


def variant_tips(variants: pd.DataFrame) -> list[str]:
    """What each of these variants says under the pointer."""
    columns = (variants[name].tolist() for name in ["ID", "#CHROM", "POS", *TIP_COLUMNS])
    return [
        f"{shortened(name, 80)}\n{shortened(chromosome)}:{position:,}"
        + "".join(f"\n{p_text(p, test)}" for test, p in zip(TIP_COLUMNS, ps, strict=True) if p > 0)
        for name, chromosome, position, *ps in zip(*columns, strict=True)
    ]


def file_prefix(run_record: dict[str, Any]) -> str:
    """What the names of the run's files begin with. A run that wrote none has a stand-in."""
    return Path(run_record["options"]["out"] or "PREFIX").name
