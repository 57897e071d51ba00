"""The trait less its main effects, on the two scales on which a pair must hold.

Effects that add on one scale interact on any other. So the means are fitted twice: added up, and
through a link. For a binary trait that is the logit. For a quantitative one it is an exponential
curve, which spans the trait's own scale, its root and its logarithm.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from snpgrove.ancestry.adjustment import orthonormal_design
from snpgrove.execution.runner import Runner
from snpgrove.interactions.directions import span, without
from snpgrove.null.design import GENOME
from snpgrove.null.fixed_effects import TraitMean
from snpgrove.null.local_model import LocalModel
from snpgrove.null.null_model import NullModel
from snpgrove.numerics.arrays import Floats
from snpgrove.numerics.logistic import penalised_log_odds

# No residual variance is taken to be below this share of what the covariates leave. Without it, a
# trait that genotypes determine would turn rounding errors and stray calls into interactions.
VARIANCE_FLOOR = 0.01
# A scale that bends the means also makes the noise grow with them. Counts bend as fast as the log
# of their variance grows, and log-normal traits half as fast; this leaves room for added noise.
MOST_BEND, BEND_DEVIATIONS = 2.0, 2.0
STRAY_SHARE = 0.002  # of the values at either end, which may be errors
NEWTON_STEPS, TOLERANCE = 20, 1e-3
LARGEST_EXPONENT = 5.0
LEAST_SLOPE = 0.01  # of the link, over its mean


@dataclass(frozen=True)
class Scale:
    """A weighted regression of whitened columns, which are to be multiplied by the roots."""

    means: Floats  # fitted, in the trait's units
    roots: Floats  # of the link's slope at each sample, with a mean square of 1
    residual: Floats  # the null model's outcome, over the roots
    leverage: Floats
    least_variance: float
    allowed: Floats  # orthonormal rows that span the pairs accepted so far

    def weighted(self, rows: Floats) -> Floats:
        return without(rows * self.roots, self.allowed)

    def given(self, rows: Floats) -> "Scale":
        added = span(self.weighted(rows))
        return replace(
            self,
            residual=without(self.residual, added),
            leverage=self.leverage + np.square(added).sum(axis=0),
            allowed=np.vstack([self.allowed, added]),
        )

    def variance(self, residual: Floats, degrees: float) -> float:
        return max(float(np.sum((self.roots * residual) ** 2)) / degrees, self.least_variance)


def fit_scales(null: NullModel, effects: Floats, runner: Runner) -> list[Scale]:
    """The trait's own scale, then the link's. `effects` has the signals' codings as rows."""
    trait = null.trait
    effects = np.vstack([trait.predictors.T, null.fit.background.main_effects, effects])
    basis = orthonormal_design(np.hstack([null.design.adjustment.design[:, 1:], effects.T]))
    added = basis @ (trait.values @ basis)
    linked, slopes = (_logistic if trait.binary else _curved)(basis, trait.values, added)
    # With no link of its own, the null model solves for the trait less just these means.
    plain = replace(null, fit=replace(null.fit, mean=TraitMean(trait.values, None)))
    models = plain.given(np.array([added, linked]), np.full(2, GENOME), runner)
    whitened = models[0].whitener.whiten(orthonormal_design(effects.T).T)
    fits = zip(models, (added, linked), (np.ones(len(added)), slopes), strict=True)
    return [_scale(*fit, trait.values, whitened) for fit in fits]


def _scale(
    model: LocalModel, means: Floats, slopes: Floats, values: Floats, effects: Floats
) -> Scale:
    roots = np.sqrt(np.maximum(slopes / slopes.mean(), LEAST_SLOPE))
    basis = span(effects * roots)
    leverage = np.square(basis).sum(axis=0) + np.square(model.whitener.fixed_effects).sum(axis=0)
    left = float(np.sum(model.whitener.whiten(values - means) ** 2)) / model.unit**2
    floor = VARIANCE_FLOOR * max(float(model.outcome @ model.outcome), 1e-30) / max(left, 1e-30)
    return Scale(means, roots, without(model.outcome / roots, basis), leverage, floor, basis[:0])


def _logistic(basis: Floats, cases: Floats, _: Floats) -> tuple[Floats, Floats]:
    risks = expit(penalised_log_odds(basis[:, 1:], cases))
    return risks, risks * (1 - risks)


def _curved(basis: Floats, values: Floats, added: Floats) -> tuple[Floats, Floats]:
    """The means and their slopes under the curve that fits best, if that is a change of scale.

    A curve can explain away any pair of loci when they are the only two, but a change of scale also
    makes the noise grow. If the noise around the curve belies it, then an interaction has bent the
    means, and the noise alone gives the bend.
    """
    centre, spread = values.mean(), values.std()
    outcome, sums = (values - centre) / spread, (added - centre) / spread
    bend = _within_range(_tukey_bend(basis, sums, outcome), outcome)
    means, slopes = _bent(basis, outcome, bend)
    growth, error = _noise_growth(means, outcome - means)
    growth *= np.sign(bend)
    if not noise_allows(abs(bend), growth, error):
        means, slopes = _bent(basis, outcome, np.sign(bend) * max(growth, 0))
    return centre + spread * means, slopes


def noise_allows(bend: float, growth: float, error: float) -> bool:
    """Whether the noise's variance grows enough, along a bend of this size, for a change of scale.

    It does if it is nearer to the growth of counts than to none, or within chance of theirs.
    """
    return bend <= max(MOST_BEND * growth, growth + BEND_DEVIATIONS * error)


def _tukey_bend(basis: Floats, sums: Floats, outcome: Floats) -> float:
    curve = without(sums**2 / 2, basis.T)
    return float(curve @ outcome / (curve @ curve)) if curve @ curve > 1e-9 else 0.0


def _within_range(bend: float, outcome: Floats) -> float:
    """The level that the curve never reaches, −1 / bend, lies beyond the values, as 0 for a log."""
    lowest, highest = np.quantile(outcome, [STRAY_SHARE, 1 - STRAY_SHARE])
    return float(np.clip(bend, -1 / max(highest, 1e-3), 1 / max(-lowest, 1e-3)))


def _noise_growth(means: Floats, residual: Floats) -> tuple[float, float]:
    """The slope of the noise's relative variance on the centred means, and its standard error."""
    squares = residual**2
    if min(means @ means, squares.sum()) < 1e-9:
        return 0.0, 0.0
    influence = means * (squares / squares.mean() - 1) / (means @ means)
    return float(influence.sum()), float(np.linalg.norm(influence))


def _bent(basis: Floats, outcome: Floats, bend: float) -> tuple[Floats, Floats]:
    """Means of the form (exp(bend × sum) − 1) / bend, and their slopes."""
    if abs(bend) < 1e-6:
        return basis @ (outcome @ basis), np.ones(len(outcome))
    exponents = np.zeros(len(outcome))
    for _ in range(NEWTON_STEPS):
        gradient = (bend * outcome - np.expm1(exponents)) @ basis
        step = basis @ np.linalg.solve((basis.T * np.exp(exponents)) @ basis, gradient)
        size = np.abs(step).max()
        exponents = np.clip(exponents + step / max(size, 1), -LARGEST_EXPONENT, LARGEST_EXPONENT)
        if size < TOLERANCE:
            break
    return np.expm1(exponents) / bend, np.exp(exponents)
