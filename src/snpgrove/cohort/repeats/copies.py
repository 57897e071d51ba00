"""Finding samples with the same genotype: duplicates, clones, twins and lines entered again.

Sorting the samples by their calls at a few random markers puts copies side by side, so only
neighbours are compared. The close pairs are then checked along the genome.
"""

import logging
from typing import NamedTuple

import numpy as np
from scipy import sparse, special
from scipy.sparse import csgraph

from snpgrove.execution.runner import Runner
from snpgrove.genotypes.centring import allele_counts
from snpgrove.genotypes.source import GenotypeSource, block_cells, blocks
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask, evenly_spaced, random_stream
from snpgrove.numerics.jit import kernel

logger = logging.getLogger(__name__)

COMMON = 0.05  # at rarer alleles, strangers agree too
FEWEST_MARKERS = 100  # called in both samples
PANEL_MARKERS, CHECKED_MARKERS = 512, 50_000
SORTS, SORTED_MARKERS = 64, 31
# Copies differ at no more than this share of the rate between random samples. That allows errors
# in about 2% of each one's calls. Full siblings are at 0.6, and lines of one cross at 1.
CLOSE = 1 / 8
# Copies are also this many times closer to each other than to anyone else. Among the sister lines
# of a breeding programme there is every degree of likeness, and no such gap.
GAP = 3
# Errors are scattered, while near-isogenic lines differ in stretches. These are the stretches'
# lengths in markers, and the chance below which one is too crowded with differences to be errors.
STRETCHES, CHANCE = (8, 64), 1e-3
PROBES = 100  # groups of copies by which the markers are judged
STEPS = 12  # to an allele in `_coded`, which keeps the dosages of tetraploids and hexaploids whole


class Comparison(NamedTuple):
    """Pairs of samples along the genome."""

    called: Indices  # in both
    differing: Indices
    densest: Indices  # (STRETCHES, pairs): the most differences in a stretch


def find_copies(source: GenotypeSource, variants: Indices, runner: Runner) -> Indices:
    """For each sample, the one that stands for its line: the copy with the most calls."""
    alone = np.arange(source.n_samples)
    markers = evenly_spaced(variants, CHECKED_MARKERS)
    panel = _panel(source, markers)
    if panel.shape[1] < FEWEST_MARKERS or len(panel) < 2:
        return alone
    order = random_stream(0, "strangers").permutation(len(panel))
    limit = CLOSE * np.nanmean(np.append(_rates(panel, order[1:], order[:-1]), 0))
    pairs = _close_pairs(panel, GAP * limit)
    if not pairs.size:
        return alone
    if _agree_by_chance(panel, pairs[:, _rates(panel, *pairs) <= limit], limit):
        logger.info("The variants cannot tell copies from similar samples, so none are merged.")
        return alone
    found = _compare(source, markers, pairs, runner)
    is_scattered = (found.called >= FEWEST_MARKERS) & ~_differ_in_stretches(found)
    pairs = pairs[:, is_scattered]
    rates = found.differing[is_scattered] / found.called[is_scattered]
    groups = _groups(pairs[:, _within_tight_groups(pairs, rates, limit, len(panel))], len(panel))
    best_first = np.lexsort(((panel < 0).sum(axis=1), groups))
    return best_first[np.unique(groups[best_first], return_index=True)[1]][groups]


def _is_common(block: Array) -> Mask:
    totals, observed = allele_counts(block)
    return np.minimum(totals, 2 * observed - totals) > 2 * COMMON * observed


def _coded(block: Array) -> Array:
    """The common variants as int8 (samples, variants), in STEPS, and negative where missing."""
    common = block[_is_common(block)]
    if block.dtype != np.int8:
        common = np.rint(np.nan_to_num(common * STEPS, nan=-1))
    else:
        common *= STEPS
    return np.ascontiguousarray(common.T, np.int8)


def _panel(source: GenotypeSource, markers: Indices) -> Array:
    """Common markers from all over the genome, in its order."""
    shuffled = random_stream(0, "copies").permutation(markers)
    chosen = shuffled[:0]
    for variants in blocks(shuffled, source.n_samples, small=True):
        chosen = np.append(chosen, variants[_is_common(source.read(variants))])
        if len(chosen) >= PANEL_MARKERS:
            break
    parts = blocks(np.sort(chosen[:PANEL_MARKERS]), source.n_samples)
    empty = np.empty((source.n_samples, 0), np.int8)
    return np.hstack([empty, *(_coded(source.read(variants)) for variants in parts)])


def _close_pairs(panel: Array, limit: float) -> Indices:
    """The fewest and closest pairs that link all samples within the limit, as (2, pairs)."""
    random, count = random_stream(0, "sorts"), len(panel)
    found = np.empty(0, np.int64)
    for _ in range(SORTS):
        order = np.argsort(_keys(panel, random.permutation(panel.shape[1])), kind="stable")
        neighbours = np.stack([order[1:], order[:-1]])
        low, high = np.sort(neighbours[:, _rates(panel, *neighbours) <= limit], axis=0)
        found = np.union1d(found, low * count + high)
    first, second = np.divmod(found, count)
    lengths = 1 + _rates(panel, first, second)  # a length of 0 would be no link
    tree = csgraph.minimum_spanning_tree(_graph(lengths, first, second, count))
    return np.array(tree.nonzero(), np.int64)


