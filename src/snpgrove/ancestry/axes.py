"""The leading eigenvectors of the samples' similarity: EIGENSTRAT axes or principal coordinates."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import iadd
from typing import TypeVar

import numpy as np
from scipy.linalg import eigh, qr

from snpgrove.ancestry.similarity import FEATURES_PER_VARIANT, RANK_PER_VARIANT, features
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.centring import squared_lengths
from snpgrove.genotypes.source import GenotypeSource, blocks
from snpgrove.numerics.arrays import Floats, Indices, random_stream
from snpgrove.numerics.thin_products import add_combinations, row_products

Outcome = TypeVar("Outcome")

# Up to here, forming and decomposing the whole matrix costs no more than iterating.
MOST_EXACT_SAMPLES = 1200
SPARE_VECTORS = 4
MOST_PASSES = 16
# Iteration ends when no eigenvalue grows by this share in a pass. Axes that stand clear of the
# noise have long converged by then; the noise's own eigenvalues are left slightly low.
SETTLED_GROWTH = 0.008
TRACE_PROBES = 32
BLOCKS_PER_TASK = 4
MOST_NEIGHBOURS = 64
FEWEST_NEIGHBOURHOODS = 100  # so that neighbours are at most 1% of all pairs of markers
NEGLIGIBLE_EIGENVALUE = 1e-6  # of the largest: the rounding error of float32 products


@dataclass(frozen=True)
class LeadingAxes:
    """Leading eigenpairs, scaled as in EIGENSOFT so that all eigenvalues sum to samples - 1."""

    vectors: Floats  # (samples, axes), orthonormal
    values: Floats
    rank: int  # the number of positive eigenvalues
    total_squares: float  # the sum of all their squares

    @property
    def total(self) -> float:
        return len(self.vectors) - 1.0


@dataclass(frozen=True)
class MarkerPanel:
    """The markers and the measure that define the similarity matrix."""

    source: GenotypeSource
    markers: Indices
    similarity: str = "inner"

    @property
    def rank(self) -> int:
        return min(self.source.n_samples - 1, len(self.markers) * RANK_PER_VARIANT[self.similarity])

    def map(
        self, function: Callable[..., Outcome], operand: Floats | None, runner: Runner
    ) -> Iterator[Outcome]:
        """One pass over the markers, in runs of blocks so that fewer partial sums travel back."""
        width = self.source.n_samples * FEATURES_PER_VARIANT[self.similarity]
        runs = list(blocks(self.markers, width))
        tasks = [runs[i : i + BLOCKS_PER_TASK] for i in range(0, len(runs), BLOCKS_PER_TASK)]
        shared = self if operand is None else (self, operand.astype(np.float32, order="C"))
        result_cells = self.source.n_samples**2 if operand is None else operand.size
        task_bytes = 12 * (len(runs[0]) * width + result_cells)
        return runner.map(function, shared, tasks, label="Ancestry axes", task_bytes=task_bytes)

    def read(self, variants: Indices) -> Floats:
        return features(self.source.read(variants), self.similarity)


def decompose(panel: MarkerPanel, count: int, runner: Runner) -> LeadingAxes:
    """At most `count` leading axes; fewer where the data have no more dimensions."""
    n_samples = panel.source.n_samples
    count = min(count, panel.rank)
    if count < 1:
        return LeadingAxes(np.zeros((n_samples, 0)), np.zeros(0), 0, 0.0)
    is_small = n_samples <= max(MOST_EXACT_SAMPLES, MOST_PASSES * (count + SPARE_VECTORS))
    vectors, values, trace, squares = (_exact if is_small else _iterate)(panel, count, runner)
    positive = values > NEGLIGIBLE_EIGENVALUE * max(values[0], 0)
    rank = panel.rank if positive.all() else int(positive.sum())
    scale = (n_samples - 1) / trace if rank else 0.0
    return LeadingAxes(
        _tidy(vectors[:, positive]), values[positive] * scale, rank, squares * scale**2
    )


def trace_to_markers(panel: MarkerPanel, vectors: Floats, runner: Runner) -> tuple[Floats, Floats]:
    """Each marker's share of each axis, as (markers, axes), and each axis's share from LD.

    An eigenvalue is a sum over pairs of markers. The second result is the part that pairs of
    neighbours give: ancestry correlates all markers alike, so it leaves them almost none.
    """
    squares, neighbours = zip(*panel.map(_loadings, vectors, runner), strict=True)
    shares = np.concatenate(squares, dtype=np.float64)
    eigenvalues = shares.sum(axis=0)
    return shares / eigenvalues, np.sum(neighbours, axis=0) / eigenvalues**2


def _exact(panel: MarkerPanel, count: int, runner: Runner) -> tuple[Floats, Floats, float, float]:
    n_samples = panel.source.n_samples
    gram = np.zeros((n_samples, n_samples))
    for part in panel.map(_gram, None, runner):
        gram += part
    values, vectors = eigh(gram, subset_by_index=(n_samples - count, n_samples - 1))
    return vectors[:, ::-1], values[::-1], float(np.trace(gram)), float(np.vdot(gram, gram))


def _iterate(panel: MarkerPanel, count: int, runner: Runner) -> tuple[Floats, Floats, float, float]:
    """Block Lanczos with full reorthogonalisation: one pass over the markers for each step."""
    n_samples, width = panel.source.n_samples, count + SPARE_VECTORS
    stream = random_stream(0, "axes")  # not the run's seed: loci must not move with it
    basis = np.empty((MOST_PASSES * width, n_samples))
    projected = np.zeros((len(basis), len(basis)))
    image: Floats = stream.standard_normal((width, n_samples))
    values = np.zeros(count)
    for end in range(width, len(basis) + 1, width):
        start, previous = end - width, values
        basis[start:end] = _orthonormal_rows(image, basis[:start])
        image, trace = _multiply(panel, basis[start:end], runner)
        projected[start:end, :end] = image @ basis[:end].T
        values, weights = eigh(projected[:end, :end], subset_by_index=(end - count, end - 1))
        if np.all(values - previous <= SETTLED_GROWTH * values + NEGLIGIBLE_EIGENVALUE * trace):
            break
    vectors, values = (weights.T @ basis[:end])[::-1], values[::-1]
    probes = stream.standard_normal((TRACE_PROBES, n_samples))
    rest = _remaining_squares(panel, vectors, trace - values.sum(), probes, runner)
    return vectors.T, values, trace, float(values @ values) + rest


def _remaining_squares(
    panel: MarkerPanel, vectors: Floats, remaining_trace: float, probes: Floats, runner: Runner
) -> float:
    """Hutchinson's estimate of the sum of squares of the eigenvalues beyond the leading ones."""
    dimensions, positive = vectors.shape[1] - len(vectors), panel.rank - len(vectors)
    if positive < 1:
        return 0.0
    probes = probes - probes @ vectors.T @ vectors
    image, _ = _multiply(panel, probes, runner)
    # The trace is known, so only A² - slope·A is estimated. This slope makes that nearly the same
    # for every eigenvalue, zeros included, which removes most of the estimate's variance.
    slope = remaining_trace / positive * (1 + positive / dimensions)
    mean = np.vdot(image, image - slope * probes) / np.vdot(probes, probes)
    return float(dimensions * mean + slope * remaining_trace)


