"""The null model as one group of variants sees it: a regression with independent samples."""

from dataclasses import dataclass, replace

import numpy as np

from snpgrove.genotypes.source import GenotypeSource
from snpgrove.null.codings import centred_codings
from snpgrove.null.missing_calls import Filler
from snpgrove.null.noise import Noise
from snpgrove.null.whitening import Whitener
from snpgrove.numerics.arrays import Array, Floats, Indices


@dataclass(frozen=True)
class LocalModel:
    """A whitened column w scores w'outcome, with variance dispersion × Σ w² noise.variances.

    A column with effect b on the trait adds b × gain × w / unit to the outcome.
    """

    source: GenotypeSource
    whitener: Whitener
    filler: Filler
    outcome: Floats  # float32, whitened
    dispersion: float  # for allele counts, which follow the kinship
    gain: float  # 1, unless the whitener leaves a part of the kinship to this average
    unit: float  # the size of 1 in the trait's own units
    noise: Noise

    @property
    def n_samples(self) -> int:
        return self.source.n_samples

    @property
    def degrees(self) -> int:
        return self.whitener.degrees_of_freedom

    @property
    def outcome_variance(self) -> float:
        return float(self.outcome @ self.outcome) / self.degrees

    @property
    def plain_dispersion(self) -> float:
        """For a column that hardly follows the kinship, such as a dominance deviation."""
        return max(self.dispersion, self.outcome_variance)

    def filled(self, block: Array) -> Floats:
        """(2, variants, samples): centred allele counts and heterozygosity, with no gaps."""
        return self.filler.fill(centred_codings(block), block)

    def codings(self, block: Array) -> Floats:
        """The same, whitened: the columns that are tested."""
        codings = self.filled(block)
        self.whitener.apply(codings.reshape(-1, block.shape[1]))
        return codings

    def read(self, variants: Indices) -> Floats:
        """Whitened allele counts, whose correlations are the LD that matters to the tests."""
        return self.codings(self.source.read(np.asarray(variants)))[0]

    def for_shuffled_genotypes(self) -> "LocalModel":
        return replace(self, dispersion=self.plain_dispersion)
