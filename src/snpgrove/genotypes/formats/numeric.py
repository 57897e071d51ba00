"""A matrix of numbers as text, as GAPIT, rrBLUP, sommer and GWASpoly users keep it."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.files.limits import check_size
from snpgrove.files.reading import text_lines
from snpgrove.genotypes.formats.number_lines import Layout, bare_line, split_cells, spool_lines
from snpgrove.genotypes.labels import Labels
from snpgrove.genotypes.matrices.allele_coding import find_coding
from snpgrove.genotypes.matrices.headings import count_labels, roles
from snpgrove.genotypes.matrices.orientation import Margins
from snpgrove.genotypes.packed import pack
from snpgrove.genotypes.source import BLOCK_CELLS
from snpgrove.genotypes.spool import open_spool, unblanked
from snpgrove.genotypes.store import Fileset, Packer
from snpgrove.numerics.arrays import Array
from snpgrove.tables.cells import is_missing
from snpgrove.tables.rows import BLANKS, SEPARATORS

PREVIEW_LINES = 12  # few, since each may have millions of cells
COMPARED_CELLS = 200
GENOTYPE = re.compile(r"-?\d([.,]\d+)?")
SPACED_NUMBERS = re.compile(r"\d +-?\d")


def convert_numeric(fileset: Fileset, packer: Packer, runner: Runner) -> Labels:
    path, hints = fileset.paths[0], fileset.hints
    layout, header = _layout(path)
    with open_spool(packer.source.path) as spool:
        labels = spool_lines(layout, spool, runner)
        check_size(path, len(labels), len(layout.kept))
        headings, columns = header[: layout.n_labels], header[layout.n_labels :]
        if not layout.n_labels:
            headings, labels = [""], np.full((len(labels), 1), "", object)
        margins = Margins(path, headings, labels, columns)
        # Failing all else, the samples are on the side that has names, or on the shorter.
        named = all(columns), layout.n_labels > 0
        guess = named[1] if named[0] != named[1] else len(labels) <= len(columns)
        in_rows = margins.has_samples_in_rows(hints, guess)
        samples, variants = margins.tables(in_rows)
        by_variant = spool.turned if in_rows else spool.runs
        some = _some_variants(by_variant())
        coding, note = find_coding(path, spool.runs(), some, hints.coding, plain=False)
        for block in by_variant():
            packer.add(pack(coding.dosages(block)), len(samples))
    packer.ploidies[coding.ploidy] += 1
    side = "rows" if in_rows else "columns"
    packer.notes |= {note, f"took the {side} as samples (see --samples-in)"}
    return samples, variants


def _some_variants(blocks: Iterator[Array]) -> Array:
    chosen: list[Array] = []
    for block in blocks:
        chosen.append(unblanked(block))
        if sum(part.size for part in chosen) >= BLOCK_CELLS:
            break
    return np.concatenate(chosen)


def _layout(path: Path) -> tuple[Layout, list[str]]:
    """The layout, and a heading for every column, which is empty where the file gives none."""
    filled = (line for line in text_lines(path) if line.strip('\t\n ,;|"') and line[:2] != "##")
    lines = list(islice(filled, PREVIEW_LINES))
    check_size(path, len(lines), 1)
    separator = _separator(lines[-1])
    widths = [_filled_width(split_cells(line, separator)) for line in lines]
    # Lines above the header are a title, which is short.
    top = next(at for at, width in enumerate(widths) if 2 * width > max(widths))
    header = split_cells(lines[top], separator)[: widths[top]]
    has_header = not _are_genotypes(header[1 : 1 + COMPARED_CELLS])
    start = top + has_header
    if not has_header:
        header = [""] * max(widths[top], len(split_cells(lines[top], separator)))
    elif len(header) + 1 == max(widths):
        header = ["", *header]  # R gives its row names no heading
    firsts = [split_cells(line[:COMPARED_CELLS], separator)[0] for line in lines[start:]]
    has_labels = not _are_genotypes(firsts) or roles(header[:1]).keys() - {"OTHER"}
    n_labels = (count_labels(header) if has_header else 1) if has_labels else 0
    if len(header) <= n_labels:
        raise InputError(
            f"{path} is not a matrix of genotypes: it starts with {lines[0].strip()[:40]!r}. "
            "Separate its cells with tabs, commas, semicolons or spaces."
        )
    skipped = tuple(bare_line(line.encode()) for line in lines[:start])
    kept = np.ones(len(header) - n_labels, np.bool_)
    return Layout(path, n_labels, kept, skipped, separator, has_dosages=False), header


def _separator(line: str) -> str:
    """Judged from the end of a line of numbers, where no label's punctuation can mislead."""
    end = line.rstrip("\n")[len(line) // 2 :][-4 * COMPARED_CELLS :]
    if SPACED_NUMBERS.search(end):  # any commas are then decimal
        return BLANKS
    return next((mark for mark in sorted(SEPARATORS[:-1], key=",".__eq__) if mark in end), BLANKS)


def _filled_width(cells: list[str]) -> int:
    return next((len(cells) - at for at, cell in enumerate(reversed(cells)) if cell), 0)


def _are_genotypes(cells: list[str]) -> bool:
    """Names may be numbers too, but are neither fractions nor repeated."""
    if not all(GENOTYPE.fullmatch(cell) or is_missing(cell) for cell in cells):
        return False
    return len(set(cells)) < len(cells) or not all(map(str.isdecimal, cells))
