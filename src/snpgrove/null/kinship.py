"""The kinship of the adjusted genotypes, as an operator that streams its markers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from operator import iadd
from typing import Any

import numpy as np

from snpgrove.execution.runner import Runner
from snpgrove.genotypes.centring import allele_counts, centred, less_means, squared_lengths
from snpgrove.genotypes.source import GenotypeSource, Selection, blocks
from snpgrove.null.whitening import Whitener
from snpgrove.numerics.arrays import Array, Floats, Indices, evenly_spaced
from snpgrove.numerics.thin_products import add_combinations, row_products

# A small cohort needs more markers to resolve the same structure, and can afford them.
MARKER_CELLS, MARKER_LIMITS = 12_000_000, (12_000, 36_000)
# That of a 1% allele: standardising a rarer one would let a few carriers dominate the kinship.
SMALLEST_VARIANCE = 0.02
# Each share of the markers returns a whole product, so shares are few.
SHARES = 8
MOST_HELD_BYTES = 1 << 26


@dataclass(frozen=True)
class HeldMarkers:
    calls: Array
    means: Floats
    factors: Floats


@dataclass(frozen=True)
class Kinship:
    """K = Z'Z, for genotypes Z whose variances are their weights, less the fixed effects.

    Rows that it takes and gives are adjusted: scaled, and free of the fixed effects.
    """

    source: GenotypeSource
    fixed: Whitener
    markers: Indices
    weights: Floats  # float32, with a sum of 1
    held: HeldMarkers | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker reads the markers itself, which costs less than sending them for each pass."""
        return Kinship, (self.source, self.fixed, self.markers, self.weights)

    def holding(self) -> "Kinship":
        """The same, but faster in each later pass, if its markers take little memory."""
        cells = len(self.markers) * self.source.n_samples * (4 if self.source.has_dosages else 1)
        if cells > MOST_HELD_BYTES:
            return self
        calls = self.source.read(self.markers)
        totals, observed = allele_counts(calls)
        factors = np.concatenate([f for *_, f in self.blocks(np.arange(len(calls)))])
        means = (totals / np.maximum(observed, 1)).astype(np.float32)
        return replace(self, held=HeldMarkers(calls, means, factors))

    def blocks(self, positions: Indices) -> Iterator[tuple[Indices, Floats, Floats]]:
        """Runs of positions in the marker list, their centred genotypes, and their factors in Z."""
        for run in blocks(positions, self.source.n_samples, small=True):
            if held := self.held:
                yield run, less_means(held.calls[run], held.means[run]), held.factors[run]
                continue
            block = centred(self.source.read(self.markers[run]))
            variances = np.maximum(squared_lengths(block) / block.shape[1], SMALLEST_VARIANCE)
            yield run, block, np.sqrt(self.weights[run] / variances)

    def rows(self, positions: Indices) -> Floats:
        """Those rows of Z."""
        pieces = [block * factors[:, None] for _, block, factors in self.blocks(positions)]
        empty = np.empty((0, self.source.n_samples), np.float32)
        return self.fixed.apply(np.concatenate([empty, *pieces]))

    def among(self, samples: Indices) -> "Kinship":
        """For sorted samples."""
        fixed = self.fixed.fixed_among(samples)
        if len(samples) == self.source.n_samples:
            return replace(self, fixed=fixed)
        return Kinship(Selection(self.source, samples), fixed, self.markers, self.weights)

    def thinned(self, count: int) -> "Kinship":
        """From that many of the markers, at equal weights."""
        markers = evenly_spaced(self.markers, count)
        weights = np.full(len(markers), 1 / len(markers), np.float32)
        return Kinship(self.source, self.fixed, markers, weights)

    def kept_share(self, left_out: Indices) -> Floats:
        """The weight of the markers outside each (first, after last) range; never 0."""
        totals = np.append(0, np.cumsum(self.weights, dtype=np.float64))
        return np.maximum(1 - np.diff(totals[left_out])[..., 0], 1 / len(self.markers))

    def project(self, rows: Floats, runner: Runner) -> Floats:
        """(rows, markers): each row's products with the markers."""
        shares = self._map(_project_share, self._unscaled(rows), runner, len(rows))
        return np.hstack(list(shares), dtype=np.float64)

    def combine(self, weights: Floats, positions: Indices) -> Floats:
        """(rows, samples): some of the markers, summed with each row of weights."""
        total = np.zeros((len(weights), self.source.n_samples), np.float32)
        for run, block, factors in self.blocks(positions):
            add_combinations(total, weights[:, run] * factors, block)
        return self.fixed.apply(total)

    def multiply(self, rows: Floats, runner: Runner, left_out: Indices | None = None) -> Floats:
        """K times each row, in one pass. Each row may have a range of markers left out of K."""
        left_out = np.zeros((len(rows), 2), np.int64) if left_out is None else left_out
        shares = self._map(_multiply_share, (self._unscaled(rows), left_out), runner, len(rows))
        return self.fixed.whiten(reduce(iadd, shares))

    def _unscaled(self, rows: Floats) -> Floats:
        """Rows whose products with raw genotypes are the given rows' with adjusted ones."""
        return self.fixed.scaling.apply_transposed(np.array(rows, np.float32, order="C"))

    def _map(
        self, function: Callable[..., Floats], operand: Any, runner: Runner, n_rows: int
    ) -> Iterator[Floats]:
        shares = np.array_split(np.arange(len(self.markers)), SHARES)
        size = 24 * n_rows * self.source.n_samples
        return runner.map(function, (self, operand), shares, label="Mixed model", task_bytes=size)


def most_markers(n_samples: int) -> int:
    return int(np.clip(MARKER_CELLS // n_samples, *MARKER_LIMITS))


def _project_share(shared: tuple[Kinship, Floats], share: Indices) -> Floats:
    kinship, rows = shared
    return np.hstack([row_products(rows, block) * f for _, block, f in kinship.blocks(share)])


def _multiply_share(shared: tuple[Kinship, tuple[Floats, Indices]], share: Indices) -> Floats:
    kinship, (rows, left_out) = shared
    total = np.zeros(rows.shape, np.float32)
    for run, block, factors in kinship.blocks(share):
        is_kept = (run < left_out[:, :1]) | (run >= left_out[:, 1:])
        add_combinations(total, row_products(rows, block) * (is_kept * factors**2), block)
    return total
