"""Turn feature values into small bin numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from snpgrove.execution.runner import Runner
from snpgrove.numerics.arrays import Array, Floats, Indices
from snpgrove.numerics.jit import kernel, routine
from snpgrove.numerics.lanes import TILE_BYTES, as_bits, load, trailing_zeros, transpose_tile

ONE_THREAD = Runner()
MAX_BINS = 255
BLOCK_VALUES = 1 << 18  # binned at a time
FEWEST_BLOCK_FEATURES = 64  # fills a cache line of an int8 array of (samples, features)
BAND = 64  # samples transposed together, so that whole cache lines are written
MOST_SWEEPS = 32  # up to this many edges, a vector pass for each beats a search
SIDE = 16  # of a square that holds a feature's edges, followed by the last of each row
GAPS_IN_RANGE = 8  # a wide gap is an eighth of the range, outliers aside
OUTLIER_SHARE = 0.01  # at each end
FEW = 16  # whole numbers in so short a range are looked for one by one, with no sorting


@dataclass(frozen=True)
class Binned:
    """Features as bin numbers. A value is in the first bin whose edge is not below it."""

    codes: Array  # (features, samples) uint8
    sizes: Indices  # (features,) int32, the bins in use, none of them empty
    edges: Floats  # (features, bins) float32, each bin's upper edge; infinite from the last on
    means: Floats  # (features, bins) float32, each bin's mean value

    def take(self, features: Indices | slice) -> "Binned":
        """These features only, in this order."""
        return Binned(*(array[features] for array in vars(self).values()))


def bin_columns(
    values: Array, max_bins: int, cuts: Floats | None = None, *, runner: Runner = ONE_THREAD
) -> Binned:
    """Bin (features, samples) values, int8 or float32, none of them missing.

    A feature with at most `max_bins` distinct values gets a bin for each. Any other is first cut
    at its row of `cuts` (NaN for none), and the pieces share the remaining bins by quantiles.
    Without `cuts`, it is first cut at any wide gap, such as lies between clusters of dosages.
    """
    if not 2 <= max_bins <= MAX_BINS:
        raise ValueError(f"max_bins must be from 2 to {MAX_BINS}, not {max_bins}")
    shared = values, max_bins, cuts
    binned, parts = _unfilled(values, max_bins), _blocks(values)
    blocks = runner.map(_bin_block, shared, parts, label="Binning")
    for part, block in zip(parts, blocks, strict=True):
        binned.codes[part], binned.sizes[part] = block.codes, block.sizes
        binned.edges[part], binned.means[part] = block.edges, block.means
    return binned


def encode(values: Array, edges: Floats) -> Array:
    """The codes of new (features, samples) values, by the edges of an earlier binning."""
    codes = np.empty(values.shape, np.uint8)
    for part in _blocks(values):
        _encode(
            _in_rows(values[part]).astype(np.float32, copy=False),
            edges[part],
            _square(),
            codes[part],
        )
    return codes


def _blocks(values: Array) -> list[slice]:
    step = max(FEWEST_BLOCK_FEATURES, BLOCK_VALUES // values.shape[1])
    return [slice(start, start + step) for start in range(0, len(values), step)]


def _unfilled(values: Array, max_bins: int) -> Binned:
    edges = np.full((len(values), max_bins), np.inf, np.float32)
    sizes = np.empty(len(values), np.int32)
    return Binned(np.empty(values.shape, np.uint8), sizes, edges, np.zeros(edges.shape, np.float32))


def _bin_block(shared: tuple[Array, int, Floats | None], part: slice) -> Binned:
    values, max_bins, cuts = shared
    block = _in_rows(values[part])
    binned = _unfilled(block, max_bins)
    if block.dtype == np.int8 and int(block.max()) - int(block.min()) < min(max_bins, FEW):
        _bin_few(block, binned.codes, binned.sizes, binned.edges, binned.means)
    else:
        block, scratch = block.astype(np.float32, copy=False), np.empty((2, max_bins + 1), np.int64)
        ordered = np.sort(block)
        if not np.isfinite(ordered[:, [0, -1]]).all():
            raise ValueError("values to bin must be finite, with none missing")
        first = _wide_gaps(ordered) if cuts is None else np.array(cuts[part], np.float32, order="C")
        _place_edges(ordered, np.sort(first), scratch, binned.sizes, binned.edges, binned.means)
        _encode(block, binned.edges, _square(), binned.codes)
    return binned


def _wide_gaps(ordered: Floats) -> Floats:
    """The values just below each row's wide gaps, then NaN. Outliers make no gap and hide none."""
    tail = int(OUTLIER_SHARE * ordered.shape[1])
    cuts = np.full((len(ordered), GAPS_IN_RANGE), np.nan, np.float32)
    _find_gaps(ordered, tail, cuts)
    return cuts


