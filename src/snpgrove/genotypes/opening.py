"""From the genotype options to opened files."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.files.reading import existing, is_path
from snpgrove.genotypes.formats.bcf import convert_bcf
from snpgrove.genotypes.formats.bed import read_bed
from snpgrove.genotypes.formats.bgen import convert_bgen
from snpgrove.genotypes.formats.eigenstrat import convert_eigenstrat
from snpgrove.genotypes.formats.hapmap import convert_hapmap
from snpgrove.genotypes.formats.mach import convert_mach
from snpgrove.genotypes.formats.pgen import convert_pgen
from snpgrove.genotypes.formats.raw import convert_raw
from snpgrove.genotypes.formats.vcf import convert_vcf
from snpgrove.genotypes.in_memory import NAME, read_array
from snpgrove.genotypes.source import Genotypes
from snpgrove.genotypes.store import Converter, Fileset, stored
from snpgrove.options import Options

logger = logging.getLogger(__name__)

CONVERTERS: dict[str, Converter] = {
    "pfile": convert_pgen,
    "vcf": convert_vcf,
    "bgen": convert_bgen,
    "hapmap": convert_hapmap,
    "raw": convert_raw,
    "mach": convert_mach,
    "eigenstrat": convert_eigenstrat,
}
FORMATS = ("bfile", *CONVERTERS)
# For options that take a prefix: each file, with the suffixes that it may have.
SUFFIXES = {
    "bfile": ((".bed",), (".bim",), (".fam",)),
    "pfile": ((".pgen",), (".pvar",), (".psam",)),
    "mach": ((".mldose", ".dose"), (".mlinfo", ".info")),
    "eigenstrat": ((".geno", ".eigenstratgeno"), (".snp",), (".ind",)),
}
TASK_BYTES = 128 << 20


def genotype_paths(options: Options) -> list[Path]:
    filesets = [value for value in _inputs(options) if isinstance(value, Fileset)]
    return [path for fileset in filesets for path in fileset.paths]


def open_genotypes(
    options: Options, scratch: Path, runner: Runner
) -> Iterator[tuple[str, Genotypes]]:
    """Each file or array, with a name for messages."""
    inputs = _inputs(options)
    slow = [value for value in inputs if isinstance(value, Fileset) and value.flag != "bfile"]
    # The workers take a file each; a lone file is split among them instead.
    if len(slow) > 1:
        shared, label = (scratch.absolute(), runner), "Reading genotypes"
        converted = iter(
            list(runner.map(_convert, shared, slow, label=label, task_bytes=TASK_BYTES))
        )
    else:
        converted = (_convert((scratch, runner), fileset) for fileset in slow)
    for value in inputs:
        if not isinstance(value, Fileset):
            yield NAME, read_array(value)
            continue
        genotypes, notes = (
            (read_bed(*value.paths), []) if value.flag == "bfile" else next(converted)
        )
        counts = f"{len(genotypes.samples)} samples and {len(genotypes.variants)} variants"
        logger.info("Read %s: %s.", value.paths[0], "; ".join([counts, *notes]))
        yield str(value.paths[0]), genotypes


def _convert(shared: tuple[Path, Runner], fileset: Fileset) -> tuple[Genotypes, list[str]]:
    is_bcf = fileset.flag == "vcf" and ".bcf" in map(str.lower, fileset.paths[0].suffixes[-2:])
    return stored(fileset, convert_bcf if is_bcf else CONVERTERS[fileset.flag], *shared)


def _inputs(options: Options) -> list[Any]:
    """A Fileset for each path, and whatever else was given as it is."""
    if len(options.sample) not in (0, min(1, len(options.bgen)), len(options.bgen)):
        raise InputError("--sample belongs to --bgen: give it once, or once for each BGEN file.")
    inputs = [
        _fileset(flag, os.fspath(value), number, options) if is_path(value) else value
        for flag in FORMATS
        for number, value in enumerate(getattr(options, flag))
    ]
    if not inputs:
        flags = ", ".join(f"--{flag}" for flag in FORMATS)
        raise InputError(f"No genotypes were given. Give one of {flags}.")
    files = [value.paths[0].resolve() for value in inputs if isinstance(value, Fileset)]
    if twice := [path for path in files if files.count(path) > 1]:
        raise InputError(f"{twice[0]} is given twice. Give each genotype file once.")
    return inputs


def _fileset(flag: str, name: str, number: int, options: Options) -> Fileset:
    if flag in SUFFIXES:
        main = SUFFIXES[flag][0][0]
        prefix = name if Path(name + main).exists() else name.removesuffix(main)
        paths = [existing(*(prefix + suffix for suffix in choices)) for choices in SUFFIXES[flag]]
    else:
        paths = [existing(name)]
    if flag == "bgen" and options.sample:
        paths.append(existing(options.sample[number % len(options.sample)]))
    absolute = tuple(path.absolute() for path in paths)
    return Fileset(flag, absolute, flag == "bgen" and options.bgen_ref == "last")
