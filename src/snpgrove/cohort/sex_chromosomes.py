"""Which contigs are inherited by sex, and which samples have one X or Z.

Given the samples of one sex, a contig is like X if they lack the heterozygous calls that their own
allele frequencies and inbreeding predict, and like Y if only they have calls. Lines and the
homozygous half of a backcross predict none, so they give no evidence. The sexes are tried as
recorded, and then as the contigs with the fewest heterozygotes or calls divide the samples.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from snpgrove.cohort.genome import Genome, some_of
from snpgrove.cohort.genotype_counts import (
    counts_by_group,
    counts_by_sample,
    expected_heterozygotes,
)
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.labels import NO_CHROMOSOME
from snpgrove.genotypes.source import GenotypeSource
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask, evenly_spaced

logger = logging.getLogger(__name__)

MALE, FEMALE = 1, 2
ORGANELLES = ("MT", "MITO", "PT", "PLTD")
PSEUDOAUTOSOMAL = ("PAR1", "PAR2", "XY")
PROBED_VARIANTS = 500  # of each contig
# Errors and pseudoautosomal regions leave a haploid about this share of a diploid's heterozygotes.
STRAY_RATE = 0.05
# Below this share of the heterozygotes of equilibrium, samples are lines or haploids.
HOMOZYGOUS_RATE = 0.25
# Log likelihood ratios: to reclassify a contig or overrule a record, and to fill in a missing one.
DECISIVE, SUGGESTIVE = 10.0, 3.0
# More contradictions than this are no clerical errors: in a cross, many females have one haplotype.
MOST_MISRECORDED = 0.05


@dataclass(frozen=True)
class Inheritance:
    """The first four are masks over the variants; the others have a row for each sample."""

    sex_linked: Mask  # X, Y, Z or W
    is_haploid: Mask  # no sample has two copies
    sex_limited: Mask  # Y or W: only the samples with one X or Z carry it
    is_autosomal: Mask
    is_single: Mask
    recorded: Indices

    def among(self, kept: Mask) -> "Inheritance":
        return replace(self, is_single=self.is_single[kept], recorded=self.recorded[kept])

    @property
    def sexes(self) -> Floats:
        """Independent indicators of sex, by the calls and by the record."""
        columns = np.ones((len(self.recorded), 1))
        for column in (self.is_single, self.recorded == MALE, self.recorded == FEMALE):
            wider = np.column_stack([columns, column])
            if self.sex_linked.any() and np.linalg.matrix_rank(wider) == wider.shape[1]:
                columns = wider
        return columns[:, 1:]


class _Tally(NamedTuple):
    """One group's sums over each contig's probed variants."""

    size: int
    call_rate: Floats
    heterozygotes: Array
    in_equilibrium: Array
    expected: Floats  # given the group's inbreeding on a typical contig; 0 for lines

    @property
    def is_homozygous(self) -> Mask:
        return self.heterozygotes <= HOMOZYGOUS_RATE * self.in_equilibrium

    @property
    def spread(self) -> float:
        """The robust standard deviation of a contig's heterozygotes over those expected."""
        known = self.expected > 0
        ratios, weights = self.heterozygotes[known] / self.expected[known], self.expected[known]
        return _weighted_median(np.abs(ratios - 1), weights) / ndtri(0.75)

    @property
    def is_haploid(self) -> Mask:
        # A contig's variants may all be in LD, so each sample counts for one heterozygote at most.
        weight = self.size / np.maximum(self.expected, max(self.size, 1))
        return weight * _evidence_of_none(self.heterozygotes, self.expected) > DECISIVE


class _Division(NamedTuple):
    """The samples with one X or Z, and the contigs that set them apart."""

    single: Mask
    like_x: Mask
    like_y: Mask


