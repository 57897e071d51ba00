"""BGEN 1.1 to 1.3, through the bgen library."""

import sqlite3
from collections.abc import Iterator
from itertools import combinations_with_replacement, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from snpgrove.arrays import Floats
from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.io.files import first_line, read_fields
from snpgrove.io.labels import (
    NO_CHROMOSOME,
    NO_FAMILY,
    Labels,
    Variant,
    listed_variants,
    sample_frame,
)
from snpgrove.io.limits import check_size
from snpgrove.io.packed import pack
from snpgrove.io.source import BLOCK_CELLS
from snpgrove.io.store import Fileset, Packer

CELLS_AT_ONCE = BLOCK_CELLS // 16


def convert_bgen(fileset: Fileset, packer: Packer, runner: Runner) -> Labels:
    from bgen import BgenReader  # slow to import

    path = fileset.paths[0]
    variants: list[Variant] = []
    try:
        with BgenReader(str(path.absolute()), delay_parsing=True) as reader:
            samples = _samples(fileset, reader)
            rows = _rows(reader, fileset.ref_last)
            while batch := list(islice(rows, max(1, CELLS_AT_ONCE // len(samples)))):
                variants += [variant for variant, _ in batch]
                # Rounding can leave a dosage just below 0, where it would pass for missing.
                block = np.array([dosages for _, dosages in batch], np.float32).clip(0, 2)
                packer.add(pack(block), len(samples))
    except InputError:
        raise
    except (ValueError, IndexError, RuntimeError, sqlite3.Error) as error:
        raise InputError(
            f"{path} or its index is truncated, damaged or not BGEN ({error}). Copy it again."
        ) from None
    which = "last" if fileset.ref_last else "first"
    packer.notes.add(f"used dosages from the probabilities, with the {which} allele as REF")
    return samples, listed_variants(path, variants)


def read_sample_file(path: Path) -> pd.DataFrame:
    """Oxford's format: a line of names, a line of types, and one or two columns of IDs."""
    names = [name.lower() for name in first_line(path)[0].split()]
    fields = read_fields(path)
    if len(fields) < 2 or fields.iloc[1, 0] != "0":
        raise InputError(
            f"{path} is not a .sample file: its second line must give the columns' types, "
            "starting with 0."
        )
    types, fields = fields.iloc[1].tolist(), fields.iloc[2:]
    has_family = names[1:2] != ["missing"] and types[1:2] == ["0"]
    traits = [column for column, kind in enumerate(types) if kind in ("B", "P")]
    return sample_frame(
        fields[int(has_family)],
        fields[0] if has_family else NO_FAMILY,
        fields[names.index("sex")] if "sex" in names else "0",
        fields[traits[0]] if len(traits) == 1 else "NA",
    )


def _samples(fileset: Fileset, reader: Any) -> pd.DataFrame:
    path, header = fileset.paths[0], reader.header
    check_size(path, header.nsamples, header.nvariants)
    if len(fileset.paths) == 1:
        if not header.has_sample_ids:
            raise InputError(f"{path} holds no sample IDs. Give its .sample file with --sample.")
        return sample_frame(reader.samples)
    samples = read_sample_file(fileset.paths[1])
    if len(samples) != header.nsamples:
        raise InputError(
            f"{fileset.paths[1]} has {len(samples):,} samples, but {path} has {header.nsamples:,}. "
            "Give the .sample file that was written with it."
        )
    inner, outer = reader.samples if header.has_sample_ids else [], samples["IID"].tolist()
    if inner != outer and sorted(inner) == sorted(outer):
        raise InputError(
            f"{fileset.paths[1]} lists the samples in another order than {path} does. "
            "Give the .sample file that was written with it, or leave --sample out."
        )
    return samples


def _rows(reader: Any, ref_last: bool) -> Iterator[tuple[Variant, Floats]]:
    """Each ALT allele of each site, with its dosages."""
    for site in reader:
        alleles = site.alleles
        ref = len(alleles) - 1 if ref_last else 0
        name = site.varid or "." if site.rsid in ("", ".") else site.rsid
        label = (site.chrom or NO_CHROMOSOME, site.pos, name, alleles[ref])
        ploidy = site.ploidy
        if len(alleles) == 2 and (ploidy == 2).all():
            yield (*label, alleles[1 - ref]), 2 - site.alt_dosage if ref_last else site.alt_dosage
            continue
        dosages = _allele_dosages(site.probabilities, ploidy, len(alleles), site.is_phased)
        for allele in range(len(alleles)):
            if allele != ref:
                yield (*label, alleles[allele]), dosages[:, allele]


def _allele_dosages(probabilities: Floats, ploidy: Any, n_alleles: int, phased: bool) -> Floats:
    """(samples, alleles), from 0 to 2 at any ploidy."""
    dosages = np.full((len(ploidy), n_alleles), np.nan)
    for copies in np.unique(ploidy[ploidy > 0]).tolist():
        if phased:
            counts = np.tile(np.eye(n_alleles), (copies, 1))
        else:
            genotypes = combinations_with_replacement(range(n_alleles), copies)
            ordered = sorted(genotypes, key=lambda genotype: genotype[::-1])
            counts = np.array([np.bincount(genotype, minlength=n_alleles) for genotype in ordered])
        group = ploidy == copies
        dosages[group] = probabilities[group, : len(counts)] @ counts * (2 / copies)
    return dosages
