"""The one protocol through which every stage reads genotypes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from snpgrove.arrays import Array, Indices

MISSING_CALL = -1
# Genotypes in a block. As float32 that is 8 MiB: wide enough for BLAS, small enough for the cache.
BLOCK_CELLS = 1 << 21
FEWEST_BLOCK_VARIANTS = 32


class GenotypeSource(Protocol):
    """Random access to variants. Sources are safe to share between threads, and pickle as paths."""

    @property
    def n_samples(self) -> int: ...

    @property
    def n_variants(self) -> int: ...

    @property
    def has_dosages(self) -> bool: ...

    def read(self, variants: Indices) -> Array:
        """ALT allele counts as a new C-ordered (variants, samples) array.

        Hard calls are int8 with MISSING_CALL; dosages are float32 with NaN.
        """
        ...


@dataclass(frozen=True)
class Genotypes:
    """A source with the tables that name its rows and columns."""

    source: GenotypeSource
    samples: pd.DataFrame  # FID, IID (text); SEX (1 male, 2 female, 0 unknown); PHENO (text)
    variants: pd.DataFrame  # CHROM, ID, REF, ALT (text); POS (int64)


@dataclass(frozen=True)
class ArraySource:
    """Genotypes in memory, in the layout and types that `read` returns."""

    values: Array

    @property
    def n_samples(self) -> int:
        return self.values.shape[1]

    @property
    def n_variants(self) -> int:
        return self.values.shape[0]

    @property
    def has_dosages(self) -> bool:
        return self.values.dtype != np.int8

    def read(self, variants: Indices) -> Array:
        return self.values.take(variants, axis=0)


@dataclass(frozen=True)
class Selection:
    """Some of a source's samples and variants, in a given order. None keeps them all."""

    source: GenotypeSource
    samples: Indices | None = None
    variants: Indices | None = None

    @property
    def n_samples(self) -> int:
        return self.source.n_samples if self.samples is None else len(self.samples)

    @property
    def n_variants(self) -> int:
        return self.source.n_variants if self.variants is None else len(self.variants)

    @property
    def has_dosages(self) -> bool:
        return self.source.has_dosages

    def read(self, variants: Indices) -> Array:
        block = self.source.read(variants if self.variants is None else self.variants[variants])
        return block if self.samples is None else block.take(self.samples, axis=1)


def blocks(variants: Indices, n_samples: int) -> Iterator[Indices]:
    """Consecutive runs of the variants, sized by the data's shape alone."""
    size = max(FEWEST_BLOCK_VARIANTS, BLOCK_CELLS // n_samples)
    for start in range(0, len(variants), size):
        yield variants[start : start + size]
