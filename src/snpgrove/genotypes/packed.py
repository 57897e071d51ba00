"""Genotypes packed on disk: PLINK's 2-bit calls, and 16-bit dosages."""

import mmap
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from snpgrove.genotypes.source import MISSING_CALL
from snpgrove.numerics.arrays import Array, Indices
from snpgrove.numerics.jit import kernel

BED_MAGIC = b"\x6c\x1b\x01"
DOSAGE_UNIT = 1 << 14  # PLINK 2's precision; whole calls stay exact
MISSING_DOSAGE = 0xFFFF


@dataclass(frozen=True)
class PackedSource:
    """A file with one row of fixed length for each variant."""

    path: Path
    n_samples: int
    n_variants: int
    has_dosages: bool = False
    offset: int = 0

    @property
    def row_bytes(self) -> int:
        return 2 * self.n_samples if self.has_dosages else (self.n_samples + 3) // 4

    @property
    def file_bytes(self) -> int:
        return self.offset + self.n_variants * self.row_bytes

    def read(self, variants: Indices) -> Array:
        rows = np.array(variants, np.int64)
        if len(rows) and not 0 <= rows.min() <= rows.max() < self.n_variants:
            raise IndexError(f"{self.path} has {self.n_variants} variants")
        # Mapped for each read: it costs little, and pages once read do not count as our memory.
        with self.path.open("rb") as file:
            buffer = mmap.mmap(file.fileno(), self.file_bytes, access=mmap.ACCESS_READ)
        dtype = np.uint16 if self.has_dosages else np.uint8
        stored = np.frombuffer(buffer, dtype, offset=self.offset).reshape(self.n_variants, -1)
        return unpack(stored, rows, self.n_samples)


def pack(block: Array) -> Array:
    """The smaller form that holds the block: uint8 rows of calls, or uint16 rows of dosages."""
    block = narrowed(block)
    return pack_calls(block) if block.dtype == np.int8 else pack_dosages(block)


def unpack(packed: Array, rows: Indices, n_samples: int) -> Array:
    """Some rows of either packed form, as `GenotypeSource.read` returns them."""
    shape = len(rows), n_samples
    if packed.dtype == np.uint16:
        dosages = np.empty(shape, np.float32)
        _unpack_dosages(packed, rows, dosages)
        return dosages
    # Rows are written four calls at a time; each one's overrun is overwritten by the next.
    calls = np.empty(len(rows) * n_samples + 3, np.int8)
    _unpack_calls(packed, rows, n_samples, calls)
    return calls[:-3].reshape(shape)


def pack_calls(block: Array) -> Array:
    """int8 calls as the rows of a .bed file."""
    n_variants, n_samples = block.shape
    if n_samples % 4:
        block = np.pad(block, ((0, 0), (0, -n_samples % 4)), constant_values=2)  # 2 packs as 00
    words = np.ascontiguousarray(block, np.int8).reshape(-1).view(np.uint32)
    packed = np.empty(len(words), np.uint8)
    _pack_calls(words, packed)
    return packed.reshape(n_variants, (n_samples + 3) // 4)


def pack_dosages(block: Array) -> Array:
    """float32 dosages from 0 to 2 as uint16."""
    packed = np.empty(block.shape, np.uint16)
    _pack_dosages(block.reshape(-1), packed.reshape(-1))
    return packed


def narrowed(block: Array) -> Array:
    """The block as int8 calls if every value is whole or missing, and otherwise as it is."""
    if block.dtype == np.int8:
        return block
    calls = np.empty(block.shape, np.int8)
    return calls if _copy_whole(block, calls) else block


@kernel
def _unpack_calls(packed: Array, rows: Indices, n_samples: int, calls: Array) -> None:
    """Codes 00, 01, 10 and 11 become 2, missing, 1 and 0, in arithmetic that vectorises."""
    width = packed.shape[1]
    for index in range(len(rows)):
        row, start = packed[rows[index]], index * n_samples
        words = calls[start : start + 4 * width].view(np.uint32)
        for byte in range(width):
            spread = np.uint32(row[byte] ^ 0xFF)
            spread = np.uint32((spread | spread << 12) & 0x000F000F)
            spread = np.uint32(spread | spread << 6)
            low, high = np.uint32(spread & 0x01010101), np.uint32(spread >> 1 & 0x01010101)
            missing = np.uint32(high & ~low)
            words[byte] = np.uint32(low + (low & high) + (missing << 8) - missing)


@kernel
def _pack_calls(words: Array, packed: Array) -> None:
    for index in range(len(words)):
        word = words[index]
        low = np.uint32((~(word | word >> 1) | word >> 7) & 0x01010101)  # 0 or missing
        high = np.uint32(~word & 0x02020202)  # 0 or 1
        codes = np.uint32(low | high)
        codes = np.uint32(codes | codes >> 6)
        packed[index] = np.uint8((codes & 0x0F) | (codes >> 12 & 0xF0))


@kernel
def _unpack_dosages(packed: Array, rows: Indices, dosages: Array) -> None:
    for index in range(len(rows)):
        row, target = packed[rows[index]], dosages[index]
        for sample in range(len(row)):
            value = np.float32(row[sample]) * np.float32(1 / DOSAGE_UNIT)
            target[sample] = np.float32(np.nan) if row[sample] == MISSING_DOSAGE else value


@kernel
def _pack_dosages(dosages: Array, packed: Array) -> None:
    for index in range(len(dosages)):
        scaled = dosages[index] * np.float32(DOSAGE_UNIT) + np.float32(0.5)
        packed[index] = np.int32(scaled if scaled >= np.float32(0) else np.float32(MISSING_DOSAGE))


@kernel
def _copy_whole(block: Array, calls: Array) -> bool:
    for variant in range(len(block)):
        row, target = block[variant], calls[variant]
        fractional = False
        for sample in range(len(row)):
            value = row[sample] if row[sample] >= np.float32(0) else np.float32(MISSING_CALL)
            whole = np.rint(value)
            target[sample] = np.int32(whole)
            fractional |= abs(value - whole) >= np.float32(0.5 / DOSAGE_UNIT)
        if fractional:
            return False
    return True
