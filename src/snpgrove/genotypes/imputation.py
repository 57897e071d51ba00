"""The imputation quality that a file states for a variant, kept as the column INFO."""

import math
import re
from typing import Any

import numpy as np
import pandas as pd

QUALITY_KEYS = ("R2", "DR2", "INFO")  # of Minimac, of Beagle, and of IMPUTE and GLIMPSE
STATED = re.compile(rf"(?:^|;)(?:{'|'.join(QUALITY_KEYS)})=([^;]*)")


def stated_qualities(info: str, n_alts: int) -> list[Any]:
    """From a VCF's or .pvar's INFO text, a value for each ALT allele."""
    found = STATED.search(info)
    return for_each_alt(found[1].split(",") if found else [], n_alts)


def for_each_alt(values: list[Any], n_alts: int) -> list[Any]:
    """One value stands for the whole site."""
    if len(values) == n_alts:
        return values
    return (values if len(values) == 1 else [math.nan]) * n_alts


def with_qualities(variants: pd.DataFrame, qualities: Any) -> pd.DataFrame:
    """The column is added only if some variant has a number, and is NaN for the others."""
    numbers = pd.to_numeric(np.asarray(qualities, object), errors="coerce").astype(np.float64)
    return variants if np.isnan(numbers).all() else variants.assign(INFO=numbers)
