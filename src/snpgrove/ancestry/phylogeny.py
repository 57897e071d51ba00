"""The main bipartitions of a neighbour-joining tree of the samples, after Li et al. 2010."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from snpgrove.numerics.arrays import Floats, Mask, random_stream

MOST_LEAVES = 500  # joining takes cubic time; other samples share their nearest leaf
MOST_BIPARTITIONS = 10
SMALLEST_SIDE = 5
SMALLEST_SHARE = 0.025


def main_bipartitions(coordinates: Floats, noise: float) -> Mask:
    """Indicators of the smaller sides, as (samples, bipartitions), most important first.

    Each is the branch that explains most of what the earlier ones left of the coordinates' sum of
    squares, so none is a near copy of another. It must explain more than `noise`.
    """
    n_samples = len(coordinates)
    leaves = coordinates[random_stream(0, "leaves").permutation(n_samples)[:MOST_LEAVES]]
    leaf_of = KDTree(leaves).query(coordinates)[1]
    sizes = np.bincount(leaf_of, minlength=len(leaves))
    # Drift adds up along the branches in squared distance.
    sides = join_neighbours(cdist(leaves, leaves, "sqeuclidean"))
    sides ^= (sides @ sizes > n_samples / 2)[:, None]
    sides = sides[sides @ sizes >= max(SMALLEST_SIDE, SMALLEST_SHARE * n_samples)]

    # Weighting leaves by the root of their size makes this the least squares of all samples.
    sums = np.zeros(leaves.shape)
    np.add.at(sums, leaf_of, coordinates)
    roots = np.sqrt(sizes)
    candidates = (sides - (sides @ sizes)[:, None] / n_samples) * roots
    chosen = _select_forward(candidates, sums / np.maximum(roots, 1)[:, None], noise)
    return sides[chosen].T[leaf_of]


def join_neighbours(distances: Floats) -> Mask:
    """The leaves on one side of each inner branch, as (branches, leaves) (Saitou and Nei 1987)."""
    distances = distances.copy()
    members = np.eye(len(distances), dtype=bool)
    sides = np.zeros((max(len(distances) - 3, 0), len(distances)), bool)
    for side in sides:
        totals = distances.sum(axis=1)
        criterion = (len(distances) - 2) * distances - totals - totals[:, None]
        np.fill_diagonal(criterion, np.inf)
        first, second = sorted(divmod(int(criterion.argmin()), len(distances)))
        side[:] = members[first] = members[first] | members[second]
        joined = (distances[first] + distances[second] - distances[first, second]) / 2
        distances[first] = distances[:, first] = joined
        # The last node moves into the freed place, so that the matrix shrinks without a copy.
        distances[second] = distances[-1]
        distances[:, second] = distances[:, -1]
        members[second] = members[-1]
        distances, members = distances[:-1, :-1], members[:-1]
    return sides


def _select_forward(candidates: Floats, targets: Floats, least_gain: float) -> list[int]:
    chosen: list[int] = []
    while len(chosen) < min(MOST_BIPARTITIONS, len(candidates)):
        squares = np.vecdot(candidates, candidates)
        gains = np.square(candidates @ targets).sum(axis=1) / np.maximum(squares, 1e-6)
        best = int(gains.argmax())
        if gains[best] <= least_gain:
            break
        chosen.append(best)
        direction = candidates[best] / np.sqrt(squares[best])
        candidates = candidates - np.outer(candidates @ direction, direction)
    return chosen
