"""BGEN 1.1 to 1.3. One quick walk finds the variants, and the workers decode them."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyzstd
from isal import isal_zlib

from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.files.limits import check_alleles, check_record_length, check_size
from snpgrove.files.reading import first_line, read_fields, reading, structured
from snpgrove.genotypes.formats.bgen_probabilities import read_layout_1, read_layout_2
from snpgrove.genotypes.labels import (
    NO_CHROMOSOME,
    NO_FAMILY,
    Labels,
    Variant,
    listed_variants,
    sample_frame,
)
from snpgrove.genotypes.packed import pack
from snpgrove.genotypes.source import BLOCK_CELLS
from snpgrove.genotypes.store import Fileset, Packer
from snpgrove.numerics.arrays import Array, Indices

# Where the variants start, less 4; the header's length; variants; samples; the magic.
PREAMBLE = struct.Struct("<IIII4s")
MAGICS = (b"bgen", bytes(4))
PLAIN, ZLIB, ZSTANDARD = range(3)
SHORT, LONG = 2, 4  # bytes of an integer
CELLS_AT_ONCE = BLOCK_CELLS // 4


@dataclass(frozen=True)
class _BgenHeader:
    path: Path
    start: int
    n_samples: int
    n_variants: int
    layout: int
    compression: int


def convert_bgen(fileset: Fileset, packer: Packer, runner: Runner) -> Labels:
    with _opened(fileset.paths[0]) as file:
        header, names = _read_header(fileset.paths[0], file)
        variants, plan = _walk(header, file, fileset.ref_last)
    samples = _samples(fileset, header, names)
    step = max(1, CELLS_AT_ONCE // header.n_samples)
    tasks = [plan[start : start + step] for start in range(0, len(plan), step)]
    label, task_bytes = f"Reading {header.path.name}", 16 * step * header.n_samples
    for packed, ploidies in runner.map(_decode, header, tasks, label=label, task_bytes=task_bytes):
        packer.add(packed, header.n_samples)
        np.add.at(packer.ploidies, ploidies, header.n_samples)
    which = "last" if fileset.ref_last else "first"
    packer.notes.add(f"used dosages from the probabilities, with the {which} allele as REF")
    return samples, listed_variants(header.path, variants)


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


def _samples(fileset: Fileset, header: _BgenHeader, names: list[str]) -> pd.DataFrame:
    if len(fileset.paths) == 1:
        if not names:
            raise InputError(f"{header.path} holds no sample IDs. Give them with --sample.")
        return sample_frame(names)
    samples = read_sample_file(fileset.paths[1])
    if len(samples) != header.n_samples:
        raise InputError(
            f"{fileset.paths[1]} has {len(samples):,} samples, but {header.path} has "
            f"{header.n_samples:,}. Give the .sample file that was written with it."
        )
    listed = samples["IID"].tolist()
    if names != listed and sorted(names) == sorted(listed):
        raise InputError(
            f"{fileset.paths[1]} lists the samples in another order than {header.path} does. "
            "Give the .sample file that was written with it, or leave --sample out."
        )
    return samples


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    with reading(path), structured(path), path.open("rb") as file:
        yield file


def _take(file: IO[bytes], length: int) -> bytes:
    check_record_length(length)
    if len(data := file.read(length)) < length:
        raise ValueError("it ends within a record")
    return data


def _integer(file: IO[bytes], width: int) -> int:
    return int.from_bytes(_take(file, width), "little")


def _text(file: IO[bytes], width: int) -> str:
    return _take(file, _integer(file, width)).decode()


def _read_header(path: Path, file: IO[bytes]) -> tuple[_BgenHeader, list[str]]:
    """The header, and the samples' IDs if the file has them."""
    offset, length, n_variants, n_samples, magic = PREAMBLE.unpack(_take(file, PREAMBLE.size))
    file.seek(length)
    flags = _integer(file, LONG) if magic in MAGICS else 0
    compression, layout, has_names = flags & 3, flags >> 2 & 15, flags >> 31
    if layout not in (1, 2) or compression > ZSTANDARD:
        raise InputError(f"{path} is not BGEN 1.1, 1.2 or 1.3: its magic bytes or flags differ.")
    check_size(path, n_samples, n_variants)
    _take(file, 2 * LONG * has_names)  # the length of the list of IDs, and their number
    names = [_text(file, SHORT) for _ in range(n_samples * has_names)]
    return _BgenHeader(path, offset + LONG, n_samples, n_variants, layout, compression), names


def _walk(header: _BgenHeader, file: IO[bytes], ref_last: bool) -> tuple[list[Variant], Indices]:
    """Each ALT allele, and a row of its block's start and length, its index, and the alleles."""
    variants: list[Variant] = []
    plan = []
    file.seek(header.start)
    for _ in range(header.n_variants):
        if header.layout == 1:
            _take(file, LONG)  # the samples again
        name, rsid, chrom = _text(file, SHORT), _text(file, SHORT), _text(file, SHORT)
        name = (name or ".") if rsid in ("", ".") else rsid
        site = (chrom or NO_CHROMOSOME, _integer(file, LONG), name)
        n_alleles = 2 if header.layout == 1 else _integer(file, SHORT)
        check_alleles(header.path, name, n_alleles)
        alleles = [_text(file, LONG) for _ in range(n_alleles)]
        is_fixed = header.layout == 1 and header.compression == PLAIN
        length = 6 * header.n_samples if is_fixed else _integer(file, LONG)
        for allele in range(n_alleles - 1) if ref_last else range(1, n_alleles):
            variants.append((*site, alleles[-1 if ref_last else 0], alleles[allele]))
            plan.append((file.tell(), length, allele, n_alleles))
        file.seek(length, 1)
    return variants, np.array(plan, np.int64)


def _decode(header: _BgenHeader, plan: Indices) -> tuple[Array, Indices]:
    """The packed rows, and the ploidy of each that states one."""
    ploidies = []
    block = np.empty((len(plan), header.n_samples), np.float32)
    with _opened(header.path) as file:
        for target, (start, length, allele, n_alleles) in zip(block, plan.tolist(), strict=True):
            file.seek(start)
            data = _inflated(header, _take(file, length))
            if header.layout == 1:
                read_layout_1(data, allele, target)
            else:
                ploidies.append(read_layout_2(data, allele, n_alleles, target))
    return pack(block), np.array(ploidies, np.int64)


def _inflated(header: _BgenHeader, data: bytes) -> bytes:
    if header.compression == PLAIN:
        return data
    length = 6 * header.n_samples
    if header.layout == 2:
        length, data = int.from_bytes(data[:LONG], "little"), data[LONG:]
        check_record_length(length)
    if header.compression == ZLIB:
        return isal_zlib.decompress(data, bufsize=length)
    return pyzstd.ZstdDecompressor().decompress(data, length)
