"""Every pair of representatives, screened tile by tile.

It needs the null model but not the scan, so the jobs of an array share both in one round.
"""

import math
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy.special import chdtri

from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import GenotypeSource
from snpgrove.interactions.exhaustive.looks import first_look, second_look, side_by_side, summaries
from snpgrove.interactions.exhaustive.words import BitRows, Words, pack
from snpgrove.interactions.probes import sample_weights
from snpgrove.null.design import GENOME
from snpgrove.null.null_model import NullModel
from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.numerics.lanes import NATIVE

LONGEST_SIDE, SHORTEST_SIDE, MOST_SIDE_CELLS = 8192, 256, 1 << 29
BYTES_PER_SIDE_CELL = 1.5  # both sides' bits, and the counts while one is packed
STRIP = 256  # rows that stay in the cache while every column passes
# The first look loses a pair that is just significant if it falls this many deviations short.
SHORTFALL = 2.3
# The second is near enough to the exact test to pass only p-values within this of the threshold.
LENIENCY = 300
TYPICAL_VARIANCE = 0.3  # of an allele count; the threshold is looser for variants that vary more
MOST_IN_TILE = 2000


@dataclass(frozen=True)
class Screened:
    """Pairs for the exact test."""

    pairs: Indices  # (pairs, 2) variants
    excess: Floats  # by how much each passed, in chi-square
    n_representatives: int


@dataclass(frozen=True)
class _Plan:
    source: GenotypeSource
    words: Words
    limits: Floats  # the chi-squares on one and four degrees at which a typical pair is significant

    def first_limits(self) -> tuple[Floats, float]:
        """The limits of the first look, and how they rise with the final ones."""
        share, sizes = self.words.early_share, np.sqrt(self.limits)
        rough = np.maximum(np.sqrt(share) * sizes - SHORTFALL * np.sqrt(1 - share), 0)
        slope = share * np.sqrt(share) * rough[0] / sizes[0]
        return (share * rough**2).astype(np.float32), float(slope)


def screen_all_pairs(
    null: NullModel, variants: Indices | None, alpha: float, runner: Runner
) -> Screened | None:
    """None without representatives, or when this job of an array has computed only its share."""
    if variants is None:
        return None
    model, name = null.local(GENOME), null.trait.name
    threshold = max(alpha / 2 / max(math.comb(len(variants), 2), 1), 1e-300)
    limits = chdtri([1, 4], [threshold, threshold / 2])
    plan = _Plan(model.source, Words.of(sample_weights(model.whitener, model.outcome)), limits)
    side = min(max(MOST_SIDE_CELLS // model.n_samples, SHORTEST_SIDE), LONGEST_SIDE)
    sides = [variants[start : start + side] for start in range(0, len(variants), side)]
    tiles = runner.parts(
        f"pairs-{name}",
        _screen_tile,
        plan,
        list(combinations_with_replacement(sides, 2)),
        label=f"All pairs for {name}",
        task_bytes=int(side * (BYTES_PER_SIDE_CELL * model.n_samples + 64 * STRIP)),
    )
    return None if tiles is None else Screened(*_best(tiles), len(variants))


def _screen_tile(plan: _Plan, tile: tuple[Indices, Indices]) -> tuple[Indices, Floats]:
    (rows, columns), words = tile, plan.words
    is_diagonal = rows[0] == columns[0]
    left = pack(plan.source, rows, words)
    right = left if is_diagonal else pack(plan.source, columns, words)
    (limits, slope), penalties = plan.first_limits(), (_penalties(left), _penalties(right))
    bits, summary = _early_bits(left, words), summaries(left, words, slope * penalties[0])
    others = _early_bits(right, words), summaries(right, words, slope * penalties[1])
    arranged = side_by_side(others[0]), side_by_side(others[1])
    room, found = np.empty((STRIP * (len(columns) + NATIVE), 2), np.int32), []
    for start in range(0, len(rows), STRIP):
        strip, group = slice(start, start + STRIP), int(is_diagonal) * start // NATIVE
        weights = words.weights[: words.n_early]
        count = first_look(bits[strip], summary[strip], arranged, weights, limits, group, room)
        pairs = room[:count] + np.array([start, 0], np.int32)
        pairs = pairs[pairs[:, 1] < len(columns)]
        pairs = pairs[rows[pairs[:, 0]] < columns[pairs[:, 1]]]
        excess = _excess(second_look(left, right, pairs, words), plan.limits)
        excess -= penalties[0][pairs[:, 0]] + penalties[1][pairs[:, 1]]
        first, second = pairs[excess > 0].T
        found.append((np.column_stack([rows[first], columns[second]]), excess[excess > 0]))
    return _best(found)


def _early_bits(rows: BitRows, words: Words) -> Indices:
    return np.ascontiguousarray(rows.bits[:, :, : words.n_early].reshape(len(rows.bits), -1))


def _penalties(rows: BitRows) -> Floats:
    """What each variant adds to the chi-square that its pairs need, as `SearchSpace` weighs it."""
    steps = np.maximum(rows.values[:, 0, 1] - rows.values[:, 0, 0], 1)
    return 4 * np.log(TYPICAL_VARIANCE * np.maximum(steps**2, 2))


def _excess(squares: Floats, limits: Floats) -> Floats:
    simple, full = squares[:, 0, 0], squares.reshape(-1, 4) @ np.ones(4, np.float32)
    return np.maximum(simple - limits[0], full - limits[1]) + 2 * np.log(LENIENCY)


def _best(found: list[tuple[Indices, Floats]]) -> tuple[Indices, Floats]:
    pairs = np.concatenate([np.empty((0, 2), np.int64), *(piece[0] for piece in found)])
    excess = np.concatenate([np.empty(0), *(piece[1] for piece in found)])
    order = np.argsort(-excess, kind="stable")[:MOST_IN_TILE]
    return pairs[order], excess[order]
