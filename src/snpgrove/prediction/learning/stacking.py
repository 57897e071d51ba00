"""Weighing the methods by their held-out predictions."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.special import logit

from snpgrove.numerics.arrays import Floats, Mask
from snpgrove.numerics.logistic import penalised_log_odds

# The prior's deviation of each weight around an equal share. The methods agree so closely that
# a few hundred samples cannot tell them apart, and then their mean is best.
WEIGHT_DEVIATION = 0.2


@dataclass(frozen=True)
class HeldOut:
    """Each sample's predictions by the fits that did not see it."""

    values: Floats
    weights: Floats
    binary: bool
    fixed: Floats  # by the mean and the covariates
    methods: dict[str, Floats]  # (stages, samples), of what those leave


@dataclass(frozen=True)
class Blend:
    """The score is intercept + fixed × the covariates' fit + each weight × its method's stage."""

    intercept: float
    fixed: float
    stages: dict[str, int]
    weights: dict[str, float]

    def scores(self, held_out: HeldOut) -> Floats:
        rows = (self.weights[name] * held_out.methods[name][at] for name, at in self.stages.items())
        return sum(rows, self.intercept + self.fixed * held_out.fixed)


def fit_blend(held_out: HeldOut, names: list[str], judges: Mask, *, has_covariates: bool) -> Blend:
    """Of the named methods, as the `judges` among the samples prefer them."""
    roots = np.sqrt(held_out.weights[judges])
    target = roots * (held_out.values - held_out.fixed)[judges]
    paths = [roots * held_out.methods[name][:, judges] for name in names]
    stages = [int(np.sum((path - target) ** 2, axis=1).argmin()) for path in paths]
    weights: Floats = np.ones(len(names))
    if len(names) > 1:
        rows = np.array([path[stage] for path, stage in zip(paths, stages, strict=True)])
        pull = np.std(target - rows.mean(axis=0)) / WEIGHT_DEVIATION
        matrix = np.vstack([rows.T, pull * np.eye(len(names))])
        weights = nnls(matrix, np.append(target, pull * weights / len(names)))[0]
    blend = Blend(
        0.0, 0.0, dict(zip(names, stages, strict=True)), dict(zip(names, weights, strict=True))
    )
    intercept, fixed, scale = 0.0, 1.0, 1.0
    if held_out.binary:
        # Without covariates their fit is each fold's mean, which says nothing of a sample.
        columns = np.column_stack([held_out.fixed * has_covariates, blend.scores(held_out)])
        intercept, fixed, scale = _log_odds(columns[judges], held_out.values[judges])
    return Blend(intercept, fixed, blend.stages, {k: scale * w for k, w in blend.weights.items()})


def _log_odds(columns: Floats, cases: Floats) -> list[float]:
    """An intercept and slopes by logistic regression. None is negative, which only chance gives."""
    coefficients = np.zeros(columns.shape[1] + 1)
    coefficients[0] = logit((cases.sum() + 0.5) / (len(cases) + 1))
    used = np.flatnonzero(np.ptp(columns, axis=0) * np.ptp(cases) > 0)
    while len(used):
        design = np.column_stack([np.ones(len(cases)), columns[:, used]])
        found = np.linalg.lstsq(design, penalised_log_odds(columns[:, used], cases))[0]
        if (found[1:] >= 0).all():
            coefficients[np.append(0, used + 1)] = found
            break
        used = used[found[1:] >= 0]
    return coefficients.tolist()
