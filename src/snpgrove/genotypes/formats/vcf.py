"""VCF text: plain, gzip, BGZF, bzip2 or Zstandard."""

import re
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.files.limits import MOST_ALLELES, check_alleles
from snpgrove.files.reading import first_line, reading
from snpgrove.files.spans import Lines, map_lines
from snpgrove.genotypes.formats import vcf_rules as rules
from snpgrove.genotypes.formats.vcf_kernels import START, STOP, read_plain_calls, read_samples
from snpgrove.genotypes.imputation import stated_qualities, with_qualities
from snpgrove.genotypes.labels import Labels, Variant, listed_variants
from snpgrove.genotypes.numerals import NO_FAULT
from snpgrove.genotypes.packed import narrowed, pack
from snpgrove.genotypes.source import BLOCK_CELLS, as_dosages
from snpgrove.genotypes.store import Fileset, Packer
from snpgrove.numerics.arrays import Array

# CHROM to ALT, INFO and FORMAT.
FIXED = re.compile(rb"((?:[^\t]*+\t){5})(?:[^\t]*+\t){2}([^\t]*+)\t([^\t]*+)\t")
COMMENT = ord("#")
MOST_VALUES = MOST_ALLELES * (MOST_ALLELES + 1) // 2  # of a diploid GP


@dataclass(frozen=True)
class _Batch:
    variants: list[Variant] = field(default_factory=list)
    qualities: list[Any] = field(default_factory=list)
    packed: list[Array] = field(default_factory=list)
    fields: set[str | None] = field(default_factory=set)


def convert_vcf(fileset: Fileset, packer: Packer, runner: Runner) -> Labels:
    path = fileset.paths[0]
    samples = rules.header_samples(path, first_line(path)[0])
    variants: list[Variant] = []
    qualities: list[Any] = []
    fields: set[str | None] = set()
    parse = partial(_parse, path, samples["IID"].tolist())
    for batch in map_lines(path, parse, runner, skip=1):
        variants += batch.variants
        qualities += batch.qualities
        fields |= batch.fields
        for packed in batch.packed:
            packer.add(packed, len(samples))
    packer.notes |= rules.field_notes(path, fields)
    return samples, with_qualities(listed_variants(path, variants), qualities)


def _parse(path: Path, names: list[str], lines: Lines) -> _Batch:
    batch = _Batch()
    with reading(path):
        plan, variants = _plan(path, lines, batch), batch.variants
    # Short lines with many alleles could otherwise make a block far larger than their text.
    step = max(1, BLOCK_CELLS // len(names))
    batch.packed.extend(
        pack(_decode(path, names, lines.text, plan[at : at + step], variants[at : at + step]))
        for at in range(0, len(plan), step)
    )
    return batch


def _plan(path: Path, lines: Lines, batch: _Batch) -> Array:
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
        batch.fields.add(field)
        batch.qualities.extend(stated_qualities(fixed[2].decode("latin-1"), len(alleles)))
        for allele, alt in enumerate(alleles, 1):
            batch.variants.append((chrom, pos, name, ref, alt))
            plan.append((fixed.end(), stop, allele, *layout))
    return np.array(plan, np.int64)


@lru_cache(maxsize=256)
def _layout(chrom: str, format: bytes, n_alleles: int) -> tuple[str | None, tuple[int, ...]]:
    """The field that is used, and a plan's columns from N_ALLELES on."""
    keys = format.decode().split(":")
    # The specification puts GT first; anywhere else it is not read.
    keys[1:] = ["" if key == "GT" else key for key in keys[1:]]
    field = rules.best_field(keys, n_alleles)
    kind, place = (rules.FIELDS.index(field), keys.index(field)) if field else (rules.GT, 0)
    return field, (n_alleles, keys[0] == "GT", kind, place, rules.lone_missing_ploidy(chrom))


def _decode(
    path: Path, names: list[str], text: bytes, plan: Array, variants: list[Variant]
) -> Array:
    content = np.frombuffer(text, np.uint8)
    calls, done = np.empty((len(plan), len(names)), np.int8), np.zeros(len(plan), np.bool_)
    read_plain_calls(content, plan, calls, done)
    rest = np.flatnonzero(~done)
    if not len(rest):
        return calls
    dosages = np.empty((len(rest), len(names)), np.float32)
    row, sample = read_samples(content, plan[rest], np.empty(MOST_VALUES), dosages)
    if row != NO_FAULT:
        cells = text[plan[rest[row], START] : plan[rest[row], STOP]].split(b"\t")
        raise _fault(path, names, variants[rest[row]], cells, sample)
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
