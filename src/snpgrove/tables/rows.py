"""The rows of a table as people and spreadsheets save it, as lists of text."""

import csv
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from snpgrove.errors import InputError
from snpgrove.files.reading import reading, text_lines

Row = tuple[int, list[str]]  # the line's number from 1, and its cells

PREVIEW_ROWS = 200
BLANKS = " "  # any run of spaces and tabs
SEPARATORS = ("\t", ";", ",", "|", BLANKS)  # of two that fit equally well, the earlier wins
QUOTED_OR_BARE = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')
PLINK_HEADER = re.compile(r"#?FID +IID\s", re.IGNORECASE)
# A last line that the reader only sees as a row of its own when no quotation is left open.
_END = "\x03"


@dataclass(frozen=True)
class Sheet:
    """A text file or workbook whose rows can be read any number of times."""

    path: Path
    separator: str | None  # None for a workbook

    def rows(self, width: int = 0) -> Iterator[Row]:
        """The rows that hold anything. `width` helps to place empty cells between spaces."""
        if self.separator is None:
            rows = _workbook_rows(self.path)
        elif self.separator == BLANKS:
            rows = enumerate((_split_blanks(line, width) for line in text_lines(self.path)), 1)
        else:
            rows = _delimited_rows(self.path, self.separator)
        return ((line, cells) for line, cells in rows if any(cells) and cells[0][:2] != "##")


def open_sheet(path: Path) -> Sheet:
    """Find the separator that gives the most lines the same number of cells."""
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return Sheet(path, None)
    lines = list(islice(filter(str.strip, text_lines(path)), PREVIEW_ROWS))
    fits = {separator: _even_lines(lines, separator) for separator in SEPARATORS}
    # PLINK allows spaces and tabs in one file.
    if any(map(PLINK_HEADER.match, lines)) or not any(fits.values()):
        return Sheet(path, BLANKS)
    return Sheet(path, max(fits, key=fits.__getitem__))


def usual_width(widths: list[int]) -> int:
    """The commonest number of cells; of equally common ones, the largest."""
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _even_lines(lines: list[str], separator: str) -> int:
    if separator == BLANKS:
        widths = [len(_split_blanks(line)) for line in lines]
    else:
        widths = [re.sub(r'"[^"]*"', "", line.strip("\n")).count(separator) + 1 for line in lines]
    width = usual_width(widths)
    return widths.count(width) if width > 1 else 0


def _split_blanks(line: str, width: int = 0) -> list[str]:
    if '"' in line:
        found = QUOTED_OR_BARE.findall(line)
        return [bare or quoted.replace('""', '"').strip() for quoted, bare in found]
    cells = line.split()
    if len(cells) < width and len(exact := re.split("[ \t]", line.strip("\n"))) == width:
        return exact
    return cells


def _delimited_rows(path: Path, separator: str) -> Iterator[Row]:
    reader = csv.reader(_closed_quotes(path), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if cells == [_END]:
                return
            yield line, list(map(str.strip, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Row {line} of {path} cannot be split into cells: {error}.") from None
    raise InputError(f"{path} has a quotation mark that is never closed. Remove or close it.")


def _closed_quotes(path: Path) -> Iterator[str]:
    yield from text_lines(path)
    yield _END


def _workbook_rows(path: Path) -> Iterator[Row]:
    """The first sheet, with the values that its formulas last had."""
    import openpyxl  # slow to import, and seldom needed

    try:
        with (
            reading(path),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            sheet = book.worksheets[0]
            sheet.reset_dimensions()  # some programs state a size that the sheet does not have
            for line, values in enumerate(sheet.values, 1):
                yield line, ["" if value is None else str(value).strip() for value in values]
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise InputError(f"{path} is not an Excel workbook ({error}). Save it again.") from None
