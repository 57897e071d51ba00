"""The sample columns of VCF lines. Each row of a plan describes one ALT allele of one line."""

import math

import numpy as np

from snpgrove.genotypes.formats.vcf_rules import GT, UNREAD, sample_dosage
from snpgrove.genotypes.numerals import (
    MALFORMED,
    NINE,
    NO_FAULT,
    POINT,
    TAB,
    ZERO,
    byte_at,
    read_number,
)
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask
from snpgrove.numerics.jit import kernel, routine

# A plan's columns. PLACE is the position of FIELD in FORMAT; PLOIDY is that of a GT of ".".
# DP_PLACE and AD_PLACE are 0 where FORMAT has no such field, or the calls are not used.
START, STOP, ALLELE, N_ALLELES, HAS_GT, FIELD, PLACE, PLOIDY, DP_PLACE, AD_PLACE = range(10)
COLON, COMMA, SLASH, BAR, RETURN = b":,/|\r"
FAULTY = -1  # in place of a count


@kernel
def read_plain_calls(text: Array, plan: Array, calls: Array, done: Mask) -> None:
    """Lines with only whole diploid one-digit calls, such as 0/1: 4 bytes each, vectorised."""
    n_samples = calls.shape[1]
    for row in range(len(plan)):
        start, allele, n_alleles = plan[row, START], plan[row, ALLELE], plan[row, N_ALLELES]
        has_calls = plan[row, FIELD] == GT and plan[row, HAS_GT] != 0
        if not has_calls or plan[row, STOP] - start != 4 * n_samples - 1 or n_alleles > 10:
            continue
        # Starting at the tab before the first sample makes every word alike.
        words, target = text[start - 1 : start - 1 + 4 * n_samples].view(np.uint32), calls[row]
        wanted, last = np.uint8(ZERO + allele), np.uint8(n_alleles - 1)
        valid = True
        for sample in range(n_samples):
            word = words[sample]
            first, mark, second = np.uint8(word >> 8), np.uint8(word >> 16), np.uint8(word >> 24)
            valid &= (np.uint8(word) == TAB) & ((mark == SLASH) | (mark == BAR))
            valid &= (np.uint8(first - ZERO) <= last) | (first == POINT)
            valid &= (np.uint8(second - ZERO) <= last) | (second == POINT)
            valid &= (first == POINT) == (second == POINT)
            target[sample] = -1 if first == POINT else (first == wanted) + (second == wanted)
        done[row] = valid


@kernel
def read_samples(
    text: Array,
    plan: Array,
    values: Floats,
    dosages: Floats,
    halves: Floats,
    has_halves: Mask,
    tallies: Indices,
) -> tuple[int, int]:
    """Any line. Returns the row and sample of the first fault. `values` is working space.

    A row of `halves` is written only if it has a half call.
    """
    n_samples = dosages.shape[1]
    for row in range(len(plan)):
        at, stop, target = plan[row, START], plan[row, STOP], dosages[row]
        allele, n_alleles, field = plan[row, ALLELE], plan[row, N_ALLELES], plan[row, FIELD]
        has_gt, place = plan[row, HAS_GT], plan[row, PLACE]
        dp_place, ad_place = plan[row, DP_PLACE], plan[row, AD_PLACE]
        site = field, allele, n_alleles, plan[row, PLOIDY]
        for sample in range(n_samples):
            if at > stop:
                return row, sample
            call, count = (0, 0, 2), 0
            if has_gt:
                call, at = _read_call(text, at, allele, n_alleles)
            if field != GT and call[0] != FAULTY:
                count, at = _read_values(text, _skip_fields(text, at, place), values)
            if call[0] == FAULTY or count == FAULTY:
                return row, sample
            dosage, haploid, ploidy = sample_dosage(call, site, values, count)
            if dosage == MALFORMED:
                return row, sample
            if (dp_place or ad_place) and call[1] and _is_unread(text, at, dp_place, ad_place):
                dosage = haploid = math.nan
                tallies[UNREAD] += 1
            elif not math.isnan(dosage):
                tallies[np.uint64(ploidy)] += 1
            if not math.isnan(haploid):
                if not has_halves[row]:
                    halves[row].fill(np.nan)
                has_halves[row], halves[row, sample] = True, haploid
            target[sample] = dosage
            while byte_at(text, at) > RETURN:
                at += 1
            at += 1
        if at < stop:
            return row, n_samples
    return NO_FAULT, NO_FAULT


@routine
def _is_unread(text: Array, at: int, dp_place: int, ad_place: int) -> bool:
    """Whether DP or AD counts no reads, and neither counts any. `at` is the end of GT."""
    place, counted = 0, False
    while byte_at(text, at) > RETURN:
        byte = byte_at(text, at)
        place += byte == COLON
        if ((place == dp_place) | (place == ad_place)) and ZERO <= byte <= NINE:
            if byte != ZERO:
                return False
            counted = True
        at += 1
    return counted


@routine
def _ends_field(byte: int) -> bool:
    return byte == COLON or byte <= RETURN


@routine
def _read_call(
    text: Array, at: int, allele: int, n_alleles: int
) -> tuple[tuple[int, int, int], int]:
    """The counts that `sample_dosage` takes, and the place after the call."""
    copies, known, ploidy = 0, 0, 0
    while not _ends_field(byte_at(text, at)):
        byte = byte_at(text, at)
        if (byte == SLASH) | (byte == BAR):
            at += 1
            byte = byte_at(text, at)
        elif ploidy:
            return (FAULTY, known, ploidy), at
        ploidy += 1
        if byte == POINT:
            at += 1
            continue
        index, start = 0, at
        while ZERO <= byte <= NINE and index < n_alleles:
            index, at = index * 10 + (byte - ZERO), at + 1
            byte = byte_at(text, at)
        if at == start or index >= n_alleles:
            return (FAULTY, known, ploidy), at
        copies, known = copies + (index == allele), known + 1
    return (copies, known, ploidy), at


@routine
def _skip_fields(text: Array, at: int, count: int) -> int:
    """Past this many colons, or to the sample's end, since its last fields may be left out."""
    while count and byte_at(text, at) > RETURN:
        count -= byte_at(text, at) == COLON
        at += 1
    return at


@routine
def _read_values(text: Array, at: int, values: Floats) -> tuple[int, int]:
    """How many values precede any missing one (or FAULTY), and the place after them all."""
    count, seen = 0, 0
    while True:
        value, at = read_number(text, at)
        if count == seen and not math.isnan(value):
            if count == len(values):
                return FAULTY, at
            values[np.uint64(count)] = value
            count += 1
        if byte_at(text, at) != COMMA:
            return (count if _ends_field(byte_at(text, at)) else FAULTY), at
        seen, at = seen + 1, at + 1
