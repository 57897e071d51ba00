"""Opening users' files, with every failure turned into a message that names the file."""

import bz2
import csv
import io
import os
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyzstd
from isal import igzip, isal_zlib

from snpgrove.errors import InputError
from snpgrove.files.limits import LONGEST_LINE, check_line_length

OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": igzip.open,
    ".bgz": igzip.open,
    ".bz2": bz2.open,
    ".zst": pyzstd.open,
}
DECOMPRESSION_ERRORS: Any = (EOFError, isal_zlib.error, igzip.BadGzipFile, pyzstd.ZstdError)


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def existing(*candidates: str | Path) -> Path:
    """The first of these files that exists, plain or compressed."""
    for candidate in candidates:
        for suffix in ("", *OPENERS):
            if os.path.isfile(path := os.path.expanduser(f"{candidate}{suffix}")):
                return Path(path)
    if os.path.exists(candidates[0]):
        raise InputError(f"{candidates[0]} is a folder or a pipe. Give a regular file.")
    raise InputError(f"There is no file {candidates[0]}. Check the path.")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report a failure to read or decode the file as a fault in the input."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text: it holds the byte {error.object[error.start]:#x}. Save it "
            "as UTF-8, or end its name in .gz or .xlsx if that is its format."
        ) from None
    except DECOMPRESSION_ERRORS as error:
        raise _damaged(path, error) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None


@contextmanager
def structured(path: Path) -> Iterator[None]:
    """Report a binary file whose lengths and codes lead nowhere as damaged."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, LookupError, struct.error) as error:
        raise _damaged(path, error) from None


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} is truncated or damaged ({error}). Copy it again.")


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The file's content, decompressed as its suffix says."""
    with reading(path), OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        yield file


def text_lines(path: Path) -> Iterator[str]:
    """The file's lines, each with its line break."""
    with open_bytes(path) as file, io.TextIOWrapper(file, encoding="utf-8-sig") as text:
        while line := text.readline(LONGEST_LINE + 1):
            check_line_length(path, len(line))
            yield line


def first_line(path: Path) -> tuple[str, int]:
    """The first line that is neither blank nor a comment, and the number of lines before it."""
    for number, line in enumerate(text_lines(path)):
        if not line.startswith("##") and line.strip():
            return line.rstrip(), number
    raise InputError(f"{path} has no rows. Copy or export it again.")


def read_fields(path: Path, *, skip: int = 0, columns: list[int] | None = None) -> pd.DataFrame:
    """A program's table as text, with numbered columns and no row shorter than the first."""
    with open_bytes(path) as file:
        try:
            fields = pd.read_csv(
                file,
                sep=r"\s+",
                header=None,
                skiprows=skip,
                usecols=columns,
                dtype=str,
                na_filter=False,
                quoting=csv.QUOTE_NONE,
            )
        except pd.errors.EmptyDataError:
            raise InputError(f"{path} has no rows. Copy or export it again.") from None
        except UnicodeDecodeError:
            raise
        except ValueError as error:
            cause = str(error).rpartition("error: ")[2].strip()
            raise InputError(f"{path} has uneven rows: {cause}. Export it again.") from None
    short = fields.iloc[:, -1] == ""
    if short.any():
        raise InputError(
            f"Row {skip + short.argmax() + 1} of {path} has fewer fields than the first. "
            "The file may be truncated: copy or export it again."
        )
    return fields


def check_width(path: Path, fields: pd.DataFrame, widths: tuple[int, ...], layout: str) -> None:
    if fields.shape[1] not in widths:
        raise InputError(f"{path} has {fields.shape[1]} columns, but needs these: {layout}.")
