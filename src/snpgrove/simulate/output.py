"""A simulated cohort as files that `run` and PLINK read."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from snpgrove.genotypes.bed_writer import write_bed
from snpgrove.numerics.arrays import Array


def write_cohort(
    prefix: str | Path,
    samples: pd.DataFrame,
    variants: pd.DataFrame,
    blocks: Iterable[Array],
    traits: pd.DataFrame,
    truth: pd.DataFrame,
) -> None:
    """Write PREFIX.bed, .bim, .fam, .pheno.tsv and .truth.tsv.

    `blocks` are consecutive (variants, samples) arrays of calls. `traits` has a column for each
    trait and a row for each sample, in order; `truth` is written as it is.
    """
    write_bed(prefix, samples, variants, blocks)
    identified = traits.set_index(pd.MultiIndex.from_frame(samples[["FID", "IID"]])).reset_index()
    for table, name in ((identified, "pheno"), (truth, "truth")):
        table.to_csv(
            f"{prefix}.{name}.tsv", sep="\t", index=False, na_rep="NA", float_format="%.6g"
        )
