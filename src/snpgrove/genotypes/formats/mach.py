"""MaCH's .mldose and .mlinfo."""

import numpy as np

from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.files.reading import first_line, read_fields
from snpgrove.genotypes.formats.number_lines import Layout, convert_lines
from snpgrove.genotypes.imputation import with_qualities
from snpgrove.genotypes.labels import NO_FAMILY, Labels, sample_frame, variant_frame
from snpgrove.genotypes.store import Fileset, Packer


def convert_mach(fileset: Fileset, packer: Packer, runner: Runner) -> Labels:
    """A line is FID->IID, a keyword, and dosages of Al1, which is therefore taken as ALT."""
    dose, info = fileset.paths
    header, skip = first_line(info)
    columns = header.lower().split()
    if columns[:3] != ["snp", "al1", "al2"]:
        raise InputError(
            f"{info} is not a MaCH info file: its header must start with SNP, Al1 and Al2, but "
            f"starts with {header[:40]!r}."
        )
    quality = [columns.index("rsq")] if "rsq" in columns else []
    sites = read_fields(info, skip=skip + 1, columns=[0, 1, 2, *quality])
    labels = convert_lines(Layout(dose, 2, np.ones(len(sites), np.bool_)), packer, runner)
    names = [name.rpartition("->") for name in labels[:, 0]]
    samples = sample_frame([iid for _, _, iid in names], [fid or NO_FAMILY for fid, _, _ in names])
    variants = variant_frame(info, sites[0], ref=sites[2], alt=sites[1])
    return samples, with_qualities(variants, sites[quality[0]] if quality else [])
