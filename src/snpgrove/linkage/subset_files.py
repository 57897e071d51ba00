"""Subsets as lists of IDs for other tools."""

import logging
from pathlib import Path

import pandas as pd

from snpgrove.cohort.filters import usable_variants
from snpgrove.cohort.model import Cohort
from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.files.writers import write_table
from snpgrove.linkage.subsets import Subsets
from snpgrove.numerics.arrays import Indices
from snpgrove.options import Options

logger = logging.getLogger(__name__)


def listable_variants(cohort: Cohort, options: Options, runner: Runner) -> Indices:
    """The variants that pass the filters, once it is clear that a list of IDs can name them."""
    variants = usable_variants(cohort.source, cohort.scanned, options, runner)
    logger.info(f"{len(variants):,} of {len(cohort.scanned):,} variants pass the filters.")
    if len(variants) == 0:
        raise InputError("No variant passes the filters. Lower --maf, or raise --geno.")
    ids = cohort.variants["ID"]
    repeated = ids.iloc[variants][ids.duplicated(keep=False).to_numpy()[variants]]
    if len(repeated):
        raise InputError(
            f"{len(repeated):,} variants share their ID with another, such as "
            f"{repeated.iloc[0]!r}, so a list of IDs could not tell them apart. Leave them out "
            "with --exclude, or rename them with `plink2 --set-all-var-ids '@:#:$r:$a'`."
        )
    return variants


def write_subsets(prefix: str, subsets: Subsets, variants: pd.DataFrame) -> None:
    """Write PREFIX.subsetN.txt, with N from 1, and PREFIX.variants.tsv."""
    ids = variants["ID"].to_numpy(object)
    for subset in range(subsets.n_subsets):
        lines = "\n".join([*ids[subsets.members(subset)], ""])
        _list_path(prefix, subset).write_text(lines, encoding="utf-8")
    table = variants[["CHROM", "POS", "ID"]].rename(columns={"CHROM": "#CHROM"})
    table = table.assign(N_SUBSETS=subsets.times_held, LD_SCORE=subsets.linkage)
    write_table(table.iloc[subsets.variants], f"{prefix}.variants.tsv")


def remove_older_lists(prefix: str, subsets: Subsets) -> None:
    """An earlier run on this prefix may have left further lists, which a wildcard would mix in."""
    subset = subsets.n_subsets
    while _list_path(prefix, subset).is_file():
        _list_path(prefix, subset).unlink()
        subset += 1


def _list_path(prefix: str, subset: int) -> Path:
    return Path(f"{prefix}.subset{subset + 1}.txt")
