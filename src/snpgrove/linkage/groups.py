"""The parts of the genome that the null model leaves out in turn, each while it is tested."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from snpgrove.cohort.model import Cohort
from snpgrove.genotypes.centring import centred
from snpgrove.linkage.correlation import inverse_lengths
from snpgrove.numerics.arrays import Indices, Mask, evenly_spaced

# As shares of the kinship markers.
SMALLEST_GROUP = 0.025
LARGEST_CHROMOSOME = 0.35
WINDOW = 0.1
FLANK_BASES = 1_000_000
# Ancestry correlates all windows alike. Linked ones have this many times the farthest's mean r².
LINKED_EXCESS = 1.5
MARKERS_PER_WINDOW = 32

_Run = tuple[int, int, int]  # its first variant, and the span of variants that it leaves out


@dataclass(frozen=True)
class Groups:
    """Chromosomes, pools of contigs, or windows of a chromosome."""

    labels: Indices  # each variant's group
    spans: Indices  # (groups, 2): the first variant that each leaves out, and one past the last
    sex_linked: Mask  # for each group: its tests need sex in their null model

    def __len__(self) -> int:
        return len(self.spans)

    def leaving_out(self, variants: Indices) -> Mask:
        """(variants, groups): whether the group's null model must do without the variant."""
        return (self.spans[:, 0] <= variants[:, None]) & (variants[:, None] < self.spans[:, 1])


def plan_groups(cohort: Cohort, markers: Indices) -> Groups:
    """Groups of all the cohort's variants, given the sorted kinship markers."""
    n_variants = len(cohort.chromosomes)
    boundaries = [0, *(np.flatnonzero(np.diff(cohort.chromosomes)) + 1), n_variants]
    runs: list[_Run] = []
    for start, stop in pairwise(boundaries):
        first, last = np.searchsorted(markers, [start, stop])
        if last - first > max(1, LARGEST_CHROMOSOME * len(markers)):
            runs += _windows(cohort, markers[first:last], start, stop, len(markers))
        elif runs and first - markers.searchsorted(runs[-1][0]) < SMALLEST_GROUP * len(markers):
            runs[-1] = (*runs[-1][:2], stop)
        else:
            runs.append((start, start, stop))
    table = np.array(runs, np.int64)
    owners = np.searchsorted(table[:, 0], np.arange(n_variants), side="right") - 1
    kinds, labels = np.unique(2 * owners + cohort.sex_linked, return_inverse=True)
    return Groups(labels.astype(np.int16), table[kinds // 2, 1:], kinds % 2 == 1)


def _windows(cohort: Cohort, markers: Indices, start: int, stop: int, total: int) -> list[_Run]:
    """Each window also leaves out whatever could tag its loci: its flanks, and linked windows."""
    windows = np.array_split(markers, min(len(markers), math.ceil(len(markers) / WINDOW / total)))
    edges = np.array([start, *(window[0] for window in windows[1:]), stop])
    flank, runs = (stop - start) // (4 * len(windows)), []
    positions = cohort.variants["POS"].to_numpy()[start:stop]
    # Evenly spaced positions are no map, and say nothing of distance.
    reach = FLANK_BASES * (len(np.unique(np.diff(positions))) > 1)
    for (low, high), linked in zip(pairwise(edges), _are_linked(cohort, windows), strict=True):
        ends = positions[low - start] - reach, positions[high - 1 - start] + reach + 1
        near, far = start + np.searchsorted(positions, ends)
        first = min(near, low - flank, *edges[:-1][linked])
        last = max(far, high + flank, *edges[1:][linked])
        runs.append((low, max(first, start), min(last, stop)))
    return runs


def _are_linked(cohort: Cohort, windows: list[Indices]) -> Mask:
    picked = [evenly_spaced(window, MARKERS_PER_WINDOW) for window in windows]
    rows = centred(cohort.source.read(np.concatenate(picked)))
    rows *= inverse_lengths(rows)[:, None]
    sizes = np.array([len(markers) for markers in picked])
    means = np.repeat(np.diag(1 / sizes), sizes, axis=1)
    squares = means @ (rows @ rows.T) ** 2 @ means.T
    lags = np.abs(np.subtract.outer(*[np.arange(len(windows))] * 2))
    by_lag = np.bincount(lags.ravel(), squares.ravel()) / np.bincount(lags.ravel())
    baseline = max(squares[lags >= 0.75 * lags.max()].mean(), 1 / rows.shape[1])
    return np.logical_and.accumulate(by_lag > LINKED_EXCESS * baseline)[lags]
