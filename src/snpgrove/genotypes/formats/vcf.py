"""VCF text: plain, gzip, BGZF, bzip2 or Zstandard."""

import re
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.files.limits import MOST_ALLELES, check_alleles
from snpgrove.files.reading import first_line, reading
from snpgrove.files.spans import Lines, map_lines
from snpgrove.genotypes.formats import vcf_rules as rules
from snpgrove.genotypes.formats.vcf_kernels import (
    HAS_GT,
    N_ALLELES,
    PLACE,
    START,
    STOP,
    read_plain_calls,
    read_samples,
)
from snpgrove.genotypes.formats.vcf_records import Records, pack_records
from snpgrove.genotypes.imputation import stated_qualities
from snpgrove.genotypes.labels import Labels, Variant
from snpgrove.genotypes.numerals import NO_FAULT
from snpgrove.genotypes.packed import narrowed, pack
from snpgrove.genotypes.source import BLOCK_CELLS, as_dosages
from snpgrove.genotypes.store import Fileset, Packer
from snpgrove.numerics.arrays import Array

# CHROM to ALT, INFO and FORMAT.
FIXED = re.compile(rb"((?:[^\t]*+\t){5})(?:[^\t]*+\t){2}([^\t]*+)\t([^\t]*+)\t")
COMMENT = ord("#")
MOST_VALUES = MOST_ALLELES * (MOST_ALLELES + 1) // 2  # of a diploid GP


def convert_vcf(fileset: Fileset, packer: Packer, runner: Runner) -> Labels:
    path = fileset.paths[0]
    samples = rules.header_samples(path, first_line(path)[0])
    batches = map_lines(path, partial(_parse, path, samples["IID"].tolist()), runner, skip=1)
    return samples, pack_records(path, batches, len(samples), packer)


def _parse(path: Path, names: list[str], lines: Lines) -> Records:
    batch = Records()
    with reading(path):
        plan = _plan(path, lines, batch)
    # Short lines with many alleles could otherwise make a block far larger than their text.
    step = max(1, BLOCK_CELLS // len(names))
    for first in range(0, len(plan), step):
        block = _decode(path, names, lines.text, plan[first : first + step], first, batch)
        batch.packed.append(pack(block))
    if lines.is_unended and len(plan):
        _check_last_call(path, lines.text[plan[0, START] : plan[0, STOP]], plan[0, PLACE])
    return batch


def _check_last_call(path: Path, text: bytes, place: int) -> None:
    """With no line break after it, 0/1 may have been cut to a haploid 0, or 0.75 to 0.7."""
    *others, last = (cell.split(b":") for cell in text.split(b"\t"))
    longest = max((len(cell[place]) for cell in others if len(cell) > place), default=0)
    used = b"".join(last[place:])
    if len(last) <= place + 1 and used != b"." and len(used) < longest:
        raise InputError(
            f"{path} seems truncated: it ends in {b':'.join(last)[:40].decode('latin-1')!r}, with "
            "no line break. Copy it again or, if that is the whole call, add the line break."
        )


def _plan(path: Path, lines: Lines, batch: Records) -> Array:
    plan = []
    for start, stop in lines.bounds():
        if lines.text[start] == COMMENT:
            continue
        fixed = FIXED.match(lines.text, start, stop)
        if fixed is None:
            shown = lines.text[start : min(stop, start + 40)].decode(errors="replace")
            raise InputError(
                f"The line of {path} that starts with {shown!r} has no sample columns. The file "
                "may be truncated: copy or export it again."
            )
        chrom, pos, name, ref, alts, _ = fixed[1].decode().split("\t")
        alleles = alts.split(",")
        check_alleles(path, f"{chrom}:{pos}", len(alleles) + 1)
        field, layout = _layout(chrom, fixed[3], len(alleles) + 1)
        batch.add_site(
            [(chrom, pos, name, ref, alt) for alt in alleles],
            stated_qualities(fixed[2].decode("latin-1"), len(alleles)),
            field,
            bool(layout[HAS_GT - N_ALLELES]),
        )
        plan += [(fixed.end(), stop, allele + 1, *layout) for allele in range(len(alleles))]
    return np.array(plan, np.int64)


@lru_cache(maxsize=256)
def _layout(chrom: str, format: bytes, n_alleles: int) -> tuple[str | None, tuple[int, ...]]:
    """The field that is used, and a plan's columns from N_ALLELES on."""
    keys = format.decode().split(":")
    # The specification puts GT first; anywhere else it is not read.
    keys[1:] = ["" if key == "GT" else key for key in keys[1:]]
    field = rules.best_field(keys, n_alleles)
    kind, place = (rules.FIELDS.index(field), keys.index(field)) if field else (rules.GT, 0)
    # Dosages are imputed, so they need no reads.
    depths = [keys.index(key) if key in keys and field == "GT" else 0 for key in rules.DEPTH_FIELDS]
    ploidy = rules.lone_missing_ploidy(chrom)
    return field, (n_alleles, keys[0] == "GT", kind, place, ploidy, *depths)


def _decode(
    path: Path, names: list[str], text: bytes, plan: Array, first: int, batch: Records
) -> Array:
    """The block of a plan that starts at the batch's variant `first`."""
    content = np.frombuffer(text, np.uint8)
    calls, done = np.empty((len(plan), len(names)), np.int8), np.zeros(len(plan), np.bool_)
    read_plain_calls(content, plan, calls, done)
    rest = np.flatnonzero(~done)
    batch.tallies[2] += done.sum() * len(names)
    if not len(rest):
        return calls
    dosages = np.empty((len(rest), len(names)), np.float32)
    halves, has_halves = np.empty_like(dosages), np.zeros(len(rest), np.bool_)
    row, sample = read_samples(
        content, plan[rest], np.empty(MOST_VALUES), dosages, halves, has_halves, batch.tallies
    )
    if row != NO_FAULT:
        cells = text[plan[rest[row], START] : plan[rest[row], STOP]].split(b"\t")
        raise _fault(path, names, batch.variants[first + rest[row]], cells, sample)
    batch.halves.append((first + rest[has_halves], halves[has_halves]))
    if not done.any():
        return dosages
    others = narrowed(dosages)
    block = calls if others.dtype == np.int8 else as_dosages(calls)
    block[rest] = others
    return block


def _fault(
    path: Path, names: list[str], variant: Variant, cells: list[bytes], sample: int
) -> InputError:
    site = f"{variant[0]}:{variant[1]}"
    if len(cells) != len(names):
        return InputError(
            f"{site} in {path} has {len(cells):,} sample columns, but the header has "
            f"{len(names):,}. The file may be truncated: copy or export it again."
        )
    sample = min(sample, len(names) - 1)
    shown = cells[sample][:60].decode(errors="replace")
    return InputError(
        f"{site} in {path} gives the sample {names[sample]} {shown!r}, but {rules.NEEDED}. "
        "Correct or remove the line."
    )
