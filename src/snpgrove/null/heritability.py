"""The variance components: the kinship's, by restricted maximum likelihood, and each axis's."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from snpgrove.execution.runner import Runner
from snpgrove.null.kinship import Kinship
from snpgrove.null.subspaces import Subspace
from snpgrove.numerics.arrays import Floats, random_stream

# Stopping short of 1 keeps the covariance well conditioned.
MOST_HERITABILITY = 0.95
HERITABILITIES = np.linspace(0, MOST_HERITABILITY, 96)
# An axis's variance is what the kinship gives it or, at these odds for an axis of average size,
# one of these multiples of that. Environments and batches follow the larger axes more often.
CONFOUNDED_ODDS = 0.2
# What a group's own loci add to an axis is mostly signal, but they may be a batch's miscalls.
UNCOVERED_ODDS = 0.01
AXIS_MULTIPLES = 4.0 ** np.arange(12)
PROBES = 11
ENOUGH_SAMPLES = 6000
MOST_STEPS = 40
AGREEMENT = 0.02


@dataclass(frozen=True)
class Components:
    """V = I + ratio × K + a variance along each of the kinship's axes."""

    ratio: float
    share: float  # the kinship's, of the variance that the fixed effects and axes leave
    axis_variances: Floats  # (groups + 1, axes)
    rest: float  # about x'V⁻¹x / x'x, for a variant's part beyond the axes


@dataclass(frozen=True)
class Measure:
    """Eigenvalues of K beyond the axes, with weights that make sums of a function of K."""

    values: Floats
    squares: Floats  # for the trait's quadratic form
    trace_values: Floats
    counts: Floats  # for the trace


def fit_components(
    genome: Subspace, residuals: Floats, measure: Measure, *, with_axes: bool
) -> Components:
    """From each group's adjusted residual, and last the genome's, which `measure` describes.

    The genome's sets the ratio, except along axes that it follows as it would a batch. Each
    group's sets its own axis variances, since dropping the group's terms can uncover ancestry.
    """
    count = len(genome.axes)
    values, squares = genome.values[:count], (residuals @ genome.basis[:count].T) ** 2
    is_ordinary: Floats = np.ones(count)
    multiples: Floats = np.ones(squares.shape)
    if with_axes:
        _, ratio, noise = _maximise(measure, genome.mean_value)
        _, is_ordinary = axis_multiples(squares[-1] / (noise * (1 + ratio * values)), values)
    whole = Measure(
        np.append(measure.values, values),
        np.append(measure.squares, is_ordinary * squares[-1]),
        np.append(measure.trace_values, values),
        np.append(measure.counts, is_ordinary),
    )
    share, ratio, noise = _maximise(whole, genome.mean_value)
    if with_axes:
        beyond = np.vecdot(residuals, residuals) - squares.sum(axis=1) + 1e-30
        expected = np.outer(noise * beyond / beyond[-1], 1 + ratio * values)
        own = [axis_multiples(row, np.ones(count), UNCOVERED_ODDS)[0] for row in squares / expected]
        multiples = np.maximum(own, axis_multiples(squares[-1] / expected[-1], values)[0])
    masses = measure.counts * measure.trace_values + 1e-30
    rest = float(np.average(1 / (1 + ratio * measure.trace_values), weights=masses))
    return Components(ratio, share, (multiples - 1) * (1 + ratio * values), rest)


def axis_multiples(
    chi_squares: Floats, values: Floats, mean_odds: float = CONFOUNDED_ODDS
) -> tuple[Floats, Floats]:
    """Each axis's posterior variance over the expected, and its chance of having no excess."""
    fits = -(np.log(AXIS_MULTIPLES) + chi_squares[:, None] / AXIS_MULTIPLES) / 2
    odds = mean_odds * len(values) * values / values.sum()
    # Each multiple is half as likely as the one before.
    fits[:, 1:] += np.log(odds[:, None] / np.sqrt(AXIS_MULTIPLES[1:]))
    chances = softmax(fits, axis=1) if len(fits) else fits
    return np.exp(chances @ np.log(AXIS_MULTIPLES)), chances[:, 0]


