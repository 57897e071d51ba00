"""Which numbers of a matrix stand for which genotypes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from snpgrove.errors import InputError
from snpgrove.genotypes.numerals import DOSAGE_SLACK
from snpgrove.genotypes.spool import BLANK, unblanked
from snpgrove.numerics.arrays import Array, Floats, Mask
from snpgrove.numerics.jit import kernel

NINES = (-9999, -999, -99, -9, 99, 999, 9999)  # missing under any coding
MOST_GUESSED_PLOIDY = 12
# Of -1's share with 0's, over the variants: a homozygote's follows the allele's frequency.
GENOTYPE_CORRELATION = 0.5
EQUILIBRIUM_CHI_SQUARE = 1.0  # a median; under Hardy-Weinberg proportions it is 0.45


@dataclass(frozen=True)
class AlleleCoding:
    """The values of the two homozygotes. Whatever lies well outside them is missing."""

    low: float = 0
    high: float = 2
    ploidy: int = 2

    def dosages(self, block: Array) -> Floats:
        """From 0 to 2, with NaN for missing. An int8 block marks missing values with BLANK."""
        dosages = np.empty(block.shape, np.float32)
        _rescale(block.reshape(-1), float(self.low), float(self.high), dosages.reshape(-1))
        return dosages

    def holds(self, value: float) -> bool:
        return self.low - DOSAGE_SLACK < value < self.high + DOSAGE_SLACK


@dataclass(frozen=True)
class _Survey:
    whole: list[int]  # the small whole numbers that occur, in order, without NINES
    others: list[float]  # the least and greatest of the rest, if there are any


def find_coding(
    name: object, values: Iterable[Array], variants: Array, stated: str | None, *, plain: bool
) -> tuple[AlleleCoding, str]:
    """The coding of all these blocks, and a note for the log. `variants` is some of them in rows.

    A `plain` matrix runs from 0 to 2 with any negative number for missing, unless it clearly
    does not.
    """
    survey = _survey(values)
    coding = _stated(name, stated, survey) if stated else _inferred(survey, variants, plain)
    if coding is None:
        raise InputError(
            f"{name} holds {_found(survey)}, so its coding is unclear: calls and dosages most "
            "often run from 0 to 2. Give the genotypes' values in order, as --coding 0/1/2, "
            "-1/0/1, 0/1 or 0/1/2/3/4; one other value is then taken as missing."
        )
    steps = np.linspace(coding.low, coding.high, coding.ploidy + 1)
    note = "took the coding as " + "/".join(f"{step:g}" for step in steps if step == round(step))
    note += " for the two homozygotes" * (coding.high - coding.low == 1)
    note += ", with dosages between" * any(map(coding.holds, survey.others))
    codes = [value for value in survey.whole if not coding.holds(value)]
    return coding, note + f", and {_listed(codes)} as missing" * bool(codes)


def _stated(name: object, text: str, survey: _Survey) -> AlleleCoding:
    try:
        steps = np.array(str(text).split("/"), float)
    except ValueError:
        steps = np.zeros(0)
    gaps = np.diff(steps)
    if not (0 < len(gaps) <= MOST_GUESSED_PLOIDY and gaps[0] > 0 and np.allclose(gaps, gaps[0])):
        raise InputError(
            f"--coding is {text!r}, but must list the genotypes' values in even, rising steps, "
            "as 0/1/2, -1/0/1, 0/1 or 0/1/2/3/4."
        )
    coding = AlleleCoding(float(steps[0]), float(steps[-1]), max(2, len(gaps)))
    codes = [value for value in survey.whole if not coding.holds(value)]
    if len(codes) > 1 or not all(map(coding.holds, survey.others)):
        raise InputError(
            f"{name} holds {_found(survey)}, which --coding {text} does not allow: only one value "
            "outside it may stand for missing. Correct the option or the matrix."
        )
    return coding


def _inferred(survey: _Survey, variants: Array, plain: bool) -> AlleleCoding | None:
    whole = [value for value in survey.whole if value != 9 or 8 in survey.whole]
    least, greatest = min(whole + survey.others, default=0), max(whole + survey.others, default=2)
    has_negative_dosages = min(survey.others, default=0) <= -DOSAGE_SLACK
    centred = AlleleCoding(-1, 1)
    if least <= -DOSAGE_SLACK:
        is_centred = centred.holds(least) and centred.holds(greatest)
        if is_centred and (has_negative_dosages or _minus_one_is_a_genotype(variants)):
            return centred
        if not plain and (is_centred or has_negative_dosages or least < -1):
            return None
        if not plain and _follows_frequency(_class_counts(variants)):
            return None  # -1/0/1, with a larger number for missing
    top = math.ceil(greatest - DOSAGE_SLACK)
    if top <= 2:
        if not plain and whole == [1, 2] and not survey.others:
            return None
        return AlleleCoding(0, 2 if plain or top == 2 else 1)
    # An odd top is as likely to be a code for missing, or the end of 1/2/3.
    is_filled = set(range(top + 1)) <= set(whole) or max(survey.others, default=0) > top - 1
    is_polyploid = top % 2 == 0 and top <= MOST_GUESSED_PLOIDY and is_filled
    return AlleleCoding(0, top, top) if is_polyploid else None


def _minus_one_is_a_genotype(variants: Array) -> bool:
    """Among only -1, 0 and 1, it could also be the missing call of lines coded 0/1."""
    counts = low, middle, high = _class_counts(variants)
    if low.sum() >= middle.sum() or _follows_frequency(counts):
        return True
    total = counts.sum(axis=0)
    expected = (2 * low + middle) * (2 * high + middle) / np.maximum(2 * total, 1)
    chi_squares = total * (1 - middle / np.maximum(expected, 1e-9)) ** 2
    return bool(np.median(chi_squares) < EQUILIBRIUM_CHI_SQUARE and np.median(low) > 0)


def _class_counts(variants: Array) -> Array:
    values = unblanked(variants)
    return np.array([(values == value).sum(axis=1) for value in (-1, 0, 1)])


def _follows_frequency(counts: Array) -> bool:
    low, middle, high = counts[:, counts[1:].any(axis=0)]
    shares = np.array([low / (low + middle + high), middle / (middle + high)])
    if len(low) < 20 or not np.ptp(shares, axis=1).all():
        return False
    return bool(np.corrcoef(shares)[0, 1] > GENOTYPE_CORRELATION)


def _survey(blocks: Iterable[Array]) -> _Survey:
    seen, extremes = np.zeros(256, np.bool_), np.array([np.inf, -np.inf])
    for block in blocks:
        if block.dtype == np.int8:
            _mark_bytes(block.reshape(-1).view(np.uint8), seen)
        else:
            _mark_floats(block.reshape(-1), seen, extremes)
    whole = set(np.flatnonzero(seen).astype(np.int8).tolist()) - {BLANK, *NINES}
    return _Survey(sorted(whole), extremes.tolist() if extremes[0] <= extremes[1] else [])


def _found(survey: _Survey) -> str:
    parts = [f"the values {_listed(survey.whole)}"] * bool(survey.whole)
    if survey.others:
        parts.append("numbers from {:g} to {:g}".format(*survey.others))
    return " and ".join(parts)


def _listed(values: list[int]) -> str:
    return ", ".join(map(str, values if len(values) < 15 else [*values[:7], "…", values[-1]]))


@kernel
def _mark_bytes(values: Array, seen: Mask) -> None:
    for value in values:
        seen[value] = True


@kernel
def _mark_floats(values: Floats, seen: Mask, extremes: Floats) -> None:
    for value in values:
        if abs(value) < -BLANK and value == np.rint(value):
            seen[np.uint8(np.int8(value))] = True
        elif not math.isnan(value) and abs(value) != 999 and abs(value) != 9999:
            extremes[0], extremes[1] = min(extremes[0], value), max(extremes[1], value)


@kernel
def _rescale(values: Array, low: float, high: float, dosages: Floats) -> None:
    start, scale = np.float32(low), np.float32(2 / (high - low))
    least, greatest = np.float32(low - DOSAGE_SLACK), np.float32(high + DOSAGE_SLACK)
    for index in range(len(values)):
        value = np.float32(values[index])
        dosage = min(max((value - start) * scale, np.float32(0)), np.float32(2))
        dosages[index] = dosage if least < value < greatest else np.float32(np.nan)
