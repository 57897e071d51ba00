"""Thinning variants until no two nearby ones are in strong LD."""

import numpy as np

from snpgrove.execution.runner import Runner
from snpgrove.linkage.correlation import (
    FloatSource,
    banded_correlations,
    stretch_bytes,
    stretch_length,
)
from snpgrove.linkage.kernels import drop_linked
from snpgrove.numerics.arrays import Indices, Mask


def prune(
    source: FloatSource,
    variants: Indices,
    chromosomes: Indices,
    runner: Runner,
    *,
    window: int,
    r_squared: float,
) -> Indices:
    """The variants left when each one kept removes those of the next `window` above `r_squared`.

    `variants` are sorted indices, and `chromosomes` has a code for every variant of the source.
    Variants with no variance are removed too.
    """
    length = stretch_length(source.n_samples, window)
    starts = range(0, len(variants), length)
    stretches = [variants[start : start + length + window] for start in starts]
    bands = runner.map(
        _linked_pairs,
        (source, length, window, r_squared),
        [(stretch, chromosomes[stretch]) for stretch in stretches],
        label="Pruning by LD",
        task_bytes=stretch_bytes(source.n_samples, window),
    )
    kept = np.ones(len(variants) + window, np.bool_)
    for start, linked in zip(starts, bands, strict=True):
        drop_linked(linked, kept[start:])
    return variants[kept[: len(variants)]]


def _linked_pairs(
    shared: tuple[FloatSource, int, int, float], task: tuple[Indices, Indices]
) -> Mask:
    source, length, window, r_squared = shared
    variants, chromosomes = task
    n_heads = min(length, len(variants))
    band = banded_correlations(source.read(variants), chromosomes, window, n_heads)
    linked = band**2 > r_squared
    linked[:, 0] = band[:, 0] > 0
    return linked
