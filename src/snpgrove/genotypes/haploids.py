"""Haploid genotypes that a VCF does not mark as such: calls like 0/., and dosages from 0 to 1.

No single value shows either, so both are settled for each sample and chromosome once the whole
file is packed.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from snpgrove.genotypes.labels import chromosome_key
from snpgrove.genotypes.numerals import DOSAGE_SLACK
from snpgrove.genotypes.packed import pack, unpack
from snpgrove.genotypes.source import BLOCK_CELLS, as_dosages, blocks
from snpgrove.genotypes.spool import Spool
from snpgrove.genotypes.store import Packer
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask

HAPLOID_NAMES = ("X", "Y", "Z", "W", "MT")
# Half calls that are seen, or homozygotes that are expected and not seen, beyond any accident.
ENOUGH_SITES = 20
HALF_CALLS_PER_WHOLE = 4  # the whole ones are those of pseudo-autosomal regions
DIPLOID_ENDS = 0.1  # the share of the variants at each end that may be pseudo-autosomal
EXCESS_OVER_CHANCE = 20
LEAST_HAPLOID_SHARE = 0.1  # of the samples, on a chromosome whose name says nothing
MOST_SURVEYED = 2000  # variants of a chromosome


class HalfCalls:
    """Calls with one of two alleles, which are missing unless the sample has few of any other."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._rows: list[Indices] = []

    def add(self, rows: Indices, haploid: Floats) -> None:
        """These variants' half calls as haploid dosages, with NaN for every other sample."""
        if len(rows):
            self._rows.append(rows)
            self._spool.add(pack(haploid))

    def settle(self, chromosomes: pd.Series, packer: Packer) -> None:
        if not self._rows:
            return
        codes, names = pd.factorize(chromosomes)
        sizes = np.bincount(codes[np.concatenate(self._rows)], minlength=len(names))
        needed = np.array([1 if _is_haploid_name(name) else ENOUGH_SITES for name in names])
        likely = (sizes >= needed) & (3 * sizes > np.bincount(codes))
        counts: dict[int, Array] = defaultdict(lambda: np.zeros((2, packer.source.n_samples), int))
        for code, rows, haploid in self._by_chromosome(codes, likely, packer):
            is_half = np.isfinite(haploid)
            counts[code] += [is_half.sum(0), (np.isfinite(packer.read(rows)) & ~is_half).sum(0)]
        chosen = {
            code: (halves >= needed[code]) & (halves > HALF_CALLS_PER_WHOLE * wholes)
            for code, (halves, wholes) in counts.items()
        }
        for code, rows, haploid in self._by_chromosome(codes, likely, packer):
            is_haploid = chosen[code] & np.isfinite(haploid)
            packer.amend(rows, np.where(is_haploid, haploid, packer.read(rows)))
        _note(packer, "calls such as 0/.", {names[code]: mask for code, mask in chosen.items()})

    def _by_chromosome(
        self, codes: Indices, likely: Mask, packer: Packer
    ) -> Iterator[tuple[int, Indices, Floats]]:
        for rows, packed in zip(self._rows, self._spool.runs(), strict=True):
            for code in filter(likely.__getitem__, np.unique(codes[rows])):
                places = np.flatnonzero(codes[rows] == code)
                haploid = as_dosages(unpack(packed, places, packer.source.n_samples))
                yield code, rows[places], haploid


def double_haploid_dosages(variants: pd.DataFrame, packer: Packer) -> None:
    """For DS with nothing beside it to give the ploidy. `variants` is indexed by the packed row.

    Under a name that says nothing, a chromosome must be alone in its lack of homozygotes, since
    the progeny of a cross lack them on any.
    """
    groups = variants.sort_values("POS", kind="stable").groupby("CHROM").groups
    rows = {name: index.to_numpy() for name, index in groups.items() if len(index) >= ENOUGH_SITES}
    found = {
        name: mask for name in rows if (mask := _lack_homozygotes(name, rows[name], packer)).any()
    }
    if len(found) > 1 or len(rows) < 3:
        found = {name: mask for name, mask in found.items() if _is_haploid_name(name)}
    for name, haploid in found.items():
        for run in blocks(_haploid_stretch(rows[name], haploid, packer), len(haploid)):
            dosages = packer.read(run)
            packer.amend(run, np.where(haploid, np.minimum(2 * dosages, 2), dosages))
    _note(packer, "dosages from 0 to 1", found)


def _lack_homozygotes(name: str, rows: Indices, packer: Packer) -> Mask:
    """The samples that never pass 1, although many sites are common enough for a diploid to."""
    end = int(DIPLOID_ENDS * len(rows))
    most = min(MOST_SURVEYED, 8 * BLOCK_CELLS // packer.source.n_samples + 1)
    dosages = np.nan_to_num(packer.read(rows[end : len(rows) - end : len(rows) // most + 1]))
    capped = dosages.max(axis=0) <= 1 + DOSAGE_SLACK
    frequencies = dosages.mean(axis=1) if capped.all() else dosages[:, ~capped].mean(axis=1) / 2
    expected = frequencies @ frequencies
    if _is_haploid_name(name):
        is_clear = capped.mean() > EXCESS_OVER_CHANCE * np.exp(-expected)
    else:
        is_clear = expected >= ENOUGH_SITES and LEAST_HAPLOID_SHARE <= capped.mean() < 1
    # Samples with twos and no heterozygote show that this file counts haploids from 0 to 2.
    doubled = ~capped & ~(np.abs(dosages - 1) < 0.1).any(axis=0)
    return capped & is_clear & (doubled.sum() < capped.sum() / 4)


def _haploid_stretch(rows: Indices, haploid: Mask, packer: Packer) -> Indices:
    """The variants between the pseudo-autosomal ends, where these samples do pass 1."""
    largest = [
        np.fmax.reduce(packer.read(run)[:, haploid], 1) for run in blocks(rows, len(haploid))
    ]
    diploid = np.flatnonzero(np.concatenate(largest) > 1 + DOSAGE_SLACK)
    middle = len(rows) // 2
    start = diploid[diploid < middle].max(initial=-1) + 1
    return rows[start : diploid[diploid >= middle].min(initial=len(rows))]


def _is_haploid_name(name: str) -> bool:
    return chromosome_key(name) in HAPLOID_NAMES


def _note(packer: Packer, what: str, samples: dict[str, Mask]) -> None:
    counts = [f"{mask.sum()} on {name}" for name, mask in samples.items() if mask.any()]
    if counts:
        listed = ", ".join(counts[:5]) + " and others" * (len(counts) > 5)
        packer.notes.add(f"took samples with {what} as haploid: {listed}")
