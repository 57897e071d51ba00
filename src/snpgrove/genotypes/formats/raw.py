"""PLINK's .raw, from --recode A or --export A."""

import re

import numpy as np

from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.files.limits import check_size
from snpgrove.files.reading import first_line
from snpgrove.genotypes.formats.number_lines import Layout, bare_line, convert_lines
from snpgrove.genotypes.labels import Labels, sample_frame, variant_frame
from snpgrove.genotypes.store import Fileset, Packer

LABELS = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
# ID_A counts the allele A; with include-alt, ID_A(/B) also names the other.
HEADING = re.compile(r"(.+?)(?:_([^_(]*)(?:\(/(.*)\))?)?")


def convert_raw(fileset: Fileset, packer: Packer, runner: Runner) -> Labels:
    """The file does not say which allele is REF, so the counted one is taken as ALT."""
    path = fileset.paths[0]
    header = first_line(path)[0]
    words = header.removeprefix("#").split()
    if words[: len(LABELS)] != LABELS:
        raise InputError(
            f"{path} is not a PLINK .raw file: its header must start with {' '.join(LABELS)}, but "
            f"starts with {header[:40]!r}. Write it with plink2 --export A."
        )
    headings = [
        found.groups(".") for found in map(HEADING.fullmatch, words[len(LABELS) :]) if found
    ]
    # --recode AD follows each variant with a column for its dominance.
    kept = np.array([counted != "HET" for _, counted, _ in headings], np.bool_)
    check_size(path, 1, int(kept.sum()))
    ids, alt, ref = np.array(headings, object)[kept].T
    layout = Layout(path, len(LABELS), kept, (bare_line(header.encode()),))
    fid, iid, _, _, sex, pheno = convert_lines(layout, packer, runner).T
    return sample_frame(iid, fid, sex, pheno), variant_frame(path, ids, ref, alt)
