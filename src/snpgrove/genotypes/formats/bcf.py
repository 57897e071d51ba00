"""BCF 2, the binary form of VCF."""

import math
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.files.limits import MOST_ALLELES, check_alleles, check_record_length
from snpgrove.files.reading import structured
from snpgrove.files.spans import map_content
from snpgrove.genotypes.formats import vcf_rules as rules
from snpgrove.genotypes.formats.vcf_records import Records, pack_records
from snpgrove.genotypes.formats.vcf_rules import sample_dosage
from snpgrove.genotypes.imputation import QUALITY_KEYS, for_each_alt
from snpgrove.genotypes.labels import Labels, Variant
from snpgrove.genotypes.numerals import MALFORMED, NO_FAULT
from snpgrove.genotypes.packed import pack
from snpgrove.genotypes.source import BLOCK_CELLS
from snpgrove.genotypes.store import Fileset, Packer
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask
from snpgrove.numerics.jit import kernel

MAGIC = b"BCF\x02"
PREAMBLE = struct.Struct("<4sxI")  # the magic, a minor version, the header's length
LENGTHS = struct.Struct("<II")  # of a record's site and of its samples' fields
# Contig; position from 0; the numbers of INFO fields, of alleles, and of samples and FORMAT fields.
SITE = struct.Struct("<ii8xHHI")
TEXT = 7
TYPE_CODES = {0: "u1", 1: "i1", 2: "<i2", 3: "<i4", 5: "<f4", TEXT: "S1"}
TYPES = {kind: np.dtype(code) for kind, code in TYPE_CODES.items()}
LONG_VECTOR = 15  # in place of a length, which then follows as a typed integer
DECLARATION = re.compile(r"^##(contig|FILTER|INFO|FORMAT)=<(.*)>\s*$", re.M)
ATTRIBUTE = re.compile(r'(\w+)=("(?:[^"\\]|\\.)*"|[^,]*)')  # in any order


@dataclass(frozen=True)
class _BcfHeader:
    path: Path
    names: list[str]  # of the samples
    contigs: dict[int, str]
    keys: dict[int, str]


class _Stream:
    """Consecutive pieces of a file, read in any lengths."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = pieces
        self._piece, self._at = b"", 0

    def has_more(self) -> bool:
        while self._at == len(self._piece):
            if (piece := next(self._pieces, None)) is None:
                return False
            self._piece, self._at = piece, 0
        return True

    def take(self, length: int) -> bytes:
        check_record_length(length)
        parts = []
        while length:
            if not self.has_more():
                raise ValueError("it ends within a record")
            parts.append(self._piece[self._at : self._at + length])
            self._at, length = self._at + len(parts[-1]), length - len(parts[-1])
        return b"".join(parts)


def convert_bcf(fileset: Fileset, packer: Packer, runner: Runner) -> Labels:
    path = fileset.paths[0]
    stream = _Stream(map_content(path, bytes, runner))
    with structured(path):
        magic, length = PREAMBLE.unpack(stream.take(PREAMBLE.size))
        if magic != MAGIC:
            raise InputError(f"{path} is not a BCF 2 file. Name VCF text .vcf or .vcf.gz.")
        text = stream.take(length).decode().rstrip("\0\n")
        samples = rules.header_samples(path, text.rpartition("\n")[2])
        header = _BcfHeader(path, samples["IID"].tolist(), *_dictionaries(text))
        return samples, pack_records(path, _batches(header, stream), len(samples), packer)


def _dictionaries(header: str) -> tuple[dict[int, str], dict[int, str]]:
    """Contigs and keys by number: the IDX that a line gives, or its order."""
    contigs: dict[str, int] = {}
    keys = {"PASS": 0}
    for kind, text in DECLARATION.findall(header):
        attributes = dict(ATTRIBUTE.findall(text))
        table = contigs if kind == "contig" else keys
        table.setdefault(attributes["ID"], int(attributes.get("IDX", len(table))))
    return {at: name for name, at in contigs.items()}, {at: name for name, at in keys.items()}


def _batches(header: _BcfHeader, stream: _Stream) -> Iterator[Records]:
    n_samples = len(header.names)
    most = max(1, BLOCK_CELLS // 8 // n_samples)
    block = np.empty((most + MOST_ALLELES, n_samples), np.float32)
    while stream.has_more():
        batch = Records()
        while len(batch.variants) < most and stream.has_more():
            site_length, fields_length = LENGTHS.unpack(stream.take(LENGTHS.size))
            rows, stated, n_fields = _site(header, stream.take(site_length))
            fields = _fields(header, stream.take(fields_length), n_fields)
            field = rules.best_field(list(fields), len(rows) + 1)
            for allele in range(1, len(rows) + 1):
                row = len(batch.variants) + allele - 1
                halves = _decode(header, rows, allele, fields, field, block[row], batch.tallies)
                if halves is not None:
                    batch.halves.append((np.array([row]), halves[None]))
            batch.add_site(rows, for_each_alt(stated, len(rows)), field, "GT" in fields)
        batch.packed.append(pack(block[: len(batch.variants)]))
        yield batch


def _typed(data: bytes, at: int) -> tuple[int, int, int]:
    """A vector's type and length, and where its values start."""
    kind, length = data[at] & 0x0F, data[at] >> 4
    if length == LONG_VECTOR:
        return kind, *_integer(data, at + 1)
    return kind, length, at + 1


