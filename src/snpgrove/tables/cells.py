"""A column of text as numbers or as categories, refusing whatever could be misread."""

import logging
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd

from snpgrove.errors import InputError
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask

logger = logging.getLogger(__name__)

MISSING_WORDS = frozenset({"", ".", "na", "n/a", "nan", "#n/a", "<na>", "null"})
DASHES = frozenset("-–—")  # missing too, as in R/qtl, unless the column also holds a plus
PLINK_MISSING = -9
PLINK_NO_CATEGORY = "NONE"  # in PLINK 2's own files; elsewhere it may be a treatment
NINES = [float("9" * whole + "." + "9" * places) for whole in range(1, 11) for places in range(7)]
FAR = 5  # standard deviations beyond all other values
NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+−]?\d+)?")
NOT_IN_NUMBERS = re.compile(r"[^-+−\d.,eE]")
STARTS_AS_NUMBER = re.compile(r"[-+−<>~$€£('\s]*[.,]?\d")
# A number with any sign, bound or currency before it, and any unit but an ordinal's ending after.
QUANTITY = re.compile(
    r"[-+−<>=≤≥~$€£('\s]*[.,]?\d[\d.,'\s]*(?!st|nd|rd|th)((?:[^\W\d_]|[%°*)/?])*)"
)
ALLELE_PAIR = re.compile(r"([A-Z])(?i:\1)(?<![A-Z])")  # Aa
THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
HUNDREDS = re.compile(r"[-+−]?\d{3}")


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_WORDS or cell in DASHES


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def has_decimal_commas(rows: list[list[str]], separator: str | None) -> bool:
    """Semicolons go with decimal commas; elsewhere it takes a comma that cannot mark thousands."""
    commas = [cell for cells in rows for cell in cells if "," in cell and is_number(cell)]
    return bool(commas) and (separator == ";" or not all(map(THOUSANDS.fullmatch, commas)))


