"""Logistic regression that stays finite when the classes can be separated."""

import numpy as np
from scipy.special import expit, logit

from snpgrove.numerics.arrays import Floats, standardised

# Of a standardised column's coefficient: too wide to move an ordinary fit.
PRIOR_DEVIATION = 5.0
MOST_STEPS = 100
TOLERANCE = 1e-10  # the gain that is left, in twice the log likelihood


def penalised_log_odds(columns: Floats, cases: Floats, offset: Floats | float = 0.0) -> Floats:
    """Each sample's fitted log odds, from an intercept and (samples, columns) predictors."""
    design = np.column_stack([np.ones(len(cases)), standardised(columns)])
    precision = np.append(1e-9, np.full(columns.shape[1], PRIOR_DEVIATION**-2))

    def loss(coefficients: Floats) -> float:
        log_odds = offset + design @ coefficients
        return np.logaddexp(0, log_odds).sum() - cases @ log_odds + precision @ coefficients**2 / 2

    coefficients = np.zeros(design.shape[1])
    coefficients[0] = logit(cases.mean()) - logit(np.mean(expit(offset)))
    for _ in range(MOST_STEPS):
        risks = expit(offset + design @ coefficients)
        gradient = (cases - risks) @ design - precision * coefficients
        information = (design.T * (risks * (1 - risks))) @ design + np.diag(precision)
        step, before = np.linalg.solve(information, gradient), loss(coefficients)
        while step @ gradient > TOLERANCE and loss(coefficients + step) > before:
            step /= 2
        coefficients += step
        if step @ gradient <= TOLERANCE:
            break
    return offset + design @ coefficients