def _graph(lengths: Floats, first: Indices, second: Indices, count: int) -> sparse.csr_matrix:
    return sparse.csr_matrix((lengths, (first, second)), shape=(count, count))


def _groups(pairs: Indices, count: int) -> Indices:
    graph = _graph(np.ones(pairs.shape[1]), pairs[0], pairs[1], count)
    return csgraph.connected_components(graph, directed=False)[1]


def _within_tight_groups(pairs: Indices, rates: Floats, limit: float, count: int) -> Mask:
    """Which pairs lie in some group that is close, and a GAP away from all other samples.

    A level counts only if more pairs lie below it than in the gap above: errors make a peak.
    """
    within = np.zeros(len(rates), np.bool_)
    for level in (*limit / 1.5 ** np.arange(10), 0):
        inner = rates <= level
        if 2 * inner.sum() <= np.sum(rates <= GAP * level):
            continue
        groups = _groups(pairs[:, inner], count)[pairs]
        widest, nearest = np.zeros(count), np.full(count, np.inf)
        np.maximum.at(widest, groups[0, inner], rates[inner])
        np.minimum.at(nearest, groups[:, ~inner].ravel(), np.tile(rates[~inner], 2))
        within |= inner & (GAP * widest < nearest)[groups[0]]
    return within


def _agree_by_chance(panel: Array, pairs: Indices, limit: float) -> bool:
    """Whether most of the supposed copies also agree with some other sample on half the markers.

    That is so in one region, on few markers and in a cross with few chromosomes, where agreeing
    on all of them is only a little luckier.
    """
    groups, everyone = _groups(pairs, len(panel)), np.arange(len(panel))
    firsts = np.unique(groups, return_index=True)[1]
    probes = evenly_spaced(firsts[np.bincount(groups) > 1], PROBES)
    rivalled = np.zeros(len(probes), np.bool_)
    for half in map(np.ascontiguousarray, np.array_split(panel, 2, axis=1)):
        for at, probe in enumerate(probes):
            others = everyone[groups != groups[probe]]
            rivalled[at] |= (_rates(half, np.full_like(others, probe), others) <= limit).any()
    return bool(rivalled.sum() > len(probes) / 2)


def _compare(
    source: GenotypeSource, markers: Indices, pairs: Indices, runner: Runner
) -> Comparison:
    tasks = list(blocks(markers, source.n_samples))
    label, task_bytes = "Comparing copies", 16 * block_cells(source.n_samples)
    parts = runner.map(_compare_block, (source, pairs), tasks, label=label, task_bytes=task_bytes)
    total = next(parts)
    for part in parts:
        densest = np.maximum(total.densest, part.densest)
        total = Comparison(total.called + part.called, total.differing + part.differing, densest)
    return total


def _compare_block(shared: tuple[GenotypeSource, Indices], variants: Indices) -> Comparison:
    source, pairs = shared
    first, second = _coded(source.read(variants))[pairs]
    called = (first >= 0) & (second >= 0)
    differs = called & (np.abs(first - second) >= STEPS // 2)
    running = np.pad(differs, ((0, 0), (max(STRETCHES), 1))).cumsum(axis=1, dtype=np.int32)
    densest = [(running[:, length:] - running[:, :-length]).max(axis=1) for length in STRETCHES]
    return Comparison(called.sum(axis=1), differs.sum(axis=1), np.array(densest))


def _differ_in_stretches(found: Comparison) -> Mask:
    shares = np.minimum(np.array(STRETCHES)[:, None] / np.maximum(found.called, 1), 1)
    tails = special.bdtrc(found.densest - 1, found.differing, shares)
    return (tails * found.called < CHANCE).any(axis=0)


@kernel
def _keys(panel: Array, markers: Indices) -> Indices:
    """Each sample's nearest calls at the first markers, as the digits of one number."""
    keys = np.zeros(len(panel), np.int64)
    for sample in range(len(panel)):
        for marker in markers[:SORTED_MARKERS]:
            call = (max(panel[sample, marker], 0) + STEPS // 2) // STEPS
            keys[sample] = 4 * keys[sample] + call
    return keys


@kernel
def _rates(panel: Array, first: Indices, second: Indices) -> Floats:
    """The share of their common calls at which pairs differ, or NaN where those are too few."""
    rates = np.empty(len(first))
    for pair in range(len(first)):
        one, other = panel[first[pair]], panel[second[pair]]
        called = differing = np.int32(0)
        for marker in range(len(one)):
            both = (one[marker] | other[marker]) >= 0
            apart = abs(np.int8(one[marker] - other[marker])) >= STEPS // 2
            called = np.int32(called + both)
            differing = np.int32(differing + (both & apart))
        rates[pair] = differing / called if called >= FEWEST_MARKERS // 4 else np.nan
    return rates