def _square() -> Floats:
    return np.empty((SIDE + 1) * SIDE, np.float32)


def _in_rows(block: Array) -> Array:
    """A C-ordered copy. Columns of a wide array are gathered first, to transpose in the cache."""
    gathered = block.astype(np.int8 if block.dtype == np.int8 else np.float32, order="K")
    if gathered.flags.c_contiguous:
        return gathered
    rows = np.empty(block.shape, gathered.dtype)
    _transpose(gathered.T, TILE_BYTES // gathered.itemsize, rows)
    return rows


@kernel
def _transpose(source: Array, side: int, target: Array) -> None:
    height, width = source.shape
    tiled_height, tiled_width = height - height % side, width - width % side
    for band in range(0, tiled_height, BAND):
        for column in range(0, tiled_width, side):
            for row in range(band, min(band + BAND, tiled_height), side):
                transpose_tile(source, row, column, target)
    for row in range(height):
        for column in range(tiled_width if row < tiled_height else 0, width):
            target[column, row] = source[row, column]


@kernel
def _bin_few(values: Array, codes: Array, sizes: Array, edges: Array, means: Array) -> None:
    for feature in range(len(values)):
        row, out = values[feature], codes[feature]
        low = high = row[0]
        for sample in range(len(row)):
            low, high, out[sample] = min(low, row[sample]), max(high, row[sample]), 0
        means[feature, 0], size = low, 1
        for number in range(low + 1, high + 1):
            value, found = np.int8(number), False
            for sample in range(len(row)):
                found |= row[sample] == value
            if found:
                for sample in range(len(row)):
                    out[sample] += row[sample] >= value
                edges[feature, size - 1] = (means[feature, size - 1] + value) / 2
                means[feature, size] = value
                size += 1
        sizes[feature] = size


@kernel
def _encode(values: Array, edges: Array, square: Array, codes: Array) -> None:
    """Few edges take a vector pass each. Many are searched in `square`, by row and then column."""
    for feature in range(len(values)):
        row, out = values[feature], codes[feature]
        used = edges[feature][: _count_below(edges[feature], np.float32(np.inf))]
        if len(used) <= MOST_SWEEPS:
            for sample in range(len(row)):
                out[sample] = 0
            for edge in used:
                for sample in range(len(row)):
                    out[sample] += np.uint8(row[sample] > edge)
            continue
        for place in range(SIDE * SIDE):
            edge = used[place] if place < len(used) else np.float32(np.inf)
            square[place] = square[SIDE * SIDE + place // SIDE] = edge
        row_ends = load(square, SIDE * SIDE, SIDE)
        for sample in range(len(row)):
            start = SIDE * trailing_zeros(~as_bits(row[sample] > row_ends))
            out[sample] = start + trailing_zeros(~as_bits(row[sample] > load(square, start, SIDE)))


@kernel
def _find_gaps(ordered: Array, tail: int, cuts: Array) -> None:
    for feature in range(len(ordered)):
        row, found = ordered[feature, tail : ordered.shape[1] - tail], 0
        wide, place = (np.float64(row[-1]) - row[0]) / GAPS_IN_RANGE, 0
        while place < len(row) - 1 and found < GAPS_IN_RANGE:
            reach = _count_up_to(row, np.float32(row[place] + wide)) - 1
            if reach == place:
                cuts[feature, found] = row[place]
                found += 1
            place = max(reach, place + 1)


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
            end = ends[code]
            means[feature, code] = _sum(row[start:end]) / (end - start)
            if end < len(row):
                middle = np.float32(0.5 * row[end - 1] + 0.5 * row[end])
                edges[feature, code] = middle if middle < row[end] else row[end - 1]
            start = end


@routine
def _sum(values: Array) -> float:
    """In four strands, so that an addition does not wait for the one before."""
    first = second = third = fourth = 0.0
    for four in range(len(values) // 4):
        first, second = first + values[4 * four], second + values[4 * four + 1]
        third, fourth = third + values[4 * four + 2], fourth + values[4 * four + 3]
    for value in values[len(values) // 4 * 4 :]:
        first += value
    return first + second + third + fourth


@routine
def _count_up_to(row: Array, value: Any) -> int:
    return _count_below(row, np.nextafter(value, np.float32(np.inf)))


@routine
def _count_below(row: Array, value: Any) -> int:
    """How many of the sorted float32 values are below this one."""
    low, length = 0, len(row)
    while length > 1:
        half = length >> 1
        low += half * (row[np.uint64(low + half)] < value)
        length -= half
    return low + (row[low] < value)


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
