"""Summary statistics in the GWAS Catalog's format, GWAS-SSF 1.0."""

import datetime
import hashlib
import json
import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from snpgrove.cohort.model import Cohort
from snpgrove.files.writers import write_table
from snpgrove.genotypes.labels import chromosome_key
from snpgrove.numerics.arrays import Array, Floats
from snpgrove.numerics.chi_square import chi_square_from_log_p
from snpgrove.scan.variants import SMALLEST_P
from snpgrove.signals.analysis import Analysis
from snpgrove.version import __version__

logger = logging.getLogger(__name__)

SUFFIX = "ssf.tsv.gz"
METADATA_SUFFIX = f"{SUFFIX}-meta.yaml"
CODES = {"X": "23", "PAR1": "23", "PAR2": "23", "XY": "23", "Y": "24", "MT": "25"}
PLINK_CODES = {"25": "23", "26": "25"}  # where X is 23
LEAST_DEVIATE = 1e-4  # below this an effect's ratio to it is rounding noise


def sumstats_table(cohort: Cohort, analysis: Analysis) -> pd.DataFrame:
    """The additive test, with the standard error at which the effect gives its p-value."""
    numbers, log_p = analysis.usable.numbers, analysis.usable.measures.log_p_trend
    variants = analysis.variants.loc[numbers]
    deviates = np.sqrt(chi_square_from_log_p(log_p))
    errors = variants["BETA"].abs() / np.maximum(deviates, LEAST_DEVIATE)
    table = pd.DataFrame(
        {
            "chromosome": variants["#CHROM"].map(_chromosome_codes(cohort)),
            "base_pair_location": variants["POS"],
            "effect_allele": variants["ALT"],
            "other_allele": variants["REF"],
            "beta": variants["BETA"],
            "standard_error": errors.where(deviates > LEAST_DEVIATE, variants["SE"]),
            "effect_allele_frequency": variants["A1_FREQ"],
            "p_value": _p_values(log_p),
            "rsid": variants["ID"].where(variants["ID"].str.fullmatch(r"rs[0-9]+")),
            "n": variants["OBS_CT"],
            "marker": variants["ID"],
        }
    )
    is_sequence = (variants["REF"] + variants["ALT"]).str.fullmatch("[ACGTacgt]+")
    if others := int((~is_sequence).sum()):
        logger.warning(
            f"{analysis.null.trait.name}: {others:,} variants of the summary statistics have "
            "alleles that are not A, C, G or T, which the GWAS Catalog does not accept."
        )
    return table.reset_index(drop=True)


def _chromosome_codes(cohort: Cohort) -> dict[str, str]:
    """The format numbers X, Y and MT as in people. Where those numbers are taken, names stay."""
    names = cohort.variants["CHROM"]
    keys = {name: chromosome_key(name) for name in names.unique()}
    codes = CODES
    if "23" in keys.values():
        is_x = "23" in map(keys.get, names[cohort.sex_linked].unique())
        codes = CODES | PLINK_CODES if is_x else {}
    return {name: codes.get(key, key if key.isdecimal() else name) for name, key in keys.items()}


def _p_values(log_p: Floats) -> Array:
    """As text if any is too small for a float, since the format allows no p of 0."""
    if log_p.min() >= np.log(SMALLEST_P):
        return np.exp(log_p)
    exponents, fractions = np.divmod(log_p / np.log(10), 1)
    pairs = zip(10**fractions, exponents, strict=True)
    return np.array([f"{mantissa:.5f}e{exponent:.0f}" for mantissa, exponent in pairs], object)


def write_sumstats(
    table: pd.DataFrame, stem: str, name: str, record: dict[str, Any], least_frequency: float
) -> list[str]:
    """The table and its metadata, for the trait with this name and record. Returns the suffixes."""
    write_table(table, path := Path(f"{stem}.{SUFFIX}"))
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
    samples = {"sample_size": record["samples"], "case_control_study": record["type"] == "binary"}
    if (cases := record["cases"]) is not None:
        samples |= {"case_count": cases, "control_count": record["samples"] - cases}
    entries = {
        "trait_description": [name],
        "genome_assembly": "NR",  # not reported: genotype files do not state it reliably
        "coordinate_system": "1-based",
        "samples": [samples],
        "data_file_name": path.name,
        "file_type": "GWAS-SSF v1.0",
        "data_file_md5sum": checksum.hexdigest(),
        "analysis_software": f"snpgrove {__version__}",
        "adjusted_covariates": record["covariates"],
        "minor_allele_freq_lower_limit": least_frequency,
        "is_harmonised": False,
    }
    # JSON's values are YAML's too, and quote whatever a name holds.
    lines = [f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in entries.items()]
    lines.append(f"date_metadata_last_modified: {datetime.date.today()}\n")
    Path(f"{stem}.{METADATA_SUFFIX}").write_text("".join(lines), encoding="utf-8")
    return [SUFFIX, METADATA_SUFFIX]
