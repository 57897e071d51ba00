"""The parts of a predictive model. Every part reads inputs less their training means.

Inputs are numbered with the covariates' columns first, and then the variants.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from snpgrove.numerics.arrays import Array, Floats, Indices

LEAF = -1


def _no_numbers(*shape: int) -> Callable[[], Floats]:
    return lambda: np.empty(shape or 0, np.float32)


def _no_indices(*shape: int) -> Callable[[], Indices]:
    return lambda: np.empty(shape or 0, np.int32)


@dataclass(frozen=True)
class Products:
    """Each adds weight × (first × second − centre), or nothing if either input is missing."""

    inputs: Indices = field(default_factory=_no_indices(0, 2))
    centres: Floats = field(default_factory=_no_numbers())
    weights: Floats = field(default_factory=_no_numbers())


@dataclass(frozen=True)
class SplitTrees:
    """Trees end to end. A sample goes left if its input is at most the threshold.

    If the input is missing it goes both ways, in the shares that the training samples did.
    """

    roots: Indices = field(default_factory=_no_indices())
    inputs: Indices = field(default_factory=_no_indices())  # LEAF in a leaf
    thresholds: Floats = field(default_factory=_no_numbers())
    lefts: Indices = field(default_factory=_no_indices())  # the right child is the next node
    shares: Floats = field(
        default_factory=_no_numbers()
    )  # of the tree's training samples that reached the node
    values: Floats = field(default_factory=_no_numbers())  # of the leaves

    @property
    def nodes(self) -> tuple[Indices, Floats, Indices, Floats, Floats]:
        return self.inputs, self.thresholds, self.lefts, self.shares, self.values

    def first(self, count: int) -> "SplitTrees":
        end = np.append(self.roots, len(self.inputs))[min(count, len(self.roots))]
        nodes: list[Array] = [column[:end] for column in self.nodes]
        return SplitTrees(self.roots[:count], *nodes)

    def __add__(self, other: "SplitTrees") -> "SplitTrees":
        size = np.int32(len(self.inputs))
        moved = replace(other, roots=other.roots + size, lefts=other.lefts + size)
        pairs = zip(vars(self).values(), vars(moved).values(), strict=True)
        return SplitTrees(*map(np.concatenate, pairs))


@dataclass(frozen=True)
class Waves:
    """A Gaussian kernel over the ancestry axes, as a sum of random cosines and sines."""

    frequencies: Floats = field(default_factory=_no_numbers(0, 0))  # (waves, axes)
    weights: Floats = field(default_factory=_no_numbers(2, 0))  # of the cosines, then of the sines


@dataclass(frozen=True)
class Score:
    """A trait's value, or the log odds of a class, as the sum of its parts."""

    intercept: float
    slopes: Floats
    products: Products = field(default_factory=Products)
    trees: SplitTrees = field(default_factory=SplitTrees)
    waves: Waves = field(default_factory=Waves)

    def __mul__(self, factor: float) -> "Score":
        scale = np.float32(factor)
        if not scale:
            return Score(0.0, np.zeros_like(self.slopes))
        return Score(
            float(factor * self.intercept),
            scale * self.slopes,
            replace(self.products, weights=scale * self.products.weights),
            replace(self.trees, values=scale * self.trees.values),
            replace(self.waves, weights=scale * self.waves.weights),
        )

    def __add__(self, other: "Score") -> "Score":
        """At most one of the two may have products, and at most one waves."""
        return Score(
            self.intercept + other.intercept,
            self.slopes + other.slopes,
            self.products if self.products.weights.size else other.products,
            self.trees + other.trees,
            self.waves if self.waves.weights.size else other.waves,
        )

    @property
    def joint_inputs(self) -> Indices:
        """Those that the trees and products use, sorted."""
        return np.union1d(self.products.inputs, self.trees.inputs[self.trees.inputs != LEAF])


@dataclass(frozen=True)
class Placement:
    """The training samples' leading axes of ancestry, on which any sample can be placed."""

    variants: Indices  # among the model's variants
    scales: Floats  # these make the variants' variances add up to 1
    loadings: Floats  # (axes, variants), orthonormal
    usual: float = 0.0  # the median held-out sample's squared distance from the axes
    spread: float = 1.0  # from there to the 99th percentile
