"""The rise in one tree's out-of-bag loss when each feature in turn is permuted.

A sample is walked again only from a node of its own path where its donor's code turns the other
way, so the work does not grow with the number of features.
"""

from typing import Any, NamedTuple

import numpy as np

from snpgrove.numerics.arrays import Array, Floats, Indices
from snpgrove.numerics.jit import kernel, routine
from snpgrove.trees.descent import WALKER, descend
from snpgrove.trees.layout import NONE

WALKERS_AT_ONCE = 1024

# A node on the way down: its span of the left-out samples, and the codes of its feature that
# reach it, as set by its nearest ancestor with the same feature.
_VISIT = np.dtype([(name, np.int32) for name in ("node", "start", "stop", "low", "high", "above")])


class Donors(NamedTuple):
    """Sample `rows[i]` takes its code of feature f from sample `ring[offsets[f] + i]`."""

    rows: Indices
    ring: Indices
    offsets: Indices


class Scored(NamedTuple):
    """What a tree's loss is computed from."""

    forks: Array  # see prediction.branches
    answers: Floats  # (nodes,) each node's prediction or class
    codes: Array
    truth: Floats
    classify: bool


def free_donors(rows: Indices, features: int, random: np.random.Generator) -> Donors:
    """Each feature's permutation is its own rotation of one shuffled ring."""
    rows = random.permutation(rows)
    return Donors(rows, np.concatenate([rows, rows]), random.integers(len(rows), size=features))


def loss_rises(scored: Scored, root: int, size: int, leaves: Indices, donors: Donors) -> Floats:
    """(features,) for the tree of `size` nodes at `root`, given its left-out samples' leaves."""
    count = len(donors.rows)
    rises = np.zeros(len(scored.codes))
    places = np.tile(np.arange(count + 1, dtype=np.uint32), (2, 1))
    latest = np.full(len(scored.codes), NONE, np.int32)
    walkers = np.empty((2, WALKERS_AT_ONCE + count + 1), WALKER)
    _add_rises(
        scored, root, leaves, donors, places, np.empty((2, size), _VISIT), latest, walkers, rises
    )
    return rises / count


@kernel
def _add_rises(
    scored: Scored,
    root: int,
    leaves: Array,
    donors: Donors,
    places: Array,
    visits: Array,
    latest: Array,
    walkers: Array,
    rises: Array,
) -> None:
    """Sort the samples down the tree depth first, sending out walkers on the way."""
    stack, visited = visits[0], visits[1]
    stack[0].node, stack[0].start, stack[0].stop = root, 0, len(donors.rows)
    waiting, done, count = 1, 0, 0
    while waiting:
        waiting -= 1
        visit = visited[done]
        visit.node, visit.start, visit.stop = (
            stack[waiting].node,
            stack[waiting].start,
            stack[waiting].stop,
        )
        fork = scored.forks[visit.node]
        if fork.moves and visit.start < visit.stop:
            code = scored.codes[fork.feature, donors.rows[places[0, visit.start]]]
            _set_range(scored.forks, visited, done, latest[fork.feature], code)
            latest[fork.feature] = done
            done += 1
            middle, count = _pass_node(scored, donors, visit, places, walkers[0], count)
            left, right = stack[waiting], stack[waiting + 1]
            left.node, left.start, left.stop = fork.left, visit.start, middle
            right.node, right.start, right.stop = fork.left + 1, middle, visit.stop
            waiting += 2
        if count >= WALKERS_AT_ONCE or not waiting:
            descend(scored.forks, scored.codes, walkers[0], count, walkers[1])
            for place in range(count):
                walker = walkers[1, place]
                after = _loss(scored, walker.node, walker.row)
                rises[walker.feature] += after - _loss(scored, leaves[walker.row], walker.row)
            count = 0


@routine
def _loss(scored: Scored, leaf: int, row: int) -> float:
    error = scored.answers[leaf] - scored.truth[row]
    return 1.0 * (error != 0) if scored.classify else error * error


@routine
def _set_range(forks: Array, visited: Array, index: int, above: int, code: int) -> None:
    """`above` is the last visit with this feature, and `code` that of any sample in the node."""
    visit = visited[index]
    while above != NONE and not visited[above].start <= visit.start < visited[above].stop:
        above = visited[above].above
    visit.above, visit.low, visit.high = above, 0, 255
    if above != NONE:
        cut = forks[visited[above].node].bin
        visit.low = cut + 1 if code > cut else visited[above].low
        visit.high = visited[above].high if code > cut else cut


@routine
def _pass_node(
    scored: Scored, donors: Donors, visit: Any, places: Array, walkers: Array, count: int
) -> tuple[int, int]:
    """Partition the node's samples, and add a walker for each whose donor first turns away here."""
    fork = scored.forks[visit.node]
    feature, cut, left, low, high = fork.feature, fork.bin, fork.left, visit.low, visit.high
    codes, ring = scored.codes[feature], donors.ring[donors.offsets[feature] :]
    span, spare = places[0, visit.start : visit.stop], places[1]
    lefts = rights = 0
    for place in span:
        row = np.uint32(donors.rows[place])
        code, right = codes[np.uint32(ring[place])], codes[row] > cut
        walker = walkers[np.uint64(count)]
        walker.row, walker.node, walker.feature, walker.code = row, left + 1 - right, feature, code
        count += ((code > cut) != right) & (code >= low) & (code <= high)
        span[np.uint64(lefts)] = spare[np.uint64(rights)] = place
        lefts += 1 - right
        rights += right
    for place in range(rights):
        span[lefts + place] = spare[place]
    return visit.start + lefts, count
