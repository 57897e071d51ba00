"""Text with a line of dosages for each sample, turned on its side within a bounded memory."""

import re
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.files.reading import reading
from snpgrove.files.spans import Lines, map_lines
from snpgrove.genotypes.numerals import (
    MALFORMED,
    NO_FAULT,
    SPACE,
    TAB,
    byte_at,
    checked_dosage,
    read_number,
)
from snpgrove.genotypes.packed import pack, pack_dosages, unpack
from snpgrove.genotypes.source import blocks
from snpgrove.genotypes.store import Packer
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask
from snpgrove.numerics.jit import kernel

SLAB_CELLS = 1 << 25  # 64 MiB


@dataclass(frozen=True)
class Layout:
    path: Path
    header_lines: int
    n_labels: int  # the words before a line's dosages
    kept: Mask  # for each column of dosages


def convert_lines(layout: Layout, packer: Packer, runner: Runner) -> Array:
    """Pack the dosages, and return the labels as (samples, words)."""
    labels: list[list[str]] = []
    parse = partial(_parse, layout)
    with tempfile.TemporaryFile(dir=packer.source.path.parent) as by_sample:
        for words, rows in map_lines(layout.path, parse, runner, skip=layout.header_lines):
            labels += words
            by_sample.write(rows.data)
        if labels:
            _transpose(by_sample, len(labels), int(layout.kept.sum()), packer)
    return np.array(labels, object).reshape(-1, layout.n_labels)


def _parse(layout: Layout, lines: Lines) -> tuple[list[list[str]], Array]:
    leading = re.compile(rb"(?:\s*+\S++){0,%d}" % layout.n_labels)
    labels, bounds = [], []
    with reading(layout.path):
        for start, stop in lines.bounds():
            if (found := leading.match(lines.text, start, stop)) and found[0]:
                labels.append([word.decode() for word in found[0].split()])
                bounds.append((found.end(), stop))
    dosages = np.empty((len(labels), len(layout.kept)), np.float32)
    text = np.frombuffer(lines.text, np.uint8)
    row, column = _read_rows(text, np.array(bounds, np.int64).reshape(-1, 2), dosages)
    if row != NO_FAULT:
        raise _fault(layout, labels[row], lines.text[slice(*bounds[row])].split(), column)
    return labels, pack_dosages(dosages if layout.kept.all() else dosages.compress(layout.kept, 1))


def _fault(layout: Layout, labels: list[str], cells: list[bytes], column: int) -> InputError:
    line = f"The line of {layout.path} that starts with {' '.join(labels[:2])[:60]!r}"
    if len(cells) != len(layout.kept):
        return InputError(
            f"{line} has {len(cells):,} dosages, but there are {len(layout.kept):,} variants. "
            "The file may be truncated, or belong to another set: copy or export it again."
        )
    shown = cells[min(column, len(cells) - 1)][:20].decode(errors="replace")
    return InputError(
        f"{line} has {shown!r} as its dosage number {column + 1:,}, but a dosage runs from 0 to 2. "
        "Correct it, or write NA."
    )


def _transpose(by_sample: IO[bytes], n_samples: int, n_variants: int, packer: Packer) -> None:
    width = max(1, SLAB_CELLS // n_samples)
    for start in range(0, n_variants, width):
        slab = np.empty((n_samples, min(width, n_variants - start)), np.uint16)
        for sample, row in enumerate(slab):
            by_sample.seek((sample * n_variants + start) * slab.itemsize)
            row[:] = np.frombuffer(by_sample.read(row.nbytes), np.uint16)
        for columns in blocks(np.arange(slab.shape[1]), n_samples):
            packed = slab[:, columns[0] : columns[-1] + 1].copy().T.copy()
            packer.add(pack(unpack(packed, np.arange(len(packed)), n_samples)), n_samples)


@kernel
def _read_rows(text: Array, bounds: Indices, dosages: Floats) -> tuple[int, int]:
    """Returns the row and column of the first fault."""
    for row in range(len(bounds)):
        at, stop, target = bounds[row, 0], bounds[row, 1], dosages[row]
        for column in range(len(target) + 1):
            while byte_at(text, at) == TAB or byte_at(text, at) == SPACE:
                at += 1
            if (at >= stop) != (column == len(target)):
                return row, column
            if column < len(target):
                start = at
                value, at = read_number(text, at)
                value = checked_dosage(value)
                if value == MALFORMED or at == start or byte_at(text, at) > SPACE:
                    return row, column
                target[column] = value
    return NO_FAULT, NO_FAULT
