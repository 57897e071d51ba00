"""HapMap text, with two letters or one IUPAC code for each call."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.files.limits import check_size
from snpgrove.files.reading import first_line, reading
from snpgrove.files.spans import Lines, map_lines
from snpgrove.genotypes.labels import Labels, Variant, listed_variants, sample_frame
from snpgrove.genotypes.numerals import NO_FAULT, byte_at
from snpgrove.genotypes.packed import pack_calls
from snpgrove.genotypes.source import MISSING_CALL
from snpgrove.genotypes.store import Fileset, Packer
from snpgrove.numerics.arrays import Array, Indices
from snpgrove.numerics.jit import kernel

FIXED_COLUMNS = 11
# A call is the set of its alleles, one bit each. TASSEL writes indels as + and -.
ALLELES = "ACGT+-"
UNKNOWN, INVALID = 1 << 6, 1 << 7
DELETION = 1 << ALLELES.index("-")
CODES = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC", "0": "+-", "I": "+"}
CODES |= {"D": "-", "/": "", **{allele: allele for allele in ALLELES}}
RETURN, SLASH = b"\r/"


def _letter_bits() -> Array:
    bits = np.full(256, INVALID, np.uint8)
    bits[list(b"Nn.?")] = UNKNOWN
    for code, alleles in CODES.items():
        bits[[ord(code), ord(code.lower())]] = sum(1 << ALLELES.index(a) for a in alleles)
    return bits


BITS = _letter_bits()


@dataclass(frozen=True)
class _Layout:
    path: Path
    names: list[str]
    separator: str


def convert_hapmap(fileset: Fileset, packer: Packer, runner: Runner) -> Labels:
    path = fileset.paths[0]
    header = first_line(path)[0]
    separator = "\t" if "\t" in header else " "
    columns = header.split(separator)
    if [name.lower() for name in columns[1:2]] != ["alleles"]:
        raise InputError(
            f"{path} is not HapMap text: its header must start with rs#, alleles, chrom and pos, "
            f"but starts with {header[:40]!r}."
        )
    layout = _Layout(path, columns[FIXED_COLUMNS:], separator)
    check_size(path, len(layout.names), 1)
    variants: list[Variant] = []
    for rows, packed in map_lines(path, partial(_parse, layout), runner, skip=1):
        variants += rows
        packer.add(packed, len(layout.names))
    return sample_frame(layout.names), listed_variants(path, variants)


def _parse(layout: _Layout, lines: Lines) -> tuple[list[Variant], Array]:
    sites, bounds = _sites(layout, lines)
    sets, seen = np.empty((len(sites), len(layout.names)), np.uint8), np.empty(len(sites), np.uint8)
    text = np.frombuffer(lines.text, np.uint8)
    row = _read_sets(text, bounds, ord(layout.separator), BITS, sets, seen)
    if row != NO_FAULT:
        raise _fault(layout, sites[row][0], lines.text[slice(*bounds[row])])
    if lines.is_unended and sites:
        *others, last = map(len, lines.text[slice(*bounds[0])].split(layout.separator.encode()))
        if last < min(others, default=0):  # AG cut to A would pass for a homozygote
            raise InputError(f"{layout.path} is truncated within its last call. Copy it again.")
    variants: list[Variant] = []
    plan = []
    for row, (name, listed, chrom, pos) in enumerate(sites):
        alleles, unknown = _alleles(listed, int(seen[row]))
        ref, *alts = alleles
        for alt in alts:
            variants.append((chrom, pos, name, ref, alt))
            plan.append((row, BITS[ord(alt)], unknown))
    calls = np.empty((len(plan), len(layout.names)), np.int8)
    _count_alleles(sets, np.array(plan, np.int64).reshape(-1, 3), calls)
    return variants, pack_calls(calls)


def _sites(layout: _Layout, lines: Lines) -> tuple[list[list[str]], Indices]:
    """Each line's first four columns, and where its calls start and stop."""
    fixed = re.compile(f"(?:[^{layout.separator}]*+{layout.separator}){{{FIXED_COLUMNS}}}".encode())
    sites, bounds = [], []
    with reading(layout.path):
        for start, stop in lines.bounds():
            if (found := fixed.match(lines.text, start, stop)) is None:
                if lines.text.startswith(b"#", start):
                    continue
                raise _fault(layout, lines.text[start:stop][:20].decode(), b"")
            if (site := found[0].decode().split(layout.separator)[:4])[1].lower() != "alleles":
                sites.append(site)
                bounds.append((found.end(), stop))
    return sites, np.array(bounds, np.int64).reshape(-1, 2)


def _alleles(listed: str, seen: int) -> tuple[list[str], int]:
    """REF and the ALT alleles, and the bits that make a call missing.

    The column gives the order, where the calls agree with it. A dash is a deletion only where the
    column lists one.
    """
    named = [name for name in listed.upper().split("/") if len(name) == 1]
    named = [name for name in named if CODES.get(name) in tuple(ALLELES)]
    unknown = UNKNOWN if any(BITS[ord(name)] == DELETION for name in named) else UNKNOWN | DELETION
    called = [a for a in ALLELES if BITS[ord(a)] & seen & ~np.uint8(unknown)]
    if extra := [allele for allele in called if allele not in map(CODES.get, named)]:
        named = [name for name in named if CODES[name] in called] + extra
    return [*named, ".", "."][: max(2, len(named))], unknown


def _fault(layout: _Layout, name: str, calls: bytes) -> InputError:
    cells = calls.split(layout.separator.encode()) if calls else []
    if len(cells) == len(layout.names):
        for sample, cell in zip(layout.names, cells, strict=True):
            if len(cell) > 2 + (cell[1:2] == b"/") or INVALID in BITS[list(cell)]:
                return InputError(
                    f"{name} in {layout.path} gives the sample {sample} the call "
                    f"{cell[:20].decode(errors='replace')!r}, but a call is two of {ALLELES}N or "
                    "one IUPAC code. Correct it, or write N."
                )
    return InputError(
        f"{name} in {layout.path} has {len(cells):,} calls, but the header has "
        f"{len(layout.names):,} samples. The file may be truncated: copy or export it again."
    )


@kernel
def _read_sets(
    text: Array, bounds: Indices, separator: int, bits: Array, sets: Array, seen: Array
) -> int:
    """Each call's alleles, and all those on each line. Returns the first faulty line."""
    for row in range(len(bounds)):
        at, stop, target, union = bounds[row, 0], bounds[row, 1], sets[row], 0
        for sample in range(len(target)):
            if at > stop:
                return row
            start, alleles = at, 0
            while byte_at(text, at) != separator and byte_at(text, at) > RETURN:
                alleles, at = alleles | bits[byte_at(text, at)], at + 1
            if at - start > 2 and (at - start > 3 or byte_at(text, start + 1) != SLASH):
                return row
            if alleles == 0 or alleles & UNKNOWN:
                # The A of NA is no allele.
                alleles = UNKNOWN | alleles & INVALID
            target[sample], union, at = alleles, union | alleles, at + 1
        if at < stop or union & INVALID:
            return row
        seen[row] = union
    return NO_FAULT


@kernel
def _count_alleles(sets: Array, plan: Indices, calls: Array) -> None:
    for row in range(len(plan)):
        source, target = sets[plan[row, 0]], calls[row]
        allele, unknown = np.uint8(plan[row, 1]), np.uint8(plan[row, 2])
        for sample in range(len(target)):
            copies = ((source[sample] & allele) != 0) + (source[sample] == allele)
            target[sample] = MISSING_CALL if source[sample] & unknown else copies
