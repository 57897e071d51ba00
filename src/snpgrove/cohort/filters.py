"""Filters that depend on the calls: --maf, --geno, --mind, and constant variants."""

from typing import NamedTuple

import numpy as np

from snpgrove.cohort.sex_chromosomes import Inheritance
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.centring import allele_counts, is_constant
from snpgrove.genotypes.source import BLOCK_CELLS, GenotypeSource, blocks
from snpgrove.numerics.arrays import Array, Indices, Mask
from snpgrove.options import Options

ERRCODES = (".", "CONSTANT", "LOW_MAF", "HIGH_MISSING", "EXPLAINED_BY_COVARIATES")
USABLE, CONSTANT, LOW_MAF, HIGH_MISSING, EXPLAINED_BY_COVARIATES = range(len(ERRCODES))
# A share that equals its threshold passes, as in PLINK, whichever way it was rounded.
ROUNDING = 1e-12
TASK_BYTES = 8 * BLOCK_CELLS


class Thresholds(NamedTuple):
    """What a worker needs of the options, which may hold whole arrays."""

    maf: float
    geno: float


def variant_errors(block: Array, options: Options | Thresholds) -> Array:
    """Each variant's index in ERRCODES, as uint8."""
    totals, observed = allele_counts(block)
    frequency = totals / np.maximum(2 * observed, 1)
    codes = np.zeros(len(block), np.uint8)
    codes[np.minimum(frequency, 1 - frequency) < options.maf - ROUNDING] = LOW_MAF
    codes[1 - observed / block.shape[1] > options.geno + ROUNDING] = HIGH_MISSING
    codes[is_constant(block) & (observed > 0)] = CONSTANT
    codes[observed == 0] = HIGH_MISSING
    return codes


def usable_variants(
    source: GenotypeSource, variants: Indices, options: Options, runner: Runner
) -> Indices:
    """Those of the variants that pass the filters on the source's samples."""
    shared = source, Thresholds(options.maf, options.geno)
    tasks = list(blocks(variants, source.n_samples))
    kept = runner.map(_usable, shared, tasks, label="Filtering variants", task_bytes=TASK_BYTES)
    return np.concatenate([variants[:0], *kept])


def poorly_called_samples(
    source: GenotypeSource,
    scanned: Indices,
    inheritance: Inheritance,
    options: Options,
    runner: Runner,
) -> Mask:
    """The samples that --mind removes. Y, W and organelles do not count."""
    if options.mind is None:
        return np.zeros(source.n_samples, np.bool_)
    counted = scanned[~(inheritance.is_haploid | inheritance.sex_limited)[scanned]]
    return missing_shares(source, counted, runner) > options.mind + ROUNDING


def missing_shares(source: GenotypeSource, variants: Indices, runner: Runner) -> Array:
    """The share of these variants at which each sample has no call."""
    tasks = list(blocks(variants, source.n_samples))
    label = "Counting missing calls"
    observed = np.zeros(source.n_samples, np.int64)
    for counts in runner.map(_observed, source, tasks, label=label, task_bytes=TASK_BYTES):
        observed += counts
    return (len(variants) - observed) / max(len(variants), 1)


def _usable(shared: tuple[GenotypeSource, Thresholds], variants: Indices) -> Indices:
    source, thresholds = shared
    return variants[variant_errors(source.read(variants), thresholds) == USABLE]


def _observed(source: GenotypeSource, variants: Indices) -> Array:
    return (source.read(variants) >= 0).sum(axis=0, dtype=np.int32)
