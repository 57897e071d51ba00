"""A model's variants in some genotypes, and weighted sums of them.

Every sample's sum is taken in the same order, so it is the same whoever else is in the file.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from snpgrove.genotypes.source import GenotypeSource, Selection
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask
from snpgrove.numerics.jit import kernel
from snpgrove.numerics.thin_products import add_combinations
from snpgrove.prediction.parts import Placement

UNMATCHED = -1
STRIDE = 64  # rows are padded to a multiple of this, so that all samples take the vector path
COMPLETE = 0.98  # at a higher call rate, missing calls are too few to learn from
RUN = 32  # variants that are summed in float32


def widened(values: Array, dtype: type = np.float32) -> Array:
    """A vector or rows over the samples, padded with zeros."""
    count = values.shape[-1]
    result: Array = np.zeros((*values.shape[:-1], count + -count % STRIDE), dtype)
    result[..., :count] = values
    return result


def steady_product(weights: Floats, rows: Floats) -> Floats:
    """weights @ rows. BLAS would round a column according to its place."""
    return _combined(weights, widened(rows))[:, : rows.shape[1]]


@dataclass(frozen=True)
class Aligned:
    """Each array has an entry for each of the model's variants."""

    source: GenotypeSource
    rows: Indices  # in the source, or UNMATCHED
    is_swapped: Mask  # the source counts the model's REF
    means: Floats
    call_rates: Floats  # among the training samples

    def among(self, samples: Indices) -> "Aligned":
        return replace(self, source=Selection(self.source, samples))

    def values(self, variants: Indices, samples: int = 4096) -> Iterator[Floats]:
        """(variants, samples) for successive runs of samples: centred, with NaN where missing."""
        found = self.rows[variants] != UNMATCHED
        present = variants[found]
        block = self.source.read(self.rows[present])
        for start in range(0, self.source.n_samples, samples):
            piece = np.ascontiguousarray(block[:, start : start + samples])
            values = np.full((len(variants), piece.shape[1]), np.nan, np.float32)
            centred, called = self._centred(piece, present)[:, :, : piece.shape[1]]
            values[found] = np.where(called, centred, np.float32("nan"))
            yield values

    def stand_ins(self, variants: Indices) -> Floats:
        """What trees take a missing call for, centred; NaN where they should go both ways.

        In training it is the call nearest the mean. Where that was common the trees have learnt
        from it, as from the markers that do not segregate in a family, and must see it again.
        """
        means = self.means[variants]
        is_learnt = (self.call_rates[variants] < COMPLETE) & (self.rows[variants] != UNMATCHED)
        return np.where(is_learnt, np.ceil(means - np.float32(0.5)) - means, np.float32("nan"))

    def sums(self, variants: Indices, weights: Floats, shares: Floats) -> tuple[Floats, Floats]:
        """For each sample: weights @ centred values, and the sum of its called variants' shares."""
        totals = widened(np.zeros((len(weights) + 1, self.source.n_samples)), np.float64)
        for run, (centred, called) in self._runs(variants):
            totals[:-1] += _combined(weights[:, run], centred)
            totals[-1:] += _combined(shares[None, run], called)
        return totals[:-1, : self.source.n_samples], totals[-1, : self.source.n_samples]

    def place(self, placement: Placement) -> tuple[Floats, Floats, Floats]:
        """Coordinates, squared distances from the axes, and the shares of variants behind them."""
        scales, count = placement.scales[None], self.source.n_samples
        weights, shares = placement.loadings * scales, np.full(scales.shape, 1 / scales.size)
        totals = widened(np.zeros((len(weights) + 2, count)), np.float64)
        for run, (centred, is_called) in self._runs(placement.variants):
            totals[:-2] += _combined(weights[:, run], centred)
            totals[-2:-1] += _combined(scales[:, run] ** 2, centred**2)
            totals[-1:] += _combined(shares[:, run], is_called)
        coordinates, (squares, called) = totals[:-2, :count], totals[-2:, :count]
        share = np.where(called > 0, called, np.nan)
        along = sum((row**2 for row in coordinates), np.zeros(count))
        return coordinates, (squares - along / share) / share, called

    def _runs(self, variants: Indices) -> Iterator[tuple[Indices, Floats]]:
        places = np.flatnonzero(self.rows[variants] != UNMATCHED)
        for start in range(0, len(places), 8 * RUN):
            block = self.source.read(self.rows[variants[places[start : start + 8 * RUN]]])
            for first in range(0, len(block), RUN):
                run = places[start + first : start + first + RUN]
                yield run, self._centred(block[first : first + RUN], variants[run])

    def _centred(self, block: Array, variants: Indices) -> Floats:
        """(2, variants, padded samples): the values, then 1 for each call; 0 where missing."""
        result = np.empty((2, len(block), block.shape[1] + -block.shape[1] % STRIDE), np.float32)
        _centre(block, self.is_swapped[variants], self.means[variants], result)
        return result


def _combined(weights: Floats, rows: Floats) -> Floats:
    result = np.zeros((len(weights), rows.shape[1]), np.float32)
    add_combinations(result, weights, rows)
    return result


@kernel
def _centre(block: Array, is_swapped: Mask, means: Floats, result: Floats) -> None:
    zero, one = np.float32(0), np.float32(1)
    for variant in range(len(block)):
        row, values, called = block[variant], result[0, variant], result[1, variant]
        start, sign = (np.float32(2), -one) if is_swapped[variant] else (zero, one)
        mean = means[variant]
        for sample in range(len(row)):
            value = np.float32(row[sample])
            values[sample] = start + sign * value - mean if value >= zero else zero
            called[sample] = one if value >= zero else zero
        values[len(row) :], called[len(row) :] = 0, 0
