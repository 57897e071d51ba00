"""Y, W and organelles, read as the haploid sequences that they are."""

from dataclasses import dataclass

import numpy as np

from snpgrove.cohort.sex_chromosomes import Inheritance
from snpgrove.genotypes.source import MISSING_CALL, GenotypeSource
from snpgrove.numerics.arrays import Array, Indices, Mask


@dataclass(frozen=True)
class HaploidSource:
    """A source without the calls that cannot be real, which would otherwise be a third genotype."""

    source: GenotypeSource
    is_haploid: Mask  # for each variant; a heterozygous call there is missing
    sex_limited: Mask  # for each variant; only the carriers have calls there
    carriers: Mask

    @property
    def n_samples(self) -> int:
        return self.source.n_samples

    @property
    def n_variants(self) -> int:
        return self.source.n_variants

    @property
    def has_dosages(self) -> bool:
        return self.source.has_dosages

    def read(self, variants: Indices) -> Array:
        block = self.source.read(variants)
        missing = np.nan if self.has_dosages else MISSING_CALL
        rows = self.is_haploid[variants]
        block[rows] = np.where(block[rows] == 1, missing, block[rows])
        block[np.ix_(self.sex_limited[variants], ~self.carriers)] = missing
        return block


def with_haploid_calls(source: GenotypeSource, inheritance: Inheritance) -> GenotypeSource:
    masks = inheritance.is_haploid, inheritance.sex_limited
    return HaploidSource(source, *masks, inheritance.is_single) if np.any(masks) else source
