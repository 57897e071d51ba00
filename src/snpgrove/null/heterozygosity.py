"""Confounders of the heterozygous code, which additive axes and kinship cannot see.

Inbreeding changes a sample's heterozygosity across the genome.
"""

from dataclasses import dataclass

import numpy as np

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.cohort.model import Cohort
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import GenotypeSource, blocks
from snpgrove.numerics.arrays import Floats, Indices

HALVES_AGREE_Z = 3.0
INBRED_RATE = 0.05


@dataclass(frozen=True)
class Heterozygosity:
    halves: Floats  # (2, samples): the share of heterozygous calls in each half of the markers

    @property
    def is_inbred(self) -> bool:
        return bool(np.median(self.halves) < INBRED_RATE)

    def covariate(self, samples: Indices, adjustment: Adjustment) -> Floats | None:
        """The overall rate, if samples differ in it genome-wide and not only locus by locus."""
        first, second = adjustment.residuals(self.halves[:, samples])
        limit = HALVES_AGREE_Z * np.linalg.norm(first) * np.linalg.norm(second) + 1e-9
        agree = first @ second * np.sqrt(max(adjustment.degrees_of_freedom, 0)) > limit
        return self.halves[:, samples].mean(axis=0) if agree else None


def survey_heterozygosity(cohort: Cohort, markers: Indices, runner: Runner) -> Heterozygosity:
    halves = [_rates(cohort.source, half, runner) for half in np.array_split(markers, 2)]
    return Heterozygosity(np.array(halves))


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
