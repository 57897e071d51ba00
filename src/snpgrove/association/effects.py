"""The additive effect and its standard error, in trait units or log odds."""

import numpy as np
from scipy.special import expit, logit

from snpgrove.association.scores import Scores
from snpgrove.numerics.arrays import Floats
from snpgrove.numerics.thin_products import row_products

# One Newton step from zero can be far from the log odds, so a notable effect is solved for.
SOLVE_ABOVE = 4.0
# A wide normal prior keeps the log odds finite when a genotype has only cases.
PRIOR_VARIANCE = 2.5**2
MOST_STEPS = 60
TOLERANCE = 1e-3


def additive_effects(scores: Scores) -> tuple[Floats, Floats]:
    model, score, information = scores.model, scores.values[:, 0], scores.information
    unit, risks = model.unit, model.noise.risks
    if risks is None:
        degrees = model.degrees
        unexplained = np.maximum(
            model.dispersion / model.gain * degrees - score**2 / information, 0
        )
        return unit * score / information, unit * np.sqrt(unexplained / (degrees - 1) / information)
    slope = unit / (information * _binomial_variances(scores.codings[0], risks))
    beta, error = slope * score, slope * np.sqrt(scores.covariance[:, 0, 0])
    chosen = np.flatnonzero(~scores.explained & (beta**2 > SOLVE_ABOVE * error**2))
    beta[chosen], growth = _solve_log_odds(scores.codings[0, chosen], risks, beta[chosen])
    error[chosen] *= growth
    return beta, error


def _binomial_variances(columns: Floats, risks: Floats) -> Floats:
    """The mean binomial variance of the samples in which each column varies."""
    variances = risks * (1 - risks)
    weights = np.array([variances + 1e-4 * variances.mean(), np.ones(len(risks))], np.float32)
    weighted, plain = np.maximum(row_products(weights, columns**2), 1e-30)
    return weighted / plain


def _solve_log_odds(columns: Floats, risks: Floats, first_steps: Floats) -> tuple[Floats, Floats]:
    """Logistic fits of an intercept and each column, with the null model's log odds as offsets.

    A first step fixes the score that its fit must reproduce, so the mixed model carries over.
    Returns the effects, and their standard errors over those at zero.
    """
    offsets = logit(np.clip(risks, 1e-7, 1 - 1e-6)).astype(np.float32)
    risks, squares = expit(offsets), columns**2
    first_information = squares @ (risks * (1 - risks))
    target = _reachable(columns @ risks + first_steps * first_information, columns, risks)
    effects, intercepts = np.zeros((2, len(columns)), np.float32)
    information = first_information
    for _ in range(MOST_STEPS):
        fitted = expit(offsets + intercepts[:, None] + effects[:, None] * columns)
        weights = fitted * (1 - fitted)
        total, shortfall = weights.sum(axis=1), risks.sum() - fitted.sum(axis=1)
        centre = np.vecdot(weights, columns) / total
        information = np.vecdot(weights, squares) - total * centre**2 + 1 / PRIOR_VARIANCE
        score = target - np.vecdot(fitted, columns) - centre * shortfall - effects / PRIOR_VARIANCE
        steps = np.clip(score / information, -1, 1)
        effects += steps
        intercepts += np.clip(shortfall / total - centre * steps, -1, 1)
        if np.all(np.abs(steps) < TOLERANCE):
            break
    return effects, np.sqrt(first_information / information)


def _reachable(targets: Floats, columns: Floats, risks: Floats) -> Floats:
    """No score can pass that of cases who are the samples at one end of the column.

    A variant that separates the classes has that score, and the prior then sets its effect.
    """
    shares = np.clip(risks.sum() - np.arange(len(risks)), 0, 1).astype(np.float32)
    ordered = np.sort(columns)
    return np.clip(targets, ordered @ shares, ordered @ shares[::-1])
