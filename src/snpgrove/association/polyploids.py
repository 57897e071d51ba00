"""Effects and genotype classes in copies of the allele. Genotypes run from 0 to 2 at any ploidy."""

from typing import Any

import numpy as np

from snpgrove.association.screen import HANDICAPS, MODES
from snpgrove.null.null_model import NullModel
from snpgrove.numerics.arrays import Floats
from snpgrove.numerics.small_groups import shown_mean


def per_copy(effects: Floats, ploidy: int) -> Floats:
    return effects * (2 / ploidy)


def class_columns(ploidy: int) -> list[str]:
    return [f"{name}_{count}" for name in ("N", "MEAN") for count in range(ploidy + 1)]


def values_by_genotype(null: NullModel, variant: int, ploidy: int) -> list[Floats]:
    """The unadjusted trait at each number of copies of A1; dosages are rounded."""
    counts = np.rint(_copies(null, variant, ploidy))
    return [null.trait.values[counts == count] for count in range(ploidy + 1)]


def class_summary(null: NullModel, variant: int, ploidy: int) -> list[Any]:
    """The values of `class_columns`."""
    groups = values_by_genotype(null, variant, ploidy)
    return [*map(len, groups), *map(shown_mean, groups)]


def mode(null: NullModel, variant: int, split: int, ploidy: int) -> str:
    """The coding that fits best. The screen's `split` knows only a diploid's three classes."""
    if ploidy == 2:
        return MODES[split]
    copies = _copies(null, variant, ploidy)
    is_known = np.isfinite(copies)
    adjustment = null.design.adjustment.among(np.flatnonzero(is_known))
    codings = _codings(copies[is_known], ploidy)
    columns = adjustment.residuals(np.array(list(codings.values()), np.float64))
    trait = adjustment.residuals(null.trait.values[is_known])
    explained = (columns @ trait) ** 2 / np.maximum(np.vecdot(columns, columns), 1e-9)
    noise = max(trait @ trait - explained.max(), 0) / max(adjustment.degrees_of_freedom - 1, 1)
    explained[1:] -= HANDICAPS.max() * noise
    return list(codings)[explained.argmax()]


def _codings(copies: Floats, ploidy: int) -> dict[str, Any]:
    """The slope first; `dominant-2` is an effect that needs two copies."""
    counts = np.rint(copies)
    return {
        "additive": copies,
        "dominant": counts >= 1,
        **{f"dominant-{least}": counts >= least for least in range(2, ploidy)},
        "recessive": counts == ploidy,
        "overdominant": (counts > 0) & (counts < ploidy),
    }


def _copies(null: NullModel, variant: int, ploidy: int) -> Floats:
    values = null.design.source.read(np.array([variant]))[0]
    return np.where(values >= 0, values * (ploidy / 2), np.nan)
