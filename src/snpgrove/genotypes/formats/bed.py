"""PLINK 1 .bed, .bim and .fam, read in place."""

import logging
from pathlib import Path

import pandas as pd

from snpgrove.errors import InputError
from snpgrove.files.reading import check_width, read_fields, reading
from snpgrove.genotypes.labels import sample_frame, variant_frame
from snpgrove.genotypes.packed import BED_MAGIC, PackedSource
from snpgrove.genotypes.source import Genotypes

logger = logging.getLogger(__name__)

SAMPLE_MAJOR_MAGIC = b"\x6c\x1b\x00"


def read_bed(bed: Path, bim: Path, fam: Path) -> Genotypes:
    with reading(bed), bed.open("rb") as file:
        magic = file.read(len(BED_MAGIC))
    if magic == SAMPLE_MAJOR_MAGIC:
        raise InputError(
            f"{bed} is in the old sample-major order. Rewrite it with plink --make-bed."
        )
    if magic != BED_MAGIC:
        raise InputError(
            f"{bed} is not a PLINK .bed file: it starts with the bytes [{magic.hex(' ')}], not the "
            f"magic bytes [{BED_MAGIC.hex(' ')}]. Decompress it, or write it with plink --make-bed."
        )
    samples, variants = read_fam(fam), read_bim(bim)
    source = PackedSource(bed.resolve(), len(samples), len(variants), offset=len(BED_MAGIC))
    if (size := bed.stat().st_size) != source.file_bytes:
        raise InputError(
            f"{bed} has {size:,} bytes, but the {len(samples):,} samples of {fam.name} and the "
            f"{len(variants):,} variants of {bim.name} need {source.file_bytes:,}. One file is "
            "truncated or belongs to another set: copy all three again."
        )
    return Genotypes(source, samples, variants)


def read_fam(path: Path, skip: int = 0) -> pd.DataFrame:
    fields = read_fields(path, skip=skip)
    # GEMMA keeps further traits after the sixth column.
    check_width(path, fields.iloc[:, :6], (5, 6), "FID, IID, father, mother, sex and trait")
    if fields.shape[1] > 6:
        logger.warning(
            f"{path} has {fields.shape[1] - 5} traits, of which only the first is read. "
            "To analyse the others, give them in a table with --pheno."
        )
    return sample_frame(fields[1], fields[0], fields[4], fields.get(5, "NA"))


def read_bim(path: Path, skip: int = 0) -> pd.DataFrame:
    fields = read_fields(path, skip=skip)
    check_width(path, fields, (5, 6), "chromosome, ID, centimorgans, position, ALT and REF")
    pos, alt, ref = (fields[column] for column in fields.columns[-3:])
    return variant_frame(path, fields[1], ref, alt, fields[0], pos)
