"""The kinship of the adjusted genotypes: as an operator, or decomposed when samples are few."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from snpgrove.arrays import Floats, Indices
from snpgrove.execution.runner import Runner
from snpgrove.io.centring import centred
from snpgrove.io.source import GenotypeSource, blocks
from snpgrove.structure.adjustment import Adjustment

MOST_MARKERS = 12_000
# That of a 1% allele: standardising a rarer one would let a few carriers dominate the kinship.
SMALLEST_VARIANCE = 0.02
# Each share of the markers returns a whole product, so shares are few.
SHARES = 8


@dataclass(frozen=True)
class Spectrum:
    values: Floats
    vectors: Floats  # float32, one in each column


@dataclass(frozen=True)
class Kinship:
    """K = Z'Z / markers, for standardised genotypes Z with the fixed effects projected out."""

    source: GenotypeSource
    adjustment: Adjustment
    markers: Indices

    def standardised(self, positions: Indices) -> Floats:
        """The unadjusted rows of Z / sqrt(markers) at these positions in the marker list."""
        block = centred(self.source.read(self.markers[positions]))
        squares = np.maximum(np.vecdot(block, block), SMALLEST_VARIANCE * block.shape[1])
        block *= np.sqrt(block.shape[1] / len(self.markers) / squares)[:, None]
        return block

    def kept_share(self, left_out: Indices) -> Floats:
        """The share of the markers outside each (first, after last) range."""
        return 1 - (left_out[..., 1] - left_out[..., 0]) / len(self.markers)

    def multiply(self, rows: Floats, runner: Runner, left_out: Indices | None = None) -> Floats:
        """K times each adjusted row; with ranges, the kinship of the markers outside that row's."""
        if left_out is None:
            left_out = np.zeros((len(rows), 2), np.int64)
        products = runner.map(
            _multiply_share,
            (self, rows.astype(np.float32), left_out),
            self._shares(),
            label="Mixed model",
            task_bytes=3 * rows.nbytes,
        )
        total = sum(products, np.zeros(rows.shape))
        return self.adjustment.residuals(total) / self.kept_share(left_out)[:, None]

    def decompose(self, runner: Runner) -> Spectrum:
        size = self.source.n_samples
        shares = runner.map(
            _gram_share, self, self._shares(), label="Kinship", task_bytes=12 * size**2
        )
        matrix = sum(shares, np.zeros((size, size), np.float32))
        values, vectors = scipy.linalg.eigh(matrix.T, overwrite_a=True, driver="evd")
        return Spectrum(np.maximum(values, 0).astype(np.float64), vectors)

    def _shares(self) -> list[Indices]:
        return np.array_split(np.arange(len(self.markers)), SHARES)


def _multiply_share(shared: tuple[Kinship, Floats, Indices], share: Indices) -> Floats:
    kinship, rows, left_out = shared
    total = np.zeros_like(rows)
    for positions in blocks(share, rows.shape[1]):
        block = kinship.standardised(positions)
        kept = (positions < left_out[:, :1]) | (positions >= left_out[:, 1:])
        total += ((rows @ block.T) * kept) @ block
    return total


def _gram_share(kinship: Kinship, share: Indices) -> Floats:
    block = kinship.adjustment.apply(kinship.standardised(share))
    return block.T @ block
