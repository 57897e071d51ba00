"""Logistic, ordinal and multinomial regression on ancestry, for a whole block at once.

The fits are plain maximum likelihood, since a penalty would leave residuals that still follow
ancestry. Under separation the coefficients diverge but the fitted values converge, and only those
are used: Newton's method stops once the likelihood has nothing left to gain.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import orth

from snpgrove.ancestry.similarity import genotype_shares
from snpgrove.numerics.arrays import Array, Floats, Indices

MOST_STEPS = 100
LEAST_PROBABILITY = 1e-10
LARGEST_LOGIT = 40.0  # its exponential, and that one's square, fit a float32
EMPTY_CLASS_COUNT = 1e-3  # stands in for a genotype that nobody has
TRAIT_TOLERANCE, GENOTYPE_TOLERANCE = 1e-12, 1e-4  # gains in twice the log likelihood
CHUNK_CELLS = 1 << 17  # keeps a chunk's dozen working arrays in the cache
MOST_PRODUCT_CELLS = 1 << 25


class _State(NamedTuple):
    """Several models, each at its own coefficients."""

    likelihood: Floats
    gradient: Floats
    information: Floats
    expected: Floats


class _Design:
    """Orthogonal columns of mean square 1 that span the design, which includes an intercept."""

    def __init__(self, design: Floats, dtype: type, n_models: int) -> None:
        lengths = np.linalg.norm(design, axis=0)
        basis = orth(design / np.where(lengths > 0, lengths, 1), rcond=1e-9)
        self.columns: Floats = (basis * np.sqrt(len(basis))).astype(dtype)
        self.intercept = basis.sum(axis=0) / np.sqrt(len(basis))  # coefficients that give 1
        self.width = basis.shape[1]
        rows, columns = np.tril_indices(self.width)
        self._places = np.empty((self.width, self.width), int)
        self._places[rows, columns] = self._places[columns, rows] = np.arange(len(rows))
        is_worthwhile = n_models > 1 and len(basis) * len(rows) <= MOST_PRODUCT_CELLS
        self._products = self.columns[:, rows] * self.columns[:, columns] if is_worthwhile else None

    def logits(self, coefficients: Floats) -> Floats:
        return coefficients.astype(self.columns.dtype) @ self.columns.T

    def information(self, weights: Floats) -> Floats:
        """X'WX for each row of weights."""
        if self._products is None:
            return np.stack([(self.columns.T * row) @ self.columns for row in weights])
        return (weights @ self._products)[:, self._places]


def fit_logistic(design: Floats, outcome: Floats) -> Floats:
    """Fitted probabilities of a 0/1 outcome, strictly between 0 and 1."""
    basis = _Design(design, np.float64, n_models=1)
    cases = np.asarray(outcome, np.float64)[None]

    def evaluate(coefficients: Floats, _: Indices) -> _State:
        likelihood, residuals, weights, fitted = _binomial(basis.logits(coefficients), cases, 1.0)
        return _State(likelihood, residuals @ basis.columns, basis.information(weights), fitted)

    odds = (cases.sum() + 0.5) / ((1 - cases).sum() + 0.5)
    fitted = _maximise(evaluate, np.log(odds) * basis.intercept[None], TRAIT_TOLERANCE)
    return np.clip(fitted[0], LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)


