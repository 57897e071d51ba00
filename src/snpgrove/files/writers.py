"""Files that appear whole or not at all."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from gzip import GzipFile
from pathlib import Path

import pandas as pd

from snpgrove.files.formatting import as_text_cell, formatted_rows

CELLS_AT_ONCE = 1 << 19


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """A temporary name to write to, which becomes `path` on success and is removed on failure."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write tab-separated text, with NA for no value and floats to six significant digits.

    A name that ends in .gz is compressed, with no name or time inside, so that runs repeat.
    """
    header = "\t".join(as_text_cell(str(name)) for name in frame.columns)
    step = max(1, CELLS_AT_ONCE // frame.shape[1])
    with (
        atomic_path(path) as temporary,
        temporary.open("wb") as plain,
        GzipFile("", "wb", 4, plain, 0) if temporary.suffix == ".gz" else plain as file,
    ):
        file.write(f"{header}\n".encode())
        for start in range(0, len(frame), step):
            file.write(formatted_rows(frame.iloc[start : start + step]))
