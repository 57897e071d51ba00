"""Text whose lines each hold a few labels and then numbers: .raw, MaCH and numeric matrices."""

import csv
import math
import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.files.reading import reading
from snpgrove.files.spans import Lines, map_lines
from snpgrove.genotypes.matrices.allele_coding import AlleleCoding
from snpgrove.genotypes.numerals import (
    LOWER_CASE,
    MALFORMED,
    NINE,
    NO_FAULT,
    POINT,
    SPACE,
    TAB,
    ZERO,
    byte_at,
    checked_dosage,
    read_number,
)
from snpgrove.genotypes.packed import pack
from snpgrove.genotypes.spool import BLANK, Spool, open_spool
from snpgrove.genotypes.store import Packer
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask
from snpgrove.numerics.jit import kernel, routine
from snpgrove.tables.rows import BLANKS

COMMA, QUOTE = b',"'
# Beside those that `read_number` knows. Each is packed as `_read_missing_word` packs a cell.
MISSING_WORDS = tuple(
    int.from_bytes(bytes(byte | LOWER_CASE for byte in word), "big")
    for word in (b"n", b"n/a", b"#n/a", b"<na>", b"null", b"none", b"?", b"--")
)


@dataclass(frozen=True)
class Layout:
    path: Path
    n_labels: int  # the cells before a line's numbers
    kept: Mask  # for each column of numbers
    skipped: tuple[bytes, ...] = ()  # the header and the lines above it, without outer blanks
    separator: str = BLANKS
    has_dosages: bool = True  # or else numbers in any coding


def split_cells(line: str, separator: str) -> list[str]:
    line = line.removeprefix("\ufeff")
    if '"' not in line:
        return line.split() if separator == BLANKS else list(map(str.strip, line.split(separator)))
    if separator == BLANKS:
        line = line.strip().replace("\t", BLANKS)
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a quotation that is never closed
        cells = line.split(separator)
    return list(map(str.strip, cells))


def convert_lines(layout: Layout, packer: Packer, runner: Runner) -> Array:
    """Pack a line of dosages for each sample, and return the labels as (samples, cells)."""
    with open_spool(packer.source.path) as spool:
        labels = spool_lines(layout, spool, runner)
        for block in spool.turned():
            packer.add(pack(AlleleCoding().dosages(block)), len(labels))
    return labels


def spool_lines(layout: Layout, spool: Spool, runner: Runner) -> Array:
    """Put the numbers in the spool, and return the labels as (lines, cells)."""
    labels: list[list[str]] = []
    for cells, rows in map_lines(layout.path, partial(_parse, layout), runner):
        labels += cells
        spool.add(rows)
    return np.array(labels, object).reshape(len(labels), layout.n_labels)


def _parse(layout: Layout, lines: Lines) -> tuple[list[list[str]], Array]:
    if lines.is_unended:  # as is a whole file whose lines end in bare returns, from Excel for Mac
        lines = replace(lines, text=lines.text.replace(b"\r", b"\n"))
    with reading(layout.path):
        labels, bounds = _labels(layout, lines)
    values = np.empty((len(labels), len(layout.kept)), np.float32)
    text, separator = np.frombuffer(lines.text, np.uint8), ord(layout.separator)
    places = np.array(bounds, np.int64).reshape(-1, 2)
    row, column = _read_rows(text, places, separator, layout.has_dosages, values)
    if row != NO_FAULT:
        rest = lines.text[slice(*bounds[row])].decode(errors="replace")
        raise _fault(layout, labels[row], split_cells(rest, layout.separator), column)
    if not layout.kept.all():
        values = values.compress(layout.kept, 1)
    small = np.empty(values.shape, np.int8)
    return labels, small if _copy_small(values, small) else values


def _labels(layout: Layout, lines: Lines) -> tuple[list[list[str]], list[tuple[int, int]]]:
    """Each line's labels, and where its numbers start and stop."""
    mark = re.escape(layout.separator)
    cell = (
        r'\s*+(?:"[^"]*+"|\S++)'
        if layout.separator == BLANKS
        else rf'(?: *"[^"]*")*+[^{mark}]*+{mark}?'
    )
    leading = re.compile(f"(?:\ufeff)?(?:{cell}){{0,{layout.n_labels}}}".encode())
    empty = re.compile(rf'(?:{chr(0xFEFF)})?(?:[\s"{mark}]*+$|##)'.encode())
    labels, bounds = [], []
    for start, stop in lines.bounds():
        if empty.match(lines.text, start, stop) or _is_skipped(layout, lines.text, start, stop):
            continue
        found = leading.match(lines.text, start, stop)
        assert found is not None  # it may be empty
        cells = split_cells(found[0].decode(), layout.separator) + [""] * layout.n_labels
        labels.append(cells[: layout.n_labels])
        bounds.append((found.end(), stop))
    return labels, bounds


