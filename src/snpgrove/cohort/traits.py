"""From a column of text to a quantitative trait, a binary one, or an indicator for each class."""

import logging
import re
from dataclasses import dataclass

import numpy as np

from snpgrove.cohort.genome import some_of
from snpgrove.errors import InputError
from snpgrove.files.limits import MOST_TRAIT_CLASSES
from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.tables.cells import Column

logger = logging.getLogger(__name__)

CASE_WORDS = re.compile(
    r"cases?|aff(ected)?|y(es)?|true|pos(itive)?|present|diseased?|patient|sick|\+"
)
CONTROL_WORDS = re.compile(
    r"controls?|ctrl|unaff(ected)?|n|no|false|neg(ative)?|absent|healthy|normal|no[nt]?[-_ ].*"
)
RARE_CODE = 0.1  # of the samples
MOST_CODES = 3  # such as for 'does not know', 'will not say' and 'was not asked'
LONGEST_STEM = 100  # bytes; file systems allow 255 for the whole name


@dataclass(frozen=True)
class Outcome:
    """A trait over all of the cohort's samples, with NaN where it is missing."""

    name: str
    values: Floats
    case_label: str | None = None
    control_label: str | None = None
    parent: str | None = None


def read_outcomes(column: Column, name: str, trait_type: str) -> list[Outcome]:
    if trait_type == "categorical" or (column.holds_words and trait_type != "quantitative"):
        codes, labels = column.categories()
        _check_varies(column, labels)
        if len(labels) == 2 and trait_type != "categorical":
            return [_two_words(name, codes, labels)]
        if trait_type == "binary":
            raise _not_binary(column, labels)
        if trait_type == "auto":
            _check_classes_meant(column, codes, labels)
        return _classes(column, name, codes, labels)
    return [_numeric(column, name, trait_type)]


def file_stems(names: list[str]) -> dict[str, str]:
    """A name for each that is safe in a path, and distinct even where letter case is ignored."""
    stems: dict[str, str] = {}
    taken: set[str] = set()
    # Ordinary names go first, so that they keep their spelling.
    for name in sorted(names, key=lambda name: (_safe(name) != name, name)):
        stem, copies = _safe(name), 1
        while stem.casefold() in taken:
            copies += 1
            stem = f"{_safe(name)}_{copies}"
        stems[name] = stem
        taken.add(stem.casefold())
    return stems


def _safe(name: str) -> str:
    stem = re.sub(r"[^\w.+-]|\.{2,}", "_", name)
    return stem.encode()[:LONGEST_STEM].decode(errors="ignore")


def _numeric(column: Column, name: str, trait_type: str) -> Outcome:
    values = column.numbers("--trait-type categorical")
    levels = np.unique(values[~np.isnan(values)]).tolist()
    if levels in ([0, 1, 2], [0, 2]) and trait_type == "auto":
        raise InputError(
            f"{column.name} in {column.table} holds only {some_of([int(x) for x in levels])}, "
            "which may be PLINK's missing (0), control (1) and case (2), or a score. "
            "Give --trait-type binary, quantitative or categorical."
        )
    if levels == [0, 1, 2] and trait_type == "binary":
        logger.info("%s: read 0 as missing for %d samples.", name, np.sum(values == 0))
        values, levels = np.where(values == 0, np.nan, values), [1, 2]
    if trait_type == "auto":
        _check_third_code(column, values, levels)
    labels = [f"{level:g}" for level in levels[: MOST_TRAIT_CLASSES + 1]]
    _check_varies(column, labels)
    if trait_type == "quantitative" or (trait_type == "auto" and levels not in ([0, 1], [1, 2])):
        return Outcome(name, values)
    if len(levels) > 2:
        raise _not_binary(column, labels)
    return Outcome(name, (values - levels[0]) / (levels[1] - levels[0]), labels[1], labels[0])


