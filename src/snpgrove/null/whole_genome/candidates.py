"""One pass over the genome for the variants that the model may use, chosen anew in each fold."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from snpgrove.cohort.filters import TASK_BYTES, USABLE, Thresholds, variant_errors
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import GenotypeSource, blocks
from snpgrove.null.codings import centred_codings, inner_products
from snpgrove.null.subspaces import N_AXES
from snpgrove.null.whitening import Whitener
from snpgrove.numerics.arrays import Floats, Indices, Mask
from snpgrove.numerics.thin_products import row_products

# A variant competes only if it is the best in this share of the genome around it. So a locus in
# long LD offers few variants, and LD does not decide what the model picks.
NEIGHBOURHOOD = 1 / 800
MOST_PER_FIT = (160, 24)  # by the additive code, and by the dominance deviation
MOST_CELLS = 1 << 23  # of one fit's candidates, which bounds their memory in a biobank
BLOCKS_PER_TASK = 8


@dataclass(frozen=True)
class Candidates:
    variants: Indices  # sorted
    chosen: Mask  # (2, fits, variants): for its additive code, and for its dominance deviation
    n_searched: int


@dataclass(frozen=True)
class _CandidateSearch:
    source: GenotypeSource
    whitener: Whitener
    thresholds: Thresholds
    probes: Floats  # each fit's outcome, whitened once more; then the whitener's directions


def find_candidates(
    source: GenotypeSource,
    whitener: Whitener,
    outcomes: Floats,
    pool: Indices,
    thresholds: Thresholds,
    runner: Runner,
) -> Candidates:
    """`outcomes` has a whitened row for each fit, with zeros for the samples that it holds out."""
    rough = _rough(whitener)
    # In the trait's own units, the squares could leave the range of float32.
    outcomes = outcomes / max(outcomes.std(), 1e-300)
    probes = np.vstack([whitener.shrink(outcomes), rough.directions], dtype=np.float32)
    runs = list(blocks(pool, source.n_samples, small=True))
    tasks = [
        runs[start : start + BLOCKS_PER_TASK] for start in range(0, len(runs), BLOCKS_PER_TASK)
    ]
    search = _CandidateSearch(source, rough, thresholds, probes)
    found = runner.map(_search, search, tasks, label="Whole-genome model", task_bytes=TASK_BYTES)
    gains = np.concatenate(list(found), axis=2)
    n_searched = int(np.count_nonzero(gains[0, -1]))
    gains *= gains >= maximum_filter1d(gains, 2 * int(NEIGHBOURHOOD * len(pool) / 2) + 1)
    chosen = np.zeros(gains.shape, bool)
    for coding, most in enumerate(MOST_PER_FIT):
        most = min(most, MOST_CELLS // source.n_samples)
        best = np.argsort(-gains[coding], kind="stable")[:, :most]
        np.put_along_axis(chosen[coding], best, True, axis=1)
    chosen &= gains > 0
    union = chosen.any(axis=(0, 1))
    return Candidates(pool[union], chosen[:, :, union], n_searched)


def _rough(whitener: Whitener) -> Whitener:
    """One that gives nearly proportional sums of squares, from the directions that matter most."""
    count = len(whitener.fixed_effects) + N_AXES
    main, rest = np.split(np.argsort(whitener.kept, kind="stable"), [count])
    kept = whitener.kept[main] / (np.median(whitener.kept[rest]) if len(rest) else 1)
    return Whitener(whitener.scaling, whitener.directions[main], kept)


def _search(search: _CandidateSearch, runs: list[Indices]) -> Floats:
    return np.concatenate([_gains(search, run) for run in runs], axis=2)


def _gains(search: _CandidateSearch, variants: Indices) -> Floats:
    """(2, fits, variants): the sum of squares that each coding explains; 0 if it is unusable."""
    block, whitener = search.source.read(variants), search.whitener
    codings = centred_codings(block)
    rows = whitener.scaling.apply(codings.reshape(-1, block.shape[1]))
    products = row_products(rows, search.probes).reshape(2, len(block), -1)
    scores, loadings = np.split(products, [-len(whitener.directions)], axis=2)
    removed = inner_products(loadings, (1 - whitener.kept**2).astype(np.float32))
    (additive, cross), (_, heterozygous) = (inner_products(codings) - removed).transpose(1, 2, 0)
    slopes = cross / np.maximum(additive, 1)
    scores[1] -= slopes[:, None] * scores[0]
    squares = np.array([additive, heterozygous - slopes * cross])
    is_usable = (squares > 1) & (variant_errors(block, search.thresholds) == USABLE)
    gains = scores**2 * (is_usable / np.maximum(squares, 1))[:, :, None]
    return gains.transpose(0, 2, 1).astype(np.float32)
