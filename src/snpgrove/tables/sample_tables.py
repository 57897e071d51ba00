"""Tables with a row for each sample, from files and from Python objects."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from snpgrove.errors import InputError
from snpgrove.files.reading import existing, is_path
from snpgrove.tables.cells import PLINK_NO_CATEGORY, has_decimal_commas, is_number
from snpgrove.tables.headers import (
    LINE_NAMES,
    first_row,
    id_columns,
    is_header,
    names_ids,
    plain_name,
    unnamed_id_columns,
)
from snpgrove.tables.rows import PREVIEW_ROWS, Row, Sheet, open_sheet, usual_width

NO_FAMILY = "0"  # as PLINK 2 has it


@dataclass(frozen=True)
class SampleTable:
    """A table whose columns are read on demand, since a biobank's has thousands."""

    name: str  # for messages
    header: list[str]
    fid: int | None
    iid: int
    read: Callable[[list[int]], pd.DataFrame]  # these columns as text, indexed by row number
    decimal_comma: bool = False  # whether 1,234 is a fraction, rather than 1.234

    @property
    def value_columns(self) -> list[int]:
        ids = (self.fid, self.iid)
        return [column for column, name in enumerate(self.header) if name and column not in ids]

    def read_with_ids(self, columns: Sequence[int]) -> tuple[pd.DataFrame, pd.DataFrame]:
        """FID and IID, and the columns under their numbers."""
        fid = [] if self.fid is None else [self.fid]
        cells = self.read(sorted({*fid, self.iid, *columns}))
        ids = pd.DataFrame({"FID": cells.get(self.fid, NO_FAMILY), "IID": cells[self.iid]})
        return ids, cells


def open_table(value: Any, samples: pd.DataFrame, flag: str, stem: str) -> SampleTable:
    """A file, DataFrame, Series or array. Unnamed columns are called `stem` and a number.

    The genotyped `samples` show which columns hold IDs, where no name does.
    """
    if is_path(value):
        return _file_table(existing(value), set(samples["IID"]), stem)
    return _memory_table(value, samples, f"the {flag} table", stem)


def read_sample_list(value: Any, samples: pd.DataFrame, flag: str) -> pd.DataFrame:
    """FID and IID from a file or DataFrame, or from a collection of IIDs or of pairs."""
    if not is_path(value) and not isinstance(value, pd.DataFrame):
        pairs = [(NO_FAMILY, entry) if np.ndim(entry) == 0 else entry for entry in value]
        return pd.DataFrame(pairs, columns=["FID", "IID"]).astype(str)
    if is_path(value) and not any(open_sheet(existing(value)).rows()):
        return samples.iloc[:0]
    return open_table(value, samples, flag, "COLUMN").read_with_ids([])[0]


def _file_table(path: Path, known: set[str], stem: str) -> SampleTable:
    sheet = open_sheet(path)
    preview = list(islice(sheet.rows(), PREVIEW_ROWS))
    if not preview:
        raise InputError(f"{path} is empty. It needs a column of sample IDs and one of values.")
    rows = [cells for _, cells in preview]
    if sheet.separator is None:  # a workbook's rows end at their last cell
        longest = max(map(len, rows))
        rows = [cells + [""] * (longest - len(cells)) for cells in rows]
    width = usual_width(list(map(len, rows)))
    start = first_row(rows, width, known)
    line, first = preview[start][0], rows[start]
    body = [cells for cells in rows[start + 1 :] if len(cells) == width]
    if is_header([first, *body], known):
        # R's write.table gives the row names no heading.
        unnamed = len(first) == width - 1 and not all(cells[-1] == "" for cells in body)
        header = [""] * unnamed + [first[0].removeprefix("#").strip(), *first[1:]]
        fid, iid = id_columns(str(path), header, body, known)
        line += 1
    else:
        fid, iid = unnamed_id_columns([first, *body], known)
        header = [""] * (iid + 1) + [f"{stem}{number}" for number in range(1, width - iid)]
    read = partial(_read_sheet, sheet, line, header, iid)
    if first[0] in ("#FID", "#IID"):
        read = partial(_read_plink_table, read, {fid, iid})
    return SampleTable(str(path), header, fid, iid, read, has_decimal_commas(body, sheet.separator))


def _read_sheet(
    sheet: Sheet, start: int, header: list[str], iid: int, columns: list[int]
) -> pd.DataFrame:
    lines: list[int] = []
    chosen: list[str] = []  # flat, since a list for each row keeps the garbage collector busy
    for line, cells in _even_rows(sheet, start, header, iid):
        lines.append(line)
        chosen += map(cells.__getitem__, columns)
    return pd.DataFrame(np.array(chosen, object).reshape(-1, len(columns)), lines, columns, object)