def _integer(data: bytes, at: int) -> tuple[int, int]:
    end = at + 1 + TYPES[data[at] & 0x0F].itemsize
    return int.from_bytes(data[at + 1 : end], "little"), end


def _site(header: _BcfHeader, data: bytes) -> tuple[list[Variant], list[Any], int]:
    """A variant for each ALT allele, any imputation quality, and the number of FORMAT fields."""
    contig, position, n_info, n_alleles, counts = SITE.unpack_from(data)
    if counts & 0xFFFFFF != len(header.names):
        raise ValueError("a record's samples are not the header's")
    chrom, at, texts = header.contigs[contig], SITE.size, []
    check_alleles(header.path, f"{chrom}:{position + 1}", n_alleles)
    for _ in range(1 + n_alleles):
        _, length, start = _typed(data, at)
        at = start + length
        texts.append(data[start:at].decode() or ".")
    name, ref, *alts = texts
    rows: list[Variant] = [(chrom, position + 1, name, ref, alt) for alt in alts or ["."]]
    return rows, _qualities(header, data, at, n_info), counts >> 24


def _qualities(header: _BcfHeader, data: bytes, at: int, n_info: int) -> list[Any]:
    """`at` is the start of FILTER, which INFO follows."""
    kind, length, at = _typed(data, at)
    for _ in range(n_info):
        key, at = _integer(data, at + length * TYPES[kind].itemsize)
        kind, length, at = _typed(data, at)
        if header.keys[key] in QUALITY_KEYS and kind == TEXT:
            return list(data[at : at + length].decode("latin-1").split(","))
        if header.keys[key] in QUALITY_KEYS:
            # By way of text, so that 0.3 in single precision is the 0.3 of the same VCF.
            return list(map(str, np.frombuffer(data, TYPES[kind], length, at)))
    return []


def _fields(header: _BcfHeader, data: bytes, n_fields: int) -> dict[str, Array]:
    """Those FORMAT fields that bear on the genotypes, as (samples, values)."""
    fields, at = {}, 0
    for _ in range(n_fields):
        key, at = _integer(data, at)
        kind, length, at = _typed(data, at)
        values = np.frombuffer(data, TYPES[kind], length * len(header.names), at)
        at += values.nbytes
        if length and kind != TEXT and header.keys[key] in rules.FIELDS + rules.DEPTH_FIELDS:
            fields[header.keys[key]] = values.reshape(-1, length)
    return fields


