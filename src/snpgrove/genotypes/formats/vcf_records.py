"""What the readers of VCF and BCF gather from a run of records, and how it reaches the store."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from snpgrove.genotypes.formats import vcf_rules as rules
from snpgrove.genotypes.haploids import HalfCalls, double_haploid_dosages
from snpgrove.genotypes.imputation import with_qualities
from snpgrove.genotypes.labels import Variant, listed_variants
from snpgrove.genotypes.spool import open_spool
from snpgrove.genotypes.store import MOST_PLOIDY, Packer
from snpgrove.numerics.arrays import Array, Floats, Indices


@dataclass
class Records:
    variants: list[Variant] = field(default_factory=list)
    qualities: list[Any] = field(default_factory=list)
    unscaled: list[bool] = field(default_factory=list)  # whether nothing gives the DS a ploidy
    fields: set[str | None] = field(default_factory=set)
    packed: list[Array] = field(default_factory=list)
    halves: list[tuple[Indices, Floats]] = field(default_factory=list)  # for HalfCalls.add
    # The calls of each ploidy; at UNREAD, those with no reads behind them.
    tallies: Indices = field(default_factory=lambda: np.zeros(MOST_PLOIDY + 1, np.int64))

    def add_site(
        self, rows: list[Variant], qualities: list[Any], used: str | None, has_calls: bool
    ) -> None:
        self.variants += rows
        self.qualities += qualities
        self.unscaled += [used == "DS" and not has_calls] * len(rows)
        self.fields.add(used)


def pack_records(
    path: Path, batches: Iterable[Records], n_samples: int, packer: Packer
) -> pd.DataFrame:
    """Returns the variants."""
    whole = Records()
    with open_spool(packer.source.path) as spool:
        half_calls = HalfCalls(spool)
        for batch in batches:
            for rows, haploid in batch.halves:
                half_calls.add(len(whole.variants) + rows, haploid)
            for packed in batch.packed:
                packer.add(packed, n_samples)
            whole.variants += batch.variants
            whole.qualities += batch.qualities
            whole.unscaled += batch.unscaled
            whole.fields |= batch.fields
            whole.tallies += batch.tallies
        variants = listed_variants(path, whole.variants)
        half_calls.settle(variants["CHROM"], packer)
    if any(whole.unscaled):
        double_haploid_dosages(variants[whole.unscaled], packer)
    packer.notes |= rules.field_notes(path, whole.fields)
    if unread := whole.tallies[rules.UNREAD]:
        packer.notes.add(f"took {unread} calls with no reads in DP or AD as missing")
    packer.ploidies += whole.tallies
    return with_qualities(variants, whole.qualities)
