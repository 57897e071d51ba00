"""Allowing for LD among nearby variants, by thinning them or by scoring it."""

from collections.abc import Iterator

import numpy as np

from snpgrove.execution.runner import Runner
from snpgrove.linkage.correlation import (
    FloatSource,
    banded_correlations,
    stretch_bytes,
    stretch_length,
)
from snpgrove.linkage.kernels import drop_linked
from snpgrove.numerics.arrays import Floats, Indices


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
    kept = np.ones(len(variants) + window, np.bool_)
    for start, squares in _bands(source, variants, chromosomes, runner, window):
        linked = squares > r_squared
        linked[:, 0] = squares[:, 0] > 0
        drop_linked(linked, kept[start:])
    return variants[kept[: len(variants)]]


def linkage_scores(
    source: FloatSource, variants: Indices, chromosomes: Indices, runner: Runner, *, window: int
) -> Floats:
    """1 plus each variant's sum of r² with those within `window` on either side."""
    scores = np.ones(len(variants) + window)
    for start, squares in _bands(source, variants, chromosomes, runner, window):
        scores[start : start + len(squares)] += squares[:, 1:].sum(axis=1)
        for lag in range(1, window + 1):
            scores[start + lag : start + lag + len(squares)] += squares[:, lag]
    return scores[: len(variants)]


def _bands(
    source: FloatSource, variants: Indices, chromosomes: Indices, runner: Runner, window: int
) -> Iterator[tuple[int, Floats]]:
    """Each stretch's first place among the variants, and its band of r²."""
    length = stretch_length(source.n_samples, window)
    starts = range(0, len(variants), length)
    stretches = [variants[start : start + length + window] for start in starts]
    bands = runner.map(
        _squared_correlations,
        (source, length, window),
        [(stretch, chromosomes[stretch]) for stretch in stretches],
        label="Measuring LD",
        task_bytes=stretch_bytes(source.n_samples, window),
    )
    return zip(starts, bands, strict=True)


def _squared_correlations(
    shared: tuple[FloatSource, int, int], task: tuple[Indices, Indices]
) -> Floats:
    source, length, window = shared
    variants, chromosomes = task
    n_heads = min(length, len(variants))
    return banded_correlations(source.read(variants), chromosomes, window, n_heads) ** 2
