"""The kinship's leading directions, for the whole genome and without each group in turn.

They are the null model's ancestry axes. Since a group's own markers are no part of its axes, an
axis that LD made cannot absorb a locus, or tie the group to loci elsewhere.
"""

from dataclasses import dataclass

import numpy as np

from snpgrove.execution.runner import Runner
from snpgrove.null.kinship import SHARES, Kinship
from snpgrove.numerics.arrays import Floats, Indices, random_stream

N_AXES = 32
SAMPLES_PER_AXIS = 10
POWER_STEPS = 2
NEGLIGIBLE = 1e-5  # of the largest eigenvalue: the rounding error of float32 products


@dataclass(frozen=True)
class Subspace:
    """A kinship along some orthonormal directions, largest first."""

    basis: Floats  # float32 rows
    values: Floats
    axes: Floats  # (axes, directions): what these markers give of each of the genome's axes
    mean_value: float  # over all directions, these and the rest


def all_directions(kinship: Kinship, left_out: Indices, runner: Runner) -> list[Subspace]:
    """Whole eigendecompositions. The last range of `left_out` is empty, for the genome."""
    shares = np.array_split(np.arange(len(kinship.markers)), SHARES)
    matrix = np.sum(list(runner.map(_gram, kinship, shares, label="Kinship")), axis=0)
    values, basis = _spectrum(matrix)
    count = min(_count_axes(kinship), len(values))
    shared = kinship, matrix, basis[:count] / values[:count, None], values[:1].sum()
    return list(runner.map(_exact_subspace, shared, list(left_out), label="Kinship"))


def leading_directions(kinship: Kinship, left_out: Indices, runner: Runner) -> list[Subspace]:
    """Nyström's approximation of each kinship, from one set of loadings of the markers."""
    stream = random_stream(0, "kinship axes")  # not the run's seed: loci must not move with it
    rows = kinship.fixed.whiten(stream.standard_normal((N_AXES, kinship.source.n_samples)))
    trace = kinship.multiply(rows, runner)
    mean_value = float(np.vdot(rows, trace) / np.vdot(rows, rows))
    rows = _orthonormal(trace)[1]
    for _ in range(POWER_STEPS - 1):
        rows = _orthonormal(kinship.multiply(rows, runner))[1]
    loadings = _orthonormal(kinship.project(rows, runner))[1]
    shares = np.array_split(np.arange(len(kinship.markers)), SHARES)
    size = 24 * rows.size
    parts = runner.map(_scores, (kinship, loadings), shares, label="Kinship", task_bytes=size)
    scores = sum(parts, np.zeros(rows.shape[1]))
    values, rotation = _spectrum(scores @ scores.T)
    shared = kinship, rotation @ loadings, rotation @ scores, values, mean_value
    ranges = list(left_out)
    return list(runner.map(_leading_subspace, shared, ranges, label="Kinship", task_bytes=size))


def _count_axes(kinship: Kinship) -> int:
    return min(N_AXES, kinship.fixed.degrees_of_freedom // SAMPLES_PER_AXIS)


def _spectrum(matrix: Floats, largest: float | None = None) -> tuple[Floats, Floats]:
    """The eigenvalues beyond rounding error, largest first, and their vectors as rows."""
    values, vectors = np.linalg.eigh(matrix)
    kept = np.flatnonzero(values > NEGLIGIBLE * (largest or values.max(initial=0)))[::-1]
    return values[kept].astype(np.float64), np.ascontiguousarray(vectors.T[kept])


def _orthonormal(rows: Floats) -> tuple[Floats, Floats]:
    """The squared singular values and right singular vectors."""
    values, vectors = np.linalg.eigh(rows @ rows.T)
    kept = np.flatnonzero(values > NEGLIGIBLE**2 * values.max(initial=0))[::-1]
    return values[kept], (vectors[:, kept] / np.sqrt(values[kept])).T @ rows


def _gram(kinship: Kinship, positions: Indices) -> Floats:
    rows = kinship.rows(positions)
    return (rows.T @ rows).astype(np.float64)


def _scores(shared: tuple[Kinship, Floats], positions: Indices) -> Floats:
    kinship, loadings = shared
    return kinship.combine(loadings, positions)


def _exact_subspace(shared: tuple[Kinship, Floats, Floats, float], left_out: Indices) -> Subspace:
    kinship, genome, inverse_axes, largest = shared
    matrix = (genome - _gram(kinship, np.arange(*left_out))) / kinship.kept_share(left_out)
    values, basis = _spectrum(matrix, largest / float(kinship.kept_share(left_out)))
    mean_value = values.sum() / kinship.fixed.degrees_of_freedom
    return Subspace(basis.astype(np.float32), values, inverse_axes @ basis.T * values, mean_value)


def _leading_subspace(
    shared: tuple[Kinship, Floats, Floats, Floats, float], left_out: Indices
) -> Subspace:
    kinship, loadings, scores, genome_values, mean_value = shared
    share, own = kinship.kept_share(left_out), loadings[:, slice(*left_out)]
    scores = scores - kinship.combine(loadings, np.arange(*left_out))
    sizes, rotation = _spectrum(np.eye(len(own)) - own @ own.T, 100.0)
    values, basis = _orthonormal(rotation / np.sqrt(sizes * share)[:, None] @ scores)
    axes = scores @ basis.T / (share * np.sqrt(genome_values)[:, None])
    return Subspace(basis.astype(np.float32), values, axes, mean_value)
