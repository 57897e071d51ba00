"""The kinship of the adjusted genotypes: as an operator, or decomposed when samples are few."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import iadd

import numpy as np
import scipy.linalg

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.centring import centred, squared_lengths
from snpgrove.genotypes.source import GenotypeSource, Selection, blocks
from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.numerics.thin_products import add_combinations, row_products

MOST_MARKERS = 12_000
# That of a 1% allele: standardising a rarer one would let a few carriers dominate the kinship.
SMALLEST_VARIANCE = 0.02
# Each share of the markers returns a whole product, so shares are few.
SHARES = 8
TILE = 32  # neighbouring markers


@dataclass(frozen=True)
class Spectrum:
    values: Floats
    vectors: Floats  # float32, one in each column

    def variances(self, ratio: float) -> Floats:
        """The eigenvalues of V = I + ratio × K."""
        return 1 + ratio * self.values


@dataclass(frozen=True)
class Kinship:
    """K = Z'Z / markers, for standardised genotypes Z with the fixed effects projected out."""

    source: GenotypeSource
    adjustment: Adjustment
    markers: Indices

    def standardised(self, positions: Indices) -> Floats:
        """The unadjusted rows of Z / sqrt(markers) at these positions in the marker list."""
        block = centred(self.source.read(self.markers[positions]))
        squares = np.maximum(squared_lengths(block), SMALLEST_VARIANCE * block.shape[1])
        block *= np.sqrt(block.shape[1] / len(self.markers) / squares)[:, None]
        return block

    def among(self, samples: Indices) -> "Kinship":
        source = Selection(self.source, samples)
        return Kinship(source, self.adjustment.among(samples), self.markers)

    def kept_share(self, left_out: Indices) -> Floats:
        """The share of the markers outside each (first, after last) range."""
        return 1 - (left_out[..., 1] - left_out[..., 0]) / len(self.markers)

    def project(self, rows: Floats, runner: Runner) -> Floats:
        """(rows, markers): each adjusted row's products with the markers."""
        return np.hstack(list(self._map(_project_share, rows, runner)), dtype=np.float64)

    def combine(self, weights: Floats, runner: Runner) -> Floats:
        """(rows, samples): the adjusted markers, summed with each row of weights."""
        return self._total(self._map(_combine_share, weights, runner))

    def multiply(self, rows: Floats, runner: Runner) -> Floats:
        """K times each adjusted row: `combine` after `project`, in one pass."""
        return self._total(self._map(_multiply_share, rows, runner))

    def windows(self, runner: Runner) -> Floats:
        """The inner products of the markers in each tile and the next; zeros past the last."""
        starts = np.array_split(np.arange(0, len(self.markers), TILE), SHARES)
        shares = runner.map(_windows_share, self, starts, label="Mixed model")
        return np.concatenate(list(shares))

    def decompose(self, runner: Runner) -> Spectrum:
        size = self.source.n_samples
        shares = runner.map(
            _gram_share, self, self._shares(), label="Kinship", task_bytes=12 * size**2
        )
        matrix = sum(shares, np.zeros((size, size), np.float32))
        values, vectors = scipy.linalg.eigh(matrix.T, overwrite_a=True, driver="evd")
        return Spectrum(np.maximum(values, 0).astype(np.float64), vectors)

    def _map(
        self, function: Callable[..., Floats], operand: Floats, runner: Runner
    ) -> Iterator[Floats]:
        shared = self, np.ascontiguousarray(operand, np.float32)
        size = 24 * len(operand) * self.source.n_samples
        return runner.map(function, shared, self._shares(), label="Mixed model", task_bytes=size)

    def _total(self, shares: Iterator[Floats]) -> Floats:
        return self.adjustment.residuals(reduce(iadd, shares).astype(np.float64))

    def _shares(self) -> list[Indices]:
        return np.array_split(np.arange(len(self.markers)), SHARES)


def _blocks(kinship: Kinship, share: Indices) -> Iterator[tuple[Indices, Floats]]:
    for positions in blocks(share, kinship.source.n_samples, small=True):
        yield positions, kinship.standardised(positions)


def _project_share(shared: tuple[Kinship, Floats], share: Indices) -> Floats:
    kinship, rows = shared
    return np.hstack([row_products(rows, block) for _, block in _blocks(kinship, share)])


def _combine_share(shared: tuple[Kinship, Floats], share: Indices) -> Floats:
    kinship, weights = shared
    total = np.zeros((len(weights), kinship.source.n_samples), np.float32)
    for positions, block in _blocks(kinship, share):
        add_combinations(total, weights[:, positions], block)
    return total


def _multiply_share(shared: tuple[Kinship, Floats], share: Indices) -> Floats:
    kinship, rows = shared
    total = np.zeros(rows.shape, np.float32)
    for _, block in _blocks(kinship, share):
        add_combinations(total, row_products(rows, block), block)
    return total


def _windows_share(kinship: Kinship, starts: Indices) -> Floats:
    windows = np.zeros((len(starts), 2 * TILE, 2 * TILE), np.float32)
    for window, start in zip(windows, starts, strict=True):
        block = kinship.standardised(np.arange(start, min(start + 2 * TILE, len(kinship.markers))))
        loadings = row_products(block, kinship.adjustment.directions)
        window[: len(block), : len(block)] = block @ block.T - loadings @ loadings.T
    return windows


def _gram_share(kinship: Kinship, share: Indices) -> Floats:
    block = kinship.adjustment.apply(kinship.standardised(share))
    return block.T @ block