def _orthonormal_rows(rows: Floats, basis: Floats) -> Floats:
    for _ in range(2):  # the second round mends what cancellation lost in the first
        rows = qr((rows - rows @ basis.T @ basis).T, mode="economic", check_finite=False)[0].T
    return rows


def _tidy(vectors: Floats) -> Floats:
    """Exactly centred and orthonormal, with each axis's largest entry positive."""
    vectors = np.linalg.qr(vectors - vectors.mean(axis=0))[0]
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])]
    return vectors * np.sign(largest)


def _multiply(panel: MarkerPanel, rows: Floats, runner: Runner) -> tuple[Floats, float]:
    """The rows times the similarity matrix, and that matrix's trace."""
    image, trace = np.zeros(rows.shape), 0.0
    for part, squares in panel.map(_product, rows, runner):
        image += part
        trace += squares
    return image, trace


def _product(shared: tuple[MarkerPanel, Floats], task: list[Indices]) -> tuple[Floats, float]:
    panel, rows = shared
    image, squares = np.zeros(rows.shape, np.float32), 0.0
    for values in map(panel.read, blocks(np.concatenate(task), rows.shape[1], small=True)):
        add_combinations(image, row_products(rows, values), values)
        squares += float(squared_lengths(values).sum(dtype=np.float64))
    return image, squares


def _gram(panel: MarkerPanel, task: list[Indices]) -> Floats:
    return reduce(iadd, (values.T @ values for values in map(panel.read, task)))


def _loadings(shared: tuple[MarkerPanel, Floats], task: list[Indices]) -> tuple[Floats, Floats]:
    panel, vectors = shared
    width = FEATURES_PER_VARIANT[panel.similarity]
    size = width * int(np.clip(len(panel.markers) // FEWEST_NEIGHBOURHOODS, 1, MOST_NEIGHBOURS))
    variant = np.arange(size) // width
    is_pair = variant[:, None] != variant
    squares, neighbours = [], np.zeros(vectors.shape[1])
    for values in map(panel.read, task):
        loadings = (values @ vectors).astype(np.float64)
        squares.append(np.square(loadings).reshape(-1, width, len(neighbours)).sum(axis=1))
        for start in range(0, len(values), size):
            rows, weights = values[start : start + size], loadings[start : start + size]
            products = rows @ rows.T * is_pair[: len(rows), : len(rows)]
            neighbours += np.sum(weights * (products @ weights), axis=0)
    return np.concatenate(squares), neighbours
