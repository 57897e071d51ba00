"""Files that appear whole or not at all."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from snpgrove.arrays import Array
from snpgrove.io.formatting import as_text_cell, formatted_rows
from snpgrove.io.packed import BED_MAGIC, pack_calls

CELLS_AT_ONCE = 1 << 19


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """A temporary name to write to, which becomes `path` on success and is removed on failure."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write tab-separated text, with NA for no value and floats to six significant digits."""
    header = "\t".join(as_text_cell(str(name)) for name in frame.columns)
    step = max(1, CELLS_AT_ONCE // frame.shape[1])
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        file.write(f"{header}\n".encode())
        for start in range(0, len(frame), step):
            file.write(formatted_rows(frame.iloc[start : start + step]))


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