def genotype_residuals(block: Array, design: Floats, link: str) -> Floats:
    """Genotypes less P1 + 2·P2 under an "ordinal" or "multinomial" logit; 0 where missing."""
    basis = _Design(design, np.float32, n_models=len(block))
    start, evaluate = _LINKS[link]
    residuals = np.empty(block.shape, np.float32)
    size = max(8, CHUNK_CELLS // block.shape[1])
    for first in range(0, len(block), size):
        chunk = block[first : first + size]
        shares = genotype_shares(chunk)
        counts = np.maximum(shares.sum(axis=2, dtype=np.float64), EMPTY_CLASS_COUNT)
        model = partial(evaluate, basis, shares)
        expected = _maximise(model, start(basis, counts), GENOTYPE_TOLERANCE)
        residuals[first : first + size] = np.where(chunk >= 0, chunk - expected, 0)
    return residuals


def _maximise(
    evaluate: Callable[[Floats, Indices], _State], start: Floats, tolerance: float
) -> Floats:
    """Each model's expected values at its maximum, by Newton's method with step halving."""
    active = np.arange(len(start))
    coefficients, steps = start.copy(), np.zeros_like(start)
    likelihood, gain = np.full(len(start), -np.inf), np.full(len(start), np.inf)
    state = evaluate(start, active)
    expected = state.expected.copy()
    rounding = 4 * np.finfo(expected.dtype).eps * expected.shape[1]
    # Damping keeps a direction that separation has emptied solvable. It does not move the maximum.
    damping = rounding * np.eye(start.shape[1])
    for _ in range(MOST_STEPS):
        improved = state.likelihood >= likelihood[active] - rounding
        moved, gradient = active[improved], state.gradient[improved]
        coefficients[moved] += steps[moved]
        likelihood[moved], expected[moved] = state.likelihood[improved], state.expected[improved]
        information = state.information[improved] + damping
        steps[moved] = np.linalg.solve(information, gradient[..., None])[..., 0]
        gain[moved] = np.abs(np.vecdot(steps[moved], gradient))
        steps[active[~improved]] /= 2
        gain[active[~improved]] /= 2
        active = active[gain[active] > tolerance]
        if not len(active):
            break
        state = evaluate(coefficients[active] + steps[active], active)
    return expected


def _binomial(
    logits: Floats, successes: Floats, trials: Floats | float
) -> tuple[Floats, Floats, Floats, Floats]:
    """Each row's log likelihood, then every sample's residual, weight and probability."""
    logits = np.clip(logits, -LARGEST_LOGIT, LARGEST_LOGIT)
    odds = np.exp(logits)
    total = 1 + odds
    likelihood = (successes * logits - trials * np.log(total)).sum(axis=1, dtype=np.float64)
    probabilities = odds / total
    means = trials * probabilities
    return likelihood, successes - means, means / total, probabilities


def _ordinal_start(design: _Design, counts: Floats) -> Floats:
    two = np.log(counts[2] / (counts[0] + counts[1]))
    one_or_two = np.log((counts[1] + counts[2]) / counts[0])
    return np.column_stack([np.outer(two, design.intercept), one_or_two - two])


def _ordinal(design: _Design, shares: Floats, coefficients: Floats, rows: Indices) -> _State:
    """Proportional odds; the last coefficient is the gap between the two thresholds.

    P1 = P(g ≥ 1) · P(g < 2) · (1 - exp(-gap)), so the likelihood is that of two binomials and a
    term in the gap alone, and stays exact when there are no heterozygotes.
    """
    none, one, two = shares[:, rows]
    logits, gap = design.logits(coefficients[:, :-1]), coefficients[:, -1]
    lower = _binomial(logits + gap[:, None].astype(np.float32), one, none + one)
    upper = _binomial(logits, two, one + two)
    heterozygotes = np.maximum(one.sum(axis=1, dtype=np.float64), EMPTY_CLASS_COUNT)
    with np.errstate(all="ignore"):  # a step to a negative gap gives NaN, and is halved
        likelihood = lower[0] + upper[0] + heterozygotes * np.log(-np.expm1(-gap))
        slope = 1 / np.expm1(gap)
    gap_gradient = lower[1].sum(axis=1) + heterozygotes * slope
    gradient = np.column_stack([(lower[1] + upper[1]) @ design.columns, gap_gradient])
    information = np.empty((len(rows), design.width + 1, design.width + 1))
    information[:, :-1, :-1] = design.information(lower[2] + upper[2])
    information[:, -1, :-1] = information[:, :-1, -1] = lower[2] @ design.columns
    information[:, -1, -1] = lower[2].sum(axis=1) + heterozygotes * slope * (1 + slope)
    return _State(likelihood, gradient, information, lower[3] + upper[3])


def _multinomial_start(design: _Design, counts: Floats) -> Floats:
    return np.hstack([np.outer(np.log(counts[k] / counts[1]), design.intercept) for k in (0, 2)])


def _multinomial(design: _Design, shares: Floats, coefficients: Floats, rows: Indices) -> _State:
    """The logits of each homozygote against the heterozygote."""
    shares = shares[:, rows]
    observed, homozygous = shares.sum(axis=0), shares[::2]
    logits = np.stack([design.logits(half) for half in np.hsplit(coefficients, 2)])
    largest = np.maximum(logits.max(axis=0), 0)
    odds = np.exp(np.maximum(logits - largest, -LARGEST_LOGIT))
    total = odds.sum(axis=0) + np.exp(-np.minimum(largest, LARGEST_LOGIT))
    terms = (homozygous * logits).sum(axis=0) - observed * (largest + np.log(total))
    probabilities = odds / total
    means = observed * probabilities
    first, second = map(design.information, means * (1 - probabilities))
    between = -design.information(means[0] * probabilities[1])
    return _State(
        terms.sum(axis=1, dtype=np.float64),
        np.hstack(tuple((homozygous - means) @ design.columns)),
        np.block([[first, between], [between, second]]),
        1 - probabilities[0] + probabilities[1],
    )


_LINKS = {
    "ordinal": (_ordinal_start, _ordinal),
    "multinomial": (_multinomial_start, _multinomial),
}