def _check_third_code(column: Column, values: Floats, levels: list[float]) -> None:
    """A code for "no answer" must not turn a binary trait into a quantitative one."""
    if not 2 < len(levels) <= 2 + MOST_CODES:
        return
    shares = {level: np.sum(values == level) / np.sum(~np.isnan(values)) for level in levels}
    if codes := _codes_beside_status(shares) or _stray_end(shares):
        usual = " and ".join(f"{level:g}" for level in levels if level not in codes)
        raise InputError(
            f"{column.place(np.isin(values, codes))}, and most other rows hold {usual}. Write NA "
            f"for {some_of([f'{code:g}' for code in codes])} if it means a missing value, or give "
            "--trait-type quantitative or categorical."
        )
    if levels == [1, 2, 3] and shares[3] < RARE_CODE:
        logger.warning(
            "%s is read as a score of 1, 2 or 3. If 3 means no answer, write NA for it.",
            column.name,
        )


def _codes_beside_status(shares: dict[float, float]) -> list[float]:
    """The values beside 0/1 or 1/2, if they are the minority and do not continue that scale."""
    low = 0 if 0 in shares else 1
    codes = [level for level in shares if not low <= level <= low + 1]
    is_status = {low, low + 1} == {*shares} - {*codes}
    is_scale = low + 2 in codes or codes == [low - 1]
    return codes if is_status and not is_scale and sum(map(shares.__getitem__, codes)) < 0.5 else []


def _stray_end(shares: dict[float, float]) -> list[float]:
    """A rare third value that is over a step from the other two, or is -1 beside 0 and 1."""
    if len(shares) != 3:
        return []
    low, middle, high = shares
    rare, common = sorted((low, high), key=shares.__getitem__)
    steps = round(abs((rare - middle) / (common - middle)))
    is_apart = steps > 1 or (rare, middle, common) == (-1, 0, 1)
    return [rare] if is_apart and shares[rare] < RARE_CODE else []


def _two_words(name: str, codes: Indices, labels: list[str]) -> Outcome:
    """The case is the word that says so, and failing that the rarer one."""

    def likelihood(index: int) -> tuple[int, int, int]:
        word = labels[index].casefold()
        meaning = bool(CASE_WORDS.fullmatch(word)) - bool(CONTROL_WORDS.fullmatch(word))
        return meaning, -int(np.sum(codes == index)), index

    case = max((0, 1), key=likelihood)
    return Outcome(name, _indicator(codes, case), labels[case], labels[1 - case])


def _check_classes_meant(column: Column, codes: Indices, labels: list[str]) -> None:
    """A slip of the pen, or a word for missing, must not turn a binary trait into three."""
    counts = np.bincount(codes[codes >= 0])
    words = [label.casefold() for label in labels]
    has_both = any(map(CASE_WORDS.fullmatch, words)) and any(map(CONTROL_WORDS.fullmatch, words))
    if has_both or counts.min() == 1:
        rarest = [f"{labels[index]!r} ({counts[index]})" for index in np.argsort(counts)]
        raise InputError(
            f"{column.name} in {column.table} holds {some_of(rarest)}. Correct any slip and write "
            "NA for a missing value, or give --trait-type categorical if each is a class."
        )


def _classes(column: Column, name: str, codes: Indices, labels: list[str]) -> list[Outcome]:
    if len(labels) > MOST_TRAIT_CLASSES:
        raise InputError(
            f"{column.name} in {column.table} has {len(labels):,} classes ({some_of(labels)}); the "
            f"limit is {MOST_TRAIT_CLASSES}. Merge classes, or choose another column."
        )
    logger.info("%s is categorical, with the classes %s.", name, ", ".join(labels))
    return [
        Outcome(f"{name}.{label}", _indicator(codes, index), label, "any other class", name)
        for index, label in enumerate(labels)
    ]


def _indicator(codes: Indices, index: int) -> Floats:
    return np.where(codes < 0, np.nan, codes == index)


def _check_varies(column: Column, labels: list[str]) -> None:
    if not labels:
        raise InputError(
            f"{column.name} in {column.table} is missing for every sample. "
            "Give a table of traits with --pheno, and choose a column with --pheno-name."
        )
    if len(labels) == 1:
        raise InputError(
            f"{column.name} in {column.table} has only one class or value, {labels[0]}. A trait "
            "must vary: a binary one needs both cases and controls."
        )


def _not_binary(column: Column, labels: list[str]) -> InputError:
    return InputError(
        f"{column.name} in {column.table} has more than two values ({', '.join(labels[:5])}), so "
        "it is not binary. Write NA for missing values, or change --trait-type."
    )
