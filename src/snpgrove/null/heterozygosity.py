"""Confounders of the heterozygous code, which additive axes and kinship cannot see.

Inbreeding changes a sample's heterozygosity across the genome, and sex does so on a sex chromosome.
"""

import logging
from dataclasses import dataclass

import numpy as np

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.cohort.model import Cohort
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import GenotypeSource, blocks
from snpgrove.numerics.arrays import Floats, Indices, Mask, evenly_spaced

logger = logging.getLogger(__name__)

HALVES_AGREE_Z = 3.0
INBRED_RATE = 0.05
# PLINK numbers X, Y, XY and MT on from the last autosome, whatever the species.
LAST_CHROMOSOMES = 4
CHROMOSOME_VARIANTS = 500
HAPLOID_RATE = 0.25  # of a diploid's heterozygosity; errors and pseudoautosomal regions leave some
# What a chromosome that is not named X must show.
LEAST_SPAN = 5_000_000  # base pairs; over a short region, many samples are homozygous by LD alone
LEAST_HAPLOID_SHARE = 0.2
LEAST_HETEROZYGOTES = 10


@dataclass(frozen=True)
class Heterozygosity:
    halves: Floats  # (2, samples): the share of heterozygous calls in each half of the markers
    on_x: Mask  # for each variant: named X, or inherited like it
    haploid: Mask  # for each sample, on those variants

    @property
    def is_inbred(self) -> bool:
        return _is_inbred(self.halves)

    def covariate(self, samples: Indices, adjustment: Adjustment) -> Floats | None:
        """The overall rate, if samples differ in it genome-wide and not only locus by locus."""
        first, second = adjustment.residuals(self.halves[:, samples])
        limit = HALVES_AGREE_Z * np.linalg.norm(first) * np.linalg.norm(second) + 1e-9
        agree = first @ second * np.sqrt(max(adjustment.degrees_of_freedom, 0)) > limit
        return self.halves[:, samples].mean(axis=0) if agree else None


def survey_heterozygosity(cohort: Cohort, markers: Indices, runner: Runner) -> Heterozygosity:
    source, on_x = cohort.source, cohort.on_x.copy()
    halves = np.array([_rates(source, half, runner) for half in np.array_split(markers, 2)])
    # In lines, any chromosome is homozygous in many samples.
    last, count = cohort.chromosomes[-1], 0 if _is_inbred(halves) else LAST_CHROMOSOMES
    for code in range(max(1, last + 1 - count), last + 1):
        members = cohort.chromosomes == code
        if on_x[members].any() or _span(cohort, members) < LEAST_SPAN:
            continue
        if _is_like_x(source, _spread(members), halves[0], runner):
            on_x |= members
            name = cohort.variants["CHROM"].iloc[members.argmax()]
            logger.info(f"Chromosome {name} is treated as X, as many samples are haploid on it.")
    return Heterozygosity(halves, on_x, _haploid(_rates(source, _spread(on_x), runner)))


def _is_inbred(halves: Floats) -> bool:
    return bool(np.median(halves) < INBRED_RATE)


def _span(cohort: Cohort, members: Mask) -> float:
    """The stretch that the middle half of a chromosome's variants cover."""
    return float(np.ptp(np.quantile(cohort.variants["POS"].to_numpy()[members], [0.25, 0.75])))


def _spread(members: Mask) -> Indices:
    return evenly_spaced(np.flatnonzero(members), CHROMOSOME_VARIANTS)


def _haploid(rates: Floats) -> Mask:
    return rates < HAPLOID_RATE * np.quantile(rates, 0.95)


def _is_like_x(
    source: GenotypeSource, variants: Indices, elsewhere: Floats, runner: Runner
) -> bool:
    rates = _rates(source, variants, runner)
    haploid = _haploid(rates)
    if haploid.mean() < LEAST_HAPLOID_SHARE or rates.max() * len(variants) < LEAST_HETEROZYGOTES:
        return False
    is_inbred = np.median(elsewhere[haploid]) <= 0.5 * np.median(elsewhere[~haploid])
    # In a backcross many samples are homozygous along a chromosome too, but all for one allele.
    calls = np.rint(source.read(evenly_spaced(variants, 50))[:, haploid])
    rarer = np.minimum((calls == 0).mean(axis=1), (calls == 2).mean(axis=1))
    return bool(not is_inbred and rarer.mean() > 0.02)


def _rates(source: GenotypeSource, variants: Indices, runner: Runner) -> Floats:
    tasks = list(blocks(variants, source.n_samples))
    counts = runner.map(_count, source, tasks, label="Heterozygosity")
    heterozygous, called = sum(counts, np.zeros((2, source.n_samples)))
    return heterozygous / np.maximum(called, 1)


def _count(source: GenotypeSource, variants: Indices) -> Indices:
    block = source.read(variants)
    # A haploid's uncertain dosage is seldom near 1.
    is_heterozygous = np.abs(block - 1) < 0.25 if source.has_dosages else block == 1
    return np.array([mask.sum(axis=0, dtype=np.int32) for mask in (is_heterozygous, block >= 0)])
