"""PLINK's .ped and .map: a line of alleles for each sample."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.files.limits import check_size
from snpgrove.files.reading import reading
from snpgrove.files.spans import Lines, map_lines
from snpgrove.genotypes.labels import Labels, sample_frame
from snpgrove.genotypes.matrices.marker_map import read_map
from snpgrove.genotypes.packed import pack_calls
from snpgrove.genotypes.source import MISSING_CALL
from snpgrove.genotypes.spool import open_spool
from snpgrove.genotypes.store import Fileset, Packer
from snpgrove.numerics.arrays import Array, Indices
from snpgrove.numerics.jit import kernel

LABELS = re.compile(rb"(?:\s*+\S++){0,6}")  # FID, IID, father, mother, sex and trait
MISSING_ALLELES = list(b"0.N?")
DASH = ord("-")
# An allele of one character is its own code. Longer ones are numbered from here, at each site.
FIRST_LONG = 128

LongAlleles = dict[int, list[bytes]]  # by site
Long = tuple[int, int, bytes]  # a line, a place among its alleles, and the allele


def convert_ped(fileset: Fileset, packer: Packer, runner: Runner) -> Labels:
    """The commonest allele is taken as REF, as PLINK does."""
    ped, sites = fileset.paths[0], read_map(fileset.paths[1])
    labels: list[list[str]] = []
    long_alleles: LongAlleles = {}
    rows: list[tuple[int, str, str]] = []
    with open_spool(packer.source.path) as spool:
        for words, alleles, longs in map_lines(ped, partial(_parse, ped, len(sites)), runner):
            labels += words
            for line, place, allele in longs:
                alleles[line, place] = _code(ped, long_alleles.setdefault(place // 2, []), allele)
            spool.add(alleles.view(np.uint16))
        check_size(ped, len(labels), len(sites))
        for block in spool.turned():
            first = rows[-1][0] + 1 if rows else 0
            plan, calls = _calls(block.view(np.uint8))
            packer.add(pack_calls(calls), len(labels))
            for site, ref, alt in plan.tolist():
                known = long_alleles.get(first + site, [])
                rows.append((first + site, _spelt(ref, known), _spelt(alt, known)))
    fid, iid, _, _, sex, pheno = np.array(labels, object).T
    numbers, refs, alts = map(list, zip(*rows, strict=True))
    variants = sites.take(numbers).assign(REF=refs, ALT=alts).reset_index(drop=True)
    return sample_frame(iid, fid, sex, pheno), variants


def _parse(path: Path, n_sites: int, lines: Lines) -> tuple[list[list[str]], Array, list[Long]]:
    labels: list[list[str]] = []
    rows: list[bytes] = []
    longs: list[Long] = []
    for start, stop in lines.bounds():
        found = LABELS.match(lines.text, start, stop)
        if not found or not found[0] or lines.text.startswith(b"#", start):
            continue
        with reading(path):
            words = found[0].decode("utf-8-sig").split()
        text = lines.text[found.end() : stop]
        # This also reads compound genotypes, such as AG.
        if len(row := text.translate(None, b" \t")) != 2 * n_sites or not row.isascii():
            alleles = text.split()
            if len(alleles) != 2 * n_sites or not text.isascii():
                raise InputError(
                    f"The line of {path} that starts with {' '.join(words[:2])[:60]!r} has "
                    f"{len(alleles):,} alleles after its six labels, but the map's {n_sites:,} "
                    "variants need two each, in plain letters. One file is truncated or belongs "
                    "to another set: copy both again."
                )
            row = bytes(allele[0] for allele in alleles)
            longs += [(len(rows), at, text) for at, text in enumerate(alleles) if len(text) > 1]
        labels.append(words)
        rows.append(row)
    codes = np.frombuffer(bytearray().join(rows), np.uint8)
    return labels, codes.reshape(len(rows), 2 * n_sites), longs


def _code(path: Path, known: list[bytes], allele: bytes) -> int:
    if allele in (b"-9", b"NA"):
        return MISSING_ALLELES[0]
    if allele not in known:
        known.append(allele)
    if len(known) > FIRST_LONG:
        raise InputError(f"A variant of {path} has over {FIRST_LONG} alleles. Remove it.")
    return FIRST_LONG + known.index(allele)


def _spelt(code: int, known: list[bytes]) -> str:
    return known[code - FIRST_LONG].decode() if code >= FIRST_LONG else chr(code)


def _calls(alleles: Array) -> tuple[Indices, Array]:
    """A row of site, REF and ALT for each ALT allele, and its calls."""
    counts = np.zeros((len(alleles), 256), np.int32)
    _count_codes(alleles, counts)
    counts[:, MISSING_ALLELES] = 0
    # Beside two other alleles, a dash is an array's failed call rather than a deletion.
    counts[np.count_nonzero(counts, axis=1) > 2, DASH] = 0
    plan = []
    for site, row in enumerate(counts):
        seen = sorted(np.flatnonzero(row).tolist(), key=lambda code: -row[code])
        ref, *alts = seen + [ord(".")] * (2 - len(seen))
        plan += [(site, ref, alt) for alt in alts]
    calls = np.empty((len(plan), alleles.shape[1] // 2), np.int8)
    _count_copies(alleles, counts, np.array(plan), calls)
    return np.array(plan), calls


@kernel
def _count_codes(alleles: Array, counts: Array) -> None:
    for site in range(len(alleles)):
        for code in alleles[site]:
            counts[site, code] += 1


@kernel
def _count_copies(alleles: Array, counts: Array, plan: Indices, calls: Array) -> None:
    """An allele with no count is missing."""
    for row in range(len(plan)):
        source, known, alt = alleles[plan[row, 0]], counts[plan[row, 0]], plan[row, 2]
        for sample in range(calls.shape[1]):
            first, second = source[2 * sample], source[2 * sample + 1]
            is_called = (known[first] > 0) & (known[second] > 0)
            calls[row, sample] = (first == alt) + (second == alt) if is_called else MISSING_CALL
