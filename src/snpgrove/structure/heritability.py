"""Restricted maximum likelihood for V = I + ratio × K, from the spectrum or from Lanczos steps."""

from dataclasses import dataclass

import numpy as np

from snpgrove.arrays import Floats, random_stream
from snpgrove.execution.runner import Runner
from snpgrove.structure.kinship import Kinship, Spectrum

# Stopping short of 1 keeps V well conditioned when lines are duplicated.
HERITABILITIES = np.linspace(0, 0.95, 96)
FEWEST_MARKERS = 100
MOST_EXACT_RELATED = 3000
# Families and lines spread the kinship's eigenvalues by more than this, relative to their mean.
RELATED_SPREAD = 1.3
PROBES = 15
FEWEST_STEPS, MOST_STEPS = 3, 40
AGREEMENT = 0.035


@dataclass(frozen=True)
class Heritability:
    share: float  # of the variance that the fixed effects leave
    ratio: float


@dataclass(frozen=True)
class Survey:
    """What one pass over the markers tells."""

    excess: float  # a z-score for the trait following the kinship more than noise does
    is_small_and_related: bool  # so that the exact solution is both affordable and needed


@dataclass(frozen=True)
class _Measure:
    """Eigenvalues of K with weights, so that x'f(K)x or the trace of f(K) is a weighted sum."""

    values: Floats
    weights: Floats


def exact_heritability(spectrum: Spectrum, residual: Floats, degrees: int) -> Heritability:
    loadings = (residual @ spectrum.vectors) ** 2
    trace = _Measure(spectrum.values, np.ones(len(residual)))
    return _maximise(_Measure(spectrum.values, loadings), trace, degrees)


def lanczos_heritability(kinship: Kinship, residual: Floats, runner: Runner) -> Heritability:
    """Stochastic Lanczos quadrature: one sequence of products with K serves every ratio."""
    degrees = kinship.adjustment.degrees_of_freedom
    current = _trait_and_probes(kinship, residual)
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
        pivot = diagonals[-1] - corner
        corner = length**2 / np.maximum(pivot, 1e-12)
        gauss = _estimate(diagonals, lengths, degrees)
        radau = _estimate([*diagonals, corner], [*lengths, length], degrees)
        if len(diagonals) >= FEWEST_STEPS and abs(gauss.share - radau.share) < AGREEMENT:
            break
    return gauss


def survey_kinship(kinship: Kinship, residual: Floats, runner: Runner) -> Survey:
    rows = _trait_and_probes(kinship, residual)
    products = kinship.multiply(rows, runner)
    forms = np.vecdot(rows, products)
    mean = max(forms[1:].mean(), 1e-12)
    variance = max(np.vecdot(products[1:], products[1:]).mean() - mean**2, 1e-30)
    error = np.sqrt(2 * variance / kinship.adjustment.degrees_of_freedom)
    is_related = variance**0.5 > RELATED_SPREAD * mean
    is_small = len(residual) <= MOST_EXACT_RELATED
    return Survey(float((forms[0] - mean) / error), bool(is_small and is_related))


def _trait_and_probes(kinship: Kinship, residual: Floats) -> Floats:
    # The stream is fixed, so that the single-variant tests do not depend on --seed.
    signs = random_stream(0, "kinship probes").choice([-1.0, 1.0], (PROBES, len(residual)))
    rows = np.vstack([residual, kinship.adjustment.residuals(signs)])
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)


def _estimate(diagonals: list[Floats], lengths: list[Floats], degrees: int) -> Heritability:
    return _maximise(*_quadratures(np.array(diagonals).T, np.array(lengths).T, degrees), degrees)


def _quadratures(diagonals: Floats, lengths: Floats, degrees: int) -> tuple[_Measure, _Measure]:
    """Gauss rules from each row's tridiagonal matrix: the trait's, and the probes' pooled."""
    steps = np.arange(diagonals.shape[1])
    matrices = np.zeros((len(diagonals), len(steps), len(steps)))
    matrices[:, steps, steps] = diagonals
    matrices[:, steps[1:], steps[:-1]] = lengths[:, :-1]
    values, vectors = np.linalg.eigh(matrices)
    values, weights = np.maximum(values, 0), vectors[:, 0, :] ** 2
    trace = _Measure(values[1:].ravel(), weights[1:].ravel() * degrees / PROBES)
    return _Measure(values[0], weights[0]), trace


def _maximise(trait: _Measure, trace: _Measure, degrees: int) -> Heritability:
    mean_value = max(float(trace.weights @ trace.values) / degrees, 1e-12)
    ratios = HERITABILITIES / (1 - HERITABILITIES) / mean_value
    log_determinants = np.log1p(np.outer(ratios, trace.values)) @ trace.weights
    squares = (1 / (1 + np.outer(ratios, trait.values))) @ trait.weights
    best = np.argmin(log_determinants + degrees * np.log(squares))
    return Heritability(float(HERITABILITIES[best]), float(ratios[best]))