class _Contigs:
    """A sample of each contig's variants. An unplaced variant is a contig of its own."""

    def __init__(self, source: GenotypeSource, genome: Genome, runner: Runner) -> None:
        self.source, self.runner = source, runner
        is_first = (np.diff(genome.chromosomes, prepend=-1) != 0) | genome.on(NO_CHROMOSOME)
        starts, self.of_variant = np.flatnonzero(is_first), np.cumsum(is_first) - 1
        self.names = np.array(genome.keys)[genome.chromosomes[starts]]
        lengths = np.bincount(self.of_variant)
        self.sizes = np.minimum(lengths, PROBED_VARIANTS)
        self.owners = owners = np.repeat(np.arange(len(starts)), self.sizes)
        places = np.arange(len(owners)) - (np.cumsum(self.sizes) - self.sizes)[owners]
        self.probed = starts[owners] + places * lengths[owners] // self.sizes[owners]
        self.unnamed = ~self.named("X", "Y", "Z", "W", *ORGANELLES, *PSEUDOAUTOSOMAL)

    def named(self, *keys: str) -> Mask:
        return np.isin(self.names, keys)

    def tallies(self, *groups: Mask) -> list[_Tally]:
        counts = counts_by_group(self.source, self.probed, list(groups), self.runner)
        return [self._tally(int(group.sum()), counts[at]) for at, group in enumerate(groups)]

    def by_sample(self, contigs: Mask) -> Floats:
        variants = evenly_spaced(self.probed[contigs[self.owners]], PROBED_VARIANTS)
        return counts_by_sample(self.source, variants, self.runner)

    def heterozygotes(self, contigs: Mask) -> tuple[Floats, Floats]:
        """Each sample's on these contigs, and those that its other contigs predict."""
        _, found, in_equilibrium = self.by_sample(contigs)
        _, elsewhere, possible = self.by_sample(self.unnamed & ~contigs)
        rates = (elsewhere + 1) / (possible + 1)
        return found, in_equilibrium * rates * (rates > HOMOZYGOUS_RATE)

    def has_calls(self, contigs: Mask) -> Mask:
        calls = self.by_sample(contigs)[0]
        return calls > calls.max() / 2

    def _tally(self, size: int, counts: Indices) -> _Tally:
        calls, found, in_equilibrium = (
            np.bincount(self.owners, values)
            for values in (counts.sum(axis=1), counts[:, 1], expected_heterozygotes(counts))
        )
        typical = self.unnamed & (in_equilibrium > 0)
        rate = _weighted_median(found[typical] / in_equilibrium[typical], in_equilibrium[typical])
        expected = in_equilibrium * rate * (rate > HOMOZYGOUS_RATE)
        return _Tally(size, calls / self.sizes / max(size, 1), found, in_equilibrium, expected)


def find_inheritance(
    source: GenotypeSource, genome: Genome, recorded: Indices, runner: Runner
) -> Inheritance:
    """From the calls, the chromosomes' names and each sample's recorded sex."""
    contigs = _Contigs(source, genome, runner)
    everyone, males, females = contigs.tallies(recorded >= 0, recorded == MALE, recorded == FEMALE)
    by_record = [
        _divide(recorded == MALE, males, females),
        _divide(recorded == FEMALE, females, males),
    ]
    division = _first_shown(iter(by_record)) or _first_shown(_inferred(contigs, everyone))
    if division is None:
        is_bird = contigs.named("Z", "W").any() and not contigs.named("X", "Y").any()
        division = by_record[int(is_bird)]
    like_x = division.like_x | contigs.named("X", "Z")
    like_y = (division.like_y | contigs.named("Y", "W")) & ~like_x & ~contigs.named(*ORGANELLES)
    is_single = _single_samples(contigs, division._replace(like_x=like_x), recorded)
    # A lone variant without heterozygotes is more likely miscalled.
    haploid = everyone.is_haploid & (contigs.sizes > 1) & ~like_x
    haploid |= like_y | contigs.named(*ORGANELLES)
    _log(genome, contigs, {"X or Z": like_x, "Y or W": like_y, "haploid": haploid & ~like_y})
    # A haploid contig without a name may be a Y at which the other sex was given REF.
    sex_linked = like_x | like_y | (haploid & contigs.unnamed)
    return Inheritance(
        sex_linked=sex_linked[contigs.of_variant],
        is_haploid=(haploid & (everyone.is_homozygous | division.like_y))[contigs.of_variant],
        sex_limited=(like_y & is_single.any())[contigs.of_variant],
        is_autosomal=(contigs.unnamed & ~sex_linked)[contigs.of_variant],
        is_single=is_single & sex_linked.any(),
        recorded=recorded,
    )


