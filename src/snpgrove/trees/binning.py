"""Turn feature values into small bin numbers."""

from dataclasses import dataclass

import numpy as np

from snpgrove.arrays import Array, Floats, Indices
from snpgrove.jit import kernel
from snpgrove.trees.routines import routine

MAX_BINS = 255
BLOCK_VALUES = 1 << 18  # sorted at a time


@dataclass(frozen=True)
class Binned:
    """Features as bin numbers. A value is in the first bin whose edge is not below it."""

    codes: Array  # (features, samples) uint8
    sizes: Indices  # (features,) int32, the bins in use, none of them empty
    edges: Floats  # (features, bins) float32, each bin's upper edge; infinite from the last on
    means: Floats  # (features, bins) float32, each bin's mean value

    def take(self, features: Indices | slice) -> "Binned":
        """These features only, in this order."""
        arrays = self.codes, self.sizes, self.edges, self.means
        return Binned(*(np.ascontiguousarray(array[features]) for array in arrays))


def bin_columns(values: Array, max_bins: int, cuts: Floats | None = None) -> Binned:
    """Bin (features, samples) values, int8 or float32, none of them missing.

    A feature with at most `max_bins` distinct values gets a bin for each. Any other is first cut
    at its row of `cuts` (NaN for none), and the pieces share the remaining bins by quantiles.
    """
    if not 2 <= max_bins <= MAX_BINS:
        raise ValueError(f"max_bins must be from 2 to {MAX_BINS}, not {max_bins}")
    features, samples = values.shape
    cuts = np.empty((features, 0), np.float32) if cuts is None else cuts
    cuts = np.sort(np.ascontiguousarray(cuts, np.float32))
    codes = np.empty((features, samples), np.uint8)
    sizes = np.empty(features, np.int32)
    edges = np.full((features, max_bins), np.inf, np.float32)
    means = np.zeros((features, max_bins), np.float32)
    step = max(1, BLOCK_VALUES // samples)
    for start in range(0, features, step):
        part = slice(start, start + step)
        block = np.ascontiguousarray(values[part], np.float32)
        ends = np.empty((2, max_bins + 1), np.int64)
        _place_edges(np.sort(block), cuts[part], ends, sizes[part], edges[part], means[part])
        _encode(block, edges[part], codes[part])
    return Binned(codes, sizes, edges, means)


@kernel
def _encode(values: Array, edges: Array, codes: Array) -> None:
    for feature in range(len(values)):
        row, out = values[feature], codes[feature]
        for sample in range(len(row)):
            out[sample] = 0
        for edge in edges[feature]:
            if edge == np.inf:
                break
            for sample in range(len(row)):
                out[sample] += np.uint8(row[sample] > edge)


@kernel
def _place_edges(
    ordered: Array, cuts: Array, scratch: Array, sizes: Array, edges: Array, means: Array
) -> None:
    ends = scratch[0]
    for feature in range(len(ordered)):
        row = ordered[feature]
        size = _value_ends(row, edges.shape[1], ends)
        if size > edges.shape[1]:
            size = _quantile_ends(row, cuts[feature], edges.shape[1], scratch[1], ends)
        sizes[feature] = size
        start = 0
        for code in range(size):
            end, total = ends[code], 0.0
            for place in range(start, end):
                total += row[place]
            means[feature, code] = total / (end - start)
            if end < len(row):
                middle = np.float32(0.5 * row[end - 1] + 0.5 * row[end])
                edges[feature, code] = middle if middle < row[end] else row[end - 1]
            start = end


@routine
def _count_up_to(row: Array, value: float) -> int:
    """How many of the sorted values are not above this one."""
    low, high = 0, len(row)
    while low < high:
        middle = (low + high) // 2
        if row[middle] <= value:
            low = middle + 1
        else:
            high = middle
    return low


@routine
def _value_ends(row: Array, max_bins: int, ends: Array) -> int:
    """Where each run of equal values ends. Stops once there are more runs than bins."""
    size = end = 0
    while end < len(row) and size <= max_bins:
        end = _count_up_to(row, row[end])
        ends[size] = end
        size += 1
    return size


@routine
def _quantile_ends(row: Array, cuts: Array, max_bins: int, stops: Array, ends: Array) -> int:
    pieces = last = 0
    for cut in cuts:
        stop = _count_up_to(row, cut)
        if last < stop < len(row) and pieces < max_bins - 1:
            stops[pieces] = last = stop
            pieces += 1
    stops[pieces] = len(row)
    size = start = 0
    for piece in range(pieces + 1):
        stop = stops[piece]
        spare = max_bins - size - (pieces + 1 - piece)
        limit = size + 1 + int(spare * (stop - start) / (len(row) - start) + 0.5)
        while start < stop:
            bins = limit - size
            value = row[start + (stop - start - 1) // bins]
            end = _count_up_to(row, value)
            if end == stop and bins > 1 and value > row[start]:
                while row[end - 1] == value:  # a long last run gets its own bin
                    end -= 1
            ends[size] = start = end
            size += 1
    return size