def _is_skipped(layout: Layout, text: bytes, start: int, stop: int) -> bool:
    return bool(layout.skipped) and bare_line(text[start:stop]) in layout.skipped


def bare_line(line: bytes) -> bytes:
    return line.removeprefix("\ufeff".encode()).strip()


def _fault(layout: Layout, labels: list[str], cells: list[str], column: int) -> InputError:
    line = f"The line of {layout.path} that starts with {' '.join(labels[:2])[:60]!r}"
    noun = "dosage" if layout.has_dosages else "value"
    if len(cells) < len(layout.kept) or any(cells[len(layout.kept) :]):
        columns = "variants" if layout.has_dosages else "columns"
        return InputError(
            f"{line} has {len(cells):,} {noun}s, but there are {len(layout.kept):,} {columns}. "
            "The file may be truncated, or belong to another set: copy or export it again."
        )
    needed = "a dosage runs from 0 to 2" if layout.has_dosages else "a genotype must be a number"
    return InputError(
        f"{line} has {cells[min(column, len(cells) - 1)][:20]!r} as its {noun} number "
        f"{column + 1:,}, but {needed}. Correct it, or write NA."
    )


@kernel
def _read_rows(
    text: Array, bounds: Indices, separator: int, has_dosages: bool, values: Floats
) -> tuple[int, int]:
    """Returns the row and column of the first fault."""
    for row in range(len(bounds)):
        at, stop, target = bounds[row, 0], bounds[row, 1], values[row]
        for column in range(len(target)):
            if separator == SPACE:
                at = _skip_padding(text, at, separator)
            if at > stop - (separator == SPACE):
                return row, column
            byte = byte_at(text, at)
            if ZERO <= byte <= NINE and _separates(byte_at(text, at + 1), separator):
                value, at = float(byte - ZERO), at + 1
            else:
                value, at = _read_cell(text, at, stop, separator)
            if has_dosages:
                value = checked_dosage(value)
            if abs(value) == MALFORMED:
                return row, column
            target[column], at = value, at + 1
        while at < stop:
            if byte_at(text, at) != separator and _skip_padding(text, at, separator) == at:
                return row, len(target)
            at += 1
    return NO_FAULT, NO_FAULT


@routine
def _separates(byte: int, separator: int) -> bool:
    return byte == separator or (byte == TAB and separator == SPACE)


@routine
def _skip_padding(text: Array, at: int, separator: int) -> int:
    while byte_at(text, at) == SPACE or (byte_at(text, at) == TAB and separator != TAB):
        at += 1
    return at


@routine
def _read_cell(text: Array, at: int, stop: int, separator: int) -> tuple[float, int]:
    """A cell with any quotes and padding: its value, and the place of what ends it."""
    at = _skip_padding(text, at, separator)
    start = at + (byte_at(text, at) == QUOTE)
    has_comma = separator != COMMA or start > at
    value, at = read_number(text, start, COMMA if has_comma else POINT)
    if at < stop and byte_at(text, at) > QUOTE and byte_at(text, at) != separator:
        value, at = _read_missing_word(text, start, separator)
    at += byte_at(text, at) == QUOTE
    if separator != SPACE:
        at = _skip_padding(text, at, separator)
    return (value if at >= stop or _separates(byte_at(text, at), separator) else MALFORMED), at


@routine
def _read_missing_word(text: Array, at: int, separator: int) -> tuple[float, int]:
    word, end = 0, at + 7
    while at < end and byte_at(text, at) > QUOTE and byte_at(text, at) != separator:
        word, at = word << 8 | byte_at(text, at) | LOWER_CASE, at + 1
    return (math.nan if word in MISSING_WORDS else MALFORMED), at


@kernel
def _copy_small(values: Floats, small: Array) -> bool:
    """False unless every value is missing or a whole number that fits."""
    for row in range(len(values)):
        source, target, fits = values[row], small[row], True
        for column in range(len(source)):
            value = source[column]
            is_small = (abs(value) < np.float32(-BLANK)) & (value == np.rint(value))
            target[column] = np.int32(value if is_small else np.float32(BLANK))
            fits &= is_small | (value != value)
        if not fits:
            return False
    return True