def _read_plink_table(
    read: Callable[[list[int]], pd.DataFrame], ids: set[int | None], columns: list[int]
) -> pd.DataFrame:
    cells = read(columns)
    return cells.mask((cells == PLINK_NO_CATEGORY) & [column not in ids for column in columns], "")


def _even_rows(sheet: Sheet, start: int, header: list[str], iid: int) -> Iterator[Row]:
    """Rows of the header's width. With a cell too many or too few, values could be misplaced."""
    width = len(header)
    needed = max([iid, *(column for column, name in enumerate(header) if name)]) + 1
    for line, cells in sheet.rows(width):
        if line < start or (cells[0].startswith("#") and len(cells) != width):
            continue
        lacks_cells = iid + 1 < len(cells) < needed and sheet.separator is not None
        if lacks_cells or any(cells[width:]):
            raise InputError(
                f"Row {line} of {sheet.path} has {len(cells)} cells, but the table has {needed} "
                "columns. Write NA for a missing value, and quote text that holds the separator."
            )
        yield line, cells + [""] * (width - len(cells))


def _memory_table(value: Any, samples: pd.DataFrame, name: str, stem: str) -> SampleTable:
    if not isinstance(value, pd.DataFrame | dict) and np.ndim(value) not in (1, 2):
        raise InputError(f"{name.capitalize()} must be a path, a DataFrame, a Series or an array.")
    frame = pd.DataFrame(value)
    if list(frame.columns) == list(range(frame.shape[1])):
        frame = frame.set_axis([f"{stem}{number + 1}" for number in frame.columns], axis=1)
    labelled = isinstance(value, pd.DataFrame | pd.Series)
    known = set(samples["IID"])
    if not (isinstance(value, pd.DataFrame | dict) and _has_id_column(frame, known)):
        frame = _with_ids(frame, samples, name, labelled)
    header = [str(column).removeprefix("#") for column in frame.columns]
    body = _read_frame(frame.head(PREVIEW_ROWS), list(range(len(header)))).to_numpy().tolist()
    fid, iid = id_columns(name, header, body, known)
    return SampleTable(name, header, fid, iid, partial(_read_frame, frame))


def _has_id_column(frame: pd.DataFrame, known: set[str]) -> bool:
    """Such a column must not be overlooked, or the rows would be taken in the samples' order."""
    if names_ids([str(column) for column in frame.columns]):
        return True
    if frame.shape[1] == 1 or not pd.api.types.is_integer_dtype(frame.index) or frame.index.name:
        return False
    head = frame.head(PREVIEW_ROWS)
    for name, column in head.items():
        cells = set(_as_text(column))
        is_text = not any(map(is_number, cells))
        if len(cells) == len(head) and (is_text or len(cells & known) > len(head) / 2):
            return True
        is_long = plain_name(str(name)) in LINE_NAMES and len(frame) > len(known)
        if (is_text or is_long) and cells & known:  # the lines of a trial
            return True
    return False


def _with_ids(
    frame: pd.DataFrame, samples: pd.DataFrame, name: str, labelled: bool
) -> pd.DataFrame:
    """Add IDs from the index, or from the samples' order where the index merely numbers rows."""
    index = frame.index
    numbered = index.names == [None] and set(index) == set(range(len(frame)))
    if labelled and (not numbered or index.astype(str).isin(samples["IID"]).all()):
        fid = index.get_level_values(0) if index.nlevels > 1 else NO_FAMILY
        return frame.assign(FID=fid, IID=index.get_level_values(-1))
    if len(frame) != len(samples):
        raise InputError(
            f"{name.capitalize()} has {len(frame):,} rows and no IDs, but there are "
            f"{len(samples):,} samples. Give a row for each, in their order, or an IID column."
        )
    return frame.assign(FID=samples["FID"], IID=samples["IID"])


def _read_frame(frame: pd.DataFrame, columns: list[int]) -> pd.DataFrame:
    cells = {column: _as_text(frame.iloc[:, column]) for column in columns}
    return pd.DataFrame(cells, index=range(1, len(frame) + 1), dtype=object)


def _as_text(column: pd.Series) -> list[str]:
    """Floats survive the round trip exactly; whole ones lose their point, since they may be IDs."""
    values = column.astype(object).where(column.notna(), "").tolist()
    return [
        str(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()
        for value in values
    ]
