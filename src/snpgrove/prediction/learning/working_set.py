"""The variants that a trait's fits may use, held in memory.

All distinct variants are used if there is room. Otherwise an even spread of them carries the
polygenic signal, and each fit adds those that its own samples find strongest.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from snpgrove.association.quality import QualityControl
from snpgrove.cohort.filters import TASK_BYTES, USABLE
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.centring import allele_counts, centred, squared_lengths
from snpgrove.genotypes.source import GenotypeSource, blocks
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask
from snpgrove.numerics.jit import kernel
from snpgrove.numerics.thin_products import row_products
from snpgrove.prediction.variant_sums import widened

UNITS = 60  # to an allele in a byte, which keeps the calls of most polyploids whole
REDUNDANT_R_SQUARED = 0.98  # with the last variant that was kept
MOST_CELLS = 200_000_000  # of the even spread
SPREAD_SIZES = (4000, 40_000)  # its least and most variants, whatever the samples
MOST_PICKS = 1500  # of each fit
RIVALS = 5  # a pick is the strongest of this many neighbours
BLOCKS_PER_TASK = 8


@dataclass(frozen=True)
class WorkingSet:
    """The even spread comes first, and then the picks of the fits that see all samples."""

    variants: Indices  # in the cohort
    rows: Array  # padded bytes: UNITS × the allele count less its mean, or 0 if missing
    means: Floats
    call_rates: Floats
    chromosomes: Indices
    n_spread: int
    n_kept: int  # those that the final model may use
    n_searched: int


def spread_size(n_samples: int) -> int:
    return int(np.clip(MOST_CELLS // n_samples, *SPREAD_SIZES))


def distinct_variants(
    source: GenotypeSource, variants: Indices, quality: QualityControl, runner: Runner
) -> Indices:
    """Those that pass the filters, less any that all but repeats the one before it."""
    tasks = list(blocks(variants, source.n_samples))
    label = "Filtering variants"
    kept = runner.map(_distinct, (source, quality), tasks, label=label, task_bytes=TASK_BYTES)
    return np.concatenate(list(kept))


def strongest_variants(
    source: GenotypeSource, variants: Indices, residuals: Floats, runner: Runner
) -> list[Indices]:
    """For each row of residuals, from one pass. A row's picks do not depend on the other rows."""
    runs = list(blocks(variants, source.n_samples, small=True))
    tasks = [runs[at : at + BLOCKS_PER_TASK] for at in range(0, len(runs), BLOCKS_PER_TASK)]
    shared = source, residuals.astype(np.float32)
    found = runner.map(_strengths, shared, tasks, label="Screening", task_bytes=TASK_BYTES)
    picks = []
    for row in np.hstack(list(found)):
        peaks = np.flatnonzero(row >= maximum_filter1d(row, RIVALS))
        picks.append(np.sort(variants[peaks[np.argsort(-row[peaks], kind="stable")[:MOST_PICKS]]]))
    return picks


def read_rows(source: GenotypeSource, variants: Indices, runner: Runner) -> tuple[Array, Floats]:
    """The rows of a WorkingSet, and its means above its call rates."""
    rows = widened(np.broadcast_to(np.int8(0), (len(variants), source.n_samples)), np.int8)
    summaries = np.empty((2, len(variants)), np.float32)
    tasks = list(blocks(np.arange(len(variants)), source.n_samples))
    shared = source, variants
    pieces = runner.map(_as_rows, shared, tasks, label="Reading variants", task_bytes=TASK_BYTES)
    for run, (piece, summary) in zip(tasks, pieces, strict=True):
        rows[run, : source.n_samples], summaries[:, run] = piece, summary
    return rows, summaries


def _distinct(shared: tuple[GenotypeSource, QualityControl], variants: Indices) -> Indices:
    source, quality = shared
    block = source.read(variants)
    is_kept = quality.errors(block, variants) == USABLE
    _clear_repeats(centred(block), is_kept)
    return variants[is_kept]


def _strengths(shared: tuple[GenotypeSource, Floats], runs: list[Indices]) -> Floats:
    source, residuals = shared
    pieces = (centred(source.read(run)) for run in runs)
    return np.hstack(
        [row_products(residuals, rows) ** 2 / squared_lengths(rows) for rows in pieces]
    )


def _as_rows(shared: tuple[GenotypeSource, Indices], run: Indices) -> tuple[Array, Floats]:
    source, variants = shared
    block = source.read(variants[run])
    totals, observed = allele_counts(block)
    # A mean in whole units makes the bytes of calls exact.
    centres = np.rint(UNITS * totals / np.maximum(observed, 1)).astype(np.float32)
    rows = np.empty(block.shape, np.int8)
    _quantise(block, centres, rows)
    return rows, np.array([centres / UNITS, observed / block.shape[1]])


@kernel
def _clear_repeats(rows: Floats, is_kept: Mask) -> None:
    last, last_square = 0, 0.0
    for row in np.flatnonzero(is_kept):
        square = np.float64(np.dot(rows[row], rows[row]))
        shared = np.float64(np.dot(rows[row], rows[last])) ** 2
        if last_square and shared > REDUNDANT_R_SQUARED * square * last_square:
            is_kept[row] = False
        else:
            last, last_square = int(row), square


@kernel
def _quantise(block: Array, centres: Floats, rows: Array) -> None:
    for variant in range(len(block)):
        row, target, centre = block[variant], rows[variant], centres[variant]
        for sample in range(len(row)):
            value = np.float32(row[sample])
            units = np.rint(np.float32(UNITS) * value) - centre
            target[sample] = np.int32(units if value >= np.float32(0) else np.float32(0))
