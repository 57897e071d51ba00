"""The stretches of the genome that the mixed model leaves out in turn."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from snpgrove.numerics.arrays import Indices

# As shares of the kinship markers.
SMALLEST_GROUP = 0.025
LARGEST_CHROMOSOME = 0.35
WINDOW = 0.1


@dataclass(frozen=True)
class Groups:
    """Consecutive runs of variants: chromosomes, pools of contigs, or windows of a chromosome."""

    starts: Indices  # the first variant of each group
    left_out: Indices  # (groups, 2): the range of positions in the marker list that it leaves out

    def __len__(self) -> int:
        return len(self.starts)

    def of(self, variants: Indices) -> Indices:
        return np.searchsorted(self.starts, variants, side="right") - 1


def chromosome_groups(chromosomes: Indices, markers: Indices) -> Groups:
    """Groups for variants with these chromosome codes, given the sorted kinship markers."""
    boundaries = [0, *(np.flatnonzero(np.diff(chromosomes)) + 1), len(chromosomes)]
    rows: list[list[int]] = []  # first variant, first marker left out, marker after the last
    for start, stop in pairwise(boundaries):
        first, last = np.searchsorted(markers, [start, stop])
        if last - first > max(1, LARGEST_CHROMOSOME * len(markers)):
            rows += _windows(markers, start, first, last)
        elif rows and rows[-1][2] - rows[-1][1] < SMALLEST_GROUP * len(markers):
            rows[-1][2] = last
        else:
            rows.append([start, first, last])
    table = np.array(rows, np.int64)
    return Groups(table[:, 0], table[:, 1:])


def _windows(markers: Indices, start: int, first: int, last: int) -> list[list[int]]:
    """Each window also leaves out its flanks, whose markers would tag a locus at its edge."""
    count = min(last - first, math.ceil((last - first) / (WINDOW * len(markers))))
    edges = [first + step * (last - first) // count for step in range(count + 1)]
    flank = (last - first) // (4 * count)
    return [
        [start if low == first else markers[low], max(first, low - flank), min(last, high + flank)]
        for low, high in pairwise(edges)
    ]
