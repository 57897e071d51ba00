"""Restricted maximum likelihood for V = I + ratio × K, from the spectrum or from Lanczos steps."""

from dataclasses import dataclass

import numpy as np

from snpgrove.execution.runner import Runner
from snpgrove.null.kinship import Kinship, Spectrum
from snpgrove.numerics.arrays import Floats, random_stream

# Stopping short of 1 keeps V well conditioned when lines are duplicated.
MOST_HERITABILITY = 0.95
HERITABILITIES = np.linspace(0, MOST_HERITABILITY, 96)
FEWEST_MARKERS = 100
# Families and lines spread the kinship's eigenvalues by more than this, relative to their mean.
RELATED_SPREAD = 1.3
PROBES = 15
ENOUGH_SAMPLES = 6000
FEWEST_STEPS, MOST_STEPS = 3, 40
AGREEMENT = 0.035


@dataclass(frozen=True)
class Heritability:
    share: float  # of the variance that the fixed effects leave
    ratio: float


@dataclass(frozen=True)
class Spread:
    """The mean and standard deviation of the kinship's eigenvalues."""

    mean: float
    deviation: float

    @property
    def shows_relatives(self) -> bool:
        return self.deviation > RELATED_SPREAD * self.mean

    def relative_error(self, kinship: Kinship) -> float:
        """Of x'Kx / x'x, when x is adjusted noise."""
        return self.deviation / self.mean * (2 / kinship.adjustment.degrees_of_freedom) ** 0.5


@dataclass(frozen=True)
class _Measure:
    """Eigenvalues of K with weights, so that x'f(K)x or the trace of f(K) is a weighted sum."""

    values: Floats
    weights: Floats


def exact_heritability(spectrum: Spectrum, residual: Floats, degrees: int) -> Heritability:
    squares = (residual @ spectrum.vectors) ** 2
    trace = _Measure(spectrum.values, np.ones(len(residual)))
    return _maximise(_Measure(spectrum.values, squares), trace, degrees)


def fit_columns(
    spectrum: Spectrum, residual: Floats, columns: Floats, degrees: int
) -> tuple[Heritability, Floats]:
    """V with the rows of `columns` as more fixed effects, which leave `degrees`.

    Also gives the products under V⁻¹ of those rows and, last, the residual. All are adjusted.
    """
    rotated = np.vstack([columns, residual], dtype=np.float32) @ spectrum.vectors
    ridge = 1e-9 * np.diag(np.maximum(np.vecdot(rotated, rotated), 1))  # a row may be redundant
    mean_value = max(spectrum.values.sum() / (degrees + len(columns)), 1e-12)
    fits = []
    for share in HERITABILITIES.tolist():
        heritability = Heritability(share, share / (1 - share) / mean_value)
        variances = spectrum.variances(heritability.ratio)
        products = rotated / variances @ rotated.T + ridge
        *fixed, rest = np.diag(np.linalg.cholesky(products)) ** 2
        deviance = np.log(np.append(variances, fixed)).sum() + degrees * np.log(rest)
        fits.append((deviance, heritability, products))
    return min(fits, key=lambda fit: fit[0])[1:]


def column_chi_squares(
    spectrum: Spectrum, residual: Floats, columns: Floats, degrees: int
) -> Floats:
    """A score test of each row of `columns`.

    V is estimated given them all. Otherwise a large effect would pass for heritability, and hide
    itself.
    """
    _, products = fit_columns(spectrum, residual / np.linalg.norm(residual), columns, degrees)
    rest = np.linalg.cholesky(products)[-1, -1] ** 2
    return products[-1, :-1] ** 2 / np.diag(products)[:-1] * degrees / rest


def lanczos_heritability(kinship: Kinship, residual: Floats, runner: Runner) -> Heritability:
    """Stochastic Lanczos quadrature: one sequence of products with K serves every ratio."""
    # Samples beyond the number of markers would add many steps, and precision that no test needs.
    order = random_stream(0, "heritability").permutation(len(residual))
    samples = np.sort(order[: max(len(kinship.markers), ENOUGH_SAMPLES)])
    kinship = kinship.among(samples)
    residual = kinship.adjustment.residuals(residual[samples])
    degrees = kinship.adjustment.degrees_of_freedom
    current = np.vstack([residual / np.linalg.norm(residual), _probes(kinship)])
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


def kinship_spread(kinship: Kinship, runner: Runner) -> Spread:
    probes = _probes(kinship)
    products = kinship.multiply(probes, runner)
    mean = max(float(np.vecdot(probes, products).mean()), 1e-12)
    return Spread(mean, max(float(np.vecdot(products, products).mean()) - mean**2, 1e-30) ** 0.5)


def kinship_excess(kinship: Kinship, spread: Spread, residual: Floats, runner: Runner) -> float:
    """A z-score for the residual following the kinship more than noise does."""
    form = np.sum(kinship.project(residual[None], runner) ** 2) / (residual @ residual)
    return float(form / spread.mean - 1) / spread.relative_error(kinship)


def _probes(kinship: Kinship) -> Floats:
    # The stream is fixed, so that the single-variant tests do not depend on --seed.
    stream = random_stream(0, "kinship probes")
    signs = stream.choice([-1.0, 1.0], (PROBES, kinship.source.n_samples))
    rows = kinship.adjustment.residuals(signs)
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
