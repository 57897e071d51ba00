"""k-medoids clusters of principal coordinates, counted by the gap statistic (Li and Yu 2008)."""

import numpy as np
from scipy.spatial.distance import cdist

from snpgrove.numerics.arrays import Floats, Indices, random_stream
from snpgrove.numerics.jit import kernel

MOST_CLUSTERS = 10
FEWEST_PER_CLUSTER = 5  # on average
MOST_EXACT_POINTS = 2500
SUBSAMPLES, SUBSAMPLE_POINTS = 5, 1000
# The data and every reference set are clustered at this size, so the cost does not grow.
GAP_POINTS = 400
GAP_REFERENCES = 20
GAP_ERRORS = 2.0


def find_clusters(coordinates: Floats) -> Indices:
    """Each sample's cluster, numbered from 0 by falling size."""
    if not coordinates.shape[1]:
        return np.zeros(len(coordinates), np.int64)
    medoids = k_medoids(coordinates, count_clusters(coordinates))
    labels = cdist(coordinates, coordinates[medoids]).argmin(axis=1)
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def k_medoids(points: Floats, count: int) -> Indices:
    """The medoids' rows: by PAM, or among many points by PAM on subsamples (CLARA)."""
    if len(points) <= MOST_EXACT_POINTS:
        return _partition(cdist(points, points), count)[0]
    stream = random_stream(0, "medoids")
    samples = [stream.choice(len(points), SUBSAMPLE_POINTS, False) for _ in range(SUBSAMPLES)]
    candidates = [rows[k_medoids(points[rows], count)] for rows in samples]
    return min(candidates, key=lambda medoids: cdist(points, points[medoids]).min(axis=1).sum())


def count_clusters(points: Floats) -> int:
    """The fewest clusters whose gap is within two standard errors of the largest gap.

    Tibshirani's rule stops at the first local maximum, which is often 1 when several populations
    are equally far apart.
    """
    stream = random_stream(0, "gap")
    points = points[stream.permutation(len(points))[:GAP_POINTS]]
    most = min(MOST_CLUSTERS, len(points) // FEWEST_PER_CLUSTER)
    if most < 2:
        return 1
    shape = (GAP_REFERENCES, *points.shape)
    references = stream.uniform(points.min(axis=0), points.max(axis=0), shape)
    expected = np.array([_log_costs(reference, most) for reference in references])
    gaps = expected.mean(axis=0) - _log_costs(points, most)
    errors = expected.std(axis=0) * np.sqrt(1 + 1 / GAP_REFERENCES)
    best = gaps.argmax()
    return int(np.argmax(gaps >= gaps[best] - GAP_ERRORS * errors[best])) + 1


def _log_costs(points: Floats, most: int) -> Floats:
    distances = cdist(points, points)
    costs = np.array([_partition(distances, count)[1] for count in range(1, most + 1)])
    # Clusters of identical samples cost nothing but rounding error.
    return np.log(np.maximum(costs, 1e-6 * costs[0]))


def _partition(distances: Floats, count: int) -> tuple[Indices, float]:
    """PAM's medoids and their cost: build greedily, then make the best swap while one helps."""
    medoids = np.zeros(count, np.int64)
    medoids[0] = distances.sum(axis=1).argmin()
    for slot in range(1, count):
        medoids[slot] = _cheapest_addition(distances, distances[medoids[:slot]].min(axis=0))
    if count == 1:
        return medoids, float(distances[medoids[0]].sum())
    while True:
        to_medoids = distances[medoids]
        nearest, second = np.sort(to_medoids, axis=0)[:2]
        cost = float(nearest.sum())
        owners = to_medoids.argmin(axis=0)
        slot, point, new_cost = _cheapest_swap(distances, owners, nearest, second, count)
        if new_cost >= cost * (1 - 1e-12):
            return medoids, cost
        medoids[slot] = point


@kernel
def _cheapest_addition(distances: Floats, nearest: Floats) -> int:
    costs = np.zeros(len(distances))
    for point in range(len(distances)):
        row, current = distances[point], nearest[point]
        for candidate in range(len(row)):
            costs[candidate] += min(row[candidate], current)
    return int(costs.argmin())


@kernel
def _cheapest_swap(
    distances: Floats, owners: Indices, nearest: Floats, second: Floats, count: int
) -> tuple[int, int, float]:
    """The medoid to drop, the point to take its place and the new cost, from one pass.

    Only a dropped medoid's own points can lose by a swap (Schubert and Rousseeuw 2019).
    """
    n_points = len(distances)
    after_adding, losses = np.zeros(n_points), np.zeros((count, n_points))
    for point in range(n_points):
        row, loss = distances[point], losses[owners[point]]
        current, fallback = nearest[point], second[point]
        for candidate in range(n_points):
            kept = min(row[candidate], current)
            after_adding[candidate] += kept
            loss[candidate] += min(row[candidate], fallback) - kept
    best = (0, 0, np.inf)
    for slot in range(count):
        for candidate in range(n_points):
            cost = after_adding[candidate] + losses[slot, candidate]
            if cost < best[2]:
                best = (slot, candidate, cost)
    return best