def _weighted_median(values: Array, weights: Array) -> float:
    if not len(values):
        return 0.0
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _evidence_of_none(found: Array, expected: Array) -> Floats:
    """The log likelihood ratio of a few strays against the expected Poisson count."""
    return (1 - STRAY_RATE) * expected + np.log(STRAY_RATE) * found


def _divide(single: Mask, ones: _Tally, others: _Tally) -> _Division:
    is_absent = _evidence_of_none(others.call_rate, ones.call_rate) * min(ones.size, others.size)
    like_y = (is_absent > DECISIVE) & ones.is_homozygous
    return _Division(single, ones.is_haploid & ~others.is_homozygous & ~like_y, like_y)


def _first_shown(divisions: Iterator[_Division]) -> _Division | None:
    return next((found for found in divisions if (found.like_x | found.like_y).any()), None)


def _inferred(contigs: _Contigs, everyone: _Tally) -> Iterator[_Division]:
    """Divisions that the calls suggest: by a lack of heterozygotes, then by a lack of calls."""

    def divide(single: Mask) -> _Division:
        return _divide(single, *contigs.tallies(single, ~single))

    lack = (everyone.expected - everyone.heterozygotes) / np.sqrt(everyone.expected + 1)
    lack[everyone.is_haploid & (everyone.heterozygotes < STRAY_RATE * everyone.expected)] = 0
    if lack.max() > SUGGESTIVE:
        found, expected = contigs.heterozygotes(lack > lack.max() / 2)
        single = found < expected / 2
        if single.any() and (like_x := divide(single).like_x).any():
            found, expected = contigs.heterozygotes(like_x)
            single = _evidence_of_none(found, expected) > SUGGESTIVE
            if _is_beyond_linkage(single, found, expected, everyone.spread):
                yield divide(single)
    haploid = (everyone.is_haploid & contigs.unnamed) | contigs.named("Y", "W")
    if (partial := haploid & (everyone.call_rate < 1 - MOST_MISRECORDED)).any():
        yield divide(contigs.has_calls(partial))


def _is_beyond_linkage(single: Mask, found: Floats, expected: Floats, spread: float) -> bool:
    """LD also leaves samples homozygous along a contig, but the others then make up for them.

    So the whole cohort must lack heterozygotes there, beyond both chance and the contigs' `spread`.
    """
    lack = expected - found
    variance = max(lack.var() / len(lack), (spread * expected.mean()) ** 2)
    return bool(
        single.any()
        and np.median(expected[single]) > 2 * SUGGESTIVE
        and lack.sum() > expected[single].sum() / 2
        and lack.mean() ** 2 > 2 * DECISIVE * variance
    )


def _single_samples(contigs: _Contigs, division: _Division, recorded: Indices) -> Mask:
    """As divided, but by each sample's own calls where its sex is not recorded or clearly wrong."""
    evidence = np.zeros(len(recorded))
    if division.like_x.any():
        evidence += _evidence_of_none(*contigs.heterozygotes(division.like_x))
    if division.like_y.any():
        evidence += np.where(contigs.has_calls(division.like_y), 2, -2) * SUGGESTIVE
    is_wrong = (recorded != 0) & (np.where(division.single, -evidence, evidence) > DECISIVE)
    is_wrong &= is_wrong.mean() <= MOST_MISRECORDED
    if is_wrong.any():
        logger.warning(
            "The calls contradict the recorded sex of %d samples. Check that they were not mixed "
            "up; the tests of sex chromosomes allow for both sexes.",
            is_wrong.sum(),
        )
    return np.where(recorded == 0, evidence > SUGGESTIVE, division.single ^ is_wrong)


def _log(genome: Genome, contigs: _Contigs, kinds: dict[str, Mask]) -> None:
    for kind, members in kinds.items():
        names = genome.variants["CHROM"][(members & contigs.unnamed)[contigs.of_variant]]
        if len(names):
            shown = some_of(pd.unique(names))
            logger.info(f"By their calls, {len(names):,} variants are {kind}, on {shown}.")
