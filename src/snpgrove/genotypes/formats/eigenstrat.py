"""EIGENSTRAT text: a line for each variant, with a digit for each sample that counts REF."""

from functools import partial
from pathlib import Path

import numpy as np

from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.files.limits import check_size
from snpgrove.files.reading import check_width, open_bytes, read_fields
from snpgrove.files.spans import Lines, map_lines
from snpgrove.genotypes.labels import Labels, sample_frame, variant_frame
from snpgrove.genotypes.packed import pack_calls
from snpgrove.genotypes.store import Fileset, Packer
from snpgrove.numerics.arrays import Array, Mask

INVALID = 3
# From a digit to the ALT count as a signed byte.
ALT_COUNTS = bytes({"0": 2, "1": 1, "2": 0, "9": 0xFF}.get(chr(b), INVALID) for b in range(256))


def convert_eigenstrat(fileset: Fileset, packer: Packer, runner: Runner) -> Labels:
    geno, snp, ind = fileset.paths
    with open_bytes(geno) as file:
        if file.read(5).startswith((b"GENO", b"TGENO")):
            raise InputError(
                f"{geno} is in EIGENSOFT's packed format, not EIGENSTRAT text. Rewrite it with "
                "convertf, as PACKEDPED or EIGENSTRAT."
            )
    people, sites = read_fields(ind), read_fields(snp)
    check_width(ind, people, (3,), "ID, sex and label")
    check_width(snp, sites, (4, 6), "ID, chromosome, Morgans, position, and perhaps REF and ALT")
    kept = (people[2] != "Ignore").to_numpy()
    if not kept.all():
        packer.notes.add(f"left out {(~kept).sum()} samples that {ind.name} marks Ignore")
    check_size(ind, int(kept.sum()), 1)
    samples = sample_frame(people[0][kept], sex=people[1][kept], pheno=people[2][kept])
    ref, alt = sites.get(4, "."), sites.get(5, ".")
    variants = variant_frame(snp, sites[0], ref, alt, sites[1], sites[3])
    for packed in map_lines(geno, partial(_parse, geno, kept), runner):
        packer.add(packed, len(samples))
    if packer.source.n_variants != len(variants):
        raise InputError(
            f"{geno} has {packer.source.n_variants:,} lines, but {snp.name} has {len(variants):,} "
            "variants. One file is truncated or belongs to another set: copy all three again."
        )
    return samples, variants


def _parse(path: Path, kept: Mask, lines: Lines) -> Array:
    n_samples = len(kept)
    rows = [lines.text[start:stop].rstrip() for start, stop in lines.bounds()]
    if lengths := set(map(len, rows)) - {n_samples}:
        raise InputError(
            f"A line of {path} has {min(lengths):,} characters, but the .ind file has "
            f"{n_samples:,} samples. One file is truncated or belongs to another set."
        )
    digits = b"".join(rows)
    counts = bytearray(digits.translate(ALT_COUNTS))
    if (at := counts.find(INVALID)) >= 0:
        raise InputError(
            f"{path} holds the character {chr(digits[at])!r}, but a call is 0, 1, 2, or 9 for "
            "missing. Export it again."
        )
    calls = np.frombuffer(counts, np.int8).reshape(-1, n_samples)
    return pack_calls(calls if kept.all() else calls.compress(kept, axis=1))
