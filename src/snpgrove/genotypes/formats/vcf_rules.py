"""What VCF and BCF share: which FORMAT field gives a sample's ALT count, and how."""

import math
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from snpgrove.errors import InputError
from snpgrove.files.limits import check_size
from snpgrove.genotypes.labels import chromosome_key, sample_frame
from snpgrove.genotypes.numerals import MALFORMED, checked_dosage
from snpgrove.genotypes.store import MOST_PLOIDY
from snpgrove.numerics.arrays import Floats
from snpgrove.numerics.jit import routine

FIELDS = ("GT", "DS", "HDS", "GP")
GT, DS, HDS, GP = range(len(FIELDS))
DEPTH_FIELDS = ("DP", "AD")
UNREAD = 0  # in place of a ploidy
FIXED_COLUMNS = 9
# Probabilities that sum to more than this are phred-scaled, as VCF 4.1 and 4.2 define GP.
LARGEST_PROBABILITY_SUM = 1.5
NEEDED = "a call needs alleles that the site lists, and a dosage runs from 0 to the ploidy"


def header_samples(path: Path, line: str) -> pd.DataFrame:
    if not line.startswith("#CHROM\t"):
        raise InputError(
            f"{path} is not a VCF: after the ## lines it needs a tab-separated header that starts "
            f"with #CHROM, but has {line[:40]!r}."
        )
    names = line.split("\t")[FIXED_COLUMNS:]
    check_size(path, len(names), 1)
    return sample_frame(names)


def best_field(keys: Sequence[str], n_alleles: int) -> str | None:
    """Dosages come before calls. Without GT to give the ploidy, HDS and GP know it and DS not."""
    order = ("DS", "HDS", "GP", "GT") if "GT" in keys else ("HDS", "GP", "DS")
    usable = (key for key in order if key in keys and (key != "HDS" or n_alleles == 2))
    return next(usable, None)


def lone_missing_ploidy(chrom: str) -> int:
    """A GT of "." is haploid by the letter, but is also written for any missing call."""
    return 1 if chromosome_key(chrom) in ("X", "Y", "MT") else 2


def field_notes(path: Path, fields: set[str | None]) -> set[str]:
    if fields == {None}:
        raise InputError(f"{path} has no genotypes: no variant has a GT, DS, HDS or GP field.")
    used = {field: "hard calls" if field == "GT" else "dosages" for field in fields if field}
    return {f"used {kind} from the {field} field" for field, kind in used.items()}


@routine
def sample_dosage(
    call: tuple[int, int, int], site: tuple[int, int, int, int], values: Floats, count: int
) -> tuple[float, float, int]:
    """The dosage from 0 to 2; that of a half call if it is haploid, or else NaN; and the ploidy.

    `call` counts GT's copies of the allele, its known alleles and all its alleles. `site` is the
    field, the allele, the number of alleles and the ploidy of a lone ".". One missing allele makes
    the call missing.
    """
    copies, known, ploidy = call
    field, allele, n_alleles, lone_ploidy = site
    dosage = 2 * copies / ploidy if known == ploidy > 0 else math.nan
    haploid = 2.0 * copies if known == 1 and ploidy == 2 else math.nan
    if ploidy <= 1 and known == 0:
        ploidy = lone_ploidy
    found = (
        math.nan if field == GT else _field_dosage(field, values, count, allele, n_alleles, ploidy)
    )
    if not math.isnan(found):
        dosage = found
        if not math.isnan(haploid):
            doubled = checked_dosage(2 * found) if field == DS else found
            haploid = found if doubled == MALFORMED else doubled
        if field != DS and n_alleles == 2:
            ploidy = count if field == HDS else count - 1
    return dosage, haploid, min(ploidy, MOST_PLOIDY)


@routine
def _field_dosage(
    field: int, values: Floats, count: int, allele: int, n_alleles: int, ploidy: int
) -> float:
    """An allele's dosage from a sample's first `count` values; NaN if they do not give it."""
    if count == 0:
        return math.nan
    if field == DS:
        return (
            checked_dosage(values[allele - 1] * 2 / ploidy) if count == n_alleles - 1 else math.nan
        )
    total = 0.0
    for index in range(count):
        total += values[index]
    if field == HDS:
        return checked_dosage(2 * total / count)
    if total > LARGEST_PROBABILITY_SUM:
        total = 0.0
        for index in range(count):
            values[index] = 10 ** (values[index] / -10)
            total += values[index]
    return checked_dosage(_expected_dosage(values, count, allele, n_alleles) / total)


@routine
def _expected_dosage(probabilities: Floats, count: int, allele: int, n_alleles: int) -> float:
    expected = 0.0
    if n_alleles == 2:
        for copies in range(count):
            expected += probabilities[copies] * copies
        return 2 * expected / (count - 1)
    if count == n_alleles:
        return 2.0 * probabilities[allele]
    if count != n_alleles * (n_alleles + 1) // 2:
        return math.nan
    for other in range(n_alleles):
        low, high = min(other, allele), max(other, allele)
        expected += probabilities[high * (high + 1) // 2 + low] * (2 if other == allele else 1)
    return expected