def _decode(
    header: _BcfHeader,
    rows: list[Variant],
    allele: int,
    fields: dict[str, Array],
    field: str | None,
    target: Floats,
    tallies: Indices,
) -> Floats | None:
    """Fill the target. Returns the half calls as haploid dosages, if there are any."""
    n_alleles, chrom = len(rows) + 1, rows[0][0]
    calls = fields.get("GT")
    if calls is None:
        calls = np.zeros((len(target), 2), np.int8)  # diploid and missing
    elif calls.dtype.kind != "i":
        raise ValueError("GT does not hold integers")
    values = np.empty((len(target), 0), np.float32)
    if field not in (None, "GT"):
        values = fields[field].astype(np.float32)
        if fields[field].dtype.kind == "i":
            values[values < 0] = np.nan
    elif (unread := _unread(fields)) is not None:
        tallies[rules.UNREAD] += (calls[unread] > 1).any(axis=1).sum()
        calls = np.where(unread[:, None], np.minimum(calls, 0), calls)
    is_pairs = not values.size and calls.shape[1] == 2
    if is_pairs and _read_pairs(calls.reshape(-1), allele, n_alleles, target):
        tallies[2] += len(target)
        return None
    kind, ploidy = rules.FIELDS.index(field or "GT"), rules.lone_missing_ploidy(chrom)
    halves = np.empty_like(target)
    sample = _read_samples(
        calls, (kind, allele, n_alleles, ploidy), values, target, halves, tallies
    )
    if sample != NO_FAULT:
        raise InputError(
            f"{chrom}:{rows[0][1]} in {header.path} gives the sample {header.names[sample]} an "
            f"impossible value: {rules.NEEDED}. Correct or remove the record."
        )
    return None if np.isnan(halves).all() else halves


def _unread(fields: dict[str, Array]) -> Mask | None:
    """The samples for which DP or AD counts no reads, and neither counts any."""
    depths = [fields[key] for key in rules.DEPTH_FIELDS if key in fields]
    # Missing values and padding are negative.
    return np.fmax.reduce(np.hstack(depths), axis=1) == 0 if depths else None


@kernel
def _read_pairs(codes: Array, allele: int, n_alleles: int, target: Floats) -> bool:
    """Whole diploid calls, vectorised; False if any is not. A code is 2 (allele + 1) + phased."""
    valid, wanted, last = True, np.int32(allele + 1), np.int32(n_alleles)
    for sample in range(len(target)):
        first, second = np.int32(codes[2 * sample] >> 1), np.int32(codes[2 * sample + 1] >> 1)
        valid &= bool((min(first, second) >= 0) & (max(first, second) <= last))
        valid &= bool((first == 0) == (second == 0))
        copies = np.float32(first == wanted) + np.float32(second == wanted)
        target[sample] = copies if min(first, second) > 0 else np.float32(np.nan)
    return valid


@kernel
def _read_samples(
    calls: Array,
    site: tuple[int, int, int, int],
    values: Floats,
    target: Floats,
    halves: Floats,
    tallies: Indices,
) -> int:
    """Any record. Negative codes and NaN pad short vectors. Returns the first faulty sample."""
    _, allele, n_alleles, _ = site
    own = np.empty(values.shape[1], np.float64)
    for sample in range(len(target)):
        copies, known, ploidy = 0, 0, 0
        while ploidy < calls.shape[1] and calls[sample, ploidy] >= 0:
            index = (calls[sample, ploidy] >> 1) - 1
            if index >= n_alleles:
                return sample
            copies, known, ploidy = copies + (index == allele), known + (index >= 0), ploidy + 1
        count = 0
        while count < len(own) and not math.isnan(values[sample, count]):
            own[count] = values[sample, count]
            count += 1
        dosage, halves[sample], ploidy = sample_dosage((copies, known, ploidy), site, own, count)
        if dosage == MALFORMED:
            return sample
        target[sample] = dosage
        if not math.isnan(dosage):
            tallies[ploidy] += 1
    return NO_FAULT
