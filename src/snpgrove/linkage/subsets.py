"""Overlapping subsets of variants in approximate linkage equilibrium (Walters et al. 2012, 2.2).

Variants are shuffled in blocks of b. Subset z takes every k-th variant from the z-th as an anchor,
and each gap between anchors gains variants that exceed |r| = t neither with the two anchors nor
with each other. All this is done s times.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from snpgrove.execution.runner import Runner
from snpgrove.linkage.block_length import block_length
from snpgrove.linkage.correlation import (
    FloatSource,
    banded_correlations,
    chance_correlation,
    stretch_bytes,
    stretch_length,
)
from snpgrove.linkage.kernels import fill_gaps, neighbours
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask, random_stream
from snpgrove.options import Options

logger = logging.getLogger(__name__)

PUBLISHED_THRESHOLD = 0.1
# Under `auto`, the most variants that a gap gains, and the most gaps that gain one variant.
MOST_ADDED = 2


@dataclass(frozen=True)
class Subsets:
    """Which variants each subset holds. Variants are named by their indices in the source."""

    variants: Indices  # those that were divided, sorted
    bits: Array  # uint8 (subsets, variants / 8): the memberships, as `np.packbits` packs them
    times_held: Indices  # for every variant of the source
    linkage: Floats  # likewise: the sum of r-squared with neighbours, less chance; NaN if unknown
    k: int
    s: int
    b: int
    t: float

    @property
    def n_subsets(self) -> int:
        return len(self.bits)

    def members(self, subset: int, start: int = 0, stop: int | None = None) -> Indices:
        """The subset's variants within [start, stop), sorted."""
        bounds = np.array([start, len(self.times_held) if stop is None else stop])
        low, high = self.variants.searchsorted(bounds.astype(self.variants.dtype))
        held = np.unpackbits(self.bits[subset, low // 8 : (high + 7) // 8]).view(np.bool_)
        return self.variants[low:high][held[low % 8 :][: high - low]]

    def holds(self, variants: Indices) -> Mask:
        """(subsets, variants), for variants among those that were divided."""
        places = self.variants.searchsorted(variants.astype(self.variants.dtype))
        return self.bits[:, places // 8] & (128 >> places % 8).astype(np.uint8) > 0

    def counts(self, variants: Indices) -> Indices:
        """How many subsets hold each of these variants."""
        return self.times_held[variants]


@dataclass(frozen=True)
class _Rules:
    k: int
    s: int
    b: int
    t: float
    bounded: bool
    seed: int

    @property
    def width(self) -> int:
        """How far apart on the map two variants can be that the shuffle leaves k apart."""
        return self.k + 2 * (self.b - 1)


@dataclass(frozen=True)
class _Stretch:
    """One task: the gaps whose left anchors are at places [start, stop) among the variants."""

    start: int
    stop: int
    origin: int  # the place of the first of `variants`, which reach past both ends
    variants: Indices
    chromosomes: Indices
    orders: Indices  # (s, places from start to stop + k): the shuffles, as indices of `variants`
    run_start: int  # the place from which anchors are counted


def build_subsets(
    source: FloatSource, variants: Indices, chromosomes: Indices, options: Options, runner: Runner
) -> Subsets:
    """Divide the sorted `variants`. `chromosomes` has a code for every variant of the source."""
    times_held = np.zeros(len(chromosomes), np.int32)
    linkage = np.full(len(chromosomes), np.nan, np.float32)
    if options.subsets == "off" or len(variants) == 0:
        times_held[variants] = 1
        bits = np.packbits(np.ones((1, len(variants)), np.bool_), axis=1)
        return Subsets(variants, bits, times_held, linkage, k=1, s=1, b=1, t=1.0)

    rules = _resolve_rules(source, variants, chromosomes, options, runner)
    stretches = list(_stretches(variants, chromosomes[variants], rules, source.n_samples))
    outcomes = runner.map(
        _divide_stretch,
        (source, rules),
        stretches,
        label="Building LD subsets",
        task_bytes=stretch_bytes(source.n_samples, rules.width),
    )
    bits = np.zeros((rules.s * rules.k, (len(variants) + 7) // 8), np.uint8)
    linkage[variants] = 0
    for stretch, (packed, sums) in zip(stretches, outcomes, strict=True):
        bits[:, stretch.origin // 8 :][:, : packed.shape[1]] |= packed
        linkage[stretch.variants] += sums
    counts = np.zeros(len(variants), np.int32)
    for subset in bits:
        counts += np.unpackbits(subset, count=len(variants))
    times_held[variants] = counts
    logger.info(
        f"LD subsets: {len(bits):,} (k {rules.k}, s {rules.s}, b {rules.b}, t {rules.t:.3g}); "
        f"a variant is in {counts.mean():.1f} on average and {counts.max():,} at most."
    )
    return Subsets(variants, bits, times_held, linkage, rules.k, rules.s, rules.b, rules.t)


def _resolve_rules(
    source: FloatSource, variants: Indices, chromosomes: Indices, options: Options, runner: Runner
) -> _Rules:
    b, t, bounded = options.subset_block, options.subset_r, options.subsets == "auto"
    if t is None:
        t = max(PUBLISHED_THRESHOLD, chance_correlation(source.n_samples))
    if bounded:
        # The paper's rule: k - 2b must exceed the length of the blocks.
        k = min(block_length(source, variants, chromosomes, runner) + 2 * b + 1, len(variants))
    else:
        k = int(options.subsets)
    return _Rules(k, options.subset_rounds, b, t, bounded, options.seed)


def _stretches(
    variants: Indices, codes: Indices, rules: _Rules, n_samples: int
) -> Iterator[_Stretch]:
    edges = np.concatenate([[0], np.flatnonzero(np.diff(codes)) + 1, [len(codes)]])
    orders = _shuffles(edges, rules)
    length = stretch_length(n_samples, rules.width)
    # The paper counts anchors afresh on each chromosome, which crowds short contigs into the
    # first subsets. Under `auto` the count runs on through the genome.
    runs = [(0, len(codes))] if rules.bounded else pairwise(edges.tolist())
    for run_start, run_stop in runs:
        for start in range(run_start, run_stop, length):
            stop = min(start + length, run_stop)
            origin = max(start - rules.b, run_start)
            reach = slice(origin, min(stop + rules.width, run_stop))
            shuffled = orders[:, start : min(stop + rules.k, run_stop)] - origin
            yield _Stretch(start, stop, origin, variants[reach], codes[reach], shuffled, run_start)


def _shuffles(edges: Indices, rules: _Rules) -> Indices:
    """For each round, all places in an order that is random within each block of b."""
    places = np.arange(edges[-1])
    block_starts = places - (places - np.repeat(edges[:-1], np.diff(edges))) % rules.b
    jitter = random_stream(rules.seed, "subset shuffles").random((rules.s, len(places)))
    return np.argsort(block_starts + jitter / 2, axis=1, kind="stable")


def _divide_stretch(shared: tuple[FloatSource, _Rules], stretch: _Stretch) -> tuple[Array, Floats]:
    """The stretch's memberships, packed in step with the whole's bytes, and its sums of LD."""
    source, rules = shared
    band = banded_correlations(source.read(stretch.variants), stretch.chromosomes, rules.width)
    noise = 1 / max(source.n_samples - 1, 1)
    first, stop = stretch.start - stretch.origin, stretch.stop - stretch.origin
    linked, sums = neighbours(band, stretch.chromosomes, float(rules.t), noise, first, stop)

    rng = random_stream(rules.seed, "subset gaps", stretch.start)
    n_gaps = stretch.stop - stretch.start
    # A run begins with gaps that have no left anchor.
    first_gap = -rules.k if stretch.start == stretch.run_start else 0
    held = np.zeros((rules.s, rules.k, len(band)), np.bool_)
    for order, marks in zip(stretch.orders, held, strict=True):
        # A bound holds across tasks only if each adds none but its own variants.
        n_candidates, most_added = (n_gaps, MOST_ADDED) if rules.bounded else (len(order), rules.k)
        fill_gaps(linked, order.copy(), first_gap, n_gaps, n_candidates, most_added, rng, marks)
    by_subset = np.roll(held, stretch.start - stretch.run_start, axis=1).reshape(-1, len(band))
    return np.packbits(np.pad(by_subset, [(0, 0), (stretch.origin % 8, 0)]), axis=1), sums
