"""Formats that are slow to read are packed once into a scratch file, which later runs reuse."""

import hashlib
import json
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from isal.isal_zlib import crc32

from snpgrove.execution.journal import ABOUT_PROCESS
from snpgrove.execution.locks import locked
from snpgrove.execution.privacy import private_opener
from snpgrove.execution.runner import Runner
from snpgrove.files.limits import check_size
from snpgrove.files.writers import atomic_path
from snpgrove.genotypes.labels import Labels
from snpgrove.genotypes.packed import PackedSource, pack, pack_dosages, unpack
from snpgrove.genotypes.source import Genotypes, as_dosages, blocks
from snpgrove.numerics.arrays import Array, Floats, Indices

logger = logging.getLogger(__name__)

STORE_VERSION = 2
MOST_PLOIDY = 63  # as in BGEN
CHECKED_BYTES = 1 << 20  # at a time


@dataclass(frozen=True)
class MatrixHints:
    """What the options say about a matrix of numbers."""

    coding: str | None = None
    samples_in: str | None = None
    markers: tuple[str, ...] = ()  # the IDs in the map


@dataclass(frozen=True)
class Fileset:
    """One value of a genotype option."""

    flag: str
    paths: tuple[Path, ...]  # the genotypes, then their companions
    ref_last: bool = False  # BGEN does not say which allele is REF
    hints: MatrixHints = MatrixHints()


class Packer:
    """Takes variants in order. The file holds 2-bit calls until the first true dosage arrives."""

    def __init__(self, file: IO[bytes], path: Path) -> None:
        self._file = file
        self.source = PackedSource(path, 0, 0)
        self.notes: set[str] = set()  # for the log, which only the caller can write to
        self.ploidies = np.zeros(MOST_PLOIDY + 1, np.int64)  # the genotypes of each, where known

    def add(self, packed: Array, n_samples: int) -> None:
        """Append rows as `pack` returns them."""
        if not len(packed):
            return
        if packed.dtype == np.uint16 and not self.source.has_dosages:
            self._widen()
        if packed.dtype == np.uint8 and self.source.has_dosages:
            packed = pack_dosages(as_dosages(unpack(packed, np.arange(len(packed)), n_samples)))
        self._file.write(packed.data)
        n_variants = self.source.n_variants + len(packed)
        self.source = replace(self.source, n_samples=n_samples, n_variants=n_variants)

    def read(self, rows: Indices) -> Floats:
        self._file.flush()
        return as_dosages(self.source.read(rows))

    def amend(self, rows: Indices, dosages: Floats) -> None:
        """Replace rows. Where the file holds calls, the new values must be whole."""
        packed = pack_dosages(dosages) if self.source.has_dosages else pack(dosages)
        for row, content in zip(rows.tolist(), packed, strict=True):
            self._file.seek(row * self.source.row_bytes)
            self._file.write(content.data)
        self._file.seek(self.source.file_bytes)

    @property
    def ploidy(self) -> int:
        """The commonest. Haploid genotypes count 0 or 2, and so have no say."""
        return 2 + int(self.ploidies[2:].argmax())

    def _widen(self) -> None:
        """Rewrite the calls as dosages, from the end, so that none is overwritten unread."""
        calls, self.source = self.source, replace(self.source, has_dosages=True)
        self._file.flush()
        for rows in reversed(list(blocks(np.arange(calls.n_variants), max(calls.n_samples, 1)))):
            self._file.seek(int(rows[0]) * self.source.row_bytes)
            self._file.write(pack_dosages(as_dosages(calls.read(rows))).data)
        self._file.seek(self.source.file_bytes)


Converter = Callable[[Fileset, Packer, Runner], Labels]


def stored(
    fileset: Fileset, convert: Converter, scratch: Path, runner: Runner
) -> tuple[Genotypes, list[str]]:
    """The genotypes and the converter's notes. Of jobs that start together, one converts."""
    packed = scratch.absolute() / "genotypes" / f"{_key(fileset)}.packed"
    index = packed.with_suffix(".index")
    with locked(packed.with_suffix(".lock")):
        if found := _load(packed, index):
            return found
        with atomic_path(packed) as temporary, open(temporary, "wb", opener=private_opener) as file:
            packer = Packer(file, temporary)
            samples, variants = convert(fileset, packer, runner)
            check_size(fileset.paths[0], len(samples), len(variants))
        genotypes = Genotypes(replace(packer.source, path=packed), samples, variants, packer.ploidy)
        _save(packed, index, genotypes, sorted(packer.notes))
    return genotypes, sorted(packer.notes)


def _key(fileset: Fileset) -> str:
    files = [(str(p.resolve()), p.stat().st_size, p.stat().st_mtime_ns) for p in fileset.paths]
    return hashlib.sha256(
        repr((fileset.flag, fileset.ref_last, fileset.hints, files)).encode()
    ).hexdigest()[:24]


def _save(packed: Path, index: Path, genotypes: Genotypes, notes: list[str]) -> None:
    """The index is written last, so its presence says that the store is finished."""
    record: dict[str, Any] = {
        "has_dosages": genotypes.source.has_dosages,
        "ploidy": genotypes.ploidy,
        "checksum": _checksum(packed),
        "notes": notes,
        "samples": {name: column.tolist() for name, column in genotypes.samples.items()},
        "variants": {name: column.tolist() for name, column in genotypes.variants.items()},
    }
    text = json.dumps(record).encode()
    with atomic_path(index) as temporary, open(temporary, "wb", opener=private_opener) as file:
        file.writelines([_heading(text), text])


def _load(packed: Path, index: Path) -> tuple[Genotypes, list[str]] | None:
    """None unless a whole and undamaged store of this version is there."""
    if not (index.exists() and packed.exists()):
        return None
    with index.open("rb") as file:
        heading, text = file.readline(), file.read()
    record = json.loads(text) if heading == _heading(text) else None
    if record is None or record["checksum"] != _checksum(packed):
        logger.warning(f"{packed} is damaged, so it is made again.", extra=ABOUT_PROCESS)
        return None
    samples = pd.DataFrame(record["samples"]).astype({"SEX": np.int8})
    variants = pd.DataFrame(record["variants"])
    source = PackedSource(packed, len(samples), len(variants), record["has_dosages"])
    return Genotypes(source, samples, variants, record["ploidy"]), record["notes"]


def _heading(text: bytes) -> bytes:
    """The index's first line, which vouches for the JSON after it."""
    return b"snpgrove genotypes %d %08x\n" % (STORE_VERSION, crc32(text))


def _checksum(packed: Path) -> list[int]:
    """The file's length and CRC-32, which is as quick to compute as the file is to read."""
    checksum = 0
    with packed.open("rb") as file:
        while piece := file.read(CHECKED_BYTES):
            checksum = crc32(piece, checksum)
        return [file.tell(), checksum]
