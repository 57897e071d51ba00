"""Writing PLINK 1 files."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from snpgrove.files.writers import atomic_path
from snpgrove.genotypes.packed import BED_MAGIC, pack_calls
from snpgrove.numerics.arrays import Array


def write_bed(
    prefix: str | Path, samples: pd.DataFrame, variants: pd.DataFrame, blocks: Iterable[Array]
) -> None:
    """Write PLINK files from int8 (variants, samples) blocks. SEX and PHENO are optional."""
    fam = samples.assign(PAT=0, MAT=0, SEX=samples.get("SEX", 0), PHENO=samples.get("PHENO", -9))
    with (
        atomic_path(f"{prefix}.fam") as fam_path,
        atomic_path(f"{prefix}.bim") as bim_path,
        atomic_path(f"{prefix}.bed") as bed_path,
    ):
        _write_plink_table(fam[["FID", "IID", "PAT", "MAT", "SEX", "PHENO"]], fam_path)
        bim = variants.assign(CM=0)[["CHROM", "ID", "CM", "POS", "ALT", "REF"]]
        _write_plink_table(bim, bim_path)
        written = 0
        with bed_path.open("wb") as bed:
            bed.write(BED_MAGIC)
            for block in blocks:
                if block.shape[1] != len(samples):
                    raise ValueError(f"A block has {block.shape[1]} samples, not {len(samples)}.")
                bed.write(pack_calls(block).data)
                written += len(block)
        if written != len(variants):
            raise ValueError(f"The blocks hold {written} variants, not {len(variants)}.")


def _write_plink_table(frame: pd.DataFrame, path: Path) -> None:
    """IDs are written as they are, since PLINK must find them again."""
    frame.to_csv(path, sep="\t", header=False, index=False, na_rep="NA", lineterminator="\n")
