"""From one variant's block of BGEN probabilities to dosages. A faulty block raises ValueError."""

import math
import struct
from functools import lru_cache
from itertools import combinations_with_replacement

import numpy as np

from snpgrove.genotypes.numerals import MALFORMED, byte_at, checked_dosage
from snpgrove.numerics.arrays import Array, Floats, Indices
from snpgrove.numerics.jit import kernel

COUNTS = struct.Struct("<IHBB")  # samples, alleles, least and greatest ploidy
MISSING, PLOIDY = 0x80, 0x3F  # the bits of a sample's byte
WIDEST_VALUE = 5  # bytes that 32 bits can touch
MOST_GENOTYPES = 1 << 16


def read_layout_1(data: bytes, allele: int, target: Floats) -> None:
    """Three 16-bit probabilities for each sample, which are all 0 where it is missing."""
    probabilities = np.frombuffer(data, "<u2").reshape(len(target), 3)
    copies = np.array([0.0, 1, 2] if allele else [2.0, 1, 0])
    with np.errstate(invalid="ignore"):
        target[:] = probabilities @ copies / probabilities.sum(axis=1)


def read_layout_2(data: bytes, allele: int, n_alleles: int, target: Floats) -> int:
    """Dosages from 0 to 2, at any ploidy, phasing and precision. Returns the middle ploidy."""
    n_samples, listed_alleles, _, greatest = COUNTS.unpack_from(data)
    if (n_samples, listed_alleles) != (len(target), n_alleles):
        raise ValueError("a variant's counts of samples and alleles disagree")
    start = COUNTS.size + n_samples + 2
    phased, bits = data[start - 2 : start]
    if phased > 1 or not 1 <= bits <= 32 or greatest > PLOIDY:
        raise ValueError("a variant's phasing, precision or ploidy is impossible")
    content = np.frombuffer(data + bytes(WIDEST_VALUE), np.uint8)
    weights = _weights(allele, n_alleles, greatest, bool(phased))
    if not _weighted_sums(content[COUNTS.size : start], content[start:], bits, *weights, target):
        raise ValueError("a variant's probabilities do not fit its samples")
    return greatest if greatest <= 2 else int(np.median(content[COUNTS.size : start - 2] & PLOIDY))


@lru_cache(maxsize=64)
def _weights(
    allele: int, n_alleles: int, greatest: int, phased: bool
) -> tuple[Indices, Floats, Floats]:
    """For each ploidy: how many probabilities are stored, and the dosage as a linear sum of them.

    The last probability of a genotype or haplotype is not stored, but is 1 less the others.
    """
    if not phased and math.comb(greatest + n_alleles - 1, greatest) > MOST_GENOTYPES:
        raise ValueError(f"a variant has more than {MOST_GENOTYPES:,} possible genotypes")
    rows = [np.empty(0)]
    for ploidy in range(1, greatest + 1):
        genotypes = combinations_with_replacement(range(n_alleles), 1 if phased else ploidy)
        ordered = sorted(genotypes, key=lambda genotype: genotype[::-1])
        copies = np.array([genotype.count(allele) for genotype in ordered])
        rows.append(np.tile(copies[:-1] - copies[-1], ploidy if phased else 1) * 2 / ploidy)
    slopes = np.array([np.pad(row, (0, len(rows[-1]) - len(row))) for row in rows])
    intercepts = np.array([np.nan] + [2.0 * (allele == n_alleles - 1)] * greatest)
    return np.array([len(row) for row in rows]), intercepts, slopes


@kernel
def _weighted_sums(
    ploidies: Array,
    stored: Array,
    bits: int,
    counts: Indices,
    intercepts: Floats,
    slopes: Floats,
    target: Floats,
) -> bool:
    """False unless the stored bits are exactly those that the samples need."""
    largest, available = (1 << bits) - 1, 8 * (len(stored) - WIDEST_VALUE)
    at, scale = 0, 1 / largest
    for sample in range(len(target)):
        ploidy = np.uint8(ploidies[sample] & PLOIDY)
        if ploidy >= len(counts) or at + counts[ploidy] * bits > available:
            return False
        total = 0.0
        for index in range(counts[ploidy]):
            window = 0
            for byte in range(WIDEST_VALUE):
                window |= byte_at(stored, (at >> 3) + byte) << 8 * byte
            total += (window >> (at & 7) & largest) * slopes[ploidy, index]
            at += bits
        missing = ploidies[sample] & MISSING
        dosage = math.nan if missing else checked_dosage(intercepts[ploidy] + total * scale)
        if dosage == MALFORMED:
            return False
        target[sample] = dosage
    return available - at < 8
