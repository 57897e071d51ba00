"""From the genotype options to opened files."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.io.bed import bed_paths, read_bed
from snpgrove.io.memory import NAME, read_array
from snpgrove.io.source import Genotypes
from snpgrove.io.tables import is_path
from snpgrove.options import Options

logger = logging.getLogger(__name__)

FORMATS = ("bfile", "pfile", "vcf", "bgen", "hapmap", "raw", "mach", "eigenstrat")


def genotype_paths(options: Options) -> list[Path]:
    return [
        path for prefix in options.bfile if is_path(prefix) for path in bed_paths(os.fspath(prefix))
    ]


def open_genotypes(
    options: Options, scratch: Path, runner: Runner
) -> Iterator[tuple[str, Genotypes]]:
    for flag in FORMATS:
        for value in getattr(options, flag):
            if not is_path(value):
                yield NAME, read_array(value)
            elif flag == "bfile":
                yield str(value), read_bed(*bed_paths(os.fspath(value)))
            else:
                raise InputError(f"--{flag} cannot be read yet.")