@dataclass(frozen=True)
class Column:
    """One cell of text for each sample."""

    table: str
    name: str
    cells: Array  # of str; empty for a sample that the table lacks
    rows: Indices  # each cell's row in the table
    decimal_comma: bool = False

    @cached_property
    def _texts(self) -> list[str]:
        """The cells, empty where missing."""
        cells = self.cells.tolist()
        missing = {text for text in {*cells} if text.lower() in MISSING_WORDS}
        missing |= set() if "+" in cells else DASHES
        return ["" if text in missing else text for text in cells]

    @property
    def holds_words(self) -> bool:
        """Whether it holds labels, which may start with a digit, and not numbers with a slip."""
        if not NOT_IN_NUMBERS.search("".join(self._texts)) and all(
            map(is_number, islice(filter(None, self._texts), 20))
        ):
            return False
        counts = Counter(text for text in self._texts if text not in ("", str(PLINK_MISSING)))
        numbers = [text for text in counts if is_number(text)]
        units = Counter(found[1] for text in counts if (found := QUANTITY.fullmatch(text)))
        return not (
            not all(map(str.isdecimal, numbers))
            or 2 * sum(counts[text] for text in numbers) >= counts.total()
            or 2 * max(units.values(), default=0) > len(counts)
            # Dates, say, or means with their errors: labels would recur.
            or 2 * sum(bool(STARTS_AS_NUMBER.match(text)) for text in counts) > counts.total()
        )

    def numbers(self, if_categories: str) -> Floats:
        """float64 with NaN where missing. `if_categories` is the flag that declares categories."""
        texts = self._texts
        try:
            if NOT_IN_NUMBERS.search("".join(texts)):  # Python would read 1_0 and inf
                raise ValueError
            values = np.array(
                [float(t.replace(",", ".").replace("−", "-") or "nan") for t in texts]
            )
        except ValueError:
            faulty = np.array([bool(text) and not is_number(text) for text in texts])
            raise InputError(
                f"{self.place(faulty)}, which is not a number. Correct it, write NA if it is "
                f"missing, or give {if_categories} if the column holds categories."
            ) from None
        self._check_marks()
        if (huge := np.abs(values) > 1e100).any():
            raise InputError(f"{self.place(huge)}, which is too large. Correct or rescale it.")
        return self._without_missing_codes(values)

    def categories(self) -> tuple[Indices, list[str]]:
        """Each sample's index among the sorted labels, or -1 where missing."""
        codes, texts = pd.factorize(np.array(self._texts, object))
        alleles = any(map(ALLELE_PAIR.fullmatch, texts))
        keys = ["" if text in ("-9", "-9.0") else _category_key(text, alleles) for text in texts]
        # Of several spellings of one category, the first in sorted order names it.
        labels = dict(sorted(zip(keys, texts, strict=True), reverse=True))
        ranks = {key: rank for rank, key in enumerate(sorted(set(keys) - {""}))}
        return np.array([ranks.get(key, -1) for key in keys])[codes], [labels[key] for key in ranks]

    def place(self, faulty: Mask) -> str:
        """Names the first of the faulty cells in the table's own order."""
        sample = np.flatnonzero(faulty)[self.rows[faulty].argmin()]
        return (
            f"In {self.table}, row {self.rows[sample]}, column {self.name} holds "
            f"{self.cells[sample][:60]!r}"
        )

    def _check_marks(self) -> None:
        """Refuse a column whose points and commas could be read in two ways."""
        texts = self._texts
        commas, points = ([text for text in texts if mark in text] for mark in ",.")
        marked = commas or points
        if commas and points:
            doubt = "while other cells have a decimal point"
        elif marked and all(map(THOUSANDS.fullmatch, marked)):
            is_expected = bool(commas) == self.decimal_comma
            if is_expected and not any(map(HUNDREDS.fullmatch, texts)):
                return
            doubt = "which may have a mark for decimals or for thousands"
        else:
            return
        place = self.place(np.isin(texts, marked))
        raise InputError(
            f"{place}, {doubt}. Write numbers with a decimal point and no thousands mark, and "
            "fractions to other than three places."
        )

    def _without_missing_codes(self, values: Floats) -> Floats:
        coded = values == PLINK_MISSING
        suspect = _may_be_codes(values) & ~coded
        real = values[np.isfinite(values) & ~coded & ~suspect]
        if len(real):
            low, high, spread = real.min(), real.max(), real.std()
            span = f"the other values ({low:g} to {high:g})"
            if coded.any() and low < 0 and low - spread / 2 <= PLINK_MISSING <= high + spread / 2:
                raise InputError(
                    f"{self.place(coded)}, which is PLINK's code for a missing value but lies "
                    f"among {span}. Write NA if it is missing; if it is real, add a constant to "
                    "the column, which changes no result."
                )
            if (far := suspect & (np.maximum(low - values, values - high) > FAR * spread)).any():
                raise InputError(
                    f"{self.place(far)}, which looks like a code for a missing value, far from "
                    f"{span}. Write NA if it is missing; if it is real, add a constant to the "
                    "column, which changes no result."
                )
        if coded.any():
            logger.info("%s: read -9 as missing for %d samples.", self.name, coded.sum())
        return np.where(coded, np.nan, values)


def _may_be_codes(values: Floats) -> Mask:
    """Numbers made of nines. A short one, such as 9 or 99, must also be repeated."""
    singles = np.abs(values).clip(max=1e30).astype(np.float32)  # as some programs store them
    nines = np.isin(singles, np.array(NINES, np.float32))
    codes, counts = np.unique(values[nines], return_counts=True)
    return np.isin(values, codes[(counts > 1) | (codes <= -99) | (codes >= 999)])


def _category_key(text: str, has_alleles: bool) -> str:
    """M and m are one category, as are 1 and 1.0; AA and aa are two in a column that has Aa."""
    if re.fullmatch(r"-?\d+[.,]0", text):
        return text[:-2]
    text = unicodedata.normalize("NFKC", text)
    return text if has_alleles and len(text) == 2 else text.casefold().removesuffix(".")
