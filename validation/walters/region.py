"""The real genotypes in which SNPs are embedded."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from snpgrove.cohort.assemble import load_cohort
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import ArraySource
from snpgrove.linkage.correlation import CentredSource
from snpgrove.linkage.subsets import build_subsets
from snpgrove.numerics.arrays import Array, Indices, evenly_spaced, random_stream
from snpgrove.option_checks import check_options
from snpgrove.simulate.walters import correlation_bound, places_between_blocks
from snpgrove.workflow.session import open_session

N_SAMPLES, N_VARIANTS = 2235, 3000  # as in the paper
SEED = 2012
FREQUENCIES = (0.05, 0.1, 0.2, 0.3, 0.5)
CELLS = [(m, r) for m in FREQUENCIES for r in (0.0, 0.3, 0.6)] + [(0.3, 0.9)]
# The work grows with k, and every sixth common SNP of these sequences keeps k near 40.
COMMON, THINNING = 0.05, 6


@dataclass(frozen=True)
class Region:
    calls: Array  # int8 (variants, samples), treated as one chromosome
    anchors: Indices  # one for each cell, and each able to serve any cell
    places: Indices  # for the three functional sets
    k: int  # what `--subsets auto` chooses here


def load_regions(data: Path) -> dict[str, Region]:
    """The region of each experiment. `dense` has the sequences as they are."""
    options = check_options(bfile=data / "cohorts" / "kg2504_hipster" / "kg2504_hipster")
    with open_session(options) as session:
        source = load_cohort(options, session.scratch, session.runner, with_traits=False).source
        samples = evenly_spaced(np.arange(source.n_samples), N_SAMPLES)
        calls = source.read(np.arange(source.n_variants)).take(samples, axis=1)
    thinned = _describe(_tiled(calls[minor_frequencies(calls) >= COMMON]))
    return {"null": thinned, "functional": thinned, "dense": _describe(calls)}


def _describe(calls: Array) -> Region:
    suitable = [all(correlation_bound(snp, m) >= r for m, r in CELLS) for snp in calls]
    anchors = evenly_spaced(np.flatnonzero(suitable), len(CELLS))
    centred, chromosomes = CentredSource(ArraySource(calls)), np.zeros(len(calls), np.int32)
    k = build_subsets(centred, np.arange(len(calls)), chromosomes, check_options(), Runner()).k
    return Region(calls, anchors, places_between_blocks(centred, chromosomes), k)


def _tiled(calls: Array) -> Array:
    """Thinned copies end to end. Each has its people in a new order, so LD stays within a copy."""
    rng = random_stream(SEED, "region")
    n_tiles = -(-N_VARIANTS // (len(calls) // THINNING))
    tiles = [rng.permutation(calls[i % THINNING :: THINNING], axis=1) for i in range(n_tiles)]
    return np.ascontiguousarray(np.vstack(tiles)[:N_VARIANTS])


def minor_frequencies(calls: Array) -> Array:
    frequencies = calls.mean(axis=1) / 2
    return np.minimum(frequencies, 1 - frequencies)
