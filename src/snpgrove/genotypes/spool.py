"""Rows that must wait on disk until a whole file has been seen."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from snpgrove.genotypes.source import blocks
from snpgrove.numerics.arrays import Array

SLAB_BYTES = 32 << 20
BLANK = -128  # a missing value among small whole numbers, whose other codes may be negative


class Spool:
    """Each run of rows keeps its own type, so that a few fractions do not widen them all."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._runs: list[tuple[int, np.dtype[Any], int, int]] = []  # offset, type and shape

    def add(self, rows: Array) -> None:
        if len(rows):
            self._runs.append((self._file.seek(0, 2), rows.dtype, len(rows), rows.shape[1]))
            self._file.write(rows.data)

    def runs(self) -> Iterator[Array]:
        """The rows as they were added."""
        for offset, dtype, height, width in self._runs:
            yield self._read(offset, dtype, height * width).reshape(height, width)

    def turned(self) -> Iterator[Array]:
        """Blocks of the columns, each as a row, within a bounded memory."""
        if not self._runs:
            return
        dtype = np.result_type(*{run[1] for run in self._runs})
        height, width = sum(run[2] for run in self._runs), self._runs[0][3]
        step = max(1, SLAB_BYTES // dtype.itemsize // height)
        for start in range(0, width, step):
            slab = np.empty((height, min(step, width - start)), dtype)
            for target, (offset, stored) in zip(slab, self._rows(), strict=True):
                values = self._read(offset + start * stored.itemsize, stored, len(target))
                target[:] = values if stored == dtype else unblanked(values)
            for columns in blocks(np.arange(slab.shape[1]), height, small=True):
                yield slab[:, columns[0] : columns[-1] + 1].copy().T.copy()

    def _rows(self) -> Iterator[tuple[int, np.dtype[Any]]]:
        for offset, dtype, height, width in self._runs:
            yield from ((offset + row * width * dtype.itemsize, dtype) for row in range(height))

    def _read(self, offset: int, dtype: np.dtype[Any], count: int) -> Array:
        self._file.seek(offset)
        return np.frombuffer(self._file.read(count * dtype.itemsize), dtype)


@contextmanager
def open_spool(beside: Path) -> Iterator[Spool]:
    with tempfile.TemporaryFile(dir=beside.parent) as file:
        yield Spool(file)


def unblanked(values: Array) -> Array:
    """int8 with BLANK, or floats, as float32 with NaN."""
    if values.dtype != np.int8:
        return values.astype(np.float32, copy=False)
    return np.where(values == BLANK, np.float32("nan"), values)
