"""The arrays that the grower and the split searches share, and the trees that result."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from snpgrove.numerics.arrays import Array, Floats, Indices
from snpgrove.numerics.lanes import padded
from snpgrove.trees.binning import Binned

NONE = -1  # in a node's feature or left child
LINE = -1  # in a node's bin: the feature is fitted by a straight line
UNLIMITED = 2**31 - 1

NODE = np.dtype(
    [
        ("feature", np.int32),
        ("bin", np.int32),
        ("left", np.int32),
        ("depth", np.int32),
        ("start", np.int32),  # the node's span in Sample.rows
        ("stop", np.int32),
        ("weight", np.float64),
        ("spread", np.float64),  # the summed size of its residuals, if it was searched
        ("gain", np.float64),
        ("slope", np.float64),
    ],
    align=True,
)
_NODE_BYTES = np.dtype((np.void, NODE.itemsize))  # NumPy copies records field by field


class Features(NamedTuple):
    """A Binned as kernels take it."""

    codes: Array
    sizes: Array
    means: Array
    factors: Array  # (features,) float64, multiplies each feature's gains


class Sample(NamedTuple):
    """What one tree is fitted to."""

    outcome: Array  # (outputs, samples) float64
    weights: Array  # (samples,) float64, times the bootstrap count
    copies: Array  # (samples,) int32, what a row adds to its node's size
    rows: Array  # int32, the rows in the bag; growing sorts them by node


class Rules(NamedTuple):
    """When and how a node is split."""

    mtry: int
    min_node_size: int
    min_leaf_size: int
    max_depth: int
    max_leaves: int
    min_gain: float
    slopes: bool
    min_leaf_weight: float = 0.0  # only the exact search heeds it


class Work(NamedTuple):
    """Scratch space for one thread."""

    random: Array  # (1,) uint64, the generator's state
    order: Array  # int32, the features that may be tried; shuffled to draw candidates
    residuals: Array  # (outputs, samples) weight × (outcome − mean) of a node's rows, in order
    masses: Array  # (samples,) their weights
    rounded: Array  # (samples,) int32, the residuals as whole numbers
    spare: Array  # (samples,) int32
    pending: Array  # int32, nodes whose best split is known and not yet made
    histogram: Array  # (outputs, 256, 4) float64


def as_features(binned: Binned) -> Features:
    arrays = binned.codes, binned.sizes, binned.means, np.ones(len(binned.sizes))
    # Strided or read-only arrays would make Numba compile every kernel again.
    return Features(*(np.require(array, requirements=["C", "W"]) for array in arrays))


def whole_sample(outcome: Floats, weights: Floats) -> Sample:
    """Every row once, with a copy of the outcome."""
    rows = np.arange(len(outcome), dtype=np.int32)
    return Sample(np.array([outcome], np.float64), weights, np.ones_like(rows), rows)


def new_work(features: Features, outputs: int, random: np.random.Generator) -> Work:
    count, samples = features.codes.shape
    return Work(
        random=random.integers(2**64, size=1, dtype=np.uint64),
        order=np.arange(count, dtype=np.int32),
        residuals=np.empty((outputs, samples)),
        masses=np.empty(samples),
        rounded=padded((samples,), np.int32),
        spare=np.empty(samples + 1, np.int32),
        pending=np.empty(samples + 1, np.int32),
        histogram=np.zeros((outputs, 256, 4)),
    )


@dataclass(frozen=True)
class Trees:
    """Trees end to end, as flat arrays.

    Tree t is nodes[starts[t]:starts[t + 1]], root first. A node's `left` counts from its tree's
    root, and its right child is the next after the left. Samples whose code of `feature` is at
    most `bin` go left. A node with no `left` predicts its row of `values`; if it still has a
    `feature`, it adds `slope` times the mean value of the sample's bin.
    """

    nodes: Array  # of NODE
    values: Floats  # (nodes, outputs)
    starts: Indices  # (trees + 1,)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @staticmethod
    def joined(groups: "list[Trees]") -> "Trees":
        sizes = np.concatenate([[0], *(np.diff(group.starts) for group in groups)])
        return Trees(
            np.concatenate([group.nodes.view(_NODE_BYTES) for group in groups]).view(NODE),
            np.concatenate([group.values for group in groups]),
            np.cumsum(sizes),
        )

    def gains(self, features: int) -> Floats:
        """Each feature's gains, summed over all trees."""
        sums = np.bincount(self.nodes["feature"] + 1, self.nodes["gain"], features + 1)
        return sums[1:].astype(np.float64)  # NumPy gives integers when there is no node

    def parents(self) -> Indices:
        """Each node's parent as an index into `nodes`, or NONE for a root."""
        roots = np.repeat(self.starts[:-1], np.diff(self.starts))
        inner = np.flatnonzero(self.nodes["left"] != NONE)
        left = roots[inner] + self.nodes["left"][inner]
        parents = np.full(len(self.nodes), NONE)
        parents[left] = parents[left + 1] = inner
        return parents
