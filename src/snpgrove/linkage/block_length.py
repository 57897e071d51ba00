"""The length of the data's LD blocks, in place of a look at Haploview."""

import numpy as np

from snpgrove.execution.runner import Runner
from snpgrove.linkage.correlation import (
    FloatSource,
    banded_correlations,
    chance_correlation,
    stretch_bytes,
)
from snpgrove.numerics.arrays import Indices, evenly_spaced

# The cost of building subsets grows with k, so longer blocks are treated as this long.
LONGEST_BLOCK = 240
N_PROBES = 32
PROBE_VARIANTS = 64
STRONG_CORRELATION = 0.5
# Blocks end at the distance where no more than this share of pairs is still in strong LD.
STRAY_SHARE = 0.01
# Pooling a few distances keeps one chance dip from ending the blocks early.
POOLED_LAGS = 8


def block_length(
    source: FloatSource, variants: Indices, chromosomes: Indices, runner: Runner
) -> int:
    """The distance, in variants, that strong LD seldom spans, from probes across the genome."""
    starts = evenly_spaced(np.arange(0, len(variants), PROBE_VARIANTS), N_PROBES)
    probes = [variants[start : start + PROBE_VARIANTS + LONGEST_BLOCK] for start in starts]
    counts = runner.map(
        _strong_pairs,
        source,
        [(probe, chromosomes[probe]) for probe in probes],
        label="Measuring LD blocks",
        task_bytes=stretch_bytes(source.n_samples, LONGEST_BLOCK),
    )
    by_lag = np.sum(list(counts), axis=0)
    n_varying = by_lag[0]
    pooled = np.convolve(by_lag[1:], np.ones(POOLED_LAGS), "valid") / POOLED_LAGS
    ended = np.flatnonzero(pooled <= STRAY_SHARE * n_varying)
    return int(ended[0]) + 1 if len(ended) else LONGEST_BLOCK


def _strong_pairs(source: FloatSource, task: tuple[Indices, Indices]) -> Indices:
    variants, chromosomes = task
    n_heads = min(PROBE_VARIANTS, len(variants))
    band = banded_correlations(source.read(variants), chromosomes, LONGEST_BLOCK, n_heads)
    strong = max(STRONG_CORRELATION, chance_correlation(source.n_samples))
    return (np.abs(band) > strong).sum(axis=0)
