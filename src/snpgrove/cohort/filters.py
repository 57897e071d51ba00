"""Filters that need only the calls: --maf, --geno, --mind, --min-info, and constant variants."""

from typing import NamedTuple

import numpy as np

from snpgrove.cohort.sex_chromosomes import Inheritance
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.centring import allele_counts, centred, is_constant, squared_lengths
from snpgrove.genotypes.source import BLOCK_CELLS, GenotypeSource, Selection, blocks
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask, evenly_spaced
from snpgrove.options import Options

ERRCODES = (
    ".",
    "CONSTANT",
    "LOW_MAF",
    "HIGH_MISSING",
    "EXPLAINED_BY_COVARIATES",
    "LOW_INFO",
    "HWE",
    "HET_ARTEFACT",
)
USABLE, CONSTANT, LOW_MAF, HIGH_MISSING, EXPLAINED_BY_COVARIATES, LOW_INFO, HWE, HET_ARTEFACT = (
    range(len(ERRCODES))
)
# A share that equals its threshold passes, as in PLINK, whichever way it was rounded.
ROUNDING = 1e-12
TASK_BYTES = 8 * BLOCK_CELLS
# Markers for ancestry and kinship miss no more than this share of calls, unless most variants do.
MARKER_MISSING = 0.2
# The variants that show which samples have failed. Fewer than the first number show nothing.
PROBED_VARIANTS = (100, 2000)
COMPARED_SAMPLES = 200


class Thresholds(NamedTuple):
    """What a worker needs of the options, which may hold whole arrays."""

    maf: float
    geno: float


def variant_errors(
    block: Array, options: Options | Thresholds, possible: Indices | None = None
) -> Array:
    """Each variant's index in ERRCODES, as uint8. `possible` counts the samples that carry it."""
    totals, observed = allele_counts(block)
    frequency = totals / np.maximum(2 * observed, 1)
    missing = 1 - observed / (block.shape[1] if possible is None else np.maximum(possible, 1))
    codes = np.zeros(len(block), np.uint8)
    codes[np.minimum(frequency, 1 - frequency) < options.maf - ROUNDING] = LOW_MAF
    codes[missing > options.geno + ROUNDING] = HIGH_MISSING
    codes[is_constant(block) & (observed > 0)] = CONSTANT
    codes[observed == 0] = HIGH_MISSING
    return codes


def dosage_quality(block: Array, ploidy: int) -> Floats:
    """MaCH's r²: the dosages' variance over that of known genotypes. It is 1 for calls."""
    if block.dtype == np.int8:
        return np.ones(len(block))
    totals, observed = allele_counts(block)
    known = totals * (2 - totals / np.maximum(observed, 1)) / ploidy
    quality = squared_lengths(centred(block)) / np.maximum(known, ROUNDING)
    # Calls vary little where nearly all are heterozygous, as in hybrids.
    poor = np.flatnonzero(quality < 1)
    quality[poor[(block[poor] % 1 > 0).sum(axis=1) == 0]] = 1
    return quality


def advice(errcode: str) -> str:
    """What to make of a strong association at a variant that was skipped for this reason."""
    if errcode == "LOW_MAF":
        return "It is rare, so check its carriers' calls before you lower --maf."
    return "Its calls are suspect, so this is probably an artefact. Genotype it another way first."


def usable_variants(
    source: GenotypeSource, variants: Indices, options: Options, runner: Runner
) -> Indices:
    """Those of the variants that pass --maf and --geno on the source's samples."""
    return variants[np.isfinite(_missing_if_usable(source, variants, options, runner))]


def marker_variants(
    source: GenotypeSource, variants: Indices, options: Options, runner: Runner
) -> Indices:
    """The well-called ones among those, since shared gaps would pass for shared ancestry."""
    missing = _missing_if_usable(source, variants, options, runner)
    usable = missing[np.isfinite(missing)]
    best_quarter = np.quantile(usable, 0.25) if len(usable) else 0
    return variants[missing <= max(MARKER_MISSING, best_quarter) + ROUNDING]


def poorly_called_samples(
    source: GenotypeSource,
    scanned: Indices,
    inheritance: Inheritance,
    options: Options,
    runner: Runner,
) -> Mask:
    """The samples that --mind removes. Y, W and organelles do not count."""
    is_counted = ~(inheritance.is_haploid | inheritance.sex_limited)
    if options.mind == 1:
        return np.zeros(source.n_samples, np.bool_)
    if options.mind is None:
        probed = evenly_spaced(np.flatnonzero(is_counted), PROBED_VARIANTS[1])
        return _failed_samples(source, probed, runner)
    return missing_shares(source, scanned[is_counted[scanned]], runner) > options.mind + ROUNDING


def missing_shares(source: GenotypeSource, variants: Indices, runner: Runner) -> Array:
    """The share of these variants at which each sample has no call."""
    tasks = list(blocks(variants, source.n_samples))
    label = "Counting missing calls"
    observed = np.zeros(source.n_samples, np.int64)
    for counts in runner.map(_observed, source, tasks, label=label, task_bytes=TASK_BYTES):
        observed += counts
    return (len(variants) - observed) / max(len(variants), 1)


def _failed_samples(source: GenotypeSource, variants: Indices, runner: Runner) -> Mask:
    """Those with under half the median sample's calls, unless another has the same gaps.

    A smaller array, or a family's monomorphic markers, leaves the same gaps in several samples.
    """
    calls = len(variants) * (1 - missing_shares(source, variants, runner))
    failed = (calls < np.median(calls) / 2) & (len(variants) >= PROBED_VARIANTS[0])
    if len(suspects := np.flatnonzero(failed)):
        others = evenly_spaced(np.arange(len(suspects)), COMPARED_SAMPLES)
        tasks, shared = list(blocks(variants, len(suspects))), (Selection(source, suspects), others)
        both = np.zeros((len(others), len(suspects)), np.float32)
        for counts in runner.map(_called_in_both, shared, tasks, label="Comparing missing calls"):
            both += counts
        both[np.arange(len(others)), others] = 0
        either = calls[suspects[others], None] + calls[suspects] - both
        failed[suspects] = ~(both > either / 2).any(axis=0)
    return failed


def _missing_if_usable(
    source: GenotypeSource, variants: Indices, options: Options, runner: Runner
) -> Floats:
    """Each variant's share of missing calls, or infinity if it fails a filter."""
    shared = source, Thresholds(options.maf, options.geno)
    tasks = list(blocks(variants, source.n_samples))
    pieces = runner.map(_missing, shared, tasks, label="Filtering variants", task_bytes=TASK_BYTES)
    return np.concatenate([np.zeros(0), *pieces])


def _missing(shared: tuple[GenotypeSource, Thresholds], variants: Indices) -> Floats:
    source, thresholds = shared
    block = source.read(variants)
    shares = 1 - allele_counts(block)[1] / source.n_samples
    return np.where(variant_errors(block, thresholds) == USABLE, shares, np.inf)


def _observed(source: GenotypeSource, variants: Indices) -> Array:
    return (source.read(variants) >= 0).sum(axis=0, dtype=np.int32)


def _called_in_both(shared: tuple[GenotypeSource, Indices], variants: Indices) -> Floats:
    source, others = shared
    is_called = (source.read(variants) >= 0).astype(np.float32)
    return is_called[:, others].T @ is_called
