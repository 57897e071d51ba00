"""From the genotype options to opened files."""

import logging
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.files.reading import existing, is_path
from snpgrove.genotypes.formats.bcf import convert_bcf
from snpgrove.genotypes.formats.bed import read_bed
from snpgrove.genotypes.formats.bgen import convert_bgen
from snpgrove.genotypes.formats.eigenstrat import convert_eigenstrat
from snpgrove.genotypes.formats.hapmap import convert_hapmap
from snpgrove.genotypes.formats.mach import convert_mach
from snpgrove.genotypes.formats.numeric import convert_numeric
from snpgrove.genotypes.formats.ped import convert_ped
from snpgrove.genotypes.formats.pgen import convert_pgen
from snpgrove.genotypes.formats.raw import convert_raw
from snpgrove.genotypes.formats.vcf import convert_vcf
from snpgrove.genotypes.matrices.in_memory import NAME, read_array
from snpgrove.genotypes.matrices.marker_map import read_map, with_map
from snpgrove.genotypes.source import Genotypes, Selection
from snpgrove.genotypes.store import Converter, Fileset, MatrixHints, stored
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
    "pedmap": convert_ped,
    "ped": convert_ped,
    "numeric": convert_numeric,
}
FORMATS = ("bfile", *CONVERTERS)
# For options that take a prefix: each file, with the suffixes that it may have.
SUFFIXES = {
    "bfile": ((".bed",), (".bim",), (".fam",)),
    "pfile": ((".pgen",), (".pvar",), (".psam",)),
    "mach": ((".mldose", ".dose"), (".mlinfo", ".info")),
    "eigenstrat": ((".geno", ".eigenstratgeno"), (".snp",), (".ind",)),
    "pedmap": ((".ped",), (".map",)),
}
TASK_BYTES = 128 << 20


def genotype_paths(options: Options) -> list[Path]:
    filesets = [value for _, value in _inputs(options) if isinstance(value, Fileset)]
    return [path for fileset in filesets for path in fileset.paths]


def open_genotypes(
    options: Options, scratch: Path, runner: Runner
) -> Iterator[tuple[str, Genotypes]]:
    """Each file or array, with a name for messages."""
    inputs = _inputs(options)
    markers = None if options.map is None or options.ped else read_map(options.map)
    ids = () if markers is None else tuple(markers["ID"].tolist())
    hints = MatrixHints(options.coding, options.samples_in, ids)
    slow = [
        replace(value, hints=hints) if flag == "numeric" else value
        for flag, value in inputs
        if isinstance(value, Fileset) and flag != "bfile"
    ]
    # The workers take a file each; a lone file is split among them instead.
    if len(slow) > 1:
        shared, label = (scratch.absolute(), runner), "Reading genotypes"
        converted = iter(
            list(runner.map(_convert, shared, slow, label=label, task_bytes=TASK_BYTES))
        )
    else:
        converted = (_convert((scratch, runner), fileset) for fileset in slow)
    for flag, value in inputs:
        if not isinstance(value, Fileset):
            name, (genotypes, notes) = NAME, read_array(value, hints, plain=flag != "numeric")
        elif flag == "bfile":
            name, genotypes, notes = str(value.paths[0]), read_bed(*value.paths), []
        else:
            name, (genotypes, notes) = str(value.paths[0]), next(converted)
        if flag != "numeric":  # its own map may be in centimorgans from any origin
            genotypes = _without_negative_positions(genotypes, notes)
        counts = f"{len(genotypes.samples)} samples and {len(genotypes.variants)} variants"
        logger.info("Read %s: %s.", name.replace(NAME, NAME.lower()), "; ".join([counts, *notes]))
        if markers is not None:
            genotypes = replace(genotypes, variants=with_map(name, genotypes.variants, markers))
        yield name, genotypes


def _without_negative_positions(genotypes: Genotypes, notes: list[str]) -> Genotypes:
    """That is how PLINK's and EIGENSOFT's maps exclude a variant."""
    kept = np.flatnonzero(genotypes.variants["POS"] >= 0)
    if not (excluded := len(genotypes.variants) - len(kept)):
        return genotypes
    notes.append(f"left out {excluded} variants with a negative position, as PLINK does")
    variants = genotypes.variants.take(kept).reset_index(drop=True)
    return replace(genotypes, source=Selection(genotypes.source, variants=kept), variants=variants)


def _convert(shared: tuple[Path, Runner], fileset: Fileset) -> tuple[Genotypes, list[str]]:
    is_bcf = fileset.flag == "vcf" and ".bcf" in map(str.lower, fileset.paths[0].suffixes[-2:])
    return stored(fileset, convert_bcf if is_bcf else CONVERTERS[fileset.flag], *shared)


def _inputs(options: Options) -> list[tuple[str, Any]]:
    """With its flag, a Fileset for each path, and whatever else was given as it is."""
    if len(options.sample) not in (0, min(1, len(options.bgen)), len(options.bgen)):
        raise InputError("--sample belongs to --bgen: give it once, or once for each BGEN file.")
    inputs = [
        (flag, _fileset(flag, os.fspath(value), number, options) if is_path(value) else value)
        for flag in FORMATS
        for number, value in enumerate(getattr(options, flag))
    ]
    if not inputs:
        flags = ", ".join(f"--{flag}" for flag in FORMATS)
        raise InputError(f"No genotypes were given. Give one of {flags}.")
    filesets = [value for _, value in inputs if isinstance(value, Fileset)]
    files = [fileset.paths[0].resolve() for fileset in filesets]
    if twice := [path for path in files if files.count(path) > 1]:
        raise InputError(f"{twice[0]} is given twice. Give each genotype file once.")
    _check_matrix_options(options, {fileset.flag for fileset in filesets}, len(inputs) - len(files))
    return inputs


def _check_matrix_options(options: Options, flags: set[str], n_arrays: int) -> None:
    if (options.coding or options.samples_in) and not (n_arrays or "numeric" in flags):
        raise InputError("--coding and --samples-in belong to --numeric. Leave them out.")
    if options.map is None:
        return
    is_ped_map = flags == {"ped"} and len(options.ped) == 1 and is_path(options.map)
    if not (is_ped_map or flags <= {"numeric", "raw", "mach"}):
        raise InputError(
            "--map belongs to one --ped, or to genotypes with no map of their own: --numeric, "
            "--raw, --mach or an array. Leave it out."
        )


def _fileset(flag: str, name: str, number: int, options: Options) -> Fileset:
    if flag in SUFFIXES:
        main = SUFFIXES[flag][0][0]
        prefix = name if Path(name + main).exists() else name.removesuffix(main)
        paths = [existing(*(prefix + suffix for suffix in choices)) for choices in SUFFIXES[flag]]
    else:
        paths = [existing(name)]
    if flag == "bgen" and options.sample:
        paths.append(existing(options.sample[number % len(options.sample)]))
    if flag == "ped":
        beside = re.sub(r"\.ped(\.\w+)?$", "", name) + ".map"
        paths.append(existing(options.map if is_path(options.map) else beside))
    absolute = tuple(path.absolute() for path in paths)
    return Fileset(flag, absolute, flag == "bgen" and options.bgen_ref == "last")
