"""Tables as tab-separated bytes, formatted in kernels: pandas takes a microsecond for each cell."""

import math
import re

import numpy as np
import pandas as pd

from snpgrove.numerics.arrays import Array, Floats, Indices
from snpgrove.numerics.jit import kernel, routine

FLOAT_DIGITS, INTEGER_DIGITS = 6, 15
WIDEST_NUMBER = 24
POWERS = np.array([float(f"1e{power}") for power in range(309)])
END, TAB, NEWLINE, MINUS, PLUS, POINT, ZERO = b"\0\t\n-+.0"
# What a spreadsheet would evaluate. Alleles such as "-" and "+AT" cannot do harm and are kept.
FORMULA = re.compile(r"[=@]|[+-](?![\w./]*$)")
NEEDS_QUOTES = re.compile(r'^"|[\t\r\n]')
SUSPECT = (*(f"\0{first}" for first in '=@+-"'), "\t", "\r", "\n")


def formatted_rows(frame: pd.DataFrame) -> bytes:
    """The frame's rows, without its header."""
    columns = [_cells(column) for _, column in frame.items()]
    cursors = np.cumsum([0, *map(len, columns[:-1])])
    cells = np.concatenate(columns)
    rows = np.empty_like(cells)
    _interleave(cells, cursors, len(frame), rows)
    return rows.tobytes()


def as_text_cell(text: str) -> str:
    """Text that stays one cell, and that no spreadsheet takes for a formula."""
    if FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text


def _cells(column: pd.Series) -> Array:
    """The column's cells in UTF-8, each followed by END."""
    if column.dtype == object:
        column = column.infer_objects()
    if column.dtype.kind in "iuf":
        values = column.to_numpy(np.float64, na_value=np.nan, copy=True)
        digits = FLOAT_DIGITS if column.dtype.kind == "f" else INTEGER_DIGITS
        cells = np.empty(WIDEST_NUMBER * len(values), np.uint8)
        return cells[: _format_numbers(values, digits, POWERS, cells)]
    texts = list(map(str, column.astype(object).to_numpy(na_value="NA").tolist()))
    joined = "\0".join(["", *texts, ""])
    if joined.count("\0") != len(texts) + 1 or any(mark in joined for mark in SUSPECT):
        joined = "\0".join(["", *(as_text_cell(text.replace("\0", "")) for text in texts), ""])
    return np.frombuffer(joined.encode(), np.uint8)[1:]


@kernel
def _interleave(cells: Array, cursors: Indices, n_rows: int, rows: Array) -> None:
    at = 0
    for _ in range(n_rows):
        for column in range(len(cursors)):
            cursor = cursors[column]
            while cells[np.uint64(cursor)] != END:
                rows[np.uint64(at)] = cells[np.uint64(cursor)]
                at, cursor = at + 1, cursor + 1
            rows[at] = TAB
            at, cursors[column] = at + 1, cursor + 1
        rows[at - 1] = NEWLINE


@kernel
def _format_numbers(values: Floats, digits: int, powers: Floats, cells: Array) -> int:
    """Write each value as printf's %g does, and NaN as NA. Returns the bytes written."""
    at = 0
    for value in values:
        if value < 0:
            cells[at] = MINUS
            at += 1
        if math.isnan(value):
            cells[at], cells[at + 1] = ord("N"), ord("A")
            at += 2
        elif math.isinf(value):
            cells[at], cells[at + 1], cells[at + 2] = ord("i"), ord("n"), ord("f")
            at += 3
        elif value == 0:
            cells[at] = ZERO
            at += 1
        else:
            at = _format_positive(abs(value), digits, powers, cells, at)
        cells[at] = END
        at += 1
    return at


@routine
def _format_positive(value: float, digits: int, powers: Floats, cells: Array, at: int) -> int:
    exponent = math.floor(math.log10(value))
    shift = digits - 1 - exponent
    if shift >= len(powers):
        value, shift = value * powers[100], shift - 100
    mantissa = round(value * powers[shift] if shift >= 0 else value / powers[-shift])
    if mantissa >= powers[digits]:
        mantissa, exponent = mantissa // 10, exponent + 1
    scientific = exponent < -4 or exponent >= digits
    decimals = digits - 1 if scientific else digits - 1 - exponent
    while decimals > 0 and mantissa % 10 == 0:
        mantissa, decimals = mantissa // 10, decimals - 1
    whole_digits = 1 if scientific or exponent < 0 else exponent + 1
    at = _write_digits(mantissa, whole_digits, decimals, cells, at)
    if scientific:
        cells[at], cells[at + 1] = ord("e"), MINUS if exponent < 0 else PLUS
        width = 3 if abs(exponent) >= 100 else 2
        at = _write_digits(abs(exponent), width, 0, cells, at + 2)
    return at


@routine
def _write_digits(number: int, whole_digits: int, decimals: int, cells: Array, at: int) -> int:
    end = at + whole_digits + decimals + (decimals > 0)
    # Unsigned, since Python's rules for negative numbers would double the cost.
    rest, ten = np.uint64(number), np.uint64(10)
    for place in range(end - 1, at + whole_digits, -1):
        cells[np.uint64(place)], rest = np.uint64(ZERO) + rest % ten, rest // ten
    cells[at + whole_digits] = POINT  # overwritten by what follows, if there are no decimals
    for place in range(at + whole_digits - 1, at - 1, -1):
        cells[np.uint64(place)], rest = np.uint64(ZERO) + rest % ten, rest // ten
    return end
