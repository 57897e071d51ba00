"""The tables that name samples and variants, in one form for every format."""

import re
from typing import Any

import numpy as np
import pandas as pd

from snpgrove.errors import InputError
from snpgrove.numerics.arrays import Array
from snpgrove.tables.sample_tables import NO_FAMILY

NO_CHROMOSOME = "0"
SEXES = {"1": 1, "m": 1, "male": 1, "2": 2, "f": 2, "female": 2}
VARIANT_COLUMNS = ["CHROM", "POS", "ID", "REF", "ALT"]

Variant = tuple[str, str | int, str, str, str]  # in the order of VARIANT_COLUMNS
Labels = tuple[pd.DataFrame, pd.DataFrame]  # samples and variants


def sample_frame(iid: Any, fid: Any = NO_FAMILY, sex: Any = "0", pheno: Any = "NA") -> pd.DataFrame:
    """The `samples` of Genotypes, from columns of text or one value for all."""
    frame = pd.DataFrame({"FID": fid, "IID": iid, "SEX": sex, "PHENO": pheno}, dtype=str)
    codes = frame["SEX"].str.lower().map(SEXES).fillna(0).astype(np.int8)
    return frame.assign(SEX=codes).reset_index(drop=True)


def variant_frame(
    origin: object,
    ids: Any,
    ref: Any = ".",
    alt: Any = ".",
    chrom: Any = NO_CHROMOSOME,
    pos: Any = 0,
) -> pd.DataFrame:
    """The `variants` of Genotypes. Those without a map are numbered when files are joined."""
    frame = pd.DataFrame({"CHROM": chrom, "ID": ids, "REF": ref, "ALT": alt}, dtype=str)
    frame.insert(1, "POS", _positions(origin, np.broadcast_to(np.asarray(pos, object), len(frame))))
    return frame.reset_index(drop=True)


def chromosome_key(name: str) -> str:
    """One spelling for each chromosome: chr01 is 1, and chrM is MT."""
    key = re.sub(r"^CHR(?=.)", "", name.upper())
    if key.isdecimal():
        return key.lstrip("0") or "0"
    return "MT" if key == "M" else key


def listed_variants(origin: object, rows: list[Variant]) -> pd.DataFrame:
    """The same from one tuple for each variant."""
    chrom, pos, ids, ref, alt = np.array(rows, object).reshape(-1, len(VARIANT_COLUMNS)).T
    return variant_frame(origin, ids, ref, alt, chrom, pos)


def _positions(origin: object, texts: Array) -> Array:
    try:
        return texts.astype(np.int64)
    except (ValueError, OverflowError):
        # R writes 100000 as 1e+05.
        numbers = pd.to_numeric(texts, errors="coerce").astype(np.float64)
    faulty = ~(np.abs(numbers) < 2**53) | (numbers != np.floor(numbers))
    if faulty.any():
        raise InputError(
            f"{origin} gives a variant the position {texts[faulty.argmax()][:40]!r}, but a "
            "position is a whole number. Check the order of the columns."
        )
    return numbers.astype(np.int64)
