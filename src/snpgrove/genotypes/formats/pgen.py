"""PLINK 2 .pgen, .pvar and .psam, through pgenlib."""

import os
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.files.limits import check_alleles
from snpgrove.files.reading import read_fields, text_lines
from snpgrove.genotypes.formats.bed import read_bim, read_fam
from snpgrove.genotypes.imputation import stated_qualities, with_qualities
from snpgrove.genotypes.labels import NO_FAMILY, Labels, sample_frame, variant_frame
from snpgrove.genotypes.packed import pack
from snpgrove.genotypes.source import BLOCK_CELLS
from snpgrove.genotypes.store import Fileset, Packer
from snpgrove.numerics.arrays import Array, Indices

PSAM_LABELS = ("FID", "IID", "SID", "PAT", "MAT", "SEX")
# Blocks that stay in the processor's cache between decoding and packing.
CELLS_AT_ONCE = BLOCK_CELLS // 16


def convert_pgen(fileset: Fileset, packer: Packer, runner: Runner) -> Labels:
    try:
        import pgenlib
    except ImportError:
        raise InputError(
            "Reading .pgen files needs pgenlib. Install it with: pip install 'snpgrove[pgen]'"
        ) from None
    pgen, pvar, psam = fileset.paths
    samples, sites = read_psam(psam), read_pvar(pvar)
    n_alts = np.array([alts.count(",") + 1 for alts in sites["ALT"].tolist()])
    check_alleles(pvar, sites["ID"][n_alts.argmax()], n_alts.max() + 1)
    # Without these, pgenlib merges a site's ALT alleles.
    offsets = np.cumsum([0, *(n_alts + 1)]).astype(np.uintp) if n_alts.max() > 1 else None
    try:
        with pgenlib.PgenReader(
            os.fsencode(pgen), len(samples), len(sites), allele_idx_offsets=offsets
        ) as reader:
            for block in _blocks(reader, n_alts, len(samples)):
                packer.add(pack(block), len(samples))
    except RuntimeError as error:
        raise InputError(
            f"Cannot read {pgen} as the {len(samples):,} samples of {psam.name} and the "
            f"{len(sites):,} variants of {pvar.name}: {_cause(error)}. One file is truncated or "
            "belongs to another set: copy all three again."
        ) from None
    return samples, _row_for_each_alt(sites, n_alts)


def _row_for_each_alt(sites: pd.DataFrame, n_alts: Indices) -> pd.DataFrame:
    stated = map(stated_qualities, sites.pop("INFO") if "INFO" in sites else [], n_alts.tolist())
    if n_alts.max() > 1:
        sites = sites.assign(ALT=sites["ALT"].str.split(",")).explode("ALT", ignore_index=True)
    return with_qualities(sites, [quality for site in stated for quality in site])


def read_psam(path: Path) -> pd.DataFrame:
    names, skip = _header(path, ("#FID", "#IID"))
    if not names:
        return read_fam(path, skip)
    fields = _named_fields(path, names, list(dict.fromkeys([*names, "IID"])), skip)
    # Of several traits, none is the obvious one; --pheno chooses among them.
    traits = [name for name in names if name not in PSAM_LABELS]
    pheno = fields[traits[0]] if len(traits) == 1 else fields.get("PHENO1", "NA")
    samples = sample_frame(
        fields["IID"], fields.get("FID", NO_FAMILY), fields.get("SEX", "0"), pheno
    )
    if "SID" in fields:  # it tells one person's samples apart; tables join to the first of them
        later = samples.duplicated(["FID", "IID"])
        samples.loc[later, "IID"] += "_" + fields["SID"][later]
    return samples


def read_pvar(path: Path) -> pd.DataFrame:
    """With the INFO column as text, if the file has one."""
    names, skip = _header(path, ("#CHROM",))
    if not names:
        return read_bim(path, skip)
    wanted = ["ID", "REF", "ALT", "CHROM", "POS", *{"INFO"}.intersection(names)]
    fields = _named_fields(path, names, wanted, skip)
    info = {"INFO": fields.pop("INFO")} if "INFO" in fields else {}
    return variant_frame(path, *fields.values()).assign(**info)


def _header(path: Path, starts: tuple[str, ...]) -> tuple[list[str], int]:
    """The columns' names, if a line gives them, and the number of lines before the first row."""
    names, skip = [], 0
    for line in takewhile(lambda line: line.startswith("#") or line.isspace(), text_lines(path)):
        skip += 1
        if line.startswith(starts):
            names = line[1:].split()
    return names, skip


def _named_fields(path: Path, names: list[str], wanted: list[str], skip: int) -> dict[str, Any]:
    if absent := [name for name in wanted if name not in names]:
        raise InputError(f"The header of {path} has no column {absent[0]}. Export it again.")
    fields = read_fields(path, skip=skip, columns=sorted(map(names.index, wanted)))
    return {name: fields[names.index(name)] for name in wanted}


def _blocks(reader: Any, n_alts: Indices, n_samples: int) -> Iterator[Array]:
    """float32 with -9 for a missing value, which packs as NaN does."""
    step = max(1, CELLS_AT_ONCE // n_samples)
    for start in range(0, len(n_alts), step):
        counts = n_alts[start : start + step]
        block = np.empty((counts.sum(), n_samples), np.float32)
        if len(block) == len(counts):
            reader.read_dosages_range(start, start + len(counts), block)
        else:
            rows = ((at, alt + 1) for at, count in enumerate(counts, start) for alt in range(count))
            for target, (site, allele) in zip(block, rows, strict=True):
                reader.read_dosages(site, target, allele)
        yield block


def _cause(error: RuntimeError) -> str:
    detail = error.args[0]
    return (detail.decode(errors="replace") if isinstance(detail, bytes) else detail).strip(".\n ")
