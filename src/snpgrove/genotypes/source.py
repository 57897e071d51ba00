"""The one protocol through which every stage reads genotypes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from snpgrove.numerics.arrays import Array, Indices
from snpgrove.numerics.jit import kernel

MISSING_CALL = -1
# Genotypes in a block. As float32 that is 8 MiB: wide enough for BLAS, small enough for the cache.
BLOCK_CELLS = 1 << 21
FEWEST_BLOCK_VARIANTS = 64
# For a pass that does little but multiply: each block is then still in the cache when it is used.
SMALL_BLOCK_CELLS = 1 << 19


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
    variants: pd.DataFrame  # CHROM, ID, REF, ALT (text); POS (int64); perhaps INFO (float)
    ploidy: int = 2  # values run from 0 to 2 at any ploidy, so one copy is 2 / ploidy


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


class Selection:
    """Some of a source's samples and variants, in a given order. None keeps them all.

    A selection of a selection is merged with it, so a read never gathers twice.
    """

    def __init__(
        self,
        source: GenotypeSource,
        samples: Indices | None = None,
        variants: Indices | None = None,
    ) -> None:
        if isinstance(source, Selection):
            samples = _composed(source.samples, samples)
            variants = _composed(source.variants, variants)
            source = source.source
        self.source: GenotypeSource = source
        self.samples: Indices | None = _unless_all(samples, source.n_samples)
        self.variants: Indices | None = _unless_all(variants, source.n_variants)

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
        rows = variants if self.variants is None else self.variants[variants]
        if self.samples is None:
            return self.source.read(rows)
        result = _empty_block(self, len(rows))
        # In pieces, so that a few samples of a large cohort never cost its full width.
        step = max(1, BLOCK_CELLS // self.source.n_samples)
        for start in range(0, len(rows), step):
            piece = slice(start, start + step)
            _gather(self.source.read(rows[piece]), self.samples, result[piece])
        return result


class Concatenation:
    """The variants of several sources over the same samples, one source after another."""

    def __init__(self, sources: Sequence[GenotypeSource]) -> None:
        self.sources = tuple(sources)
        self.starts = np.cumsum([0, *(source.n_variants for source in sources)])
        self.n_samples = sources[0].n_samples
        self.n_variants = int(self.starts[-1])
        self.has_dosages = any(source.has_dosages for source in sources)

    def read(self, variants: Indices) -> Array:
        variants = np.asarray(variants)
        owners = np.searchsorted(self.starts, variants, side="right") - 1
        result = _empty_block(self, len(variants))
        for owner in np.unique(owners):
            rows = owners == owner
            block = self.sources[owner].read(variants[rows] - self.starts[owner])
            if block.dtype != result.dtype:
                block = as_dosages(block)
            if len(block) == len(result):
                return block
            result[rows] = block
        return result


def as_dosages(block: Array) -> Array:
    """Calls or dosages as float32, with NaN for a missing value."""
    return np.where(block >= 0, block, np.float32("nan")).astype(np.float32, copy=False)


def block_cells(n_samples: int, *, small: bool = False) -> int:
    """The most genotypes that one of `blocks` holds."""
    return max(SMALL_BLOCK_CELLS if small else BLOCK_CELLS, FEWEST_BLOCK_VARIANTS * n_samples)


def blocks(variants: Indices, n_samples: int, *, small: bool = False) -> Iterator[Indices]:
    """Consecutive runs of the variants, sized by the data's shape alone."""
    size = block_cells(n_samples, small=small) // n_samples
    for start in range(0, len(variants), size):
        yield variants[start : start + size]


def _empty_block(source: GenotypeSource, n_variants: int) -> Array:
    return np.empty((n_variants, source.n_samples), np.float32 if source.has_dosages else np.int8)


def _composed(inner: Indices | None, outer: Indices | None) -> Indices | None:
    if inner is None:
        return outer
    return inner if outer is None else inner[outer]


def _unless_all(indices: Indices | None, count: int) -> Indices | None:
    """Checked, unsigned indices, or None where they change nothing."""
    if indices is None:
        return None
    everything = np.arange(count, dtype=np.uint32)
    chosen = everything[indices]
    return None if np.array_equal(chosen, everything) else chosen


@kernel
def _gather(block: Array, samples: Indices, result: Array) -> None:
    # Four rows share each load of an index.
    whole = len(block) - len(block) % 4
    for row in range(0, whole, 4):
        a, b, c, d = block[row], block[row + 1], block[row + 2], block[row + 3]
        w, x, y, z = result[row], result[row + 1], result[row + 2], result[row + 3]
        for column in range(len(samples)):
            sample = samples[column]
            w[column], x[column], y[column], z[column] = a[sample], b[sample], c[sample], d[sample]
    for row in range(whole, len(block)):
        for column in range(len(samples)):
            result[row, column] = block[row, samples[column]]
