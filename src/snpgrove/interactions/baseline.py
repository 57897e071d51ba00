"""The trait without interactions: ancestry, covariates, the leads' main effects and relatives."""

from dataclasses import dataclass

import numpy as np

from snpgrove.ancestry.adjustment import orthonormal_design
from snpgrove.ancestry.links import fit_logistic
from snpgrove.execution.runner import Runner
from snpgrove.interactions.directions import span, without
from snpgrove.interactions.partners import Partners
from snpgrove.null.design import GENOME
from snpgrove.null.null_model import NullModel
from snpgrove.numerics.arrays import Floats, Indices

# No residual variance is taken to be below this share of what the covariates leave. Without it, a
# trait that genotypes determine would turn rounding errors and stray calls into interactions.
VARIANCE_FLOOR = 0.01


@dataclass(frozen=True)
class Baseline:
    """A weighted least-squares fit on one scale. Its rows are already multiplied by the roots."""

    roots: Floats  # of the samples' weights, with a mean square of 1
    basis: Floats  # orthonormal rows that span the fixed effects
    leverage: Floats
    residual: Floats
    least_variance: float

    def variance(self, residual: Floats, n_extra: int = 0) -> float:
        """The residual variance, after `n_extra` more terms than the baseline's."""
        degrees = max(len(residual) - len(self.basis) - n_extra, 1)
        return max(float(np.sum((self.roots * residual) ** 2)) / degrees, self.least_variance)


def fit_baselines(
    null: NullModel, partners: Partners, leads: Indices, runner: Runner
) -> list[Baseline]:
    """One for each scale that a pair must hold on: the trait's own, after log odds if binary."""
    values, adjustment = null.trait.values, null.design.adjustment
    predictors = orthonormal_design(null.trait.predictors)
    effects = np.vstack([predictors.T, *partners.centred_codings(leads)], dtype=np.float64)
    basis = np.vstack([adjustment.design.T, span(adjustment.residuals(effects))])
    floor = VARIANCE_FLOOR * null.fit.unit**2
    residual = _without_relatives(without(values - values.mean(), basis), null, runner)
    own_scale = _baseline(np.ones(len(values)), basis, residual, floor)
    if not null.trait.binary:
        return [own_scale]
    risks = fit_logistic(basis.T * np.sqrt(len(values)), values)
    variances = np.maximum(risks * (1 - risks), floor)
    roots = np.sqrt(variances / variances.mean())
    residual = _without_relatives(values - risks, null, runner) / roots
    return [_baseline(roots, span(basis * roots), residual, float(variances.mean())), own_scale]


def _baseline(roots: Floats, basis: Floats, residual: Floats, least_variance: float) -> Baseline:
    leverage = np.einsum("ks,ks->s", basis, basis)
    return Baseline(roots, basis, leverage, without(residual, basis), least_variance)


def _without_relatives(residual: Floats, null: NullModel, runner: Runner) -> Floats:
    """Under the mixed model, V⁻¹ times the residual, at the residual's own length."""
    if not null.is_mixed or np.mean(residual**2) < VARIANCE_FLOOR * null.fit.unit**2:
        return residual
    solved = null.covariance.solve(
        null.design.fixed.whiten(residual[None]), np.array([GENOME]), runner
    )[0]
    return solved * (np.linalg.norm(residual) / np.linalg.norm(solved))