def exact_measure(genome: Subspace, residual: Floats, degrees: int) -> Measure:
    count, squares = len(genome.axes), (genome.basis @ residual) ** 2
    values = np.append(genome.values[count:], 0)
    squares = np.append(squares[count:], max(residual @ residual - squares.sum(), 0))
    counts = np.append(np.ones(len(values) - 1), max(degrees - len(genome.values), 0))
    return Measure(values, squares, values, counts)


def lanczos_measure(
    kinship: Kinship, genome: Subspace, residual: Floats, runner: Runner
) -> Measure:
    """Stochastic Lanczos quadrature: one sequence of products with K serves every ratio."""
    # The stream is fixed, so that the single-variant tests do not depend on --seed.
    stream = random_stream(0, "heritability")
    # Samples beyond the number of markers would add many steps, and precision that no test needs.
    samples = stream.permutation(len(residual))[: max(len(kinship.markers), ENOUGH_SAMPLES)]
    samples.sort()
    beyond_axes = kinship.fixed.shrinking(genome.basis, np.zeros(len(genome.basis)))
    kinship = replace(kinship, fixed=beyond_axes).among(samples)
    signs = stream.choice([-1.0, 1.0], (PROBES, len(samples)))
    current = kinship.fixed.without_fixed_effects(np.vstack([residual[samples], signs]))
    totals = current[0] @ current[0], kinship.fixed.degrees_of_freedom
    current /= np.maximum(np.linalg.norm(current, axis=1, keepdims=True), 1e-30)
    previous, length = np.zeros_like(current), np.zeros(len(current))
    diagonals, lengths, corner = [], [], np.zeros(len(current))
    for _ in range(MOST_STEPS):
        following = kinship.multiply(current, runner) - length[:, None] * previous
        diagonals.append(np.vecdot(following, current))
        following -= diagonals[-1][:, None] * current
        length = np.linalg.norm(following, axis=1)
        lengths.append(length)
        previous, current = current, following / np.maximum(length, 1e-30)[:, None]
        # Gauss's rule overshoots until it finds the zero eigenvalues that more samples than markers
        # bring. Radau's, with one more node fixed at zero, comes from below. Stop when they meet.
        corner = length**2 / np.maximum(diagonals[-1] - corner, 1e-12)
        gauss = _quadrature(diagonals, lengths, *totals)
        radau = _quadrature([*diagonals, corner], [*lengths, length], *totals)
        high, low = (_maximise(rule, genome.mean_value)[0] for rule in (gauss, radau))
        if len(diagonals) > 1 and abs(high - low) < AGREEMENT:
            break
    return gauss


def _quadrature(
    diagonals: list[Floats], lengths: list[Floats], squares: float, degrees: int
) -> Measure:
    """Gauss rules from each row's tridiagonal matrix: the trait's, and the probes' pooled."""
    steps = np.arange(len(diagonals))
    matrices = np.zeros((PROBES + 1, len(steps), len(steps)))
    matrices[:, steps, steps] = np.transpose(diagonals)
    matrices[:, steps[1:], steps[:-1]] = np.transpose(lengths)[:, :-1]
    values, vectors = np.linalg.eigh(matrices)
    values, weights = np.maximum(values, 0), vectors[:, 0, :] ** 2
    counts = weights[1:].ravel() * degrees / PROBES
    return Measure(values[0], weights[0] * squares, values[1:].ravel(), counts)


def _maximise(measure: Measure, mean_value: float) -> tuple[float, float, float]:
    """The heritability, its ratio, and the variance of the noise."""
    ratios = HERITABILITIES / (1 - HERITABILITIES) / max(mean_value, 1e-12)
    degrees = measure.counts.sum()
    log_determinants = np.log1p(np.outer(ratios, measure.trace_values)) @ measure.counts
    squares = (1 / (1 + np.outer(ratios, measure.values))) @ measure.squares + 1e-30
    best = np.argmin(log_determinants + degrees * np.log(squares))
    return float(HERITABILITIES[best]), float(ratios[best]), float(squares[best] / degrees)
