"""Correlations between nearby variants, raw or adjusted, a block at a time."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from snpgrove.genotypes.centring import centred
from snpgrove.genotypes.source import BLOCK_CELLS, GenotypeSource
from snpgrove.numerics.arrays import Array, Floats, Indices, evenly_spaced

# With this many samples r has a standard error of 0.022, far below any threshold in use.
LINKAGE_SAMPLES = 2048
# Unlinked variants pass this many standard errors of r once in a thousand pairs.
CHANCE_DEVIATIONS = 3.3
# Below this variance only rounding error is left, as after adjusting away a whole variant.
LEAST_VARIANCE = 1e-8
# Rows in one matrix product: more would compute pairs outside the band, fewer would starve BLAS.
TILE_ROWS = 64
LONGEST_STRETCH = 4096


class FloatSource(Protocol):
    """Centred genotypes. Like a genotype source, it can be shared by threads and pickled."""

    @property
    def n_samples(self) -> int: ...

    def read(self, variants: Indices) -> Floats:
        """A float32 (variants, samples) array with rows of mean 0, and missing values at 0."""
        ...


@dataclass(frozen=True)
class CentredSource:
    """Genotypes with no adjustment but their means."""

    source: GenotypeSource

    @property
    def n_samples(self) -> int:
        return self.source.n_samples

    def read(self, variants: Indices) -> Floats:
        return centred(self.source.read(variants))


def linkage_samples(n_samples: int) -> Indices | None:
    """Enough samples to measure LD, for a `Selection`; None when all are needed."""
    if n_samples <= LINKAGE_SAMPLES:
        return None
    return evenly_spaced(np.arange(n_samples), LINKAGE_SAMPLES)


def chance_correlation(n_samples: int) -> float:
    """The |r| that two unlinked variants seldom exceed by sampling noise."""
    return min(CHANCE_DEVIATIONS / n_samples**0.5, 0.9)


def inverse_lengths(rows: Floats) -> Floats:
    """The factor that gives each row length 1, or 0 for a row with no variance."""
    squares = np.einsum("ij,ij->i", rows, rows)
    varies = squares > LEAST_VARIANCE * rows.shape[1]
    return np.divide(1, np.sqrt(squares), out=np.zeros_like(squares), where=varies)


def banded_correlations(
    rows: Floats, chromosomes: Indices, width: int, n_heads: int | None = None
) -> Floats:
    """`band[i, lag]`, the correlation of rows i and i + lag, for lags from 0 to `width`.

    It is 0 past the end of a chromosome and for a row with no variance, even at lag 0.
    With `n_heads`, only that many first rows are compared with those that follow them.
    """
    n_heads = len(rows) if n_heads is None else n_heads
    band = np.empty((n_heads, width + 1), np.float32)
    for start in range(0, n_heads, TILE_ROWS):
        tile = rows[start : min(start + TILE_ROWS, n_heads)]
        partners = rows[start : start + len(tile) + width]
        products = np.zeros((len(tile), len(tile) + width), np.float32)
        products[:, : len(partners)] = tile @ partners.T
        windows = sliding_window_view(products.ravel(), width + 1)
        band[start : start + len(tile)] = windows[:: products.shape[1] + 1]
    scales = inverse_lengths(rows)
    band *= scales[:n_heads, None]
    band *= following(scales, width, 0)[:n_heads]
    if chromosomes[0] != chromosomes[-1]:
        band *= following(chromosomes, width, -1)[:n_heads] == chromosomes[:n_heads, None]
    return band


def following(values: Array, width: int, fill: int) -> Array:
    """A view in the layout of a band: `[i, lag]` is `values[i + lag]`, or `fill` past the end."""
    return sliding_window_view(np.append(values, np.full(width, fill, values.dtype)), width + 1)


def stretch_length(n_samples: int, width: int) -> int:
    """Variants in one task: enough that the `width` more which it must read add little."""
    return max(min(2 * BLOCK_CELLS // n_samples, LONGEST_STRETCH), 2 * width, TILE_ROWS)


def stretch_bytes(n_samples: int, width: int) -> int:
    """The memory for reading one stretch, with a copy while it is adjusted, and for its band."""
    return (stretch_length(n_samples, width) + 2 * width) * (9 * n_samples + 16 * width)
