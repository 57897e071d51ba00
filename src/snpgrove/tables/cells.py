"""A column of text as numbers or as categories, refusing whatever could be misread."""

import logging
import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from snpgrove.errors import InputError
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask

logger = logging.getLogger(__name__)

MISSING_WORDS = frozenset({"", ".", "na", "n/a", "nan", "#n/a", "<na>", "null"})
PLINK_MISSING = -9
OTHER_MISSING_CODES = (-99, -999, -9999)
NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+−]?\d+)?")
NOT_IN_NUMBERS = re.compile(r"[^-+−\d.,eE]")
STARTS_AS_NUMBER = re.compile(r"[-+−<>~$€£('\s]*[.,]?\d")
THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
HUNDREDS = re.compile(r"[-+−]?\d{3}")


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_WORDS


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
        return ["" if text.lower() in MISSING_WORDS else text for text in self.cells.tolist()]

    @property
    def holds_words(self) -> bool:
        """Whether nothing in it resembles a number, so that it cannot be numbers with a slip."""
        texts = (text for text in self._texts if text != str(PLINK_MISSING))
        return not any(map(STARTS_AS_NUMBER.match, texts)) and not {*self._texts} <= {
            "",
            str(PLINK_MISSING),
        }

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
                f"{self._place(faulty)}, which is not a number. Correct it, write NA if it is "
                f"missing, or give {if_categories} if the column holds categories."
            ) from None
        self._check_marks()
        if (huge := np.abs(values) > 1e100).any():
            raise InputError(f"{self._place(huge)}, which is too large. Correct or rescale it.")
        return self._without_missing_codes(values)

    def categories(self) -> tuple[Indices, list[str]]:
        """Each sample's index among the sorted labels, or -1 where missing."""
        codes, texts = pd.factorize(np.array(self._texts, object))
        keys = ["" if text in ("-9", "-9.0") else _category_key(text) for text in texts]
        # Of several spellings of one category, the first in sorted order names it.
        labels = dict(sorted(zip(keys, texts, strict=True), reverse=True))
        ranks = {key: rank for rank, key in enumerate(sorted(set(keys) - {""}))}
        return np.array([ranks.get(key, -1) for key in keys])[codes], [labels[key] for key in ranks]

    def _place(self, faulty: Mask) -> str:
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
        place = self._place(np.isin(texts, marked))
        raise InputError(
            f"{place}, {doubt}. Write numbers with a decimal point and no thousands mark, and "
            "fractions to other than three places."
        )

    def _without_missing_codes(self, values: Floats) -> Floats:
        coded = values == PLINK_MISSING
        real = values[np.isfinite(values) & ~np.isin(values, (PLINK_MISSING, *OTHER_MISSING_CODES))]
        if len(real):
            low, high, spread = real.min(), real.max(), real.std()
            span = f"the other values ({low:g} to {high:g})"
            if coded.any() and low < 0 and low - spread / 2 <= PLINK_MISSING <= high + spread / 2:
                raise InputError(
                    f"{self._place(coded)}, which is PLINK's code for a missing value but lies "
                    f"among {span}. Write NA if it is missing; if it is real, add a constant to "
                    "the column, which changes no result."
                )
            if (far := np.isin(values, OTHER_MISSING_CODES) & (values < low - 5 * spread)).any():
                raise InputError(
                    f"{self._place(far)}, which looks like a code for a missing value, far from "
                    f"{span}. Write NA if it is missing; if it is real, add a constant to the "
                    "column, which changes no result."
                )
        if coded.any():
            logger.info("%s: read -9 as missing for %d samples.", self.name, coded.sum())
        return np.where(coded, np.nan, values)


def _category_key(text: str) -> str:
    """Male and male are one category, as are 1 and 1.0; Aa and aa are two."""
    if re.fullmatch(r"-?\d+[.,]0", text):
        return text[:-2]
    text = unicodedata.normalize("NFKC", text)
    return text.casefold().removesuffix(".") if len(text) > 2 else text
